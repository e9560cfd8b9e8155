"""`crossjack jobs` and `crossjack import`."""

import csv
import gzip
import json
import os
import pty
import subprocess

import pytest
from saved import ask, rows, save
from stand_in_site import Site
from support import CLI, REPOSITORY, WEEK, assert_fits_screen, json_of, output_of, run

LATER = {"Submit": "2026-03-05T08:00:00Z", "Start": "2026-03-05T08:00:00Z", "End": "2026-03-05T09:00:00Z"}


@pytest.fixture
def saved(tmp_path):
    return save(
        tmp_path / "sacct",
        rows(9, TotalCPU="01:00:00"),
        rows("10_1", JobName="=cmd|' /C calc'!A0", User="ben"),
        rows("10_2", JobName='\x1b[2J,"x"', User="ben", TotalCPU="", State="FAILED"),
        rows(11, Account="biology", TotalCPU="03:00:00", **LATER),
    )


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("", "9 10_1 10_2 11"),
        ("-u ann", "9 11"),
        ("-A Biology", "11"),
        ("10 10_1", "10_1 10_2"),
        ("-S 2026-03-04", "11"),
        ("-E 2026-03-04 -s cd", "9 10_1"),
        ("--sort cpu", "9 11 10_1 10_2"),
        ("--sort=-cpu", "10_1 11 9 10_2"),
        ("--sort -idle -n 1", "9"),
        ("--sort user,-id", "11 9 10_2 10_1"),
        ("-u nobody-at-all", ""),
    ],
)
def test_choosing_and_sorting(saved, options, ids):
    assert [job["id"] for job in ask("jobs", saved, *options.split())] == ids.split()


@pytest.mark.parametrize(
    "options", ["--sort speed", "-s DONE", "-S tuesday", "-S now -E now-1day", "--json --csv", "-n 0"]
)
def test_bad_usage(saved, options):
    result = run(CLI, "jobs", "--from", saved, *options.split())
    assert (result.returncode, result.stdout) == (2, "")


def test_the_table_has_totals_and_the_largest_waste(saved):
    text = output_of(CLI, "jobs", "--from", saved)
    assert_fits_screen(text)
    assert "16 core-hours, 65% busy (1 job not measured)" in text
    assert "1. serial-code: 3.0 core-hours in 1 job named fit" in text


def test_no_id_is_cut():
    table = output_of(CLI, "jobs", "--from", WEEK).partition("\nShares are")[0].splitlines()[1:]
    assert [row.split()[0] for row in table] == ["{cluster}/{id}".format(**job) for job in ask("jobs", WEEK)]
    assert "-M alder 4000009" in run(CLI, "job", "alder/4000009", "--from", WEEK).stderr


def test_a_swarm_of_separate_jobs_is_among_the_waste(tmp_path):
    saved = save(tmp_path / "sacct", *(rows(id, Elapsed="00:00:05", TotalCPU="00:19") for id in range(1, 31)))
    assert "short-jobs: about 0.17 core-hours in 30 jobs" in output_of(CLI, "jobs", "--from", saved)


def test_names_stay_text_in_a_spreadsheet_and_on_a_page(saved, tmp_path):
    table = list(csv.DictReader(output_of(CLI, "jobs", "--from", saved, "--csv").splitlines()))
    assert [row["name"] for row in table] == ["fit", "'=cmd|' /C calc'!A0", '\\x1b[2J,"x"', "fit"]
    assert [row["cpu_efficiency"] for row in table] == ["0.25", "0.95", "", "0.75"]
    save(saved, rows(1, JobName="<script>"))
    output_of(CLI, "job", "--from", saved, "--html", tmp_path / "page")
    assert "Job 1: &#60;script&#62;" in (tmp_path / "page").read_text()


