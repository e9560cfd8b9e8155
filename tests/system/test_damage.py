"""A store or a backup that is damaged, cut or gone."""

import gzip
import os
import json
import shutil
import sqlite3
import urllib.request
from contextlib import closing

import pytest
from saved import rows, save
from stand_in_site import Site, record
from support import REPOSITORY, SERVER, output_of, run, wait_for, write_secret

RELEASED = gzip.decompress((REPOSITORY / "tests/data/upgrade/0.1.0.db.gz").read_bytes())
PAGE = 16384
ENDED = {"Submit": 1772438400, "Start": 1772438400, "End": 1772442000, "ElapsedRaw": 3600, "State": "COMPLETED"}
AS_ROOT = {"X-Forwarded-User": "root", "Crossjack-Proxy-Secret": "s" * 32}


@pytest.fixture
def site(tmp_path):
    """Release 0.1.0's five jobs with their usages, and jobs 21 and 22, of which the scheduler has only 21."""
    (tmp_path / "released").write_bytes(RELEASED)
    made = Site(tmp_path, [record("21", "ann", "physics") | ENDED])
    # Tokens go with the store, so the admin here comes by a proxy.
    proxy = {"proxies": "127.0.0.1", "proxy_secret_file": str(write_secret(tmp_path / "secret", "s" * 32))}
    (tmp_path / "config.yaml").write_text(json.dumps({"server": proxy}))
    made.environment["CROSSJACK_CONFIG"] = str(tmp_path / "config.yaml")
    made.data = tmp_path / "data"
    made.file = made.data / "crossjack.db"
    output_of(SERVER, "restore", tmp_path / "released", "--data", made.data)
    output_of(SERVER, "import", save(tmp_path / "jobs", rows(21), rows(22)), "--data", made.data)
    yield made
    made.stop()


def flip_a_bit(site, table, column, condition):
    with closing(sqlite3.connect(site.file)) as database, database:
        [row, whole] = database.execute(f"SELECT rowid, {column} FROM {table} WHERE {condition}").fetchone()
        database.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (flipped(whole, -9), row))


def await_health(site, words):
    """Until the store's problem has those words, or with None until there is none."""

    def has_come():
        problem = site.get("/api/v1/health", headers=AS_ROOT)[1]["problems"].get("store", "not yet known")
        return problem is None if words is None else words in (problem or "")

    wait_for(has_come, f"the store's health to be {words or 'good'}")
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(site.url + "/metrics") as page:
        assert f'crossjack_server_link_up{{link="store"}} {int(words is None)}' in page.read().decode()


def listed(site):
    page = site.get("/api/v1/jobs", "root")[1]
    return {job["id"] for job in page["jobs"]}, page["warning"]


def test_a_damaged_record_costs_its_job_until_the_scheduler_or_an_admin_mends_it(site):
    for job in (21, 22):
        flip_a_bit(site, "runs", "record", f"raw_id = '{job}'")
    exported = run(SERVER, "export", "--data", site.data, "--print", "bulk")
    assert exported.returncode == 1
    assert exported.stdout.count('"create"') == 5 and "the record of job 22 on lab" in exported.stderr
    site.start_server()
    await_health(site, "store: the record of job 22 on lab;")
    ids, warning = listed(site)
    assert ids == {"11", "12", "13", "14_0", "14_1", "21"} and "job 22 is damaged" in warning
    status, answer = site.get("/api/v1/jobs/lab/22", "ann")
    assert status == 503 and "job 22 is damaged" in answer["error"]
    assert site.get("/api/v1/jobs/lab/22", "ben")[0] == 404
    doctor = " ".join(site.crossjack("root", command="doctor").stdout.split())
    assert "the record of job 22 on lab" in doctor and "`crossjack-server repair`" in doctor
    assert "Dropped the record of job 22 on lab." in output_of(SERVER, "repair", "--data", site.data)
    await_health(site, None)
    assert listed(site) == (ids, None)


def test_a_damaged_usage_costs_only_its_jobs_measurements(site, postgres):
    flip_a_bit(site, "usages", "copy", "job = '12'")
    for command in (("backup", site.place / "backup"), ("migrate", "--database", postgres.new_database())):
        result = run(SERVER, *command, "--data", site.data)
        assert result.returncode == 0 and "left out the measurements of job 12" in result.stderr
        assert "7 job records and without 1 damaged row" in result.stdout
    site.start_server()
    await_health(site, "the measurements of job 12")
    reports = {job["id"]: job for job in site.get("/api/v1/jobs", "root")[1]["jobs"]}
    assert len(reports) == 7 and reports["11"]["sources"]["cpu"] == "agent" != reports["12"]["sources"].get("cpu")
    assert any("job 12 is damaged" in note for note in reports["12"]["notes"])


def test_the_server_mends_a_damaged_listing_by_itself(site):
    def core_hours():
        jobs = site.get("/api/v1/listings?fresh=true", "root")[1]["jobs"]
        total = site.get("/api/v1/usage", "root")[1]["total"]["core_hours"]
        return {job["id"]: job["core_hours"] for job in jobs}, total

    (site.place / "jobs.json").write_text("[]")  # The audit would change job 21 at some moment.
    log = site.start_server()
    wait_for(lambda: len(core_hours()[0]) == 6, "the listings")
    before = core_hours()
    with closing(sqlite3.connect(site.file, timeout=30)) as database, database:
        database.execute("UPDATE listings SET core_hours = 999 WHERE raw_id = '22'")
    assert 999 not in core_hours()[0].values()
    assert "the listing of job 22 on lab" in log.read_text()
    wait_for(lambda: core_hours() == before, "the listing to be made anew")
    await_health(site, None)


