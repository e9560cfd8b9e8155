"""Months of a schedd's past from a seed: ads as HTCondor 23.9 writes them, and the truth about each job."""

import json
import os
import random
import time
from dataclasses import dataclass, field

HOUR = 3600
DAY = 24 * HOUR
MIB = 1 << 20


@dataclass
class Run:
    start: int
    seconds: int
    cpu_seconds: int
    used_mib: int

    @property
    def end(self):
        return self.start + self.seconds


@dataclass
class Job:
    id: str
    user: str
    account: str
    cpus: int
    submitted: int
    runs: list
    state: str
    left: int
    described: dict  # The attributes that all its ads have.
    written: int = 0  # When its ad reached the history.
    edits: dict = field(default_factory=dict)  # Its owner's, to its last ad.

    @property
    def claimed_submission(self):
        """A QDate that is under 30 days early passes for that of a job which was materialized late."""
        early = self.submitted - 9 * DAY
        return early if self.edits.get("QDate") == early else self.submitted

    @property
    def seconds(self):
        return sum(run.seconds for run in self.runs)

    @property
    def cpu_seconds(self):
        return sum(run.cpu_seconds for run in self.runs)

    def core_hours(self, start=0, end=1 << 40):
        return self.cpus * sum(max(0, min(end, run.end) - max(start, run.start)) for run in self.runs) / HOUR

    def run_attributes(self, count):
        """At the end of that many runs, but for the wall clock."""
        run, cpu = self.runs[count - 1], sum(run.cpu_seconds for run in self.runs[:count])
        has_exited = count == len(self.runs) and self.state != "CANCELLED"
        return {
            "JobStartDate": self.runs[0].start, "JobCurrentStartDate": run.start,
            "JobLastStartDate": self.runs[count - 2].start if count > 1 else None,
            "JobCurrentStartExecutingDate": run.start + min(1, run.seconds), "LastJobLeaseRenewal": run.end,
            "NumShadowStarts": count, "JobRunCount": count, "NumJobStarts": count, "NumJobCompletions": int(has_exited),
            "RemoteUserCpu": float(run.cpu_seconds), "RemoteSysCpu": 0.0, "CumulativeRemoteUserCpu": float(cpu),
            "CumulativeRemoteSysCpu": 0.0, "ResidentSetSize": run.used_mib * 1024, "CpusProvisioned": self.cpus,
            "MachineAttrCpus0": self.cpus, "MachineAttrSlotWeight0": self.cpus, "MemoryProvisioned": 4096,
            "GPUsProvisioned": 0, "TotalSuspensions": 0, "CumulativeSuspensionTime": 0,
            "LastVacateTime": (self.runs[count - 2].end if count > 1 else None) if has_exited else run.end,
            "ExitBySignal": False, "ExitCode": int(self.state == "FAILED") if has_exited else None,
        }  # fmt: skip

    def epochs(self):
        for count, run in enumerate(self.runs, 1):
            yield present({
                **self.described, **self.run_attributes(count), "JobStatus": 2, "LastJobStatus": 1,
                "EnteredCurrentStatus": run.start, "ShadowBday": run.start, "RemoteHost": "slot1_1@n1.lab",
                "RemoteWallClockTime": float(sum(each.seconds for each in self.runs[: count - 1])),
                "EpochWriteDate": run.end,
            })  # fmt: skip

    def ad(self):
        is_removed = self.state == "CANCELLED"
        ad = {
            **self.described, "JobStatus": 3 if is_removed else 4, "EnteredCurrentStatus": self.left,
            "LastJobStatus": 2 if self.runs and self.runs[-1].end == self.left else 5,
            "CompletionDate": None if is_removed else self.left, "JobFinishedHookDone": self.left,
            "RemoteWallClockTime": float(self.seconds), "RemoveReason": "via condor_rm" if is_removed else None,
        }  # fmt: skip
        if self.runs:
            ad |= self.run_attributes(len(self.runs))
            ad |= {"LastRemoteWallClockTime": float(self.runs[-1].seconds), "LastRemoteHost": "slot1_1@n1.lab"}
            ad |= {"CumulativeSlotTime": float(self.seconds * self.cpus)}
        return present(ad | self.edits)


def present(ad):
    return {name: value for name, value in ad.items() if value is not None}


def edits_of(job, now):
    """Each is one condor_qedit, and would hide the job or move its charge if it were believed."""
    dates = ("QDate", "EnteredCurrentStatus", "CompletionDate", "JobStartDate", "JobCurrentStartDate",
             "JobFinishedHookDone", "LastJobLeaseRenewal", "EpochWriteDate", "ServerTime", "ShadowBday")  # fmt: skip
    wrong = (1, job.submitted - 9 * DAY, now + HOUR, 4000000000, 10**15, -1, "soon", [[1]])
    counts = ("RemoteWallClockTime", "LastRemoteWallClockTime", "RequestCpus", "CpusProvisioned",
              "NumShadowStarts", "CumulativeSuspensionTime")  # fmt: skip
    return [
        *({name: value} for name in dates for value in wrong),
        *({name: value} for name in counts for value in (0, 1, "none")),
        {"LastRemoteWallClockTime": 10**9}, {"CumulativeSuspensionTime": 10**6}, {"RequestCpus": 512},
        {"ProjectName": "theirs"}, {"AcctGroup": "theirs"}, {"JobUniverse": 7}, {"LeaveJobInQueue": "never"},
        {"GlobalJobId": "other#1.0#1"}, {"GlobalJobId": f"ap.lab.org#{job.id}#1"},
        {"JobBatchName": json.loads("[" * 40 + "]" * 40)}, {"JobBatchName": '\\"' * 9000},
    ]  # fmt: skip


