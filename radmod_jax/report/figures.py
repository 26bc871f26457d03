"""The report's figures."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radmod_jax.progress import literal
from radmod_jax.report.evidence import Evidence

_MOST_EXAMPLES = 24
_MOST_NUMBERED_CLASSES = 24
_MOST_LOSS_POINTS = 300
_LEGEND_ROWS = 20
_COLOURS = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])  # the strong ones first
LITERAL: dict[str, Any] = {"parse_math": False}  # a user's label may hold dollar signs


def of_run(
    metrics: Mapping[str, Any], evidence: Evidence, losses: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, str, Figure]]:
    """Each figure, after a name for its file and a heading."""
    if evidence.examples:
        yield "examples", "Example signals", examples(evidence.examples)
    if stages := {name: loss for name, loss in losses.items() if len(loss)}:
        yield "training", "Training", training_curves(stages, metrics.get("curves", {}))
    if by_snr := metrics.get("other_snrs", {}) | metrics["by_snr"]:
        ascending = {level: by_snr[level] for level in sorted(by_snr, key=float)}
        yield "accuracy", "Accuracy against SNR", accuracy_against_snr(ascending)
    yield "confusion", "Confusion matrix", confusion(np.array(metrics["confusion"]), evidence.classes)
    if len(evidence.labels):
        yield "pca", "Embedding", embedding(evidence.components[:, :2], evidence, "principal component {}")


def examples(signals: Mapping[str, np.ndarray]) -> Figure:
    """A spectrogram of one signal of each class."""
    from scipy.signal import ShortTimeFFT, get_window

    shown = list(signals.items())[:_MOST_EXAMPLES]
    columns = min(6, len(shown))
    rows = -(-len(shown) // columns)
    figure = Figure(figsize=(1.8 * columns + 0.5, 1.7 * rows + 0.4), layout="constrained")
    for place, (name, iq) in enumerate(shown):
        window = int(np.clip(2 * np.sqrt(len(iq)), min(8, len(iq)), 512))
        hop = max(1, len(iq) // 128)
        stft = ShortTimeFFT(get_window("hann", window), hop, 1, fft_mode="centered", mfft=max(128, window))
        axes = figure.add_subplot(rows, columns, place + 1)
        magnitude = np.abs(stft.stft(iq, p0=0, p1=len(iq) // hop))
        axes.imshow(magnitude, origin="lower", aspect="auto", extent=(0, len(iq), -0.5, 0.5))
        axes.set_title(name, fontsize=9, **LITERAL)
        axes.tick_params(labelsize=7, labelleft=place % columns == 0)
    figure.supxlabel("samples", fontsize=9)
    figure.supylabel("cycles a sample", fontsize=9)
    return figure


def training_curves(losses: Mapping[str, np.ndarray], validation: Mapping[str, Any]) -> Figure:
    """A panel for each stage, with its validation curves if it has any."""
    figure = Figure(figsize=(4.5 * len(losses) + 1.8 * bool(validation), 3), layout="constrained")
    marks: dict[str, Any] = {}
    for place, (name, loss) in enumerate(losses.items()):
        span = -(-len(loss) // _MOST_LOSS_POINTS)
        means = loss[: len(loss) // span * span].reshape(-1, span).mean(-1)
        axes = figure.add_subplot(1, len(losses), place + 1, xlabel="step", ylabel="loss")
        (marks["training loss"],) = _curve(axes, (np.arange(len(means)) + 1) * span, means, "C0")
        axes.set_title(name, **LITERAL)
        axes.grid(alpha=0.3)
        if curve := validation.get(name):
            steps, held_out, accuracy = (np.array(curve[key], float) for key in ("step", "loss", "accuracy"))
            (marks["validation loss"],) = _curve(axes, steps, held_out, "C1")
            if np.isfinite(accuracy).any():
                right = axes.twinx()
                right.set_ylabel("accuracy (%)")
                (marks["validation accuracy"],) = _curve(right, steps, 100 * accuracy, "C2--")
            if curve["kept_step"] < len(loss):
                marks["weights kept"] = axes.axvline(curve["kept_step"], color="grey", linestyle=":")
    if validation:
        add_legend(figure, marks)
    return figure


def _curve(axes: Axes, steps: np.ndarray, values: np.ndarray, style: str) -> list[Any]:
    return axes.plot(steps, values, style, marker="." if len(steps) < 30 else "")


def accuracy_against_snr(by_snr: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Accuracy with its 95% intervals."""
    snr_db = [float(level) for level in by_snr]
    accuracy = 100 * np.array([cell["accuracy"] for cell in by_snr.values()])
    interval = 100 * np.array([cell["interval"] for cell in by_snr.values()]).T
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="SNR (dB)", ylabel="accuracy (%)", ylim=(0, 102))
    axes.errorbar(snr_db, accuracy, np.abs(interval - accuracy), marker="o", markersize=4, capsize=2)
    axes.grid(alpha=0.3)
    return figure


def confusion(counts: np.ndarray, classes: Sequence[str]) -> Figure:
    """Each row is shaded as shares of its true class."""
    shares = counts / np.maximum(counts.sum(-1, keepdims=True), 1)
    side = min(14, 3 + 0.33 * len(classes))
    figure = Figure(figsize=(side, side), layout="constrained")
    axes = figure.add_subplot(xlabel="predicted", ylabel="true")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    names = [*map(literal, classes)]
    axes.set_xticks(range(len(classes)), names, rotation=90, **LITERAL)
    axes.set_yticks(range(len(classes)), names, **LITERAL)
    if len(classes) <= _MOST_NUMBERED_CLASSES:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", fontsize=7, color=colour)
    return figure


def embedding(plane: np.ndarray, evidence: Evidence, axis: str) -> Figure:
    """The sample of signals by class, at their places in a plane."""
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.add_subplot(xlabel=axis.format(1), ylabel=axis.format(2))
    labels, classes = evidence.labels, evidence.classes
    marks = {}
    for label in np.unique(labels):
        style = {"color": _COLOURS[label % 20], "marker": ".x+"[label // 20 % 3], "markersize": 4}
        (marks[classes[label]],) = axes.plot(*plane[labels == label].T, linestyle="", **style)
    add_legend(figure, marks, markerscale=2)
    return figure


def add_legend(figure: Figure, marks: Mapping[str, Any], markerscale: float = 1) -> None:
    """Beside the plot. Unlike an artist's own label, a name here may start with an underscore."""
    columns = max(1, math.ceil(len(marks) / _LEGEND_ROWS))
    figure.set_figwidth(figure.get_figwidth() + 1.3 * (columns - 1))
    legend = figure.legend(
        [*marks.values()], [*marks], loc="outside right center", markerscale=markerscale, ncols=columns
    )
    for text in legend.get_texts():
        text.set(**LITERAL)
