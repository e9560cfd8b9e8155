"""Other sites' records."""

import base64
import csv
import gzip
import json
import re

import pytest
from saved import ask, rows, save
from support import JOBSTATS, json_of, public_data


def size(text):
    number, unit = re.fullmatch(r"([\d.]+)([KMGT]?)", text).groups()
    return float(number) * 1024 ** " KMGT".index(unit or " ")


def seconds(text):
    days, hours, minutes, rest = re.match(r"(?:(\d+)-)?(\d+):(\d+):(\d+)", text).groups("0")
    return ((int(days) * 24 + int(hours)) * 60 + int(minutes)) * 60 + int(rest)


@pytest.fixture
def groningen():
    """Each job that the site's own tool reported on, beside our report. docs/users/records.md has the differences."""
    folder = public_data("sacct-groningen")
    table = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    options = ("--columns", (folder / "sacct.columns").read_text(), "--time-zone", "Europe/Amsterdam")
    return list(zip(table, ask("job", folder / "sacct.txt", *options, *(row["Job ID"] for row in table)), strict=True))


def test_groningens_allocations(groningen):
    assert len(groningen) == 100
    for row, job in groningen:
        assert (job["id"], job["name"], job["user"], job["partition"]) == tuple(
            row[column] for column in ("Job ID", "Name", "User", "Partition")
        )
        # It lists the states of steps too, and for this job only that of one that failed.
        assert job["state"] == ("COMPLETED" if job["id"] == "7971484" else re.split("[ ,]", row["State"])[0])
        assert job["time_limit_seconds"] == seconds(row["Reserved walltime"])
        if job["start_time"]:
            assert (job["node_list"], job["node_count"]) == (row["Nodes"], int(row["Number of Nodes"]))
            assert job["cpu"]["allocated"] == int(row["Cores"])
            # It gives what was asked for, and this job was allocated that on each of two nodes.
            nodes = 2 if job["id"] == "2344446_26" else 1
            assert job["memory"]["allocated_bytes"] == nodes * size(row["Total memory reserved"])
            assert job["gpu"]["allocated"] == int(row["Allocated GPUs"].replace("--", "0").split("=")[-1])


def test_groningens_use(groningen):
    for row, job in groningen:
        if row["Used CPU time"] == "--":
            assert (job["cpu"]["seconds"], job["memory"]["peak_bytes"]) == (None, None)
            continue
        assert job["cpu"]["seconds"] == pytest.approx(seconds(row["Used CPU time"]), abs=1)
        # It counts until the last step has gone, and we until the job's end.
        longest = max(job["elapsed_seconds"], *(step["elapsed_seconds"] for step in job["steps"]))
        assert longest == seconds(row["Used walltime"])
        efficiency = 100 * job["cpu"]["efficiency"] * job["elapsed_seconds"] / longest
        assert efficiency == pytest.approx(float(re.search(r"([\d.]+)%", row["Used CPU time"])[1]), abs=0.006)
        # It gives the largest step, and we add those that ran beside it.
        peaks = [step["memory"]["peak_bytes"] or 0 for step in job["steps"]]
        assert max(peaks) == pytest.approx(size(row["Maximum memory used"]), rel=0.005)
        assert max(peaks) <= (job["memory"]["peak_bytes"] or 0) <= sum(peaks)
        for column, figure in {
            "Total Disk Read": job["io"]["read_bytes"],
            "Total Disk Write": job["io"]["write_bytes"],
            "Max GPU memory used": job["gpu"]["task_peak_memory_bytes"],
        }.items():
            assert (figure or 0) == pytest.approx(size(row[column].replace("--", "0")), rel=0.005), column
        percent = row["Max GPU utilization"]
        assert job["gpu"]["task_peak_utilization"] == (None if percent == "--" else float(percent[:-1]) / 100)


def test_every_releases_json_is_read():
    files = [*public_data("sacct-json-mila").glob("*.json"), *public_data("slurmdb-json-slurmweb").glob("*/*.json")]
    assert len(files) == 77
    for file in files:
        records = json.loads(file.read_text())["jobs"]
        for record, job in zip(records, ask("jobs", file), strict=True):
            assert (job["raw_id"], job["name"], job["user"]) == (
                str(record["job_id"]),
                record.get("name"),
                record.get("user"),
            )
            tres = {entry["type"]: entry["count"] for entry in record["tres"]["allocated"]}
            assert job["cpu"]["allocated"] == tres.get("cpu"), file
            if "state" in record:
                # A record can still say PENDING just after its job has started.
                assert job["state"] in record["state"]["current"] or (job["state"] == "RUNNING" and record["steps"])
                limit = record["time"]["limit"]
                assert job["time_limit_seconds"] == (
                    60 * (limit["number"] if isinstance(limit, dict) else limit) or None
                )
            if "--gpus" in record.get("submit_line", ""):
                assert job["gpu"]["allocated"] != 0


def test_gpu_use_in_the_newest_json():
    gpu = ask("job", public_data("sacct-json-mila") / "slurm_26_05_4_gpu.json")["gpu"]
    assert (gpu["allocated"], gpu["task_peak_utilization"], gpu["task_peak_memory_bytes"]) == (1, 1, 10924064768)


def test_xdmods_logs(tmp_path):
    folder = public_data("sacct-xdmod")
    columns = ("--columns", (folder / "sacct.columns").read_text())
    assert sum(len(ask("jobs", log, *columns)) for log in folder.glob("*.log.gz")) == 15989
    assert {log.stem: len(ask("jobs", log, *columns)) for log in folder.glob("input/*")} == {
        log.stem: len(log.read_text().splitlines()) for log in folder.glob("input/*")
    }
    counts = json.loads((folder / "expected/alloc-tres-gpu-count.json").read_text())[1:]
    saved = save(tmp_path / "sacct", *(rows(id, AllocTRES=tres) for id, (tres, _) in enumerate(counts, 1)))
    assert [job["gpu"]["allocated"] for job in ask("jobs", saved)] == [count for _, count in counts]


def test_summaries_from_the_field(tmp_path):
    folder = public_data("js1")
    pairs = [
        (line["admin_comment"], line["decoded"])
        for line in map(json.loads, (folder / "strings.jsonl").read_text().splitlines())
    ]
    for summary in json.loads((folder / "decoded-summaries-reportseff.json").read_text()).values():
        pairs.append(("JS1:" + base64.b64encode(gzip.compress(json.dumps(summary).encode())).decode(), summary))
    for comment, decoded in pairs:
        saved = save(tmp_path / "sacct", rows(1, AdminComment=comment, ElapsedRaw=decoded["total_time"], NNodes="")[:1])
        assert json_of(JOBSTATS, "--from", saved, "-j", 1)["nodes"] == decoded["nodes"]
        used = [node["used_memory"] for node in decoded["nodes"].values() if "used_memory" in node]
        assert ask("job", saved)["memory"]["peak_bytes"] == (sum(used) if used else None)