class Past:
    """All of its jobs have left the queue by an hour before `now`."""

    def __init__(self, seed, clusters, now, days=90, schedd="ap.lab", users=300, largest_cluster=200):
        self.random, self.now, self.schedd = random.Random(seed), now, schedd
        self.start = now - days * DAY
        self.jobs = []
        self.managers = []  # The ads of DAGMan's own jobs, which hold no slot.
        self.next_cluster = 1
        for submitted in sorted(self.random.randrange(self.start, now - DAY) for _ in range(clusters)):
            user = self.random.randrange(users)
            if self.random.random() < 0.05:
                self.add_dag(user, submitted)
            else:
                size = self.random.choices((1, 4, largest_cluster), (90, 9, 1))[0]
                self.add_cluster(user, submitted, size)

    def describe(self, id, user, submitted, **more):
        cluster, process = map(int, id.split("."))
        name, account = f"u{user}", f"group{user % 120}"
        return {
            "ClusterId": cluster, "ProcId": process, "GlobalJobId": f"{self.schedd}#{id}#{submitted}", "Owner": name,
            "QDate": submitted, "Cmd": f"/home/{name}/fit", "JobUniverse": 5, "AcctGroup": account,
            "AcctGroupUser": name, "AccountingGroup": f"{account}.{name}", "LeaveJobInQueue": False,
            "RequestMemory": 4096, "TotalSubmitProcs": 1, **more,
        }  # fmt: skip

    def make_runs(self, submitted, cpus):
        runs, time = [], submitted
        for _ in range(self.random.choices((0, 1, 2, 4), (4, 80, 12, 4))[0]):
            start = time + self.random.randrange(10, 2 * HOUR)
            seconds = self.random.randrange(30, self.random.choices((HOUR, 12 * HOUR, 6 * DAY), (5, 4, 1))[0])
            seconds = min(seconds, self.now - 3 * HOUR - start)
            if seconds < 30:
                break
            runs.append(Run(start, seconds, int(seconds * cpus * self.random.random()), self.random.randrange(1, 4000)))
            time = runs[-1].end
        return runs

    def add_cluster(self, user, submitted, size, **more):
        cluster, cpus = self.next_cluster, self.random.choice((1, 1, 4, 16))
        self.next_cluster += 1
        for process in range(size):
            id, runs = f"{cluster}.{process}", self.make_runs(submitted, cpus)
            state = self.random.choices(("COMPLETED", "FAILED", "CANCELLED"), (8, 1, 1))[0] if runs else "CANCELLED"
            was_held = state == "CANCELLED" and (not runs or self.random.random() < 0.5)
            left = (runs[-1].end if runs else submitted) + (self.random.randrange(60, HOUR) if was_held else 0)
            ad = self.describe(id, user, submitted, RequestCpus=cpus, TotalSubmitProcs=size, **more)
            job = Job(id, ad["Owner"], ad["AcctGroup"], cpus, submitted, runs, state, left, ad, written=left)
            # Some are left in the queue for weeks, where their owners can edit them.
            if self.random.random() < 0.08:
                job.written = min(left + self.random.randrange(20 * DAY), self.now - HOUR)
                if len(runs) == 1 and state == "COMPLETED":
                    job.edits = self.random.choice(edits_of(job, self.now))
            self.jobs.append(job)

    def add_dag(self, user, submitted):
        manager, first = self.next_cluster, len(self.jobs)
        self.next_cluster += 1
        for node in "ABC":
            self.add_cluster(user, submitted, 2, DAGManJobId=manager, JobBatchId=f"{manager}.0", DAGNodeName=node)
        end = max(job.left for job in self.jobs[first:])
        self.managers.append(self.describe(
            f"{manager}.0", user, submitted, JobUniverse=7, Cmd="/usr/bin/condor_dagman", JobStatus=4, LastJobStatus=2,
            JobStartDate=submitted, JobCurrentStartDate=submitted, CompletionDate=end, EnteredCurrentStatus=end,
            RemoteWallClockTime=float(end - submitted), JobRunCount=1, ExitCode=0,
        ))  # fmt: skip

    def written(self):
        """The history's ads with the times at which they were written, oldest first."""
        ads = [(job.written, job.ad()) for job in self.jobs] + [(ad["CompletionDate"], ad) for ad in self.managers]
        return sorted(ads, key=lambda pair: pair[0])

    def history(self):
        """Newest first, as is `epochs`."""
        return [ad for _, ad in self.written()][::-1]

    def epochs(self):
        return sorted((ad for job in self.jobs for ad in job.epochs()), key=lambda ad: -ad["EpochWriteDate"])

    def write(self, spool, files):
        """As the schedd would have: `history`, its rotated files and `epochs`. Returns the history's, oldest first."""
        ads, paths = self.written(), []
        for number in range(files):
            part = ads[len(ads) * number // files:len(ads) * (number + 1) // files]
            last = part[-1][0]
            stamp = time.strftime(".%Y%m%dT%H%M%S", time.localtime(last)) if number + 1 < files else ""
            paths.append(spool / f"history{stamp}")
            paths[-1].write_text("".join(history_entry(ad) for _, ad in part))
            os.utime(paths[-1], (last, last))
        (spool / "epochs").write_text("".join(history_entry(ad, "EPOCH") for ad in self.epochs()[::-1]))
        return paths


def literal(value):
    if isinstance(value, list):
        return "{" + ",".join(map(literal, value)) + "}"
    return '"' + value.replace('"', '\\"') + '"' if isinstance(value, str) else json.dumps(value)


def history_entry(ad, kind="Offset = 0"):
    banner = f'*** {kind} ClusterId = {ad["ClusterId"]} ProcId = {ad["ProcId"]} Owner = "{ad["Owner"]}"\n'
    return "".join(f"{name} = {literal(value)}\n" for name, value in ad.items()) + banner
