"""docs/admins/install.md, word for word, on the Slurm lab."""

import json
import re

import pytest
from capture import captured
from install_page import STEPS, quoted
from packages import Host, build_packages
from slurm_lab import NODES, SCRIPT, Lab, what_is_missing
from support import need, wait_for

pytestmark = pytest.mark.long
LOGIN = "n2"


@pytest.fixture
def site():
    missing = what_is_missing()
    need(not missing, f"{missing} for the Slurm lab")
    with Lab() as lab:
        hosts = {name: Host([SCRIPT, "exec", lab.place, name], lab.place / name) for name in ("ctl", *NODES)}
        for name in NODES:
            copy = f'shift; cp --preserve=mode,timestamps "${{@/#ctl:/{hosts["ctl"].files}}}"'  # As scp -p does.
            hosts[name].add_program("/usr/bin/scp", f'#!/bin/bash\n[ "$1" = -p ] || exit; {copy}\n')
        with captured(lab) as packets:
            yield lab, hosts
        traffic = packets.read_bytes()
        assert len(traffic) > 20_000 and not re.search(b"alice|sha256sum|MUNGE|Bearer|crossjack-signature", traffic)


def test_a_new_admin_installs_checks_and_upgrades(site):
    lab, hosts = site
    steps = {title: lines.replace("monitor", "ctl") for title, lines in STEPS.items()}

    def follow(title, names, packages):
        script = steps.pop(title)
        for name in names:
            hosts[name].shell(f"cd {packages}\n{script}")

    def report(job):
        command = f"runuser -u alice -- crossjack job {job} --json"
        return json.loads(wait_for(lambda: hosts[LOGIN].attempt(command).stdout, f"job {job} to be known"))

    packages = build_packages("DEB", lab.place / "first")
    follow("On the server's host", ["ctl"], packages)
    follow("On each compute node", NODES, packages)
    follow("On each login node", [LOGIN], packages)
    assert hosts["n1"].shell("stat -c '%a %U:%G' /etc/crossjack/key") == "640 root:root\n"
    check = steps.pop("On the server's host, to check")
    wait_for(lambda: "all 2 report on time" in hosts["ctl"].attempt(check).stdout, "the agents")
    print(hosts["ctl"].shell(check))

    as_user = steps.pop("As a user, on a login node")
    text = hosts[LOGIN].shell("cd ~alice; runuser -u alice -- bash -e", input=as_user)
    print(text)
    assert "sha256sum" in text
    first = wait_for(lambda: (job := report(1))["end_time"] and job["coverage"] == 1 and job, "the whole job")
    assert first["sources"]["cpu"] == "agent" and first["cpu"]["seconds"] > 0.5
    assert first["metrics"]["read_bytes"]["value"] > 1e6  # From another user's /proc/PID/io.

    # These come from the table below the steps.
    hosts["ctl"].shell(quoted("sacctmgr add user"), input="y\n")
    hosts["ctl"].shell(quoted("runuser -u crossjack").split(" -S")[0] + " -S now-1hours")
    with_token = "CROSSJACK_TOKEN_FILE=/run/token crossjack job 1"
    hosts[LOGIN].shell("umask 077; cat >/run/token", input=hosts["ctl"].shell("crossjack-server token alice"))
    assert "sha256sum" in hosts[LOGIN].shell(with_token)
    hosts["ctl"].shell("crossjack-server token alice --revoke")
    assert "revoked" in hosts[LOGIN].attempt(with_token).stderr
    hook = quoted("TaskEpilog=").split("=")[1]
    hosts["n1"].shell(f"test -x {hook} && test -S /run/crossjack/n1.sock")

    running = lab.submit("until [ -e go ]; do sleep 1; done", "--nodelist=n1")
    wait_for(lambda: report(running)["sources"].get("cpu") == "agent", "the running job")
    packages = build_packages("DEB", lab.place / "second", version="99.0.0")
    follow("On the server's host, to upgrade", ["ctl"], packages)
    follow("On each compute node, to upgrade", ["n1"], packages)
    assert hosts["n1"].shell("dpkg-query -Wf '${Version}' crossjack-agent") == "99.0.0-1"
    wait_for(lambda: hosts["n1"].log("crossjack-agent").count("measuring") == 2, "the new agent")
    (lab.place / "home/alice/go").touch()
    wait_for(lambda: (job := report(running))["end_time"] and job["sources"]["cpu"] == "agent", "the job's end")
    assert report(1)["cpu"] == first["cpu"]
    assert not steps
    for name, host in hosts.items():
        log = host.log("crossjack-server") + host.log("crossjack-agent")
        print(name, log)
        assert not re.search("denied|not permitted|Read-only", log)
