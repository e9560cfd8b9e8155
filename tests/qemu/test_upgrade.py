"""From the last release's packages to these, on the reference site, while a job runs."""

from install_page import STEPS, quoted, steps_in
from qemu_packages import current_packages, released_install_page, released_packages
from qemu_site import ReferenceSite
from support import MIB, REPOSITORY, memory_like, wait_for

CHANGELOG = (REPOSITORY / "CHANGELOG.md").read_text()
UNTIL_GO = "echo waiting; until [ -e go ]; do sleep 2; done"


def test_an_upgrade_loses_and_doubles_nothing():
    old, new = released_packages(), current_packages()
    with ReferenceSite() as site:
        site.start_slurm("JobAcctGatherType=jobacct_gather/cgroup")
        site.install(site.bring(old), steps_in(released_install_page()))
        site.wait_for_doctor()
        ended = site.whole_report(site.submit("load cpu 2"))
        running = site.submit(f"load cpu 5; load mem 100 5; {UNTIL_GO}; load cpu 5")
        site.wait_for_output(running, "waiting")
        site.report_when(running, lambda job: (job["cpu"]["seconds"] or 0) >= 5)

        packages = site.bring(new)
        versions = site.versions()
        install, restart = STEPS["On the server's host, to upgrade"].splitlines()
        site.monitor.shell("\n".join([f"cd {packages}", install, quoted("crossjack-server setup", CHANGELOG), restart]))
        spooled = site.report_when(site.submit("load cpu 1"), lambda job: job["end_time"])
        wait_for(lambda: any("over plain HTTP" in line for line in site.complaints()), "the old agent's refusal", 600)
        site.node.shell(quoted("scp -p monitor", CHANGELOG))
        site.node.shell(f"cd {packages}\n" + STEPS["On each compute node, to upgrade"])
        site.wait_for_doctor()
        assert "http:" not in site.node.shell("cat /etc/crossjack/config.yaml")
        assert len(versions) == len(site.versions()) == 1 and site.versions() != versions

        (site.home / "alice/go").touch()
        report = site.report_when(running, lambda job: job["end_time"] and job["coverage"] > 0.5)
        site.assert_cpu_time_is_the_kernels(report)
        site.assert_cpu_time_is_the_kernels(site.whole_report(spooled["id"]))
        assert report["memory"]["peak_bytes"] == memory_like(100 * MIB)
        assert site.whole_report(ended["id"])["cpu"] == ended["cpu"]
