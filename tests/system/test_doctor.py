"""`crossjack doctor` on a sound site, and on that site with one thing broken."""

import json
import socket
import sqlite3
import struct

import pytest
import yaml
from services import Prometheus, Redis
from stand_in_site import Site, record
from support import AGENT, CLI, assert_fits_screen, run, wait_for, write_key

SLURM_CONF = """ClusterName=lab
JobAcctGatherType=jobacct_gather/cgroup
AccountingStorageType=accounting_storage/slurmdbd
NodeName=n1
NodeName=c[1-3] State=FUTURE
"""
HOST = socket.gethostname().split(".")[0]


class Patient(Site):
    def __init__(self, place):
        super().__init__(place, [record(1, "ann", "physics")])
        (self.tools / "sacctmgr").write_text("#!/bin/sh\n")
        (self.tools / "sacctmgr").chmod(0o755)
        self.conf = place / "slurm.conf"
        self.conf.write_text(SLURM_CONF)
        self.environment["SLURM_CONF"] = str(self.conf)
        self.start_server("--poll-interval", 0.2)
        (place / "token").write_text(self.token("root"))
        self.settings = {
            "client": {"server": self.url, "token_file": str(place / "token")},
            "agent": {"key_file": str(self.key), "state": str(place / "state")},
        }
        cgroups = place / "sys/fs/cgroup"
        (job := cgroups / "system.slice/n1_slurmstepd.scope/job_1").mkdir(parents=True)
        (job / "memory.stat").write_text("anon 1\nfile 0\nshmem 0\n")
        self.controllers = cgroups / "cgroup.controllers"
        self.controllers.write_text("cpu memory\n")
        self.start_agent()
        wait_for(lambda: not self.complaints(), "a sound site")

    def doctor(self, *options):
        (self.place / "config.yaml").write_text(yaml.safe_dump(self.settings))
        environment = {**self.environment, "CROSSJACK_CONFIG": str(self.place / "config.yaml")}
        return run(CLI, "doctor", "--root", self.place, *options, env=environment)

    def complaints(self):
        checks = json.loads(self.doctor("--json").stdout)
        return "\n".join("{link}: {finding}; {fix}".format(**check) for check in checks if check["fix"])

    def second_agent(self, *options, key=None):
        self.start(
            AGENT, "--server", self.url, "--key-file", key or self.key, "--state", self.place / "second",
            "--root", self.place, "--socket", self.place / "socket2", *options,
        )  # fmt: skip

    def assert_names(self, *words):
        wait_for(lambda: all(word in self.complaints() for word in words), f"{words}", 20)
        result = self.doctor()
        assert result.returncode == 1
        assert_fits_screen(result.stdout)


@pytest.fixture
def site(tmp_path):
    made = Patient(tmp_path)
    yield made
    made.stop()


def end(process):
    process.terminate()
    process.wait()


def not_restarted(site):
    (site.tools / "scontrol").write_text("#!/bin/sh\necho 'JobAcctGatherType       = (null)'\n")
    (site.tools / "scontrol").chmod(0o755)


