"""Saved jobs with Jobstats summaries, a configuration, and `crossjack alerts` run on both."""

import base64
import csv
import gzip
import json
import os

import yaml
from saved import GIB
from support import CLI, REPOSITORY, run

NOW = 1773057600  # Monday 2026-03-09, 12:00 UTC.
HOUR = 3600
DAY = 24 * HOUR
WEEK_CONFIG = REPOSITORY / "tests/data/alerts/config.yaml"
EVERYWHERE = {"cluster": "lab", "partitions": "*"}
IDLE_GPUS = {**EVERYWHERE, "gpu_hours_threshold_user": 5, "gpu_hours_threshold_admin": 1}
LOW_CPU = {**EVERYWHERE, "eff_thres_pct": 50, "absolute_thres_hours": 1}


def summary(nodes):
    return "JS1:" + base64.b64encode(gzip.compress(json.dumps({"nodes": nodes}).encode())).decode()


def job(id, user="ann", hours=10, cores=4, busy=1.0, gpus=(), nodes=1, used_gib=6, ended=NOW - HOUR, **cells):
    """`busy` is the share of its cores that worked, and `gpus` the percentages of each node's cards."""
    seconds = round(hours * HOUR)
    node = {"cpus": cores, "total_time": busy * cores * seconds, "total_memory": 8 * GIB, "used_memory": used_gib * GIB}
    if gpus:
        node["gpu_utilization"] = dict(enumerate(gpus))
        node["gpu_total_memory"] = {minor: 80 * GIB for minor in range(len(gpus))}
        node["gpu_used_memory"] = {minor: cells.get("gpu_gib", 1) * GIB for minor in range(len(gpus))}
    node.pop(cells.pop("without", None), None)
    cells.pop("gpu_gib", None)
    return {
        "JobID": id, "JobIDRaw": id, "Cluster": "lab", "User": user, "Account": "physics", "Partition": "main",
        "QOS": "normal", "Submit": ended - seconds, "Start": ended - seconds, "End": ended, "ElapsedRaw": seconds,
        "TimelimitRaw": 720, "NNodes": nodes, "NCPUS": cores * nodes, "NodeList": f"n[1-{nodes}]",
        "AllocTRES": f"cpu={cores * nodes},gres/gpu={len(gpus) * nodes},mem={8 * nodes}G",
        "AdminComment": summary({f"n{i + 1}": node for i in range(nodes)}), "JobName": "fit", "State": "COMPLETED",
        **cells,
    }  # fmt: skip


class AlertsSite:
    def __init__(self, place, port=1):
        self.place = place
        self.jobs = []
        self.vouches = True  # That its few jobs are all those of the period.
        self.config = {
            "violation-logs-path": str(place / "violations"), "email-files-path": str(place),
            "email-domain-name": "@lab.invalid", "sender": "HPC Support <hpc@lab.invalid>",
            "reply-to": "help@lab.invalid", "smtp-server": "127.0.0.1", "smtp-port": port,
        }  # fmt: skip
        self.environment = {**os.environ, "TZ": "UTC"}

    def write_config(self):
        (self.place / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        if any(key.endswith("password") for key in self.config):
            os.chown(self.place / "config.yaml", self.place.stat().st_uid, -1)
            (self.place / "config.yaml").chmod(0o600)
        return self.place / "config.yaml"

    def save(self, jobs, name="jobs.txt"):
        lines = [jobs[0].keys()] + [[row[column] for column in jobs[0]] for row in jobs]
        (self.place / name).write_text("".join("|".join(map(str, line)) + "\n" for line in lines))
        return self.place / name

    def command(self, *arguments, now=NOW):
        words = (CLI, "alerts", "--config-file", self.write_config(), "--from", self.save(self.jobs), "-E", now)
        return [str(word) for word in (*words, *["--assume-whole"] * self.vouches, *arguments)]

    def run(self, *arguments, **when):
        return run(*self.command(*arguments, **when), env=self.environment, cwd=self.place)

    def rows(self, flag, *arguments, status=0, **when):
        result = self.run(f"--{flag}", "--json", *arguments, **when)
        assert result.returncode == status, result.stderr
        self.complaints = result.stderr
        return json.loads(result.stdout)[flag]

    def column(self, key, flag, *arguments, **options):
        return [row[key] for row in self.rows(flag, *arguments, **options)]

    def log_file(self, folder, user):
        return self.place / "violations" / folder / f"{user}.csv"

    def log(self, folder, user):
        path = self.log_file(folder, user)
        return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []

    def write_log(self, folder, user, text):
        self.log_file(folder, user).parent.mkdir(parents=True, exist_ok=True)
        self.log_file(folder, user).write_bytes(text.encode())
