"""The images under buildah and Apptainer, and their submit files on a real pool."""

import json
import re
import shutil
import subprocess
import time

import pytest
from condor_lab import Pool, what_is_missing
from fake_node import FakeNode
from images import APPTAINER, NAMES, RECIPES, Images
from receivers import Receiver
from saved import rows, save
from stand_in_gpus import Card, Gpus
from support import CLI, LOAD, cpu_like, need, output_of, run, truths, wait_for, write_key
from web import Web

DCGM_PAGE = "".join(
    f'DCGM_FI_DEV_{name}{{gpu="0",UUID="GPU-a",device="nvidia0"}} {value}\n'
    for name, value in {"GPU_UTIL": 70, "FB_USED": 1024, "POWER_USAGE": 200}.items()
)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    place = tmp_path_factory.mktemp("images")
    yield Images(place)
    shutil.rmtree(place)


@pytest.fixture(scope="module")
def pool(images):
    missing = what_is_missing()
    need(not missing, f"{missing} for the HTCondor pool")
    starter = images.place / "bin/apptainer"
    starter.parent.mkdir()
    starter.write_text(f'#!/bin/sh\nPATH={APPTAINER}/bin:/usr/sbin:/usr/bin exec apptainer "$@"\n')
    starter.chmod(0o755)
    # Debian leaves out the image with which HTCondor would test Apptainer.
    settings = f"SINGULARITY = {starter}\nHasSIF = true\nSTARTD_ATTRS = $(STARTD_ATTRS) HasSIF\n"
    with Pool(settings, bind=[APPTAINER, starter.parent]) as started:
        leave_out = shutil.ignore_patterns("base", "profiler", "programs", "packages")
        shutil.copytree(images.context, started.work, ignore=leave_out, dirs_exist_ok=True)
        started.run("chown", "-R", "labuser", "/lab/work", root=True)
        yield started


def ad_of_example(pool, name):
    [ad] = pool.history([pool.run("condor_submit", "-terse", f"{name}.sub").split()[0]])
    assert ad["ExitCode"] == 0, (pool.work / f"{name}.err").read_text()
    return ad


def test_the_images_are_light_and_pass_their_own_tests(images):
    archive = images.place / "measure.tar"
    output_of(*images.buildah("push", "--compression-format=gzip", "crossjack-measure", f"oci-archive:{archive}"))
    sizes = {path.name: path.stat().st_size for path in (archive, *images.context.glob("*.sif"))}
    print(sizes)
    assert max(sizes["measure.tar"], sizes["measure.sif"]) <= 30e6
    for name in NAMES:
        assert "crossjack" in output_of(*images.apptainer("test", "--userns", images.context / f"{name}.sif"))


def test_a_package_that_is_not_the_pinned_one_is_refused(images, tmp_path):
    name, version, _ = (images.context / "base/etc/crossjack/packages.lock").read_text().splitlines()[0].split()
    (tmp_path / "lock").write_text(f"{name} {version} {'0' * 64}\n")
    prepare = RECIPES / "prepare", images.context / "programs", tmp_path / "context"
    result = run("env", f"PACKAGES_LOCK={tmp_path}/lock", *prepare)
    assert result.returncode == 1 and f"{name} {version} is not the file" in result.stderr


@pytest.mark.parametrize("engine", ["buildah", "apptainer"])
def test_the_measurement_image_uses_the_hosts_gpu_driver(images, engine, tmp_path):
    def inside(*words, env=()):
        return run(*images.command(engine, "measure", tmp_path, *words, env=env))

    result = inside("crossjack-needs", "gpu-driver", env=["CROSSJACK_NVML=none"])
    assert result.returncode != 0 and "missing: no GPU figures; use apptainer --nv" in result.stdout
    gpus = Gpus(tmp_path / "gpus", Card("GPU-a", 0))
    shutil.copy(LOAD, tmp_path)
    script = f"crossjack-needs gpu-driver && crossjack run --json report -- {gpus.use_gpu} 0 80 512 ./load busy 8 3"
    result = inside("sh", "-c", script, env=gpus.settings())
    assert result.returncode == 0, result.stderr
    report = json.loads((tmp_path / "report").read_text())
    assert report["cpu"]["seconds"] == cpu_like(truths(result.stdout + result.stderr)[0][0])
    assert report["gpus"][0]["uuid"] == "GPU-a" and report["gpu"]["utilization"] > 0.4
    assert report["energy"]["gpu_watt_hours"] > 0


