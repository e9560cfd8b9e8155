"""The portal and --html in Chromium, against the real server with the demo's site. web/test has the steps."""

import time

import ldms_site
import pytest
from chromium import drive
from demo_site import Demo, demo
from oidc_providers import OidcProvider, oidc_settings
from services import free_port
from support import BUILD, CLI, LOAD, output_of
from workload import Job

NAMES = ("</script><img src=x onerror=alert(1)>@JOB@", '=HYPERLINK("x"),é;=1+1')


@pytest.fixture(scope="module")
def site():
    start = int(time.time()) - 7200
    odd = [Job(name, 1, 4, 8, 0.25, 0.5, user="jun", raw_id=9500 + n, start=start) for n, name in enumerate(NAMES)]
    with demo(BUILD, 120, odd) as made:
        yield made


def test_what_people_do_in_the_portal(site):
    drive("portal.test.js", site=site)


def test_sessions_in_several_tabs(site):
    drive("sessions.test.js", site=site)


def test_signing_in_at_a_provider(tmp_path):
    port, site = free_port(), Demo(BUILD, tmp_path)
    (tmp_path / "users").write_text("Jun Li jun\n")
    job = Job("fold", 1, 4, 8, 0.25, 0.5, user="jun", raw_id=9500, start=int(time.time()) - 7200)
    jobs = [job, Job(**{**vars(job), "raw_id": 9501, "state": "RUNNING", "start": job.start + 3600})]
    with OidcProvider(tmp_path, f"http://localhost:{port}/") as provider, site.processes:
        settings = oidc_settings(tmp_path, provider, user_map_file="users", label="Example University")
        site.environment["CROSSJACK_CONFIG"] = str(settings)
        site.fill(jobs, ("--listen", f"127.0.0.1:{port}"), spare_nodes=())
        drive("provider.test.js", PORTAL=f"http://localhost:{port}", PROVIDER=provider.issuer)


@pytest.mark.parametrize("looks", ["some", pytest.param("all", marks=pytest.mark.long)])
def test_every_page_is_sound(site, looks):
    drive("looks.test.js", site=site, LOOKS=looks)


def test_pages_that_open_offline(site, tmp_path):
    for id in ("9008", "9500"):
        site.crossjack("ada", "job", id, "--html", tmp_path / f"{id}.html")
    output_of(CLI, "run", "--cpus", 4, "--html", tmp_path / "run.html", "--", LOAD, "cpu", 1.2)
    start = ldms_site.START
    ldms_site.report(tmp_path, [(start + 5, "n1", 225, 63)], ["n1"], start + 3600, "--html", tmp_path / "roofline.html")
    drive("offline.test.js", PAGES=tmp_path.as_uri())
