"""The tables of `crossjack alerts`, from each source and in each form."""

import csv
import gzip
import json
import sys
import time

import pytest
import yaml
from alerts_site import DAY, EVERYWHERE, HOUR, IDLE_GPUS, LOW_CPU, NOW, WEEK_CONFIG, AlertsSite, job
from saved import rows, save
from services import MariaDb
from stand_in_site import Site
from support import BUILD, CLI, REPOSITORY, WEEK, json_of, output_of, run, wait_for

OF_THE_WEEK = ("alerts", "--config-file", WEEK_CONFIG, "-E", NOW, "--all", "--json")


@pytest.fixture
def site(tmp_path):
    return AlertsSite(tmp_path)


def ties_in(week, place):
    """Users with equal hours come in any order in Job Defense Shield, which leaves it to the processor's sorting
    instructions. This gives the hours at each rank, by entry, from tables that list every user."""
    config = yaml.safe_load(WEEK_CONFIG.read_text())
    for entry in config.values():
        entry.update({"show_all_users": True, "num_top_users": 0} if "num_top_users" in entry else {})
    (place / "all.yaml").write_text(yaml.safe_dump(config))
    tables = json_of(CLI, "alerts", "--config-file", place / "all.yaml", *OF_THE_WEEK[3:], "--from", "-", input=week)
    keys = ("gpu_hours", "cpu_hours", "gpu_hours_used", "cpu_hours_used", "cpu_hours_wasted", "gpu_hours_at_zero")
    return {
        (row["entry"], row["rank"]): [row.get(key) for key in keys]
        for table in tables.values() for row in table if "entry" in row and "rank" in row
    }  # fmt: skip


@pytest.mark.parametrize("seed", [1, 2, 3, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(4, 8))])
def test_all_tables_are_those_of_job_defense_shield(seed, tmp_path):
    week = output_of(sys.executable, REPOSITORY / "tests/make_workload.py", "--seed", seed)
    tables = json_of(CLI, *OF_THE_WEEK, "--from", "-", input=week)
    hours_at = ties_in(week, tmp_path)
    recorded = json.loads(gzip.decompress((WEEK_CONFIG.parent / f"seed-{seed}.json.gz").read_bytes()))
    assert len(recorded) == 18
    # Without the waste summary, only some of the jobs' summaries are unpacked.
    alone = json_of(CLI, *OF_THE_WEEK[:5], "--json", *(f"--{flag}" for flag in recorded), "--from", "-", input=week)
    assert alone == {flag: tables[flag] for flag in recorded}
    # It leaves out jobs of 0 s, which sacct counts.
    header, *lines = week.splitlines(keepends=True)
    elapsed = header.split("|").index("ElapsedRaw")
    lasting = header + "".join(line for line in lines if line.split("|")[elapsed:][:1] != ["0"])
    counts = ("jobs-overview", "usage-overview")
    flags = (f"--{flag}" for flag in counts)
    tables.update(json_of(CLI, *OF_THE_WEEK[:5], "--json", *flags, "--from", "-", input=lasting))
    if seed == 6:
        # It is listed there only because an unlimited job's seconds are taken for minutes.
        recorded["excessive-time-gpu"] = [row for row in recorded["excessive-time-gpu"] if row["user"] != "u0011"]
    for flag, expected in recorded.items():
        order = ("user", "jobid", "entry", "cluster", "partition")
        ours = sorted(tables[flag], key=lambda row: [row.get(key, "") for key in order])
        assert len(ours) == len(expected), flag
        for own, row in zip(ours, expected):
            if "rank" in row and hours_at[row["entry"], row["rank"]] == hours_at[own["entry"], own["rank"]]:
                own["rank"] = row["rank"]
            assert {key: own[key] for key in row} == row


@pytest.fixture
def week_site(tmp_path):
    header, *lines = gzip.decompress(WEEK.read_bytes()).decode().splitlines()
    names = header.split("|")
    site = Site(tmp_path, [dict(zip(names, line.split("|", len(names) - 1))) for line in lines])
    yield site
    site.stop()


