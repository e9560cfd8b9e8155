"""The agent and `run` with the stand-in NVIDIA library, and with DCGM's recorded output."""

import json
import os
import subprocess
import sys

import pytest
from fake_node import FakeNode
from stand_in_gpus import Card, Gpus
from support import AGENT, CLI, GIB, REPOSITORY, assert_fits_screen, public_data, run, wait_for
from web import Web


@pytest.fixture
def node(tmp_path):
    return FakeNode(tmp_path)


def plug_in(node, *cards):
    gpus = Gpus(node.root / "gpus", *cards)
    node.env |= gpus.env
    return gpus


def configure_slurm(node, gres, confines):
    node.write("etc/gres.conf", gres)
    node.write("etc/cgroup.conf", f"ConstrainDevices={'yes' if confines else 'no'}\n")
    node.write("etc/slurm.conf", "ClusterName=lab\nGresTypes=gpu\nTaskPlugin=task/cgroup\n")
    node.env["SLURM_CONF"] = str(node.root / "etc/slurm.conf")


def holders(snapshot):
    return {gpu["uuid"]: [(job["id"], job["evidence"]) for job in gpu["jobs"]] for gpu in snapshot["gpus"]}


def test_whole_cards_slices_and_mps_on_one_node(node):
    slices = Card("MIG-x", 1, 20480, profile="3g.20gb"), Card("MIG-y", 5, 5120, profile="1g.5gb")
    gpus = plug_in(node, Card("GPU-cut", 2, flags="gpm"), *slices, Card("GPU-mps", 0, flags="mps,hot"))
    node.add_job(1, "MIG-y\n")
    gpus.work(0, "MIG-y", 40)
    for id, pid, gib in ((2, os.getpid(), 2), (3, os.getppid(), 10)):
        node.add_job(id, pid=pid)
        gpus.work(pid, "GPU-mps", 30, gib * 1024)
    snapshot = node.once()
    assert holders(snapshot) == {
        "MIG-x": [],
        "MIG-y": [("1", "prolog")],
        "GPU-mps": [("2", "process"), ("3", "process")],
    }
    _, small, shared = snapshot["gpus"]
    assert [job["memory_used_bytes"] for job in shared["jobs"]] == [2 * GIB, 10 * GIB]
    assert (shared["metrics"]["gpu_throttled"], shared["metrics"]["gpu_temperature_celsius"]) == (1, 60)
    assert (small["slice"], small["metrics"]["gpu_memory_total_bytes"]) == ("1g.5gb", 5 * GIB)
    assert small["metrics"]["gpu_power_watts"] == pytest.approx(50 / 7)
    activities = {"utilization": 1, "sm_activity": 2, "sm_occupancy": 3, "tensor_activity": 5, "memory_activity": 10}
    for name, id in (activities | {"fp64_activity": 11, "fp32_activity": 12}).items():
        assert small["metrics"][f"gpu_{name}"] == pytest.approx(0.4 / id, abs=1e-6)


def test_a_claim_that_users_could_have_written_is_not_believed(node):
    plug_in(node, Card("GPU-a", 0))
    node.add_job(1, "0\n")
    (node.root / "claims/1").chmod(0o666)
    assert holders(node.once()) == {"GPU-a": []}


def test_a_library_that_cannot_be_loaded_is_named(node):
    node.configure(gpu={"library": "/nowhere/libnvidia-ml.so.1"})
    node.add_job(1, cpu_seconds=2)
    snapshot = node.once()
    assert "cannot load gpu.library: /nowhere" in snapshot["warnings"][0]
    assert snapshot["jobs"][0]["cpu"]["seconds"] == 2


def test_a_hung_driver_does_not_stop_cpu_sampling(node):
    gpus = plug_in(node, Card("GPU-a", 0))
    node.configure(gpu={"interval": 0.1})
    node.add_job(1, "0\n")
    with node.agent():
        node.wait_for("crossjack_job_gpu_utilization", [0])
        (gpus.place / "hang").touch()
        node.wait_for("crossjack_job_gpu_utilization", [])
        node.add_job(1, cpu_seconds=5)
        node.wait_for("crossjack_job_cpu_seconds_total", [5])
        (gpus.place / "hang").unlink()
        node.wait_for("crossjack_job_gpu_utilization", [0])
        (gpus.place / "hang").touch()  # Nor does it keep the agent from ending.


