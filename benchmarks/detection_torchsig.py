"""Writes TorchSig's wideband scenes as annotated SigMF, for `benchmarks.detection` (`pip install torchsig`).

    python -m benchmarks.detection_torchsig FOLDER [--count 40] [--seed 0] [--remeasure]
    python -m benchmarks.detection FOLDER

The ranges are those of TorchSig's `wideband_clean_val_all`. Its SNR is that of the highest of 512 bins,
averaged in decibels over time. Its band is as wide as the bins that ever rise 3 dB above the noise, so a
strong signal's box takes in its skirts; `--remeasure` gives each clean signal radmod's band instead.
A signal under 5 dB, or whose TorchSig box meets another, is optional: it need not be found, and a row that
lies at least half within it is not counted. The files state 1 MS/s, which no score depends on.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

from radmod_jax.data import scenes
from radmod_jax.io.adapters import from_array
from radmod_jax.waveforms.scenes.emitter import occupied_band

LEAST_SNR_DB = 5.0
RATE, SAMPLES = 10_000_000, 2**18
WIDEBAND = {
    "sample_rate": RATE,
    "num_iq_samples_dataset": SAMPLES,
    "num_signals_min": 3,
    "num_signals_max": 5,
    "cochannel_overlap_probability": 0.1,
    "signal_duration_in_samples_min": SAMPLES // 16,
    "signal_duration_in_samples_max": SAMPLES // 8,
    "bandwidth_min": RATE // 160,
    "bandwidth_max": RATE // 10,
    "signal_center_freq_min": -0.4 * RATE,
    "signal_center_freq_max": 0.4 * RATE,
    "frequency_min": -RATE // 2,
    "frequency_max": RATE // 2 - 1,
}


def meet(one: scenes.TrueBox, other: scenes.TrueBox) -> bool:
    return one.start < other.stop and other.start < one.stop and one.low < other.high and other.low < one.high


def remeasured(box: scenes.TrueBox, clean: np.ndarray) -> scenes.TrueBox:
    """No modulator's bandwidth is kept, so the smoothing follows the band, from TorchSig's inwards."""
    spectrum, low, high = np.abs(np.fft.fftshift(np.fft.fft(clean, SAMPLES))) ** 2, box.low, box.high
    for _ in range(2):
        low, high, _ = jax.jit(occupied_band)(spectrum, np.float32(high - low) / 4)
    return box._replace(low=float(low), high=float(high))


def drawn(count: int, seed: int, remeasure: bool) -> Iterator[scenes.BoxedRecording]:
    from torchsig.datasets.datasets import TorchSigIterableDataset
    from torchsig.utils.defaults import TorchSigDefaults

    metadata = TorchSigDefaults().default_dataset_metadata | WIDEBAND
    dataset = TorchSigIterableDataset(metadata=metadata, seed=seed)
    for _ in range(count):
        scene, boxes = next(dataset), []
        for signal in scene.component_signals:
            start, centre, reach = signal.start_in_samples, signal.center_freq, signal.bandwidth / 2
            band = float(centre - reach) / RATE, float(centre + reach) / RATE
            span = start, start + len(signal.data)
            boxes.append(scenes.TrueBox(*span, *band, float(signal.snr_db), str(signal.class_name)))
        boxes = [
            box._replace(optional=box.snr_db < LEAST_SNR_DB or sum(meet(box, other) for other in boxes) > 1)
            for box in boxes
        ]
        if remeasure:
            pairs = zip(boxes, scene.component_signals, strict=True)
            boxes = [box if box.optional else remeasured(box, signal.data) for box, signal in pairs]
        yield from_array(scene.data), boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--remeasure", action="store_true")
    options = parser.parse_args()
    made = {"source": "TorchSig", "seed": options.seed, "remeasured": options.remeasure}
    scenes.write(drawn(options.count, options.seed, options.remeasure), options.folder, made, lambda _: None)


if __name__ == "__main__":
    main()
