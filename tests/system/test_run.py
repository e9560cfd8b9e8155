"""`crossjack run`, against what the measured programs say of themselves."""

import json
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import CLI, LOAD, MIB, assert_fits_screen, cpu_like, memory_like, run, truths, wait_for


@pytest.fixture
def measure(tmp_path):
    def measured(script, *options):
        path = tmp_path / "report.json"
        result = run(CLI, "run", "--json", path, *options, "--", "sh", "-c", script, cwd=tmp_path)
        assert_fits_screen(result.stderr)
        return json.loads(path.read_text()), result

    return measured


@pytest.mark.exact
def test_counts_short_lived_and_orphaned_children(measure):
    report, result = measure(f"({LOAD} cpu 0.5 &) | cat; for i in $(seq 20); do {LOAD} cpu 0.03; done")
    assert len(truths(result.stdout)) == 21
    assert report["cpu"]["seconds"] == cpu_like(sum(cpu for cpu, _ in truths(result.stdout)))
    assert report["coverage"] == 1


@pytest.mark.exact
def test_counts_children_whose_parent_ignores_them(measure):
    parent = f"import os, signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); os.system('{LOAD} cpu 1')"
    report, _ = measure(f'{sys.executable} -c "{parent}"', "--interval", "0.05")
    assert 0.85 < report["cpu"]["seconds"] < 1.2


def test_does_not_wait_for_what_outlives_the_command(measure):
    report, _ = measure("sleep 5 >/dev/null 2>&1 &")
    assert report["elapsed_seconds"] < 2
    assert "left processes running" in report["notes"][0]


def test_catches_a_spike_between_samples(measure):
    report, _ = measure(f"sleep 4; {LOAD} mem 300 0; sleep 0.2", "--interval", "60")
    assert report["memory"]["peak_bytes"] == memory_like(300 * MIB)


def test_counts_pages_that_workers_share_once(measure):
    report, _ = measure(f"{LOAD} fork 200 2 8")
    assert report["memory"]["peak_bytes"] == memory_like(200 * MIB)
    assert not report["memory"]["upper_estimate"]


def test_adds_up_memory_that_is_not_shared(measure):
    report, _ = measure(f"for i in 1 2 3; do {LOAD} mem 100 2 & done; wait")
    assert report["memory"]["peak_bytes"] == memory_like(300 * MIB)


def test_large_processes_get_a_marked_upper_estimate(measure):
    report, result = measure(f"{LOAD} fork 1100 2 1")
    assert report["memory"]["upper_estimate"]
    assert report["memory"]["peak_bytes"] == memory_like(2200 * MIB)
    assert "upper estimate" in result.stderr


@pytest.mark.exact
def test_files_are_io_and_not_memory(measure):
    report, _ = measure(f"{LOAD} io 100 0 data; {LOAD} map 100 1 data")
    assert report["memory"]["peak_bytes"] < 5 * MIB
    assert report["io"]["write_bytes"] == pytest.approx(200 * MIB, abs=MIB / 10)
    assert report["io"]["read_bytes"] == pytest.approx(100 * MIB, abs=MIB / 10)


def test_is_judged_against_the_request(measure):
    report, result = measure(f"{LOAD} cpu 1.5", "--cpus", "4", "--mem", "2G")
    assert (report["cpu"]["allocated"], report["memory"]["allocated_bytes"]) == (4, 2048 * MIB)
    assert [finding["rule"] for finding in report["findings"]] == ["serial-code", "too-much-memory"]
    assert "#SBATCH --cpus-per-task=1" in result.stderr


def test_input_output_flags_and_status_are_the_commands():
    result = run(CLI, "run", "sh", "-c", 'cat; echo "$@"; ls /proc/$$/fd; exit 7', "-", "--json", "--", input="in\n")
    assert (result.stdout, result.returncode) == ("in\n--json --\n0\n1\n2\n", 7)


@pytest.mark.parametrize("path", ["-", "/dev/stdout", ">(cat)"])
def test_a_descriptor_that_the_report_is_for_stays_open(path):
    result = run("bash", "-c", f"{CLI} run --json {path} -- sh -c 'exec >&-; exit 3'; wait")
    assert json.loads(result.stdout)["exit_code"] == 3


