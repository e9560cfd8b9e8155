"""Backup, restore and the portal at a site's size. Many users matter, since their rows scatter over the indexes."""

import pytest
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

        wait_for(lambda: total()["jobs"] == count, "the portal to list every job", timeout=60 + count / 200)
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