def test_sacct_and_the_server_give_the_same_tables(week_site):
    from_sacct = json_of(CLI, *OF_THE_WEEK, env=week_site.environment)
    assert {row["user"] for row in from_sacct["low-gpu-efficiency"]} == {"lowgpu_hit", "lowgpu_hit_edge"}
    week_site.start_server("--admins", "root", "--clusters", "alder,birch")

    def from_server():
        result = week_site.crossjack("root", *OF_THE_WEEK[1:], command="alerts")
        return (result.returncode, result.stderr) == (0, "") and json.loads(result.stdout)

    assert wait_for(from_server, "the server's answer", 600) == from_sacct
    refused = week_site.crossjack("ann", *OF_THE_WEEK[1:], command="alerts")
    assert (refused.returncode, "only admins" in refused.stderr) == (1, True)


def test_with_no_configuration_it_finds_the_nodes_and_the_planted_users():
    tables = json_of(CLI, "alerts", "--all", "--from", WEEK, "-E", NOW, "--json")
    planted = {
        "zero-util-gpu-hours": "zgpu_hit", "low-gpu-efficiency": "lowgpu_hit", "too-much-cpu-mem-per-gpu": "gpumem_hit",
        "too-many-cores-per-gpu": "gpucores_hit", "gpu-model-too-powerful": "model_hit",
        "multinode-gpu-fragmentation": "gpufrag_hit", "excessive-time-gpu": "gputime_hit",
        "zero-cpu-utilization": "zcpu_hit", "excess-cpu-memory": "mem_hit", "low-cpu-efficiency": "lowcpu_hit",
        "serial-allocating-multiple": "serial_hit", "multinode-cpu-fragmentation": "cpufrag_hit",
        "excessive-time-cpu": "cputime_hit",
    }  # fmt: skip
    assert [flag for flag, user in planted.items() if user not in {row["user"] for row in tables[flag]}] == []
    assert {row["target"] for row in tables["too-many-cores-per-gpu"] if "alder-gpu" in row["entry"]} == {12}
    assert "cancel-zero-gpu-jobs" not in tables


def test_a_cluster_that_nothing_measures_is_judged_by_slurms_own_figures(tmp_path):
    serial = rows(1, NCPUS=64, TotalCPU="09:55:00", Elapsed="10:00:00", End="2026-03-02T18:00:00Z", Partition="p")
    killed = rows(2, **{**serial[0], "JobID": 2, "User": "ben", "State": "TIMEOUT"})
    killed[1]["JobID"] = "2.batch"
    saved = save(tmp_path / "jobs", serial, killed)
    text = output_of(CLI, "alerts", "--serial-allocating-multiple", "--from", saved, "-E", "2026-03-04")
    assert ("ann" in text, " 630 " in text, "ben" in text, "Slurm's own figures" in text) == (True, True, False, True)


def test_an_old_file_is_not_taken_for_a_quiet_week():
    result = run(CLI, "alerts", "--all", "--from", WEEK, "-E", "2026-06-01", "--json", "--time-zone", "UTC")
    assert "are of another period, 2026-02-28 12:00 to 2026-03-09" in result.stderr and "-E" in result.stderr


def test_what_is_not_measured_or_recorded_is_not_taken_for_good_news(site):
    site.config["zero-util-gpu-hours"] = IDLE_GPUS
    site.jobs = [job(1, gpus=[0], AdminComment="")]
    for flag in ("zero-util-gpu-hours", "waste-summary"):
        assert (site.rows(flag), "have measured a job of lab" in site.complaints) == ([], True)
    del site.jobs[0]["AllocTRES"]
    site.rows("usage-overview")
    assert "their GPUs are not counted" in site.complaints


def test_a_strict_start_leaves_the_days_of_the_chart_as_they_are(site):
    site.jobs = [job(1, hours=20, ended=NOW - 7 * DAY + 5 * HOUR)]
    site.rows("usage-overview", "--strict-start", "--html", "page.html")
    assert "Mar 02: 20 core-hours" in (site.place / "page.html").read_text()


def test_a_job_that_is_in_the_file_twice_counts_once(site):
    site.jobs = [job(1, State="RUNNING", End="Unknown", ElapsedRaw=HOUR, AdminComment=""), job(1), job(2), job(1)]
    assert site.column("cpu_hours", "usage-overview") == [80, 80]


