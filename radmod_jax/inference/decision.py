"""From a signal's probabilities to its name, saying no more than the evidence supports."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from radmod_jax.inference.contract import InputContract, Pieces
from radmod_jax.parts import check_choice
from radmod_jax.waveforms.general import UNKNOWN

FAMILIES = {
    "QAM": ("16QAM", "32QAM", "64QAM", "128QAM", "256QAM"),
    "APSK": ("16APSK", "32APSK"),
    "PSK": ("BPSK", "QPSK", "8PSK", "16PSK", "OQPSK"),
    "FSK": ("2FSK", "4FSK", "8FSK", "16FSK"),
    "polyphase": ("Frank", "P1", "P2", "P3", "P4"),
}
NOISE = "noise"
RUNNERS_UP = 3
UNUSUAL = 0.5  # the strangeness past which a signal loses confidence
_CLASS_CERTAINTY = 0.55
_FAMILY_CERTAINTY = 0.7
_DOUBT = 0.12  # for "unknown", whose training signals only roughly resemble real out-of-distribution ones


class Naming(NamedTuple):
    """What one signal is."""

    label: str  # a class, a family or "unknown"
    confidence: float  # the label's probability; for "unknown", that of the likeliest class being wrong
    runners_up: tuple[tuple[str, float], ...] = ()  # the likeliest other classes, with their probabilities
    symbol_rate: float | None = None  # symbols a sample of the cut-out


Rule = Callable[[dict[str, float], Pieces, InputContract], Naming]
"""Names one signal from its pooled probabilities. It may check them against the signal itself."""


def decide(probabilities: dict[str, float], pieces: Pieces, contract: InputContract) -> Naming:
    """The likeliest class. For a cut-out, only if it is likely enough: else its family, or "unknown"."""
    ranked = sorted(probabilities.items(), key=lambda each: -each[1])
    if not contract.scans:
        return Naming(*ranked[0], tuple(ranked[1 : 1 + RUNNERS_UP]))
    ranked = [each for each in ranked if each[0] != UNKNOWN]
    best, certainty = ranked[0]
    unknown = Naming(UNKNOWN, 1 - certainty, tuple(ranked[:RUNNERS_UP]))
    if best != NOISE and probabilities.get(UNKNOWN, 0.0) >= _DOUBT:
        return unknown
    if certainty >= _CLASS_CERTAINTY:
        return Naming(best, certainty, tuple(ranked[1 : 1 + RUNNERS_UP]))
    for family, members in FAMILIES.items():
        total = sum(probabilities.get(name, 0.0) for name in members)
        if total >= _FAMILY_CERTAINTY:
            return Naming(family, min(total, 1.0), unknown.runners_up)
    return unknown


def doubted(naming: Naming, strangeness: float) -> Naming:
    """Less sure as a signal nears the limit of the model's examples, and "unknown" past it.

    The odds are even at the limit. The model has seen no foreign signal, so it claims at most 0.9 for one.
    """
    if strangeness > 1:
        others = ((naming.label, naming.confidence),) * (naming.label not in (UNKNOWN, *FAMILIES))
        return Naming(UNKNOWN, 0.9 - 0.4 / strangeness**2, (*others, *naming.runners_up)[:RUNNERS_UP])
    most = 1 - 0.5 * (strangeness - UNUSUAL) / (1 - UNUSUAL)
    return naming._replace(confidence=most) if most < naming.confidence else naming


def members_of(chosen: Sequence[str], classes: Sequence[str]) -> list[str]:
    """The classes that `chosen` names, singly or by family."""
    families = {name: members for name, members in FAMILIES.items() if set(members) & set(classes)}
    groups = families | {name: (name,) for name in classes}
    for name in chosen:
        check_choice(name, tuple(groups), "class")
    return [name for name in classes if any(name in groups[choice] for choice in chosen)]