def test_the_standard_input_and_a_file_without_a_header(saved):
    header, body = saved.read_text().split("\n", 1)
    assert ask("jobs", "-", "--columns", header.replace("|", ",").lower(), input=body) == ask("jobs", saved)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"1|ann\n", "--columns"),
        (b"JobID|User\r1|a\r", "CR alone"),
        (gzip.compress(b"JobID|User\n1|a\n")[:-9], "cut short"),
    ],
    ids=["empty", "headless", "cr", "gzip"],
)
def test_a_useless_file_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "sacct").write_bytes(content)
    result = run(CLI, "jobs", "--from", tmp_path / "sacct")
    assert (result.returncode, cause in result.stderr) == (1, True)


def test_a_real_slurms_text_and_json_agree(tmp_path):
    output_of("tar", "--no-same-owner", "-xzf", REPOSITORY / "tests/data/sacct-22.05.tar.gz", "-C", tmp_path)

    def figures(name):
        jobs = json_of(CLI, "jobs", "--from", tmp_path / name, "--json", "--time-zone", "UTC")
        return {
            job["id"]: (job["name"], job["state"], job["end_time"], job["memory"]["allocated_bytes"]) for job in jobs
        }

    from_json = figures("sacct.json")
    assert len(from_json) == 29
    assert figures("sacct-ALL.psv") == figures("sacct-steps-epoch-noconvert-0x1f.txt") == from_json
    assert figures("sacct-X.psv").keys() == from_json.keys()


def test_importing_again_adds_nothing_and_loses_nothing(saved, tmp_path):
    site = Site(tmp_path, [{"JobID": "999", "State": "PENDING"}])
    site.start_server()
    data = ("--data", tmp_path / "data")
    assert output_of(CLI, "import", saved, *data) == "Read 4 ended jobs: 4 new, 0 already there.\n"
    poorer = save(
        tmp_path / "poorer",
        rows(9, TotalCPU="", Comment="x" * 500, End="2026-03-02T09:00:01Z")[:1],
        rows(12, State="RUNNING"),
        rows("x")[:1],
    )
    assert output_of(CLI, "import", "--from", poorer, *data).splitlines() == [
        "Read 1 ended job: 0 new, 1 already there.",
        "Left out 1 that had not ended.",
        "Skipped 1 bad record.",
    ]
    listed = site.crossjack("ann", "-S", "2026-01-01", "-E", "2026-04-01", "--json", command="jobs")
    assert json.loads(listed.stdout) == ask("jobs", saved, "-u", "ann")
    assert site.crossjack("ann", "-u", "ben", "-S", "2026-01-01", "--json", command="jobs").stdout == "[\n]\n"
    site.stop()


def test_import_makes_no_database_by_accident(saved, tmp_path, monkeypatch):
    (tmp_path / "config.yaml").write_text(f"server: {{data: {tmp_path}/absent}}")
    monkeypatch.setenv("CROSSJACK_CONFIG", str(tmp_path / "config.yaml"))
    result = run(CLI, "import", saved)
    assert (result.returncode, "there is no database" in result.stderr) == (1, True)
    assert not (tmp_path / "absent").exists()


def test_import_shows_its_progress_on_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run([CLI, "import", WEEK, "--data", tmp_path], stdout=theirs, stderr=theirs, check=True)
    shown = os.read(ours, 65536).decode()
    assert "\r[#" in shown
    assert "Read 4,735 ended jobs" in shown


def test_the_manuals_site_settings_work(saved, tmp_path, monkeypatch):
    (tmp_path / "config.yaml").write_text(
        (REPOSITORY / "docs/admins/site.md").read_text().split("```")[1].removeprefix("yaml")
    )
    monkeypatch.setenv("CROSSJACK_CONFIG", str(tmp_path / "config.yaml"))
    text = output_of(CLI, "job", "--from", save(saved, rows(1, QOS="debug", TotalCPU="01:00:00")))
    assert "Note: The debug QOS is for tests, and this job ran for 1h." in text
    assert "See https://hpc.example.org/parallel" in text
