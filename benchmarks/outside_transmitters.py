"""Other people's transmitters: TorchSig, liquid-dsp, minimodem and codec2, with speech from eSpeak NG.

Each is a function from a random generator to one clean transmission, at the transmitter's own sample rate.
"""

import ctypes
import ctypes.util
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import signal
from scipy.io import wavfile
from torchsig.signals.builders import am, chirpss, constellation, fm, fsk, lfm, lora, ofdm, tone, zigbee

from benchmarks.general_signals import count, from_frequency, ppm

OVERSAMPLING = 4  # TorchSig's own
WORDS = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima one two three four five six "
    "seven eight nine runway cleared to land wind is from the north say again your position, over."
)


class Sent(NamedTuple):
    """Rates and spacings are in cycles a sample."""

    iq: np.ndarray
    source: str
    facts: Mapping[str, float | None] = MappingProxyType({})
    also: tuple[str, ...] = ()  # other classes that are true of this very waveform


Transmitter = Callable[[Generator], Sent]


def _symbols(rng: Generator) -> int:
    return count(rng, 500, 8000)


def _tone_symbols(rng: Generator, tones: int) -> int:
    return count(rng, 200, min(4000, 12_000 / tones + 200))


def _keyed_tones(
    iq: np.ndarray, source: str, tones: int, period: float, index: float, bt: float | None = None
) -> Sent:
    facts = {"symbol_rate": 1 / period, "tone_spacing": index / period, "index": index, "bt": bt}
    return Sent(iq, source, facts, ("OQPSK",) if (tones, index, bt) == (2, 0.5, None) else ())


def torchsig_linear(names: str, rng: Generator) -> Sent:
    name = str(rng.choice(names.split()))
    shape, roll_off = ("srrc", rng.uniform(0.1, 0.5)) if rng.random() < 0.5 else ("rectangular", None)
    length = _symbols(rng) * OVERSAMPLING
    iq = constellation.constellation_modulator_baseband(name, shape, length, OVERSAMPLING, roll_off, rng)
    return Sent(iq, f"TorchSig {name} {shape}", {"symbol_rate": 1 / OVERSAMPLING, "roll_off": roll_off})


def torchsig_fsk(tones: int, rng: Generator) -> Sent:
    kind = str(rng.choice(["fsk", "gfsk", "msk", "gmsk"]))
    drawn = index, bt, _ = fsk.fsk_random_params(kind, rng)
    _, period = fsk.fsk_symbol_timing(tones, OVERSAMPLING, *drawn)
    iq = fsk.fsk_modulator_baseband(tones, kind, _tone_symbols(rng, tones) * period, OVERSAMPLING, rng, drawn)
    return _keyed_tones(iq, f"TorchSig {tones}{kind}", tones, period, index, bt)