def test_a_page_to_standard_output_follows_the_commands_own_output():
    assert run(CLI, "run", "--html", "-", "--", "echo", "first").stdout.lower().startswith("first\n<!doctype html>")


def test_with_too_few_descriptors_it_says_that_it_does_not_measure():
    result = run("sh", "-c", f"ulimit -n 6; exec {CLI} run echo ran")
    assert (result.stdout, "runs unmeasured: there is no descriptor" in result.stderr) == ("ran\n", True)


def test_the_command_inherits_signal_settings_and_limits():
    probe = "grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -n"
    setup = ["bash", "-c", "trap '' HUP CHLD; ulimit -Sn 100; exec \"$@\"", "-"]
    assert run(*setup, CLI, "run", "bash", "-c", probe).stdout == run(*setup, "bash", "-c", probe).stdout


def test_ends_by_the_commands_signal():
    assert run(CLI, "run", "--", "sh", "-c", "kill -SEGV $$").returncode == -signal.SIGSEGV


@pytest.mark.parametrize("name", ["TERM", "INT", "USR1", "HUP"])
def test_passes_signals_on(name):
    script = f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([CLI, "run", "--", "sh", "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, "SIG" + name))
        assert process.wait(20) == 9


class Terminal:
    """An interactive shell on a pseudo-terminal."""

    def __init__(self):
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            os.execvpe("bash", ["bash", "--norc"], {**os.environ, "TERM": "xterm", "HISTFILE": "/dev/null"})
        self.screen = ""

    def type(self, keys, until):
        def has_appeared():
            while select.select([self.descriptor], [], [], 0)[0]:
                self.screen += os.read(self.descriptor, 65536).decode(errors="replace")
            return until in self.screen

        self.screen = ""
        os.write(self.descriptor, keys.encode())
        wait_for(has_appeared, f"'{until}' on the terminal", 20)
        return self.screen


@pytest.fixture
def terminal():
    opened = Terminal()
    yield opened
    os.close(opened.descriptor)
    os.waitpid(opened.pid, 0)


def test_the_terminal_is_the_commands(terminal, tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "import signal, sys\n"
        "interrupts = []\n"
        "signal.signal(signal.SIGINT, lambda *_: (interrupts.append(1), print('interrupted')))\n"
        "print('terminal', sys.stdin.isatty())\n"
        "print('got', input(), len(interrupts))\n"
    )
    terminal.type(f"{CLI} run -- {sys.executable} {program}\n", until="terminal True")
    terminal.type("\x03", until="interrupted")
    terminal.type("\x1a", until="Stopped")
    terminal.type("fg\n", until="program.py")
    screen = terminal.type("line\n", until="Measured from")
    assert "got line 1" in screen
    assert "\x1b[1m" in screen
    assert "\x1b[1m" not in terminal.type(f"NO_COLOR=1 {CLI} run true\n", until="Measured from")


def test_needs_no_privilege():
    with tempfile.TemporaryDirectory() as place:
        Path(place).chmod(0o777)
        cli, load = (shutil.copy(program, place) for program in (CLI, LOAD))
        nobody = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
        run(cli, "run", "--json", "r.json", "sh", "-c", f"{load} io 8 0 f; {load} fork 100 1 3", cwd=place, **nobody)
        report = json.loads(Path(place, "r.json").read_text())
    assert report["memory"]["peak_bytes"] == memory_like(100 * MIB)
    assert report["io"]["write_bytes"] == pytest.approx(8 * MIB, rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ([], 2, "name the command"),
        (["--cpus", "0", "--", "echo"], 2, "--cpus must be"),
        (["--mem", "lots", "--", "echo"], 2, "--mem must be"),
        (["--interval", "0", "--", "echo"], 2, "--interval must be"),
        (["--bogus", "--", "echo"], 2, "--bogus"),
        (["--json", "/no/such/place", "--", "echo"], 1, "cannot write /no/such/place"),
        (["--", "/no/such/program"], 127, "no such program"),
        (["--", "/dev/null"], 126, "Permission denied"),
    ],
)
def test_a_mistake_is_named_and_nothing_runs(arguments, status, cause):
    result = run(CLI, "run", *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert cause in result.stderr
