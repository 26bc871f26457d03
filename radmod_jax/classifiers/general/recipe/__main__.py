"""python -m radmod_jax.classifiers.general.recipe WORKDIR

Keeps the branches of `--start`, and trains all that follows them from random weights. The model goes to
WORKDIR/model. A second call with the same `--start` uses the shards that are there already.
"""

import argparse
import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from radmod_jax.classifiers.general.recipe import examples
from radmod_jax.classifiers.general.recipe.evidence import read_shards, write_shard
from radmod_jax.classifiers.general.recipe.verdict import Top, fitted
from radmod_jax.inference import Classifier, load
from radmod_jax.inference.architecture import Architecture
from radmod_jax.inference.decision import UNKNOWN
from radmod_jax.models.network import variable_shapes
from radmod_jax.progress import announce, progress_bar
from radmod_jax.report.metrics import best_temperature
from radmod_jax.waveforms import GENERAL_CLASSES

_WIDTH = 320
_MOST_WINDOWS = 8
_TURN = 5  # shards, of which the last is the detector's


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("workdir", type=Path)
    parser.add_argument("--start", default="general", help="a model with the `cutout_net` encoder")
    parser.add_argument("--shards", type=int, default=134, help=f"of {examples.SHARD} windows")
    parser.add_argument("--epochs", type=int, default=12)
    asked = parser.parse_args()
    model = untrained(load(asked.start))
    digest = hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in jax.tree.leaves(model.variables)))
    folder = asked.workdir / f"evidence-{digest.hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)

    def shard(seed: int) -> Path:
        is_detected = seed % _TURN == _TURN - 1
        source = examples.detected(seed, model.contract) if is_detected else examples.drawn(seed)
        write_shard(path := folder / f"{seed:04}.npz", model, source)
        return path

    paths: list[Path] = []
    with ThreadPoolExecutor(2) as pool, progress_bar("evidence", _TURN + asked.shards) as advance:
        for path in pool.map(shard, range(_TURN + asked.shards)):
            paths.append(path)
            advance(len(paths))
    validation, top = read_shards(paths[:_TURN]), Top(_WIDTH, len(GENERAL_CLASSES))
    twice = paths[2 * _TURN - 1 :: _TURN]  # the detector's shards are small
    trained = fitted(top, read_shards(paths[_TURN:] + twice), asked.epochs)
    logits = np.asarray(top.apply(trained, validation[:2]))
    announce(f"validation accuracy {np.mean(logits.argmax(-1) == validation.labels):.1%}")
    notes = {"recipe": {"shards": asked.shards, "epochs": asked.epochs}}
    model = replace(model, variables=with_top(model.variables, trained), notes=notes)
    with_even_unknown(model.calibrated(best_temperature(logits, validation.labels))).save(
        asked.workdir / "model"
    )


def with_even_unknown(model: Classifier) -> Classifier:
    """`unknown` is drawn more often only because it has so many forms, so its share is divided out."""
    params = model.variables["params"]
    bias = params["head"]["bias"].at[model.classes.index(UNKNOWN)].add(-np.log(examples.SHARES[UNKNOWN]))
    return replace(
        model, variables=model.variables | {"params": params | {"head": params["head"] | {"bias": bias}}}
    )


def untrained(start: Classifier) -> Classifier:
    """Its branches, under last layers of zeros."""
    old = start.architecture
    transform, encoder = old.transform | {"demodulates": True}, old.encoder | {"verdict_width": _WIDTH}
    contract = replace(old.input, most_windows=_MOST_WINDOWS)
    model = Classifier(Architecture(GENERAL_CLASSES, transform, encoder, contract), {})
    shapes = variable_shapes(model.network, model.contract.samples)
    blank = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    top = {name: parts["encoder"] | parts for name, parts in blank.items()}
    return replace(model, variables=with_top(start.variables, top))


def with_top(variables: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    joined = {
        name: {"encoder": parts["encoder"] | {"verdict": top[name]["verdict"]}}
        for name, parts in variables.items()
    }
    joined["params"]["head"] = top["params"]["head"]
    return joined


if __name__ == "__main__":
    main()
