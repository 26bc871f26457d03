"""A picture of one transform of a recording, with axes in real units."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from radmod_jax import transforms
from radmod_jax.errors import require
from radmod_jax.io import Recording
from radmod_jax.transforms.axes import Axis


def draw_transform(
    recording: Recording, start: int, stop: int, name: str, size: int, band: tuple[float, float] | None
) -> Figure:
    """One panel for each channel of the image. `band` is in the units of the frequency axis."""
    iq = recording[start:stop]
    require(iq.any(), f"{recording.path}: every sample from {start} to {stop} is zero")
    iq /= np.abs(iq).max()
    function = "stft_image" if name == "stft" else name
    shown = _band_in_cycles(recording, band)
    settings = {"band": shown} if function == "choi_williams" else {}
    image = np.atleast_3d(getattr(transforms, function)(iq, size=size, **settings))
    rows, columns, channels = transforms.image_axes(function, len(iq), size, shown)
    if function == "constellation":
        across, up = columns, rows
    else:
        across, up, image = rows, columns, image.swapaxes(0, 1)
        across = across._replace(low=across.low + start, high=across.high + start)

    figure = Figure(figsize=(1 + 5 * len(channels), 4.6), layout="constrained")
    figure.suptitle(recording.path.name, parse_math=False)
    x, y = _in_real_units(across, recording), _in_real_units(up, recording)
    for place, channel in enumerate(channels):
        axes = figure.add_subplot(1, len(channels), place + 1, title=channel)
        picture = axes.imshow(image[..., place], origin="lower", aspect="auto", extent=(*x[2:], *y[2:]))
        figure.colorbar(picture, ax=axes)
        if function == "stft_image":  # past the signal's end, the image repeats its start
            axes.set_xlim(right=min(x[3], stop / (recording.sample_rate or 1)))
        for side, (label, unit, _, _) in ((axes.xaxis, x), (axes.yaxis, y)):
            if unit in ("s", "Hz"):
                side.set_major_formatter(EngFormatter(unit, useOffset=True))
                side.get_major_locator().set_params(nbins=5)  # type: ignore[call-arg]
            side.set_label_text(label if unit in ("s", "Hz") else f"{label} ({unit})")
    return figure


def _band_in_cycles(recording: Recording, band: tuple[float, float] | None) -> tuple[float, float]:
    if band is None:
        return recording.relative_band(None)
    _, unit, lowest, highest = _in_real_units(Axis("", "cycles a sample", -0.5, 0.5), recording)
    require(
        lowest <= band[0] < band[1] <= highest,
        f"{recording.path}: --band {band[0]:g} {band[1]:g} "
        f"must ascend within {lowest:g} to {highest:g} {unit}",
    )
    low, high = np.interp(band, (lowest, highest), (-0.5, 0.5)).tolist()
    return low, high


def _in_real_units(axis: Axis, recording: Recording) -> tuple[str, str, float, float]:
    rate, centre = recording.sample_rate, recording.centre_frequency or 0
    if rate and axis.unit == "samples":
        return axis.label, "s", axis.low / rate, axis.high / rate
    if rate and axis.unit == "cycles a sample":
        return axis.label, "Hz", centre + axis.low * rate, centre + axis.high * rate
    return axis
