"""Slurm's fake GPUs with the stand-in driver, whose order is the reverse of the device files'."""

import json
import shutil

import pytest
from agent_metrics import TOKEN, token_options
from slurm_lab import NODES
from stand_in_gpus import Card, Gpus
from support import GIB, REPOSITORY, assert_fits_screen, wait_for

SECONDS = 11

# n1 has our prolog, and n2 leaves the files that Jobstats' does.
HOOK = """#!/bin/sh
[ $SLURMD_NODENAME = n1 ] && CROSSJACK_GPU_DIRECTORY={place}/claims-n1 exec {place}/bin/gpu-prolog
echo $SLURM_JOB_ID $SLURM_JOB_UID >{place}/gpustat/$CUDA_VISIBLE_DEVICES
"""


def uuid_of(node, minor):
    return f"GPU-{node}-minor-{minor}"


@pytest.fixture(scope="module")
def gpus(lab):
    return {
        node: Gpus(
            lab.place / f"gpus-{node}",
            Card(uuid_of(node, 1), 1, flags="gpm"),
            Card(uuid_of(node, 0), 0, flags="gpm"),
            devices=lab.place / "dev",
        )
        for node in NODES
    }


def start_agent(lab, gpus, node, settings="", *options):
    if node in lab.daemons:
        assert lab.stop(node, "TERM") == 0
    path = lab.place / f"{node}.yaml"
    path.write_text(f"gpu: {{interval: 1, directory: {lab.place}/claims-{node}, {settings}}}\n")
    lab.start_agent(node, "--interval", "1", *options, env=[*gpus[node].settings(), f"CROSSJACK_CONFIG={path}"])


def submit(lab, gpus, node, count, percent=None, seconds=SECONDS):
    """A job that uses its device 0, if it is given a load."""
    use = "" if percent is None else f"{gpus[node].use_gpu} 0 {percent} 20480"
    script = f"echo visible $CUDA_VISIBLE_DEVICES\n{use} load busy 20 {seconds}"
    return lab.submit(script, f"--gres=gpu:{count}", f"--nodelist={node}", "--partition=main")


def cards_of(report):
    """The stand-in's last reading of a busy card comes after the job, and is zero."""

    def use(share):
        return "idle" if share == 0 else "busy" if 0.5 < share <= 0.9 else share

    return [(card["uuid"], card["evidence"], use(card["utilization"])) for card in report["gpus"]]


def rules_of(report):
    return {finding["rule"]: finding["fix"] for finding in report["findings"]}


@pytest.fixture(scope="module")
def first(lab, gpus):
    """n1 asks the kernel for each job's devices, and n2 has only the driver's list of processes."""
    lab.set_task_epilog("exec task-epilog")  # Without it, a busy machine can miss a job's last second.
    outlet = "--listen", "127.0.0.1:7471", "--jobstats-series", "true", *token_options(lab.place)
    start_agent(lab, gpus, "n1", "", *outlet)
    start_agent(lab, gpus, "n2", "ask_cgroups: false")
    ids = {
        "busy": submit(lab, gpus, "n1", 1, 90),
        "idle": submit(lab, gpus, "n1", 1),
        "half": submit(lab, gpus, "n2", 2, 90),
    }

    def live():
        jobs = json.loads(lab.ask("crossjack", "top", "--json").stdout)["jobs"]
        busy = {job["id"]: (job["gpus"], job["gpus_busy"]) for job in jobs}
        return [busy.get(id) for id in ids.values()] == [(1, 0.9), (1, 0), (2, 0.9)]

    wait_for(live, "all three in top")
    page = lab.run("curl", "-sf", "--oauth2-bearer", TOKEN, "127.0.0.1:7471/metrics", host="n1")
    seen = {"top": lab.ask("crossjack", "top", ids["busy"]).stdout, "page": page}
    lab.wait_until_ended(*ids.values())
    return {name: lab.whole_report(id) for name, id in ids.items()} | seen


def test_two_jobs_that_both_see_device_0_get_their_own_cards(lab, first):
    busy, idle = first["busy"], first["idle"]
    assert lab.output(busy["id"]).split()[:4] == ["visible", "0", "using", uuid_of("n1", 0)]
    assert lab.output(idle["id"]).split()[:2] == ["visible", "0"]
    assert cards_of(busy) == [(uuid_of("n1", 0), "cgroup", "busy")]
    assert cards_of(idle) == [(uuid_of("n1", 1), "cgroup", "idle")]
    assert (busy["gpu"]["memory_peak_bytes"], busy["gpu"]["memory_efficiency"]) == (20 * GIB, 0.5)
    assert busy["gpu"]["activity"]["sm_activity"] == pytest.approx(busy["gpu"]["utilization"] / 2, abs=0.03)
    assert (rules_of(busy), rules_of(idle)) == ({}, {"unused-gpu": []})
    assert (idle["gpu"]["unused"], idle["gpus"][0]["last_busy_time"]) == (1, None)