def test_scope_keys_and_options_narrow_the_jobs(site):
    site.jobs = [job(1, "ann", gpus=[0]), job(2, "ben", gpus=[0], nodes=3), job(3, "cat", gpus=[0], Partition="old")]
    site.config["zero-util-gpu-hours"] = {**IDLE_GPUS, "partitions": ["main"], "nodelist": ["n[1-2]"]}
    assert site.column("user", "zero-util-gpu-hours") == ["ann"]
    site.config["partition-renamings"] = {"old": "main"}
    assert site.column("user", "zero-util-gpu-hours") == ["ann", "cat"]
    assert site.column("user", "zero-util-gpu-hours", "-r", "old") == ["cat"]
    assert site.column("user", "zero-util-gpu-hours", "-r", "") == ["ann", "cat"]
    assert site.column("user", "zero-util-gpu-hours", "-M", "other") == []
    site.config["zero-util-gpu-hours"]["enabled"] = False
    assert (site.rows("zero-util-gpu-hours"), "no entry for it that is enabled" in site.complaints) == ([], True)


def test_running_jobs_count_only_where_they_are_included(site):
    site.jobs = [job(1, gpus=[0], State="RUNNING", End="Unknown"), job(2, "ben", gpus=[0], State="SUSPENDED")]
    site.config["zero-util-gpu-hours"] = dict(IDLE_GPUS)
    assert site.column("user", "zero-util-gpu-hours") == []
    site.config["zero-util-gpu-hours"]["include_running_jobs"] = True
    assert site.column("user", "zero-util-gpu-hours") == ["ann"]


def test_no_alert_rests_on_a_part_of_a_job(site):
    site.jobs = [
        job(1, "whole", gpus=[0]),
        job(2, "no-memory", gpus=[0], without="total_memory"),
        job(3, "one-card-of-two", gpus=[0], AllocTRES="cpu=4,gres/gpu=2,mem=8G"),
        job(4, "one-node-of-two", gpus=[0], NNodes=2),
    ]
    site.config["zero-util-gpu-hours"] = IDLE_GPUS
    assert site.column("user", "zero-util-gpu-hours") == ["whole"]


def test_a_job_that_needs_the_card_for_its_memory_is_let_be(site):
    site.jobs = [job(1, "full", 120, gpus=[5], gpu_gib=76), job(2, "empty", 120, gpus=[5])]
    assert site.column("user", "low-gpu-efficiency", "--all") == ["empty"]


def test_suspended_time_is_not_waste(site):
    site.jobs = [job(1, hours=1, gpus=[0], Start=NOW - 5 * HOUR)]
    site.config["zero-util-gpu-hours"] = IDLE_GPUS
    assert site.column("gpu_hours_at_zero", "zero-util-gpu-hours") == [1]


def test_show_all_users_lists_but_does_not_mail_the_others(site):
    site.jobs = [job(1, "ann", busy=0.9), job(2, "ben", busy=0.1)]
    site.config["low-cpu-efficiency"] = {**LOW_CPU, "show_all_users": True}
    assert site.column("mail", "low-cpu-efficiency") == [None, "due"]


def test_usage_by_account_has_accounts_and_then_users(site):
    site.jobs = [job(1), job(2, "ben", hours=30), job(3, "cat", Account="bio", gpus=[50])]
    table = [(row["account"], row.get("user"), row["cpu_hours"], row["cpu_share_pct"], row["gpu_hours"])
             for row in site.rows("usage-by-slurm-account")]  # fmt: skip
    assert table == [
        ("physics", None, 160, 80, 0), ("bio", None, 40, 20, 10),
        ("bio", "cat", 40, 100, 10), ("physics", "ben", 120, 75, 0), ("physics", "ann", 40, 25, 0),
    ]  # fmt: skip


