"""`crossjack top`, Redis and /metrics, without Slurm."""

import json
import re
import shutil
import time

import agent_metrics
import jsonschema
import pytest
import yaml
from services import Prometheus, Redis
from stand_in_site import Site, record
from support import CLI, REPOSITORY, assert_fits_screen, output_of, run, wait_for, write_secret
from terminal import Terminal

OPENAPI = yaml.safe_load((REPOSITORY / "docs/openapi.yaml").read_text())
KEY = "crossjack:lab:job:1"


@pytest.fixture
def site(tmp_path):
    hostile = {**record(2, "ben", "biology"), "JobName": "\x1b[2Jé" * 30, "NodeList": "n2"}
    made = Site(tmp_path, [{**record(1, "ann", "physics"), "NodeList": "n[1-2]"}, hostile])
    yield made
    made.stop()


def start_agent(site, *options):
    return site.start_agent("--cluster", "lab", *options)


def statuses(site):
    return [node["status"] for node in site.get("/api/v1/live/lab/1", "ann")[1]["jobs"][0]["nodes"]]


def scraper(log):
    url = wait_for(lambda: re.search(r"http://\S+/metrics", log.read_text()), "the agent's address")[0]
    wait_for(lambda: "measuring" in log.read_text(), "the agent")
    time.sleep(0.5)
    return lambda: agent_metrics.scrape(url)[1]


def top_from_redis(site, url, *options):
    return run(CLI, "top", "1", "-M", "lab", "--json", "--redis", url, *options, env=site.environment)


def test_a_node_is_live_then_stale_and_one_without_an_agent_is_unknown(site):
    site.start_server()
    start_agent(site)
    wait_for(lambda: statuses(site) == ["live", "unknown"], "the sample")
    view = json.loads(site.crossjack("ann", "1", "--json", command="top").stdout)
    schema = {"$ref": "#/components/schemas/Live", "components": OPENAPI["components"]}
    jsonschema.validate(view, schema, jsonschema.Draft202012Validator)
    assert [node["cpu_seconds"] for node in view["jobs"][0]["nodes"]] == [1.5, None]
    agent = site.processes.pop()
    agent.kill()
    agent.wait()
    wait_for(lambda: statuses(site) == ["stale", "unknown"], "staleness")
    text = site.crossjack("ann", "1", command="top").stdout
    assert "STALE" in text and "no recent sample from n[1-2]" in text


def test_only_slurms_state_tells_a_left_over_cgroup_from_an_idle_job(tmp_path):
    ended = {**record(2, "ann", "physics"), "State": "COMPLETED", "End": int(time.time()) + 60}
    site = Site(tmp_path, [record(1, "ann", "physics"), ended])
    (left := tmp_path / "sys/fs/cgroup/system.slice/n1_slurmstepd.scope/job_2").mkdir(parents=True)
    (left / "cpu.stat").write_text("usage_usec 1\n")
    site.start_server()
    start_agent(site)
    wait_for(lambda: site.get("/api/v1/live/lab/1", "ann")[1]["jobs"][0]["cpus_busy"] == 0, "the sample")
    jobs = site.get("/api/v1/live", "root")[1]["jobs"]
    totals = output_of("curl", "--noproxy", "*", "-sf", f"{site.url}/metrics")
    site.stop()
    assert [(job["id"], job["cpus"]) for job in jobs] == [("1", 2)]
    assert 'crossjack_cluster_jobs{cluster="lab"} 1\n' in totals


def test_people_see_only_their_own_jobs(site):
    site.start_server()
    start_agent(site)
    wait_for(lambda: "live" in statuses(site), "the sample")
    site.get("/api/v1/live/lab/2", "ben")
    for user, ids in {"ann": ["1"], "ben": ["2"], "eve": [], "root": ["1", "2"]}.items():
        assert sorted(job["id"] for job in site.get("/api/v1/live", user)[1]["jobs"]) == ids
    assert site.get("/api/v1/live/lab/1", "ben")[0] == 404
    assert site.get("/api/v1/live")[0] == 401
    assert site.get("/api/v1/health", "ann")[0] == 403
    assert [group["name"] for group in site.get("/api/v1/live?by=user", "ben")[1]["groups"]] == ["ben"]
    for arguments in ([], ["2"], ["--by", "node"]):
        assert_fits_screen(site.crossjack("root", *arguments, command="top").stdout)


def test_the_screen_follows_keys_and_outlasts_the_server(site):
    site.start_server()
    site.get("/api/v1/live/lab/1", "ann")
    (site.place / "token").write_text(site.token("root"))
    command = [CLI, "top", "--server", site.url, "--token-file", site.place / "token", "--interval", "0.5"]
    with Terminal(command, env={**site.environment, "TERM": "xterm"}) as terminal:
        terminal.wait_for("secret-ann", "q quit")
        terminal.press("n")
        assert "secret-ann" not in terminal.wait_for("Jobs", "n2")
        site.stop()
        terminal.wait_for("no longer current", "n2")


