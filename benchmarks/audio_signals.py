"""Simulated audio: FM receivers that hear data, sideband receivers that hear modems, speech and music."""

import io
from typing import NamedTuple

import numpy as np
import soundfile
from scipy import fft, ndimage, signal

RF_RATE = 96_000


class System(NamedTuple):
    label: str
    baud: float
    deviation: float  # of the outer levels, in hertz
    channel: float  # the receiver's usual bandwidth
    shape: float | str  # a Gaussian filter's BT, "rrc" or "afsk"
    symbols: tuple[int, int]  # the fewest and the most of a transmission
    preamble: int = 32
    code: str = "random"  # or "manchester", or "idle": half of the words are one filler


SYSTEMS = {
    "POCSAG 512": System("2FSK", 512, 4500, 14e3, 2.0, (544, 1088), 576, "idle"),
    "POCSAG 1200": System("2FSK", 1200, 4500, 14e3, 1.5, (544, 2176), 576, "idle"),
    "POCSAG 2400": System("2FSK", 2400, 4500, 15e3, 1.0, (544, 3264), 576, "idle"),
    "FLEX 1600": System("2FSK", 1600, 4800, 15e3, 1.0, (2800, 3000), 96, "idle"),
    "FLEX 6400": System("4FSK", 3200, 4800, 16e3, 0.9, (5600, 6000), 192),
    "RS41": System("2FSK", 4800, 2400, 10e3, 0.5, (2240, 2560), 320),
    "DFM": System("2FSK", 2500, 2400, 10e3, 0.7, (6000, 9000), 0, "manchester"),
    "M10": System("2FSK", 9616, 4300, 22e3, 0.7, (1600, 2000), 200, "manchester"),
    "AIS": System("2FSK", 9600, 2400, 16e3, 0.4, (224, 440), 24),
    "G3RUH 9600": System("2FSK", 9600, 3000, 18e3, 0.5, (800, 4000)),
    "GMSK 4800": System("2FSK", 4800, 1200, 10e3, 0.35, (600, 6000)),
    "GMSK 1200": System("2FSK", 1200, 600, 6e3, 0.5, (500, 2400)),
    "AFSK 1200": System("2FSK|FM", 1200, 3000, 12e3, "afsk", (400, 1600), 0),
    "DMR": System("4FSK", 4800, 1944, 11e3, "rrc", (4800, 14400), 0),
    "DMR handset": System("4FSK", 4800, 1944, 11e3, "rrc", (4800, 14400), 0),
    "P25": System("4FSK", 4800, 1800, 11e3, 0.6, (1700, 9000), 0),
    "NXDN 4800": System("4FSK", 2400, 1050, 6.25e3, "rrc", (1900, 7000), 0),
}
MODEMS = ("BPSK", "QPSK", "PSK31", "RTTY", "HF packet", "MFSK", "FT8 band", "Morse", "OFDM", "wide BPSK")


class Clip(NamedTuple):
    audio: np.ndarray  # [samples], or [samples, 2]
    rate: int
    spans: tuple[tuple[float, float], ...] = ()  # of the transmissions, in seconds
    conditions: tuple[str, ...] = ()


def _noise(rng: np.random.Generator, count: int) -> np.ndarray:
    return rng.normal(size=2 * count).view(complex) / np.sqrt(2)


def _held(values: np.ndarray, samples_each: float) -> np.ndarray:
    return values[(np.arange(int(len(values) * samples_each)) / samples_each).astype(int)]


def _oscillator(hertz: np.ndarray, rate: float) -> np.ndarray:
    return np.exp(2j * np.pi * np.cumsum(hertz) / rate)


def _root_raised_cosine(symbols: np.ndarray, samples_each: float, roll_off: float) -> np.ndarray:
    count = round(len(symbols) * samples_each)
    bins = np.round(fft.fftfreq(count, 1 / count)).astype(int)
    response = np.cos(np.pi / 2 * np.clip((abs(bins) / len(symbols) - 0.5) / roll_off + 0.5, 0, 1))
    return fft.ifft(fft.fft(symbols)[bins % len(symbols)] * response) * samples_each


