"""Shards of labelled windows: the general set's, and what the detector cuts out of scenes."""

import itertools
from collections.abc import Iterator

import jax
import numpy as np

from radmod_jax.data import scenes
from radmod_jax.data.scenes import TrueBox
from radmod_jax.detection import Box, cut_out
from radmod_jax.detection.scanner import transmissions
from radmod_jax.inference.contract import InputContract
from radmod_jax.waveforms import GENERAL_CLASSES, GeneralSet, draw
from radmod_jax.waveforms.general.radar import CODED_CLASSES, PULSE_CLASSES
from radmod_jax.waveforms.scenes import SceneSet

Example = tuple[np.ndarray, str]

SHARD = 2048  # windows
_AT_ONCE = 64
# Classes that are common on the air, or that have many forms, come more often.
SHARES = dict.fromkeys(CODED_CLASSES, 0.5) | {
    "LFM": 1.5,
    "4FSK": 2,
    "8FSK": 2,
    "16FSK": 2,
    "OOK": 2.5,
    "2FSK": 2.5,
    "OFDM": 1.5,
    "unknown": 3,
}
_ANYTHING = SceneSet(2**16, (2, 5), (6.0, 45.0), (0.01, 0.4), hopping=0, crowded=0.2, faults=0.25)
_NEARBY_SENSORS = SceneSet(
    2**16,
    (1, 2),
    (12.0, 55.0),
    (0.01, 0.5),
    0,
    0,
    0.6,
    ("OOK",) * 6 + ("2FSK",) * 3 + ("4FSK", "CW", "FM", "AM"),
)


def drawn(seed: int) -> Iterator[Example]:
    shares = np.array([SHARES.get(name, 1) for name in GENERAL_CLASSES])
    labels = np.random.default_rng(seed).choice(len(shares), SHARD, p=shares / shares.sum())
    for key, chosen in zip(
        jax.random.split(jax.random.key(seed), SHARD // _AT_ONCE), labels.reshape(-1, _AT_ONCE), strict=True
    ):
        batch = jax.device_get(draw(GeneralSet(), key, _AT_ONCE, 100.0, jax.device_put(chosen)))
        for iq, length, label in zip(batch.iq, batch.length, chosen, strict=True):
            yield iq[:length], GENERAL_CLASSES[label]


def detected(seed: int, contract: InputContract) -> Iterator[Example]:
    """Fewer than are `drawn`, since each takes as long as seven of those."""
    return itertools.islice(_cut_outs(seed, contract), SHARD // 4)


def _cut_outs(seed: int, contract: InputContract) -> Iterator[Example]:
    """Without end. Each signal gives its first and its last window."""
    sets = (
        scenes.draw(each, 2**30, 2 * seed + n, "train") for n, each in enumerate((_ANYTHING, _NEARBY_SENSORS))
    )
    for pair in zip(*sets, strict=True):
        for recording, truth in pair:
            iq = recording[:]
            for box in transmissions(iq)[:12]:
                if label := _label(box, truth):
                    windows = contract.windows(cut_out(iq, box).pieces)
                    yield from ((window, label) for window in windows[:: max(len(windows) - 1, 1)])


def _label(box: Box, truth: list[TrueBox]) -> str | None:
    """That of the one signal that it holds enough of. Faint litter is noise, and anything else has none."""
    signals = [(Box(*true[:4]), true.label or "CW") for true in truth]  # a spur has no label
    met = [(true, label) for true, label in signals if min(box.shared_time(true), box.shared_band(true)) >= 0]
    if not met:
        return "noise" if box.density < 6 * box.noise or (box.area < 30 and not box.is_line) else None
    true, label = met[0]
    if len(met) > 1 or box.shared_time(true) < 0.6 * box.duration:
        return None
    least_time = 0.7 if label in PULSE_CLASSES else 0.4
    least_band = {"CW": 0, "OOK": 0.2, "SSB": 0.4}.get(label, 0.6)
    is_whole = box.duration > least_time * true.duration and box.shared_band(true) >= least_band * true.width
    return label if is_whole and not (label == "AM" and box.is_line) else None
