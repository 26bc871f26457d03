"""Finds the transmissions in an FM demodulator's output, and names what was on the air."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from radmod_jax.detection import Box, Detection, cut_out
from radmod_jax.detection.spectra import power_of
from radmod_jax.inference.audio.eye import Eye, open_eye, subcarrier_eye
from radmod_jax.inference.audio.quieting import LONGEST_GAP, Passage, is_noise, passages
from radmod_jax.inference.audio.sound import is_sound
from radmod_jax.inference.classifier import Classifier
from radmod_jax.inference.decision import UNKNOWN, Naming, members_of
from radmod_jax.inference.naming import judge
from radmod_jax.io import Recording

_USUAL_RATE = 48_000.0  # if the file states none. It only scales the times below
_BLOCK = 2**20
_WINDOW = 2.0  # seconds of a passage that are examined at once
_BRIEF, _USUAL_BAUDS = 0.1, (9600, 4800)  # bursts of so few seconds blur their clock's line
_PAUSE = 0.5  # seconds, within speech
_SHORTEST_UNKEYED = 0.25  # seconds
_LONGEST_LIVE = 10.0  # seconds, after which a live transmission is reported, though it goes on
_MOST_REMODULATED = 2**16
_MOST_UNKEYED_CONFIDENCE = 0.8  # the deviation is a guess, and an eye may only have been closed
_FREQUENCY_CLASSES = ("FM", "CW", "LFM", "NLFM", "CSS", "FSK")


class Heard(NamedTuple):
    """A passage, with its samples."""

    passage: Passage
    audio: np.ndarray  # of the whole block
    first: int  # the block's place in the recording
    rate: float

    def windows(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Its middle, loudest and first stretches, each with where the passage is on."""
        start, stop = self.passage.start, self.passage.stop
        on = np.zeros(stop - start, bool)
        for low, high in self.passage.spans:
            on[low - start : high - start] = True
        size = min(round(_WINDOW * self.rate), len(on))
        lows = np.linspace(0, len(on) - size, round(len(on) / size + 0.4)).astype(int).tolist()
        loudest = max(lows, key=lambda low: self.audio[start + low :][:size].var())
        for low in dict.fromkeys([lows[len(lows) // 2], loudest, lows[0]]):
            yield self.audio[start + low :][:size], on[low : low + size]

    def eye(self, likely: Sequence[float] = ()) -> Eye | None:
        """The first that opens, or else a closed one, if the passage is quieted."""
        seconds = (self.passage.stop - self.passage.start) / self.rate
        if self.passage.is_quieted and np.median(np.diff(self.passage.spans)) < _BRIEF * self.rate:
            likely = [*likely, *(baud / self.rate for baud in _USUAL_BAUDS)]
        closed = None
        for audio, on in self.windows():
            eye = open_eye(audio, on, likely)
            if not (eye and eye.is_clear):  # keyed tones open a narrow one, at a clock that is not theirs
                eyes = filter(None, (eye, subcarrier_eye(audio, on)))
                eye = max(eyes, key=lambda each: each.margin, default=None)
            if eye and (eye.is_clear or not self._is_in_sound):  # so may a vowel or a chord
                if eye.levels:
                    return eye
                closed = eye
        return closed if self.passage.is_quieted and seconds >= _SHORTEST_UNKEYED else None

    @property
    def _is_in_sound(self) -> bool:
        middle, reach = (self.passage.start + self.passage.stop) // 2, round(_WINDOW * self.rate)
        return is_sound(self.audio[max(middle - reach, 0) : middle + reach], self.rate)

    @property
    def is_noise(self) -> bool:
        return all(is_noise(audio[on], self.rate) for audio, on in self.windows())


class Transmission(NamedTuple):
    start: int
    stop: int
    eye: Eye | None = None
    is_noise: bool = False  # it quiets the hiss, but sounds like more of it


def can_name(classifier: Classifier) -> bool:
    return classifier.contract.scans and {"2FSK", "4FSK", "FM", UNKNOWN} <= set(classifier.classes)


def heard_in(
    recording: Recording, start: int, stop: int, ends: Iterable[int] | None = None
) -> Iterator[tuple[int, list[Heard]]]:
    """Each block's passages, after the sample before which no later block has any that is new.

    Blocks overlap, so that a short packet is whole in one of them, and has hiss beside it.
    """
    rate = recording.sample_rate or _USUAL_RATE
    overlap, gap, done = min(round(_WINDOW * rate), _BLOCK), round(LONGEST_GAP * rate), start
    ends = ends or [*range(start + _BLOCK, stop - overlap, _BLOCK), stop]
    end = start
    for later in itertools.chain(ends, [None]):
        is_last, end = later in (None, stop), later or end
        if done == end:
            continue
        first = max(done - overlap, start)
        audio = recording.real(first, end)
        new = [each for each in passages(audio, rate) if first + each.stop > done]
        # One that the block's end cuts short waits for the next, which will hold all of it.
        cut = [
            first + each.start
            for each in new
            if not is_last and each.stop > len(audio) - gap and each.start > len(audio) - overlap
        ]
        done = max(min(cut, default=end), done)
        yield done, [Heard(each, audio, first, rate) for each in new if first + each.start < done]


def transmissions(
    recording: Recording, start: int, stop: int, ends: Iterable[int] | None = None
) -> Iterator[Transmission]:
    """In order, each once it is over. `ends` are those of a live recording's blocks."""
    rate = recording.sample_rate or _USUAL_RATE
    pending: list[Transmission] = []
    likely: list[float] = []  # a weak packet hides its clock, which a stronger one has shown
    reported = start
    for done, block in heard_in(recording, start, stop, ends):
        for heard in block:
            eye = heard.eye(likely)
            likely = [eye.rate] if eye and eye.margin > 0.3 else likely
            is_noise = not eye and heard.is_noise
            low, high = (heard.first + edge for edge in (heard.passage.start, heard.passage.stop))
            if (heard.passage.is_quieted or not is_noise) and high > reported:
                latest = Transmission(max(low, reported), high, eye, is_noise)
                while pending and (joined := _joined(pending[-1], latest, rate)):
                    latest = joined
                    pending.pop()
                pending.append(latest)
        while pending and (
            pending[0].stop < done - _PAUSE * rate
            or (ends and pending[0].start < done - _LONGEST_LIVE * rate)
        ):
            reported = max(reported, pending[0].stop)
            yield from _worth_listing([pending.pop(0)], rate)
    yield from _worth_listing(pending, rate)


def _worth_listing(found: list[Transmission], rate: float) -> list[Transmission]:
    return [each for each in found if each.eye or each.stop - each.start >= _SHORTEST_UNKEYED * rate]


def _joined(one: Transmission, other: Transmission, rate: float) -> Transmission | None:
    """Both as one, if they are: data at one rate, data and its preamble, or syllables."""
    eyes = [each.eye for each in (one, other) if each.eye]
    gap = (other.start - one.stop) / rate
    if len(eyes) == 2:
        belong = gap < LONGEST_GAP and (_are_alike(*eyes) or not all(eye.levels for eye in eyes))
    elif eyes:
        unkeyed = other if one.eye else one
        is_brief = unkeyed.stop - unkeyed.start < _WINDOW * rate
        belong = is_brief and gap < (LONGEST_GAP if unkeyed.is_noise else _PAUSE)
    else:
        belong = gap < (LONGEST_GAP if one.is_noise or other.is_noise else _PAUSE)
    return as_one([one, other]) if belong else None


def _are_alike(one: Eye, other: Eye) -> bool:
    return one.levels == other.levels and abs(one.rate / other.rate - 1) < 0.02


def as_one(parts: Sequence[Transmission], start: int = 0, stop: int = 0) -> Transmission:
    """With the clearest eye among them. Without parts, it lasts from `start` to `stop`."""
    return Transmission(
        min((each.start for each in parts), default=start),
        max((each.stop for each in parts), default=stop),
        max((each.eye for each in parts if each.eye), key=lambda eye: eye.margin, default=None),
        all(each.is_noise for each in parts),
    )


def named(
    recording: Recording, found: Iterable[Transmission], classifier: Classifier, classes: Sequence[str] | None
) -> Iterator[Detection]:
    """An open eye shows FSK and its order. The model names the rest, put back on a carrier."""
    allowed = members_of(classes or classifier.classes, classifier.classes)
    emitters: list[Eye] = []
    for start, stop, eye, is_hiss in found:
        if eye and any(name.endswith(label := f"{eye.levels or ''}FSK") for name in allowed):
            known = next(
                (place for place, each in enumerate(emitters) if _are_alike(each, eye)), len(emitters)
            )
            emitters[known : known + 1] = [eye]
            rate = eye.rate if eye.levels else None  # with no eye to check it, a line may be a multiple
            yield Detection(Box(start, stop, emitter=known + 1), label, eye.confidence, (), rate)
            continue
        naming = Naming(UNKNOWN, eye.confidence if eye else 0.5)
        if not (eye or is_hiss):
            low = max(start, (start + stop - _MOST_REMODULATED) // 2)
            carrier = _remodulated(recording.real(low, min(stop, low + _MOST_REMODULATED)))
            guess = judge(classifier, [carrier], classes)[0].naming
            naming = guess if guess.label.endswith(_FREQUENCY_CLASSES) else naming
        yield Detection(Box(start, stop), naming.label, min(naming.confidence, _MOST_UNKEYED_CONFIDENCE))


def _remodulated(audio: np.ndarray) -> list[np.ndarray]:
    """The cut-out of a carrier that the audio swings by its own bandwidth, as narrow FM does."""
    spectrum = fft.rfft(audio - audio.mean())
    total = power_of(spectrum).cumsum()
    top = max(int(np.searchsorted(total, 0.9 * total[-1])), 8)
    course = fft.irfft(spectrum[: 2 * top], 16 * top)
    iq = np.exp(2j * np.pi * np.cumsum(course / (course.std() or 1)) / 24).astype(np.complex64)
    return cut_out(iq, Box(0, len(iq), -0.15, 0.15)).pieces
