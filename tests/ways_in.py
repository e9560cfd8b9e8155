"""Every way to a job's figures on the back-dated site, each held to the truth."""

import calendar
import collections
import csv
import json
import time

import pytest
from slurm_history import DAY, HOUR
from slurm_lab import URL
from support import wait_for


def close_to(figure):
    return figure if figure is None else pytest.approx(figure, rel=1e-6)


def figures_of(report):
    allocated = report["cpu"]["allocated_seconds"]
    return {
        "cpu_seconds": report["cpu"]["seconds"], "peak_bytes": report["memory"]["peak_bytes"],
        "elapsed_seconds": report["elapsed_seconds"], "core_hours": (allocated or 0) / HOUR,
    }  # fmt: skip


def assert_report(report, truth):
    found = figures_of(report)
    if truth.cpu_seconds is None:  # A report has allocated CPU time only beside the time that was used.
        del found["core_hours"]
    assert found == {name: close_to(getattr(truth, name)) for name in found}, truth.runs
    assert (report["state"], report["user"], report["account"]) == (truth.state, truth.user, truth.account)


class WaysIn:
    def __init__(self, lab, history, server=URL, user="root"):
        self.lab, self.history, self.server, self.user = lab, history, server, user
        self.truths = history.truths()
        self.directory = lab.place if user == "root" else lab.place / "home" / user
        (self.directory / "alerts.yaml").write_text(f"violation-logs-path: {self.directory}/violations\n")

    def ask(self, *arguments):
        result = self.lab.ask("crossjack", *arguments, user=self.user, server=self.server)
        assert (result.returncode, result.stderr) == (0, ""), arguments
        return result.stdout

    def check_by_id(self, ids):
        for id in ids:
            assert_report(json.loads(self.ask("job", id, "--json")), self.truths[id])

    def check_list(self, start, end):
        listed = json.loads(self.ask("jobs", "-a", "-S", start, "-E", end, "--json"))
        listed = [job for job in listed if job["id"] in self.truths]
        wanted = [id for id, truth in self.truths.items() if truth.submit <= end and truth.end >= start]
        assert sorted(job["id"] for job in listed) == sorted(wanted), (start, end)
        for job in listed:
            assert_report(job, self.truths[job["id"]])

    def check_portal(self):
        assert self.server
        route = f"listings?limit=5000&fresh=true&start={self.history.since}"
        wait_for(lambda: not self.lab.api(route)["catching_up"], "the portal to catch up")
        listed = self.lab.api(route)["jobs"]
        hours = collections.Counter()
        for truth in self.truths.values():
            hours[truth.id.replace("+", "_").split("_")[0]] += truth.core_hours
        found = {job["id"]: job["core_hours"] or 0 for job in listed if job["id"] in hours}
        wrong = {id: (found.get(id), hours[id]) for id in hours if found.get(id) != pytest.approx(hours[id], abs=1e-4)}
        assert not wrong, wrong

    def alerts(self, *arguments):
        return self.ask("alerts", "--config-file", "alerts.yaml", *arguments)

    def check_alerts(self, start, end):
        """They judge each run, and go by Slurm's CPU time and memory only for one that completed unresized."""
        self.alerts("--usage-overview", "--dump-files", "-S", start, "-E", end)
        with (self.directory / "DEBUG_DF.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["jobid"] in self.truths and row["start"]]
        runs = {
            (run.id, run.submit): run
            for truth in self.truths.values() for run in truth.runs
            if run.start and run.submit <= end and run.end >= start
        }  # fmt: skip
        assert sorted((row["jobid"], int(row["submit"])) for row in rows) == sorted(runs), (start, end)
        for row in rows:
            run = runs[row["jobid"], int(row["submit"])]
            assert (int(row["elapsed_seconds"]), int(row["cores"])) == (run.end - run.start, run.cpus), run
            if row["cpu_seconds"] or (run.state == "COMPLETED" and not self.truths[run.id].is_resized):
                assert float(row["cpu_seconds"]) == close_to(run.cpu_seconds), run
                assert float(row["used_bytes"]) == close_to(run.peak_bytes), run

    def check_statements(self):
        """Of the last month that has ended. Hours are rounded to whole ones."""
        year, month = time.gmtime(self.history.until)[:2]
        end = calendar.timegm((year, month, 1, 0, 0, 0))
        start = calendar.timegm((*time.gmtime(end - DAY)[:2], 1, 0, 0, 0))
        hours = collections.Counter()
        for truth in self.truths.values():
            hours[truth.account] += sum(run.core_hours(start, end) for run in truth.runs)
        asked = ("--statements", "--month", time.strftime("%Y-%m", time.gmtime(start)), "--json")
        rows = json.loads(self.alerts(*asked))["statements"]
        charged = collections.Counter({row["account"]: row["cpu_hours"] for row in rows if row["user"] is None})
        assert sum(charged.values()) > 0
        for account in {*hours, *charged} - {"physics", "biology"}:
            assert charged[account] == pytest.approx(hours[account], abs=0.5001), account

    def check_export(self, data, ended_since=0):
        lines = self.lab.run("crossjack", "export", "--data", data, "--print", "bulk").splitlines()
        documents = collections.defaultdict(list)
        for document in map(json.loads, lines[1::2]):
            documents[document["JobId"]].append(document)
        for id, truth in self.truths.items():
            if truth.end < ended_since:
                continue
            sent = documents[id]
            assert len(sent) == sum(bool(run.start) for run in truth.runs), truth.runs
            assert sum(run.get("TotalCpu", 0) for run in sent) == close_to(truth.cpu_seconds or 0), truth.runs
            assert max([run.get("CrossjackMemoryPeakBytes", 0) for run in sent] + [0]) == (truth.peak_bytes or 0)
            assert sum(run["RemoteWallClockTime"] for run in sent) == (truth.elapsed_seconds or 0), truth.runs
            core_seconds = sum(run["RemoteWallClockTime"] * run["CpusProvisioned"] for run in sent)
            assert core_seconds / HOUR == close_to(truth.core_hours), truth.runs

    def periods(self, dice, count):
        """Their edges fall anywhere, and often on or beside the very second of a job's event."""
        events = [time for run in self.history.runs for time in (run.submit, run.start, run.end) if time]
        for _ in range(count):
            start = dice.choice(events) + dice.choice([-1, 0, 1, dice.randrange(-DAY, 0)])
            later = [time for time in events if start < time < start + 12 * DAY] or [start + 1]
            yield start, dice.choice(later) + dice.choice([0, 1])

    def check_all(self, dice, rounds):
        self.check_by_id(dice.sample(sorted(self.truths), 5 * rounds))
        for start, end in self.periods(dice, rounds):
            self.check_list(start, end)
            self.check_alerts(start, end)
        self.check_list(self.history.since, self.history.until)
        self.check_statements()
