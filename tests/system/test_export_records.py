"""What `crossjack export` says of a job."""

import gzip
import hashlib
import hmac
import json
from xml.etree import ElementTree

import pytest
from receivers import bulk_documents, raw_record, raw_records
from saved import ask, rows, save
from support import CLI, GIB, WEEK, output_of, public_data, run, write_key


def gracc(path, *options):
    site = "--site", "Lab", "--accounts", "*"
    return raw_records(output_of(CLI, "export", "--from", path, "--print", "gracc", *site, *options))


def bulk(path, *options):
    text = output_of(CLI, "export", "--from", path, "--print", "bulk", *options)
    return [document for _, document in bulk_documents(text)]


def sample(name):
    folder = public_data("osg")
    return ElementTree.parse(folder / f"{name}.xml").getroot(), json.loads((folder / f"{name}.json").read_text())


@pytest.mark.parametrize("name", ["JobUsageRecord01", "JobUsageRecord02"])
def test_our_stand_in_reads_records_as_gracc_does(name):
    record, right = sample(name)
    assert raw_record(record) == right


def test_a_job_like_graccs_sample_gives_its_fields(tmp_path):
    record, right = sample("JobUsageRecord01")
    job = rows(
        7, User=right["CommonName"], Account=right["ProjectName"], NCPUS=1, ExitCode="1:0", State="FAILED",
        Submit=right["QueueTime"], Start=right["StartTime"], End=right["EndTime"],
        TotalCPU="01:05.320", UserCPU="01:05.320", SystemCPU="00:00:00",
    )  # fmt: skip
    site = "--site", right["SiteName"], "--probe", right["ProbeName"], "--vo", right["VOName"], "--accounts", "*"
    text = output_of(CLI, "export", "--from", save(tmp_path / "jobs", job), "--print", "gracc", *site)
    [ours] = raw_records(text)
    same = """type CommonName CpuDuration CpuDuration_system CpuDuration_user EndTime Grid NodeCount NodeCount_metric
        ProbeName Processors Processors_metric ProjectName QueueTime ReportableVOName SiteName StartTime Status VOName
        WallDuration""".split()
    assert {name: ours[name] for name in same} == {name: right[name] for name in same}
    assert ElementTree.fromstring(text)[0].tag == record.tag
    # The samples are of no GPU job, and leave the count of jobs at its default.
    known = set(right) | set(sample("JobUsageRecord02")[1]) | {"GPUs", "GPUs_metric", "Njobs", "Host"}
    assert [name for name in ours if name not in known and not name.startswith("Resource_")] == []


def test_the_figures_are_the_reports_and_unknown_ones_are_left_out(tmp_path):
    path = save(tmp_path / "jobs", rows(7, TotalCPU="01:00:00"), rows(8, peak="", TotalCPU=""))
    report = ask("job", path, 7)
    (document, bare), (raw, _) = bulk(path), gracc(path, "--payload", "true")
    assert (document["CrossjackCpuEfficiency"], document["CrossjackMemoryPeakBytes"]) == (0.25, 6 * GIB)
    assert document["CrossjackEnergyWattHours"] == pytest.approx(report["energy"]["watt_hours"], abs=0.001)
    assert (document["CrossjackEnergyMethod"], document["CrossjackCpuSource"]) == ("model", "scheduler")
    assert document["CrossjackFinding"] == report["findings"][0]["rule"]
    ours = {name: str(value) for name, value in document.items() if name.startswith("Crossjack")}
    assert {name: raw[f"Resource_{name}"] for name in ours} == ours
    assert (raw["CpuDuration"], raw["ResourceType"], raw["Grid"]) == (3600, "Payload", "Local")
    assert not {"CrossjackCpuEfficiency", "CrossjackMemoryPeakBytes", "TotalCpu", "CrossjackCoverage"} & set(bare)


def test_a_requeued_job_has_a_record_for_each_run_and_counts_once(tmp_path):
    later = {"Submit": "2026-03-02T09:00:00Z", "Start": "2026-03-02T09:00:00Z", "End": "2026-03-02T10:00:00Z"}
    never = rows(8, Start="None", State="CANCELLED")[:1]
    running = rows(9, End="Unknown", State="RUNNING")
    records = gracc(save(tmp_path / "jobs", rows(7, State="REQUEUED"), rows(7, **later), never, running))
    assert [(raw["LocalJobId"], raw["Njobs"], raw["WallDuration"]) for raw in records] == [
        ("7", "1", 3600), ("7", "0", 3600)
    ]  # fmt: skip
    assert len({raw["GlobalJobId"] for raw in records}) == 2


