"""One run of a command, bare or behind a prefix, in a session of its own, and what its surroundings see of it."""

import contextlib
import ctypes
import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

PYTHON = [sys.executable, "-IS"]
PATIENCE = 30


def state_of(pid):
    """'stopped', 'running' or 'gone'."""
    try:
        letter = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "gone"
    return {"T": "stopped", "Z": "gone", "X": "gone"}.get(letter, "running")


def state_once(state, pid):
    """The state, as soon as it is this one, or else at the end of our patience."""
    deadline = time.monotonic() + PATIENCE
    while (found := state_of(pid)) != state and time.monotonic() < deadline:
        time.sleep(0.005)
    return found


def family_of(pid):
    """It and its descendants, parents first."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            parents[int(stat.name)] = int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1])
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family


@contextlib.contextmanager
def held(pids):
    """Keeps these processes from running, by ptrace, so that no signal wakes them."""
    seize, interrupt, detach = 0x4206, 0x4207, 17
    ptrace = ctypes.CDLL(None).ptrace
    for pid in pids:
        assert ptrace(seize, pid, None, None) == ptrace(interrupt, pid, None, None) == 0
        os.waitpid(pid, 0)
    try:
        yield
    finally:
        for pid in pids:
            ptrace(detach, pid, None, None)


class Stream:
    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.text = ""

    def until(self, pattern):
        """The first match in what has not been taken yet, or None if the stream ends first."""
        while not (found := re.search(pattern, self.text)):
            assert select.select([self.descriptor], [], [], PATIENCE)[0], f"no '{pattern}' after '{self.text}'"
            if not (more := os.read(self.descriptor, 65536)):
                return None
            self.text += more.decode(errors="backslashreplace")
        self.text = self.text[found.end():]
        return found

    def line(self):
        found = self.until("(.*)\n")
        return found and found[1]

    def lines(self):
        return list(iter(self.line, None))


class Trial:
    """`placement` is 'member', of its caller's process group, or 'leader', of a session."""

    def __init__(self, prefix, place, env, placement):
        self.prefix = [str(word) for word in prefix]
        self.place = place
        self.options = {"cwd": place, "env": env, "start_new_session": True}
        self.placement = placement
        self.cleanup = contextlib.ExitStack()
        place.mkdir()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.cleanup.close()

    def spawn(self, command, **options):
        process = self.cleanup.enter_context(subprocess.Popen(command, **self.options, **options))
        self.cleanup.callback(lambda: process.poll() is None and self.kill_each(family_of(process.pid), signal.SIGKILL))
        return process

    @staticmethod
    def kill_each(pids, number):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def start(self, command, setup=""):
        """A command is a list of words, or a script for sh. `pid` is then the one that its caller knows."""
        words = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        reading, writing = os.pipe()
        self.cleanup.callback(os.close, reading)
        setup = "os.setsid()\n" * (self.placement == "leader") + setup
        with (self.place / "stderr").open("w") as errors:
            self.caller = self.spawn(
                [*PYTHON, Path(__file__).with_name("caller.py"), str(writing), setup, *self.prefix, *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                pass_fds=[writing],
                bufsize=0,
            )
        os.close(writing)
        self.events, self.output = Stream(reading), Stream(self.caller.stdout.fileno())
        self.pid = int(self.events.line())
        self.group = self.pid if self.placement == "leader" else self.caller.pid
        return self

    def finish(self):
        """The rest of its output, and of what its caller noticed."""
        self.caller.stdin.close()
        return self.output.lines() + self.events.lines()

    def open_shell(self):
        """An interactive bash on a pseudo-terminal, in which $W is the prefix."""
        outer, inner = os.openpty()
        self.cleanup.callback(os.close, outer)
        settings = [f"W={' '.join(self.prefix)}", "PS1=<$?>", "HISTFILE=/dev/null", "TERM=dumb", "LC_ALL=C"]
        bash = ["bash", "--norc", "--noediting", "-ib"]
        self.options["start_new_session"] = False  # setsid does that.
        self.spawn(["setsid", "--ctty", "env", *settings, *bash], stdin=inner, stdout=inner, stderr=inner)
        os.close(inner)
        self.screen = Stream(outer)
        self.screen.until("<0>")
        self.type("stty -echo\n", "<0>")

    def type(self, keys, until):
        os.write(self.screen.descriptor, keys.encode())
        return self.screen.until(until)[0]
