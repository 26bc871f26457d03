"""Names signals by a model's contract and decision rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from radmod_jax.detection import Detection, Samples
from radmod_jax.detection.measures import NOTHING, Measures
from radmod_jax.errors import RadmodError
from radmod_jax.inference.classifier import Classifier
from radmod_jax.inference.contract import Pieces
from radmod_jax.inference.contract.segments import Segment
from radmod_jax.inference.decision import NOISE, UNKNOWN, UNUSUAL, Naming, doubted, members_of
from radmod_jax.inference.designs import matched_for, rule_for
from radmod_jax.inference.inputs import SignalError
from radmod_jax.measurement.signals import measure_pieces, measure_signal
from radmod_jax.report.metrics import softmax

_LEAST_ALLOWED = 0.02  # of the probability must lie in the chosen classes


class Judgement(NamedTuple):
    """A naming, and the windows behind it with their features and logits."""

    naming: Naming
    windows: list[np.ndarray]
    features: np.ndarray
    logits: np.ndarray
    trusting: Naming  # the naming, were the signal taken to be of one of the model's classes


def name_signals(
    classifier: Classifier, cutouts: Sequence[Sequence[np.ndarray]], classes: Sequence[str] | None = None
) -> list[Naming]:
    """Names each cut-out, which is a list of pieces near zero frequency, and measures its symbol rate.

    Args:
      classes: the only classes or families that may be present. "unknown" and "noise" stay possible, and
        a signal that is clearly of another class is "unknown".
    """
    judged = judge(classifier, cutouts, classes)
    return [
        naming._replace(symbol_rate=measure_pieces(pieces, naming.label).symbol_rate)
        for (naming, *_), pieces in zip(judged, cutouts, strict=True)
    ]


def matched_in(judged: Judgement, classifier: Classifier) -> Measures:
    """The parameters that the model itself matched, if it gives any."""
    matched = matched_for(classifier.architecture.encoder["name"])
    if not matched or len(judged.windows) != 1:
        return NOTHING
    return matched(judged.features[0], judged.naming.label, len(judged.windows[0]))


def measured(
    segment: Segment, naming: Naming, samples: Samples | None = None, matched: Measures = NOTHING
) -> Detection:
    """A named signal, with what its label lets one measure. With `samples`, it may be cut out again."""
    box, pieces, decimation = segment
    if not decimation:
        return Detection(box, *naming[:3], measures=matched)
    measures = measure_signal(box, pieces, decimation, naming.label, samples)
    return Detection(box, *naming[:3], measures.symbol_rate, measures=measures)


def judge(
    classifier: Classifier, signals: Sequence[Pieces], classes: Sequence[str] | None = None
) -> list[Judgement]:
    """A `SignalError` has the index of a signal that the model cannot take."""
    contract, names = classifier.contract, np.array(classifier.classes)
    rule = rule_for(classifier.architecture.transform["name"])
    windows: list[list[np.ndarray]] = []
    try:
        for pieces in signals:
            windows.append(contract.windows(pieces))
        ends = np.cumsum([len(group) for group in windows]).tolist()
        rows = [window for group in windows for window in group]
        features, logits, strangeness = classifier.assess(rows, np.array([len(row) for row in rows], int))
    except SignalError as error:
        raise SignalError(int(np.searchsorted(ends, error.index, "right")), error.cause) from None
    except RadmodError as error:
        raise SignalError(len(windows), str(error)) from None

    can_refuse = contract.scans and UNKNOWN in classifier.classes
    wanted = members_of(classes or classifier.classes, classifier.classes)
    allowed, idle = np.isin(names, wanted + can_refuse * [UNKNOWN, NOISE]), np.isin(names, (NOISE, "CW"))
    among_all, among_allowed = softmax(logits.astype(float)), softmax(logits[:, allowed].astype(float))
    allowed_names, allowed_idle = names[allowed].tolist(), idle[allowed]

    def namings(pieces: Pieces, group: list[np.ndarray], own: slice) -> tuple[Naming, Naming]:
        if not group:
            return (Naming(UNKNOWN, 0.0),) * 2
        if (
            can_refuse
            and (share := contract.pooled(among_all[own], group, idle)[allowed].sum()) < _LEAST_ALLOWED
        ):
            return (Naming(UNKNOWN, float(1 - share)),) * 2
        pooled = contract.pooled(among_allowed[own], group, allowed_idle)
        naming = rule(dict(zip(allowed_names, pooled.tolist(), strict=True)), pieces, contract)
        is_usual = strangeness[own].max() <= UNUSUAL
        return naming if is_usual else doubted(naming, contract.median(strangeness[own], group)), naming

    judged = []
    for pieces, group, end in zip(signals, windows, ends, strict=True):
        own = slice(end - len(group), end)
        naming, trusting = namings(pieces, group, own)
        judged.append(Judgement(naming, group, features[own], logits[own], trusting))
    return judged
