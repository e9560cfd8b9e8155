"""Upgrade, backup, restore, migration and retention, from the database that each release has left."""

import gzip
import json
import resource
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
import schema_6
from make_stored_site import JOBS, figures_of
from receivers import Receiver
from saved import rows, save
from stand_in_site import Site, record
from support import GIB, REPOSITORY, SERVER, output_of, run, wait_for

RELEASES = sorted((REPOSITORY / "tests/data/upgrade").glob("*.db.gz"))
LOW_CPU = {"partitions": "*", "use_scheduler_figures": True, "eff_thres_pct": 80, "absolute_thres_hours": 0}
ALERTS = {
    "low-cpu-efficiency-1": LOW_CPU | {"cluster": "alder"},
    "low-cpu-efficiency-2": LOW_CPU | {"cluster": schema_6.SCHEDD},
}


def unpack(release, place):
    (place / "data").mkdir(parents=True)
    (place / "data/crossjack.db").write_bytes(gzip.decompress(release.read_bytes()))
    return place / "data/crossjack.db"


@pytest.fixture
def stored(tmp_path):
    return unpack(RELEASES[-1], tmp_path)


@contextmanager
def serving(place, *options):
    site = Site(place, [record(1, "ann", "physics") | {"Start": "Unknown", "State": "PENDING"}])
    try:
        site.start_server(*options)
        yield site
    finally:
        site.stop()


def report_of(site, job):
    return site.get(f"/api/v1/jobs/{job.cluster}/{job.id or job.raw_id}", "root")[1]


def assert_is_whole(site, release):
    then = json.loads(release.with_name(release.name.replace(".db.gz", ".json")).read_text())
    for job in JOBS:
        figures = figures_of(report_of(site, job))
        assert figures == then[str(job.raw_id)]
        assert figures["cpu_seconds"] == pytest.approx(job.hours * 3600 * job.cpus * job.nodes * job.cpu_level, rel=0.1)
        assert figures["peak_bytes"] == pytest.approx(job.gib * GIB * job.nodes * job.memory_level, rel=0.1)
    listings = site.get("/api/v1/listings?fresh=true", "root")[1]["jobs"]
    assert {job["id"] for job in listings} - {"1"} == {"11", "12", "13", "14"}
    total = site.get("/api/v1/usage", "root")[1]["total"]
    assert (total["jobs"], total["failed_jobs"], total["core_hours"], total["gpu_hours"]) == (5, 1, 78, 2)


def rows_of(path):
    with closing(sqlite3.connect(path)) as database:
        tables = [name for name, in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: sorted(map(repr, database.execute(f"SELECT * FROM {table}"))) for table in tables}


def refusal_of(*arguments, **options):
    result = run(SERVER, *arguments, **options)
    assert result.returncode == 1, result.stderr
    return result.stderr


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_each_releases_database_opens_whole(tmp_path, monkeypatch, request, release, engine):
    unpack(release, tmp_path)
    if engine == "postgres":
        monkeypatch.setenv("CROSSJACK_DATABASE", request.getfixturevalue("postgres").new_database())
        assert "with 5 job records" in output_of(SERVER, "migrate", "--data", tmp_path / "data")
    with serving(tmp_path) as site:
        assert_is_whole(site, release)
    with Receiver() as receiver:
        output_of(SERVER, "export", "--data", tmp_path / "data", "--site", "Lab", "--bulk-url", receiver.url)
    assert receiver.ids("bulk") == ["12"]


@pytest.mark.parametrize("engine", ["sqlite", pytest.param("postgres", marks=pytest.mark.long)])
def test_an_export_of_the_first_release_loses_no_due_job_and_gains_no_old_one(tmp_path, monkeypatch, request, engine):
    stored = unpack(RELEASES[0], tmp_path)
    with closing(sqlite3.connect(stored)) as database, database:
        database.execute("UPDATE exports SET (state, document_id) = (0, NULL) WHERE raw_id = '11'")
    data = "--data", stored.parent
    if engine == "postgres":
        monkeypatch.setenv("CROSSJACK_DATABASE", request.getfixturevalue("postgres").new_database())
        output_of(SERVER, "migrate", *data)
    with Receiver() as receiver:
        export = SERVER, "export", *data, "--bulk-url", receiver.url, "--accounts", "physics,chemistry", "--delay", 0
        output_of(*export)
        for id, end in ((70, 1_600_000_000), (71, int(time.time()) - 60)):
            output_of(*export, "--from", save(tmp_path / "jobs", rows(id, Submit=end - 60, Start=end - 60, End=end)))
    assert receiver.ids("bulk") == ["11", "71"]


