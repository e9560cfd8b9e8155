"""How the advice of `crossjack advise` would have fared. docs/contributors/backtest.md has the method and figures."""

import csv
import os
import statistics
from collections import defaultdict
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Optional

from support import BUILD, WEEK, output_of


@dataclass
class Case:
    asked: float
    used: float
    advised: Optional[float]
    weight: float

    def unused(self, request: Optional[float]) -> float:
        return max(0.0, (request or self.asked) - self.used) * self.weight


@dataclass
class Score:
    advised: float
    too_small: float
    cut_where_advised: float
    cut_in_all: float
    advised_over_used: float


def score(cases: list[Case]) -> Optional[Score]:
    advised = [case for case in cases if case.advised]
    before = sum(case.unused(None) for case in advised)
    if not before:
        return None
    saved = before - sum(case.unused(case.advised) for case in advised)
    ratios = [(case.advised or 0) / max(case.used, 1) for case in advised]
    return Score(
        len(advised) / len(cases),
        sum(ratio < 1 for ratio in ratios) / len(advised),
        saved / before,
        saved / sum(case.unused(None) for case in cases),
        statistics.median(ratios),
    )


def scores(columns: str, *files: Path) -> dict[tuple[str, str, str], Score]:
    """By what is sized, by rule, and by "jobs" or "users". The latter is the mean over users who got any advice."""
    cases: dict[tuple[str, str], dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(output_of(BUILD / "tools/backtest", columns, *files).splitlines()):
        advised = float(row["advised"]) if row["advised"] else None
        case = Case(float(row["asked"]), float(row["used"]), advised, float(row["weight"]))
        cases[row["what"], row["rule"]][row["user"]].append(case)
    found = {}
    for (what, rule), by_user in cases.items():
        if overall := score([case for own in by_user.values() for case in own]):
            found[what, rule, "jobs"] = overall
            each = [astuple(own) for own in map(score, by_user.values()) if own]
            found[what, rule, "users"] = Score(*(float(statistics.mean(column)) for column in zip(*each)))
    return found


def real_scores(public: Path) -> dict[tuple[str, str, str], Score]:
    folder = public / "sacct-xdmod"
    return scores((folder / "sacct.columns").read_text(), *sorted(folder.glob("*.log.gz")))


def main() -> None:
    sets = {"Synthetic": scores("", WEEK)}
    if public := os.environ.get("CROSSJACK_PUBLIC_DATA"):
        sets = {"Real": real_scores(Path(public)), **sets}
    print("| Jobs | Rule | Over | Advised | Too small | Cut where advised | Cut in all | Advised / used |")
    print("|---" * 8 + "|")
    for name, found in sets.items():
        for (what, rule, over), each in found.items():
            cuts = f"{each.cut_where_advised:.0%} | {each.cut_in_all:.0%}"
            shares = f"{each.advised:.1%} | {each.too_small:.1%} | {cuts}"
            print(f"| {name}, {what} | {rule} | {over} | {shares} | {each.advised_over_used:.1f} |")


if __name__ == "__main__":
    main()
