"""A busy site, and the faults that a seed deals it.

A seed fixes the faults, their order and their lengths; how they meet the programs is up to the machine. Each fault is
a generator that yields until it is over, so that several go on at once.
"""

import collections
import errno
import itertools
import os
import random
import shutil
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

from agent_state import finished_in_journal, spooled
from busy_site import BusySite, Node, Server
from relay import Relay
from services import Postgres, Redis
from support import MIB, faketime_variables, need, output_of, run, write_key

# After so many samples in /metrics, one was surely both begun and written with room on the disk.
SAMPLES_TO_SETTLE = 3


class Disk:
    def __init__(self, path, mebibytes):
        self.path, self.size, self.is_full = path, mebibytes * MIB, False

    def __enter__(self):
        self.path.mkdir(exist_ok=True)
        mounted = run("mount", "-t", "tmpfs", "-o", f"size={self.size},mode=755", "crossjack-test", self.path)
        need(mounted.returncode == 0, "root, to mount a small tmpfs")
        return self

    def __exit__(self, *error):
        output_of("umount", "--lazy", self.path)

    def fill(self):
        self.is_full = True
        with (self.path / "filler").open("ab") as filler:
            while free := shutil.disk_usage(self.path).free:
                try:
                    os.posix_fallocate(filler.fileno(), filler.seek(0, os.SEEK_END), free)
                except OSError as error:
                    assert error.errno == errno.ENOSPC

    def make_room(self):
        (self.path / "filler").unlink()
        self.is_full = False


class Clock:
    """The wall clock of one program, by libfaketime."""

    def __init__(self, place, offset=0):
        self.file = place / "clock"
        self.set(offset)
        self.environment = faketime_variables(FAKETIME_TIMESTAMP_FILE=str(self.file), FAKETIME_NO_CACHE="1")

    def set(self, offset):
        self.file.with_suffix(".new").write_text(f"{offset:+d}\n")
        self.file.with_suffix(".new").rename(self.file)


class FrailNode(Node):
    """It keeps the account of what its faults may cost, by lowering a job's `measured` and noting why."""

    def __init__(self, place, site, seed, clock_offset):
        place.mkdir()
        self.site, self.relay, self.clock = site, Relay(site.server.port), Clock(place, clock_offset)
        redis = ("--redis", site.redis.url)
        super().__init__(place, site.scheduler, seed, self.relay.url, *redis, environment=self.clock.environment)
        self.disk = Disk(self.state, 4)
        self.journal_settles_at = 0
        self.unsettled = {}  # By job, the sample after which its end is on the disk.

    def tick(self):
        super().tick()
        if self.disk.is_full:
            self.disk.fill()
            self.journal_settles_at = self.samples + SAMPLES_TO_SETTLE
        self.unsettle(self.shown, *(job.id for job in self.running))
        if self.disk.is_full:
            self.unsettle(self.unsettled)
        self.unsettled = {id: sample for id, sample in self.unsettled.items() if sample > self.samples}

    def unsettle(self, ids, *more):
        self.unsettled |= dict.fromkeys([*ids, *more], self.samples + SAMPLES_TO_SETTLE)

    def note_loss(self, ids, cause):
        """The dead agent's readings of these jobs may be gone, unless its disk still has their ends."""
        kept = finished_in_journal(self.state) | set(spooled(self.state).values())
        for id in set(ids) - kept:
            self.scheduler.jobs[id - 1].measured = None
            self.site.losses[id] = cause
        self.unsettle(ids)

    def run_jobs(self):
        before = list(self.running)
        super().run_jobs()
        if not self.process:
            self.site.losses |= {job.id: "it ended while its agent was dead" for job in before if job.end}

    def kill(self):
        just_ended = [id for id in self.shown if self.scheduler.jobs[id - 1].end]
        self.site.losses |= dict.fromkeys(just_ended, "its agent was killed before it read the job's end")
        super().kill()
        self.unsettle(self.unsettled)
        if self.disk.is_full or self.samples < self.journal_settles_at:
            self.note_loss(self.unsettled, "its agent was killed on a full disk")


