"""Energy, CO2 and prices for jobs that only sacct knows of."""

import csv
import io
import json
import time

import pytest
from receivers import bulk_documents
from stand_in_site import Site, record
from support import CLI, WEEK, assert_fits_screen, json_of, output_of, public_data, run, wait_for, write_secret
from web import Web

# Ten busy CPUs and 10 GiB for two hours: 104 Wh by the model.
RECORDS = """JobID|User|Account|Partition|State|Start|End|Elapsed|TotalCPU|AllocTRES
1|alice|physics|main|COMPLETED|1774396800|1774404000|02:00:00|20:00:00|cpu=10,mem=10G,node=1
2|=bob|physics|main|COMPLETED|1774396800|1774404000|02:00:00|20:00:00|cpu=10,mem=10G,node=1,gres/gpu=1
"""
SERIES = "time,intensity\n2026-03-25T00:00Z,400\n2026-03-25T01:00Z,100\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    (tmp_path / "sacct.txt").write_text(RECORDS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CROSSJACK_CONFIG", "config.yaml")

    def configure(**sections):
        (tmp_path / "config.yaml").write_text(json.dumps(sections))

    configure()
    return configure


def report():
    return json_of(CLI, "job", "1", "--from", "sacct.txt", "--json")


def test_with_nothing_set_it_is_an_estimate_at_the_world_average(site):
    text = " ".join(output_of(CLI, "job", "1", "--from", "sacct.txt").split())
    assert "Energy 104 Wh (estimate), about 49 g of CO2" in text
    assert "CO2 at 473 g/kWh (the world average of 2024)" in text and "Price" not in text


def test_every_countrys_figure_is_its_latest(site):
    latest = {}
    with (public_data("carbon-intensity") / "carbon-intensity-owid.csv").open() as file:
        for name, code, year, grams in sorted(list(csv.reader(file))[1:], key=lambda row: row[2]):
            latest[code] = (f"{name}, {year}", pytest.approx(float(grams), abs=0.05))
    for code in ("NOR", "FRA", "DEU", "USA", "POL", "ZWE"):
        site(carbon={"country": code})
        assert (report()["energy"]["co2_source"], report()["energy"]["co2_grams_per_kwh"]) == latest[code]


def test_hourly_figures_from_a_file_and_from_a_service(site, tmp_path):
    (tmp_path / "grid.csv").write_text(SERIES)
    write_secret(tmp_path / "header", "auth-token: secret\n")
    with Web({"/history?zone=DE": SERIES}) as web:
        for carbon in ({"file": "grid.csv"}, {"url": f"{web.url}/history?zone=DE", "url_header_file": "header"}):
            site(carbon=carbon, energy={"pue": 1.25})
            energy = report()["energy"]
            assert (energy["watt_hours"], energy["co2_grams"], energy["co2_source"]) == (130, 32.5, "by the hour")
        assert [headers["auth-token"] for headers in web.headers] == ["secret"]


def test_the_server_keeps_hours_that_the_service_no_longer_tells_of(site, tmp_path):
    times = {"Submit": 1774396800, "Start": 1774396800, "End": 1774404000, "ElapsedRaw": 7200, "State": "COMPLETED"}
    server = Site(tmp_path, [{**record("1", "ann", "physics"), **times}])
    server.environment["CROSSJACK_CONFIG"] = str(tmp_path / "config.yaml")
    kept = tmp_path / "data/carbon.csv"

    def intensity():
        return server.get("/api/v1/jobs/lab/1", "ann")[1]["energy"]["co2_grams_per_kwh"]

    for series, hour in ((SERIES, "2026-03-25T01"), ("time,intensity\n2026-04-01T00:00Z,1\n", "2026-04-01T00")):
        with Web({"/history": series}) as web:
            site(carbon={"url": f"{web.url}/history"})
            server.start_server("--admins", "root")
            try:
                wait_for(lambda: kept.exists() and hour in kept.read_text(), "the series to be kept")
                assert intensity() == 250
            finally:
                server.stop()


def test_a_slow_first_answer_of_the_service_costs_no_kept_hour_in_a_listing_or_an_export(site, tmp_path):
    (tmp_path / "sacct.txt").write_text(RECORDS.replace("|Start", "|Submit|Start").replace("D|1", "D|1774396800|1"))
    output_of(CLI, "import", "sacct.txt", "--data", "data", "-M", "lab")
    (tmp_path / "data/carbon.csv").write_text(SERIES)
    server = Site(tmp_path, [record("2", "ann", "physics")])
    server.environment["CROSSJACK_CONFIG"] = str(tmp_path / "config.yaml")

    def co2_grams():
        return server.get("/api/v1/usage?user=alice&start=1774396800&end=1774404000", "root")[1]["total"]["co2_grams"]

    with Web({"/": lambda: time.sleep(0.5) or "time,intensity\n2026-04-01T00:00Z,1\n"}) as web:
        site(carbon={"url": web.url})
        server.start_server()
        try:
            assert wait_for(co2_grams, "the job to be listed") == pytest.approx(26)
        finally:
            server.stop()
        exported = output_of(CLI, "export", "--data", "data", "--print", "bulk")
    assert [each["CrossjackCo2Grams"] for id, each in bulk_documents(exported) if each["JobId"] == "1"] == [26]


