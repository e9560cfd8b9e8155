"""A plain user's commands, on glibc 2.28 with nothing else installed."""

import json
import os
import shutil
from pathlib import Path

import pytest
from saved import GIB, rows, save
from support import BUILD, CLI, MIB, REPOSITORY, cpu_like, memory_like, output_of, truths, wait_for

pytestmark = pytest.mark.long
LOAD_SOURCE = REPOSITORY / "tests/tools/load.cpp"
PRINT_ENVIRONMENT = "#include <cstdio>\nint main(int, char**, char** each) { while (*each) std::puts(*each++); }"
LIST_FILES = """
#include <filesystem>
#include <fstream>
int main() {
  std::ofstream list("/home/ann/list");
  for (const auto& file : std::filesystem::directory_iterator("/proc/self/fd")) list << read_symlink(file) << std::endl;
  std::filesystem::rename("/home/ann/list", "/home/ann/files");
}
"""


def test_run_reports_a_known_load(root):
    load = root.compile("load", LOAD_SOURCE)
    result = root.run("crossjack", "run", "--json", "report.json", "--", load, "busy", 200, 2)
    report = json.loads((root.home / "report.json").read_text())
    ((seconds, peak),) = truths(result.stdout)
    assert (report["state"], report["user"]) == ("COMPLETED", "ann")
    assert (report["cpu"]["seconds"], report["memory"]["peak_bytes"]) == (cpu_like(seconds), memory_like(peak))


def test_job_reports_from_saved_records_in_the_hosts_time_zone(root):
    times = {"Submit": "2026-03-02T09:00:00", "Start": "2026-03-02T09:00:00", "End": "2026-03-02T10:00:00"}
    save(root.home / "jobs.txt", rows(7, **times))
    root.add_file("/etc/localtime", Path("/usr/share/zoneinfo/Europe/Oslo").read_bytes())
    report = json.loads(root.output_of("crossjack", "job", 7, "--from", "jobs.txt", "--json"))
    assert (report["cpu"]["seconds"], report["memory"]["peak_bytes"]) == (3.8 * 3600, 6 * GIB)
    assert report["start_time"] == 1772438400  # 08:00 UTC.
    assert "95%" in root.output_of("crossjack", "job", 7, "--from", "jobs.txt")


def test_names_in_any_script_are_shown_and_cut_with_no_locale_installed(root):
    names = ["Åsa", "数据" * 30, "x" * 60, "a\x9bb"]
    save(root.home / "jobs.txt", *(rows(id, JobName=name) for id, name in enumerate(names, 1)))
    words = "jobs", "--from", "jobs.txt", "-u", "ann", "-S", "2026-03-01", "-E", "2026-03-03"
    text = root.output_of("crossjack", *words)
    assert all(part in text for part in ("Åsa", "数据数据", "x…")) and "\x9b" not in text
    assert text == output_of(CLI, *words, cwd=root.home, env={"TZ": "UTC", "CROSSJACK_CONFIG": "/dev/null"})


def test_a_users_own_libraries_change_nothing_and_the_command_gets_none_of_ours(root):
    shipped = [path.name for path in root.home.glob("my tools/*/lib/crossjack/*")]
    for name in (*shipped, *(name.replace("-crossjack", "") for name in shipped)):
        root.add_file(f"/home/ann/broken/{name}", "This is no library.")
    broken = {"LD_LIBRARY_PATH": "/home/ann/broken"}
    for program in ("crossjack alerts", "crossjack roofline", "crossjack-agent", "crossjack-server", "jobstats"):
        assert "--help" in root.output_of(*program.split(), "--help", env=broken)
    (root.home / "env.cpp").write_text(PRINT_ENVIRONMENT)
    env = root.compile("env", root.home / "env.cpp")
    for settings in ({}, broken):
        assert root.output_of("crossjack", "run", "--", env, env=settings) == root.output_of(env, env=settings)


def test_the_wrapper_runs_far_from_the_other_files(root):
    shutil.copy(next(root.home.glob("my tools/*/bin/crossjack-wrap")), root.home / "alone")
    result = root.run("./alone", "--", "crossjack", "no-such-command")
    assert result.returncode == 2 and "no-such-command" in result.stderr


def test_the_agent_reads_a_recorded_node(root):
    node = root.home / "node"
    node.mkdir()
    output_of("tar", "--no-same-owner", "-xzf", REPOSITORY / "tests/data/cgroup-v2-snapshot.tar.gz", "-C", node)
    sample = json.loads(root.output_of("crossjack-agent", "--once", "--root", "node"))
    jobs = {job["id"]: job for job in sample["jobs"]}
    counters = (node / "sys/fs/cgroup/system.slice/n1_slurmstepd.scope/job_1/cpu.stat").read_text().split()
    assert set(jobs) == set("12345") and jobs["1"]["cpu"]["seconds"] == int(counters[1]) / 1e6
    assert jobs["2"]["memory"]["limit_bytes"] == 200 * MIB


def test_the_agent_keeps_its_files_from_the_commands_that_it_starts(root):
    """glibc 2.28 cannot close them all at once, so the portable build has code of its own for that."""
    (root.home / "sys/fs/cgroup").mkdir(parents=True)
    (root.home / "meter.cpp").write_text(LIST_FILES)
    energy = {"meters": "ipmi", "ipmi_command": root.compile("meter", root.home / "meter.cpp")}
    root.add_file("/etc/crossjack/config.yaml", json.dumps({"energy": energy}))
    agent = "crossjack-agent", "--root", "/home/ann", "--state", "state", "--socket", "socket"
    with (root.home / "private").open("w") as private, root.running(*agent, pass_fds=[private.fileno()]):
        wait_for(lambda: (root.home / "files").exists() and (root.home / "state/journal").exists(), "the meter")
    files = (root.home / "files").read_text()
    assert "pipe:" in files and "private" not in files


def test_roofline_names_a_missing_papi_and_counts_with_that_of_a_module(root):
    load = root.compile("load", LOAD_SOURCE)
    command = "crossjack", "roofline", "--json", "out.json", "--", load, "cpu", 0.2
    result = root.run(*command)
    assert result.returncode == 1 and "libpapi is not installed" in result.stderr

    (root.home / "papi").mkdir()
    for file in (*BUILD.glob("libraries/lib/libpapi.so*"), *BUILD.glob("libraries/lib/libpfm.so*")):
        shutil.copy(file, root.home / "papi")
    counters = root.compile("counters.so", REPOSITORY / "tests/tools/software_counters.cpp", "-shared", "-fPIC", "-ldl")
    module = {"LD_LIBRARY_PATH": "/home/ann/papi", "LD_PRELOAD": counters, "LIBPFM_FORCE_PMU": "amd64_fam19h_zen3"}
    root.output_of(*command, env=module)
    whole = json.loads((root.home / "out.json").read_text())
    # Each event counts nanoseconds of CPU time here.
    assert whole["method"] == "papi" and whole["flops"] > 0.19e9
    assert max(roof["cores"] for roof in whole["roofs"]) == len(os.sched_getaffinity(0))