@pytest.mark.parametrize("name", ["listings", "cursors", "runs_by_account"])
def test_a_zeroed_page_turns_health_red(site, name):
    with closing(sqlite3.connect(site.file)) as database:
        [number] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (name,)).fetchone()
    with site.file.open("r+b") as file:
        file.seek((number - 1) * PAGE)
        file.write(bytes(PAGE))
    site.start_server()
    await_health(site, "run `crossjack-server restore BACKUP`")
    if name != "runs_by_account":
        wait_for(lambda: site.get("/api/v1/health", "root")[1]["problems"].get("listing"), "the portal's task")
        assert "is damaged" in run(SERVER, "backup", site.place / "backup", "--data", site.data).stderr
    else:
        assert "with 7 job records," in output_of(SERVER, "backup", site.place / "backup", "--data", site.data)


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: os.truncate(path, 0)], ids=["deleted", "cut"])
def test_a_file_that_vanishes_turns_health_red_until_a_backup_is_restored(site, spoil):
    site.start_server()
    await_health(site, None)
    output_of(SERVER, "backup", site.place / "backup", "--data", site.data)
    spoil(site.file)
    await_health(site, "while in use")
    for _ in range(2):
        site.stop()
        site.start_server()
        await_health(site, "was found deleted or emptied")
    site.stop()
    for path in site.data.glob("crossjack.db*"):
        path.unlink()
    output_of(SERVER, "restore", site.place / "backup", "--data", site.data)
    site.start_server()
    await_health(site, None)
    assert len(listed(site)[0]) == 7


def test_a_file_of_0_bytes_is_no_new_site(site):
    shutil.rmtree(site.data)
    site.data.mkdir()
    site.file.touch()
    site.start_server()
    await_health(site, "has vanished")
    assert "lost its store" in site.get("/api/v1/jobs", headers={"Authorization": "Bearer old"})[1]["error"]
    assert "Dropped all that the store held" in output_of(SERVER, "repair", "--data", site.data)
    await_health(site, None)


def test_an_emptied_postgresql_turns_health_red(site, postgres):
    url = postgres.new_database()
    output_of(SERVER, "migrate", "--data", site.data, "--database", url)
    site.file.unlink()
    site.start_server("--database", url)
    await_health(site, None)
    output_of(SERVER, "backup", site.place / "backup", "--database", url)
    empty = "DROP SCHEMA public CASCADE; CREATE SCHEMA public"
    postgres.ask(empty, url)
    await_health(site, "has been emptied")
    site.stop()
    site.start_server("--database", url)
    await_health(site, "was found deleted or emptied")
    site.stop()
    postgres.ask(empty, url)
    output_of(SERVER, "restore", site.place / "backup", "--database", url)
    site.start_server("--database", url)
    await_health(site, None)


def assert_refused(place, content, *causes):
    (place / "spoilt").write_bytes(content)
    result = run(SERVER, "restore", place / "spoilt", "--data", place / "new")
    assert result.returncode == 1 and any(cause in result.stderr for cause in causes), result
    assert not (place / "new").exists()


def flipped(whole, at):
    copy = bytearray(whole)
    copy[at] ^= 1
    return bytes(copy)


def test_a_backup_that_is_cut_or_altered_anywhere_is_refused(site):
    output_of(SERVER, "backup", site.place / "backup", "--data", site.data)
    whole = (site.place / "backup").read_bytes()
    pages = len(whole) // PAGE * PAGE
    for length in (1, 99, 100, PAGE, pages - 1500, pages - 1, pages, len(whole) - 20, len(whole) - 1):
        assert_refused(site.place, whole[:length], "is cut short")
    for at in (0, 16, 31, 63, 68, whole.index(b"physics"), PAGE + 500, pages - 1, pages, pages + 40, len(whole) - 1):
        assert_refused(site.place, flipped(whole, at), "does not match its checksum")
    assert_refused(site.place, whole + b"\n", "has been altered")
    with closing(sqlite3.connect(site.place / "backup")) as database, database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        database.execute("DELETE FROM runs WHERE raw_id = '22'")
    assert_refused(site.place, (site.place / "backup").read_bytes(), "is cut short", "has been altered")


def test_a_backup_without_a_checksum_is_checked_as_far_as_it_can_be(tmp_path):
    for lacking in (1, 20, 500, 1500, PAGE):
        assert_refused(tmp_path, RELEASED[:-lacking], "is cut short")
    usage = RELEASED.index(b"\x28\xb5\x2f\xfd")  # zstd's magic number
    assert_refused(tmp_path, flipped(RELEASED, usage + 50), "is damaged in the measurements of job")
    user = RELEASED.index(b"\x3a\x04elif")  # Field 7 of a record
    assert_refused(tmp_path, flipped(RELEASED, user + 2), "is damaged in the record of job 12")
