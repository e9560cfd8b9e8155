"""The agent beside live Slurm on cgroup v2, in an emulated machine with Debian's kernel."""

import base64
import re
import shutil
from pathlib import Path

import pytest
from stand_in_gpus import Card, Gpus
from stand_in_site import Site
from support import AGENT, BUILD, LOAD, MIB, SERVER, memory_like, output_of, run

PLUGINS = (
    "libslurmfull auth_munge cred_munge *_none *cgroup* select_* sched_* priority_basic route_default task_affinity "
    "launch_slurm prep_script hash_* gres_gpu gpu_generic serializer_*"
).split()
PROGRAMS = "slurmd slurmctld slurmstepd munged sbatch srun squeue sinfo scontrol".split()
FILES = {
    "etc/passwd": "root:x:0:0::/:/bin/sh alice:x:2001:2001::/tmp:/bin/sh nobody:x:65534:65534::/:/bin/sh",
    "etc/group": "root:x:0: alice:x:2001:",
    "etc/hosts": "127.0.0.1\tlocalhost 10.77.0.11\tn1",
    "etc/slurm/cgroup.conf": "CgroupPlugin=cgroup/v2 IgnoreSystemd=yes ConstrainCores=yes ConstrainRAMSpace=yes "
    "ConstrainSwapSpace=yes ConstrainDevices=yes",
    "etc/slurm/gres.conf": "Name=gpu\tFile=/dev/nvidia[0-1]",
    "etc/slurm/slurm.conf": "ClusterName=lab SlurmctldHost=n1 StateSaveLocation=/var/spool/ctld "
    "SlurmdSpoolDir=/var/spool/d SlurmdLogFile=/out/slurmd.log SlurmctldLogFile=/out/slurmctld.log "
    "ProctrackType=proctrack/cgroup SlurmctldPort=16817 SlurmdPort=16818 SrunPortRange=16830-16899 "
    "TaskPlugin=task/cgroup,task/affinity JobAcctGatherType=jobacct_gather/cgroup SelectType=select/cons_tres "
    "SelectTypeParameters=CR_Core_Memory PrologFlags=Contain MessageTimeout=60 MailProg=/bin/true MinJobAge=3600 "
    "TaskEpilog=/bin/witness SchedulerParameters=sched_interval=1,batch_sched_delay=0 "
    "GresTypes=gpu NodeName=n1\tCPUs=2\tRealMemory=800\tGres=gpu:2 PartitionName=p\tNodes=n1\tDefault=YES",
}
# The kernel's own count for the job, as each task ends.
WITNESS = """#!/bin/sh
/bin/head -1 /sys/fs/cgroup/system.slice/*scope/job_$SLURM_JOB_ID/cpu.stat >>/out/witness-$SLURM_JOB_ID
"""
# On v2 the job's counter also has slurmstepd's clean-up after each step, which is slow under emulation.
CLEAN_UP_SECONDS = 0.5


def kernel():
    """Unpacked from Debian's package, which is not installed: that would change how this machine boots."""
    place = BUILD / "kernel"
    if not list(place.glob("boot/vmlinuz-*")):
        place.mkdir(exist_ok=True)
        package = re.search(r"Depends: (\S+)", output_of("apt-cache", "depends", "linux-image-cloud-amd64"))[1]
        output_of("apt-get", "download", package, cwd=place, timeout=600)
        output_of("dpkg-deb", "--extract", next(place.glob("*.deb")), place)
    return next(place.glob("boot/vmlinuz-*"))


def make_root(root):
    for directory in "bin proc sys dev tmp out run/munge etc/slurm var/spool/ctld var/spool/d".split():
        (root / directory).mkdir(parents=True)
    plugins = Path("/usr/lib/x86_64-linux-gnu/slurm-wlm")
    slurm = [path for name in PLUGINS for path in plugins.glob(name + ".so") if "cray" not in path.name]
    slurm += [shutil.which(name, path="/usr/sbin:/usr/bin") for name in PROGRAMS]
    for path in {*map(str, slurm), *re.findall(r"(/\S+) \(0x", run("ldd", *slurm, AGENT, SERVER).stdout)}:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    for program in (AGENT, SERVER, LOAD, "/bin/busybox"):
        shutil.copy(program, root / "bin")
    for path, lines in FILES.items():
        (root / path).write_text(lines.replace(" ", "\n") + "\n")
    Gpus(root / "gpus", Card("GPU-minor-1", 1), Card("GPU-minor-0", 0))
    (root / "bin/witness").write_text(WITNESS)
    shutil.copy(Path(__file__).with_name("guest.sh"), root / "init")
    for path, mode in ((".", 0o755), ("init", 0o755), ("bin/witness", 0o755), ("tmp", 0o1777), ("out", 0o1777)):
        (root / path).chmod(mode)


