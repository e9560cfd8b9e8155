"""Files saved with `sacct -T`, which cuts Start, End and Elapsed to its period, but not TotalCPU."""

import itertools
import json

import pytest
from alerts_site import DAY, HOUR, AlertsSite
from stand_in_site import Site
from support import CLI, output_of, run, wait_for

JANUARY, FEBRUARY, MARCH = 1767225600, 1769904000, 1772323200
COLUMNS = (
    "JobID JobIDRaw Cluster User Account Partition State Submit Start End ElapsedRaw TimelimitRaw NCPUS NodeList "
    "AllocTRES TotalCPU MaxRSS NTasks"
).split()


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


def job(id, start, hours, busy=1.0, wait=600, steps=(), **cells):
    """`steps` are the hours and GiB of steps that run in turn."""
    end = start + round(hours * HOUR)
    own = {
        "JobID": id, "JobIDRaw": str(id).replace("_", "0"), "Cluster": "lab", "User": "ann", "Account": "physics",
        "Partition": "main", "State": "COMPLETED", "Submit": start - wait, "Start": start, "End": end, "NCPUS": 4,
        "TimelimitRaw": 14400, "NodeList": "n1", "AllocTRES": "cpu=4,mem=8G,node=1", **cells,
    }  # fmt: skip
    parts = [("batch", start, end, 0 if steps else busy, 0.1 if steps else 6)]
    for number, (length, gib) in enumerate(steps):
        parts.append((number, start, start + length * HOUR, busy, gib))
        start += length * HOUR
    return [own] + [
        {**own, "JobID": f"{id}.{name}", "JobIDRaw": f"{own['JobIDRaw']}.{name}", "User": "", "TimelimitRaw": "",
         "Submit": a, "Start": a, "End": b, "cpu": round(4 * share * (b - a)), "MaxRSS": f"{gib}G", "NTasks": 1}
        for name, a, b, share, gib in parts
    ]  # fmt: skip


def save(path, jobs, since=0, until=2**31, title="", columns=COLUMNS):
    lines = [title, "|".join(columns)]
    for rows in jobs:
        shown = [row for row in rows if row["Start"] < until and row["End"] >= since]
        for row in shown:
            start, end = max(row["Start"], since), min(row["End"], until)
            cpu = row.get("cpu", sum(step.get("cpu", 0) for step in shown))
            cells = {
                **row, "Start": start, "End": end, "ElapsedRaw": end - start - row.get("suspended", 0),
                "TotalCPU": f"{cpu // HOUR}:{cpu // 60 % 60:02}:{cpu % 60:02}",
            }  # fmt: skip
            lines.append("|".join(str(cells.get(column, "")) for column in columns))
    path.write_text("\n".join(lines) + "\n")
    return path


def listed(*files):
    result = run(CLI, "jobs", "--json", "--from", *files)
    assert result.returncode == 0, result.stderr
    return {each["id"]: each for each in json.loads(result.stdout)}, result.stderr


EDGE = FEBRUARY + 7 * HOUR + 77
SHORT = job(9, EDGE + HOUR, 5)
SIGNS = {
    "its CPU time": ([job(1, FEBRUARY, 10)], ""),
    "another's CPU time": ([job(1, FEBRUARY, 10, busy=0.1), job(2, FEBRUARY, 10)], ""),
    "a shared start": ([job(1, FEBRUARY, 10, busy=0.1), job(2, FEBRUARY + HOUR, 10, busy=0.1)], ""),
    "the command": ([job(1, FEBRUARY, 10, busy=0.1)], "$ sacct -aPDT -o ALL -S now-3hours -E now"),
    "a long option": ([job(1, FEBRUARY, 10, busy=0.1)], "$ sacct --truncate -S 2026-02-01T07:01:17"),
}


@pytest.mark.parametrize("sign", SIGNS)
def test_a_job_that_was_cut_gets_no_advice(tmp_path, sign):
    jobs, title = SIGNS[sign]
    file = save(tmp_path / "cut.txt", [*jobs, SHORT], since=EDGE, title=title)
    found, warnings = listed(file)
    assert (found["1"]["elapsed_seconds"], found["1"]["findings"], "sacct -T" in warnings) == (None, [], True)
    assert (found["9"]["elapsed_seconds"], len(found["9"]["findings"])) == (5 * HOUR, 1)
    assert "--time" not in run(CLI, "advise", "--from", file, "1").stdout


def test_an_array_with_a_task_that_was_cut_gets_no_shorter_limit(tmp_path):
    tasks = [job("1_0", FEBRUARY, 10)] + [job(f"1_{i}", EDGE + HOUR, 1, wait=EDGE - FEBRUARY + 4200) for i in (1, 2, 3)]
    result = run(CLI, "job", "--from", save(tmp_path / "cut.txt", tasks, since=EDGE), "1")
    assert (result.returncode, "--time" in result.stdout) == (0, False), result.stdout


@pytest.mark.parametrize("jobs", [
    [job(f"1_{i}", FEBRUARY, 2, wait=DAY) for i in range(5)],
    [job(i, EDGE, 2, wait=DAY - i) for i in range(1, 6)],
    [job(i, FEBRUARY - i * HOUR, i, State="CANCELLED") for i in range(1, 6)],
    [job(1, FEBRUARY - DAY, 1), job(2, EDGE, 1, busy=3), SHORT],
])  # fmt: skip
def test_a_whole_file_raises_no_alarm(tmp_path, jobs):
    found, warnings = listed(save(tmp_path / "whole.txt", jobs))
    assert (warnings, all(each["elapsed_seconds"] for each in found.values())) == ("", True)


