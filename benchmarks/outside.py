"""Scores scans of other people's transmitters, whole, by each file's strongest row.

    python -m benchmarks.outside_recordings FOLDER --seed 1
    python -m benchmarks.outside FOLDER [--model FOLDER] [--only PATTERN] [--each]

For a class that the model has, its family counts as not named. A file is wrong above 0.9 if any row is,
but `unknown` and the true family are never wrong. A symbol rate that is missing counts as wrong.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import radmod_jax as rm
from benchmarks.captures import strength
from benchmarks.timing import print_table
from radmod_jax.detection import Detection
from radmod_jax.inference.decision import FAMILIES, UNKNOWN

TRUTH = "outside:truth"
GROUPS = {
    "known": "Classes that the model has",
    "unseen": "Families never trained on: `unknown` or the right family",
    "featureless": "Signals that are physically the same as filtered noise",
}
HEADINGS = ("Files", "Right, %", "Wrong above 0.9, %", "Symbol rate within 1%, %", "Other answers")


class Result(NamedTuple):
    label: str
    truth: dict[str, Any]
    answer: str
    is_right: bool
    is_misleading: bool
    has_rate: bool | None  # None if the signal has no symbol rate


def judged(found: list[Detection], label: str, truth: dict[str, Any]) -> Result:
    families = (family for family, members in FAMILIES.items() if set(members) & set(truth["right"]))
    honest = {UNKNOWN, *truth["right"], *families}
    is_misleading = any(row.confidence > 0.9 and row.label not in honest for row in found)
    best = max(found, key=strength, default=None)
    answer, rate = (best.label, best.symbol_rate or 0) if best else ("no row", 0)
    has_rate = abs(rate / truth["symbol_rate"] - 1) <= 0.01 if "symbol_rate" in truth else None
    return Result(label, truth, answer, answer in truth["right"], is_misleading, has_rate)


def summary(results: list[Result]) -> tuple[int, str, str, str, str]:
    def share(marks: list[bool]) -> str:
        return f"{100 * sum(marks) / len(marks):.1f}" if marks else ""

    others = Counter(each.answer for each in results if not each.is_right).most_common(4)
    return (
        len(results),
        share([each.is_right for each in results]),
        share([each.is_misleading for each in results]),
        share([each.has_rate for each in results if each.has_rate is not None]),
        ", ".join(f"{count} {answer}" for answer, count in others),
    )


def rows_by(key: Callable[[Result], str], results: list[Result]) -> list[tuple[Any, ...]]:
    parts = defaultdict(list)
    for each in results:
        parts[key(each)].append(each)
    return [(name, *summary(part)) for name, part in sorted(parts.items())]


def print_group(title: str, results: list[Result]) -> None:
    rows = rows_by(lambda each: each.label, results)
    rows += rows_by(lambda each: "from " + each.truth["source"].split()[0].rstrip(","), results)
    rows += rows_by(lambda each: "with an echo" if "echo_db" in each.truth else "with no echo", results)
    rows += rows_by(lambda each: f"from {each.truth['snr_db'] // 10 * 10:.0f} dB", results)
    print(f"\n{title}\n")
    print_table(("Signal", *HEADINGS), [*rows, ("all", *summary(results))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="general")
    parser.add_argument("--only", default="*", help="a pattern for the files' names, such as '*FSK*'")
    parser.add_argument(
        "--each", action="store_true", help="print each file that has a fault, with its truth"
    )
    asked = parser.parse_args()
    if not (paths := sorted(asked.folder.rglob(f"{asked.only}.sigmf-meta"))):
        parser.error(f"{asked.folder} has no SigMF recording that matches {asked.only}")
    model, results = rm.load(asked.model), defaultdict(list)
    for path in paths:
        (annotation,) = json.loads(path.read_text())["annotations"]
        found, truth = rm.scan(path, model), annotation[TRUTH]
        results[truth["group"]].append(result := judged(found, annotation["core:label"], truth))
        if asked.each and (not result.is_right or result.is_misleading or result.has_rate is False):
            rows = sorted(found, key=strength, reverse=True)[:4]
            shown = (f"{row.label} {row.confidence:.2f} at {row.symbol_rate or 0:.0f} Bd" for row in rows)
            facts = (f"{name} {value:.5g}" for name, value in truth.items() if isinstance(value, float))
            print(path.stem, truth["source"], ", ".join(facts), *shown, sep=" | ")
    for group, title in GROUPS.items():
        if results[group]:
            print_group(title, results[group])


if __name__ == "__main__":
    main()
