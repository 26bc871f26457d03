"""Wideband scenes in `radmod generate`, and detection in `radmod evaluate`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from radmod_jax import __version__
from radmod_jax.cli.printing import complain, literal
from radmod_jax.cli.synthetic import parse_snr
from radmod_jax.data import generated, scenes
from radmod_jax.data.synthetic import SPLITS
from radmod_jax.errors import require
from radmod_jax.experiments.config_file import parse_overrides
from radmod_jax.inference import Classifier
from radmod_jax.inference.scanning import Search, detections_in
from radmod_jax.parts import check_choice, construct
from radmod_jax.progress import progress_bar
from radmod_jax.report.detection_metrics import detection_metrics
from radmod_jax.waveforms.scenes import SCENE_SETS, SceneSet


def holds_scenes(data: str) -> bool:
    stamp = generated.stamp_of(Path(data)) if Path(data).is_dir() else None
    return data in SCENE_SETS or (stamp is not None and stamp.format == scenes.FORMAT)


def refuse_options(job: str, **options: Any) -> None:
    for name, value in options.items():
        require(value is None, f"{job} takes no --{name.replace('_', '-')}; drop it")


def _scene_set(name: str, snr_db: str | None, flags: Sequence[str]) -> SceneSet:
    fields = asdict(SCENE_SETS[name])
    if snr_db:
        levels = parse_snr(snr_db)["snr_db"]
        fields["snr_db"] = levels if isinstance(levels, tuple) else (levels, levels)
    fields |= {field.removeprefix("data.signals."): value for field, value in parse_overrides(flags).items()}
    return construct(SceneSet, fields, "data.signals")


def generate_scenes(
    name: str,
    out: Path,
    format: str | None,
    snr_db: str | None,
    count: int,
    split: Any,
    seed: int,
    flags: Sequence[str],
) -> None:
    require(format in (None, "sigmf"), "scenes are written only as SigMF; drop --format")
    scene_set = _scene_set(name, snr_db, flags)
    made = {"source": generated.describe(scene_set), "split": split, "seed": seed}
    with progress_bar("generate", count) as advance:
        drawn = scenes.draw(scene_set, count, seed, split)
        scenes.write(drawn, out, made | {"radmod_version": __version__}, advance)
    print(f"Wrote {count} scenes to {literal(out)}")


def evaluate_detection(
    data: str,
    classifier: Classifier,
    snr_db: str | None,
    count: int | None,
    split: Any,
    seed: int,
    channel: int | None,
    flags: Sequence[str],
    as_json: bool,
) -> None:
    require(
        Search().scans_for(classifier),
        "this model takes samples as they are, and finds no boxes; drop --model",
    )
    boxed: Iterable[scenes.BoxedRecording]
    if data in SCENE_SETS:
        if Path(data).exists():
            complain(f"drawing new {data}; for the folder of that name, write ./{data}")
        refuse_options(data, channel=channel)
        check_choice(split or "test", SPLITS, "split")
        boxed = scenes.draw(_scene_set(data, snr_db, flags), count := count or 20, seed, split or "test")
    else:
        require(not flags, f"unknown arguments: {' '.join(flags)}")
        refuse_options("scoring detection on files", snr_db=snr_db, per_class=count, split=split)
        count = len(boxed := scenes.open_boxed(Path(data), channel))
    scanned = []
    with progress_bar("scan", count) as advance:
        for recording, truth in boxed:
            scanned.append((truth, [each.box for each in detections_in(recording, classifier, Search())]))
            advance(len(scanned))
    metrics = detection_metrics(scanned)
    text = (
        "Recall {recall:.3f} and precision {precision:.3f} at an IoU of 0.5\n"
        "Mean average precision {mean_average_precision:.3f}\n"
        "Found {found} of {signals} signals in {recordings} recordings, with {false} false rows"
    )
    print(json.dumps(metrics) if as_json else text.format(**metrics))