def torchsig_ofdm(rng: Generator) -> Sent:
    carriers = int(rng.choice([64, 72, 128, 180, 256, 300, 512, 600, 900, 1024, 1200, 2048]))
    prefix = int(rng.integers(2, carriers // 2)) if rng.random() < 0.5 else 0
    length = max(count(rng, 2000, 20_000), 8 * (carriers + prefix)) * OVERSAMPLING
    iq = ofdm.ofdm_modulator_baseband(carriers, length, OVERSAMPLING, rng, prefix)
    facts = {"subcarrier_spacing": 1 / (OVERSAMPLING * carriers), "prefix_share": prefix / carriers}
    return Sent(iq, "TorchSig ofdm" + ("" if prefix else " with no prefix"), facts)


def torchsig_lora(rng: Generator) -> Sent:
    factor = int(rng.integers(7, 11))
    period = 2**factor * OVERSAMPLING
    iq = lora.lora_modulator_baseband(factor, count(rng, 24, 48) * period, OVERSAMPLING, rng)
    return Sent(iq, "TorchSig lora", {"spreading_factor": factor, "sweep_rate": 1 / period})


def torchsig_chirps(rng: Generator) -> Sent:
    iq = chirpss.chirpss_modulator_baseband(count(rng, 30_000, 60_000), OVERSAMPLING, rng)
    return Sent(iq, "TorchSig chirpss")


def torchsig_lfm(rng: Generator) -> Sent:
    iq = lfm.lfm_modulator_baseband("radar", count(rng, 8000, 60_000), OVERSAMPLING, rng)
    return Sent(iq, "TorchSig lfm-radar")


def torchsig_zigbee(rng: Generator) -> Sent:
    """Half-sine OQPSK is MSK at twice the symbol rate, so neither one name nor one rate is the truth."""
    iq = zigbee.zigbee_modulator_baseband(_symbols(rng) * OVERSAMPLING, OVERSAMPLING, rng)
    return Sent(iq, "TorchSig zigbee", {"chip_rate": 1 / OVERSAMPLING}, ("2FSK",))


def torchsig_am(modes: list[str], rng: Generator) -> Sent:
    mode = str(rng.choice(modes))
    return Sent(am.am_modulator(mode, 0.25, 1.0, count(rng, 8000, 60_000), rng), f"TorchSig am-{mode}")


def torchsig_fm(rng: Generator) -> Sent:
    return Sent(fm.fm_modulator(0.25, 1.0, count(rng, 16_000, 100_000), rng), "TorchSig fm")


def torchsig_tone(rng: Generator) -> Sent:
    return Sent(tone.tone_modulator(count(rng, 8000, 100_000)), "TorchSig tone")


@cache
def _library() -> ctypes.CDLL:
    if not (path := ctypes.util.find_library("liquid")):
        raise SystemExit("liquid-dsp is not installed; Debian's package is libliquid-dev")
    return ctypes.CDLL(path)


def _call(name: str, *values: Any, returns: Any = ctypes.c_int) -> Any:
    def passed(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return ctypes.c_void_p(value.ctypes.data)
        return ctypes.c_float(value) if isinstance(value, float) else value

    function = getattr(_library(), name)
    function.restype = returns
    return function(*map(passed, values))


@contextmanager
def _liquid(kind: str, *settings: Any, create: str = "create") -> Iterator[Callable[..., Any]]:
    """One of liquid-dsp's objects, as a function that calls its methods by name."""
    made = ctypes.c_void_p(_call(f"{kind}_{create}", *settings, returns=ctypes.c_void_p))
    if not made:
        raise ValueError(f"liquid-dsp refuses {kind}{settings}")
    yield lambda method, *values: _call(f"{kind}_{method}", made, *values)
    _call(f"{kind}_destroy", made)


def liquid_linear(names: str, rng: Generator) -> Sent:
    name, shape = str(rng.choice(names.split())), str(rng.choice(["rrcos", "arkaiser", "rcos"]))
    roll_off, period, delay = rng.uniform(0.15, 0.6), 4, 12
    scheme = _call("liquid_getopt_str2mod", name.encode())
    pulse = _call("liquid_getopt_str2firfilt", shape.encode())
    iq = np.zeros((_symbols(rng) + delay) * period, np.complex64)
    ctypes.CDLL(None).srand(int(rng.integers(2**31)))  # it draws its symbols with C's rand
    with _liquid("symstreamcf", pulse, period, delay, roll_off, scheme, create="create_linear") as stream:
        stream("write_samples", iq, len(iq))
    facts = {"symbol_rate": 1 / period, "roll_off": roll_off}
    return Sent(iq[delay * period :], f"liquid-dsp {name} {shape}", facts)


def _liquid_keyed(
    kind: str, settings: tuple[Any, ...], tones: int, period: int, rng: Generator
) -> np.ndarray:
    rows = np.zeros((_tone_symbols(rng, tones), period), np.complex64)
    with _liquid(kind, *settings) as modulator:
        for symbol, row in zip(rng.integers(tones, size=len(rows)).tolist(), rows, strict=True):
            modulator("modulate", symbol, row)
    return rows.ravel()


def liquid_fsk(tones: int, rng: Generator) -> Sent:
    index = float(rng.choice([1, 2, rng.uniform(1, 4)]))
    period = int(4 * tones * index)
    settings = tones.bit_length() - 1, period, (tones - 1) * index / period / 2
    iq = _liquid_keyed("fskmod", settings, tones, period, rng)
    return _keyed_tones(iq, "liquid-dsp fskmod", tones, period, index)


def liquid_cpfsk(tones: int, rng: Generator) -> Sent:
    shape, name = [(0, "square"), (1, "raised cosine"), (3, "Gaussian")][rng.integers(3)]
    index, bt = float(rng.choice([0.5, rng.uniform(0.3, 1)])), rng.uniform(0.3, 0.7)
    period = 4 * tones
    settings = tones.bit_length() - 1, index, period, 3, bt, shape
    iq = _liquid_keyed("cpfskmod", settings, tones, period, rng)
    bt = bt if name == "Gaussian" else None
    sent = _keyed_tones(iq, f"liquid-dsp cpfskmod {name}", tones, period, index, bt)
    return sent if name == "square" else sent._replace(also=())


def liquid_gmsk(rng: Generator) -> Sent:
    period, bt = 8, rng.uniform(0.25, 0.5)
    iq = _liquid_keyed("gmskmod", (period, 3, bt), 2, period, rng)
    return _keyed_tones(iq, "liquid-dsp gmskmod", 2, period, 0.5, bt)


def liquid_ofdm(rng: Generator) -> Sent:
    size = 2 ** int(rng.integers(6, 11))
    prefix = size // int(rng.choice([4, 8, 16]))
    rows = np.zeros((max(12, count(rng, 2000, 20_000) // size), size + prefix), np.complex64)
    levels = np.linspace(-1, 1, rng.choice([2, 4, 8]))
    cells = rng.choice(levels / levels.std(), (len(rows), size, 2)) @ [1, 1j] / 2**0.5
    with _liquid("ofdmframegen", size, prefix, prefix // 4, None) as frame:
        for field, row in zip(("S0a", "S0b", "S1"), rows, strict=False):
            frame(f"write_{field}", row)
        for symbol, row in zip(cells[3:].astype(np.complex64), rows[3:], strict=True):
            frame("writesymbol", symbol, row)
    facts = {"subcarrier_spacing": 1 / size, "prefix_share": prefix / size}
    return Sent(rows.ravel(), "liquid-dsp ofdmframegen", facts)


def _run(*command: Any, given: bytes = b"") -> bytes:
    return subprocess.run(list(map(str, command)), input=given, capture_output=True, check=True).stdout


def _wav(*command: Any, given: bytes) -> tuple[int, np.ndarray]:
    """The rate and samples that a command writes, when its last argument is a file's name."""
    with tempfile.TemporaryDirectory() as folder:
        _run(*command, path := Path(folder, "sound.wav"), given=given)
        return wavfile.read(path)


def _speech(rng: Generator) -> tuple[int, np.ndarray]:
    """One to three seconds, from 300 to 3,000 Hz, with a peak of 1."""
    voice = rng.choice(["en", "en-us", "de", "fr"]) + rng.choice(["+m1", "+m3", "+f2", "+f4"])
    words = " ".join(rng.choice(WORDS.split(), 16))
    rate, sound = _wav("espeak-ng", "-v", voice, "-s", rng.integers(140, 200), "-w", given=words.encode())
    sound = signal.sosfilt(signal.butter(6, [300, 3000], "band", fs=rate, output="sos"), sound)
    sound = sound[: int(rng.uniform(1, 3) * rate)]
    return rate, (sound / np.abs(sound).max()).astype(np.float32)


def _liquid_voice(kind: str, settings: tuple[Any, ...], sound: np.ndarray) -> np.ndarray:
    iq = np.zeros(len(sound), np.complex64)
    with _liquid(kind, *settings) as modulator:
        modulator("modulate_block", sound, len(sound), iq)
    return iq


def liquid_am(rng: Generator) -> Sent:
    depth = rng.uniform(0.6, 1)
    iq = _liquid_voice("ampmodem", (depth, 0, 0), _speech(rng)[1])
    return Sent(iq, "liquid-dsp ampmodem, speech", {"depth": depth})


def liquid_ssb(rng: Generator) -> Sent:
    iq = _liquid_voice("ampmodem", (1.0, int(rng.integers(1, 3)), 1), _speech(rng)[1])
    return Sent(iq, "liquid-dsp ampmodem, speech")


def liquid_fm(rng: Generator) -> Sent:
    rate, sound = _speech(rng)
    deviation = rng.uniform(2500, 5000) / (2 * rate)
    iq = _liquid_voice("freqmod", (deviation,), signal.resample_poly(sound, 2, 1).astype(np.float32))
    return Sent(iq, "liquid-dsp freqmod, speech", {"deviation": deviation})


def minimodem(rng: Generator) -> Sent:
    """Its audio, as a sideband transmitter sends it."""
    mode, baud, shift = [("rtty", 45.45, 170), ("300", 300, 200), ("1200", 1200, 1000)][rng.integers(3)]
    text = " ".join(rng.choice(WORDS.upper().split(), count(rng, 10, 60)))
    rate, sound = _wav("minimodem", "--tx", mode, "-R", 9600, "-f", given=text.encode())
    return _keyed_tones(signal.hilbert(sound), f"minimodem {mode}", 2, rate / baud, shift / baud)


def codec2_fsk(tones: int, rng: Generator) -> Sent:
    rate, baud, shift = 8000, 100, int(rng.choice([100, 200, 270]))
    bits = rng.integers(2, size=_tone_symbols(rng, tones) * (tones // 2), dtype=np.uint8).tobytes()
    raw = _run("fsk_mod", "-c", tones, rate, baud, 1000, shift, "-", "-", given=bits)
    iq = np.frombuffer(raw, np.int16).reshape(-1, 2) @ [1, 1j]
    return _keyed_tones(iq, "codec2 fsk_mod", tones, rate / baud, shift / baud)


def codec2_fdm(rng: Generator) -> Sent:
    """Its strongest part is a BPSK pilot of alternating symbols, which is two steady tones."""
    raw = _run("fdmdv_mod", "-", "-", rng.choice([8, 14, 16]), given=rng.bytes(count(rng, 500, 2500)))
    return Sent(signal.hilbert(np.frombuffer(raw, np.int16)), "codec2 fdmdv_mod", also=("BPSK", "CW"))


def liquid_fdm(rng: Generator) -> Sent:
    """Carriers of one symbol rate, which just touch at the widest roll-off."""
    carriers, length = int(rng.integers(3, 9)), count(rng, 1200, 2000)
    iq = np.zeros(length * carriers, complex)
    for place in range(carriers):
        one = signal.resample(liquid_linear("qpsk", rng).iq[:length], len(iq))
        iq += one * from_frequency(np.full(len(iq), 0.4 * (place / carriers - 0.5)))
    return Sent(iq, "liquid-dsp, side by side")


def pulse_positions(rng: Generator) -> Sent:
    return Sent(ppm(rng)[0], "NumPy")


def two_signals(rng: Generator) -> Sent:
    """On one channel, at different symbol rates, and within 3 dB of each other."""
    first, second = (liquid_linear("bpsk qpsk psk8 qam16", rng).iq for _ in range(2))
    second = signal.resample(second, int(len(second) * rng.uniform(1.1, 1.5)))
    length = min(len(first), len(second))
    second = second[:length] * from_frequency(np.full(length, rng.uniform(-0.06, 0.06)))
    return Sent(
        first[:length] / first.std() + second / second.std() * rng.uniform(0.7, 1), "liquid-dsp, twice"
    )


def _linear(torchsig: str, liquid: str) -> list[Transmitter]:
    return [partial(torchsig_linear, torchsig), partial(liquid_linear, liquid)]


def _fsk(tones: int) -> list[Transmitter]:
    return [partial(each, tones) for each in (torchsig_fsk, liquid_fsk, torchsig_fsk, liquid_cpfsk)]


KNOWN: dict[str, list[Transmitter]] = {
    "BPSK": _linear("bpsk", "bpsk dpsk2"),
    "QPSK": _linear("qpsk", "qpsk pi4dqpsk"),
    "8PSK": _linear("8psk", "psk8 dpsk8"),
    "16PSK": _linear("16psk", "psk16"),
    "OQPSK": [torchsig_zigbee],
    "2FSK": [*_fsk(2), liquid_gmsk, minimodem, partial(codec2_fsk, 2), minimodem],
    "4FSK": [*_fsk(4), partial(codec2_fsk, 4)],
    "8FSK": _fsk(8),
    "16FSK": _fsk(16),
    "16QAM": _linear("16qam", "qam16"),
    "32QAM": _linear("32qam_cross 32qam_cross 32qam", "sqam32 sqam32 qam32"),
    "64QAM": _linear("64qam", "qam64"),
    "128QAM": _linear("128qam_cross", "sqam128 sqam128 qam128"),
    "256QAM": _linear("256qam", "qam256"),
    "16APSK": _linear("16apsk", "apsk16"),
    "32APSK": _linear("32apsk", "apsk32"),
    "4PAM": _linear("4ask", "ask4"),
    "8PAM": _linear("8ask", "ask8"),
    "OOK": _linear("ook", "ook"),
    "OFDM": [torchsig_ofdm, liquid_ofdm],
    "LFM": [torchsig_lfm],
    "CSS": [torchsig_lora, torchsig_chirps],
    "CW": [torchsig_tone],
    "AM": [partial(torchsig_am, ["dsb", "dsb-sc"]), liquid_am],
    "FM": [torchsig_fm, liquid_fm],
    "SSB": [liquid_ssb],
}
"""Each class's transmitters, which take turns."""

UNSEEN: dict[str, tuple[list[Transmitter], tuple[str, ...]]] = {
    "32PSK": (_linear("32psk", "psk32"), ("PSK",)),
    "64PSK": (_linear("64psk", "psk64"), ("PSK",)),
    "512QAM": ([partial(torchsig_linear, "512qam_cross")], ("QAM",)),
    "1024QAM": ([partial(torchsig_linear, "1024qam")], ("QAM",)),
    "8QAM": ([partial(liquid_linear, "qam8")], ("QAM",)),
    "V.29": ([partial(liquid_linear, "V29")], ("QAM", "APSK")),
    "64APSK": ([partial(liquid_linear, "apsk64")], ("APSK",)),
    "16PAM": (_linear("16ask", "ask16"), ()),
    "32FSK": ([partial(torchsig_fsk, 32), partial(liquid_fsk, 32)], ("FSK",)),
    "64FSK": ([partial(liquid_fsk, 64)], ("FSK",)),
    "PPM": ([pulse_positions], ()),
    "two signals": ([two_signals], ()),
    "FDM of QPSK": ([codec2_fdm, liquid_fdm], ("PSK", "QPSK")),
}
"""Families never trained on, each with the names besides "unknown" that are true of it."""

FEATURELESS: dict[str, list[Transmitter]] = {"SSB": [partial(torchsig_am, ["usb", "lsb"])]}
"""TorchSig's message is steady Gaussian noise, so its one sideband is only filtered noise."""
