"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from radmod_jax.cli.printing import complain
from radmod_jax.errors import require

_PREFIXES = {"k": "e3", "K": "e3", "M": "e6", "G": "e9"}


def hertz(text: str) -> float:
    """A number, or one such as 868.95M, as SDR tools take it."""
    try:
        return float(text[:-1] + _PREFIXES[text[-1]] if text[-1:] in _PREFIXES else text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number such as 2400000, 2.4e6 or 2.4M") from None


def _warn_if_hidden(model: str) -> str:
    if Path(model).is_dir():
        from radmod_jax.inference.folder import bundled_names

        if model in bundled_names():
            complain(f"using the bundled model {model}; for the folder of that name, write ./{model}")
    return model


def _check_page(page: Path | None) -> Path | None:
    """A slip of the hand must not put a page in place of the user's data."""
    if page:
        require(not page.is_dir(), f"{page}: is a folder; name the page, such as report.html")
        require(page.suffix.lower() in (".html", ".htm"), f"{page}: name a page that ends in .html")
    return page


Model = Annotated[
    str,
    Option(callback=_warn_if_hidden, help="A model's folder, a run's folder, or a bundled model's name."),
]
Config = Annotated[
    str | None,
    Option(metavar="FILE.py", help="The config that holds the model's own parts, if it has any. It is run."),
]
Report = Annotated[
    Path | None, Option(metavar="HTML", callback=_check_page, help="Write a self-contained page here.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]

Format = Annotated[
    str | None,
    Option(
        help="The file's format, such as cu8 or cf32, if its name does not tell; "
        "or how to take its numbers: real, iq, rows or columns."
    ),
]
SampleRate = Annotated[
    float | None,
    Option(parser=hertz, metavar="HZ", help="Samples a second, such as 2.4M, in place of the file's."),
]
Variable = Annotated[
    str | None, Option(help="The array to read from a MATLAB, HDF5 or .npz file, or two as I,Q.")
]
Channel = Annotated[int | None, Option(help="The channel to read, counted from 0.")]
Start = Annotated[int | None, Option(min=0, help="The first sample.")]
Stop = Annotated[int | None, Option(min=1, help="One past the last sample.")]

SnrDb = Annotated[
    str | None, Option(metavar="DB|LOW:HIGH[:STEP]", help="One SNR, or a range in steps of 2 dB.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Window = Annotated[int | None, Option(min=1, help="Cut longer signals into windows of this many samples.")]
Band = Annotated[
    tuple[float, float] | None,
    Option(
        parser=hertz,
        metavar="LO HI",
        help="Frequencies: in hertz, such as 868.9M, if the sample rate is known, else in cycles a sample.",
    ),
]
