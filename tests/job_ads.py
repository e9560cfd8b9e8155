"""Made-up ads of HTCondor's jobs, and stand-ins for the commands that print them."""

import json
import sys
from pathlib import Path

T0 = 1773000000


def ad(id, seconds=3600, busy=1.0, cpus=1, used_mib=900, mib=1024, start=T0, **more):
    """Of a job that has completed. An attribute that is None is left out."""
    cluster, process = map(int, id.split("."))
    made = {
        "ClusterId": cluster, "ProcId": process, "GlobalJobId": f"AP.lab#{id}#{start}", "Owner": "ann",
        "QDate": start, "Cmd": "/home/ann/fit", "JobUniverse": 5, "JobStatus": 4, "LastJobStatus": 2,
        "JobStartDate": start, "JobCurrentStartDate": start, "CompletionDate": start + seconds,
        "EnteredCurrentStatus": start + seconds, "RemoteWallClockTime": seconds, "LastRemoteWallClockTime": seconds,
        "CommittedTime": seconds, "NumShadowStarts": 1, "NumJobCompletions": 1, "RemoteUserCpu": busy * seconds,
        "RemoteSysCpu": 0, "RequestCpus": cpus, "RequestMemory": mib, "ResidentSetSize": used_mib * 1024,
        "LastRemoteHost": "slot1_1@n1.lab", "ExitBySignal": False, "ExitCode": 0, **more,
    }  # fmt: skip
    return {name: value for name, value in made.items() if value is not None}


def restarted(id, before=300, seconds=600, starts=2, start=T0, **more):
    current = start + before + 100
    return ad(id, seconds, start=start, **{
        "JobCurrentStartDate": current, "JobLastStartDate": start, "NumShadowStarts": starts,
        "RemoteWallClockTime": before + seconds, "CompletionDate": current + seconds,
        "EnteredCurrentStatus": current + seconds, **more,
    })  # fmt: skip


def running(id, start, before=0, starts=1, submitted=None, **more):
    return ad(id, 100, start=submitted or start, **{
        "JobStatus": 2, "LastJobStatus": 1, "JobCurrentStartDate": start, "EnteredCurrentStatus": start,
        "CompletionDate": None, "RemoteWallClockTime": before, "LastRemoteWallClockTime": None, "CommittedTime": 0,
        "NumShadowStarts": starts, "NumJobCompletions": 0, "ExitCode": None, "RemoteHost": "slot1_1@n1.lab",
        "LastJobLeaseRenewal": start + 100, **more,
    })  # fmt: skip


def own_word(**figures):
    return {f"ChirpCrossjack{name}": value for name, value in {"Final": True, **figures}.items()}


def long_form(ads):
    return "".join("".join(f"{name} = {json.dumps(value)}\n" for name, value in each.items()) + "\n" for each in ads)


class StandInSchedd:
    """Installs stand_in_condor.py's commands in `tools`. They write their arguments to `asked`."""

    def __init__(self, tools, is_before_23_8=False, helper_limit=50000):
        self.tools = tools
        self.asked = tools / "asked"
        self.settings = {"is_before_23_8": is_before_23_8, "helper_limit": helper_limit}
        self.show()
        command = (
            f"#!{sys.executable} -BS\nimport pathlib, sys\nsys.path.insert(0, {str(Path(__file__).parent)!r})\n"
            "import stand_in_condor\nstand_in_condor.main(pathlib.Path(__file__))\n"
        )
        values = f"FULL_HOSTNAME) echo ap.lab;; *HISTORY_HELPER_MAX_HISTORY) echo {helper_limit};; *) exit 1"
        scripts = {"condor_config_val": f'#!/bin/sh\ncase "$*" in {values};; esac\n'}
        for name, text in {**scripts, "condor_q": command, "condor_history": command}.items():
            (tools / name).write_text(text)
            (tools / name).chmod(0o755)

    def show(self, queue=(), history=(), epochs=None):
        """A history has its newest ad first, and is None where the schedd keeps none."""
        ads = {"queue": queue, "history": history, "epochs": epochs}
        (self.tools / "new").write_text(json.dumps({**ads, **self.settings}))
        (self.tools / "new").rename(self.tools / "schedd.json")