def _filtered(
    audio: np.ndarray, order: int, corner: float | list[float], kind: str, rate: float
) -> np.ndarray:
    return signal.sosfilt(signal.butter(order, corner, kind, fs=rate, output="sos"), audio)


def frequency_course(rng: np.random.Generator, system: System) -> np.ndarray:
    """One transmission's frequency in hertz, at `RF_RATE`."""
    levels = int(system.label[0])
    symbols = rng.choice(np.linspace(-1, 1, levels), rng.integers(*system.symbols) // 32 * 32)
    if system.code == "manchester":
        symbols[1::2] = -symbols[::2]
    elif system.code == "idle":
        words = symbols.reshape(-1, 32)
        words[rng.random(len(words)) < 0.5] = rng.choice([-1, 1], 32)
    symbols = np.concatenate([np.resize([1, -1], system.preamble), symbols])
    samples_each = RF_RATE / system.baud * (1 + rng.uniform(-2e-4, 2e-4))
    if system.shape == "rrc":
        course = _root_raised_cosine(symbols, samples_each, 0.2).real
    elif system.shape == "afsk":
        flags = np.resize([1] * 7 + [-1], 8 * rng.integers(4, 40))
        course = _oscillator(1700 + 500 * _held(np.concatenate([flags, symbols]), samples_each), RF_RATE).real
    else:
        blur = 0.1325 / float(system.shape) * samples_each
        course = ndimage.gaussian_filter1d(_held(symbols, samples_each), blur)
    return system.deviation * course


def fm_receiver(rng: np.random.Generator, name: str, cnr_db: tuple[float, float] = (10, 35)) -> Clip:
    """A modulator, noise, an IF filter, a discriminator, a squelch, and a random audio chain."""
    system = SYSTEMS[name]
    squelch = str(rng.choice(["open squelch", "closed squelch", "no pauses"], p=[0.55, 0.25, 0.2]))
    courses, keys, spans = [], [], []
    idle = int(RF_RATE * rng.uniform(0.1, 0.8)) * (rng.random() < 0.2 and name != "DMR handset")
    for _ in range(1 if squelch == "no pauses" else rng.integers(1, 4)):
        course = np.pad(frequency_course(rng, system), (rng.integers(system.symbols[0] * 4), idle))
        key = np.arange(len(course)) % 5760 < (2640 if name == "DMR handset" else 5760)
        before, after = (RF_RATE * rng.uniform(0.1, 0.7, 2)).astype(int) * (squelch != "no pauses")
        start = sum(map(len, courses)) + before
        spans.append((start / RF_RATE, (start + len(course)) / RF_RATE))
        courses.append(np.pad(course, (before, after)))
        keys.append(np.pad(key, (before, after)))
    course, key = np.concatenate(courses), np.concatenate(keys)
    channel, cnr = system.channel * rng.uniform(0.9, 1.7), rng.uniform(*cnr_db)
    mistuning = 0.08 * channel * np.linspace(*rng.uniform(-1, 1) + rng.uniform(-0.2, 0.2, 2), len(course))
    iq = key * _oscillator(course + mistuning, RF_RATE)
    iq += _noise(rng, len(iq)) * np.sqrt(RF_RATE / channel / 10 ** (cnr / 10))
    iq = signal.oaconvolve(iq, signal.firwin(97, channel / 2, fs=RF_RATE), "same")
    audio = np.angle(iq * np.roll(iq, 1).conj()) * rng.choice([-1, 1])
    if squelch == "closed squelch":
        tail = 1 + rng.integers(12_000) * rng.integers(2)
        audio *= ndimage.maximum_filter1d(key, tail, origin=(tail - 1) // 2)
    conditions = [
        squelch,
        "CNR under 15 dB" if cnr < 15 else "CNR from 15 dB",
        *["idle carrier"] * bool(idle),
    ]

    def happens(condition: str, chance: float) -> bool:
        conditions.extend([condition] * (happened := bool(rng.random() < chance)))
        return happened

    if happens("de-emphasis", 0.3):
        audio = _filtered(
            audio, 1, 1 / (2 * np.pi * rng.choice([50e-6, 75e-6, 530e-6, 750e-6])), "low", RF_RATE
        )
    if happens("audio low-pass", 0.5):
        corner = max(3000, system.baud * rng.uniform(0.55, 1.2))
        audio = _filtered(audio, rng.integers(2, 7), corner, "low", RF_RATE)
    if happens("300 Hz high-pass", 0.1):
        audio = _filtered(audio, rng.integers(1, 3), 300, "high", RF_RATE)
    elif happens("AC coupling", 0.55):
        audio = _filtered(audio, 1, 5 * 20 ** rng.random(), "high", RF_RATE)
    rates = [8000, 11025, 16000, 22050, 24000, 32000, 44100, 44100, 48000, 48000, 48000, 96000]
    rate = int(rng.choice([each for each in rates if each > max(2.2 * system.baud, 7999)]))
    audio = signal.resample_poly(audio, rate, RF_RATE)
    audio *= 0.9 / abs(audio).max()
    if happens("clipping", 0.15):
        audio = np.clip(audio * rng.uniform(1.5, 4), -0.9, 0.9)
    audio += rng.normal(size=len(audio)) * 10 ** rng.uniform(-4.5, -3)
    if happens("8 bits", 0.15):
        audio = np.round(audio * 127) / 128
    elif rate <= 48000 and happens("Vorbis", 0.15):
        audio = _through_vorbis(audio, rate)
    return Clip(audio, rate, tuple(spans), tuple(conditions))


def _through_vorbis(audio: np.ndarray, rate: int) -> np.ndarray:
    with soundfile.SoundFile(coded := io.BytesIO(), "w", rate, 1, format="OGG") as sound:
        for start in range(0, len(audio), 2**14):  # libsndfile's encoder keeps each write on the stack
            sound.write(audio[start : start + 2**14])
    return soundfile.read(io.BytesIO(coded.getvalue()))[0]


def sideband_receiver(rng: np.random.Generator, name: str) -> Clip:
    """A modem in noise, through a passband and perhaps a gain control that quiets the noise as FM does."""
    is_wide = name == "wide BPSK"
    rate = 48000 if is_wide else int(rng.choice([8000, 12000, 44100, 48000]))
    seconds, centre = rng.uniform(3, 7), rng.uniform(8e3, 13e3) if is_wide else rng.uniform(1000, 1900)
    count = int(seconds * rate)

    def keyed(values: np.ndarray | list[complex], baud: float) -> np.ndarray:
        return _held(rng.choice(values, int(seconds * baud) + 2), rate / baud)[:count]

    if "PSK" in name:
        baud = {"PSK31": 31.25, "wide BPSK": rng.choice([4800, 9600])}.get(name, rng.choice([300, 600, 1200]))
        symbols = rng.choice([1, 1j, -1, -1j] if name == "QPSK" else [1, -1], int(seconds * baud) + 2)
        modem = _root_raised_cosine(symbols, rate / baud, rng.uniform(0.3, 1))[:count]
    elif name == "Morse":
        modem = ndimage.uniform_filter1d(keyed([0.0, 1.0], rng.uniform(10, 25)), rate // 200)
    elif name == "OFDM":
        tones = np.arange(-12, 12) * rng.uniform(45, 70)
        modem = sum(keyed([1, 1j, -1, -1j], 40) * _oscillator(np.full(count, f), rate) for f in tones) / 5
    elif name == "FT8 band":
        stations = zip(rng.uniform(300, 2700, 12) - centre, 10 ** rng.uniform(-1.5, -0.2, 12), strict=True)
        modem = sum(gain * _oscillator(f + 6.25 * keyed(np.arange(8), 6.25), rate) for f, gain in stations)
    else:
        tones, baud, step = {"RTTY": (2, 45.45, 170), "HF packet": (2, 300, 200), "MFSK": (16, 31.25, 62.5)}[
            name
        ]
        modem = _oscillator(step * keyed(np.arange(tones) - tones / 2, baud), rate)
    on = np.ones(count)
    if rng.random() < 0.6:
        on[: int(count * rng.uniform(0.05, 0.3))] = on[int(count * rng.uniform(0.7, 0.95)) :] = 0
    passband = [1000, 22000] if is_wide else [rng.uniform(100, 350), rng.uniform(2600, 3400)]
    noise = np.sqrt(rate / 4 / np.ptp(passband) / 10 ** rng.uniform(0.5, 3.5))
    audio = (on * modem * _oscillator(np.full(count, centre), rate)).real + noise * rng.normal(size=count)
    audio = _filtered(audio, 6, passband, "band", rate)
    if rng.random() < 0.4:
        audio /= np.sqrt(ndimage.uniform_filter1d(audio**2, rate // 5))
    return Clip(0.8 * audio / abs(audio).max(), rate)


def speech(rng: np.random.Generator) -> Clip:
    """Syllables: a gliding glottal buzz, or now and then a hiss, through three formants."""
    rate, pitch = int(rng.choice([8000, 16000, 22050, 44100, 48000])), rng.uniform(85, 240)
    syllables = []
    for _ in range(rng.integers(10, 30)):
        count = int(rate * rng.uniform(0.08, 0.3))
        cycles = np.cumsum(pitch * np.linspace(*rng.uniform(0.8, 1.25, 2), count)) / rate
        sound = 0.5 - cycles % 1 if rng.random() < 0.8 else 0.03 * rng.normal(size=count)
        for formant in rng.uniform([300, 900, 2300], [800, 2200, 3200]):
            poles = np.poly(np.exp((-np.pi * 110 + 2j * np.pi * formant * np.array([1, -1])) / rate)).real
            sound = signal.lfilter([poles.sum()], poles, sound)
        pause = int(rate * rng.choice([0, 0.03, 0.3], p=[0.5, 0.35, 0.15]))
        syllables.append(np.pad(sound * signal.windows.tukey(count) * rng.uniform(0.3, 1), (0, pause)))
    audio = np.concatenate(syllables)
    if rng.random() < 0.5:
        audio = _filtered(audio, 4, [300, 3000], "band", rate)
    audio += rng.normal(size=len(audio)) * audio.std() * 10 ** rng.uniform(-2.5, -0.6)
    return Clip(0.8 * audio / abs(audio).max(), rate)


def music(rng: np.random.Generator) -> Clip:
    """Plucked or held voices on a scale, with drums and a room, in mono or stereo."""
    rate, beat = int(rng.choice([22050, 44100, 48000])), rng.uniform(0.15, 0.5)
    time, beats = np.arange(int(rate * beat)) / rate, int(rng.uniform(4, 7) / beat)
    tracks = []
    for octave in rng.choice(4, rng.integers(1, 5)):
        envelope = np.exp(-time * rng.choice([0.5, 4, 10])) * signal.windows.tukey(len(time), 0.05)
        pitches = rng.uniform(65, 110) * 2 ** (octave + rng.choice([0, 2, 4, 5, 7, 9, 11, 12], beats) / 12)
        turn, slope = _oscillator(np.repeat(pitches, len(time)), rate), rng.uniform(0.7, 1.8)
        tracks.append(np.tile(envelope, beats) * sum((turn**k).imag / k**slope for k in range(1, 7)))
    if rng.random() < 0.5:
        tracks.append(np.tile(np.exp(-30 * time), beats) * rng.normal(size=beats * len(time)))
    audio = np.transpose(tracks) @ rng.uniform(0.2, 1, (len(tracks), 2))
    room = rng.normal(size=(rate // 3, 2)) * np.exp(-np.linspace(0, 6, rate // 3))[:, None]
    audio += signal.oaconvolve(audio, room / np.linalg.norm(room), axes=0)[: len(audio)] * rng.uniform(0, 0.8)
    audio *= 0.8 / abs(audio).max()
    return Clip(audio if rng.random() < 0.5 else audio[:, 0], rate)