def pause(seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield


def until(condition, what):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        yield


def tear(path, dice):
    """As a power cut may: cut short, or with zeros for its end."""
    with suppress(FileNotFoundError), path.open("r+b") as file:
        size = path.stat().st_size
        file.truncate(dice.choice([0, int(dice.random() * size), int(dice.random() * size)]))
        if dice.random() < 0.5:
            file.truncate(size)


@contextmanager
def killed(daemon, dice):
    time.sleep(dice.uniform(0, 0.02))  # Jobs have just ended, so this lands while they are handed on.
    daemon.kill()
    yield
    daemon.start()


@contextmanager
def network(node, mode):
    node.relay.mode = mode
    yield
    node.relay.mode = "pass"


def kill_agent(site, node, dice):
    with killed(node, dice):
        yield from pause(dice.uniform(0, 1.5))


def rename_agent(site, node, dice):
    """As on a configless cluster, where an agent learns the cluster's name only at a later start."""
    proper = list(node.command)
    option, name = dice.choice([("--cluster", ""), ("--node", f"{node.name}.example.org")])
    other = list(proper)
    other[other.index(option) + 1] = name
    for command in (other, proper):
        # The server must have running jobs under the name that is about to change.
        samples = node.samples
        yield from until(lambda: node.samples > samples + SAMPLES_TO_SETTLE, "the agent to report")
        with killed(node, dice):
            node.command = command


def kill_server(site, node, dice):
    with killed(site.server, dice):
        yield from pause(dice.uniform(0, 1))


def refuse_connections(site, node, dice):
    with network(node, "refuse"):
        yield from pause(dice.uniform(0.5, 2.5))


def hang_connections(site, node, dice):
    with network(node, "hang"):
        yield from pause(dice.uniform(0.5, 2.5))
        if dice.random() < 0.5:  # Or else what has waited arrives late.
            node.relay.mode = "refuse"
            yield


def lose_receipts(site, node, dice):
    before = node.relay.lost_receipts
    with network(node, "lose receipts"):
        yield from pause(dice.uniform(0.5, 2))
        yield from until(lambda: node.relay.lost_receipts > before, "a receipt")


def fill_agents_disk(site, node, dice):
    node.disk.fill()
    yield from pause(dice.uniform(1, 3))
    node.disk.make_room()


def fill_servers_disk(site, node, dice):
    site.disk.fill()
    for _ in pause(dice.uniform(0.5, 2)):
        yield site.disk.fill()
    site.disk.make_room()


def tear_spool_file(site, node, dice):
    with network(node, "refuse"):
        yield  # A receipt may be on its way.
        yield from until(lambda: spooled(node.state), "a job in the spool")
        with killed(node, dice):
            for path, id in list(spooled(node.state).items())[-1:]:
                tear(path, dice)
                node.note_loss([id], "its spool file was torn, and the journal no longer had it")
                site.torn.add(id)


def tear_journal(site, node, dice):
    with killed(node, dice):
        tear(node.state / "journal", dice)
        node.note_loss(node.unsettled, "its agent's journal was torn")
        yield from pause(dice.uniform(0, 0.5))


def step_nodes_clock(site, node, dice):
    node.clock.set(dice.choice([-1, 1]) * dice.choice([10, 3600, 86400]))
    yield


def step_servers_clock(site, node, dice):
    site.clock.set(dice.choice([-1, 1]) * dice.choice([5, 60, 600]))
    yield from pause(dice.uniform(0.5, 1.5))
    site.clock.set(0)


def restart_redis(site, node, dice):
    site.redis.stop()
    yield from pause(dice.uniform(0, 2))
    site.redis.start()


def restart_postgres(site, node, dice):
    dice.choice([site.postgres.stop, site.postgres.crash])()
    yield from pause(dice.uniform(0, 1))
    site.postgres.start()


def hang_sacct(site, node, dice):
    site.scheduler.hang.touch()
    yield from pause(dice.uniform(2, 4))
    site.scheduler.hang.unlink()


# What each takes hold of, so that no other fault mends it early. Each node has its own of those after "node's".
FAULTS = {
    kill_agent: ["node's agent"],
    rename_agent: ["node's agent"],
    kill_server: ["server"],
    refuse_connections: ["node's network"],
    hang_connections: ["node's network"],
    lose_receipts: ["node's network"],
    fill_agents_disk: ["node's disk"],
    fill_servers_disk: ["store"],
    tear_spool_file: ["node's agent", "node's network", "node's disk"],
    tear_journal: ["node's agent"],
    step_nodes_clock: [],
    step_servers_clock: ["server's clock"],
    restart_redis: ["Redis"],
    restart_postgres: ["store"],
    hang_sacct: ["sacct"],
}


class FrailSite(BusySite):
    """Three nodes, one with a clock that is an hour off."""

    def __init__(self, place, seed, on_postgres=False):
        super().__init__(place)
        self.place, self.seed, self.on_postgres = place, seed, on_postgres
        self.losses, self.torn, self.dealt = {}, set(), collections.Counter()
        self.diary = []

    def __enter__(self):
        with ExitStack() as stack:
            place = self.place / "server"
            place.mkdir()
            self.redis = stack.enter_context(Redis(self.place))
            options = ["--redis", self.redis.url]
            if self.on_postgres:
                # Its user cannot enter pytest's directories.
                self.disk = stack.enter_context(Disk(Path(stack.enter_context(tempfile.TemporaryDirectory())), 160))
                with mock.patch("tempfile.tempdir", str(self.disk.path)):
                    self.postgres = stack.enter_context(Postgres(self.place, durable=True))
                options += ["--database", self.postgres.url]
            else:
                self.disk = stack.enter_context(Disk(place / "data", 64))
            self.clock = Clock(place)
            self.server = Server(place, self.scheduler, *options, environment=self.clock.environment)
            write_key(self.server.key)
            for number, clock_offset in enumerate([0, 0, 3600], 1):
                self.nodes.append(node := FrailNode(self.place / f"n{number}", self, self.seed, clock_offset))
                shutil.copy(self.server.key, node.key)
                stack.enter_context(node.disk)
                stack.callback(node.relay.close)
            stack.callback(self.scheduler.hang.unlink, missing_ok=True)
            super().tick()
            for daemon in (self.server, *self.nodes):
                stack.callback(daemon.kill)
                daemon.start()
            self.run_until(lambda: self.server.port() and all(node.samples for node in self.nodes), "the start")
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        with self.stack:
            (self.place / "diary").write_text("".join(self.diary))

    def tick(self):
        super().tick()
        # It cannot start without its store, and systemd would then try again.
        if self.server.process and (status := self.server.process.poll()) is not None:
            assert status == 1 and not self.server.port(), f"the server ended: {self.server.log.read_text()}"
            self.server.kill()
            self.server.start()
        # PostgreSQL quits when it has no room for its log.
        if self.on_postgres and self.postgres.process and not self.disk.is_full:
            if self.postgres.process.poll() is not None:
                self.postgres.start()

    def plan(self, count):
        dice = random.Random(self.seed)
        kinds = [kind for kind in FAULTS if self.on_postgres or kind is not restart_postgres]
        decks = itertools.chain.from_iterable(dice.sample(kinds, len(kinds)) for _ in itertools.count())
        return [(next(decks), dice.choice(self.nodes), random.Random(dice.random())) for _ in range(count)]

    def suffer(self, count, mean_gap):
        """A fault waits its turn only while another has hold of what it needs."""
        waiting, active = self.plan(count), {}
        due_at = time.monotonic()

        def go_on():
            nonlocal due_at
            for fault in waiting[:4]:
                kind, node, dice = fault
                needs = {name.replace("node", node.name) for name in FAULTS[kind]}
                if time.monotonic() >= due_at and not any(needs & held for held in active.values()):
                    waiting.remove(fault)
                    due_at = max(due_at, time.monotonic() - 1) + dice.expovariate(1 / mean_gap)
                    active[kind(self, node, dice)] = needs
                    self.dealt[kind.__name__] += 1
                    self.diary.append(f"{time.time():.2f} {kind.__name__} {node.name}\n")
            for fault in list(active):
                if next(fault, "over") == "over":
                    del active[fault]
            return not waiting and not active

        self.run_until(go_on, "the faults to pass", timeout=120 + 3 * count)
