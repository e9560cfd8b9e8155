"""Backup, restore and the portal at a site's size. Many users matter, since their rows scatter over the indexes."""

import pytest
from saved import rows, save
from stand_in_site import Site, record
from support import SERVER, output_of, wait_for

START = 1_772_438_400
MILLION = pytest.param(1_000_000, marks=pytest.mark.long)


def server(*arguments):
    return output_of(SERVER, *arguments, timeout=1800)


@pytest.fixture(scope="module")
def imported(request, tmp_path_factory):
    """A number of jobs of 1,000 users in 200 accounts, each of 4 core-hours, and a backup of them."""
    count, place = request.param, tmp_path_factory.mktemp("large")
    with (place / "jobs").open("w") as file:
        file.write("JobID|Cluster|User|Account|JobName|Submit|Start|End|ElapsedRaw|NCPUS|ReqMem|TotalCPU|State\n")
        for id in range(1, count + 1):
            user, start = id * 7919 % 1000, START + id
            file.write(f"{id}|lab|user{user}|group{user % 200}|fit|{start}|{start}|{start + 3600}|3600|4|8G|")
            file.write("03:48:00|COMPLETED\n")
    server("import", place / "jobs", "--data", place / "data")
    assert f"with {count:,} job records," in server("backup", place / "backup", "--data", place / "data")
    return count, place / "backup"


def assert_lists_all(place, count, *options):
    site = Site(place, [record(1, "ann", "physics") | {"Start": "Unknown", "State": "PENDING"}])
    period = f"start={START}&end={START + count + 3600}"
    try:
        site.start_server(*options)
        headers = {"Authorization": f"Bearer {site.token('root')}"}

        def total():
            problems = site.get("/api/v1/health", headers=headers)[1]["problems"]
            assert not problems.get("listing") and not problems.get("store"), problems
            return site.get(f"/api/v1/usage?{period}", headers=headers)[1]["total"]

        wait_for(lambda: total()["jobs"] == count, "the portal to list every job", timeout=count / 50)
        assert total()["core_hours"] == pytest.approx(4 * count)
        assert site.get(f"/api/v1/listings?{period}&user=user7", "root")[1]["count"] == count // 1000
    finally:
        site.stop()


@pytest.mark.parametrize("imported", [100_000, MILLION], indirect=True)
def test_sqlite_restores_them_and_the_portal_lists_them(imported, tmp_path):
    count, backup = imported
    assert f"with {count:,} job records." in server("restore", backup, "--data", tmp_path / "data")
    assert_lists_all(tmp_path, count)
    assert "damaged" not in server("backup", tmp_path / "listed", "--data", tmp_path / "data")


@pytest.mark.parametrize("imported", [100_000, MILLION], indirect=True)
def test_postgresql_restores_them_and_backs_them_up(imported, postgres, tmp_path):
    count, backup = imported
    url = postgres.new_database()
    assert f"with {count:,} job records." in server("restore", backup, "--database", url)
    assert f"with {count:,} job records," in server("backup", tmp_path / "backup", "--database", url)
    postgres.ask(f"DROP DATABASE {url.rpartition('/')[2]}")


@pytest.mark.long
@pytest.mark.parametrize("imported", [100_000], indirect=True)
def test_the_portal_lists_them_from_postgresql(imported, postgres, tmp_path):
    count, backup = imported
    url = postgres.new_database()
    server("restore", backup, "--database", url)
    assert_lists_all(tmp_path, count, "--database", url)


def test_listing_on_a_slow_database_takes_turns_with_other_writes(postgres, tmp_path):
    url = postgres.new_database()
    server("import", save(tmp_path / "jobs", *map(rows, range(2, 102))), "--database", url)
    slowly = "CREATE FUNCTION slowly() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(0.025); RETURN NEW; END'"
    trigger = "CREATE TRIGGER slow BEFORE INSERT ON listings FOR EACH ROW EXECUTE FUNCTION slowly()"
    postgres.ask(f"{slowly} LANGUAGE plpgsql; {trigger}", url)
    site = Site(tmp_path, [])
    try:
        site.start_server("--database", url)
        wait_for(lambda: postgres.ask("SELECT count(*) FROM listings", url) == "100", "the listings")
        assert int(postgres.ask("SELECT count(DISTINCT xmin::text) FROM listings", url)) > 1
    finally:
        site.stop()


def test_a_coordinator_of_thousands_of_accounts_sees_their_jobs_and_no_others(tmp_path, each_store):
    jobs = [rows(id, Account=account) for id, account in ((2, "group0"), (3, "group4999"), (4, "other"))]
    server("import", save(tmp_path / "jobs", *jobs), "--data", tmp_path / "data")
    site = Site(tmp_path, [record(1, "ann", "other")])
    (site.tools / "sacctmgr").write_text(f"#!/bin/sh\necho 'elif|None|{','.join(f'group{n}' for n in range(5000))}'\n")
    (site.tools / "sacctmgr").chmod(0o755)
    period = f"start={START}&end={START + 3600}"
    try:
        site.start_server()
        wait_for(lambda: site.get(f"/api/v1/usage?{period}", "elif")[1]["total"]["jobs"] == 2, "the role and totals")
        for route in ("jobs", f"jobs?{period}", f"listings?{period}"):
            status, page = site.get(f"/api/v1/{route}", "elif")
            assert (status, {job["id"] for job in page["jobs"]}, page.get("warning")) == (200, {"2", "3"}, None)
    finally:
        site.stop()
