"""Prints detections as a table or as JSON."""

import json
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from radmod_jax.cli.printing import complain, literal, print_table

if TYPE_CHECKING:
    from radmod_jax.detection.detection import Detection

_STREAM_WIDTH = 13  # of a column, as a stream's widest cell is not known beforehand


@dataclass(frozen=True)
class Listing:
    as_json: bool
    runners_up: bool
    folds: bool  # an emitter's repeats into one line of a file's table

    def show(self, file: str, rows: "Sequence[tuple[int | None, Detection]]") -> None:
        """Prints a file's detections, each with its record's number if the file is a batch."""
        from radmod_jax.report.describing import describe_repeats, table

        if not rows:
            complain(f"{file}: no signal found")
        elif self.as_json:
            for record, detection in rows:
                print(_json_line(file, record, detection))
        else:
            lines = [
                {"record": "" if record is None else str(record)} | describe_repeats(repeats, self.runners_up)
                for record, repeats in self._grouped(rows)
            ]
            print(literal(file))
            print_table(*table(lines))

    def _grouped(
        self, rows: "Sequence[tuple[int | None, Detection]]"
    ) -> "Iterable[tuple[int | None, list[Detection]]]":
        groups: dict[Hashable, tuple[int | None, list[Detection]]] = {}
        for index, (record, each) in enumerate(rows):
            alike = (record, each.emitter, each.label, each.centre_frequency)
            groups.setdefault(alike if self.folds and each.emitter else index, (record, []))[1].append(each)
        return groups.values()

    def stream(self, file: str, detections: "Iterable[Detection]") -> None:
        """Prints each detection as it comes."""
        from radmod_jax.report.describing import describe

        for count, detection in enumerate(detections):
            if self.as_json:
                print(_json_line(file, None, detection), flush=True)
                continue
            cells = describe(detection, self.runners_up)
            if count == 0:
                _print_padded(cells.keys())
            _print_padded(cells.values())


def _print_padded(cells: Iterable[str]) -> None:
    print("  ".join(literal(cell).ljust(_STREAM_WIDTH) for cell in cells).rstrip(), flush=True)


def _json_line(file: str, record: int | None, detection: "Detection") -> str:
    place = {"file": file} if record is None else {"file": file, "record": record}
    return json.dumps(place | detection.to_dict())
