"""Files past the limits of docs/admins/limits.md are refused with their cause, within a cap on memory and CPU time."""

import base64
import gzip
import os
import resource

import pytest
from support import CLI, MIB, run

pytestmark = pytest.mark.exact  # The sanitizers reserve terabytes of address space.

MEMORY_CAP = 512 * MIB
CPU_CAP_SECONDS = 30
HEADER = "JobID|State|Start|End|NCPUS|NodeList|AdminComment\n"
AD = "ClusterId = 7\nProcId = 0\n"
ENDLESS = None  # In place of a file's content: /dev/zero.


def row(id=7, nodes="n1", comment=""):
    return f"{id}|COMPLETED|1800000000|1800003600|4|{nodes}|{comment}\n"


def js1(text):
    return HEADER + row(comment="JS1:" + base64.b64encode(gzip.compress(text.encode())).decode())


def wide(values):
    return "[" + "{}," * values + "{}]"


def laughs(key):
    """Each line has ten of the one before."""
    return f"{key}0: &a0 ha\n" + "".join(f"{key}{n}: &a{n} [{f'*a{n - 1},' * 10}]\n" for n in range(1, 20))


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_SECONDS, CPU_CAP_SECONDS))


# How each kind of file gets read: the arguments and the environment, given its path and a place for others.
def as_records(path, place):
    return ["job", "7", "--from", path], {}


def with_plain_job(place, **env):
    (place / "jobs").write_text(HEADER + row())
    return ["job", "7", "--from", place / "jobs"], env


def as_settings(path, place):
    return with_plain_job(place, CROSSJACK_CONFIG=str(path))


def as_slurm_conf(path, place):
    return with_plain_job(place, SLURM_CONF=str(path))


def as_carbon_series(path, place):
    (place / "settings").write_text(f"carbon: {{file: {path}}}")
    return as_settings(place / "settings", place)


def as_alert_config(path, place):
    return ["alerts", "--zero-cpu-utilization", "--config-file", path, *with_plain_job(place)[0][2:]], {}


def as_script(path, place):
    return ["advise", path, *with_plain_job(place)[0][2:]], {}


# fmt: off
CASES = {
    "endless-line": (as_records, ENDLESS, 1, "line 1: it is longer than 4 MiB"),
    "gzip-that-expands": (as_records, lambda: gzip.compress(HEADER.encode()) + gzip.compress(
        (b" " * 9999 + b"\n") * 1000) * 1000, 1, "unpacks to more than 300 times its size"),
    "deep-job": (as_records, lambda: '{"jobs":' + "[" * MIB, 1, "nested more than 32 deep"),
    "wide-job": (as_records, lambda: f'{{"jobs":[{{"a":{wide(4_000_000)}}}]}}', 1, "more than 4,000,000 values"),
    "long-task-mask": (as_records, lambda: '{"jobs":[{"job_id":8,"array":{"job_id":8,"task":"0x%s"}}]}' % (
        "5" * 8 * MIB), 1, "has no job 7"),
    "many-nodes": (as_records, lambda: HEADER + "".join(row(f"7_{n}", "n[1-99999]") for n in range(1000)), 1,
                   "more than 1,000,000 nodes in all"),
    "js1-that-expands": (as_records, lambda: js1(" " * 64 * MIB), 0, "unpacks to more than 16 MiB"),
    "deep-js1": (as_records, lambda: js1("[" * MIB), 0, "nested more than 8 deep"),
    "wide-js1": (as_records, lambda: js1(wide(5_000_000)), 0, "more than 1,000,000 values"),
    "long-ad": (as_records, lambda: AD + "A = " + "a" * 16 * MIB, 1, "takes more than 16 MiB"),
    "deep-ad": (as_records, lambda: '{"ClusterId":' + "[" * MIB, 1, "nested more than 32 deep"),
    "wide-ad": (as_records, lambda: f'{{"ClusterId":{wide(1_000_000)}}}', 1, "more than 1,000,000 values"),
    "many-attributes": (as_records, lambda: AD + "".join(f"A{n}=1\n" for n in range(100_000)), 1,
                        "more than 100,000 attributes"),
    "endless-settings": (as_settings, ENDLESS, 1, "larger than 1 MiB"),
    "deep-settings": (as_settings, lambda: "agent: " + "[" * 100_000, 2, "this is not YAML"),
    "settings-in-themselves": (as_settings, lambda: "server: &a {admins: *a}", 2, "holds or merges itself"),
    "settings-of-aliases": (as_settings, lambda: laughs("x"), 2, "aliases written out, it is larger than 4 MiB"),
    "settings-that-repeat": (as_settings, lambda: f"server: {{admins: [&a {'a' * 500_000}{',*a' * 100_000}]}}", 2,
                             "aliases written out"),
    "many-notes": (as_settings, lambda: f"advice: {{notes: [{{when: 'true', message: '{'{1}' * 1000}'}}]}}", 2,
                   "more than 1000 expressions"),
    "endless-alert-config": (as_alert_config, ENDLESS, 1, "larger than 1 MiB"),
    "alert-config-of-aliases": (as_alert_config, lambda: laughs("x-"), 2, "aliases written out"),
    "alerts-on-many-nodes": (as_alert_config,
                             lambda: "zero-cpu-utilization:\n  nodelist:\n" + "  - n[1-99999]\n" * 9999,
                             2, "more than 1,000,000 nodes"),
    "endless-script": (as_script, ENDLESS, 1, "larger than 4 MiB"),
    "endless-carbon-series": (as_carbon_series, ENDLESS, 0, "larger than 32 MiB"),
    "wide-carbon-table": (as_carbon_series, lambda: "time,intensity\n1" + "," * 30 * MIB, 0, "longer than 64 KiB"),
    "deep-carbon-series": (as_carbon_series, lambda: "[" * MIB, 0, "nested more than 8 deep"),
    "wide-carbon-series": (as_carbon_series, lambda: wide(10_000_000), 0, "more than 1,000,000 values"),
    "slurm-conf-in-itself": (as_slurm_conf, lambda: "Include file\n" * 100, 0, "includes go more than 10 deep"),
    "large-slurm-conf": (as_slurm_conf, lambda: "#" * 16 * MIB, 0, "it takes 16 MiB or more"),
    "slurm-conf-of-many-nodes": (as_slurm_conf, lambda: "".join(f"NodeName=r{n}n[1-99999]\n" for n in range(9999)), 0,
                                 "more than 500,000 names"),
}
# fmt: on


@pytest.mark.parametrize("case", CASES)
def test_a_file_past_a_limit(tmp_path, case):
    reader, make, status, cause = CASES[case]
    path = "/dev/zero" if make is ENDLESS else tmp_path / "file"
    if make is not ENDLESS:
        content = make()
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    arguments, env = reader(path, tmp_path)
    result = run(CLI, *arguments, env=os.environ | env, preexec_fn=cap, timeout=600)
    said = " ".join((result.stderr + result.stdout).split())
    assert (result.returncode, cause in said) == (status, True), said[:2000]
