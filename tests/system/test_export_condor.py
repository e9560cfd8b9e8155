"""HTCondor's jobs in exports."""

import json
import tarfile
import time

import pytest
from job_ads import T0, StandInSchedd, ad, long_form, own_word, restarted, running
from receivers import Receiver, bulk_documents, raw_records
from stand_in_site import Site, record
from support import CLI, REPOSITORY, output_of, wait_for


def printed(kind, text, *options):
    return output_of(CLI, "export", "--from", "-", "--print", kind, *options, input=text)


def test_a_jobs_own_word_is_labelled_and_is_not_what_it_is_charged():
    words = own_word(StartTime=T0, ElapsedSeconds=3600, CpuSeconds=7, EnergyWattHours=41.5, EnergyMethod="meter")
    job = ad("12.0", busy=0.5, x509UserProxyVOName="cms", ProjectName="Higgs", **words)
    [raw] = raw_records(printed("gracc", long_form([job]), "--vo", "osg", "--accounts", "CMS"))
    assert (raw["GlobalJobId"], raw["LocalJobId"]) == (f"condor.AP.lab#12.0#{T0}", "12.0")
    assert (raw["VOName"], raw["ProjectName"], raw["Grid"], raw["CpuDuration_user"]) == ("cms", "Higgs", "OSG", 1800)
    assert (raw["Resource_CrossjackEnergyWattHours"], raw["Resource_CrossjackEnergySource"]) == ("41.5", "job")


def test_a_job_that_takes_anothers_global_id_does_not_displace_it():
    ads = [ad("11.0", GlobalJobId=f"AP.lab#12.0#{T0}"), ad("12.0")]
    documents = [document for _, document in bulk_documents(printed("bulk", long_form(ads)))]
    assert [each["GlobalJobId"] for each in documents] == [f"ap.lab#11.0#{T0}", f"AP.lab#12.0#{T0}"]


def test_an_imported_job_that_waits_to_be_retried_is_not_sent_before_it_has_left(tmp_path, each_store):
    def states_after(text):
        output_of(CLI, "import", "--data", tmp_path / "data", "-", input=text)
        shown = output_of(CLI, "export", "--data", tmp_path / "data", "--print", "bulk")
        return {document["JobId"]: document["State"] for _, document in bulk_documents(shown)}

    waiting = ad("5.0", 300, JobStatus=1, ExitCode=3, CompletionDate=None)
    assert states_after(long_form([ad("4.0"), waiting])) == {"4.0": "COMPLETED"}
    assert states_after(long_form([restarted("5.0", NumJobCompletions=2)])) == {"4.0": "COMPLETED", "5.0": "COMPLETED"}


def test_a_recorded_pool_has_one_record_for_each_job_that_held_a_slot_and_has_left():
    with tarfile.open(REPOSITORY / "tests/data/htcondor.tar.gz") as archive:
        history, *others = (
            archive.extractfile(f"pool/{name}.long").read().decode() for name in ("history", "epochs", "queue")
        )
    ads = [dict(line.split(" = ", 1) for line in text.splitlines()) for text in history.strip().split("\n\n")]
    right = {
        json.loads(each["GlobalJobId"]): float(each["RemoteWallClockTime"])
        for each in ads
        if each["JobUniverse"] == "5" and "JobStartDate" in each
    }
    assert len(right) > 5
    for text in (history, "\n".join([*others, history])):
        documents = [document for _, document in bulk_documents(printed("bulk", text))]
        assert sorted(each["GlobalJobId"] for each in documents) == sorted(right)
        assert {each["GlobalJobId"]: each["RemoteWallClockTime"] for each in documents} == pytest.approx(right, abs=1)


def test_the_server_sends_a_job_that_was_evicted_and_held_once_it_has_left(tmp_path):
    site = Site(tmp_path, [record("1", "ann", "physics")])
    (site.tools / "sacct").unlink()
    schedd = StandInSchedd(site.tools)
    held = {"JobStatus": 5, "NumJobCompletions": 0, "CompletionDate": None, "ExitCode": None}
    with Receiver() as receiver:
        export = {"gracc_url": receiver.url, "site": "Lab", "delay": 0, "interval": 0.1}
        export |= {"since": "2000-01-01", "accounts": "*"}
        (tmp_path / "config.yaml").write_text(json.dumps({"export": export}))
        site.environment["CROSSJACK_CONFIG"] = str(tmp_path / "config.yaml")
        try:
            schedd.show([running("1.0", T0 + 400, before=300, starts=2, submitted=T0), ad("2.0", **held)], [ad("3.0")])
            site.start_server("--poll-interval", 0.2, "--history-days", (time.time() - T0) // 86400 + 1)
            wait_for(lambda: receiver.ids("gracc") == ["3.0"], "the job that has ended")
            removed = held | {"JobStatus": 3, "LastJobStatus": 5, "EnteredCurrentStatus": T0 + 9000}
            schedd.show([], [restarted("1.0", CumulativeRemoteUserCpu=800), ad("2.0", **removed), ad("3.0")])
            wait_for(lambda: len(receiver.ids("gracc")) >= 3, "the others")
        finally:
            site.stop()
    figures = "LocalJobId", "Resource_State", "WallDuration", "CpuDuration", "Njobs"
    assert sorted(tuple(raw[name] for name in figures) for raw in receiver.records("gracc")) == [
        ("1.0", "COMPLETED", 900, 800, "1"),
        ("2.0", "CANCELLED", 3600, 3600, "1"),
        ("3.0", "COMPLETED", 3600, 3600, "1"),
    ]
    assert receiver.repeats["gracc"] == 0
