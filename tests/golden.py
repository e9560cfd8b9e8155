"""Transcripts of commands and routes, made at a frozen time, to compare with those kept in tests/data/golden."""

import hashlib
import json
import os
import re
import shlex
import time

from support import BUILD, REPOSITORY, faketime_variables, run

NOW = 1773057600  # Monday 2026-03-09, 12:00 UTC.
KEPT = REPOSITORY / "tests/data/golden"
VERSION = re.search(r"project\(crossjack VERSION (\S+)", (REPOSITORY / "CMakeLists.txt").read_text())[1]
LINES_KEPT, COLUMNS_KEPT = 60, 160


def frozen_clock():
    """The variables under which a program's wall clock stands at NOW."""
    now = time.strftime("%F %T", time.gmtime(NOW))
    return faketime_variables(FAKETIME=now, TZ="UTC")


def steady(text):
    """Without what differs between builds: the version, the portal's bundle, and floats' last digits."""
    text = text.replace(VERSION, "VERSION")
    text = re.sub(r"(?s)<(script|style)>.*?</\1>", r"<\1/>", text)
    text = re.sub(r'"key": \d+', '"key": N', text)  # Rows are numbered as the server happens to reach them.
    text = re.sub(r"sha256-[\w+/=]+", "sha256", text)
    return re.sub(r"\d+\.\d{5,}", lambda number: f"{float(number[0]):.7g}", text)


def shortened(text):
    """A long output keeps its start, and a hash of the whole."""
    lines = text.splitlines()
    kept = [line[:COLUMNS_KEPT] for line in lines[:LINES_KEPT]]
    if kept != lines:
        kept.append(f"[{len(lines)} lines in all, {hashlib.sha256(text.encode()).hexdigest()[:16]}]")
    return "".join(f"{line}\n" for line in kept)


class Transcript:
    def __init__(self, name, place, environment=()):
        self.name, self.place, self.outputs = name, place, {}
        self.environment = {"CROSSJACK_CONFIG": "/dev/null", "SLURM_CONF": "/dev/null", "PATH": "/nonexistent"}
        self.environment |= frozen_clock() | dict(environment)

    def add(self, title, text):
        assert title not in self.outputs
        self.outputs[title] = steady(text)

    def add_json(self, title, value):
        self.add(title, json.dumps(value, indent=1))

    def run(self, *commands):
        """Each must succeed."""
        for command in commands:
            program, *arguments = shlex.split(command)
            result = run(BUILD / "bin" / program, *arguments, env=self.environment, cwd=self.place)
            assert result.returncode == 0, f"{command}\n{result.stderr}"
            self.add(command, result.stdout + result.stderr)

    def assert_unchanged(self):
        whole = self.place / f"{self.name}.whole.txt"
        whole.write_text("".join(f"$ {title}\n{text}\n" for title, text in self.outputs.items()))
        text = "".join(f"$ {title}\n{shortened(text)}\n" for title, text in self.outputs.items())
        kept = KEPT / f"{self.name}.txt"
        if os.environ.get("CROSSJACK_REWRITE_GOLDEN"):
            kept.write_text(text)
        assert text.splitlines() == kept.read_text().splitlines(), f"the uncut outputs are in {whole}"
