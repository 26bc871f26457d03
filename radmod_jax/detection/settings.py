"""The detector's thresholds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    """Levels are ratios of power. An area is a duration times a bandwidth."""

    false_alarms: float = 1e-10
    """For each sample of noise. It sets the sensitivity."""

    least_excess: float = 0.4
    """Over the noise floor, which is not known better than that however long a signal lasts."""

    unnamed_evidence: float = 38.0
    """In nats, for a row that no class fits. A box that is fitted to mere noise gets up to about 30."""

    skirt: float = 0.015
    """What lies this far below the top of a signal's spectrum is outside its band."""

    valley: float = 8.0
    """A dip this deep between two bumps parts them, and a signal stands this far above a skirt."""

    on_off: float = 100.0
    """The contrast that counts between a signal and its pauses. What is quieter is no more a pause."""

    pulse_area: float = 48.0
    """A burst with less is a pulse, which may be one symbol of a keyed packet."""

    longest_pause: float = 36.0
    """Within a keyed packet, in lengths of its shorter pulses."""

    dependence: float = 0.25
    """Two bands are one signal if their envelopes or phases are tied this closely, where 1 is wholly."""

    artefact: float = 0.1
    """What is this much weaker than a signal, and starts and stops with it, comes from it."""

    spurs: int = 5
    """So many steady lines are the receiver's own."""

    spur_level: float = 100.0
    """Over the floor, in the narrowest bins. A line above it is listed even then."""

    dynamic_range: float = 1e-6
    """The lowest noise floor, over the mean power of the samples."""

    most_signals: int = 4096
    """In one block. The weakest of any more are left out."""


THRESHOLDS = Thresholds()
