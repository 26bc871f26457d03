"""`radmod classify`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from radmod_jax.cli import compile_cache, options
from radmod_jax.cli.listing import Listing
from radmod_jax.cli.own_parts import load_with, parts_in
from radmod_jax.cli.printing import Unbreakable, complain
from radmod_jax.errors import RadmodError, blaming, require

if TYPE_CHECKING:
    from radmod_jax.detection.detection import Detection
    from radmod_jax.inference import Classifier
    from radmod_jax.inference.scanning import Search
    from radmod_jax.io import Recording

PIPE = "-"
_SMALL_BYTES = 2**23
_BAND = "Where to look: hertz on the air or from the centre, or cycles a sample if the rate is not known."
_INPUT = (
    "RF samples, a sideband receiver's audio, or an FM demodulator's output. "
    "By default, audio is told apart by its content."
)
_TITLES = {"ssb": " (read as a sideband receiver's audio)", "fm": " (read as an FM demodulator's output)"}


def classify(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Recordings, or - for raw samples from a pipe.")
    ],
    model: options.Model = "general",
    config: options.Config = None,
    json: options.Json = False,
    start: options.Start = None,
    stop: options.Stop = None,
    band: Annotated[
        tuple[float, float] | None, Option(metavar="LO HI", parser=options.hertz, help=_BAND)
    ] = None,
    classes: Annotated[
        str | None, Option(metavar="A,B,...", help="The only classes or families that may be present.")
    ] = None,
    runners_up: Annotated[bool, Option("--runners-up", help="Show the next likeliest classes.")] = False,
    list_all: Annotated[bool, Option("--all", help="List each repeat of an emitter in the table.")] = False,
    threshold: Annotated[
        float | None, Option(metavar="DB", help="Leave out signals with a lower in-band SNR.")
    ] = None,
    swap_iq: Annotated[
        bool, Option("--swap-iq", help="Exchange I and Q, which mirrors the spectrum.")
    ] = False,
    input: Annotated[str | None, Option(metavar="iq|ssb|fm", help=_INPUT)] = None,
    format: options.Format = None,
    sample_rate: options.SampleRate = None,
    variable: options.Variable = None,
    channel: options.Channel = None,
    annotate: Annotated[bool, Option("--annotate", help="Write the signals into SigMF metadata.")] = False,
    report: options.Report = None,
    extract: Annotated[Path | None, Option(metavar="DIR", help="Save each signal there as SigMF.")] = None,
) -> None:
    """Find the signals in recordings and name them. With --start or --stop, that range is one signal."""
    require(
        PIPE not in files or not (annotate or report),
        "-: a pipe is not kept, so it cannot take --annotate or --report; save the samples to a file",
    )
    require(not extract or extract.is_dir() or not extract.exists(), f"{extract}: is a file; name a folder")
    if report:
        from radmod_jax.report.report import check_page

        check_page(report)
    compile_cache.enable()

    from radmod_jax.inference.scanning import Search

    classifier = load_with(model, parts_in(config), small_files=_are_small(files))
    names = [name.strip() for name in classes.split(",")] if classes else None
    search = Search(start, stop, band, names, threshold, input)
    search.check(classifier)
    reading = {"format": format, "sample_rate": sample_rate, "variable": variable, "channel": channel}
    listing = Listing(json, runners_up, folds=not list_all)
    job = _Job(classifier, search, reading, swap_iq, listing, annotate, extract, [] if report else None)
    with redirect_stdout(Unbreakable(sys.stdout) if annotate or report or extract else sys.stdout):
        succeeded = [job.attempt(file) for file in files]
    if report and job.pages:
        from radmod_jax.report.recording_report import write_recording_report

        write_recording_report(report, job.pages)
    if not all(succeeded):
        raise Exit(1)


def _are_small(files: list[str]) -> bool:
    """Whether compiling will take longer than naming. A SigMF pair's samples are beside its metadata."""
    paths = [Path(file.replace(".sigmf-meta", ".sigmf-data")) for file in files]
    return all(path.is_file() for path in paths) and sum(path.stat().st_size for path in paths) < _SMALL_BYTES


