"""The HTCondor wrapper, beside a stand-in starter. tests/lab/test_condor_wrap.py has the real one."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from fake_node import FakeNode
from stand_in_gpus import Card, Gpus
from stand_in_starter import MACHINE_AD, Starter
from support import AGENT, LOAD, MIB, WRAP, cpu_like, memory_like, need, output_of, run, truths, wait_for


@pytest.fixture
def starter(tmp_path, monkeypatch):
    with Starter(tmp_path / "sandbox") as started:
        monkeypatch.chdir(started.sandbox)
        yield started


def wrap(starter, *arguments, **env):
    return run(WRAP, *arguments, env={**starter.env, **env})


@pytest.mark.exact
def test_it_publishes_what_the_job_and_its_orphans_used(starter):
    files = set(starter.sandbox.iterdir())
    result = wrap(starter, "sh", "-c", f"({LOAD} cpu 0.3 &) | cat; {LOAD} mem 80 0.05")
    (first, _), (second, peak) = truths(result.stdout)
    assert (result.returncode, result.stderr, set(starter.sandbox.iterdir())) == (0, "", files)
    assert starter.number("CpuSeconds") == cpu_like(first + second)
    assert starter.number("MemoryPeakBytes") == memory_like(peak)
    assert starter.number("CpuEfficiency") == pytest.approx(
        starter.number("CpuSeconds") / 2 / starter.number("ElapsedSeconds"), rel=0.01
    )
    assert re.fullmatch(
        r'"Your job used .* Wh \(estimate\), .* of CO2; \d+% of 2 CPUs; [\d.]+ MiB of 256 MiB of memory"',
        starter.values["Summary"],
    )
    assert f"CpuSeconds={starter.values['CpuSeconds']};" in starter.values["Stats"]
    assert (starter.values["GpuUtilization"], starter.values["Final"]) == ("undefined", "true")


def test_it_needs_only_glibc():
    needed = set(re.findall(r"NEEDED\s+lib([\w+]+)\.", output_of("objdump", "-p", WRAP)))
    assert needed - {"asan", "ubsan"} <= {"c", "m", "dl", "pthread"}


@pytest.mark.parametrize("program", [[WRAP], [AGENT, "wrap", "--"], [AGENT, "wrap", "--exec"]])
@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", -11), ("kill -KILL $$", -9)])
def test_it_ends_as_the_job_did(starter, program, script, status):
    result = run(*program, "sh", "-c", f"ulimit -c 0; cat; {script}", env=starter.env, input="--help")
    assert (result.returncode, result.stdout, result.stderr) == (status, "--help", "")


def test_signals_reach_the_job_and_the_last_update_follows(starter):
    script = "trap 'exit 3' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen([WRAP, "--every=0.2", "sh", "-c", script], env=starter.env, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        wait_for(lambda: starter.requests.count(b"set_job_attr_delayed ChirpCrossjackFinal false\n") > 1, "updates")
        job.terminate()
    assert (job.returncode, starter.values["Final"]) == (3, "true")


def test_the_job_leads_its_process_group_and_hears_its_own_signals_once(starter):
    script = "trap 'echo heard' USR1; kill -USR1 -$$; kill -USR1 0; sleep 0.1 & wait; kill -KILL 0"
    result = run(WRAP, "sh", "-c", script, env=starter.env, start_new_session=True)
    assert (result.returncode, result.stdout, starter.values["Final"]) == (-9, "heard\n" * 2, "true")


def test_the_last_update_waits_for_a_busy_starter(starter):
    starter.answer = lambda line: time.sleep(5.2 * (len(starter.requests) == 2)) or b"0\n"
    assert (wrap(starter, "true").returncode, starter.values.get("Final")) == (0, "true")


def test_time_in_suspension_is_not_idleness(starter):
    with subprocess.Popen([WRAP, "cat"], env=starter.env, stdin=subprocess.PIPE) as job:
        wait_for(lambda: starter.values.get("Final"), "an update")
        time.sleep(0.05)
        job.send_signal(signal.SIGSTOP)
        time.sleep(3.5)
        job.send_signal(signal.SIGCONT)
    assert (starter.values["Final"], starter.number("ElapsedSeconds") < 2) == ("true", True)


def put_a_pipe(path):
    path.unlink()
    os.mkfifo(path)


def add_to_ad(starter, lines):
    with (starter.sandbox / ".job.ad").open("a") as ad:
        ad.write(lines)


def test_a_summary_of_part_of_a_job_says_so(starter):
    with subprocess.Popen([WRAP, "cat"], env=starter.env, stdin=subprocess.PIPE):
        assert wait_for(lambda: starter.values.get("Summary"), "an update").startswith('"In its first ')
    add_to_ad(starter, "WantFTOnCheckpoint = true\n")
    wrap(starter, "true")
    assert "from its latest start or checkpoint, your job used" in starter.values["Summary"]


CHECKPOINTS = "WantFTOnCheckpoint = true\nSuccessCheckpointExitCode = 85\n"


@pytest.mark.exact
@pytest.mark.parametrize("wrappers", [[], [WRAP]], ids=["one wrapper", "the site's and the job's"])
def test_checkpointed_stretches_add_up(starter, wrappers):
    add_to_ad(starter, CHECKPOINTS)
    files = set(starter.sandbox.iterdir())
    updates, cpu_seconds = [], 0
    for work, status in (("cpu 0.3", 85), ("mem 80 0.05", 85), ("cpu 0.2", 0)):
        result = wrap(starter, *wrappers, "sh", "-c", f"{LOAD} {work}; head -c 50M /dev/zero >/dev/null; exit {status}")
        cpu_seconds += truths(result.stdout)[0][0]
        updates.append(dict(starter.values))
    assert [update["Final"] for update in updates] == ["false", "false", "true"]
    assert len({update["StartTime"] for update in updates}) == 1
    for name in ("ElapsedSeconds", "EnergyWattHours", "Co2Grams"):
        first, second, third = (float(update[name]) for update in updates)
        assert 0 < first < second < third
    assert cpu_seconds - 0.01 < starter.number("CpuSeconds") < cpu_seconds + (0.3 if wrappers else 0.1)
    assert starter.number("WrittenBytes") == pytest.approx(150 * MIB, rel=0.01)
    assert starter.number("MemoryPeakBytes") == memory_like(80 * MIB)
    assert starter.number("CpuEfficiency") == pytest.approx(
        starter.number("CpuSeconds") / 2 / starter.number("ElapsedSeconds"), rel=0.01
    )
    assert (starter.values["Summary"][:14], starter.values["Finding"]) == ('"Your job used', "undefined")
    assert not [path for path in set(starter.sandbox.iterdir()) - files if not path.is_dir()]


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-30])


def lose_an_end(path):
    path.write_text("began\n" + path.read_text())


def start_a_new_run(path):
    config = path.parent.parent / ".chirp.config"
    config.write_text(config.read_text().replace("c00kie", "another"))


@pytest.mark.parametrize("fault", [cut_short, lose_an_end, start_a_new_run, put_a_pipe])
def test_a_sum_that_would_lack_a_stretch_is_not_given(starter, fault):
    add_to_ad(starter, CHECKPOINTS)
    wrap(starter, "sh", "-c", "head -c 50M /dev/zero >/dev/null; exit 85")
    fault(*starter.sandbox.glob(".crossjack/*"))
    assert wrap(starter, "sh", "-c", "true").returncode == 0
    assert "from its latest start or checkpoint" in starter.values["Summary"]
    assert starter.number("WrittenBytes") < MIB


@pytest.mark.parametrize(
    "ad, session, container, is_measured",
    [
        ("", 1, False, False),
        ("", 12, False, False),
        ("InteractiveJob = true\n", None, False, False),
        ("InteractiveJob = true\n", 1, False, True),
        ("InteractiveJob = true\n", 12, False, False),
        ("InteractiveJob = true\n", 1, True, False),
    ],
)
def test_an_ssh_session_counts_only_where_it_is_the_work(starter, ad, session, container, is_measured):
    add_to_ad(starter, ad)
    if container:
        (starter.sandbox / ".docker_sock").touch()
    options = ["-i", "-f", starter.sandbox / f".condor_ssh_to_job_{session}/sshd_config"] if session else []
    result = wrap(starter, "sh", "-c", "exit 4", *options)
    assert (result.returncode, result.stderr, bool(starter.values)) == (4, "", is_measured)


def test_a_later_session_that_is_number_1_again_leaves_the_figures_alone(starter):
    add_to_ad(starter, "InteractiveJob = true\n")
    options = "-i", "-f", starter.sandbox / ".condor_ssh_to_job_1/sshd_config"
    wrap(starter, "sh", "-c", "head -c 50M /dev/zero >/dev/null", *options)
    assert wrap(starter, "sh", "-c", "exit 4", *options).returncode == 4
    assert starter.number("WrittenBytes") >= 50 * MIB


def test_a_core_file_gets_the_pid_that_htcondor_knows(starter):
    if Path("/proc/sys/kernel/core_pattern").read_text() != "core\n":
        pytest.skip("core files would not stay in this test's directory")
    script = "ulimit -c $(ulimit -Hc); echo $PPID; touch core.$$; kill -SEGV $$"
    parent = wrap(starter, "sh", "-c", script).stdout.strip()
    assert [path.name for path in starter.sandbox.glob("core.*")] == [f"core.{parent}"]


@pytest.mark.exact
def test_with_exec_the_job_keeps_the_pid_and_has_no_child(starter):
    script = f"echo $$ $(pgrep -P $$ -c crossjack); {LOAD} cpu 0.4"
    with subprocess.Popen([WRAP, "--exec", "sh", "-c", script], env=starter.env, stdout=subprocess.PIPE) as job:
        assert job.stdout.read().split()[:2] == [str(job.pid).encode(), b"0"]
        starter.wait_for_final()
    assert starter.number("CpuSeconds") == pytest.approx(0.4, abs=0.1)


def test_the_job_starts_only_when_the_starter_has_answered(starter):
    started_early = []

    def answer(line):
        if len(starter.requests) == 1:
            time.sleep(0.3)
            started_early.append(os.path.exists("started"))
        return b"0\n"

    starter.answer = answer
    assert (wrap(starter, "touch", "started").returncode, started_early) == (0, [False])


FAULTS = {
    "no chirp": lambda starter: (starter.sandbox / ".chirp.config").unlink(),
    "a pipe for chirp": lambda starter: put_a_pipe(starter.sandbox / ".chirp.config"),
    "a pipe for the ad": lambda starter: put_a_pipe(starter.sandbox / ".machine.ad"),
    "a host name": lambda starter: (starter.sandbox / ".chirp.config").write_text("localhost 1 c00kie"),
    "nonsense in the ad": lambda starter: (starter.sandbox / ".machine.ad").write_text("Cpus = -1\nMemory = 1e999\0"),
    "a refusal": lambda starter: setattr(starter, "answer", lambda line: b"0\n" if b"cookie" in line else b"1\n"),
    "a hang-up": lambda starter: setattr(starter, "answer", lambda line: b"0\n" if b"cookie" in line else None),
    "a flood": lambda starter: setattr(starter, "answer", lambda line: b"x" * 9999),
    "bad settings": lambda starter: starter.env.update(CROSSJACK_CONFIG=str(starter.sandbox / ".job.ad")),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("program", [[WRAP], [AGENT, "wrap"]])
def test_the_job_runs_once_and_undisturbed_whatever_fails(starter, program, fault):
    FAULTS[fault](starter)
    result = run(*program, "sh", "-c", "grep ^Sig[BI] /proc/self/status; exit 5", env=starter.env)
    assert (result.returncode, result.stderr) == (5, "")
    assert result.stdout == output_of("sh", "-c", "grep ^Sig[BI] /proc/self/status; true")


def test_a_crash_of_the_wrapper_leaves_the_job_and_its_status(starter):
    script = "sleep 0.5; kill -SEGV $PPID; sleep 0.2; echo done; exit 4"
    result = wrap(starter, "sh", "-c", script)
    assert (result.returncode, result.stdout) == (4, "done\n")


def test_a_program_is_found_in_the_sandbox_and_a_missing_one_is_named(starter):
    shutil.copy("/bin/echo", "fit")
    assert wrap(starter, "fit", "--exec", PATH="").stdout == "--exec\n"
    result = wrap(starter, "fti")
    assert (result.returncode, "cannot run 'fti'" in result.stderr) == (127, True)
    (starter.sandbox / "fit").write_bytes(b"#!/bin/sh\r\n")
    assert "Windows line end" in wrap(starter, "fit").stderr


@pytest.mark.parametrize("options", [[], ["--exec"]])
def test_why_a_job_cannot_start_is_in_its_ad_until_it_does(starter, options):
    assert wrap(starter, *options, "/dev/null").returncode == 126
    assert starter.values["StartError"] == "\"cannot run '/dev/null': Permission denied\""
    add_to_ad(starter, f"ChirpCrossjackStartError = {starter.values['StartError']}\n")
    wrap(starter, "true")
    assert starter.values["StartError"] == "undefined"


@pytest.mark.parametrize(
    "arguments, cause",
    [([], "name the job's command"), (["--pue=0", "x"], "--pue must"), (["--fast", "x"], "no option")],
)
def test_bad_usage(arguments, cause):
    result = run(AGENT, "wrap", *arguments)
    assert (result.returncode, cause in result.stderr) == (2, True)


def test_outside_a_job_it_says_so_and_runs_the_command():
    result = run(WRAP, "echo", "hello")
    assert (result.stdout, "crossjack run" in result.stderr) == ("hello\n", True)


@pytest.mark.parametrize("program", [[WRAP], [AGENT, "wrap"]])
def test_the_sites_figures_apply_and_options_beat_them(starter, tmp_path, program):
    (tmp_path / "site.yaml").write_text("carbon: {intensity: 100}\nenergy: {cpu_watts: 360000, idle_share: 1, pue: 2}")
    starter.env["CROSSJACK_CONFIG"] = str(tmp_path / "site.yaml")
    for options, intensity in (([], 0.1), (["--intensity", "500"], 0.5)):
        output_of(*program, *options, "sleep", "0.2", env=starter.env)
        watt_hours = starter.number("EnergyWattHours")
        assert watt_hours == pytest.approx(2 * 2 * 100 * starter.number("ElapsedSeconds"), rel=0.01)
        assert starter.number("Co2Grams") == pytest.approx(watt_hours * intensity, rel=0.001)


def test_the_agent_passes_its_meter_on(starter, tmp_path):
    node = FakeNode(tmp_path / "node")
    node.configure(
        energy={"ipmi_command": "echo Current Power : 7200 Watts", "meter_interval": 0.1, "idle_watts": 7200}
    )
    with node.agent():
        power = node.root / "socket.power"
        wait_for(power.exists, "the node's power")
        assert power.stat().st_mode & 0o777 == 0o644
        assert wrap(starter, "--power-file", power, "sleep", "1").returncode == 0
    share = min(1, 2 / os.cpu_count())
    assert starter.values["EnergyMethod"] in ('"meter"', '"mixed"')
    assert 0.6 < starter.number("EnergyWattHours") / (2 * share * starter.number("ElapsedSeconds")) < 1.05
    power.write_text("good_until 1\nwatts 7200\n")
    wrap(starter, "--power-file", power, "true")
    assert starter.values["EnergyMethod"] == '"model"'


@pytest.mark.parametrize("good_for, is_polled", [(-60, True), (60, False)])
def test_the_nodes_meter_is_left_alone_while_the_agent_passes_it_on(starter, good_for, is_polled):
    need(os.geteuid() == 0, "root, to mount a made-up /sys/class")
    Path("power").write_text(f"good_until {time.time() + good_for:.0f}\nwatts 300\n")
    script = f"""
        mount -t tmpfs -o strictatime none /sys/class; meter=/sys/class/hwmon/hwmon0; mkdir -p $meter/device
        echo power_meter | tee $meter/name >$meter/device/name
        echo 300000000 >$meter/device/power1_average; touch -d @0 $meter/device/power1_average
        {WRAP} --power-file power cat; stat -c %X $meter/device/power1_average
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--mount", "sh", "-ec", script], env=starter.env, **pipes) as job:
        wait_for(lambda: starter.values.get("Final"), "an update")
        assert (int(job.communicate()[0]) > 0) == is_polled