LONG = [job(1, FEBRUARY - 2 * DAY, 96, steps=[(24, 2), (48, 3), (24, 7)]), job(2, FEBRUARY - DAY, 30, busy=0.1)]
PERIODS = {"january": (JANUARY, FEBRUARY), "february": (FEBRUARY, MARCH), "all": (), "late": (FEBRUARY - HOUR, MARCH)}
PAIRS = [pair for pair in itertools.permutations(PERIODS, 2) if {"january", "all"} & set(pair)]


@pytest.mark.parametrize("names", PAIRS)
def test_parts_are_joined_in_any_order(tmp_path, names):
    whole = listed(save(tmp_path / "whole", LONG))[0]
    assert whole["1"]["elapsed_seconds"] == 96 * HOUR
    assert listed(*(save(tmp_path / name, LONG, *PERIODS[name]) for name in names))[0] == whole


@pytest.mark.parametrize("order", [1, -1])
def test_parts_that_are_imported_in_turn_are_joined(tmp_path, order):
    site = Site(tmp_path, [{"JobID": "999", "State": "PENDING"}])
    site.start_server("--admins", "root")
    first, second = [save(tmp_path / name, LONG, *PERIODS[name]) for name in ("january", "february")][::order]
    month = ("--config-file", AlertsSite(tmp_path).write_config(), "--statements", "--json", "--month")

    def stored():
        jobs = site.crossjack("ann", "-S", "2026-01-01", "-E", "2026-04-01", "--json", command="jobs").stdout
        return {each["id"]: each for each in json.loads(jobs)}

    def hours():
        result = site.crossjack("root", *month, "2026-01" if order == 1 else "2026-02", command="alerts")
        return [row["cpu_hours"] for row in json.loads(result.stdout or "{}").get("statements", [])][-1:]

    try:
        output_of(CLI, "import", first, "--data", tmp_path / "data")
        assert (stored()["1"]["elapsed_seconds"], stored()["1"]["findings"]) == (None, [])
        assert wait_for(hours, "the statement", 20) == [4 * (48 + (24 if order == 1 else 6))]
        for file in (second, first):
            output_of(CLI, "import", file, "--data", tmp_path / "data")
            assert stored() == listed(save(tmp_path / "whole", LONG))[0]
    finally:
        site.stop()


def test_a_requeued_job_whose_first_run_was_cut_gets_no_shorter_limit(tmp_path):
    runs = [job(1, FEBRUARY, 10, State="REQUEUED"), job(1, FEBRUARY + 11 * HOUR, 1)]
    found, _ = listed(save(tmp_path / "cut.txt", runs, since=EDGE))
    assert (len(found["1"]["runs"]), found["1"]["findings"]) == (2, [])


@pytest.mark.parametrize("order", [1, -1])
def test_a_cut_copy_is_known_without_the_time_of_submission(tmp_path, order):
    columns = [column for column in COLUMNS if column != "Submit"]
    files = [save(tmp_path / name, LONG, *PERIODS[name], columns=columns) for name in ("all", "february")]
    assert listed(*files[::order])[0] == listed(files[0])[0]


def test_the_end_of_a_large_file_is_found_while_it_is_streamed(tmp_path):
    jobs = [job(i, JANUARY + 60 * i, 1)[:1] for i in range(1, 21_000)]
    jobs[20_500:20_500] = [job(30_000, FEBRUARY - DAY, 30, busy=0.1)]
    file = save(tmp_path / "large", [*jobs, job(30_001, FEBRUARY - HOUR, 30, busy=0)], until=FEBRUARY)
    result = run(CLI, "job", "--json", "--from", file, "30000")
    assert (json.loads(result.stdout)["elapsed_seconds"], "job 30000 and 1 more" in result.stderr) == (None, True)


def core_hours(tmp_path, month, *files):
    site = AlertsSite(tmp_path)
    options = ("--config-file", site.write_config(), "--statements", "--month", month, "--assume-whole", "--json")
    result = run(CLI, "alerts", *options, "--from", *files)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["statements"][-1]["cpu_hours"]


@pytest.mark.parametrize("names", [("february",), ("january", "february"), ("late", "january"), ("february", "all")])
def test_statements_have_the_hours_of_their_month(tmp_path, names):
    files = [save(tmp_path / name, LONG, *PERIODS[name]) for name in names]
    assert core_hours(tmp_path, "2026-02", *files) == 4 * (48 + 6)
    assert len(names) == 1 or core_hours(tmp_path, "2026-01", *files) == 4 * (48 + 24)


def test_a_suspended_job_is_spread_over_its_months(tmp_path):
    file = save(tmp_path / "whole", [job(1, FEBRUARY - DAY, 96, busy=0.1, suspended=16 * HOUR)])
    assert [core_hours(tmp_path, month, file) for month in ("2026-01", "2026-02")] == [4 * 20, 4 * 60]


def test_alerts_name_a_job_once_and_say_that_a_closed_runaway_stays_unknown(tmp_path):
    runs = [job(1, FEBRUARY + i * DAY, 1, AllocTRES="", State=state) for i, state in enumerate(("REQUEUED", "FAILED"))]
    closed = job(2, FEBRUARY + DAY, 5, steps=[(1, 1), (4, 1)])
    closed[0]["End"] = closed[0]["Start"]
    options = ("--config-file", AlertsSite(tmp_path).write_config(), "--usage-overview", "-E", FEBRUARY + 3 * DAY)
    result = run(CLI, "alerts", *options, "--from", save(tmp_path / "jobs", [*runs, closed]))
    said = " ".join((result.stdout + result.stderr).split())
    assert ("records of job 1 do not" in said, "lost the end of job 2" in said) == (True, True), said
