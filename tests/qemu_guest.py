"""Emulated machines that boot the disk of qemu/make-image.sh. They reach each other, and nothing else."""

import os
import platform
import shlex
import shutil
import subprocess
import time

from services import free_port
from support import BUILD, REPOSITORY, need, output_of, run, wait_for

MAKE_IMAGE = REPOSITORY / "tests/qemu/make-image.sh"
PATIENCE = 900  # Seconds for any one thing, since emulation on a busy machine is very slow.
KERNEL_OPTIONS = "root=/dev/vda rw console=ttyS0 quiet mitigations=off no_timer_check init_on_alloc=0 norandmaps"
HOSTS = {"monitor": {"mac": "01", "peer": "n1", "cpus": 1}, "n1": {"mac": "11", "peer": "monitor", "cpus": 2}}


def image_of(suite):
    """It is kept under build/, and made again when its script changes."""
    tools = all(shutil.which(name) for name in ("qemu-system-x86_64", "debootstrap", "mke2fs", "ssh"))
    need(os.geteuid() == 0 and platform.machine() == "x86_64" and tools, "root, x86-64, QEMU, debootstrap and ssh")
    place = BUILD / "site" / suite
    made_by = place / "made-by"
    if not made_by.exists() or made_by.read_bytes() != MAKE_IMAGE.read_bytes():
        output_of(MAKE_IMAGE, suite, place, timeout=4 * PATIENCE)
        shutil.copyfile(MAKE_IMAGE, made_by)
    return place


class Guest:
    """Its /home is `place`/home. What it writes to its disk outlasts a reboot, and ends with it."""

    def __init__(self, name, image, place):
        self.name, self.image, self.place = name, image, place
        self.port = free_port()
        self.process = None

    def start(self):
        host = HOSTS[self.name]
        with (self.place / f"{self.name}.qemu.log").open("w") as log:
            self.process = subprocess.Popen([
                "nice", "-n", "10", "qemu-system-x86_64", "-accel", "tcg", "-m", "1536", "-smp", str(host["cpus"]),
                "-nodefaults", "-display", "none", "-serial", f"file:{self.name}.console.log",
                "-kernel", self.image / "vmlinuz", "-initrd", self.image / "initrd",
                "-append", f"{KERNEL_OPTIONS} systemd.hostname={self.name}",
                "-drive", f"file={self.image}/disk,format=raw,if=virtio,snapshot=on",
                "-virtfs", "local,path=home,mount_tag=home,security_model=passthrough",
                "-device", "virtio-rng-pci", "-device", "ipmi-bmc-sim,id=bmc", "-device", "isa-ipmi-kcs,bmc=bmc",
                # The cable between the two hosts.
                "-netdev", f"dgram,id=site,local.type=unix,local.path={self.name}.net,"
                           f"remote.type=unix,remote.path={host['peer']}.net",
                "-device", f"virtio-net-pci,netdev=site,romfile=,mac=52:54:00:00:00:{host['mac']}",
                # The test's way in. With `restrict`, the guest cannot connect out by it.
                "-netdev", f"user,id=test,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self.port}-:22",
                "-device", "virtio-net-pci,netdev=test,romfile=,mac=52:54:00:00:00:ff",
            ], cwd=self.place, stdin=subprocess.DEVNULL, stdout=log, stderr=log)  # fmt: skip

    def stop(self):
        self.hang_up()
        self.process.kill()
        self.process.wait()

    def ssh(self, *arguments):
        options = {
            "IdentityFile": self.image / "key", "UserKnownHostsFile": self.image / "tree/root/.ssh/known_hosts",
            "ControlMaster": "auto", "ControlPath": self.place / f"{self.name}.ssh", "ControlPersist": "yes",
            "BatchMode": "yes", "ConnectTimeout": 60, "ServerAliveInterval": 60, "Port": self.port,
        }  # fmt: skip
        return ["ssh", "-F", "none", *(f"-o{key}={value}" for key, value in options.items()), "127.0.0.1", *arguments]

    def hang_up(self):
        run(*self.ssh("-O", "exit"))

    def attempt(self, script, user="root", input=""):
        command = ("bash", "-ec", script) if user == "root" else ("runuser", "-l", user, "-c", f"set -e\n{script}")
        result = run(*self.ssh(shlex.join(command)), input=input, timeout=PATIENCE)
        with (self.place / "commands.log").open("a") as log:
            log.write(f"{time.strftime('%T')} {user}@{self.name}: {script}\n{result.stdout}{result.stderr}")
        return result

    def shell(self, script, **options):
        result = self.attempt(script, **options)
        assert result.returncode == 0, f"on {self.name}: {script}\n{result.stdout}{result.stderr}"
        return result.stdout

    def write(self, path, text, mode="644"):
        self.shell(f"install -D -m {mode} /dev/stdin {path}", input=text)

    def wait_until(self, condition):
        """`condition` is a command, which the guest tries again and again."""
        self.shell(f"until {condition}; do sleep 3; done")

    def wait_for_boot(self, unlike=""):
        """Returns the boot's id."""

        def new_boot():
            assert self.process.poll() is None, (self.place / f"{self.name}.qemu.log").read_text()
            time.sleep(3)
            boot = self.attempt("cat /proc/sys/kernel/random/boot_id").stdout
            return boot != unlike and boot

        boot = wait_for(new_boot, f"{self.name} to boot", PATIENCE)
        self.attempt("systemctl is-system-running --wait")
        return boot

    def reboot(self, command):
        before = self.wait_for_boot()
        self.shell(f"systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1ms sh -c '{command}'")
        self.hang_up()
        self.wait_for_boot(unlike=before)
