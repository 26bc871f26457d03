"""`radmod plot`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from radmod_jax.cli import compile_cache, options
from radmod_jax.errors import require

MAX_SAMPLES = 2**22


def plot(
    file: Annotated[Path, Argument(help="A recording.")],
    out: Annotated[Path, Option(help="The picture: .png, .svg or .pdf.")],
    transform: Annotated[
        Literal["choi_williams", "stft", "rearrange", "constellation"], Option(help="What to draw.")
    ] = "choi_williams",
    size: Annotated[int, Option(min=8, max=1024, help="Pixels a side.")] = 224,
    band: options.Band = None,
    start: options.Start = None,
    stop: options.Stop = None,
    format: options.Format = None,
    sample_rate: options.SampleRate = None,
    variable: options.Variable = None,
    channel: options.Channel = None,
) -> None:
    """Draw a transform of a recording, in seconds and hertz where the sample rate is known."""
    from radmod_jax import io

    require(out.suffix.lower() in (".png", ".svg", ".pdf"), f"{out}: must end in .png, .svg or .pdf")
    require(band is None or transform == "choi_williams", "--band applies to choi_williams only")
    recording = io.read(file, format=format, sample_rate=sample_rate, variable=variable, channel=channel)
    start, stop = start or 0, stop or len(recording)
    require(
        start < stop <= len(recording),
        f"{file}: --start {start} and --stop {stop} must lie in order within its {len(recording)} samples",
    )
    require(
        stop - start <= MAX_SAMPLES,
        f"{file}: one picture takes {MAX_SAMPLES:,} samples, not {stop - start:,}; set --start and --stop",
    )
    if band and recording.sample_rate and not recording.centre_frequency:
        require(
            abs(band[1] - band[0]) >= recording.sample_rate / (stop - start),
            f"{file}: --band is narrower than these samples resolve; the rate is known, so give hertz",
        )
    compile_cache.enable()

    from radmod_jax.report.pictures import write_picture
    from radmod_jax.report.transform_figure import draw_transform

    write_picture(out, draw_transform(recording, start, stop, transform, size, band))
