"""The node agent on a real execute node. Docker universe runs with a stand-in `docker`."""

import json
import time

import pytest
from agent_metrics import TOKEN, token_options
from condor_lab import URL, Pool, what_is_missing
from support import MIB, REPOSITORY, cpu_like, memory_like, need, truths, wait_for

SETTINGS = "NUM_CPUS = 3\nDOCKER = /lab/bin/docker\nDOCKER_PERFORM_TEST = false\n"
DOCKER = "universe = docker\ndocker_image = none\nshould_transfer_files = yes\n"


@pytest.fixture(scope="module")
def pool():
    need(not what_is_missing(), f"{what_is_missing()} for the HTCondor pool")
    with Pool(SETTINGS, programs={"docker": REPOSITORY / "tests/lab/stand-in-docker.sh"}) as started:
        started.start("docker", "docker", "daemon")
        started.start_server("--poll-interval", "1")
        started.start_agent("--interval", "1")
        yield started
        assert started.stop("agent") == 0, started.log("agent").read_text()


def submit(pool, script, count=1, more=""):
    return pool.submit(
        f"executable = {script}\narguments = $(Process)\noutput = $(Cluster).$(Process).out\n{more}", count
    )


def seconds_of(pool, id):
    return sum(seconds for seconds, _ in truths((pool.work / f"{id}.out").read_text()))


def report(pool, id):
    def measured():
        job = json.loads(
            pool.run("env", f"CROSSJACK_SERVER={URL}", "CROSSJACK_TOKEN_FILE=token", "crossjack", "job", id, "--json")
        )
        return job["sources"].get("cpu") == "agent" and job["coverage"] == 1 and job["state"] != "RUNNING" and job

    pool.give_token()
    return wait_for(measured, f"the report of {id}", timeout=20)


def test_jobs_that_follow_each_other_in_a_slot_get_their_own_figures(pool):
    # HTCondor 23 moves a job into its cgroup only after it has started, and a child of before then stays outside.
    moved = "until /bin/grep -q devices:/htcondor /proc/$$/cgroup; do /bin/sleep 0.05; done"
    work = "/lab/bin/load mem $((20 + 10 * $1)) 1.5; exec /lab/bin/load cpu 0.$(($1 + 1))"
    script = pool.script("burn", f"{moved}; {work}")
    ids = submit(pool, script, 7)
    assert len({ad["LastRemoteHost"] for ad in pool.history(ids)}) < len(ids)
    for place, id in enumerate(ids):
        job = report(pool, id)
        assert job["cpu"]["seconds"] == cpu_like(seconds_of(pool, id))
        assert job["memory"]["peak_bytes"] == memory_like((20 + 10 * place) * MIB)


def test_a_job_that_forges_its_ads_is_charged_itself_and_survives_a_restart_of_the_agent(pool):
    forge = (
        """for ad in $_CONDOR_JOB_AD $_CONDOR_MACHINE_AD; do rm -f $ad; echo 'GlobalJobId = "lab#1.0#1"' >$ad; done"""
    )
    wait = "echo forged; until [ -e /lab/work/go ]; do sleep 0.5; done"
    assert pool.stop("agent") == 0
    (id,) = submit(pool, pool.script("forge", f"PATH=/bin; {forge}; {wait}; /lab/bin/load cpu 0.3"))
    wait_for(lambda: (pool.work / f"{id}.out").exists() and (pool.work / f"{id}.out").read_text(), "the forgery")
    (job,) = json.loads(pool.run("crossjack-agent", "--once", root=True))["jobs"]
    assert (job["id"], job["uid"], job["memory"]["limit_bytes"]) == (id, 19600, 128 * MIB)
    for _ in range(2):
        if "agent" in pool.daemons:
            assert pool.stop("agent") == 0
        token_options(pool.place)
        pool.start_agent("--interval", "1", "--listen", "127.0.0.1:7471", "--metrics-token-file", "/lab/metrics.token")
        wait_for(lambda: f'jobid="{id}"' in metrics(pool), "the job's metrics")
    (pool.work / "go").touch()
    pool.history([id])
    wait_for(lambda: f'jobid="{id}"' not in metrics(pool), "the job's end")


