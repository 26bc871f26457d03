"""Tables as CSV, Markdown and LaTeX. In each, a user's text stays text."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from radmod_jax.atomic import RESULT
from radmod_jax.progress import literal

_WIDEST = 75  # letters across a page
_LATEX = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # at the start of a row, they would be arguments of \\
    **{letter: f"${letter}$" for letter in "<>|"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
}


class Best(str):
    """A cell that LaTeX sets in bold."""


class Table(NamedTuple):
    """The title, the headings and the first column may be a user's text."""

    title: str
    caption: str
    headings: Sequence[Any]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        rows = [[_markdown(label), *cells] for label, *cells in self.rows]
        lines = (map(_markdown, self.headings), ["---"] * len(self.headings), *rows)
        body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        return f"# {_markdown(self.title)}\n\n{self.caption}\n\n{body}"

    def latex(self) -> str:
        headings, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.headings, *self.rows))
        columns = "l" + "r" * (len(self.headings) - 1)
        lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", headings, r"\midrule", *rows]
        lines += [r"\bottomrule", r"\end{tabular}"]
        widths = (
            max(len(str(cell)) for cell in each) for each in zip(self.headings, *self.rows, strict=True)
        )
        if is_wide := sum(width + 2 for width in widths) > _WIDEST:
            lines = [r"\resizebox{\linewidth}{!}{%", *lines[:-1], lines[-1] + "}"]
        needs = rf"% Needs \usepackage{{booktabs{',graphicx' * is_wide}}}"
        caption = _latex(f"{self.title.rstrip('.')}. {self.caption}")
        opening = [needs, r"\begin{table}", r"\centering", rf"\caption{{{caption}}}"]
        return "\n".join([*opening, *lines, r"\end{table}", ""])

    def write(self, folder: Path, name: str, values: Iterable[Sequence[Any]] | None = None) -> None:
        """As NAME.md, NAME.tex and NAME.csv. The last holds `values`, if the cells are not plain numbers."""
        write_csv(folder / f"{name}.csv", values or [self.headings, *self.rows])
        for suffix, text in (("md", self.markdown()), ("tex", self.latex())):
            with RESULT.replacing(folder / f"{name}.{suffix}") as draft:
                draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with (
        RESULT.replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        csv.writer(file).writerows(map(csv_cell, row) for row in rows)


def csv_cell(cell: Any) -> Any:
    """NaN is left empty. Text that a spreadsheet would run as a formula gets a quote."""
    if isinstance(cell, float) and math.isnan(cell):
        return ""
    is_formula = isinstance(cell, str) and re.match(r"(?!-\d+\.?\d*\Z)[-=+@\t\r]", cell)
    return f"'{cell}" if is_formula else cell


def _markdown(text: Any) -> str:
    return re.sub(r"([\\`*|<>\[\]])", r"\\\1", " ".join(str(text).split()))


def _latex(cell: Any) -> str:
    text = re.sub(r"^-(?=\d)", "−", literal(" ".join(str(cell).split())))
    text = re.sub("-(?=-)", "-{}", "".join(map(_latex_letter, text)))
    return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text


def _latex_letter(letter: str) -> str:
    """pdfLaTeX has Greek letters, as in π/4-QPSK, only in formulas, and only those unlike Latin ones."""
    if letter not in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ":
        return _LATEX.get(letter, letter)
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return f"$\\{name.title() if letter.isupper() else name}$"
