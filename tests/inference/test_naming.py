import numpy as np
import pytest

from radmod_jax.errors import RadmodError
from radmod_jax.inference.architecture import Architecture
from radmod_jax.inference.decision import decide
from radmod_jax.inference.naming import name_signals

CLASSES = ("16QAM", "64QAM", "FM", "noise", "unknown")


class Scripted:
    """A classifier whose probabilities are set by the phase of each window's first sample."""

    classes = CLASSES
    architecture = Architecture.of(CLASSES, {"name": "cutout_views"}, {}, 4096, intake="cut-outs")
    contract = architecture.input

    def __init__(self, *script):
        self.logits = np.log(np.array(script) + 1e-9)

    def assess(self, rows, lengths):
        logits = self.logits[[round(np.angle(row[0])) for row in rows]]
        return logits, logits, np.zeros(len(rows))


def piece(line, samples=4096):
    return np.full(samples, np.exp(1j * line), np.complex64)


@pytest.mark.parametrize(
    ("probabilities", "label", "confidence"),
    [
        ((0.8, 0.1, 0.1, 0, 0), "16QAM", 0.8),
        ((0.5, 0.45, 0.05, 0, 0), "QAM", 0.95),
        ((0.4, 0.1, 0.45, 0.05, 0), "unknown", 0.55),
        ((0.8, 0, 0, 0, 0.2), "unknown", 0.2),
        ((0.1, 0, 0, 0, 0.9), "unknown", 0.9),
    ],
)
def test_it_says_as_much_as_is_certain(probabilities, label, confidence):
    naming = decide(dict(zip(CLASSES, probabilities, strict=True)), [], Scripted.contract)
    assert (naming.label, naming.confidence) == (label, pytest.approx(confidence))
    assert label not in dict(naming.runners_up)


def test_many_like_windows_add_little_confidence():
    one, many = name_signals(Scripted((0.7, 0.3, 0, 0, 0)), [[piece(0)], [piece(0, 400_000)]])
    assert one.confidence == pytest.approx(0.7)
    assert 0.7 < many.confidence < 0.8


def test_pauses_do_not_outvote_the_signal():
    model = Scripted((0, 0, 1, 0, 0), (0, 0, 0, 1, 0))
    namings = name_signals(model, [[piece(1), piece(0), piece(1)], [piece(1)]])
    assert [naming.label for naming in namings] == ["FM", "noise"]


def test_cutouts_with_nothing_to_judge_are_unknown():
    cutouts = [[], [piece(0, 5)], [piece(0)], [0 * piece(0)]]
    namings = name_signals(Scripted((0, 0, 1, 0, 0)), cutouts)
    assert [naming.label for naming in namings] == ["unknown", "unknown", "FM", "unknown"]
    assert name_signals(Scripted((0, 0, 1, 0, 0)), []) == []


def test_classes_can_be_restricted():
    model = Scripted((0.6, 0.3, 0.1, 0, 0))
    (naming,) = name_signals(model, [[piece(0)]], classes=["64QAM", "FM"])
    assert (naming.label, naming.confidence) == ("64QAM", pytest.approx(0.75))
    assert name_signals(model, [[piece(0)]], classes=["QAM"])[0].confidence == pytest.approx(2 / 3)
    clearly_fm = Scripted((0.001, 0, 0.999, 0, 0))
    assert name_signals(clearly_fm, [[piece(0)]], classes=["16QAM"])[0].label == "unknown"
    with pytest.raises(RadmodError, match="did you mean '64QAM'"):
        name_signals(model, [[piece(0)]], classes=["64QAm"])


def test_a_polyphase_code_that_outlasts_the_window_is_named_by_its_family():
    model = Scripted((0.9, 0.1, 0, 0, 0))
    model.classes = ("P1", "P4", *CLASSES[2:])
    namings = name_signals(model, [[piece(0)], [piece(0, 5000)]])
    assert [naming.label for naming in namings] == ["P1", "polyphase"]


def test_windows_span_a_long_signal_and_a_long_chirp_is_one():
    ramp = np.arange(1, 10**6 + 1).astype(np.complex64)
    windows = Scripted.contract.windows([ramp])
    assert (len(windows), windows[0][0], windows[-1][-1]) == (16, 1, 10**6)
    chirp = np.exp(1j * np.pi * 0.3 / 30_000 * np.arange(30_000) ** 2)
    assert [len(window) for window in Scripted.contract.windows([chirp])] == [4096]
