"""Makes an export, checks it, and only then puts it in place."""

import importlib
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import jax

from radmod_jax.atomic import Output
from radmod_jax.errors import RadmodError, require
from radmod_jax.export.check import TOLERANCE, Agreement, compare
from radmod_jax.export.subject import METADATA_KEY, Subject
from radmod_jax.inference import Classifier
from radmod_jax.parts import check_choice

FORMATS = {"stablehlo": "stablehlo", "onnx": "onnx_model", "torch": "torch_weights"}
"""The module of each has `serialise(subject)`, `description(contents)` and `runner(contents, subject)`."""

_LARGEST_BYTES = 2**31  # the limit of both protobuf and flatbuffers
# Rounding can tip a peak search or a histogram's bin for the odd signal. A wrong translation moves most.
_LEAST_SHARE_CLOSE = 0.9


def write(classifier: Classifier, format: str, path: str | Path, samples: int | None = None) -> Agreement:
    """Exports `classifier` as "stablehlo", "onnx" or "torch", and returns how well the file agrees with it.

    Args:
      samples: the padded length of the export's input, if not the one that the model trained on.
    """
    path, module = Path(path), format_module(format)
    _EXPORT.check(path)
    subject = Subject(replace(classifier, dtype="float32"), samples or classifier.contract.samples)
    # An accelerator would otherwise round the products, now and wherever the export runs.
    with jax.default_matmul_precision("highest"):
        contents = module.serialise(subject)
        agreement = compare(subject, module.runner(contents, subject))
    require(
        agreement.close >= _LEAST_SHARE_CLOSE * agreement.signals > 0,
        f"{path}: not written, as it is within {TOLERANCE:g} of the model on only {agreement.close} of "
        f"{agreement.signals} signals (largest gap {agreement.largest_gap:.2g}); try another --format",
    )
    with _EXPORT.replacing(path) as draft:
        draft.write_bytes(contents)
    return agreement


def format_module(format: str) -> ModuleType:
    check_choice(format, FORMATS, "format")
    try:
        return importlib.import_module(f"radmod_jax.export.{FORMATS[format]}")
    except ModuleNotFoundError as error:
        raise RadmodError(f"format {format} needs {error.name}: pip install 'radmod[onnx]'") from None


def _holds_export(path: Path) -> bool:
    if path.stat().st_size >= _LARGEST_BYTES:
        return False
    contents = path.read_bytes()
    for format in FORMATS:
        with suppress(Exception):  # each parser fails in its own ways on another's file
            return json.loads(format_module(format).description(contents))["producer"] == METADATA_KEY
    return False


_EXPORT = Output("an export", _holds_export)
