"""Prints detections as a table or as JSON."""

import json
from collections.abc import Iterable, Sequence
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

    def show(self, file: str, rows: "Sequence[tuple[int | None, Detection]]") -> None:
        """Prints a file's detections, each with its record's number if the file is a batch."""
        from radmod_jax.report.describing import table

        if not rows:
            complain(f"{file}: no signal found")
        elif self.as_json:
            for record, detection in rows:
                print(_json_line(file, record, detection))
        else:
            headings, cells = table([detection for _, detection in rows], self.runners_up)
            if rows[0][0] is not None:
                headings = ["record", *headings]
                cells = [[str(record), *row] for (record, _), row in zip(rows, cells, strict=True)]
            print(literal(file))
            print_table(headings, cells)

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
