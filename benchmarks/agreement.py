"""Runs every generator, transform and bundled model, and the scanner, to compare one device with another.

Each check gives `[REPEATS, kinds, ...]`, where the kinds are classes, or the scanner's rows.
"""

import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import radmod_jax as rm
from benchmarks import contest
from benchmarks.contest import Contender, Entry, Result
from benchmarks.transforms import noise
from radmod_jax.inference.folder import bundled_names
from radmod_jax.models.network import TRANSFORMS
from radmod_jax.waveforms import IMPAIRMENTS, SETS
from radmod_jax.waveforms.augmentations import AUGMENTATIONS
from radmod_jax.waveforms.scenes import SceneSet

REPEATS = 5  # rounding can tip a decision in the odd signal, so a kind is judged by its median
_EXAMPLE = Path(__file__).parents[1] / "examples" / "make_capture.py"


class Check(NamedTuple):
    compute: Callable[[], np.ndarray]
    tolerance: float = 1e-3


def _drawn(name: str) -> rm.waveforms.Signals:
    signal_set = SETS[name]()
    return jax.device_get(
        rm.waveforms.draw(signal_set, jax.random.key(0), REPEATS * len(signal_set.classes), 15.0)
    )


def _generator(name: str) -> np.ndarray:
    iq = _drawn(name).iq
    return iq.reshape(REPEATS, -1, iq.shape[-1])


def _scenes() -> np.ndarray:
    return np.array([[SceneSet(2**16, (3, 3)).draw(jax.random.key(seed)).iq] for seed in range(REPEATS)])


def _chirps() -> tuple[np.ndarray, np.ndarray]:
    """Made on the host, so that a fault of a generator does not show in a transform too."""
    k, lengths = np.arange(512), np.linspace(384, 512, REPEATS).astype(np.int32)
    iq = np.exp(2j * np.pi * (0.15 * k + 0.05 * k**2 / lengths[:, None])) + noise(REPEATS, len(k)) / 8
    return (iq * (k < lengths[:, None])).astype(np.complex64), lengths


def _effect(effect: Callable[..., Any]) -> np.ndarray:
    changed = jax.jit(jax.vmap(effect()))(jax.random.split(jax.random.key(0), REPEATS), *_chirps())
    return np.asarray(jax.tree.leaves(changed)[0])[:, None]


def _transform(name: str) -> np.ndarray:
    outputs, _ = jax.jit(TRANSFORMS[name]().init_with_output)(jax.random.key(0), *_chirps())
    return np.concatenate([np.reshape(leaf, (REPEATS, 1, -1)) for leaf in jax.tree.leaves(outputs)], -1)


def _model(name: str) -> np.ndarray:
    batch, classifier = _drawn("radar" if name == "radar" else "sig1024"), rm.load(name)
    probabilities = classifier.predict(batch.iq, batch.length).probabilities
    return probabilities.reshape(REPEATS, -1, len(classifier.classes))


def _scanner() -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, _EXAMPLE, capture := Path(folder, "capture.cu8")], check=True)
        found = rm.scan(capture)
    # Another label is another unit vector, and so a large error.
    labels = np.exp(1j * np.array([zlib.crc32(each.label.encode()) for each in found], float))
    numbers = [
        [each.start / 1e5, each.stop / 1e5, each.box.low, each.box.high, each.confidence] for each in found
    ]
    return np.column_stack([labels, numbers])[None]


def checks() -> dict[str, Check]:
    """Networks get more room, as an accelerator rounds their products to 10 bits or fewer."""
    effects = {"impairment": IMPAIRMENTS, "augmentation": AUGMENTATIONS}
    return {
        **{f"generator {name}": Check(partial(_generator, name), 1e-2) for name in SETS},
        # These sum a phase over many samples, so rounding alone moves some signals by a tenth.
        "generator general": Check(partial(_generator, "general"), 0.1),
        "generator scenes": Check(_scenes, 0.1),
        **{
            f"{kind} {name}": Check(partial(_effect, effect))
            for kind, table in effects.items()
            for name, effect in table.items()
        },
        **{f"transform {name}": Check(partial(_transform, name)) for name in TRANSFORMS},
        **{f"model {name}": Check(partial(_model, name), 3e-2) for name in bundled_names()},
        "scanner": Check(_scanner, 3e-2),
    }


def computed(names: list[str], place: str) -> Iterator[Entry]:
    for name in names:
        try:
            result = {"values": checks()[name].compute()}
        except Exception as error:
            result = contest.fault(error)
        yield Entry(f"{name} {place}", None, facts=result.copy)


def contenders(names: list[str], backend: str) -> list[Contender]:
    """With no accelerator, the CPU is checked against itself without the compiler's optimisations."""
    reference = {
        "JAX_PLATFORMS": "cpu",
        "XLA_FLAGS": "--xla_backend_optimization_level=0" * (backend == "cpu"),
    }
    slow = [["generator general", "generator scenes"], ["model general", "scanner"]]  # to compile
    groups = [[name for name in names if not any(name in group for group in slow)], *slow]
    field = []
    for group in groups if names else ():
        field += [
            Contender(f"checks from {group[0]} here", partial(computed, group, "here")),
            Contender(
                f"checks from {group[0]} on the CPU",
                partial(computed, group, "on the CPU"),
                reference,
                takes_a_place=backend == "cpu",
            ),
        ]
    return field


def compared(found: Result, expected: Result, tolerance: float) -> Result:
    """An error is the norm of a signal's difference over that of the CPU's result."""
    if "values" not in found or "values" not in expected:
        return {name: value for name, value in (expected | found).items() if name != "values"}
    ours, theirs = (each["values"].reshape(*each["values"].shape[:2], -1) for each in (found, expected))
    if ours.shape != theirs.shape:
        return {"agrees": False, "shapes": f"{ours.shape}, not {theirs.shape}"}
    errors = np.linalg.norm(ours - theirs, axis=-1) / np.maximum(np.linalg.norm(theirs, axis=-1), 1e-30)
    error = float(np.median(errors, 0).max())
    return {"agrees": error <= tolerance, "error": error, "largest": float(errors.max())}
