"""Tells from a recording's content what it holds: RF samples, a receiver's audio, or speech or music."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from radmod_jax.detection import Detection
from radmod_jax.inference.audio.demodulated import heard_in
from radmod_jax.inference.audio.sound import is_sound
from radmod_jax.io import Recording, format_of

INPUTS = ("iq", "ssb", "fm")
NOTICES = {
    "fm": "this looks like demodulated sound, and is read as an FM demodulator's output; "
    "if it is not, give --input ssb or iq",
    "sound": "this looks like sound, such as speech or music, not I and Q or a modem; "
    "to have it named all the same, give --input fm, ssb or iq",
}

_AUDIO_RATES = (4e3, 2e5)
_PROBES, _PROBE = 5, 4.0  # how many, and how many seconds each, are listened to
_MOST_TRIES = 40  # of quieted passages, and of others
_FASTEST_ON_HF, _HIGHEST_AFSK = 1000, 2400  # bauds, and hertz
_ALIKE = 0.3  # the least correlation of stereo sound's channels. I and Q have none
_SAME = 0.006  # of their power, in the difference of two channels whose gains differ by 1 dB


@dataclass(frozen=True, repr=False)
class AudioDetection(Detection):
    """A signal in a receiver's audio."""

    input: str = "ssb"  # or "fm"

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"input": self.input}


def format_for(input: str | None, path: str | os.PathLike[str]) -> str | None:
    """Two channels of audio are not I and Q."""
    return "real" if input in ("ssb", "fm") and format_of(Path(path)) == "wav" else None


def told_apart(recording: Recording, start: int, stop: int) -> str:
    """One of `INPUTS`, or "sound"."""
    rate = recording.sample_rate or 0
    if not _AUDIO_RATES[0] <= rate <= _AUDIO_RATES[1]:
        return "iq"
    is_stereo, is_mono = (False, True) if recording.is_real else _channels(recording, start, stop)
    if not (is_stereo or is_mono):
        return "iq"
    holds_sound = _holds_sound(recording, start, stop)
    if is_mono and _holds_data(recording, start, stop, holds_sound):
        return "fm"
    return "sound" if holds_sound else "ssb" if recording.is_real else "iq"


def _channels(recording: Recording, start: int, stop: int) -> tuple[bool, bool]:
    """Whether they could be stereo sound, and whether one signal that a sound card took in twice."""
    if format_of(recording.path) not in ("wav", "sigmf"):
        return False, False
    starts = np.linspace(start, stop, 16, endpoint=False).astype(int).tolist()
    both = np.concatenate([recording[low : min(low + 1024, stop)] for low in starts]).astype(complex)
    if abs(both.mean()) ** 2 >= 0.1 * both.var():  # a carrier at zero frequency
        return False, False
    return abs((both**2).mean()) > _ALIKE * both.var(), np.var(both.real - both.imag) < _SAME * both.var()


def _holds_sound(recording: Recording, start: int, stop: int) -> bool:
    """Whether most of what varies in it does, among a few stretches from all over."""
    rate = recording.sample_rate or 1
    size = min(round(_PROBE * rate), stop - start)
    starts = np.linspace(start, stop - size, min(_PROBES, -((start - stop) // size))).astype(int).tolist()
    probes = [recording.real(low, low + size) for low in starts]
    loudest = max(each.var() for each in probes)
    verdicts = [is_sound(each, rate) for each in probes if each.var() > 0.01 * loudest]
    return 3 * sum(verdicts) > len(verdicts)


def _holds_data(recording: Recording, start: int, stop: int, amid_sound: bool) -> bool:
    """Whether the eye of an FM demodulator's data opens anywhere."""
    tries: Counter[bool] = Counter()
    for _, block in heard_in(recording, start, stop):
        for heard in sorted(block, key=lambda each: each.passage.start - each.passage.stop):
            tries[heard.passage.is_quieted] += 1
            eye = heard.eye() if tries[heard.passage.is_quieted] <= _MOST_TRIES else None
            if eye and (eye.is_clear or not amid_sound):
                # Keyed tones sound alike from both receivers. But fast, low ones are FM's AFSK.
                tones, baud = eye.subcarrier * heard.rate, eye.rate * heard.rate
                if not tones or (baud > _FASTEST_ON_HF and tones < _HIGHEST_AFSK):
                    return True
        if min(tries[True], tries[False]) >= _MOST_TRIES:
            break
    return False
