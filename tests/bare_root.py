"""A root file system with nothing but glibc 2.28, where a plain user has unpacked the archive of `make portable`."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from support import BUILD, need, output_of, run

TRIPLE = f"{os.uname().machine}-conda-linux-gnu"
GLIBC = BUILD / "compiler" / TRIPLE / "sysroot/lib64"
PACKAGES = BUILD.parent / "packages"
UID = 4321  # Only the bare root knows this user, as ann.
MOUNTS = 'for place in dev proc sys; do mount --rbind /$place "$0/$place"; done; exec "$@"'


def unpack_archive(place):
    """Returns the one folder that the archive has."""
    version = output_of(BUILD / "bin/crossjack", "--version").split()[-1]
    name = f"crossjack-{version}-linux-{os.uname().machine}"
    place.mkdir(parents=True, exist_ok=True)
    output_of("tar", "-xzf", PACKAGES / f"{name}.tar.gz", "-C", place)
    assert os.listdir(place) == [name]
    return place / name


class BareRoot:
    """Paths in commands are as the programs see them, and `home` is ann's home as the tests see it."""

    def __init__(self, place):
        need(os.geteuid() == 0, "root, to enter another root file system")
        self.place, self.home = place, place / "home/ann"
        shutil.copytree(GLIBC, place / "lib64", symlinks=True, ignore=shutil.ignore_patterns("*.a", "*.o"))
        for name in ("dev", "proc", "sys", "etc", "run", "tmp", "home/ann/bin"):
            (place / name).mkdir(parents=True)
        (place / "lib").symlink_to("lib64")
        (place / "etc/passwd").write_text(f"root:x:0:0::/:\nann:x:{UID}:{UID}::/home/ann:\n")
        (place / "etc/nsswitch.conf").write_text("passwd: files\nhosts: files\n")
        place.chmod(0o755)
        (place / "tmp").chmod(0o1777)
        os.chown(self.home, UID, UID)
        # The folder has a space in its name, and the programs are reached through links.
        for program in (unpack_archive(self.home / "my tools") / "bin").iterdir():
            (self.home / "bin" / program.name).symlink_to(self.inside(program))

    def inside(self, path):
        return f"/{path.relative_to(self.place)}"

    def add_file(self, path, content, mode=0o644):
        file = self.place / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        file.chmod(mode)
        os.chown(file, UID, UID)
        return path

    def compile(self, name, source, *flags):
        static = "-static-libstdc++", "-static-libgcc", "-pthread"
        compiler = BUILD / f"compiler/bin/{TRIPLE}-g++"
        output_of(compiler, "-std=c++20", "-O1", source, *static, *flags, "-o", self.home / "bin" / name, timeout=600)
        return f"/home/ann/bin/{name}"

    def command(self, *words, env=None):
        settings = {"PATH": "/home/ann/bin", "HOME": "/home/ann", **(env or {})}
        user = shutil.which("unshare"), f"--root={self.place}", "--wd=/home/ann", f"--setuid={UID}", f"--setgid={UID}"
        environment = "env", "-i", *(f"{name}={value}" for name, value in settings.items())
        mounted = "unshare", "--mount", "sh", "-ec", MOUNTS, self.place
        return [str(word) for word in (*mounted, *environment, *user, *words)]

    def run(self, *words, env=None):
        return run(*self.command(*words, env=env), timeout=600)

    def output_of(self, *words, env=None):
        return output_of(*self.command(*words, env=env), timeout=600)

    @contextmanager
    def running(self, *words, **options):
        """Yields the file that has the program's log."""
        log = self.place / f"{words[0]}.log"
        with log.open("w") as errors, subprocess.Popen(self.command(*words), stderr=errors, **options) as process:
            try:
                yield log
            finally:
                process.terminate()
        assert process.returncode == 0, log.read_text()
