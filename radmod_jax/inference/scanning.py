"""Finds the signals in a recording and names them."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from radmod_jax.detection import BLOCK, FEWEST_SAMPLES, Box, Detection, Scanner
from radmod_jax.detection.boxes import LEAST_PACKET
from radmod_jax.detection.settings import THRESHOLDS
from radmod_jax.errors import RadmodError, blaming, require
from radmod_jax.inference.audio import demodulated, inputs
from radmod_jax.inference.classifier import Classifier, load
from radmod_jax.inference.contract.segments import boxes_in, check_length, segment
from radmod_jax.inference.decision import NOISE, UNKNOWN, members_of
from radmod_jax.inference.inputs import SignalError
from radmod_jax.inference.naming import judge, matched_in, measured
from radmod_jax.inference.overs import Overs
from radmod_jax.io import Recording, read
from radmod_jax.io.adapters import from_array, swapped
from radmod_jax.io.recording import ENDLESS
from radmod_jax.parts import check_choice
from radmod_jax.progress import announce
from radmod_jax.waveforms import RADAR_CLASSES

_AT_ONCE = 64  # signals named in one call
_NARROWEST_BAND = 1e-6  # cycles a sample
_TRUST_IN_OVERLOAD = 0.7
_PULSE_LABELS = {*RADAR_CLASSES, "Barker", "polyphase", "Costas", "CW"} - {"BPSK"}


@dataclass(frozen=True)
class Search:
    """What to look for. See `scan`."""

    start: int | None = None
    stop: int | None = None
    band: tuple[float, float] | None = None
    classes: Sequence[str] | None = None
    threshold_db: float | None = None
    input: str | None = None

    def check(self, classifier: Classifier) -> None:
        check_choice(self.input or "iq", inputs.INPUTS, "input")
        require(
            self.input != "fm" or demodulated.can_name(classifier),
            "this model has no classes for what an FM demodulator heard; "
            "drop --input to give it the audio as it is, or use the general model",
        )
        members_of(self.classes or (), classifier.classes)
        require(set(self.classes or ()) != {UNKNOWN}, f"classes must name a class besides {UNKNOWN!r}")
        require(
            -10 <= (self.threshold_db or 0) <= 100,
            f"threshold = {self.threshold_db} must be from -10 to 100 dB",
        )
        require(
            not self.band or (self.band[0] < self.band[1] and math.isfinite(self.band[1] - self.band[0])),
            f"band = {self.band} must be two frequencies, the lower first",
        )
        require(
            not self.band or classifier.contract.scans,
            "this model takes samples as they are, in every band; drop --band, or use the general model",
        )

    @property
    def is_one_signal(self) -> bool:
        return self.start is not None or self.stop is not None

    def scans_for(self, classifier: Classifier) -> bool:
        """Whether the detector runs, which needs only the latest samples at a time."""
        return classifier.contract.scans and not self.is_one_signal

    def input_of(self, recording: Recording, classifier: Classifier) -> str:
        """One of `INPUTS`, or "sound". A model with classes of its own gets the samples as they are."""
        if self.input:
            require(
                self.input == "iq" or recording.is_real,
                f"holds I and Q, not audio; drop --input {self.input}, or read a channel with --format real",
            )
            return self.input
        if len(recording) == ENDLESS or not demodulated.can_name(classifier):
            return "iq"
        return inputs.told_apart(recording, *self.span_in(recording))

    def span_in(self, recording: Recording) -> tuple[int, int]:
        start, stop = self.start or 0, len(recording) if self.stop is None else self.stop
        require(
            0 <= start < stop <= len(recording),
            f"start = {start} and stop = {stop} must be in order, within its {len(recording)} samples",
        )
        return start, stop

    def band_in(self, recording: Recording, at: int = 0) -> tuple[float, float]:
        """In cycles a sample, as the receiver was tuned at that sample."""
        low, high = recording.relative_band(self.band, at)
        require(
            not self.band or high - low >= max(1 / len(recording), _NARROWEST_BAND),
            f"band = {self.band} is too narrow to hold a signal; widen it, or if these are megahertz, "
            "give hertz, such as 433.9e6",
        )
        return low, high


def scan(
    source: str | os.PathLike[str] | Recording | Any,
    model: str | Path | Classifier = "general",
    *,
    start: int | None = None,
    stop: int | None = None,
    band: tuple[float, float] | None = None,
    classes: Sequence[str] | None = None,
    threshold_db: float | None = None,
    swap_iq: bool = False,
    sample_rate: float | None = None,
    input: str | None = None,
) -> list[Detection]:
    """The signals in a recording, in order of time. Overload and dropouts get a notice on standard error.

    Args:
      source: a file, a `Recording` from `read` (which has the options for formats), or an array of samples.
      start, stop: with either, that range of samples is one signal.
      band: where to look, in hertz on the air or from the centre. With no sample rate, in cycles a sample.
      classes: the only classes that may be present.
      threshold_db: leaves out signals with a lower in-band SNR.
      swap_iq: mirrors the spectrum, for a receiver that swaps I and Q.
      input: "iq" for RF samples, "ssb" for a sideband receiver's audio, or "fm" for an FM demodulator's.
        By default audio is told apart by its content, and speech or music gives a notice and no signals.

    Example:
      >>> for signal in rm.scan("capture_433.92M_1000k.cu8", band=(433.5e6, 433.9e6)):
      ...     print(f"{signal.frequency / 1e6:.2f} MHz", signal.label)
      433.62 MHz 2FSK
      433.77 MHz QPSK
    """
    if isinstance(source, str | os.PathLike):
        source = read(source, sample_rate=sample_rate, format=inputs.format_for(input, source))
    recording = source if isinstance(source, Recording) else from_array(source)
    if sample_rate is not None:
        require(0 < sample_rate < math.inf, f"sample_rate = {sample_rate} must be positive")
        recording = replace(recording, sample_rate=sample_rate)
    classifier = model if isinstance(model, Classifier) else load(model)
    search = Search(
        None if start is None else round(start),
        None if stop is None else round(stop),
        None if band is None else (float(band[0]), float(band[1])),
        [classes] if isinstance(classes, str) else classes,
        threshold_db,
        input,
    )
    search.check(classifier)
    oriented = swapped(recording) if swap_iq else recording
    found = detections_in(oriented, classifier, search, notices_as=str(recording.path))
    return sorted(found, key=lambda detection: detection.start)


def detections_in(
    recording: Recording,
    classifier: Classifier,
    search: Search,
    blocks: Iterable[int] | None = None,
    notices_as: str | None = None,
    held: str | None = None,
) -> Iterator[Detection]:
    """Yields each signal once it is over, which is not always in order of time.

    Args:
      blocks: for a recording that is still growing, the end of each block as it arrives.
      notices_as: the name under which the receiver's faults are announced. With None, they are not.
      held: what `search.input_of` gives, if the caller has asked already.
    """
    with blaming(recording.path):
        found: Iterable[Detection]
        held = held or search.input_of(recording, classifier)
        if notices_as and not search.input and held in inputs.NOTICES:
            announce(f"{notices_as}: {inputs.NOTICES[held]}")
        if held == "sound":
            return
        if held == "fm":
            found = _demodulated(recording, classifier, search, blocks)
        elif search.scans_for(classifier):
            found = _scanned(recording, classifier, search, blocks, notices_as)
        else:
            start, stop = search.span_in(recording)
            marked = Box(start, stop, *search.band_in(recording, start))
            boxes = boxes_in(classifier.contract, recording, marked, search.is_one_signal)
            found = named(recording, boxes, classifier, search)
        for detection in found:
            tuning = recording.centre_at(detection.start)
            placed = replace(detection, sample_rate=recording.sample_rate, centre_frequency=tuning)
            yield placed if held == "iq" else inputs.AudioDetection(**vars(placed), input=held)


def _demodulated(
    recording: Recording, classifier: Classifier, search: Search, blocks: Iterable[int] | None
) -> Iterable[Detection]:
    require(
        not search.band,
        "an FM demodulator's output has no band to search; drop --band, or search the audio with --input ssb",
    )
    start, stop = search.span_in(recording)
    check_length(stop - start)
    heard = demodulated.transmissions(recording, start, stop, blocks)
    if search.is_one_signal:
        heard = iter([demodulated.as_one(list(heard), start, stop)])
    return demodulated.named(recording, heard, classifier, search.classes)


def _scanned(
    recording: Recording,
    classifier: Classifier,
    search: Search,
    blocks: Iterable[int] | None,
    notices_as: str | None,
) -> Iterator[Detection]:
    if blocks is None:
        check_length(len(recording))
    retunings = [
        later.start
        for earlier, later in itertools.pairwise(recording.captures)
        if earlier.centre_frequency != later.centre_frequency
    ]
    bands = _bands_by_tuning(recording, search, [0, *retunings])
    scanner = Scanner(recording, lambda start: bands.get(recording.centre_at(start)), live=blocks is not None)
    gaps = [capture.start for capture in recording.captures if capture.follows_gap]
    told, has_listed = set[str](), False

    def tell(kinds: Iterable[str]) -> None:
        for kind in kinds:
            if notices_as and kind in scanner.notices and kind not in told:
                told.add(kind)
                announce(f"{notices_as}: {scanner.notices[kind]}")

    overs = Overs()
    for boxes in scanner.scan(blocks, {*retunings, *gaps}):
        tell(kind for kind in scanner.notices if kind != "dc")
        if search.threshold_db is not None:
            boxes = [box for box in boxes if box.snr_db is None or box.snr_db >= search.threshold_db]
        found, bursts = [], []
        for each in named(recording, boxes, classifier, search):
            # Packets that merely come at regular times are listed one by one.
            packets = [] if each.label in _PULSE_LABELS else each.box.packets
            bursts += packets
            found += [] if packets else [each]
        found += named(recording, bursts, classifier, search)
        found = [_doubted(_unknown_if_burst(each, len(recording))) for each in found]
        listed = [each for each in found if not _is_noise(each, len(recording))]
        has_listed |= bool(listed)
        yield from sorted(overs.ended(listed, scanner.position), key=lambda each: each.start)
    yield from overs.ended([], math.inf)
    if not has_listed:  # most receivers have a DC spike, so it is news only where a signal was expected
        tell(["dc"])


def _bands_by_tuning(
    recording: Recording, search: Search, starts: list[int]
) -> dict[float | None, tuple[float, float]]:
    """The search's band, for each centre frequency from which the receiver could see it."""
    bands, refusals = {}, []
    for start in starts:
        try:
            bands[recording.centre_at(start)] = search.band_in(recording, start)
        except RadmodError as refusal:
            refusals.append(refusal)
    if not bands:
        raise refusals[0]
    return bands