def test_the_agent_lets_go_for_a_change_of_mig(node):
    gpus = plug_in(node, Card("GPU-a", 0))
    node.configure(gpu={"interval": 0.1})
    with node.agent():
        node.wait_for("crossjack_gpu_info", [1], "GPU-a")
        gpus.plug_in(Card("GPU-a", 0), Card("MIG-x", 1, profile="3g.20gb"))
        env = os.environ | {"CROSSJACK_GPU_DIRECTORY": str(node.root / "claims")}
        command = REPOSITORY / "deploy/slurm/without-nvml", "sh", "-c", f"test -e {gpus.place}/loaded || exit 7"
        assert gpus.is_loaded() and run(*command, env=env).returncode == 7
        node.wait_for("crossjack_gpu_info", [1], "MIG-x")


def test_dcgms_job_mapping_follows_the_jobs(node):
    plug_in(node, Card("GPU-a", 1), Card("GPU-b", 0), Card("MIG-x", 9, profile="1g.5gb"))
    mapping = node.root / "mapping"
    node.write("mapping/0", "7\n")
    node.configure(gpu={"interval": 0.1, "dcgm_job_directory": str(mapping)})
    node.add_job(42, "MIG-x\n")
    with node.agent():
        wait_for(lambda: [path.name for path in mapping.iterdir()] == ["1.9"], "the job's file alone")
        assert (mapping / "1.9").read_text() == "42\n"
        subprocess.run(["rm", "-r", node.root / "sys/fs/cgroup/system.slice/slurmstepd.scope/job_42"], check=True)
        wait_for(lambda: not list(mapping.iterdir()), "it to go")


@pytest.mark.parametrize(
    "name, right",
    [
        ("exporter-mig-a100.prom", [("/8", 0.029399), ("/9", 0.033893), ("/10", 0)]),
        ("exporter-mig-h100.prom", [("/7", 0), ("/8", 0)]),
        ("exporter-readme-sentinel.prom", [("6e52", None)]),
    ],
)
def test_dcgm_exporters_pages(node, name, right):
    with Web({"/metrics": (public_data("dcgm") / name).read_text()}) as web:
        node.configure(gpu={"dcgm": web.url})
        gpus = node.once()["gpus"]
    assert [gpu["metrics"]["gpu_utilization"] for gpu in gpus] == [busy for _, busy in right]
    assert all(gpu["uuid"].endswith(end) for gpu, (end, _) in zip(gpus, right))
    assert {(gpu["source"], gpu["metrics"]["gpu_temperature_celsius"]) for gpu in gpus} == {("dcgm", None)}


def test_dcgmi_fills_in_what_an_older_card_does_not_tell(node):
    plug_in(node, Card("GPU-a", 3))
    node.configure(gpu={"dcgm_command": f"cat {public_data('dcgm')}/dmon-3.3.9.txt"})
    metrics = node.once()["gpus"][0]["metrics"]
    assert [metrics[f"gpu_{name}_activity"] for name in ("engine", "sm", "memory", "tensor")] == [0, 0, 0, None]


def test_gres_conf_with_shards_and_mps_numbers_the_cards(node):
    cards = []
    for line in (public_data("gpu-ceems") / "nvidia-smi-L-mig.txt").read_text().splitlines():
        if line.startswith("GPU"):
            cards.append(Card(line.split()[-1].rstrip(")"), len(cards)))
    listed = [
        line for line in (public_data("gpu-ceems") / "gres.conf").read_text().splitlines() if "gpu Type=a100" in line
    ]
    others = [line for line in (public_data("gpu-ceems") / "gres.conf").read_text().splitlines() if "=gpu" not in line]
    plug_in(node, *cards)
    configure_slurm(node, "\n".join(listed + others), confines=True)
    node.add_job(1, "2\n")  # Cards 2 and 3 are not handed out whole.
    assert [uuid for uuid, jobs in holders(node.once()).items() if jobs] == [cards[4].uuid]


