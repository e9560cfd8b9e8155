"""Each case runs bare, under `run`, under the wrapper and under its `--exec`, and must go the same way in all."""

import ctypes
import fcntl
import itertools
import os
import re
import resource
import shlex
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from stand_in_starter import Starter
from support import CLI, REPOSITORY, WRAP, need, output_of
from trial import PYTHON, Trial, family_of, held, state_once

WAYS = {"bare": [], "run": [CLI, "run", "--"], "wrapper": [WRAP, "--"], "exec": [WRAP, "--exec", "--"]}
BOTH = ("member", "leader")
CASES = []
RT = signal.SIGRTMIN + 1


def case(name, expected, steps, placements=("member",), differences=None):
    """`steps` takes a Trial, and returns what it saw. `differences` has what some ways see instead."""
    for placement in placements:
        wanted = {**dict.fromkeys(WAYS, expected), **(differences or {})}
        CASES.append(pytest.param(steps, placement, wanted, id=f"{name}, as a {placement}"))


def expecting(expected, placements=("member",)):
    return lambda steps: case(steps.__name__.replace("_", " "), expected, steps, placements) or steps


def running(command, setup=""):
    return lambda trial: trial.start(command, setup).finish()


def python(code):
    return [*PYTHON, "-uc", f"import fcntl, os, signal, sys\n{code}"]


# Signals

# It and its child tell of each signal. The last, sent to each by pid, comes after any that is passed on.
LISTENER = python("""
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
child = os.fork()
if child:
    print(os.getpid(), child)
while (heard := signal.sigwaitinfo(signal.valid_signals())).si_signo != signal.SIGRTMAX:
    value = f" with {heard.si_status}" * (heard.si_code == -1)
    os.write(1, f"{'' if child else 'child '}{heard.si_signo}{value}\\n".encode())
if child:
    os.kill(child, signal.SIGRTMAX)
    os.wait()
""")


def listen(trial):
    return [int(pid) for pid in trial.start(LISTENER).output.line().split()]


def all_heard(trial, so_far=()):
    os.kill(trial.pid, signal.SIGRTMAX)
    return sorted([*so_far, *trial.output.lines()])


CATCHABLE = sorted(set(range(1, 32)) - {signal.SIGKILL, signal.SIGSTOP}) + [signal.SIGRTMIN, signal.SIGRTMAX - 1]


@expecting(sorted(map(str, map(int, CATCHABLE))), BOTH)
def each_signal_to_the_pid(trial):
    listen(trial)
    return all_heard(trial, [os.kill(trial.pid, number) or trial.output.line() for number in CATCHABLE])


@expecting([f"{RT} with {value}" for value in range(1, 51)])
def queued_signals_keep_their_number_order_and_values(trial):
    listen(trial)
    for value in range(1, 51):
        ctypes.CDLL(None).sigqueue(trial.pid, RT, ctypes.c_void_p(value))
    os.kill(trial.pid, signal.SIGRTMAX)
    return trial.output.lines()


SOME = [signal.SIGHUP, signal.SIGINT, signal.SIGSEGV, signal.SIGTERM, signal.SIGTSTP, signal.SIGCONT, RT]
ONCE_EACH = sorted(f"{who}{int(number)}" for who in ("", "child ") for number in SOME)


def hearing(send):
    def steps(trial):
        listen(trial)
        heard = []
        for number in SOME:
            send(trial, number)
            heard += [trial.output.line(), trial.output.line()]
        return all_heard(trial, heard)

    return steps


case("signals to the group", ONCE_EACH, hearing(lambda trial, number: os.killpg(trial.group, number)), BOTH)
# Parents come last, so that a pause of this test's cannot pass for the end of the round.
case("signals to each process", ONCE_EACH, hearing(lambda t, n: t.kill_each(family_of(t.pid)[::-1], n)), BOTH)


def overtaking(first, second):
    """The kernel discards the first while it is pending, as it is for a witness that waits for a CPU."""

    def steps(trial):
        listen(trial)
        heard = []
        witnesses = [pid for pid in family_of(trial.pid) if b"witness" in Path(f"/proc/{pid}/comm").read_bytes()]
        with held(witnesses):
            for number in (first, second):
                os.killpg(trial.group, number)
                heard += [trial.output.line(), trial.output.line()]
                time.sleep(0.05)
        return all_heard(trial, heard)

    return steps


for pair in itertools.permutations((signal.SIGTSTP, signal.SIGCONT)):
    once_each = sorted(f"{who}{int(number)}" for who in ("", "child ") for number in pair)
    case(f"{pair[0].name} and at once {pair[1].name} to the group", once_each, overtaking(*pair))