@pytest.mark.parametrize("engine", ["sqlite", pytest.param("postgres", marks=pytest.mark.long)])
def test_an_upgrade_works_out_the_facts_of_measured_jobs_again(stored, tmp_path, monkeypatch, request, engine):
    with closing(sqlite3.connect(stored)) as database, database:
        database.execute("DELETE FROM facts")
        database.execute("DELETE FROM changes")
    if engine == "postgres":
        monkeypatch.setenv("CROSSJACK_DATABASE", request.getfixturevalue("postgres").new_database())
        output_of(SERVER, "migrate", "--data", stored.parent)

    def has_facts():
        (copy := tmp_path / "copy").unlink(missing_ok=True)
        output_of(SERVER, "backup", copy, "--data", stored.parent)
        with closing(sqlite3.connect(copy)) as database:
            return {"11", "12"} <= {id for id, in database.execute("SELECT raw_id FROM facts")}

    with serving(tmp_path):
        wait_for(has_facts, "the facts of the measured jobs")


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_the_migration_alone_gives_old_facts_their_schedulers(tmp_path, monkeypatch, request, engine):
    stored = unpack(RELEASES[0], tmp_path)
    schema_6.add_condor_job(stored)
    data = "--data", stored.parent
    if engine == "postgres":
        monkeypatch.setenv("CROSSJACK_DATABASE", request.getfixturevalue("postgres").new_database())
        output_of(SERVER, "migrate", *data)
    with Receiver() as receiver:
        output_of(SERVER, "export", *data, "--site", "Lab", "--bulk-url", receiver.url)
    assert receiver.ids("bulk") == ["12"]
    assert f'"GlobalJobId":"{schema_6.DOCUMENT_ID}"' in output_of(SERVER, "export", *data, "--print", "bulk")
    output_of(SERVER, "backup", tmp_path / "copy", *data)
    with closing(sqlite3.connect(tmp_path / "copy")) as database:
        facts = database.execute("SELECT raw_id, submitted_at, attempt, facts FROM facts ORDER BY 1, 3").fetchall()
    assert [row[:3] for row in facts[5:]] == [(schema_6.JOB, schema_6.SUBMITTED, attempt) for attempt in (0, 1)]
    for scheduler, (*_, message) in zip(["slurm"] * 5 + ["htcondor"] * 2, facts, strict=True):
        assert schema_6.message({6: scheduler}) in message
    with serving(tmp_path) as site:
        assert len(site.get(f"/api/v1/jobs/{schema_6.SCHEDD}/{schema_6.JOB}", "root")[1]["runs"]) == 2
        (tmp_path / "alerts.yaml").write_text(json.dumps(ALERTS))
        preview = tmp_path / "mails"
        options = "--config-file", tmp_path / "alerts.yaml", "-E", schema_6.SUBMITTED + 86400, "--preview", preview
        result = site.crossjack("root", "--low-cpu-efficiency", *options, command="alerts")
    mails = "".join(path.read_text() for path in preview.glob("*.txt"))
    assert "#SBATCH --" in mails and "request_cpus" in mails, result.stdout + result.stderr + mails


def test_every_row_comes_back_from_postgresql_as_it_went_in(stored, postgres, tmp_path):
    url = postgres.new_database()
    output_of(SERVER, "backup", tmp_path / "first", "--data", stored.parent)
    output_of(SERVER, "restore", tmp_path / "first", "--database", url)
    output_of(SERVER, "backup", tmp_path / "second", "--database", url)
    output_of(SERVER, "restore", tmp_path / "second", "--data", tmp_path / "new")
    output_of(SERVER, "restore", stored, "--data", tmp_path / "direct")
    assert rows_of(tmp_path / "new/crossjack.db") == rows_of(tmp_path / "direct/crossjack.db")
    assert (tmp_path / "second").stat().st_mode & 0o777 == 0o600


def test_a_running_server_can_be_backed_up_but_not_migrated_or_overwritten(stored, postgres, tmp_path):
    with serving(tmp_path):
        output_of(SERVER, "backup", tmp_path / "backup", "--data", stored.parent)
        migrate = "migrate", "--data", stored.parent, "--database", postgres.url
        assert "another process is using" in refusal_of(*migrate)
        assert "is there already" in refusal_of("backup", stored, "--data", stored.parent)
        assert "is not empty" in refusal_of("restore", tmp_path / "backup", "--data", stored.parent)
    output_of(SERVER, "restore", tmp_path / "backup", "--data", tmp_path / "new/data")
    with serving(tmp_path / "new") as site:
        assert_is_whole(site, RELEASES[-1])


def test_a_backup_that_runs_out_of_room_leaves_no_file(stored, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "backup" in refusal_of("backup", tmp_path / "backup", "--data", stored.parent, preexec_fn=limit)
    assert list(tmp_path.glob("backup*")) == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda whole: whole[:60] + (99).to_bytes(4, "big") + whole[64:], "a later release wrote"),
        (lambda whole: whole[:-100_000] + bytes(100_000), "malformed"),
        (lambda whole: b"JobID|User\n" * 100, "not a database"),
        (lambda whole: b"", "none of Crossjack's tables"),
    ],
    ids=["newer", "damaged", "text", "empty"],
)
def test_a_file_that_cannot_be_restored_leaves_the_store_empty(stored, postgres, tmp_path, spoil, cause):
    (tmp_path / "backup").write_bytes(spoil(stored.read_bytes()))
    url = postgres.new_database()
    for target in (("--data", tmp_path / "new"), ("--database", url)):
        assert cause in refusal_of("restore", tmp_path / "backup", *target)
        output_of(SERVER, "restore", stored, *target)
        assert "is not empty" in refusal_of("restore", stored, *target)