def card_used(gpus, visible, device=0):
    env = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    env |= {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    return run(gpus.use_gpu, device, 50, 1, "true", env=env).stdout.removeprefix("using ").strip()


def test_the_stand_in_program_picks_its_card_as_cuda_does(tmp_path):
    gpus = Gpus(tmp_path, Card("GPU-aa", 2), Card("GPU-ab", 0), Card("GPU-c", 1), Card("MIG-x", 7, profile="1g.5gb"))
    right = {
        (None, 1): "GPU-ab", ("", 0): "", ("2,0", 0): "GPU-c", ("2,0", 1): "GPU-aa", ("2,0", 2): "", ("3", 0): "",
        ("GPU-ab", 0): "GPU-ab", ("GPU-c,0", 1): "GPU-aa", ("GPU-a", 0): "", ("1,-1,0", 0): "GPU-ab",
        ("1,-1,0", 1): "", ("0,0", 0): "", ("MIG-x", 0): "MIG-x",
    }  # fmt: skip
    assert {question: card_used(gpus, *question) for question in right} == right
    (tmp_path / "nvidia2").unlink()
    assert card_used(gpus, "0") == "GPU-ab"


@pytest.mark.parametrize("files", ["/dev/nvidia[0-3]", "/dev/nvidia[0-1]"])
def test_an_unconfined_jobs_number_names_the_card_that_cuda_gives_it(node, files):
    gpus = plug_in(node, *(Card(f"GPU-minor-{minor}", minor) for minor in (2, 3, 0, 1)))
    configure_slurm(node, f"Name=gpu File={files}\n", confines=False)
    node.add_job(1, "0\n\n0\n")
    node.add_job(2)
    for name in ("1", card_used(gpus, "1")):
        node.write(f"gpustat/{name}", "2 1000\n")
    held = {uuid: jobs for uuid, jobs in holders(node.once()).items() if jobs}
    assert held == {card_used(gpus, "0"): [("1", "prolog")], card_used(gpus, "1"): [("2", "jobstats")]}


def test_with_dcgm_alone_the_drivers_files_tell_a_cards_device(node):
    page = ""
    for index, minor in enumerate((1, 0)):
        page += f'DCGM_FI_DEV_GPU_UTIL{{gpu="{index}",UUID="GPU-{index}",device="nvidia{index}"}} 50\n'
        information = f"Model: \t\t Tesla\nGPU UUID: \t GPU-{index}\nDevice Minor: \t {minor}\nGPU Excluded:\t No\n"
        node.write(f"proc/driver/nvidia/gpus/0000:0{index}:00.0/information", information)
    configure_slurm(node, "Name=gpu File=/dev/nvidia[0-1]\n", confines=True)
    node.add_job(1, "0\n")
    with Web({"/metrics": page}) as web:
        node.configure(gpu={"dcgm": web.url, "library": "none"})
        assert holders(node.once()) == {"GPU-0": [], "GPU-1": [("1", "prolog")]}


def test_memory_that_the_host_manages_counts_only_as_far_as_processes_hold_it(node):
    gpus = plug_in(node, Card("GPU-idle", 0, flags="numa"), Card("GPU-busy", 1, flags="numa"))
    node.add_job(1, "0\n")
    node.add_job(2, "1\n", pid=os.getpid())
    gpus.work(os.getpid(), "GPU-busy", 50, 3072)
    assert [gpu["jobs"][0]["memory_used_bytes"] for gpu in node.once()["gpus"]] == [0, 3 * GIB]


def test_run_reports_the_card_that_its_command_used(tmp_path):
    gpus = Gpus(tmp_path / "gpus", Card("GPU-other", 1), Card("GPU-own", 0, flags="bursty"))
    gpus.work(os.getpid(), "GPU-other", 100)
    script = f"sleep 2; echo GPU-own 31 >{gpus.place}/xid; sleep 2"
    command = CLI, "run", "--json", tmp_path / "report", "--", gpus.use_gpu, 1, 80, 4096, "sh", "-c", script
    text = run(*command, env=os.environ | gpus.env).stderr
    print(text)
    report = json.loads((tmp_path / "report").read_text())
    [card] = report["gpus"]
    assert (card["uuid"], card["memory_peak_bytes"], card["last_xid"]) == ("GPU-own", 4 * GIB, 31)
    assert card["utilization"] == pytest.approx(0.75, abs=0.01)  # The driver's samples, and not its last one.
    assert card["metrics"]["gpu_energy_joules"]["mean"] == pytest.approx(250, rel=0.2)
    assert "Xid error 31" in text and "Energy is from nvml" in text
    assert_fits_screen(text)


@pytest.mark.parametrize("percent, status", [(60, 0), (70, 1)])
def test_the_check_for_real_hardware_passes_only_if_nvidia_smi_agrees(tmp_path, percent, status):
    gpus = Gpus(tmp_path / "gpus", Card("GPU-a", 0))
    gpus.work(0, "GPU-a", 60)
    smi = tmp_path / "nvidia-smi"
    smi.write_text(f"#!/bin/sh\nwhile date '+GPU-a, %Y/%m/%d %T.%3N, {percent}, 200.00'; do sleep 0.1; done\n")
    smi.chmod(0o755)
    env = os.environ | gpus.env | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CROSSJACK_BUILD": str(AGENT.parents[1])}
    result = run(sys.executable, REPOSITORY / "bench/check_gpu.py", gpus.use_gpu, 0, 0, 100, "sleep", 2, env=env)
    assert (result.returncode, "Utilization" in result.stdout) == (status, True), result.stdout + result.stderr
