"""Exports to a receiver that fails."""

import json
import random
import shutil
import subprocess
import threading
import time

import pytest
from job_ads import ad, long_form
from receivers import Receiver, bulk_documents
from saved import rows, save
from services import make_certificate
from stand_in_site import Site, record
from support import CLI, SERVER, output_of, run, wait_for, write_key, write_secret

KINDS = pytest.mark.parametrize("kind", ["gracc", "bulk"])


class Exports:
    """With the settings of a site that wants all of its history sent, unless a test changes `selection`."""

    def __init__(self, place, receiver):
        self.selection = {"--since": "2000-01-01", "--accounts": "*"}
        self.place, self.receiver = place, receiver
        self.imported = set()

    def add(self, ids, **cells):
        path = save(self.place / "jobs", *(rows(id, **cells) for id in ids))
        output_of(CLI, "import", path, "--data", self.place / "data")
        self.imported |= {str(id) for id in ids}

    def command(self, kind, *options):
        words = CLI, "export", "--data", self.place / "data", "--site", "Lab", f"--{kind}-url", self.receiver.url
        selection = [f"{flag}={value}" for flag, value in self.selection.items() if flag not in options]
        return [str(word) for word in (*words, *selection, *options)]

    def send(self, kind, *options):
        return run(*self.command(kind, *options))

    def is_whole(self, kind):
        return self.receiver.ids(kind) == sorted(self.imported)


@pytest.fixture
def exports(tmp_path, each_store):
    with Receiver() as receiver:
        yield Exports(tmp_path, receiver)


@KINDS
def test_each_job_is_sent_once_however_late_its_record(exports, kind):
    exports.add(range(10, 13))
    assert exports.send(kind).stdout.startswith("Sent 3 records to http://127.0.0.1:")
    exports.add(range(10, 14))
    exports.add([1], Submit="2020-01-01T00:00:00Z", Start="2020-01-01T00:00:00Z", End="2020-01-01T01:00:00Z")
    assert exports.send(kind).stdout.startswith("Sent 2 records")
    exports.receiver.requests.clear()
    assert exports.send(kind).stdout.startswith("Sent 0 records")
    assert (exports.is_whole(kind), exports.receiver.repeats[kind], exports.receiver.requests) == (True, 0, [])
    assert exports.send(kind, "--again", "all").stdout.startswith("Sent 5 records") and exports.is_whole(kind)


@KINDS
def test_a_task_that_is_stored_under_two_raw_ids_is_sent_once(exports, kind):
    exports.add(["40_7"])
    exports.add(["40_7"], JobIDRaw=47, TotalCPU="00:01:00")
    assert exports.send(kind).returncode == 0
    assert (exports.receiver.ids(kind), exports.receiver.repeats[kind]) == (["40_7"], 0)


@KINDS
@pytest.mark.parametrize("loses_answers", [False, True])
def test_all_arrives_once_through_a_receiver_that_fails_part_of_the_time(exports, kind, loses_answers, monkeypatch):
    chance = random.Random(7)
    faults = [None, None, None, (503, "busy"), (200, "<html>Log in</html>"), (400, "no"), (413, ""), (301, "")]
    exports.receiver.fault = lambda body: chance.choice(faults + ["lost"] * 3 * loses_answers)
    exports.receiver.verdict = lambda document: chance.choice([None] * 8 + [429, 503])
    failures = 0
    for round in range(200):
        if round < 4:
            exports.add(range(round * 150 + 1, round * 150 + 151))
        # Each try would give other figures.
        (exports.place / "config.yaml").write_text(f"energy: {{cpu_watts: {round + 1}}}")
        monkeypatch.setenv("CROSSJACK_CONFIG", str(exports.place / "config.yaml"))
        result = exports.send(kind, "--again", "refused")
        assert (result.returncode, bool(result.stderr)) in [(0, False), (1, True)]
        failures += result.returncode
        if round >= 4 and result.returncode == 0:
            break
    assert exports.is_whole(kind) and failures > 2
    assert bool(exports.receiver.repeats[kind]) == loses_answers


@KINDS
def test_a_run_that_is_killed_or_overlaps_another_costs_nothing(exports, kind, monkeypatch):
    exports.add(range(1, 601))
    arrived, release = threading.Event(), threading.Event()
    exports.receiver.fault = lambda body: arrived.set() or (None if release.wait(60) else (500, ""))
    exports.receiver.server.handle_error = lambda *request: None
    with subprocess.Popen(exports.command(kind)) as first:
        assert arrived.wait(60)
        asked = len(exports.receiver.requests)
        (exports.place / "config.yaml").write_text("energy: {cpu_watts: 99}")
        monkeypatch.setenv("CROSSJACK_CONFIG", str(exports.place / "config.yaml"))
        others = [subprocess.Popen(exports.command(kind), stderr=subprocess.PIPE, text=True) for _ in range(2)]
        assert all("waiting for another export" in other.stderr.readline() for other in others)
        assert len(exports.receiver.requests) == asked
        first.kill()
    release.set()
    assert [other.wait(60) for other in others] == [0, 0]
    # Only the batch whose answer nobody heard went again, and as it was.
    batch = {"gracc": 100, "bulk": 500}[kind]
    wait_for(lambda: exports.receiver.repeats[kind] == batch, "the first request to be stored")
    assert exports.is_whole(kind)


