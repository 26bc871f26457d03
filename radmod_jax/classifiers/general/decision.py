"""The decision rule: it takes back what a window cannot show of a longer signal."""

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.spectra import power_of
from radmod_jax.detection.structure import has_cyclic_prefix
from radmod_jax.inference import decision
from radmod_jax.inference.contract import InputContract, Pieces
from radmod_jax.inference.decision import FAMILIES, RUNNERS_UP, UNKNOWN, Naming

_MOST_READ = 2**20
_BLOCK = 256  # samples, over which the level of noise varies by about half a decibel
_FEWEST_BLOCKS = 12
_STEADY_DB = 3.0


def decide(probabilities: dict[str, float], pieces: Pieces, contract: InputContract) -> Naming:
    naming = decision.decide(probabilities, pieces, contract)
    if UNKNOWN not in probabilities:
        return naming
    sounding = [iq for piece in pieces if (iq := piece[:_MOST_READ]).any()] or [np.ones(1)]
    if naming.label == "OFDM" and not any(map(could_be_ofdm, sounding)):
        return decision.decide(probabilities | {"OFDM": 0.0}, pieces, contract)
    codes = [probabilities[name] for name in FAMILIES["polyphase"] if name in probabilities]
    compressed = max(map(len, sounding)) > contract.samples
    if compressed and naming.label in FAMILIES["polyphase"] and len(codes) > 1:
        # Time compression loses the steps that tell these codes apart.
        runners_up = ((naming.label, naming.confidence), *naming.runners_up)[:RUNNERS_UP]
        return Naming("polyphase", min(sum(codes), 1.0), runners_up)
    return naming


def could_be_ofdm(iq: np.ndarray) -> bool:
    """OFDM looks like any band of noise, so it must have a cyclic prefix or else hold its level."""
    blocks = len(iq) // _BLOCK
    if blocks < _FEWEST_BLOCKS:
        return True
    iq = iq / np.abs(iq).max()
    level = ndimage.median_filter(power_of(iq[: blocks * _BLOCK]).reshape(blocks, -1).mean(-1), 3)
    low, high = np.quantile(level, [0.15, 0.85])
    return bool(high <= low * 10 ** (_STEADY_DB / 10)) or has_cyclic_prefix(fft.fft(iq))
