"""Accuracy against SNR of the bundled models and of `fit`, beside the papers'. It draws `docs/accuracy.png`.

python -m benchmarks.accuracy
"""

from pathlib import Path

from matplotlib.figure import Figure

import radmod_jax as rm
from benchmarks import few_labels, timing
from radmod_jax.data import SyntheticSource
from radmod_jax.experiments.config_file import get_config
from radmod_jax.inference.scoring import score
from radmod_jax.report.metrics import wilson_interval

PICTURE = Path(__file__).parent.parent / "docs" / "accuracy.png"
SEED = 77  # no model trained, was calibrated or was chosen on it
RIT_BEST = 67.47


def bundled(name: str, snrs_db: range) -> dict:
    source = SyntheticSource(rm.waveforms.SETS[name](), tuple(snrs_db), 100, "test", SEED)
    metrics = score(rm.load(name), source, name).metrics()
    overall = few_labels.percent(metrics["accuracy"], metrics["interval"])
    print(
        f"\n{name}: {overall} on {metrics['count']}, calibration error {metrics['calibration_error']:.4f}\n"
    )
    cells = metrics["by_snr"].items()
    rows = [(snr_db, few_labels.percent(cell["accuracy"], cell["interval"])) for snr_db, cell in cells]
    timing.print_table(("SNR, dB", "Accuracy, %"), rows)
    return metrics


def fitted(snr_db: float) -> dict:
    classifier = rm.fit(*few_labels.examples("radar", 2 * SEED, 50, snr_db), base=None)
    signals, names = few_labels.examples("radar", 2 * SEED + 1, 100, snr_db)
    correct = sum(
        label == name for label, name in zip(classifier.predict(signals).labels, names, strict=True)
    )
    return {"accuracy": correct / len(names), "interval": wilson_interval(correct, len(names))}


def draw(axes, by_snr: dict, label: str) -> None:
    snrs_db = [float(snr_db) for snr_db in by_snr]
    axes.plot(snrs_db, [100 * cell["accuracy"] for cell in by_snr.values()], ".-", label=label)
    low, high = ([100 * cell["interval"][side] for cell in by_snr.values()] for side in (0, 1))
    axes.fill_between(snrs_db, low, high, alpha=0.25)


def main() -> None:
    figure = Figure(figsize=(11, 4), layout="constrained")
    radar, comms = figure.subplots(1, 2, sharey=True)
    draw(radar, bundled("radar", range(-15, 6))["by_snr"], "radar model: unlimited synthetic training")
    draw(
        radar,
        {snr_db: fitted(float(snr_db)) for snr_db in (-10, -7.5, -5, -2.5, 0, 5)},
        "fit: 50 pulses a class",
    )
    (paper,) = (row for row in get_config("sweeps/slcl_table11").sweep.rows if row["label"] == "SL-CL")
    radar.plot(*zip(*paper["published"], strict=True), "k.--", label="SL-CL paper: 50 a class, its own data")
    radar.set(title="12 radar pulses", ylabel="accuracy (%)", ylim=(0, 102), xticks=range(-15, 6, 5))

    metrics = bundled("sig1024", range(-20, 31, 2))
    draw(comms, metrics["by_snr"], "sig1024 model: unlimited synthetic training")
    comms.axhline(100 * metrics["accuracy"], linestyle=":", label="its mean over all SNRs")
    comms.axhline(RIT_BEST, color="k", linestyle="--", label="RIT paper's best mean, its own data")
    comms.set(title="12 communications signals")
    for axes in (radar, comms):
        axes.set_xlabel("SNR (dB)")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