FAULTS = {
    "Slurm not restarted": (not_restarted, "still runs with JobAcctGatherType=(null)", "restart slurmctld"),
    "no settings on the server's host": (
        lambda s: s.settings.update(client={}, server={"data": str(s.place / "data")}),
        "no command would ask it",
    ),
    "misspelt setting": (lambda s: s.settings["agent"].update(intervall=1), "settings:", "did you mean"),
    "no accounting": (
        lambda s: s.conf.write_text(SLURM_CONF.replace("gather/cgroup", "gather/linux")),
        "set JobAcctGatherType=jobacct_gather/cgroup",
    ),
    "untracked GPUs": (
        lambda s: s.conf.write_text(SLURM_CONF + "GresTypes=gpu\nAccountingStorageTRES=license/x\n"),
        "set AccountingStorageTRES=license/x,gres/gpu in slurm.conf",
    ),
    "no cgroups for jobs": (
        lambda s: (s.place / "cgroup.conf").write_text("CgroupPlugin=disabled\n"),
        "remove that line from cgroup.conf",
    ),
    "no MailProg": (
        lambda s: s.conf.write_text(SLURM_CONF + f"SlurmctldHost={HOST}(127.0.0.1)\nMailProg=/gone/crossjack-mail\n"),
        "MailProg is /gone/crossjack-mail, which this host cannot run",
    ),
    "no Prolog": (
        lambda s: s.conf.write_text(SLURM_CONF + f"NodeName={HOST}\nProlog=/gone/crossjack/gpu-prolog\nProlog=/x\n"),
        "Prolog is /gone/crossjack/gpu-prolog",
        "install the package crossjack-agent",
    ),
    "no memory controller": (lambda s: s.controllers.write_text("cpu\n"), "cgroup_enable=memory"),
    "public key": (lambda s: s.key.chmod(0o644), "anyone can read"),
    "this host's key": (
        lambda s: s.settings["agent"].update(key_file=str(write_key(s.place / "other"))),
        "is not the server's key",
    ),
    "pseudonyms by the site key": (
        lambda s: s.settings.update(export={"pseudonym_key_file": str(s.key)}),
        "a new one would change them all",
    ),
    "damaged spool file": (lambda s: (s.place / "state/spool/1.usage.bad").touch(), "set aside: 1"),
    "an agent's key": (lambda s: s.second_agent(key=write_key(s.place / "other")), "at 127.0.0.1 sign with another"),
    "cluster name": (lambda s: s.second_agent("--cluster", "other"), "cluster is 'other', and Slurm says 'lab'"),
    "node without agent": (lambda s: s.conf.write_text(SLURM_CONF + "NodeName=n[2-3]\n"), "heard from on n[2-3]"),
    "silent agent": (lambda s: end(s.processes[1]), "agents on n1 have gone silent"),
    "no server": (lambda s: end(s.processes[0]), "start crossjack-server"),
    "agents' address": (lambda s: s.settings["agent"].update(server="http://127.0.0.1:9"), "correct agent.server"),
    "no sacct": (lambda s: (s.tools / "sacct").unlink(), "put Slurm's sacct on PATH", "server's sacct:"),
    "store": (
        lambda s: sqlite3.connect(s.place / "data/crossjack.db").execute("DROP TABLE cursors"),
        "server's store:",
    ),
    "no redis": (lambda s: s.settings["agent"].update(redis="redis://127.0.0.1:9"), "check that Redis runs there"),
    "no prometheus": (lambda s: s.settings.update(prometheus={"url": "http://127.0.0.1:9"}), "prometheus.url"),
}


def test_a_sound_site_passes(site):
    result = site.doctor()
    assert result.returncode == 0 and "all 1 report on time" in result.stdout


@pytest.mark.parametrize("fault", FAULTS)
def test_the_cause_is_named(site, fault):
    breaks, *words = FAULTS[fault]
    breaks(site)
    site.assert_names(*words)


def test_hooks_that_other_hosts_run_are_not_looked_for(site):
    hooks = "SlurmctldHost=elsewhere\nMailProg=/gone/crossjack-mail\nProlog=/gone/crossjack/gpu-prolog\n"
    site.conf.write_text(SLURM_CONF + hooks)
    assert site.complaints() == ""


def test_a_site_with_auth_slurm_is_told_what_it_needs(site):
    site.conf.write_text(SLURM_CONF + "AuthType=auth/slurm\n")
    assert site.complaints() == ""
    (site.tools / "sacct").unlink()
    site.assert_names("check that sackd runs here", "check sackd and slurmdbd")
    assert "munged" not in site.complaints()


def test_an_agents_clock_is_off(site):
    (site.place / "second").mkdir(mode=0o700)
    # A journal of one message, of format 1, whose status has a clock that began 1,000 s after the epoch.
    message = b"\x08\x01" + b"\x32\x09" + b"\x21" + struct.pack("<d", 1000)
    (site.place / "second/journal").write_bytes(struct.pack("<I", len(message)) + message)
    end(site.processes[1])
    site.second_agent()
    site.assert_names("clocks of n1", "chronyd")


def test_a_redis_user_lacks_a_command(site):
    with Redis(site.place, settings="user default on nopass ~* +@all -hset") as redis:
        site.settings["agent"]["redis"] = redis.url
        site.assert_names("NOPERM", "give this Redis user the commands")


def test_prometheus_scrapes_no_exporter(site):
    with Prometheus(site.place) as prometheus:
        site.settings["prometheus"] = {"url": prometheus.url}
        site.assert_names("have it scrape cgroup_exporter")
