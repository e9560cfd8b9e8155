"""Serves $JOBS, a JSON list of rows of jobs and steps, with the filters of sacct and slurmdbd.

A step's row follows its job's. Times are epoch seconds, or in UTC. An ElapsedRaw of null grows with the clock.
The first row's cluster is the local one. tests/lab/test_slurm_history.py holds this file to the real sacct.
"""

import calendar
import json
import os
import sys
import time

ENDED = {
    "BF": "BOOT_FAIL", "CA": "CANCELLED", "CD": "COMPLETED", "DL": "DEADLINE", "F": "FAILED", "NF": "NODE_FAIL",
    "OOM": "OUT_OF_MEMORY", "PR": "PREEMPTED", "RQ": "REQUEUED", "RS": "RESIZING", "TO": "TIMEOUT",
}  # fmt: skip
FORMS = {"--parsable2", "--noconvert", "--duplicates", "--delimiter", "--format", "--helpformat", "--allusers"}
FILTERS = {"--user", "--accounts", "--clusters", "--jobs", "--starttime", "--endtime", "--state", "--allocations"}
CPU_TIMES = ("TotalCPU", "UserCPU", "SystemCPU")


def epoch_of(text):
    return calendar.timegm(time.strptime(text, "%Y-%m-%dT%H:%M:%S"))


def moment(row, column):
    text = str(row.get(column))
    if text.isdigit():
        return int(text)
    return epoch_of(text.rstrip("Z")) if text[:1].isdigit() else 0


def seconds_in(text):
    days, _, clock = str(text).rpartition("-")
    parts = reversed((clock or "0").split(":"))
    return int(days or 0) * 86400 + sum(float(part) * 60**place for place, part in enumerate(parts))


def clock_text(seconds):
    whole = int(seconds)
    if seconds < 3600:
        return f"{whole // 60:02}:{seconds % 60:06.3f}"
    return f"{whole // 86400}-{whole // 3600 % 24:02}:{whole // 60 % 60:02}:{whole % 60:02}"


class Query:
    def __init__(self, options, local_cluster):
        def listed(name):
            return set(options[name].split(",")) if name in options else set()

        def given(name, default):
            return epoch_of(options[name]) if name in options else default

        now = int(time.time())
        self.ids, self.users, self.accounts = listed("--jobs"), listed("--user"), listed("--accounts")
        self.clusters = listed("--clusters") or {local_cluster}
        self.states = {ENDED[state] for state in listed("--state")}
        self.start = given("--starttime", 0 if self.ids else now - now % 86400)
        self.end = given("--endtime", now + 1)

    def has_period(self, job):
        ended = moment(job, "End")
        if self.states:
            return job["State"].split()[0] in self.states and ended and self.start <= ended <= self.end
        queued = moment(job, "Submit" if self.ids or "Eligible" not in job else "Eligible")
        return queued and queued < self.end and (not ended or ended >= self.start)

    def has_job(self, job):
        id = str(job["JobID"])
        names = {id, str(job.get("JobIDRaw")), id.replace("+", "_").split("_")[0]}
        return (
            (not self.ids or names & self.ids)
            and (not self.users or {job.get("User"), str(job.get("UID"))} & self.users)
            and (not self.accounts or job.get("Account") in self.accounts)
            and {"all", job.get("Cluster")} & self.clusters
            and self.has_period(job)
        )

    def has_step(self, step):
        return moment(step, "Start") <= self.end and (not moment(step, "End") or moment(step, "End") >= self.start)


def answer(rows, options):
    query = Query(options, rows[0].get("Cluster") if rows else None)
    jobs = []
    for row in rows:
        if "." in str(row["JobID"]):
            jobs[-1][1].append(row)
        else:
            jobs.append((row, []))
    for job, steps in jobs:
        if not query.has_job(job):
            continue
        shown = [step for step in steps if "--allocations" not in options and query.has_step(step)]
        if steps or "--allocations" in options:  # sacct sums the steps that it has got.
            job |= {name: clock_text(sum(seconds_in(step.get(name, 0)) for step in shown)) for name in CPU_TIMES}
            job["MaxRSS"] = ""
        if job.get("ElapsedRaw", 0) is None:
            job["ElapsedRaw"] = int(time.time()) - moment(job, "Start")
        yield from (job, *shown)


def main():
    with open(os.environ["JOBS"], encoding="utf-8") as file:
        rows = json.load(file)
    options = dict(argument.partition("=")[::2] for argument in sys.argv[1:])
    if unknown := set(options) - FORMS - FILTERS:
        sys.exit(f"sacct: unrecognized option {unknown.pop()}")
    if "--helpformat" in options:
        return print(*rows[0]) if rows else sys.exit("sacct: this stand-in takes its columns from its first row")
    columns = options["--format"].split(",")
    for cells in [columns] + [[row.get(column, "") for column in columns] for row in answer(rows, options)]:
        print(*cells, sep=options["--delimiter"])


if __name__ == "__main__":
    main()