def test_many_jobs_add_up_as_their_list_does(tmp_path):
    path = tmp_path / "jobs"
    path.write_bytes(b"".join(gzip.decompress(WEEK.read_bytes()).splitlines(keepends=True)[:1000]))
    reports = [report for report in ask("jobs", path) if report["start_time"] and report["end_time"]]
    records = gracc(path)
    assert sum(int(raw["Njobs"]) for raw in records) == len(reports) > 100
    assert sum(raw["WallDuration"] for raw in records) == sum(report["elapsed_seconds"] for report in reports)
    energy = sum(float(raw.get("Resource_CrossjackEnergyWattHours", 0)) for raw in records)
    assert energy == pytest.approx(sum(report["energy"]["watt_hours"] or 0 for report in reports), rel=1e-4)


def test_text_stays_text(tmp_path):
    text = "</queue>]]>&amp;\"'\\ %41+é"
    path = save(tmp_path / "jobs", rows(7, Account=text, JobName=text + "BAD", Partition="BAD"))
    path.write_bytes(path.read_bytes().replace(b"BAD", b"a\x01\xff\xef\xbf\xbf"))
    [raw], [document] = gracc(path), bulk(path)
    assert raw["ProjectName"] == document["ProjectName"] == text
    assert raw["Queue"] == document["JobName"].removeprefix(text) == r"a\x01\xff\xef\xbf\xbf"


def test_pseudonyms_are_keyed_and_hide_the_name_everywhere(tmp_path):
    path = save(
        tmp_path / "jobs",
        rows(1, User="marjorie", JobName="marjorie-fit", Account="marjorie"),
        rows(2, User="marjorie", Account="physics.marjorie"),
        rows(3, User="bob", Account="bobsleigh"),
    )
    key = write_key(tmp_path / "key")
    documents, records = bulk(path, "--pseudonym-key-file", key), gracc(path, "--pseudonym-key-file", key)
    assert "marjorie" not in json.dumps([documents, records])
    secret = hmac.digest(key.read_bytes(), b"crossjack pseudonym", hashlib.sha256)
    marjorie, bob = ("user-" + hmac.digest(secret, name, hashlib.sha256).hex()[:16] for name in (b"marjorie", b"bob"))
    assert [(document["Owner"], document["ProjectName"]) for document in documents] == [
        (marjorie, marjorie), (marjorie, f"physics.{marjorie}"), (bob, "bobsleigh")
    ]  # fmt: skip
    assert [raw["CommonName"] for raw in records] == [marjorie, marjorie, bob]


@pytest.mark.parametrize(
    "options, status, cause",
    [
        ([], 2, "export is off"),
        (["--gracc-url", "http://127.0.0.1:1"], 2, "set export.site"),
        (["--bulk-url", "127.0.0.1:1"], 2, "export.bulk_url must start with https://"),
        (["--bulk-url", "http://ann:s3cret@127.0.0.1:1"], 2, "with no login"),
        (["--print", "bulk", "--bulk-index", "../Jobs"], 2, "export.bulk_index takes"),
        (["--print", "bulk", "--since", "soon"], 2, "export.since"),
        (["--print", "xml"], 2, "--print"),
        (["--print", "bulk", "--pseudonym-key-file", "/dev/null"], 1, "pseudonyms need 32 or more bytes"),
        (["--print", "bulk", "--pseudonym-key-file", "missing"], 1, "pseudonyms need 32 or more bytes"),
        (["--print", "bulk", "--data", "missing"], 1, "there is no database in missing"),
        (["--print", "gracc", "--from", "missing", "-o", "out"], 1, "missing"),
    ],
)
def test_mistakes_are_named_and_leave_nothing_behind(tmp_path, options, status, cause):
    result = run(CLI, "export", *options, cwd=tmp_path)
    assert (result.returncode, result.stdout, list(tmp_path.iterdir())) == (status, "", [])
    assert cause in result.stderr and "s3cret" not in result.stderr
