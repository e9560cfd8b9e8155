"""What the programs say of their own options and settings. Enterprise Linux 8's Python 3.6 must be able to run it."""

import re
import subprocess
from pathlib import Path
from typing import List, NamedTuple


class Option(NamedTuple):
    flags: List[str]
    value: str  # Such as FILE, or dmy|mdy. Empty if it takes none.
    group: str
    help: str

    def choices(self) -> List[str]:
        return ["true", "false"] if self.value == "BOOL" else self.value.split("|") if "|" in self.value else []


class Argument(NamedTuple):
    name: str
    required: bool
    many: bool
    help: str


class Setting(NamedTuple):
    name: str
    value: str
    default: str
    variable: str
    help: str


class Command:
    """A program, or one of its subcommands."""

    def __init__(self, programs: Path, words: List[str]) -> None:
        self.words = words
        self.about = ""
        self.options: List[Option] = []
        self.arguments: List[Argument] = []
        self.commands: List[Command] = []
        self.settings: List[Setting] = []
        self.runs_a_command = False
        text = subprocess.check_output(
            [str(programs / words[0]), *words[1:], "--help"],
            env={"CROSSJACK_HELP_AS_TABLE": "1", "CROSSJACK_CONFIG": "/dev/null"},
        ).decode()
        if text.startswith("about\t"):
            self.read_table(programs, text)
        else:
            self.read_wrappers_help(text)

    def read_table(self, programs: Path, text: str) -> None:
        """See src/programs/common/flags/help_table.cpp."""
        for kind, *cells in (line.split("\t") for line in text.splitlines()):
            if kind == "about":
                self.about, _, usage = cells[0].rstrip(".").partition(": crossjack ")
                self.runs_a_command = usage.endswith("-- CMD")
            elif kind == "option":
                value = re.sub("^(FLOAT|U?INT)(:.*)?", "N", cells[1])  # CLI11's own names, with any check.
                self.options.append(Option(cells[0].split(","), value, *cells[2:]))
            elif kind == "argument":
                self.arguments.append(Argument(cells[0], cells[1] == "true", cells[2] == "true", cells[3]))
            elif kind == "command":
                self.commands.append(Command(programs, [*self.words, cells[0]]))
            elif kind == "setting":
                self.settings.append(Setting(*cells))
            else:
                raise ValueError(f"{' '.join(self.words)} --help has an unknown row '{kind}'")

    def read_wrappers_help(self, text: str) -> None:
        """The wrapper does without CLI11."""
        self.about = text.splitlines()[0].rstrip(".")
        self.runs_a_command = True
        for flag, value, help in re.findall(r"^  (--\S+)(?: ([A-Z]+)\b)? +(.*)", text, re.MULTILINE):
            self.options.append(Option([flag], value, "Options", help))

    def takes_files(self) -> bool:
        return any(re.search("FILE|SCRIPT", argument.name) for argument in self.arguments)