def test_follow_up_compares_the_jobs_before_a_mail_with_those_after(site):
    site.config["low-cpu-efficiency"] = LOW_CPU
    for number, (user, later) in enumerate({"better": 0.9, "same": 0.2, "worse": 0.05, "gone": None}.items()):
        site.jobs.append(job(10 + number, user, busy=0.2, ended=NOW - 12 * DAY))
        site.jobs += [job(20 + number, user, busy=later)] if later else []
        header = "User,Cluster,Alert-Partitions,Email-Sent\n"
        site.write_log("low_cpu_efficiency", user, f"{header}{user},lab,ALL-PARTITIONS,02/27/2026 12:00:00\n")
    table = {row["user"]: (row["waste_before_pct"], row["waste_after_pct"], row["outcome"])
             for row in site.rows("follow-up")}  # fmt: skip
    assert table == {
        "better": (80, 10, "improved"), "same": (80, 80, "no change"), "worse": (80, 95, "worse"),
        "gone": (80, None, "no jobs since"),
    }  # fmt: skip
    assert site.rows("follow-up", "-M", "other") == []
    assert site.column("days", "low-cpu-efficiency", "--check") == ["." * 49 + "X" + "." * 10] * 4


def test_a_follow_up_that_slurm_refuses_does_not_cost_the_report(site):
    site.config["low-cpu-efficiency"] = LOW_CPU
    now = int(time.time())
    site.write_log("low_cpu_efficiency", "ann", f"Cluster,Alert-Partitions,Email-Sent\nlab,*,{now - 10 * DAY}\n")
    slurm = Site(site.place, [job(1, busy=0.2, ended=now - HOUR)])
    sacct = slurm.tools / "sacct"
    once = sacct.rename(slurm.tools / "once")
    guard = f'case "$*" in *--starttime*) /bin/mkdir {site.place}/asked || exit 1;; esac'
    sacct.write_text(f'#!/bin/sh\n{guard}\nexec {once} "$@"\n')
    sacct.chmod(0o755)
    result = run(CLI, "alerts", "--config-file", site.write_config(), "--all", "--json", env=slurm.environment)
    assert (result.returncode, "there is no follow-up" in result.stderr) == (1, True)
    assert [row["user"] for row in json.loads(result.stdout)["low-cpu-efficiency"]] == ["ann"]


def test_follow_up_of_a_saved_file_on_the_standard_input(site):
    site.config["low-cpu-efficiency"] = LOW_CPU
    site.jobs = [job(1, busy=0.2, ended=NOW - 12 * DAY), job(2, busy=0.9)]
    site.write_log("low_cpu_efficiency", "ann", "Cluster,Alert-Partitions,Email-Sent\nlab,*,02/27/2026 12:00:00\n")
    command = [word if word != str(site.place / "jobs.txt") else "-" for word in site.command("--all", "--json")]
    result = run(*command, input=(site.place / "jobs.txt").read_text())
    assert (result.returncode, "standard input" in result.stderr) == (0, True)


def test_users_text_stays_text_in_every_form(site):
    site.jobs = [job(1, "=<b>\x1b[2J", gpus=[0], Partition="<i>")]
    site.config["zero-util-gpu-hours"] = IDLE_GPUS
    del site.config["violation-logs-path"]
    text = site.run("--all", "--html", "page.html").stdout
    page = (site.place / "page.html").read_text()
    assert ("\x1b" in text + page, "<b>" in page, "<i>" in page, "=&#60;b&#62;" in page) == (False, False, False, True)
    assert "Allocated GPU-hours each day" in page
    table = list(csv.DictReader(site.run("--zero-util-gpu-hours", "--most-gpus", "--csv").stdout.splitlines()))
    assert [(row["table"], row["user"][:5], row["gpu_hours_at_zero"], row["gpus"]) for row in table] == [
        ("zero-util-gpu-hours", "'=<b>", "10", ""), ("most-gpus", "'=<b>", "", "1"),
    ]  # fmt: skip


def test_a_negative_figure_stays_a_number_in_csv(site):
    site.jobs = [job(1, TimelimitRaw=540)]
    limits = {"absolute_thres_hours": 0, "overall_ratio_threshold": 1, "show_all_users": True}
    site.config["excessive-time-cpu"] = {**EVERYWHERE, **limits}
    (row,) = csv.DictReader(site.run("--excessive-time-cpu", "--csv").stdout.splitlines())
    assert row["cpu_hours_unused"] == "-4"


