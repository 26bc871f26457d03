"""The decision rule: it takes back what a window cannot show of a longer signal."""

import numpy as np
from scipy import fft, ndimage

from radmod_jax.detection.spectra import power_of
from radmod_jax.detection.structure import has_cyclic_prefix
from radmod_jax.inference import decision
from radmod_jax.inference.contract import InputContract, Pieces
from radmod_jax.inference.decision import FAMILIES, NOISE, RUNNERS_UP, UNKNOWN, Naming
from radmod_jax.measurement import measure
from radmod_jax.measurement.chirps import are_keyed
from radmod_jax.measurement.grid import GRIDS
from radmod_jax.measurement.symbols import grid_fit

_MOST_READ = 2**20
_BLOCK = 256  # samples, over which the level of noise varies by about half a decibel
_FEWEST_BLOCKS = 12
_STEADY_DB = 3.0
# Noise makes each look like its denser twin, and then only its being commoner speaks for it.
_DENSER = {"8PSK": "16PSK", "32QAM": "128QAM", "64QAM": "256QAM", "16APSK": "32APSK", "8FSK": "16FSK"}
_DENSEST = {"128QAM", "256QAM"}
_UNRESOLVED, _POSSIBLE, _SURE = 0.15, 0.02, 0.9


def decide(probabilities: dict[str, float], pieces: Pieces, contract: InputContract) -> Naming:
    naming = decision.decide(probabilities, pieces, contract)
    if UNKNOWN not in probabilities:
        return naming
    sounding = [iq for piece in pieces if (iq := piece[:_MOST_READ]).any()] or [np.ones(1)]
    if naming.label == "OFDM" and not any(map(could_be_ofdm, sounding)):
        return decision.decide(probabilities | {"OFDM": 0.0}, pieces, contract)
    longest = max(sounding, key=len)
    if len(longest) >= 2 * contract.samples and (seen := _seen_whole(probabilities, naming, sounding)):
        return decision.decide(seen, pieces, contract)
    is_unresolved = probabilities.get(_DENSER.get(naming.label, ""), 0.0) > _UNRESOLVED
    # Denser grids than any class's have the same outline as these, and the outline is most of what it sees.
    is_unresolved |= naming.label in _DENSEST and len(set(probabilities) & set(GRIDS)) > 1
    is_doubtful = is_unresolved or naming.confidence < _SURE or naming.label in (UNKNOWN, *FAMILIES)
    if is_doubtful and _DENSEST & set(probabilities) and (shown := _by_grid(probabilities, longest)):
        return decision.decide(shown, pieces, contract)
    if is_unresolved:
        family = next(name for name, members in FAMILIES.items() if naming.label in members)
        return _as_family(family, naming, probabilities)
    codes = [name for name in FAMILIES["polyphase"] if name in probabilities]
    compressed = len(longest) > contract.samples
    if compressed and naming.label in FAMILIES["polyphase"] and len(codes) > 1:
        # Time compression loses the steps that tell these codes apart.
        return _as_family("polyphase", naming, probabilities)
    return naming


def _as_family(family: str, naming: Naming, probabilities: dict[str, float]) -> Naming:
    total = sum(probabilities.get(name, 0.0) for name in FAMILIES[family])
    return Naming(
        family, min(total, 1.0), ((naming.label, naming.confidence), *naming.runners_up)[:RUNNERS_UP]
    )


def _by_grid(probabilities: dict[str, float], iq: np.ndarray) -> dict[str, float] | None:
    """Other probabilities, if it is QAM and its equalised symbols fall on one of the possible grids."""
    members = {name: probabilities[name] for name in FAMILIES["QAM"] if name in probabilities}
    if sum(members.values()) < 0.5 or not (rate := (found := measure(iq, "QAM")).symbol_rate):
        return None
    possible = (name for name in GRIDS if members.get(name, 0.0) > _POSSIBLE)
    margin, shown = max(
        ((grid_fit(iq, name, rate, found.roll_off).margin, name) for name in possible), default=(0, "")
    )
    return (
        probabilities | dict.fromkeys(members, 0.0) | {shown: sum(members.values())} if margin > 0 else None
    )


def _seen_whole(
    probabilities: dict[str, float], naming: Naming, pieces: list[np.ndarray]
) -> dict[str, float] | None:
    """Other probabilities, if it has OFDM symbols or sweeps that outlast a window."""
    iq = max(pieces, key=len)
    if naming.label == NOISE and "OFDM" in probabilities and has_cyclic_prefix(fft.fft(iq)):
        return probabilities | {
            "OFDM": probabilities["OFDM"] + probabilities[NOISE],
            NOISE: 0.0,
            UNKNOWN: 0.0,
        }
    swept, keyed = (probabilities.get(name, 0.0) for name in ("LFM", "CSS"))
    if "CSS" in probabilities and swept + keyed > 0.7 and are_keyed(pieces):
        return probabilities | {"CSS": swept + keyed} | ({"LFM": 0.0} if swept else {})
    if min(swept, keyed) > 0.02 and swept + keyed > 0.7 and _repeats(iq):
        return probabilities | {"LFM": swept + keyed, "CSS": 0.0}
    return None


def _repeats(iq: np.ndarray) -> bool:
    """Whether most of it matches itself later on. Keyed chirps do so only in their preamble."""
    echo = np.abs(fft.ifft(power_of(fft.fft(iq, fft.next_fast_len(2 * len(iq))))))
    return bool(echo[_BLOCK : len(iq) // 2].max() > 0.5 * echo[0])


def could_be_ofdm(iq: np.ndarray) -> bool:
    """OFDM looks like any band of noise, so it must have a cyclic prefix or else hold its level."""
    blocks = len(iq) // _BLOCK
    if blocks < _FEWEST_BLOCKS:
        return True
    iq = iq / np.abs(iq).max()
    level = ndimage.median_filter(power_of(iq[: blocks * _BLOCK]).reshape(blocks, -1).mean(-1), 3)
    low, high = np.quantile(level, [0.15, 0.85])
    return bool(high <= low * 10 ** (_STEADY_DB / 10)) or has_cyclic_prefix(fft.fft(iq))