def test_a_cards_energy_goes_to_its_holder(first):
    for name, watts in (("busy", 275), ("idle", 50)):
        job = first[name]
        assert job["energy"]["gpu_watt_hours"] * 3600 / job["elapsed_seconds"] == pytest.approx(watts, rel=0.3)
        assert (job["energy"]["meters"], job["energy"]["method"]) == (["nvml"], "mixed")


def test_a_card_that_was_never_opened_is_found_without_any_word_from_slurm(lab, first):
    half = first["half"]
    assert cards_of(half) == [(uuid_of("n2", 1), "process", "busy"), (None, "elimination", "idle")]
    assert rules_of(half) == {"some-unused-gpus": ["#SBATCH --gres=gpu:1"]}
    text = lab.crossjack(half["id"]).stdout
    print(text, lab.crossjack(first["idle"]["id"]).stdout, first["top"])
    assert "(never opened)" in text and "Stand-in" in first["top"]
    assert_fits_screen(text)


def test_jobstats_gets_the_cards_in_its_summary_and_its_series(lab, first):
    id = first["busy"]["id"]
    node = json.loads(lab.ask("jobstats", "--json", id).stdout)["nodes"]["n1"]
    assert node["gpu_utilization"] == {"0": pytest.approx(first["busy"]["gpu"]["utilization"] * 100, abs=0.1)}
    assert (node["gpu_used_memory"], node["gpu_total_memory"]) == ({"0": 20 * GIB}, {"0": 40 * GIB})
    own = [line for line in first["page"].splitlines() if f'jobid="{id}"' in line]
    values = {line.split("{")[0]: float(line.split()[-1]) for line in own if uuid_of("n1", 0) in line}
    assert (values["nvidia_gpu_duty_cycle"], values["nvidia_gpu_jobId"]) == (90, int(id))
    assert (values["crossjack_job_gpu_utilization"], values["nvidia_gpu_power_usage_milliwatts"]) == (0.9, 275000)


def test_the_prolog_and_jobstats_files_name_the_cards_too(lab, gpus, first):
    shutil.copy(REPOSITORY / "deploy/slurm/gpu-prolog", lab.bin)
    (lab.place / "gpustat").mkdir()
    for hook in ("Prolog", "Epilog"):
        (lab.place / "hooks" / hook).write_text(HOOK.format(place=lab.place))
        (lab.place / "hooks" / hook).chmod(0o755)
    start_agent(lab, gpus, "n1", "ask_cgroups: false")
    start_agent(lab, gpus, "n2", f"ask_cgroups: false, jobstats_directory: {lab.place}/gpustat")
    ids = [submit(lab, gpus, node, 1, percent, 7) for node in NODES for percent in (90, None)]
    lab.wait_until_ended(*ids)
    assert [cards_of(lab.whole_report(id)) for id in ids] == [
        [(uuid_of(node, minor), evidence, busy)]
        for node, evidence in (("n1", "prolog"), ("n2", "jobstats"))
        for minor, busy in ((0, "busy"), (1, "idle"))
    ]
    wait_for(lambda: not list((lab.place / "claims-n1").glob("[0-9]*")), "the epilog to clear up")


@pytest.mark.long
def test_without_confinement_a_job_has_the_card_that_its_number_gives_it_in_cuda(lab, gpus, first):
    shutil.copy(REPOSITORY / "deploy/slurm/gpu-prolog", lab.bin)
    (lab.place / "hooks/Prolog").write_text(HOOK.format(place=lab.place))
    (lab.place / "hooks/Prolog").chmod(0o755)
    conf = lab.place / "etc/slurm/cgroup.conf"
    conf.write_text(conf.read_text().replace("ConstrainDevices=yes", "ConstrainDevices=no"))
    lab.run("scontrol", "reconfigure")
    start_agent(lab, gpus, "n1")
    ids = [submit(lab, gpus, "n1", 1, percent) for percent in (90, None)]
    lab.wait_until_ended(*ids)
    assert [lab.output(id).split()[:2] for id in ids] == [["visible", "0"], ["visible", "1"]]
    busy, idle = map(lab.whole_report, ids)
    assert (cards_of(busy), rules_of(busy)) == ([(uuid_of("n1", 1), "prolog", "busy")], {})
    assert (cards_of(idle), rules_of(idle)) == ([(uuid_of("n1", 0), "prolog", "idle")], {"unused-gpu": []})