def test_a_job_whose_owner_edits_its_global_id_is_charged_itself(pool):
    (id,) = submit(pool, pool.script("edited", "echo started; exec /bin/sleep 600"), 1, "hold = true")
    pool.run("condor_qedit", id, "GlobalJobId", '"other#999.0#1"')
    pool.run("condor_release", id)
    wait_for(lambda: (pool.work / f"{id}.out").exists() and (pool.work / f"{id}.out").read_text(), "its start")
    (job,) = json.loads(pool.run("crossjack-agent", "--once", root=True))["jobs"]
    pool.run("condor_rm", id)
    pool.history([id])
    assert job["id"] == id


def metrics(pool):
    request = rf"GET /metrics HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"
    return pool.run("bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/7471; printf '{request}' >&3; cat <&3")


def test_docker_universe_gets_its_summary_from_the_agent(pool):
    script = pool.script("contained", "/lab/bin/load mem 50 1; /lab/bin/load cpu 0.$(($1 + 2)); exit 3")
    ids = submit(pool, script, 3, DOCKER)
    for id, ad in zip(ids, pool.history(ids)):
        assert (ad["ExitCode"], ad["ChirpCrossjackFinal"]) == (3, True)
        assert ad["ChirpCrossjackCpuSeconds"] == cpu_like(seconds_of(pool, id)) == report(pool, id)["cpu"]["seconds"]
        assert ad["ChirpCrossjackMemoryPeakBytes"] == memory_like(50 * MIB)


def test_a_starter_that_does_not_answer_costs_no_other_job_its_summary(pool):
    script = pool.script("paired", "echo >/lab/work/up$1; until [ -e /lab/work/end$1 ]; do /bin/sleep 0.1; done")
    stuck, other = submit(pool, script, 2, DOCKER)
    wait_for(lambda: (pool.work / "up0").exists() and (pool.work / "up1").exists(), "both to start")
    pool.queued_when(stuck, lambda ad: "ChirpCrossjackFinal" in ad, "its first update")
    names = [file.read_text().strip() for file in pool.place.glob("docker/*/name")]
    (starter,) = (name.split("_PID")[1] for name in names if name.startswith(f"HTCJob{stuck.replace('.', '_')}_"))
    pool.run("kill", "-STOP", starter, root=True)
    try:
        (pool.work / "end0").touch()
        time.sleep(0.3)
        (pool.work / "end1").touch()
        assert pool.history([other])[0].get("ChirpCrossjackFinal")
    finally:
        pool.run("kill", "-CONT", starter, root=True)
    pool.history([stuck])


def test_a_forged_chirp_address_a_link_or_a_pipe_leads_the_agent_nowhere(pool):
    listener = 'use IO::Socket::INET; $s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:7499", Listen => 1) or die;'
    pool.start("listener", "perl", "-e", listener + 'warn "listening\\n"; warn "called\\n" while $s->accept;')
    (pool.place / "elsewhere").write_text("127.0.0.1 7499 c00kie\n")
    forgeries = "case $1 in 0) cp /lab/elsewhere $at ;; 1) ln -s /lab/elsewhere $at ;; 2) mkfifo $at ;; esac"
    script = pool.script("mislead", f"PATH=/bin; at=$_CONDOR_CHIRP_CONFIG; rm $at; {forgeries}; sleep 1.5; rm $at")
    ids = submit(pool, script, 3, DOCKER)
    assert [(ad["ExitCode"], ad.get("ChirpCrossjackFinal", False)) for ad in pool.history(ids)] == [(0, False)] * 3
    assert pool.log("listener").read_text() == "listening\n"
    assert "names no port that its starter listens on" in pool.log("agent").read_text()
    (ad,) = pool.history(submit(pool, pool.script("honest", "/bin/sleep 1.5"), 1, DOCKER))
    assert ad["ChirpCrossjackFinal"]
