"""Turns figures into picture files, in which a user's text stays legible."""

import base64
import io
import warnings
from pathlib import Path
from typing import IO, Any

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from radmod_jax.atomic import SEAL, SEAL_MARK, Output
from radmod_jax.progress import announce, literal

PLOT = Output("a plot", lambda path: SEAL_MARK in path.read_bytes())


def write_picture(path: Path, figure: Figure, output: Output = PLOT) -> None:
    """As PNG, SVG or PDF, by the extension."""
    if missing := _choose_fonts(figure):
        announce(f"{path}: no installed font has {missing[:20]}; install one that does, such as Noto Sans")
    # Publishers refuse the Type 3 fonts that a PDF would otherwise get.
    with output.replacing(path) as draft, rc_context({"pdf.fonttype": 42}):
        _save(figure, draft, format=path.suffix[1:], dpi=120, metadata={"Creator": SEAL})


def data_url(figure: Figure) -> str:
    """A PNG, or where this machine lacks a font, an SVG whose text the browser draws."""
    format, media = ("svg", "svg+xml") if _choose_fonts(figure) else ("png", "png")
    buffer = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}):
        _save(figure, buffer, format=format, dpi=100)
    return f"data:image/{media};base64," + base64.b64encode(buffer.getvalue()).decode()


def _save(figure: Figure, file: Path | IO[bytes], **options: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph |Matplotlib currently does not support")
        figure.savefig(file, **options)


def _choose_fonts(figure: Figure) -> str:
    """Escapes control characters, and adds fonts for other scripts. Returns the letters that no font has."""
    texts = figure.findobj(Text)
    for text in texts:
        text.set_text("\n".join(map(literal, text.get_text().split("\n"))))
    missing = {letter for text in texts for letter in text.get_text() if not letter.isascii()}
    families = ["DejaVu Sans"]
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name not in families):
        if missing and "Last Resort" not in font.name:  # that one draws a box for every letter
            known = missing & set(map(chr, font_manager.get_font(font.fname).get_charmap()))
            families += [font.name] if known else []
            missing -= known
    for text in texts:
        text.set_fontfamily([*text.get_fontfamily(), *families])
    return "".join(sorted(missing))
