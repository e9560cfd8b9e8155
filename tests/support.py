"""What the system tests, the lab tests and the benchmarks share."""

import glob
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("CROSSJACK_BUILD", REPOSITORY / "build")).resolve()
CLI = BUILD / "bin/crossjack"
AGENT = BUILD / "bin/crossjack-agent"
SERVER = BUILD / "bin/crossjack-server"
WRAP = BUILD / "bin/crossjack-wrap"
LOAD = BUILD / "tools/load"
JOBSTATS = BUILD / "bin/jobstats"
MAIL = BUILD / "bin/crossjack-mail"
WEEK = REPOSITORY / "tests/data/week.sacct.gz"
MIB = 1 << 20
GIB = 1024 * MIB


def need(present, what):
    """In CI a missing component fails. Elsewhere the test is left out, and the summary says why."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def faketime_variables(**more):
    """Those under which libfaketime sets a program's wall clock, and leaves its other clocks and files' times."""
    library = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    need(library, "faketime")
    # AddressSanitizer's allocator must not read the clock: libfaketime would then allocate, and deadlock.
    sanitizer = {"ASAN_OPTIONS": "verify_asan_link_order=0:allocator_release_to_os_interval_ms=-1"}
    return {"LD_PRELOAD": library[0], "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1", **sanitizer, **more}


def public_data(name):
    public = os.environ.get("CROSSJACK_PUBLIC_DATA")
    if not public:
        pytest.skip("needs CROSSJACK_PUBLIC_DATA, a folder of third-party data")
    need(Path(public, name).is_dir(), f"{name} in {public}")
    return Path(public, name)


def run(*command, **options):
    options.setdefault("timeout", 120)
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False, **options)


def output_of(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def json_of(*command, **options):
    return json.loads(output_of(*command, **options))


def wait_for(condition, what, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return result


def children_of(pid):
    return [int(word) for word in run("pgrep", "-P", pid).stdout.split()]


def write_key(path):
    path.touch(mode=0o600)
    path.write_bytes(os.urandom(32))
    return path


def write_secret(path, text):
    path.touch(mode=0o600)
    path.write_text(text)
    return path


def truths(text):
    """CPU seconds and peak resident bytes, from each line that `load` printed."""
    return [(float(cpu), int(kib) * 1024) for cpu, kib in re.findall(r"TRUTH cpu=(\S+) maxrss_kib=(\d+)", text)]


def cpu_like(seconds):
    return pytest.approx(seconds, rel=0.01, abs=0.05)


def memory_like(size):
    return pytest.approx(size, rel=0.05, abs=4 * MIB)


def assert_fits_screen(text):
    assert max(len(line) for line in text.splitlines()) <= 80, text
    assert "\x1b" not in text