@pytest.mark.parametrize(
    "answer",
    [
        {"zone": "DE", "carbonIntensity": 200, "datetime": "2026-03-25T00:00:00.000Z", "isEstimated": True},
        {"data": [{"regionid": 13, "data": [{"from": "2026-03-25T00:00Z", "intensity": {"forecast": 200}}]}]},
    ],
    ids=["Electricity Maps' latest", "a region of Great Britain"],
)
def test_a_service_may_tell_of_one_hour(site, answer):
    with Web({"/": json.dumps(answer)}) as web:
        site(carbon={"url": web.url, "intensity": 100})
        assert report()["energy"]["co2_grams_per_kwh"] == 150


def test_a_redirect_is_followed_only_within_the_service(site, tmp_path):
    write_secret(tmp_path / "header", "auth-token: secret\n")
    with Web({"/v4/now": SERIES}) as web, Web({"/": SERIES}) as other:
        moves = {"/old": f"{web.url}/v3/now", "/v3/now": "/v4/then", "/v4/then": "now", "/away": other.url, "/": "/"}
        web.pages |= {path: (302, "", ("Location", to)) for path, to in moves.items()}
        site(carbon={"url": f"{web.url}/old", "url_header_file": "header"})
        assert report()["energy"]["co2_source"] == "by the hour"
        for path, cause in (("/away", f"redirects to {other.url}, which is not followed"), ("/", "more than 3 times")):
            site(carbon={"url": web.url + path, "url_header_file": "header"})
            assert cause in run(CLI, "job", "1", "--from", "sacct.txt").stderr
        assert other.headers == []


def test_a_mig_slice_is_charged_its_part_of_the_card(site, tmp_path):
    def gpu_watt_hours(gpu):
        (tmp_path / "sacct.txt").write_text(RECORDS.replace("node=1\n", f"node=1,gres/gpu=1,gres/gpu:{gpu}=1\n"))
        return report()["energy"]["gpu_watt_hours"]

    assert gpu_watt_hours("a100_2g.10gb") == pytest.approx(gpu_watt_hours("a100") * 2 / 7, rel=0.001)


def test_a_series_that_fails_is_named_and_the_yearly_figure_stands(site):
    with Web({}) as web:
        site(carbon={"url": web.url, "intensity": 50})
        result = run(CLI, "job", "1", "--from", "sacct.txt", "--json")
        assert "carbon.url: it answers HTTP 404" in result.stderr and "HTTP 404" in run(CLI, "doctor").stdout
    assert json.loads(result.stdout)["energy"]["co2_grams"] == 5.2


@pytest.mark.parametrize(
    "sections, cause",
    [
        ({"carbon": {"country": "Germny"}}, "did you mean 'Germany'"),
        ({"carbon": {"country": "DE", "intensity": 1}}, "keep one"),
        ({"price": {"kwh": "30 ct"}}, "price.kwh must be a number"),
        ({"energy": {"pue": 0.8}}, "from 1"),
        ({"energy": {"partition_gpu_watts": {"a100": "400W"}}}, "with no unit"),
    ],
)
def test_a_faulty_setting_is_named(site, sections, cause):
    site(**sections)
    result = run(CLI, "job", "1", "--from", "sacct.txt")
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_totals_by_user_and_account(site):
    site(price={"core_hour": 0.01, "gpu_hour": 1, "kwh": 0.5, "currency": "EUR"}, carbon={"intensity": 100})
    command = CLI, "jobs", "--from", "sacct.txt", "--by"
    rows = csv.DictReader(io.StringIO(output_of(*command, "user", "--csv")))
    assert [(row["user"], row["watt_hours"], row["charge"]) for row in rows] == [
        ("'=bob", "494", "2.447"),
        ("alice", "104", "0.252"),
    ]
    [account] = json_of(*command, "account", "--json")
    assert (account["jobs"], account["co2_grams"], account["charge"], account["currency"]) == (2, 59.8, 2.699, "EUR")
    assert "Price   2.70 EUR" in output_of(CLI, "jobs", "--from", "sacct.txt")
    assert_fits_screen(output_of(CLI, "jobs", "--from", WEEK, "--by", "user"))
    assert run(*command, "node").returncode == 2


@pytest.mark.parametrize(
    "requested, allocated, gpus",
    [
        ("cpu=1", "cpu=64,gres/gpu=4", 4),
        ("", "cpu=1,gres/gpu:a100=2", 2),
        ("", "cpu=1,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G,gres/gpuutil=90", 2),
        ("", "cpu=1,gres/gpu=1", 1),
    ],
)
def test_faults_28_to_30_gpus_are_counted_from_the_allocation(site, tmp_path, requested, allocated, gpus):
    row = f"1|COMPLETED|01:00:00|{requested}|{allocated}"
    (tmp_path / "sacct.txt").write_text(f"JobID|State|Elapsed|ReqTRES|AllocTRES\n{row}\n")
    assert (report()["gpu"]["allocated"], report()["energy"]["gpu_watt_hours"]) == (gpus, gpus * 195)
