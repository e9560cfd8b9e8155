"""Months of made-up jobs whose truth is known, as rows for a real slurmdbd's tables and for the stand-in sacct."""

import dataclasses
import math
import random
from dataclasses import dataclass, field

MINUTE, HOUR, DAY = 60, 3600, 86400
GIB = 1 << 30
CLUSTER = "lab"
FIRST_ID, FIRST_UID = 100_000, 3000  # Above those of the lab's real jobs and users.
NO_VALUE = 0xFFFFFFFE
STATES = {
    "PENDING": 0, "RUNNING": 1, "COMPLETED": 3, "CANCELLED": 4, "FAILED": 5, "TIMEOUT": 6, "NODE_FAIL": 7,
    "PREEMPTED": 8, "OUT_OF_MEMORY": 11, "REQUEUED": 1024, "RESIZING": 8192,
}  # fmt: skip
STEP_NUMBERS = {"batch": -5, "extern": -4}


@dataclass
class Step:
    """It has one task. An `end` of None is one that Slurm has not heard of."""

    name: str
    start: int
    end: int
    cpu_seconds: int
    peak_bytes: int


@dataclass
class Run:
    """One row of the job table. `number` is its key there."""

    number: int
    raw_id: int
    id: str
    user: str
    account: str
    submit: int
    start: int
    end: int
    cpus: int
    state: str = "COMPLETED"
    steps: list = field(default_factory=list)
    limit_minutes: int = 7 * 24 * 60

    @property
    def uid(self):
        return FIRST_UID + int(self.user[1:])

    @property
    def cpu_seconds(self):
        return sum(step.cpu_seconds for step in self.steps if step.end)

    @property
    def peak_bytes(self):
        done = [step for step in self.steps if step.end]
        beside = lambda step: [other for other in done if other.start <= step.start < other.end]  # noqa: E731
        return max((sum(other.peak_bytes for other in beside(step)) for step in done), default=0)

    def core_hours(self, start=0, end=math.inf):
        return self.cpus * max(0, min(self.end, end) - max(self.start, start)) / HOUR if self.start else 0

    def as_at(self, time):
        """What slurmdbd had of it then, or None."""
        if self.submit > time:
            return None
        if self.end and self.end <= time:
            return self
        if not self.start or self.start > time:
            return dataclasses.replace(self, start=None, end=None, state="PENDING", steps=[])
        begun = [step for step in self.steps if step.start <= time]
        steps = [step if step.end and step.end <= time else Step(step.name, step.start, None, 0, 0) for step in begun]
        return dataclasses.replace(self, end=None, state="RUNNING", steps=steps)


@dataclass
class Truth:
    """Of a plain job, an array's task or a component, over all its runs."""

    runs: list

    def __post_init__(self):
        ran = [run for run in self.runs if run.start]
        self.id, self.user, self.account = self.runs[0].id, self.runs[0].user, self.runs[0].account
        self.submit, self.end, self.state = self.runs[0].submit, self.runs[-1].end, self.runs[-1].state
        self.elapsed_seconds = sum(run.end - run.start for run in ran) if ran else None
        self.core_hours = sum(run.core_hours() for run in ran)
        self.cpu_seconds = sum(run.cpu_seconds for run in ran) or None
        self.peak_bytes = max((run.peak_bytes for run in ran), default=0) or None
        self.is_resized = any(run.state == "RESIZING" for run in ran)


