"""The one classifier type, whatever trained it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from radmod_jax.data.source import Intake
from radmod_jax.dsp.coverage import outside_band
from radmod_jax.errors import blaming, require
from radmod_jax.inference import folder
from radmod_jax.inference.architecture import Architecture
from radmod_jax.inference.contract import InputContract
from radmod_jax.inference.decision import UNUSUAL, Naming, doubted
from radmod_jax.inference.designs import CLASSIFIERS
from radmod_jax.inference.familiarity import FEATURES, Familiarity
from radmod_jax.inference.inputs import SignalError, as_complex, as_rows, length_fault, padded
from radmod_jax.inference.noise_level import noise_share, with_noise_share
from radmod_jax.inference.pure import logits_of
from radmod_jax.models.base import DType
from radmod_jax.models.network import Network, Variables, input_shapes, variable_shapes
from radmod_jax.parts import Table
from radmod_jax.report.metrics import softmax
from radmod_jax.xla import traces

_LEAST_BATCH = 4
_FEW_SIGNALS = 8
_CLEANER = 0.8  # of the examples' share of noise


class _Pair(NamedTuple):
    labels: list[str]
    probabilities: np.ndarray


class Prediction(_Pair):
    """One row for each signal. It unpacks as `labels, probabilities`."""

    labels: list[str]  # each a class or "unknown"
    probabilities: np.ndarray  # float32[batch, classes], given that the signal is of one of them

    @cached_property
    def confidence(self) -> np.ndarray:
        """The probability of each label. It falls to 0.5 where the model starts to say "unknown"."""
        return self.probabilities.max(-1)


class Assessment(NamedTuple):
    """One row for each signal."""

    features: np.ndarray
    logits: np.ndarray
    strangeness: np.ndarray  # over 1 where it is "unknown"


@dataclass(frozen=True, eq=False)
class Classifier:
    """A trained network with its classes and the input that it takes. It never changes once built.

    `iq` is one signal, a `[batch, samples]` array or a list of signals. A real signal is taken in its
    analytic form. `lengths` gives the samples in each row; without it, trailing zeros are padding. Amplitude
    does not matter. A signal that the model cannot cover raises `RadmodError`.

    Attributes:
      small_job: it compiles in about half the time, and runs at under half the speed.
      familiarity: what lets it say "unknown". With None, a label is always the likeliest class.

    Example:
      >>> batch = rm.waveforms.radar(jax.random.key(0), 3, snr_db=5.0)
      >>> rm.load("radar").predict(batch.iq, lengths=batch.length).labels
      ['LFM', 'NLFM', 'BPSK']
    """

    architecture: Architecture
    variables: Variables = field(repr=False)
    notes: dict[str, Any] = field(default_factory=dict, repr=False)
    parts: Table = field(default_factory=dict)
    small_job: bool = False
    dtype: DType | None = None  # in place of the encoder's own
    familiarity: Familiarity | None = field(default=None, repr=False)
    network: Network = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "architecture", self.architecture.resolved(self.parts))
        object.__setattr__(self, "network", self.architecture.build(self.parts, self.dtype))
        object.__setattr__(self, "variables", jax.device_put(self.variables))

    @property
    def classes(self) -> tuple[str, ...]:
        """The name of each column of probabilities."""
        return self.architecture.classes

    @property
    def contract(self) -> InputContract:
        """How a recording is segmented, windowed and pooled for it."""
        return self.architecture.input

    @property
    def lengths(self) -> tuple[int, int]:
        """The shortest and the longest signal that it takes."""
        return self.contract.lengths

    @property
    def intake(self) -> Intake:
        """The form in which it met its training signals, and so meets a recording's."""
        return self.contract.intake

    def calibrated(self, temperature: float) -> "Classifier":
        """A new classifier, with its logits divided by `temperature`. No label changes."""
        params = self.variables["params"]
        head = {name: array / temperature for name, array in params["head"].items()}
        return replace(self, variables=self.variables | {"params": params | {"head": head}})

    def predict(self, iq: Any, lengths: Any = None) -> Prediction:
        """Names each signal by its likeliest class, or "unknown" if it is unlike the model's examples."""
        _, logits, strangeness = self.assess(iq, lengths)
        prediction = Prediction([self.classes[best] for best in logits.argmax(-1)], softmax(logits))
        labels, confidence = prediction.labels, prediction.confidence
        for row in np.flatnonzero(strangeness > UNUSUAL):
            labels[row], confidence[row] = doubted(Naming(labels[row], confidence[row]), strangeness[row])[:2]
        return prediction

    def embed(self, iq: Any, lengths: Any = None) -> np.ndarray:
        """The encoder's features, `float32[batch, width]`."""
        return self.outputs(iq, lengths)[0]

    def outputs(self, iq: Any, lengths: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The features and the logits."""
        spaces, logits = self._run(self._rows(iq, lengths))
        return spaces[FEATURES], logits

    def assess(self, iq: Any, lengths: Any = None) -> Assessment:
        """The features, the logits and the strangeness, which is about 0 if typical and over 1 if unknown."""
        rows, known = self._rows(iq, lengths), self.familiarity
        spaces, logits = self._run(rows)
        if known is None:
            return Assessment(spaces[FEATURES], logits, np.zeros(len(rows)))
        likeliest = logits.argmax(-1)
        strangeness = known.strangeness(spaces, likeliest)
        far = np.flatnonzero(strangeness > UNUSUAL)
        shares = np.array([noise_share(rows[index]) for index in far])
        strangeness[far] = known.strangeness(
            {name: x[far] for name, x in spaces.items()}, likeliest[far], shares
        )
        # A signal cleaner than the examples is familiar if, with their noise, it is and keeps its class.
        if len(clean := far[shares < _CLEANER * known.noise[0]]):
            noisier = [with_noise_share(rows[index], known.noise[0]) for index in clean]
            again, relabelled = self._run(noisier, size_as=len(rows), check_band=False)
            kept = relabelled.argmax(-1) == likeliest[clean]
            lesser = np.minimum(known.strangeness(again, likeliest[clean]), strangeness[clean])
            strangeness[clean[kept]] = lesser[kept]
        return Assessment(spaces[FEATURES], logits, strangeness)

    def pure(self) -> tuple[Callable[..., Array], Variables]:
        """`apply` and `params`. `apply(params, iq, lengths=None)` gives the logits of `iq[..., samples]`.

        It works under `jit`, `vmap` and `grad`. It checks only shapes, and never says "unknown". Without
        `lengths`, every sample counts.
        """
        return partial(logits_of, self.network, self.contract, self.variables), self.variables["params"]

    def save(self, path: str | Path) -> None:
        """Writes the model folder, in place of any model there."""
        folder.write(Path(path), self.architecture, self.variables, self.notes, self.familiarity)

    def _rows(self, iq: Any, lengths: Any) -> list[np.ndarray]:
        shortest, longest = self.lengths
        rows = as_rows(iq, lengths, keep=shortest if shortest == longest else 0)
        if self.architecture.transform.get("analytic"):  # it learned real signals, which a cast leaves real
            return [row if row.imag.any() else as_complex(row.real) for row in rows]
        return rows

    def _run(
        self, rows: list[np.ndarray], size_as: int = 0, check_band: bool = True
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The spaces in which `familiarity` measures, and the logits.

        Args:
          size_as: a count of signals whose batch size has been compiled already.
        """
        width, classes = self.variables["params"]["head"]["kernel"].shape
        widths = {FEATURES: width} | (self.familiarity.widths if self.familiarity else {})
        views = tuple(sorted(widths.keys() - {FEATURES}))
        spaces = {name: np.empty((len(rows), width), np.float32) for name, width in widths.items()}
        logits = np.empty((len(rows), classes), np.float32)
        is_few = self.network.transform.slow_to_compile and max(len(rows), size_as) <= _FEW_SIGNALS
        apply = traces.jit(_forward, 2, self.small_job or is_few, keep=not self.parts)
        shorten = self.contract.shortened if self.contract.time_compression else None

        def fill(indices: list[int], samples: int, batch_size: int) -> None:
            batch = padded(rows, indices, samples, shorten)
            if check_band:
                self._check_band(indices, *batch)
            filled = (array[np.minimum(np.arange(batch_size), len(indices) - 1)] for array in batch)
            found, scores = jax.device_get(apply(self.network, views, self.variables, *filled))
            logits[indices] = scores[: len(indices)]
            for name, space in spaces.items():
                space[indices] = found[name][: len(indices)]

        # One batch is prepared while another runs. On a CPU both can run, since one leaves cores idle.
        batches = list(self._batches(rows, size_as))
        overlapped = len(batches) > 1 and threading.main_thread().is_alive()  # else a pool takes no work
        with ThreadPoolExecutor(2) as pool:
            list((pool.map if overlapped else map)(lambda batch: fill(*batch), batches))
        return spaces, logits

    def _batches(self, rows: list[np.ndarray], size_as: int) -> Iterator[tuple[list[int], int, int]]:
        """Rows by index, with their padded length and batch size. Few shapes occur, so few are compiled."""
        limits = self.lengths
        longest_read = self.contract.time_compression or limits[1]
        by_doublings = defaultdict(list)
        for index, row in enumerate(rows):
            if fault := length_fault(len(row), limits):
                raise SignalError(index, fault)
            length = min(len(row), longest_read)
            by_doublings[((length - 1) // self.contract.samples).bit_length()].append(index)
        for doublings, indices in by_doublings.items():
            large = max(1, (_LEAST_BATCH if self.small_job else self._largest_batch) >> doublings)
            size = large if max(len(indices), size_as) > large // 16 else 1
            for start in range(0, len(indices), size):
                yield indices[start : start + size], self.contract.samples << doublings, size

    @cached_property
    def _largest_batch(self) -> int:
        """A batch that suits a CPU's caches, or that fills an accelerator."""
        samples = self.contract.samples
        inputs = sum(leaf.size for leaf in jax.tree.leaves(input_shapes(self.network, samples)))
        values, most = (2**19, 128) if jax.default_backend() == "cpu" else (2**25, 512)
        return 2 ** int(np.log2(np.clip(values / max(inputs, samples), _LEAST_BATCH, most)))

    def _check_band(self, indices: list[int], iq: np.ndarray, lengths: np.ndarray) -> None:
        low, high = self.contract.band
        if high - low < 1:
            for position in np.flatnonzero(outside_band(iq, lengths, (low, high))):
                raise SignalError(
                    indices[position],
                    f"reaches outside {low:g} to {high:g} cycles a sample, which is all this model looks at: "
                    "shift or resample it into that band",
                )


def _forward(
    network: Network, views: tuple[str, ...], variables: Variables, iq: Array, lengths: Array
) -> Any:
    """The features and those of the transform's `views` by name, and the logits."""
    (features, logits), state = network.apply(
        variables,
        iq,
        lengths,
        capture_intermediates=lambda module, _: bool(views) and module.path == ("transform",),
    )
    given = state["intermediates"]["transform"]["__call__"][0] if views else {}
    return {FEATURES: features} | {view: given[view] for view in views}, logits


def load(model: str | Path, parts: Table | None = None, *, small_files: bool = False) -> Classifier:
    """Opens a bundled model by name, a model's folder or a run's folder.

    Args:
      parts: your own transforms and encoders by name, if the model trained with any.
      small_files: it will scan only a few megabytes. They hold few cut-outs, so compiling matters most.
    """
    path = folder.locate(model)
    with blaming(path):
        architecture, variables, notes, familiarity = folder.read(path, parts or {})
        small_job = small_files and architecture.input.scans
        classifier = Classifier(
            architecture, variables, notes, parts or {}, small_job, familiarity=familiarity
        )
    if path.is_relative_to(CLASSIFIERS):  # tested before release; tracing it would slow every start
        return classifier
    expected = variable_shapes(classifier.network, classifier.contract.samples)
    require(
        jax.tree.map(np.shape, expected) == jax.tree.map(np.shape, variables),
        f"{path}: the model is damaged (its weights do not fit {folder.DESCRIPTION}); copy or train it again",
    )
    return classifier