def test_an_assigned_card_counts_though_it_is_never_opened(starter, tmp_path):
    gpus = Gpus(tmp_path / "gpus", Card("GPU-aaaaaaaa-1", 0), Card("GPU-bbbbbbbb-1", 1), Card("GPU-cccccccc-1", 2))
    gpus.work(0, "GPU-cccccccc-1", 100)
    ad = MACHINE_AD.replace("GPUs = 0", 'GPUs = 2\nAssignedGPUs = "GPU-aaaaaaaa,GPU-bbbbbbbb"')
    (starter.sandbox / ".machine.ad").write_text(ad)
    wrap(starter, "--gpu-library", gpus.library, gpus.use_gpu, "0", "80", "1024", "sleep", "3.2", **gpus.env)
    assert 0.1 < starter.number("GpuUtilization") <= 0.4
    assert starter.number("GpuMemoryPeakBytes") == 1024 * MIB


@pytest.mark.parametrize("count", [0, 1])
def test_the_gpu_library_is_loaded_only_in_a_slot_with_gpus(starter, tmp_path, count):
    gpus = Gpus(tmp_path / "gpus", Card("GPU-aaaaaaaa-1", 0))
    (starter.sandbox / ".machine.ad").write_text(MACHINE_AD.replace("GPUs = 0", f"GPUs = {count}"))
    maps = wrap(starter, "--gpu-library", gpus.library, "sh", "-c", "sleep 0.4; cat /proc/$PPID/maps", **gpus.env)
    assert (os.path.realpath(gpus.library) in maps.stdout) == bool(count)