def test_dumps_name_nobody(site):
    site.jobs = [job(1), job(2, ended=NOW - 9 * DAY)]
    assert site.run("--usage-overview", "--dump-files").returncode == 0
    raw, kept = ((site.place / f"DEBUG_{name}.csv").read_text() for name in ("RAW", "DF"))
    assert [[row["jobid"] for row in csv.DictReader(text.splitlines())] for text in (raw, kept)] == [["1", "2"], ["1"]]
    assert not any(name in raw + kept for name in ("ann", "physics", "fit"))


def test_summaries_come_from_jobstats_own_database(site):
    measured = job(7, gpus=[0])
    site.jobs = [{**measured, "AdminComment": ""}, job(8, "ben", gpus=[0], AdminComment="")]
    script = f"""CREATE DATABASE stats;
CREATE TABLE stats.job_summary (jobid BIGINT, cluster TEXT, admin_comment TEXT, created_at DATETIME);
INSERT INTO stats.job_summary VALUES (7, 'lab', '{measured["AdminComment"]}', '2026-03-09 11:00:00');
INSERT INTO stats.job_summary VALUES (8, 'other', '{measured["AdminComment"]}', '2026-03-09 11:00:00');
"""
    site.config.update({"use-external-db": True, "jobstats-config-path": str(site.place)})
    site.config["zero-util-gpu-hours"] = IDLE_GPUS
    with MariaDb(site.place, script) as database:
        (site.place / "my.cnf").write_text(f"[client]\nhost=127.0.0.1\nport={database.port}\n")
        direct = {"host": "127.0.0.1", "port": database.port, "user": "js", "password": "a\"#b"}
        for settings in (direct, {"config_file": str(site.place / "my.cnf")}):
            settings = {"enabled": True, "database": "stats", **settings}
            (site.place / "config.py").write_text(f"EXTERNAL_DB_CONFIG = {settings}\n")
            assert site.column("user", "zero-util-gpu-hours") == ["ann"]


@pytest.mark.parametrize("start", [["job_defense_shield"], [sys.executable, "job_defense_shield.py"]])
def test_old_cron_lines_find_their_configuration(site, start):
    site.jobs = [job(1, nodes=2, gpus=[50])]
    site.config["multinode-gpu-fragmentation-1"] = {**EVERYWHERE, "gpus_per_node": 4}
    options = site.command("--multinode-gpu-fragmentation", "--days=7", "-M", "lab")[4:]
    (site.place / start[-1]).symlink_to(BUILD / "bin" / start[-1])
    assert "GPUs spread over too many nodes: lab" in output_of(*start[:-1], site.place / start[-1], *options, cwd="/")


def test_the_users_command_loads_no_code_for_alerts():
    libraries = output_of("ldd", CLI)
    assert [name for name in ("libcurl", "libldap", "simdjson", "libdeflate") if name in libraries] == []


def test_waste_is_ranked_by_hours_energy_or_cost_as_a_jobs_report_counts_them(site):
    site.jobs = [job(1, "cores", cores=40, busy=0.5), job(2, "gpus", gpus=[20, 0]), job(3, "unknown", AdminComment="")]
    (site.place / "site.yaml").write_text("price: {core_hour: 0.01, gpu_hour: 1, currency: EUR}\nenergy: {pue: 2}\n")
    site.environment["CROSSJACK_CONFIG"] = str(site.place / "site.yaml")
    (cores, account) = site.rows("waste-summary")
    assert (cores["user"], cores["idle_core_hours"], cores["unused_gb_hours"], cores["cost"]) == ("cores", 200, 20, 2)
    assert (account["account"], account["idle_gpu_hours"], account["coverage"]) == ("physics", 18, 0.92)
    for order in ("gpu-hours", "kwh", "cost"):
        first = site.rows("waste-summary", "--rank-by", order)[0]
        # 18 GPU-hours at 30% of 300 W and 20 GB-hours at 0.2 W, twice over.
        assert (first["user"], first["kwh"], first["cost"]) == ("gpus", 3.2, 18)
    reports = json_of(CLI, "jobs", "--from", site.place / "jobs.txt", "--json", env=site.environment)
    total = site.rows("statements", "--month", "2026-03")[-1]
    assert total["kwh"] == round(sum(report["energy"]["watt_hours"] for report in reports) / 1000)
    assert (total["cost"], total["idle_cost"], total["currency"]) == (24.8, 20, "EUR")
