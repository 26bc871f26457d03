"""Signal generators: pure JAX, reproducible from a key."""

from collections.abc import Callable, Sequence
from typing import Any

from jax import Array

from radmod_jax.checks import Range
from radmod_jax.parts import Part, Table, build, construct
from radmod_jax.waveforms.channel import ClockOffset, Compression, DopplerDrift, Multipath, PhaseNoise
from radmod_jax.waveforms.general import GENERAL_CLASSES, GeneralSet
from radmod_jax.waveforms.multicarrier import OFDM_CLASSES, OFDMSig
from radmod_jax.waveforms.pulses import RADAR_CLASSES, RadarSet
from radmod_jax.waveforms.pulses_wide import WideRadarSet
from radmod_jax.waveforms.radioml_style import RadioMLStyle, RadioMLStyle1024
from radmod_jax.waveforms.receiver import DCOffset, IQImbalance, Quantisation
from radmod_jax.waveforms.signals import Impairment, Signals, SignalSet, draw, generate
from radmod_jax.waveforms.single_carrier import COMMS_CLASSES, Sig1024, Sig1024_2
from radmod_jax.waveforms.single_carrier_wide import Sig1024Wide

__all__ = [
    "COMMS_CLASSES",
    "GENERAL_CLASSES",
    "IMPAIRMENTS",
    "OFDM_CLASSES",
    "RADAR_CLASSES",
    "SETS",
    "ClockOffset",
    "Compression",
    "DCOffset",
    "DopplerDrift",
    "GeneralSet",
    "IQImbalance",
    "Impairment",
    "Multipath",
    "OFDMSig",
    "PhaseNoise",
    "Quantisation",
    "RadarSet",
    "RadioMLStyle",
    "RadioMLStyle1024",
    "Sig1024",
    "Sig1024Wide",
    "Sig1024_2",
    "SignalSet",
    "Signals",
    "comms",
    "draw",
    "generate",
    "ofdm",
    "radar",
    "radioml_style",
]

SETS: Table = {
    "radar": RadarSet,
    "radar_wide": WideRadarSet,
    "sig1024": Sig1024,
    "sig1024_2": Sig1024_2,
    "sig1024_wide": Sig1024Wide,
    "ofdm": OFDMSig,
    "general": GeneralSet,
    "radioml_style": RadioMLStyle,
    "radioml_style_1024": RadioMLStyle1024,
}
IMPAIRMENTS: Table = {
    "compression": Compression,
    "clock_offset": ClockOffset,
    "phase_noise": PhaseNoise,
    "multipath": Multipath,
    "doppler_drift": DopplerDrift,
    "iq_imbalance": IQImbalance,
    "dc_offset": DCOffset,
    "quantisation": Quantisation,
}


def _generator(name: str, signal_set: Callable[..., SignalSet]) -> Callable[..., Signals]:
    def signals(
        key: Array,
        count: int,
        snr_db: float | Range | Array = 0.0,
        *,
        labels: Array | None = None,
        impairments: Sequence[Impairment | Part] = (),
        **ranges: Any,
    ) -> Signals:
        """`count` signals. `ranges` are fields of the set's class; `draw` explains the other arguments."""
        effects = [
            build(IMPAIRMENTS, effect, "impairments") if isinstance(effect, dict) else effect
            for effect in impairments
        ]
        return draw(construct(signal_set, ranges, name), key, count, snr_db, labels, effects)

    return signals


radar = _generator("radar", RadarSet)
comms = _generator("comms", Sig1024)
ofdm = _generator("ofdm", OFDMSig)
radioml_style = _generator("radioml_style", RadioMLStyle)
