"""Measures a classifier on labelled signals, by naming each as `radmod classify` would."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from radmod_jax.data.captures import holds_captures, marked_ranges
from radmod_jax.data.source import Source
from radmod_jax.data.stored import StoredSource
from radmod_jax.data.synthetic import SyntheticSource, WithNoise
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
_PAPERS_SETS = ("RadarSet", "Sig1024", "Sig1024_2", "OFDMSig")
_RADIOML_MARKS = ({"AM-DSB", "PAM4", "WBFM"}, {"AM-DSB-WC", "AM-SSB-SC", "128APSK"})  # of 2016 and of 2018


class Scores(NamedTuple):
    """A classifier's answers. Labels and answers index `evidence.classes`."""

    source: Source
    labels: np.ndarray
    answers: np.ndarray
    correct: np.ndarray
    confidence: np.ndarray
    snr_db: np.ndarray
    logits: np.ndarray  # of each signal's first window
    refused: np.ndarray  # where the signal was too unlike the model's examples, whatever `answers` holds
    evidence: Evidence
    by_likeliest: bool  # whether `answers` ignore refusals, as on the papers' sets

    def metrics(self) -> dict[str, Any]:
        classes, given = self.evidence.classes, np.where(self.correct, self.labels, self.answers)
        wrong = ~self.correct & (np.take(classes, self.answers) != UNKNOWN) & (self.confidence > _SURE)
        summary = summarise(given, self.confidence, self.labels, self.snr_db, classes)
        return summary | {
            "confidently_wrong": int(wrong.sum()),
            "refused": int(self.refused.sum()),
            "by_likeliest_class": self.by_likeliest,
        }

    def predictions(self) -> Iterator[dict[str, Any]]:
        """Each signal's answer, after its `file`, `start` and `stop`, or else its `row` in the data."""
        source, classes = self.source, self.evidence.classes
        columns = self.labels, self.answers, self.confidence, self.correct, self.refused, self.snr_db
        for position, (label, answer, confidence, correct, refused, snr_db) in enumerate(
            zip(*(column.tolist() for column in columns), strict=True)
        ):
            yield _place(source, position) | {
                "truth": classes[label],
                "label": classes[answer],
                "confidence": confidence,
                "correct": correct,
                "refused": refused,
                "snr_db": snr_db if math.isfinite(snr_db) else None,
            }

    def listed(self) -> list[dict[str, Any]]:
        """The answer for each labelled range of a recording."""
        return (
            list(self.predictions())
            if isinstance(self.source, StoredSource) and self.source.recordings
            else []
        )

    def temperature(self) -> float:
        """The one that calibrates the classifier, if the source has only its classes."""
        return best_temperature(self.logits, self.labels)


def _place(source: Source, position: int) -> dict[str, Any]:
    if isinstance(source, WithNoise):
        return _place(source.source, position // len(source.snrs_db))
    if not isinstance(source, StoredSource):
        return {"row": position}
    row, start, length = source.index[["row", "start", "length"]][position].tolist()
    where = {"file": str(source.recordings[row].path)} if source.recordings else {"row": row}
    return where | {"start": start, "stop": start + length}


def _is_papers_set(source: Source) -> bool:
    """One of the sets on which papers give their figures, generated now or earlier, or RadioML's classes."""
    if isinstance(source, SyntheticSource):
        made_by = type(source.signal_set).__name__
    else:
        made_by = getattr(source, "made", {}).get("signal_set", {}).get("type", "")
    return made_by in _PAPERS_SETS or any(marks <= set(source.classes) for marks in _RADIOML_MARKS)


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
    """A family is not right. "unknown" is, for a label that the model lacks.

    On the papers' own sets the answer is the likeliest class, as in the papers, if the model has every label.

    Args:
      window: scores each window of stored signals by itself, as a run with that `data.window` does.
    """
    contract = classifier.contract
    if window and isinstance(source, StoredSource):
        source = examples_of(source, contract.scans, window)
    assert source.size is not None
    truths = names_in(contract, source, classifier.classes, classifier.familiarity is not None)
    by_likeliest = not contract.scans and set(truths) <= set(classifier.classes) and _is_papers_set(source)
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
            for (_, label, snr_db), judgement in zip(batch, judged, strict=True):
                naming, windows, features, logits, trusting = judgement
                refused = naming.label != trusting.label
                naming = next(heard, None) or (trusting if by_likeliest else naming)
                truth, label = truths[label], numbers[truths[label]]
                correct = naming.label == (truth if truth in classifier.classes else UNKNOWN)
                if windows and len(rows) in plotted:
                    embedded.append((features[0].copy(), label, snr_db))
                if windows and (label not in clearest or snr_db > clearest[label][0]):
                    clearest[label] = snr_db, windows[0].copy()
                answer = numbers.setdefault(naming.label, len(numbers))
                rows.append((label, answer, correct, naming.confidence, snr_db, logits[:1].sum(0), refused))
            advance(len(rows))
    examples = {name: clearest[number][1] for name, number in numbers.items() if number in clearest}
    sample = (np.array([each[column] for each in embedded]) for column in range(3))
    columns: Any = map(np.array, zip(*rows, strict=True))
    return Scores(source, *columns, Evidence(list(numbers), examples, *sample), by_likeliest)  # type: ignore[call-arg]