def records(scontrol):
    for line in scontrol.splitlines():
        job = dict(re.findall(r"(?:^| )(\w+)=(\S*)", line))
        yield {
            "JobID": job["JobId"], "JobIDRaw": job["JobId"], "Cluster": "lab", "User": "alice", "NodeList": "n1",
            "Submit": job["SubmitTime"], "Start": job["StartTime"], "End": job["EndTime"], "NCPUS": job["NumCPUs"],
            "ElapsedRaw": int(job["EndTime"]) - int(job["StartTime"]), "AllocTRES": job["TRES"],
            "State": job["JobState"],
        }  # fmt: skip


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    place = tmp_path_factory.mktemp("guest")
    make_root(place / "root")
    output_of("sh", "-c", "find . | cpio -o -H newc -R 0:0 --quiet >../initrd", cwd=place / "root")
    output_of(
        "qemu-system-x86_64", "-accel", "tcg", "-m", 1536, "-smp", 2, "-nic", "none", "-display", "none",
        "-monitor", "none", "-no-reboot", "-serial", "file:console.log", "-serial", "file:out.base64",
        "-kernel", kernel(), "-initrd", "initrd", "-append", "console=ttyS0 quiet panic=-1", cwd=place, timeout=600,
    )  # fmt: skip
    (place / "out.tar.gz").write_bytes(base64.b64decode((place / "out.base64").read_bytes()))
    assert run("tar", "xzf", "out.tar.gz", cwd=place).returncode == 0, (place / "console.log").read_text()
    site = Site(place, list(records((place / "jobs.txt").read_text())))
    site.start_server()
    yield place, {id: site.get(f"/api/v1/jobs/lab/{id}", "alice")[1] for id in range(1, 7)}
    site.stop()


@pytest.mark.parametrize("id", range(1, 7))
def test_cpu_time_is_the_kernels(guest, id):
    place, jobs = guest
    counted = max(int(line.split()[1]) for line in (place / f"witness-{id}").read_text().splitlines()) / 1e6
    assert counted <= jobs[id]["cpu"]["seconds"] < counted + CLEAN_UP_SECONDS
    assert jobs[id]["coverage"] > 0.9


def test_steps(guest):
    steps = {step["name"]: step["cpu"]["seconds"] for step in guest[1][1]["steps"]}
    assert sorted(steps) == ["0", "1", "batch", "extern"]
    assert 2 < steps["0"] < 3 and 1 < steps["1"] < 2
    assert sum(steps.values()) == pytest.approx(guest[1][1]["cpu"]["seconds"], abs=CLEAN_UP_SECONDS)


def test_memory(guest):
    jobs = guest[1]
    assert jobs[2]["memory"]["peak_bytes"] == memory_like(100 * MIB)
    assert jobs[3]["memory"]["peak_bytes"] == memory_like(50 * MIB)  # A file in tmpfs.
    assert jobs[4]["memory"]["peak_bytes"] == memory_like(150 * MIB)  # A spike.
    assert jobs[5]["memory"]["oom_kills"] == 1


def test_the_kernel_tells_whose_a_gpu_is(guest):
    cards = {id: [(x["uuid"], x["evidence"], x["utilization"]) for x in job["gpus"]] for id, job in guest[1].items()}
    assert cards == {1: [], 2: [], 3: [], 4: [("GPU-minor-0", "cgroup", 0)], 5: [], 6: []}


def test_io_and_pressure(guest):
    assert guest[1][3]["io"]["write_bytes"] == pytest.approx(50 * MIB, rel=0.02)
    assert guest[1][1]["metrics"]["cpu_stall_seconds"]["value"] > 0