@dataclass(frozen=True)
class _Job:
    """What is done with each file."""

    classifier: "Classifier"
    search: "Search"
    reading: dict[str, Any]
    swap_iq: bool
    listing: Listing
    annotate: bool
    extract: Path | None
    pages: "list[tuple[str, Recording, list[Detection]]] | None"  # filled for the report, if there is one

    def attempt(self, file: str) -> bool:
        """Whether all of the file could be named. A fault is reported, and stops nothing else."""
        try:
            return self._from_pipe() if file == PIPE else self._from_file(file)
        except BrokenPipeError:
            raise
        except (RadmodError, OSError) as error:
            complain(error)
            return False

    def _from_pipe(self) -> bool:
        from radmod_jax.detection.scanner import BLOCK
        from radmod_jax.io.pipe import Pipe
        from radmod_jax.io.raw import REAL_TYPES

        require(
            self.search.input or str(self.reading["format"]).lower() not in REAL_TYPES,
            "-: audio cannot be told apart before it has come; give --input fm, ssb or iq",
        )
        pipe = Pipe(sys.stdin.fileno(), self.reading["format"], self.reading["sample_rate"])
        if self.search.scans_for(self.classifier):
            recording, blocks = pipe.recording, pipe.blocks(BLOCK)
        else:
            pipe.read_to_end()
            recording, blocks = replace(pipe.recording, length=len(pipe)), None
        recording = self._oriented(recording)
        self.listing.stream(PIPE, self._detections(recording, self._input_of(recording), None, blocks))
        return True

    def _from_file(self, file: str) -> bool:
        from radmod_jax.inference.audio.inputs import format_for
        from radmod_jax.io import read_all
        from radmod_jax.report.annotations import Annotator

        format = self.reading["format"] or format_for(self.search.input, file)
        reading: dict[str, Any] = self.reading | {"format": format}
        recordings = [self._oriented(recording) for recording in read_all(file, **reading)]
        annotator = Annotator(recordings[0], self.reading["channel"], self.swap_iq) if self.annotate else None
        rows: list[tuple[int | None, Detection]] = []
        succeeded, titles = True, set()
        for index, recording in enumerate(recordings):
            record = index if len(recordings) > 1 else None
            try:
                held = self._input_of(recording)
                found = sorted(self._detections(recording, held, record), key=lambda each: each.start)
            except RadmodError as error:
                if record is None:
                    raise
                complain(str(error).replace(f"{recording.path}:", f"{recording.path}, record {record}:", 1))
                succeeded = False
                continue
            rows += [(record, each) for each in found]
            titles.add(title := _TITLES.get(held, ""))
            if self.pages is not None:
                name = file if record is None else f"{file}, record {record}"
                self.pages.append((name + title, recording, found))
        if rows or succeeded:
            self.listing.show(file if self.listing.as_json else file + "".join(sorted(titles)), rows)
        if annotator:
            is_partial = self.search.is_one_signal or bool(self.search.band)
            annotator.write([each for _, each in rows], partial=is_partial)
        return succeeded

    def _input_of(self, recording: "Recording") -> str:
        with blaming(recording.path):
            return self.search.input_of(recording, self.classifier)

    def _detections(
        self, recording: "Recording", held: str, record: int | None, blocks: Iterable[int] | None = None
    ) -> "Iterator[Detection]":
        from radmod_jax.inference.scanning import detections_in

        name = str(recording.path) if record is None else f"{recording.path}, record {record}"
        for detection in detections_in(recording, self.classifier, self.search, blocks, name, held):
            if self.extract:
                from radmod_jax.report.extracts import extract

                extract(self.extract, recording, record, detection)
            yield detection

    def _oriented(self, recording: "Recording") -> "Recording":
        from radmod_jax.io.adapters import swapped

        return swapped(recording) if self.swap_iq else recording