def _unknown_if_burst(found: Detection, length: int) -> Detection:
    """A faint cut-out looks like noise, but the detector saw this one start and stop, all alone."""
    box = found.box
    is_packet = box.area >= LEAST_PACKET and box.duration < 0.5 * min(length, BLOCK) and len(box.spans) == 1
    is_burst = (
        found.label == NOISE
        and is_packet
        and not box.neighbours
        and box.width < 0.45
        and box.density < 2 * box.noise
    )
    return replace(found, label=UNKNOWN, confidence=1 - found.confidence) if is_burst else found


def _doubted(found: Detection) -> Detection:
    """The model sees only the cut-out, and cannot know that an overloaded receiver may have shaped it."""
    return (
        replace(found, confidence=_TRUST_IN_OVERLOAD * found.confidence)
        if found.box.is_overshadowed
        else found
    )


def _is_noise(found: Detection, length: int) -> bool:
    """Also what cannot be named, and is either a click or a faint part of the background."""
    box = found.box
    is_background = box.duration > 0.8 * min(length, BLOCK) and box.density < 4 * box.noise
    is_background |= box.noise > 0 and box.evidence < THRESHOLDS.unnamed_evidence
    return found.label == NOISE or (
        found.label == UNKNOWN and (box.duration < 2 * FEWEST_SAMPLES or is_background)
    )


def named(
    recording: Recording, boxes: list[Box], classifier: Classifier, search: Search
) -> Iterator[Detection]:
    for first in range(0, len(boxes), _AT_ONCE):
        segments = [segment(classifier.contract, recording, box) for box in boxes[first : first + _AT_ONCE]]
        try:
            judged = judge(classifier, [each.pieces for each in segments], search.classes)
        except SignalError as error:
            box = segments[error.index].box
            raise RadmodError(
                f"the signal from {box.start} to {box.stop} {error.cause}; "
                "pick another stretch with --start and --stop, or use the general model"
            ) from None
        for each, judgement in zip(segments, judged, strict=True):
            yield measured(each, judgement.naming, recording, matched_in(judgement, classifier))