def test_an_empty_postgresql_does_not_take_the_place_of_a_full_sqlite(stored, postgres):
    url = postgres.new_database()
    assert "migrate` first" in refusal_of("import", "/dev/null", "--data", stored.parent, "--database", url)
    output_of(SERVER, "migrate", "--data", stored.parent, "--database", url)


def test_a_later_releases_database_is_refused_untouched(stored, postgres, tmp_path):
    url = postgres.new_database()
    output_of(SERVER, "restore", stored, "--database", url)
    postgres.ask("UPDATE crossjack_schema SET version = 99", url)
    with closing(sqlite3.connect(stored)) as database:
        database.execute("PRAGMA user_version = 99")
    (tmp_path / "key").write_bytes(bytes(32))
    (tmp_path / "key").chmod(0o600)

    def contents():
        dump = output_of(postgres.programs / "pg_dump", "-d", url).splitlines()
        return stored.read_bytes(), [line for line in dump if "restrict " not in line]

    before = contents()
    serve = "--key-file", tmp_path / "key", "--listen", "127.0.0.1:0"
    for command in (serve, ("backup", tmp_path / "backup"), ("import", "/dev/null"), ("export", "--print", "bulk")):
        for engine in ("", url):
            assert "a later release wrote" in refusal_of(*command, "--data", stored.parent, "--database", engine)
    assert contents() == before


def test_old_jobs_lose_their_timelines_and_nothing_else(tmp_path, each_store):
    output_of(SERVER, "restore", unpack(RELEASES[-1], tmp_path / "old"), "--data", tmp_path / "data")

    def summaries(site):
        parts = "cpu", "memory", "coverage", "energy"
        reports = [report_of(site, job) for job in JOBS]
        usage = site.get("/api/v1/usage?by=user", "root")[1]["groups"]
        listings = site.get("/api/v1/listings?fresh=true&cluster=alder", "root")[1]["jobs"]
        return (
            [[report[part] for part in parts] + [report["gpu"]["utilization"]] for report in reports],
            usage,
            listings,
        )

    with serving(tmp_path, "--keep-timelines-days", 100_000) as site:
        before = summaries(site)
        assert_is_whole(site, RELEASES[-1])
        site.stop()
        site.start_server("--keep-timelines-days", 1)
        wait_for(lambda: not any(report_of(site, job)["timeline"] for job in JOBS), "the timelines to go")
        assert summaries(site) == before
    assert (
        "must be at least 1" in run(SERVER, "--keep-timelines-days", 0, "--data", tmp_path, env=site.environment).stderr
    )


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_damaged_facts_of_the_first_release_are_worked_out_again(tmp_path, monkeypatch, request, engine):
    stored = unpack(RELEASES[0], tmp_path)
    with closing(sqlite3.connect(stored)) as database, database:
        database.execute("UPDATE facts SET facts = x'ffffff' WHERE raw_id = '12'")
    if engine == "postgres":
        monkeypatch.setenv("CROSSJACK_DATABASE", request.getfixturevalue("postgres").new_database())
        assert "with 5 job records" in output_of(SERVER, "migrate", "--data", stored.parent)
    with serving(tmp_path) as site:
        wait_for(lambda: not site.get("/api/v1/listings?fresh=true", "root")[1]["catching_up"], "the rows")
        assert_is_whole(site, RELEASES[0])
    assert "damaged" not in run(SERVER, "backup", tmp_path / "copy", "--data", stored.parent).stderr


def test_a_damaged_page_stops_an_upgrade_and_leaves_the_file_as_it_was(tmp_path):
    stored = unpack(RELEASES[0], tmp_path)
    with closing(sqlite3.connect(stored)) as database:
        [page] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'runs'").fetchone()
        [size] = database.execute("PRAGMA page_size").fetchone()
    with stored.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    damaged = stored.read_bytes()
    assert "cannot upgrade the store, which is unchanged" in refusal_of("import", "/dev/null", "--data", stored.parent)
    assert stored.read_bytes() == damaged


def test_a_job_too_large_for_a_report_is_still_charged(tmp_path):
    runs = [
        rows(7, Submit=start, Start=start, End=start + 3600, NNodes=8000, NCPUS=8000, NodeList="n[1-8000]",
             State="REQUEUED" if attempt < 125 else "COMPLETED")[:1]
        for attempt, start in enumerate(range(schema_6.SUBMITTED, schema_6.SUBMITTED + 126 * 7200, 7200))
    ]  # fmt: skip
    output_of(SERVER, "import", save(tmp_path / "jobs", *runs), "--data", tmp_path / "data")
    with serving(tmp_path) as site:
        assert "7" in [job["id"] for job in site.get("/api/v1/listings?fresh=true&cluster=lab", "root")[1]["jobs"]]
        assert site.get("/api/v1/usage", "root")[1]["total"]["core_hours"] == pytest.approx(126 * 8000)
