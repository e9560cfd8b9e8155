"""Live Slurm with its default AccountingStorageTRES, which leaves GPUs out of the records."""

import json
import os
import shutil

import pytest
import yaml
from slurm_lab import Lab, what_is_missing
from stand_in_gpus import Card, Gpus
from support import BUILD, need, wait_for

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def lab():
    """Only n1 has an agent."""
    missing = what_is_missing()
    need(not missing, f"{missing} for the Slurm lab")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "SLURM_LAB_CONF", "AccountingStorageTRES=cpu")
        started = Lab()
    with started:
        started.start_server()
        shutil.copy(BUILD / "bin/crossjack-alerts", started.bin)
        gpus = Gpus(started.place / "gpus", Card("GPU-0", 0), Card("GPU-1", 1), devices=started.place / "dev")
        (settings := started.place / "n1.yaml").write_text("gpu: {interval: 1}\n")
        started.start_agent("n1", "--interval", "5", env=[*gpus.settings(), f"CROSSJACK_CONFIG={settings}"])
        yield started


def submit(lab, node, gpus, seconds=12):
    request = f"#SBATCH --gres=gpu:{gpus}\n" if gpus else ""
    return lab.submit(f"{request}sleep {seconds}", f"--nodelist={node}", "--partition=main")


def test_gpus_come_from_agents_or_are_unknown(lab):
    held, none, unseen = submit(lab, "n1", 2), submit(lab, "n1", 0), submit(lab, "n2", 1)
    lab.wait_until_ended(held, none, unseen)
    assert "gres" not in lab.run("sacct", "-a", "-P", "-o", "AllocTRES")
    assert [lab.whole_report(id)["gpu"]["allocated"] for id in (held, none)] == [2, 0]
    assert lab.report(unseen)["gpu"]["allocated"] is None
    assert lab.report(held, server="")["gpu"]["allocated"] is None

    # As on a machine that has only the address of the controller.
    tools = lab.place / "without-conf"
    tools.mkdir()
    for name in ("sacct", "sacctmgr", "sinfo"):
        (tools / name).write_text(f'#!/bin/sh\nunset SLURM_CONF\nexec /usr/bin/{name} "$@"\n')
        (tools / name).chmod(0o755)
    result = lab.ask(f"PATH={tools}", "SLURM_CONF=/dev/null", lab.bin / "crossjack", "job", held, "--json", server="")
    assert json.loads(result.stdout)["gpu"]["allocated"] is None

    lines = lab.run("crossjack-server", "--data", "data", "export", "--print", "bulk").splitlines()
    exported = {each["JobId"]: each.get("GpusProvisioned") for each in map(json.loads, lines) if "JobId" in each}
    assert exported == {held: 2, none: 0, unseen: None}
    assert "AccountingStorageTRES=cpu,gres/gpu" in lab.ask("crossjack", "doctor", "--json").stdout


def test_an_idle_card_that_accounting_does_not_know_is_alerted_on(lab):
    id = submit(lab, "n1", 1, 500)
    times = {"sampling_period_minutes": 0.02, "first_warning_minutes": 0.1, "cancel_minutes": 0.2}
    config = {
        "violation-logs-path": str(lab.place / "violations"), "email-domain-name": "@lab.invalid",
        "sender": "hpc@lab.invalid", "cancel-zero-gpu-jobs": {"cluster": "lab", "partitions": "*", **times},
    }  # fmt: skip
    (lab.place / "alerts.yaml").write_text(yaml.safe_dump(config))

    def suspects():
        result = lab.ask("crossjack", "alerts", "--config-file", "alerts.yaml", "--cancel-zero-gpu-jobs", "--json")
        assert result.returncode == 0, result.stderr
        return [row["jobid"] for row in json.loads(result.stdout)["cancel-zero-gpu-jobs"]]

    assert wait_for(suspects, "the idle job to be named") == [id]