def test_bulk_items_are_taken_put_off_or_refused_one_by_one(exports):
    exports.add(range(1, 6))
    exports.receiver.verdict = lambda document: {"2": 429, "4": 400}.get(document["JobId"])
    result = exports.send("bulk")
    assert result.returncode == 1 and result.stdout.endswith("; 1 will be sent later.\n")
    assert 'job 2: 429 "not today"; 1 refused' in result.stderr
    exports.receiver.verdict = lambda document: None
    assert "--again refused" in exports.send("bulk").stderr
    assert exports.receiver.ids("bulk") == ["1", "2", "3", "5"]
    assert exports.send("bulk", "--again", "refused").returncode == 0
    assert (exports.is_whole("bulk"), exports.receiver.repeats["bulk"]) == (True, 0)


@pytest.mark.parametrize("kind", ["validation_exception", "illegal_argument_exception", "index_closed_exception"])
def test_jobs_wait_while_the_index_is_at_fault(exports, kind):
    exports.add(range(1, 4))
    exports.receiver.verdict = lambda document: (400, kind)
    result = exports.send("bulk")
    assert result.returncode == 1 and "3 will be sent later" in result.stdout and "refused" not in result.stderr
    exports.receiver.verdict = lambda document: None
    assert exports.send("bulk").returncode == 0 and exports.is_whole("bulk")


def test_sending_all_again_mends_an_index_even_if_it_is_interrupted(exports):
    exports.add(range(1, 4))
    exports.send("bulk")
    right = json.loads(json.dumps(exports.receiver.kept["bulk"]))
    for document in exports.receiver.records("bulk"):
        document["Owner"] = "wrong"
    exports.receiver.fault = lambda body: (503, "busy") if body.startswith('{"index"') else None
    assert exports.send("bulk", "--again", "all").returncode == 1
    exports.receiver.fault = lambda body: None
    assert exports.send("bulk").stdout.startswith("Sent 3 records")
    assert exports.receiver.kept["bulk"] == right


def test_a_record_that_gracc_cannot_read_holds_up_no_other(exports):
    exports.add(range(1, 120))
    exports.add([500], Account="poison")
    exports.add(range(501, 520))
    refusal = 400, "Error handling request: error unmarshalling xml"
    exports.receiver.fault = lambda body: refusal if "poison" in body else None
    assert "job 500" in exports.send("gracc").stderr
    assert exports.receiver.ids("gracc") == sorted(exports.imported - {"500"})


def test_a_wider_selection_brings_back_what_was_left_out(exports):
    exports.add([1], Account="OSG")
    exports.add([2])
    exports.add([3], Account="osg", End="2026-03-03T09:00:00Z")
    assert ", left out 2." in exports.send("bulk", "--accounts", "osg", "--since", "2026-03-03T00:00Z").stdout
    assert exports.receiver.ids("bulk") == ["3"]
    exports.send("bulk", "--accounts", "osg")
    assert exports.receiver.ids("bulk") == ["1", "3"]


def test_an_export_starts_when_it_is_set_up_and_a_restore_keeps_that(exports, monkeypatch):
    exports.selection = {"--accounts": "physics", "--delay": 0}
    result = exports.send("bulk", "--from", save(exports.place / "old", rows(1)))
    assert "left out 1.\n  1 job ended before the export's start, 2" in result.stdout and result.returncode == 0
    assert "Nothing is due. It gets the jobs of physics that ended since 2" in exports.send("bulk").stdout
    now = int(time.time())
    exports.add([2], Submit=now - 60, Start=now - 60, End=now)
    exports.add([3])
    output_of(SERVER, "backup", exports.place / "backup", "--data", exports.place / "data")
    shutil.rmtree(exports.place / "data", ignore_errors=True)
    monkeypatch.delenv("CROSSJACK_DATABASE", raising=False)
    output_of(SERVER, "restore", exports.place / "backup", "--data", exports.place / "data")
    wait_for(lambda: time.time() > now + 1, "a start from now to miss the job")
    for options in ([], ["--again", "all"]):
        assert (exports.send("bulk", *options).returncode, exports.receiver.ids("bulk")) == (0, ["2"])
    assert "3 jobs ended before" in exports.send("gracc").stdout and exports.receiver.ids("gracc") == []
    printed = exports.send("bulk", "--print", "bulk")
    assert len(dict(bulk_documents(printed.stdout))) == 3 and "without export.since" in printed.stderr
    assert exports.send("bulk", "--since", "2026-01-01").stdout.startswith("Sent 2 records")
    assert exports.send("bulk", "--again", "all").stdout.startswith("Sent 3 records")


