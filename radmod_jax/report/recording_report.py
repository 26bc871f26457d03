"""One self-contained HTML page on the signals in recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter
from matplotlib.transforms import Bbox

from radmod_jax.detection.cutting import cut_out
from radmod_jax.detection.detection import Detection
from radmod_jax.detection.spectra import spectrogram
from radmod_jax.io import Recording
from radmod_jax.report.describing import describe, table, with_unit
from radmod_jax.report.proofs import proof_of
from radmod_jax.report.report import write_page

_MOST_RECORDINGS = 32
_MOST_CLOSE_UPS = 100
_MOST_LABELS, _MOST_BOXES = 60, 600
_LETTER, _LINE = 0.0068, 0.04  # a label's size, as shares of the overview
_COLUMNS, _MOST_IN_COLUMN = 1000, 2**16  # of the overview; a longer recording is sampled
_CLOSE_UP = 2048  # samples of a cut-out
_RANGE_DB = 60


def write_recording_report(path: Path, scanned: Sequence[tuple[str, Recording, Sequence[Detection]]]) -> None:
    """`scanned` holds the name, the samples and the signals of each recording."""
    shown = scanned[:_MOST_RECORDINGS]
    sections = [_Section(*each, close_ups=_MOST_CLOSE_UPS // len(shown)) for each in shown]
    title = Path(scanned[0][0]).name if len(scanned) == 1 else f"{len(scanned)} recordings"
    write_page(path, "recording.html", title=title, sections=sections, left_out=len(scanned) - len(shown))


class _Section:
    """One recording. The page draws its figures one at a time."""

    def __init__(
        self, name: str, recording: Recording, detections: Sequence[Detection], close_ups: int
    ) -> None:
        self.name, self.recording, self.detections = name, recording, detections
        self.headings, self.rows = table([describe(each, runners_up=True) for each in detections])
        self._by_strength = sorted(range(len(detections)), key=lambda index: -detections[index].box.energy)
        self.shown = sorted(self._by_strength[:close_ups])

    @property
    def summary(self) -> str:
        count = len(self.detections)
        rate, centre = self.recording.sample_rate, self.recording.centre_frequency
        text = f"{count or 'No'} signal{'s' * (count > 1)} in "
        if not rate:
            return text + f"{len(self.recording):,} samples. Frequencies are in cycles a sample."
        text += f"{with_unit(len(self.recording) / rate, 's')} at {with_unit(rate, 'S/s', 6)}"
        return text + (f", centred on {with_unit(centre, 'Hz', 9)}." if centre else ".")

    def overview(self) -> Figure:
        recording, rate = self.recording, self.recording.sample_rate or 1
        length = len(recording)
        size = _frame_size(length, 512)
        span = min(max(length // _COLUMNS + size // 2, size), _MOST_IN_COLUMN)
        starts = np.linspace(0, length - span, _COLUMNS).astype(int).tolist()
        power = np.stack(
            [spectrogram(recording[start : start + span], size, size // 2).mean(0) for start in starts]
        )
        figure = Figure(figsize=(11.5, 4.6), layout="constrained")
        axes = figure.add_subplot()
        lowest, power = (0, power[:, size // 2 :]) if recording.is_real else (-0.5, power)
        _paint(axes, power, (0, length / rate, lowest * rate, rate / 2))
        self._label_axes(axes, "from the centre")
        axes.set_autoscale_on(False)  # a box may reach past the edge of the band
        taken: list[Bbox] = []
        for index in self._by_strength[:_MOST_BOXES]:
            signal = self.detections[index]
            width = signal.box.width * rate
            low = (signal.offset or 0) - width / 2
            axes.add_patch(
                Rectangle((signal.time, low), signal.duration, width, fill=False, color="white", lw=1)
            )
            if len(taken) < _MOST_LABELS:
                _label(axes, (signal.time, low + width), f"{index + 1} {signal.label}", taken)
        return figure

    def close_up(self, index: int) -> Figure:
        """The spectrogram, amplitude and frequency of the signal as it was cut out, and its proof."""
        box = self.detections[index].box
        # With its spans, a keyed packet would be cut out as its envelope.
        pieces, decimation = cut_out(self.recording, replace(box, spans=box.spans[:0]))
        iq = max(pieces, key=np.linalg.norm)
        rate = (self.recording.sample_rate or 1) / decimation
        figure = Figure(figsize=(11.5, 2.3))
        figure.subplots_adjust(0.08, 0.21, 0.99, 0.89, wspace=0.38)
        proof = proof_of(self.recording, self.detections[index])
        picture, amplitude, frequency, *more = figure.subplots(1, 4 if proof else 3)
        if proof:
            more[0].locator_params(nbins=4)
            proof(more[0])
            more[0].tick_params(labelsize=8)
            more[0].title.set_fontsize(9)
            more[0].xaxis.label.set_fontsize(8)
        size = _frame_size(len(iq), 128)
        _paint(
            picture, spectrogram(iq, size, max(1, len(iq) // 400)), (0, len(iq) / rate, -rate / 2, rate / 2)
        )
        part = iq if len(iq) <= _CLOSE_UP else iq[len(iq) // 2 :][: _CLOSE_UP // 4]
        time = np.arange(len(part)) / rate
        amplitude.plot(time, np.abs(part) / (np.abs(part).max() or 1), lw=0.6)
        turns = np.convolve(part[1:] * part[:-1].conj(), np.ones(3), "full")[1:-1]
        frequency.plot(time[1:], np.angle(turns) / (2 * np.pi) * rate, lw=0.6)
        for axes, title in ((picture, "spectrogram"), (amplitude, "amplitude"), (frequency, "frequency")):
            self._label_axes(axes, None if axes is amplitude else "")
            axes.set_title(title, fontsize=9)
        amplitude.set_ylim(0, 1.05)
        return figure

    def _label_axes(self, axes: Axes, frequency: str | None) -> None:
        """`frequency` is the title of a frequency axis, or None if the upright axis is something else."""
        axes.tick_params(labelsize=8)
        axes.locator_params(nbins=10 if frequency else 4)
        if self.recording.sample_rate:
            axes.xaxis.set_major_formatter(EngFormatter("s"))
            if frequency is not None:
                axes.yaxis.set_major_formatter(EngFormatter("Hz"))
                axes.set_ylabel(frequency, fontsize=8)
        else:
            axes.set_xlabel("samples", fontsize=8)
            axes.set_ylabel("" if frequency is None else "cycles a sample", fontsize=8)


def _label(axes: Axes, corner: tuple[float, float], text: str, taken: list[Bbox]) -> None:
    """Writes `text` above a box, unless it would cover one of the labels in `taken`."""
    width = _LETTER * (len(text) + 1)
    x, y = np.minimum(axes.transLimits.transform(corner), (1 - width, 1 - _LINE)).tolist()
    place = Bbox.from_bounds(x, y, width, _LINE)
    if not place.count_overlaps(taken):
        taken.append(place)
        axes.annotate(
            text,
            (x, y),
            (1, 3),
            xycoords="axes fraction",
            textcoords="offset points",
            fontsize=8,
            bbox={"color": "white", "pad": 1},
            parse_math=False,
        ).set_in_layout(False)


def _frame_size(length: int, most: int) -> int:
    return int(min(2 ** int(np.log2(2 * np.sqrt(length))), most, max(length, 2)))


def _paint(axes: Axes, power: np.ndarray, extent: tuple[float, float, float, float]) -> None:
    level = 10 * np.log10(np.maximum(power.T, 1e-36))
    top = float(level.max())
    bottom = min(max(float(np.quantile(level, 0.2)), top - _RANGE_DB), top - 10)
    axes.imshow(level, origin="lower", aspect="auto", extent=extent, vmin=bottom, vmax=top, cmap="magma")