@pytest.mark.parametrize("options", ["--pids", "--by size", "--interval 0", "1x", "--redis redis://ann:password@host"])
def test_bad_usage(options):
    assert run(CLI, "top", "--server", "http://127.0.0.1:9", *options.split()).returncode == 2


def test_redis_serves_top_with_no_server_and_is_whole_again_after_a_flush_or_restart(site):
    with Redis(site.place) as redis:
        start_agent(site, "--redis", redis.url)
        for upset in (lambda: None, lambda: redis.ask("flushall"), lambda: (redis.stop(), redis.start())):
            upset()
            assert json.loads(wait_for(lambda: redis.ask("hget", KEY, "n1"), "the entry"))["cpu_seconds"] == 1.5
            assert 0 < int(redis.ask("ttl", KEY)) <= 6
        job = json.loads(top_from_redis(site, redis.url).stdout)["jobs"][0]
        assert (job["name"], job["cpu_seconds"]) == ("secret-ann", 1.5)
        (site.tools / "sacct").unlink()
        assert "may be missing" in json.loads(top_from_redis(site, redis.url).stdout)["notes"][0]
        shutil.rmtree(site.job)
        wait_for(lambda: redis.ask("exists", KEY) == "0", "the entry to go")


def test_the_manuals_redis_users_work_and_a_wrong_password_is_named(site):
    users = re.findall(r"^    (user .*)", (REPOSITORY / "docs/admins/redis.md").read_text(), re.M)
    write_secret(site.place / "password", "AGENT_PASSWORD\n")
    with Redis(site.place, settings="\n".join(users)) as redis:
        address = redis.url.removeprefix("redis://")
        start_agent(site, "--redis", f"redis://agent@{address}", "--redis-password-file", site.place / "password")

        def top_as(user, password):
            file = write_secret(site.place / "typed", password)
            return top_from_redis(site, f"redis://{user}@{address}", "--redis-password-file", file)

        wait_for(lambda: '"cpu_seconds":1.5' in top_as("reader", "READER_PASSWORD").stdout, "the entry")
        assert "NOAUTH" in top_from_redis(site, redis.url).stderr
        refused = top_as("reader", "guess")
        assert "redis_password_file" in refused.stderr and "guess" not in refused.stderr


def test_the_server_reads_from_redis_only_what_is_signed(site):
    with Redis(site.place) as redis:
        start_agent(site, "--redis", redis.url)
        site.start_server("--redis", redis.url)
        entry = wait_for(lambda: redis.ask("hget", KEY, "n1"), "the entry")
        redis.ask("hset", KEY, "n2", entry.replace('"n1"', '"n2"'), "n3", "[" * 10000)
        assert statuses(site) == ["live", "unknown"]

        redis.signal("STOP")
        wait_for(lambda: site.get("/api/v1/health", "root")[1]["problems"]["redis"], "the server to notice")
        assert "cannot read Redis" in site.get("/api/v1/live/lab/1", "ann")[1]["notes"][0]
        redis.signal("CONT")
        wait_for(lambda: statuses(site)[0] == "live", "the server to recover")


def test_a_hung_redis_holds_up_no_sample(site):
    with Redis(site.place) as redis:
        redis.signal("STOP")
        scrape = scraper(start_agent(site, "--redis", redis.url, "--listen", "127.0.0.1:0"))
        samples = set()
        while not re.search(r"^crossjack_agent_redis_up.* 0$", page := scrape(), re.M):
            samples.update(re.findall(r"^crossjack_agent_last_sample.* (\S+)$", page, re.M))
        assert len(samples) >= 3


def test_metrics_pass_promtool_and_a_job_leaves_no_series(site):
    site.start_server()
    log = start_agent(site, "--listen", "127.0.0.1:0", "--node", 'a"b\\')
    scrape = scraper(log)
    assert 'crossjack_job_cpu_seconds_total{cluster="lab",node="n1",jobid="1",user=""} 1.5\n' in scrape()
    assert "crossjack_job_memory_used_bytes" not in scrape()
    totals = output_of("curl", "--noproxy", "*", "-sf", f"{site.url}/metrics")
    assert 'crossjack_cluster_jobs{cluster="lab"} 1\n' in totals
    assert "crossjack_cluster_memory" not in totals
    for page in (scrape(), totals):
        output_of("promtool", "check", "metrics", input=page)
    (place := site.place / "monitor").mkdir()
    output_of("promtool", "check", "config", Prometheus(place).settings)

    shutil.rmtree(site.job)
    wait_for(lambda: "jobid" not in scrape(), "the series to go")
    # Slurm makes the cgroup again for a later step, and the counter carries on.
    (again := site.place / "again").mkdir()
    (again / "cpu.stat").write_text("usage_usec 250000\n")
    again.rename(site.job)
    wait_for(lambda: 'user=""} 1.75\n' in scrape(), "the sum")
