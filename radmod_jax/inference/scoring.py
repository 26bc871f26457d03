"""Measures a classifier on labelled signals, by naming each as `radmod classify` would."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from radmod_jax.data.captures import holds_captures, marked_ranges
from radmod_jax.data.source import Source
from radmod_jax.data.stored import StoredSource
from radmod_jax.inference.classifier import Classifier
from radmod_jax.inference.contract.examples import examples_of
from radmod_jax.inference.contract.segments import labelled_segments, names_in
from radmod_jax.inference.decision import UNKNOWN, Naming
from radmod_jax.inference.inputs import SignalError
from radmod_jax.inference.naming import judge
from radmod_jax.inference.scanning import Search, detections_in
from radmod_jax.progress import progress_bar
from radmod_jax.report.evidence import Evidence
from radmod_jax.report.metrics import best_temperature, summarise

_MOST_PLOTTED = 1500  # signals in a report's picture of the embedding
_AT_ONCE, _SAMPLES_AT_ONCE = 512, 2**24
_SURE = 0.9  # the confidence above which a wrong answer is counted apart


class Scores(NamedTuple):
    """A classifier's answers. Labels and answers index `evidence.classes`."""

    source: Source
    labels: np.ndarray
    answers: np.ndarray
    correct: np.ndarray
    confidence: np.ndarray
    snr_db: np.ndarray
    logits: np.ndarray  # of each signal's first window
    evidence: Evidence

    def metrics(self) -> dict[str, Any]:
        classes, given = self.evidence.classes, np.where(self.correct, self.labels, self.answers)
        wrong = ~self.correct & (np.take(classes, self.answers) != UNKNOWN) & (self.confidence > _SURE)
        summary = summarise(given, self.confidence, self.labels, self.snr_db, classes)
        return summary | {"confidently_wrong": int(wrong.sum())}

    def listed(self) -> list[dict[str, Any]]:
        """The answer for each labelled range of a recording."""
        source, classes = self.source, self.evidence.classes
        if not (isinstance(source, StoredSource) and source.recordings):
            return []
        origins = filter(None, map(source.origin, range(source.size)))
        return [
            {"file": str(recording.path), "start": start, "stop": stop, "truth": classes[self.labels[row]]}
            | {"label": classes[self.answers[row]], "confidence": float(self.confidence[row])}
            | {"correct": bool(self.correct[row])}
            for row, (recording, start, stop) in enumerate(origins)
        ]

    def temperature(self) -> float:
        """The one that calibrates the classifier, if the source has only its classes."""
        return best_temperature(self.logits, self.labels)


def _demodulated(classifier: Classifier, source: Source) -> Iterator[Naming | None]:
    """For each label on a capture, its name if it is an FM demodulator's output, which no cut-out shows."""
    if isinstance(source, StoredSource) and holds_captures(source):
        for recording, marked, _ in marked_ranges(source):
            search = Search(marked.start, marked.stop)
            if search.input_of(recording, classifier) == "fm":
                (found,) = detections_in(recording, classifier, search, held="fm")
                yield Naming(found.label, found.confidence)
            else:
                yield None


def score(classifier: Classifier, source: Source, title: str = "test", window: int | None = None) -> Scores:
    """A family is not right. "unknown" is, for a label that a model of cut-outs lacks; others refuse it.

    Args:
      window: scores each window of stored signals by itself, as a run with that `data.window` does.
    """
    contract = classifier.contract
    if window and isinstance(source, StoredSource):
        source = examples_of(source, contract.scans, window)
    assert source.size is not None
    truths = names_in(contract, source, classifier.classes)
    numbers = {name: number for number, name in enumerate(dict.fromkeys([*classifier.classes, *truths]))}
    plotted = set(np.random.default_rng(0).permutation(source.size)[:_MOST_PLOTTED].tolist())
    rows: list[tuple[Any, ...]] = []
    embedded, clearest = [], dict[int, tuple[float, np.ndarray]]()
    signals = labelled_segments(
        contract,
        source,
        lambda recording: (each.box for each in detections_in(recording, classifier, Search())),
    )
    heard = _demodulated(classifier, source)
    with progress_bar(title, source.size) as advance:
        while batch := list(
            itertools.islice(signals, np.clip(_SAMPLES_AT_ONCE // source.samples, 1, _AT_ONCE))
        ):
            try:
                judged = judge(classifier, [segment.pieces for segment, *_ in batch])
            except SignalError as error:
                raise error.within(source, len(rows)) from None
            for (_, label, snr_db), (naming, windows, features, logits) in zip(batch, judged, strict=True):
                naming = next(heard, None) or naming
                truth, label = truths[label], numbers[truths[label]]
                correct = naming.label == (truth if truth in classifier.classes else UNKNOWN)
                if windows and len(rows) in plotted:
                    embedded.append((features[0].copy(), label, snr_db))
                if windows and (label not in clearest or snr_db > clearest[label][0]):
                    clearest[label] = snr_db, windows[0].copy()
                answer = numbers.setdefault(naming.label, len(numbers))
                rows.append((label, answer, correct, naming.confidence, snr_db, logits[:1].sum(0)))
            advance(len(rows))
    examples = {name: clearest[number][1] for name, number in numbers.items() if number in clearest}
    sample = (np.array([each[column] for each in embedded]) for column in range(3))
    columns: Any = map(np.array, zip(*rows, strict=True))
    return Scores(source, *columns, Evidence(list(numbers), examples, *sample))  # type: ignore[call-arg]