@expecting([f"{RT}"] * 6 + [f"child {RT}"] * 3, BOTH)
def one_signal_to_the_pid_and_to_the_group_by_turns(trial):
    listen(trial)
    for _ in range(3):
        os.kill(trial.pid, RT)
        os.killpg(trial.group, RT)
    return all_heard(trial)


@expecting(["15"], BOTH)
def a_signal_to_all_that_are_named_crossjack(trial):
    listen(trial)
    named = [pid for pid in family_of(trial.pid) if b"crossjack" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    trial.kill_each(named or [trial.pid], signal.SIGTERM)
    return all_heard(trial, [trial.output.line()])


def signalling_the_parent(script):
    return lambda trial: [trial.start(script).events.line(), *trial.finish()]


TO_PARENT = ["got 10", "alive", "ended 0"]
case("a signal to its parent", TO_PARENT, signalling_the_parent("kill -USR1 $PPID; cat; echo alive"), BOTH)
case("its child's signal to that parent", TO_PARENT, signalling_the_parent("(kill -USR1 $PPID; cat); echo alive"))
case("a signal to its parent as it ends", ["got 15", "ended 0"], running("kill $PPID"))
case("a signal to its own group", ["heard", "got 10", "ended 0"], running("trap 'echo heard' USR1; kill -USR1 0"))
case("a signal to the group of its pid", ["ended -15"], running("kill -- -$$"), ["leader"])


def killing(send, of_child):
    def steps(trial):
        command, child = listen(trial)
        send(trial.pid, signal.SIGKILL)
        seen = [trial.events.line(), state_once("gone", command), state_once(of_child, child)]
        if seen[-1] != "gone":
            os.kill(child, signal.SIGRTMAX)
        return seen + trial.output.lines()

    return steps


case("SIGKILL to the pid", ["ended -9", "gone", "running"], killing(os.kill, "running"), BOTH)
case("SIGKILL to the group", ["ended -9", "gone", "gone"], killing(os.killpg, "gone"), ["leader"])


def stopping(stop, resume):
    """Each of them is sent to the 'pid' that the caller knows, the command's 'own', or the 'group'."""

    def steps(trial):
        command, child = listen(trial)
        target = {"pid": trial.pid, "own": command, "group": -trial.group}
        seen = []
        for _ in range(2):
            os.kill(target[stop], signal.SIGSTOP)
            seen += [state_once("stopped", pid) for pid in (trial.pid, command, child if stop == "group" else command)]
            os.kill(target[resume], signal.SIGCONT)
            resumed = trial.pid, command, child if resume == "group" else command
            seen += [state_once("running", pid) for pid in resumed]
            trial.output.until("(?m)^18\n")
            os.kill(trial.pid, RT)
            trial.output.until(f"(?m)^{RT}\n")
        trial.kill_each([child, trial.caller.pid], signal.SIGCONT)
        return seen, [line for line in all_heard(trial) if line in ("18", str(RT))]

    return steps


for pair in ("pid pid", "own own", "own pid", "pid group", "group group", "group pid"):
    expected = (["stopped"] * 3 + ["running"] * 3) * 2, []
    case("SIGSTOP to {}, SIGCONT to {}".format(*pair.split()), expected, stopping(*pair.split()), BOTH)


@expecting(["stopped by 19", "ended -9"], BOTH)
def killed_while_it_has_stopped_itself(trial):
    command = int(trial.start("echo $$; kill -STOP $$").output.line())
    stop = trial.events.line()
    os.kill(command, signal.SIGKILL)
    return [stop, *trial.finish()]


for number in (signal.SIGHUP, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE, signal.SIGTERM, RT):
    case(f"death by signal {int(number)}", [f"ended -{int(number)}"], running(f"ulimit -c 0; kill -{int(number)} $$"))
case("an exit status", ["ended 143"], running("exit 143"))


@expecting({"ShdPnd": 0x200, "SigBlk": 0x10600, "SigIgn": 0x11001})
def ignored_blocked_and_pending_signals(trial):
    """glibc's own signals, 32 and 33, are ignored in whatever `make` starts, and it lets nobody reset them."""
    setup = (
        "for each in SIGHUP, SIGPIPE, SIGCHLD: signal(each, SIG_IGN)\n"
        "pthread_sigmask(SIG_BLOCK, [SIGUSR1, SIGSEGV, SIGCHLD]); os.kill(os.getpid(), SIGUSR1)\n"
        "os.write(1, open('/proc/self/status', 'rb').read())"
    )
    status = "\n".join(trial.start(["/bin/cat", "/proc/self/status"], setup).finish())
    masks = re.findall(r"(?m)^(ShdPnd|SigBlk|SigIgn):\t(\w+)$", status)
    before, after = masks[:3], masks[3:]
    assert after == before
    return {name: int(bits, 16) & ~(0b11 << 31) for name, bits in after}


case(
    "no SIGCHLD of ours",
    ["set()", "ended 0"],
    running(python("print(signal.sigpending())"), "pthread_sigmask(SIG_BLOCK, [SIGCHLD])"),
)
case("an alarm", ["ended -14"], running(["/bin/sleep", "20"], "setitimer(ITIMER_REAL, 0.2)"))
case(
    "timers",
    ["[100, 200, 300]", "ended 0"],
    running(
        python("print([round(signal.getitimer(kind)[0] / 100) * 100 for kind in range(3)])"),
        "for kind in range(3): setitimer(kind, 100 * (kind + 1))",
    ),
)

# Descriptors


@expecting([None, "ended 0"], BOTH)
def stdout_closed_early(trial):
    return [trial.start("exec >&-; read line; true").output.line(), *trial.finish()]


@expecting("broken pipe")
def stdin_closed_early(trial):
    trial.start("exec <&-; echo closed; exec sleep 60").output.line()
    try:
        return trial.caller.stdin.write(b"x")
    except BrokenPipeError:
        return "broken pipe"


def holding(lock):
    def is_held(path):
        with path.open("w") as file:
            try:
                getattr(fcntl, lock)(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                return True
        return False

    def steps(trial):
        opening = "first = os.open('lock', os.O_CREAT | os.O_RDWR); os.dup2(first, 9); os.close(first)"
        setup = f"{opening}; fcntl.{lock}(9, fcntl.LOCK_EX)"
        trial.start("echo held; read line; exec 9>&-; echo closed; read line", setup).output.line()
        before = is_held(trial.place / "lock")
        trial.caller.stdin.write(b"\n")
        trial.output.line()
        return before, is_held(trial.place / "lock")

    return steps


case("a flock that it frees", (True, False), holding("flock"), BOTH)
case("a POSIX lock that it frees", (True, False), holding("lockf"))

LIST_DESCRIPTORS = python("""
found = [n for n in range(1000) if os.path.exists(f'/proc/self/fd/{n}')]
os.write(900, f'{found}\\n'.encode())
""")
for closed in ([], [0], [1], [2], [0, 1, 2]):
    left = [number for number in (0, 1, 2, 900) if number not in closed]
    setup = f"os.dup2(1, 900)\nfor each in {closed}: os.close(each)"
    case(f"descriptors {left}", [str(left), "ended 0"], running(LIST_DESCRIPTORS, setup))

# Limits and surroundings


def limit(name, value):
    return f"setrlimit(RLIMIT_{name}, ({value}, {value}))"


def in_little_address_space(trial):
    if "libasan" in output_of("ldd", WRAP):
        pytest.skip("AddressSanitizer maps terabytes")
    return trial.start("sleep 0.1; ulimit -v", limit("AS", 100 << 20)).finish()


for count in (5, 8, 16, 20):
    case(f"{count} open files", [str(count), "ended 0"], running("ulimit -n", limit("NOFILE", count)))
case("a soft limit of 5 files", ["5", "ended 0"], running("ulimit -n", "setrlimit(RLIMIT_NOFILE, (5, 500))"))
case("no file size", ["ended 3"], running("exit 3", limit("FSIZE", 0)))
case("beyond the file size", ["ended -25"], running("ulimit -c 0; echo x >file", limit("FSIZE", 0)))
case("a small stack", ["256", "ended 0"], running("ulimit -s", limit("STACK", 256 << 10)))
case("little address space", ["102400", "ended 0"], in_little_address_space)
case("a limit on CPU time", ["1", "ended 0"], running("ulimit -t", limit("CPU", 1)))
# Root has no limit on processes. No account has these numbers, so each trial counts only its own.
AS_A_USER = "os.getuid() or os.setuid(2_000_000_000 + os.getpid())\n"
for count in (1, 2, 3, 4):
    case(f"{count} processes", ["ran", "ended 0"], running("echo ran", AS_A_USER + limit("NPROC", count)), BOTH)
case(
    "umask, nice, CPUs and directory",
    ["0o27 19 1 /usr", "ended 0"],
    running(
        python("print(oct(os.umask(0)), os.nice(0), len(os.sched_getaffinity(0)), os.getcwd())"),
        "os.umask(0o27); os.nice(40); os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); os.chdir('/usr')",
    ),
)
case(
    "arguments",
    ["[][a b][--help][--][-h][\\xff]", "ended 0"],
    running(["/usr/bin/printf", "[%s]" * 6 + "\\n", "", "a b", "--help", "--", "-h", b"\xff"]),
)
case("its own name", ["/bin/../bin/sh", "ended 0"], running(["/bin/../bin/sh", "-c", "echo $0"]))


@expecting(["A=1", "EMPTY=", "LC_ALL=nonsense", "B=two", "lines", "ended 0"])
def environment(trial):
    setup = (
        "for name in [*os.environ]: name.startswith('_CONDOR_') or os.environ.pop(name)\n"
        "os.environ.update(A='1', EMPTY='', LC_ALL='nonsense', B='two\\nlines')"
    )
    return [line for line in trial.start(["/usr/bin/env"], setup).finish() if not line.startswith("_CONDOR_")]


# Job control. Each step is what to type, and what must then appear.


def at_a_terminal(name, *steps):
    def typing(trial):
        trial.open_shell()
        return [trial.type(keys, re.escape(reply)) for keys, reply in steps]

    case(name, [reply for _, reply in steps], typing, ["shell's job"])


READER = "sh -c 'echo ready; read line; echo got $line; exit 3'"


def one_liner(code):
    return shlex.join([*PYTHON, "-uc", f"import os, signal, time; {code}"])


COUNTER = one_liner("signal.pthread_sigmask(0, [2, 3]); print('ready'); [print(signal.sigwait([2, 3])) for _ in 'ab']")
FOREGROUND_READER = one_liner(
    "print('ready'); any(time.sleep(0.01) or os.tcgetpgrp(0) == os.getpgrp() for _ in range(9999)); "
    "print('got', input())"
)
READ, FG, CTRL_C, CTRL_Z = ("text\n", "got text"), ("fg\n", "sh -c"), ("\x03", "<130>"), ("\x1a", "<148>")


def killed_at_a_terminal(start):
    def steps(trial):
        trial.open_shell()
        trial.type(*start)
        trial.type(*CTRL_Z)
        return state_once("gone", int(trial.type("echo first $(jobs -p); kill %1\n", r"first \d+\s").split()[1]))

    return steps


for name, tail in (("", ""), (" in a pipeline", " | cat")):
    start = (f"set -o pipefail; $W {READER}{tail}\n", "ready")
    at_a_terminal(f"Ctrl-C{name}", start, CTRL_C)
    at_a_terminal(f"Ctrl-Z and fg{name}", start, CTRL_Z, FG, READ, ("", "<3>"))
    at_a_terminal(f"Ctrl-Z, bg and reading{name}", start, CTRL_Z, ("bg; wait %1\n", "<149>"), FG, READ)
    case(f"Ctrl-Z and kill{name}", "gone", killed_at_a_terminal(start), ["shell's job"])
    sleeper = f"$W timeout 60 sh -c 'echo ready; exec sleep 60'{tail}\n"
    at_a_terminal(f"Ctrl-C under timeout{name}", (sleeper, "ready"), CTRL_C)
at_a_terminal("each key once", (f"$W {COUNTER}\n", "ready"), ("\x03", "2"), ("\x1c", "3"), ("", "<0>"))
for name, status in (("STOP", 147), ("TSTP", 148)):
    stopper = f"$W sh -c 'kill -{name} $$; read line; echo got $line'\n"
    at_a_terminal(f"it sends itself {name}", (stopper, f"<{status}>"), FG, READ)
at_a_terminal("reading in the background", (f"$W {READER} &\n", "Stopped"), FG, READ, ("", "<3>"))
at_a_terminal(
    "writing in the background", ("stty tostop; $W echo writ''ten &\n", "Stopped"), ("fg\n", "written"), ("", "<0>")
)
at_a_terminal("fg of a running job", (f"$W {FOREGROUND_READER} &\n", "ready"), ("fg\n", "import"), READ)
at_a_terminal("reading under timeout", (f"$W timeout 60 {READER}\n", "ready"), READ, ("", "<3>"))
PAGER = "sh -c 'head -1; head -1 /dev/tty'"
at_a_terminal("a pager", (f"$W sh -c 'echo ready; exec sleep 60' | {PAGER}\n", "ready"), ("text\n", "text"))
at_a_terminal("killing the group of its pid", ("$W sh -c 'sleep 60 & kill -- -$$; wait'\n", "<143>"))
at_a_terminal("Ctrl-C ends a loop", (f"for i in 1 2; do $W {READER}; done\n", "ready"), CTRL_C)
INNER_SHELL = ("$W bash --norc --noediting\n", "<0>")
at_a_terminal("a shell of its own", INNER_SHELL, (f"{READER}\n", "ready"), CTRL_Z, FG, READ, ("exit 5\n", "<5>"))

# What no parent can hide. Each is named as its row of the manual begins.

UNAVOIDABLE = []


def unavoidable(name, expected, steps, instead, ways=("run", "wrapper"), placements=("member",)):
    UNAVOIDABLE.append(name)
    case(name, expected, steps, placements, dict.fromkeys(ways, instead))


def knows_its_pids(trial):
    own, parent = trial.start("echo $$ $PPID").output.line().split()
    return int(own) == trial.pid, int(parent) == trial.caller.pid


def sender_is_known(trial):
    trial.start(python("signal.pthread_sigmask(0, [10]); print(); print(signal.sigwaitinfo([10]).si_pid)"))
    trial.output.line()
    os.kill(trial.pid, signal.SIGUSR1)
    return int(trial.output.line()) == os.getpid()


def takes_a_new_limit(trial):
    trial.start("echo ready; read line; ulimit -n", limit("NOFILE", 100)).output.line()
    resource.prlimit(trial.pid, resource.RLIMIT_NOFILE, (99, 99))
    return trial.finish()[0]


def dumps_core(trial):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if "/" in pattern or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        pytest.skip("core files would not stay in this test's directory")
    events = trial.start("ulimit -c $(ulimit -Hc); kill -SEGV $$").finish()
    return events, len({*trial.place.iterdir()} - {trial.place / "stderr"})


def holds_stderr(trial):
    code = "os.close(2); signal.pthread_sigmask(0, [10]); print(); signal.sigwait([10]); print(); sys.stdin.read()"
    trial.start(python(code)).output.line()
    os.kill(trial.pid, signal.SIGUSR1)  # Once that has been passed on, the start is over.
    trial.output.line()
    return os.path.realpath(f"/proc/{trial.pid}/fd/2").endswith("stderr")


def forks_at_its_limit(trial):
    need(os.getuid() == 0, "root, to count one trial's processes")
    return trial.start("/bin/true; exit", AS_A_USER + limit("NPROC", 3)).finish()


def leads_a_pipeline(trial):
    trial.open_shell()
    # The report quotes the command, and may reach the screen before what `cat` writes.
    answer = trial.type("$W sh -c 'kill -0 -$$; echo status $?' | cat\n", r"status \d")
    return "leader" if answer == "status 0" else "member"


unavoidable("Its pid", (True, True), knows_its_pids, (False, False))
unavoidable("A tool that takes the pid", "99", takes_a_new_limit, "100")
unavoidable("A signal's sender", True, sender_is_known, False)
unavoidable("SIGKILL and SIGSTOP to its parent", [], running("kill -KILL $PPID"), ["ended -9"])
unavoidable("The flag for a core dump", (["ended -11 with a core"], 1), dumps_core, (["ended -11"], 1))
unavoidable("Closing stderr", False, holds_stderr, True, ["run"])
unavoidable("The first command of a pipeline", "leader", leads_a_pipeline, "member", placements=["shell's job"])
unavoidable("Limits", ["ended 0"], forks_at_its_limit, ["ended 2"])


@pytest.fixture(scope="module")
def starter():
    with tempfile.TemporaryDirectory() as place, Starter(Path(place, "sandbox")) as started:
        Path(place).chmod(0o755)
        yield started


@pytest.mark.parametrize("steps, placement, wanted", CASES)
def test_it_goes_as_it_does_bare(starter, tmp_path, steps, placement, wanted):
    def seen(way):
        with Trial(WAYS[way], tmp_path / way, starter.env, placement) as trial:
            return steps(trial)

    with ThreadPoolExecutor(len(WAYS)) as pool:
        assert dict(zip(WAYS, pool.map(seen, WAYS))) == wanted


def test_the_manual_lists_the_differences():
    section = (REPOSITORY / "docs/users/run.md").read_text().partition("## What differs")[2].partition("\n## ")[0]
    assert re.findall(r"^\| ([^|]+) \|", section, re.M)[1:] == UNAVOIDABLE