def test_gracc_gets_a_local_job_only_if_its_account_is_named(exports):
    del exports.selection["--accounts"]
    exports.add([1])
    exports.add([2], Account="osg")
    grid = long_form([ad("3.0", x509UserProxyVOName="cms"), ad("4.0")])
    output_of(CLI, "import", "-", "--data", exports.place / "data", input=grid)
    printed = exports.send("gracc", "--vo", "osg", "--print", "gracc")
    assert printed.stdout.count("<JobUsageRecord") == 1 and "3 jobs named no virtual" in printed.stderr
    assert "3 jobs named no virtual organization" in exports.send("gracc", "--vo", "osg").stdout
    assert exports.receiver.ids("gracc") == ["3.0"]
    exports.send("gracc", "--vo", "osg", "--accounts", "osg,cms")
    assert exports.receiver.ids("gracc") == ["2", "3.0"]


def test_pseudonyms_also_hold_for_what_was_waiting(exports):
    exports.add([1], User="marjorie")
    exports.receiver.fault = lambda body: "lost"
    assert exports.send("gracc").returncode == 1
    exports.receiver.fault = lambda body: None
    assert exports.send("gracc", "--pseudonym-key-file", write_key(exports.place / "key")).returncode == 0
    assert "marjorie" not in exports.receiver.requests[-1][2] and exports.is_whole("gracc")


def test_tls_and_a_login(tmp_path):
    certificate = make_certificate(tmp_path)
    write_secret(tmp_path / "login", "\ufeffann:s3cret\r\n")
    with Receiver(certificate) as receiver:
        exports = Exports(tmp_path, receiver)
        options = "--from", save(tmp_path / "jobs", rows(1)), "--bulk-login-file", tmp_path / "login"
        assert "is not trusted" in exports.send("bulk", *options).stderr and receiver.requests == []
        assert exports.send("bulk", *options, "--ca-file", certificate[0]).returncode == 0
    assert {headers["Authorization"] for _, headers, _ in receiver.requests} == {"Basic YW5uOnMzY3JldA=="}
    printed = output_of(*exports.command("bulk", "--print", "bulk"))
    assert dict(bulk_documents(printed)) == receiver.kept["bulk"] != {}


def test_the_server_sends_a_measured_job_when_it_has_ended_and_the_outage_is_over(tmp_path, each_store):
    running = record("1", "ann", "physics")
    site = Site(tmp_path, [running])
    with Receiver() as receiver:
        receiver.fault = lambda body: (503, "down")
        export = {"gracc_url": receiver.url, "bulk_url": receiver.url, "site": "Lab", "delay": 2, "interval": 0.1}
        export["accounts"] = ["physics"]
        (tmp_path / "config.yaml").write_text(json.dumps({"export": export}))
        site.environment["CROSSJACK_CONFIG"] = str(tmp_path / "config.yaml")
        try:
            log = site.start_server("--poll-interval", 0.2)
            site.start_agent()
            wait_for(lambda: site.cpu_seconds() == 1.5, "the agent's figures")
            shutil.rmtree(site.job)
            wait_for(lambda: "exporting the jobs of physics that ended since" in log.read_text(), "the export's start")
            assert receiver.requests == []
            ended = running | {"End": int(time.time()), "State": "COMPLETED"}
            (tmp_path / "ended.json").write_text(json.dumps([ended]))
            (tmp_path / "ended.json").rename(tmp_path / "jobs.json")
            wait_for(lambda: "cannot export jobs: gracc" in log.read_text(), "the outage to be logged")
            assert "answered 503" in " ".join(site.crossjack("root", command="doctor").stdout.split())
            site.stop()
            receiver.fault = lambda body: None
            site.start_server("--poll-interval", 0.2)
            wait_for(lambda: receiver.ids("gracc") == receiver.ids("bulk") == ["1"], "the job")
            assert run(CLI, "export", "--data", tmp_path / "data", env=site.environment).returncode == 0
        finally:
            site.stop()
    [raw] = receiver.records("gracc")
    assert (raw["Resource_CrossjackCpuSource"], raw["Resource_CrossjackCpuSeconds"]) == ("agent", "1.5")
    assert receiver.repeats == {"gracc": 0, "bulk": 0}