class History:
    """Jobs that were all submitted in the `days` before `until`, and have ended by then."""

    def __init__(self, seed, until, days, submissions, users=300, accounts=120):
        self.dice, self.until, self.since = random.Random(seed), until, until - days * DAY
        self.members = {f"u{number:03}": f"p{number % accounts:03}" for number in range(users)}
        self.runs, self.last_id = [], FIRST_ID
        kinds = [self.plain] * 8 + [self.array, self.requeued, self.resized, self.heterogeneous, self.instant]
        kinds += [self.cancelled_in_the_queue]
        for submit in sorted(self.dice.randrange(self.since, until - 10 * MINUTE) for _ in range(submissions)):
            self.dice.choice(kinds)(self.dice.choice(list(self.members)), submit)

    def truths(self):
        by_id = {}
        for run in self.runs:
            by_id.setdefault(run.id, []).append(run)
        return {id: Truth(runs) for id, runs in by_id.items() if runs[-1].end}

    def as_at(self, time):
        return [seen for run in self.runs if (seen := run.as_at(time))]

    def new_id(self):
        self.last_id += 1
        return self.last_id

    def add(self, user, submit, start, end, raw_id=None, id=None, **more):
        raw_id = raw_id or self.new_id()
        more.setdefault("cpus", self.dice.choice([1, 4, 16, 64]))
        number = FIRST_ID + len(self.runs)
        self.runs.append(Run(number, raw_id, id or str(raw_id), user, self.members[user], submit, start, end, **more))
        return self.runs[-1]

    def times(self, submit, share=1):
        """From minutes to days, within that share of the time that is left."""
        left = int((self.until - MINUTE - submit) * share)
        wait = min(self.dice.choice([0, 30, 20 * MINUTE, 5 * HOUR]), left // 3)
        lasts = min(int(self.dice.choice([5 * MINUTE, 2 * HOUR, 10 * HOUR, 3 * DAY]) * self.dice.uniform(1, 2)), left)
        return submit + wait, submit + wait + max(1, min(lasts, left - wait))

    def work(self, run, with_batch=True):
        """Steps in turn, and often some time after the last of them."""
        count = min(self.dice.choice([0, 1, 1, 3, 12]), (run.end - run.start) // 4)
        edges = sorted(self.dice.sample(range(run.start, run.end), 2 * count))
        if with_batch:
            run.steps.append(Step("batch", run.start, run.end, (run.end - run.start) // 50 + 1, 100 << 20))
            run.steps.append(Step("extern", run.start, run.end, 0, 0))
        first = sum(step.name.isdigit() for other in self.runs[-3:] if other.id == run.id for step in other.steps)
        for number, (start, end) in enumerate(zip(edges[::2], edges[1::2]), 0 if with_batch else first):
            busy = self.dice.choice([0.05, 0.5, 0.94]) * run.cpus * (end - start)
            run.steps.append(Step(str(number), start, end, int(busy) + 1, self.dice.randint(1, 3 * run.cpus) * GIB))
        return run

    def plain(self, user, submit):
        state = self.dice.choice(["COMPLETED"] * 6 + ["FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY"])
        self.work(self.add(user, submit, *self.times(submit), state=state))

    def instant(self, user, submit):
        run = self.add(user, submit, submit + 5, submit + 5, state="FAILED")
        run.steps.append(Step("batch", run.start, run.end, 0, 0))

    def cancelled_in_the_queue(self, user, submit):
        self.add(user, submit, None, self.times(submit)[1], state="CANCELLED")

    def array(self, user, submit):
        """The last task has the array's own id."""
        own, count = self.new_id(), self.dice.randint(2, 8)
        for task in range(count):
            raw_id = own if task == count - 1 else None
            self.work(self.add(user, submit, *self.times(submit), raw_id, f"{own}_{task}", cpus=4))

    def heterogeneous(self, user, submit):
        own, times = self.last_id + 1, self.times(submit)
        for component in range(2):
            self.work(self.add(user, submit, *times, id=f"{own}+{component}"))

    def requeued(self, user, submit):
        raw_id = self.new_id()
        for state in [*self.dice.sample(["REQUEUED", "NODE_FAIL", "PREEMPTED"], self.dice.randint(1, 2)), "COMPLETED"]:
            submit = self.work(self.add(user, submit, *self.times(submit, 0.4), raw_id, cpus=16, state=state)).end

    def resized(self, user, submit):
        """Slurm never hears the end of a step that runs across a resize, as the batch step does."""
        first = self.work(self.add(user, submit, *self.times(submit, 0.5), cpus=64, state="RESIZING"))
        first.steps[:2] = [Step("batch", first.start, None, 0, 0)]
        end = max(first.end + 1, self.times(first.end)[1])
        self.work(self.add(user, first.end, first.end, end, first.raw_id, cpus=16), with_batch=False)

    def runaway(self, user, submit):
        """Slurm lost it, and calls it running long after its limit of twelve hours."""
        steps = [Step("batch", submit, None, 0, 0)]
        return self.add(user, submit, submit, None, cpus=64, state="RUNNING", steps=steps, limit_minutes=720)


def tres_of(run):
    return f"1={run.cpus},2={run.cpus * 4096},4=1,5={run.cpus}"


def job_row(run, start):
    group, _, place = run.id.replace("+", "_").partition("_")
    is_task, is_component = "_" in run.id, "+" in run.id
    return {
        "job_db_inx": run.number, "id_job": run.raw_id, "job_name": f"sim{run.uid % 7}", "account": run.account,
        "id_user": run.uid, "id_group": run.uid, "`partition`": "main", "state": STATES[run.state],
        "id_array_job": int(group) if is_task else 0, "id_array_task": int(place) if is_task else NO_VALUE,
        "het_job_id": int(group) if is_component else 0, "het_job_offset": int(place) if is_component else NO_VALUE,
        "time_submit": run.submit, "time_eligible": run.submit, "time_start": start or 0, "time_end": run.end or 0,
        "timelimit": run.limit_minutes, "cpus_req": run.cpus, "mem_req": run.cpus * 4096, "id_qos": 1,
        "nodelist": "old1" if run.start else "None assigned", "nodes_alloc": int(bool(run.start)),
        "tres_req": tres_of(run), "tres_alloc": tres_of(run) if run.start else "",
    }  # fmt: skip


def step_row(run, step):
    used = f"1={step.cpu_seconds * 1000},2={step.peak_bytes}" if step.end else ""
    return {
        "job_db_inx": run.number, "id_step": STEP_NUMBERS.get(step.name) or int(step.name), "nodelist": "old1",
        "step_name": step.name if step.name in STEP_NUMBERS else "solve", "nodes_alloc": 1, "task_cnt": 1,
        "state": STATES["COMPLETED" if step.end else "RUNNING"], "time_start": step.start, "time_end": step.end or 0,
        "user_sec": step.cpu_seconds, "tres_alloc": tres_of(run),
        "tres_usage_in_max": used, "tres_usage_in_tot": used, "tres_usage_in_ave": used,
    }  # fmt: skip


def sql_of(runs, resize_keeps_start):
    """One transaction. Up to 22.05, the row that a resize begins has the job's own start."""

    def inserts(table, rows):
        for first in range(0, len(rows), 1000):
            values = ",".join(str(tuple(row.values())) for row in rows[first:][:1000])
            yield f"replace into {CLUSTER}_{table}_table({','.join(rows[0])}) values {values};"

    resized = {run.raw_id: run.start for run in runs if run.state == "RESIZING" and resize_keeps_start}
    return "\n".join([
        "set sql_mode = ''; begin;",
        *inserts("job", [job_row(run, run.start and resized.get(run.raw_id, run.start)) for run in runs]),
        *inserts("step", [step_row(run, step) for run in runs for step in run.steps]),
        f"update {CLUSTER}_job_table job join {CLUSTER}_assoc_table member on member.acct = job.account",
        f"and member.user = concat('u', lpad(job.id_user - {FIRST_UID}, 3, '0'))",
        "set job.id_assoc = member.id_assoc where job.id_assoc = 0; commit;",
    ])  # fmt: skip


def stand_in_rows(runs):
    for run in runs:
        cpus = run.cpus if run.start else 0
        job = {
            "JobID": run.id, "JobIDRaw": run.raw_id, "Cluster": CLUSTER, "User": run.user, "UID": run.uid,
            "Account": run.account, "Partition": "main", "JobName": f"sim{run.uid % 7}", "Submit": run.submit,
            "Eligible": run.submit, "Start": run.start or "None", "End": run.end or "Unknown",
            "ElapsedRaw": (run.end and run.end - run.start) if run.start else 0, "TimelimitRaw": run.limit_minutes,
            "NNodes": 1, "NCPUS": cpus, "NTasks": "", "NodeList": "old1" if run.start else "None assigned",
            "AllocTRES": f"cpu={cpus},mem={4 * cpus}G,node=1" if cpus else "", "TotalCPU": "00:00:00", "MaxRSS": "",
            "State": run.state,
        }  # fmt: skip
        yield job
        for step in run.steps:
            # sacct ends an open step with its job.
            end = step.end or run.end
            yield job | {
                "JobID": f"{run.id}.{step.name}", "JobIDRaw": f"{run.raw_id}.{step.name}", "User": "", "NTasks": 1,
                "Start": step.start, "End": end or "Unknown", "ElapsedRaw": end and end - step.start,
                "TotalCPU": f"{step.cpu_seconds // 60}:{step.cpu_seconds % 60:02}",
                "MaxRSS": step.peak_bytes if step.end else "", "State": "COMPLETED" if step.end else run.state,
            }  # fmt: skip