@pytest.mark.parametrize("engine", ["buildah", pytest.param("apptainer", marks=pytest.mark.long)])
def test_the_collector_gathers_a_job_with_dcgm_and_exports_it(images, engine, tmp_path):
    node = FakeNode(tmp_path / "node")
    with Web({"/metrics": DCGM_PAGE}) as dcgm, Receiver() as receiver:
        gpu = {"library": "none", "dcgm": dcgm.url, "dcgm_interval": 0.1, "interval": 0.1, "directory": "node/claims"}
        settings = {
            "gpu": gpu, "server": {"listen": "127.0.0.1:0"}, "agent": {"node": "n1", "interval": 0.2},
            "export": {"bulk_url": receiver.url, "delay": 0, "interval": 0.1},
        }  # fmt: skip
        (tmp_path / "config.yaml").write_text(json.dumps(settings))
        env = "CROSSJACK_CONFIG=config.yaml", "CROSSJACK_DATA=data", "CROSSJACK_ROOT=node"
        script = "echo $$ >pid && exec crossjack-collector 2>log"
        command = images.command(engine, "collector", tmp_path, "sh", "-c", script, env=env)
        node.add_job(42, "GPU-a\n", cpu_seconds=2)
        with subprocess.Popen(command) as collector:
            try:
                log = tmp_path / "log"
                wait_for(lambda: log.exists() and "measuring" in log.read_text() or collector.poll(), "the agent")
                start = int(time.time()) + 1
                time.sleep(3)
                shutil.rmtree(node.root / "sys/fs/cgroup/system.slice/slurmstepd.scope/job_42")
                end = int(time.time())
                time.sleep(2)
                job = rows(42, Submit=start, Start=start, End=end, Elapsed="", NodeList="n1", AllocTRES="gres/gpu=1")
                output_of(CLI, "import", save(tmp_path / "jobs", job), "--data", tmp_path / "data/server")
                [document] = wait_for(lambda: receiver.records("bulk"), "the export")
            finally:
                output_of("kill", (tmp_path / "pid").read_text().strip())
    assert collector.returncode == 0, log.read_text()
    assert document["CrossjackGpuUtilization"] == pytest.approx(0.7, abs=0.1)
    assert (document["CrossjackCpuSeconds"], document["CrossjackGpuMemoryPeakBytes"]) == (2, 1 << 30)


def test_the_measurement_example_runs_with_no_help_from_the_site(pool):
    pool.configure("")
    ad = ad_of_example(pool, "measure")
    report = json.loads((pool.work / "report.json").read_text())
    assert report["cpu"]["seconds"] > 0.1 and report["energy"]["watt_hours"] > 0
    assert re.fullmatch(r"[0-9a-f]{64}  -\n", (pool.work / "measure.out").read_text())
    assert ad["ChirpCrossjackFinal"] is True and ad["ChirpCrossjackCpuSeconds"] >= report["cpu"]["seconds"] - 0.05


def test_the_collector_example_reads_dcgm_and_ldms(pool):
    pool.configure("")
    (pool.place / "dcgm").mkdir()
    (pool.place / "dcgm/metrics").write_text(DCGM_PAGE)
    serve = "echo listening >&2; exec python3 -m http.server --bind 127.0.0.1 --directory /lab/dcgm 9400"
    pool.start("dcgm", "sh", "-c", serve)
    wait_for(lambda: ":24B8 " in pool.run("cat", "/proc/net/tcp"), "the exporter's port")
    ad_of_example(pool, "collector")
    [gpu] = json.loads((pool.work / "node.json").read_text())["gpus"]
    assert (gpu["source"], gpu["metrics"]["gpu_utilization"]) == ("dcgm", pytest.approx(0.7))
    job = json.loads((pool.work / "jobs.json").read_text())
    assert (job["sources"]["cpu"], job["cpu"]["seconds"]) == ("ldms", pytest.approx(5.03, abs=0.01))
    assert re.search(r"dcgm +found\nldms +found", (pool.work / "collector.out").read_text())


def test_the_roofline_example_counts_its_loops(pool):
    pool.configure("")
    ad_of_example(pool, "roofline")
    points = {point["name"]: point for point in json.loads((pool.work / "roofline.json").read_text())["points"]}
    assert (points["triad"]["flops"], points["triad"]["bound"]) == (pytest.approx(32e6, rel=0.02), "memory")
    assert "What to try" in (pool.work / "roofline.err").read_text()


def test_an_apptainer_job_under_the_sites_wrapper_has_its_final_figures_in_history(pool):
    pool.configure("USER_JOB_WRAPPER = /lab/bin/crossjack-wrap\n")
    job = "universe = container\ncontainer_image = measure.sif\nshould_transfer_files = yes\noutput = load.out\n"
    job += "error = load.err\nexecutable = /lab/bin/load\ntransfer_executable = true\narguments = cpu 1\n"
    [ad] = pool.history(pool.submit(job))
    [(cpu, _)] = truths((pool.work / "load.out").read_text() + (pool.work / "load.err").read_text())
    assert (ad["ExitCode"], ad["WantContainer"], ad["ChirpCrossjackFinal"]) == (0, True, True)
    # Starting Apptainer and mounting the image are the job's work too.
    assert cpu - 0.05 <= ad["ChirpCrossjackCpuSeconds"] <= cpu + 1
    assert ad["ChirpCrossjackEnergyWattHours"] > 0 and "CO2" in ad["ChirpCrossjackSummary"]


def test_the_server_image_serves_without_root_and_can_load_libpq(images, tmp_path):
    write_key(tmp_path / "key")
    for path in (tmp_path, tmp_path / "key"):
        shutil.chown(path, 7470)
    save(tmp_path / "jobs", rows(42))
    script = """
        id -u && LD_PRELOAD=libpq.so.5 crossjack-server --version 2>&1 >/dev/null
        crossjack import jobs --data /var/lib/crossjack/server >&2
        (umask 077; crossjack-server token root >token)
        crossjack-server --key-file key --listen 127.0.0.1:0 2>log &
        until grep -q 'listening on' log; do kill -0 $!; sleep 0.1; done
        CROSSJACK_TOKEN_FILE=token crossjack job 42 --json --server "$(sed -n 's/.*listening on //p' log)" >job || true
        kill $! && wait $!
    """
    assert output_of(*images.command("buildah", "server", tmp_path, "sh", "-ec", script)) == "7470\n"
    assert json.loads((tmp_path / "job").read_text())["id"] == "42"
