"""The Slurm lab with a back-dated history in its slurmdbd, and hundreds of users and accounts."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from slurm_history import FIRST_UID, sql_of
from slurm_lab import URL, Lab, what_is_missing
from support import faketime_variables, need, output_of, run, wait_for

TREE = Path(os.environ.get("SLURM_TREE", "/opt/slurm-tree"))
PRIVATE = "PrivateData=accounts,events,jobs,usage,users\nMaxQueryTimeRange=7-0\n"
POLL = 0.25


class HistoryLab(Lab):
    """The server runs as bob, who is an ordinary user until a test makes him an operator."""

    def __init__(self, version, members):
        missing = what_is_missing()
        need(not missing, f"{missing} for the Slurm lab")
        need(version == "22.05" or (TREE / "usr/sbin/slurmdbd").exists(), "Slurm 24.11, from `make slurm-tree`")
        super().__init__("" if version == "22.05" else TREE)
        self.version, self.home = version, self.place / "home/bob"
        self.conf = self.place / "etc/slurm/slurmdbd.conf"
        self.usual_conf = self.conf.read_text()
        shutil.copy(self.key, self.home)
        shutil.chown(self.home / "key", 2002)
        with (self.place / "etc/passwd").open("a") as users:
            for name in members:
                uid = FIRST_UID + int(name[1:])
                print(f"{name}:x:{uid}:{uid}::{self.place}/log:/bin/sh", file=users)
        lines = ["Cluster - lab", "Parent - root", *(f"Account - {name}" for name in sorted(set(members.values())))]
        lines += [f"Parent - {account}\nUser - {user}:DefaultAccount={account}" for user, account in members.items()]
        (self.place / "members").write_text("\n".join(lines) + "\n")
        self.run("sacctmgr", "--immediate", "load", "file=members")

    def sql(self, statements):
        return output_of(*self.command("mariadb", "--no-defaults", "-N", "slurm_acct_db"), input=statements)

    def record(self, runs):
        self.sql(sql_of(runs, resize_keeps_start=self.version == "22.05"))

    def forget_jobs(self):
        self.sql("delete from lab_job_table; delete from lab_step_table")

    def stop_slurmdbd(self):
        run(*self.command("pkill", "-KILL", "-f", "slurmdbd -D"))
        wait_for(lambda: run(*self.command("pgrep", "-f", "slurmdbd -D")).returncode == 1, "slurmdbd to end")

    def start_slurmdbd(self, settings=""):
        self.conf.write_text(self.usual_conf + settings)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([str(word) for word in self.command("setsid", "-f", "slurmdbd", "-D")], check=True, **quiet)
        wait_for(lambda: run(*self.command("sacctmgr", "show", "cluster")).returncode == 0, "slurmdbd")

    def reconfigure_slurmdbd(self, settings=""):
        self.stop_slurmdbd()
        self.start_slurmdbd(settings)

    def start_new_server(self, *options, **how):
        shutil.rmtree(self.home / "data", ignore_errors=True)
        self.start_server(*options, **how)

    def start_server(self, *options, clock=None):
        """Its clock starts at `clock`, and so does that of its sacct."""
        usual = ("--listen", "ctl:7470", "--key-file", "key", "--data", "data", "--poll-interval", str(POLL))
        self.give_certificate("data", user="bob")
        self.start("ctl", "env", *shifted(clock), "crossjack-server", *usual, *map(str, options), user="bob")

    def api(self, route):
        token = self.run("crossjack-server", "--data", "data", "token", "root", "--days", "3650", user="bob").strip()
        header = f"Authorization: Bearer {token}"
        return json.loads(self.run(*self.curl, "-sSf", "-H", header, f"{URL}/api/v1/{route}"))

    def problems(self):
        return {link: problem for link, problem in self.api("health")["problems"].items() if problem}

    def wait_for_audit(self, since=0):
        def latest():
            return next((audit for audit in self.api("health")["audits"] if audit["time"] > since), None)

        return wait_for(latest, "an audit", 180)


def shifted(clock):
    if clock is None:
        return []
    variables = faketime_variables(FAKETIME=f"{int(clock - time.time()):+d}")
    return [f"{name}={value}" for name, value in variables.items()]
