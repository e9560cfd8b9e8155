"""What the benchmarks share."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Optional


@dataclass
class Result:
    name: str
    unit: str
    ours: float
    beside: str
    theirs: Optional[float]  # None if the peer is not on this machine.
    most: float  # The target, as a multiple of theirs.
    is_floor: bool = False  # More is better, so that is the least.

    def row(self) -> str:
        ours = f"| {self.name} | {self.ours:.3g} {self.unit} | {self.beside}"
        if self.theirs is None:
            return f"{ours}: not found | | {self.most:g} | not compared |"
        ratio = self.ours / self.theirs
        verdict = "met" if (ratio >= self.most if self.is_floor else ratio <= self.most) else "MISSED"
        return f"{ours}: {self.theirs:.3g} {self.unit} | {ratio:.3f} | {self.most:g} | {verdict} |"


def cpu_milliseconds(pid: int) -> float:
    """Of the threads that the process has now, without its children."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6


def resident_mebibytes(pid: int) -> float:
    """The most that it has had."""
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def private_mebibytes(pid: int) -> float:
    """What it has now of its own, without the pages of programs and libraries, which the kernel shares and reclaims."""
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]) / 1024


def medians(*measures: Callable[[], float], rounds: int = 3) -> list[float]:
    """The measures take turns, so that all meet the same noise."""
    taken = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(values) for values in zip(*taken)]
