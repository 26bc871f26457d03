"""Follows each tutorial as a reader would, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Runs a page's blocks in order, and returns each command's output.

    A Python block whose first line is `# NAME.py` is saved under that name instead.
    """
    monkeypatch.chdir(tmp_path)

    def run(page):
        printed, variables = [], {}
        text = (DOCS / page).read_text("utf-8")
        for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if language == "sh":
                for line in block.replace("\\\n", " ").splitlines():
                    program, *arguments = shlex.split(line, comments=True)
                    assert program == "radmod"
                    outcome = cli(*arguments)
                    assert outcome.code == 0, outcome.err
                    printed.append(outcome.out)
            elif named := re.match(r"# (\w+\.py)\n", block):
                Path(named[1]).write_text(block, "utf-8")
            else:
                assert language == "python"
                exec(compile(block, page, "exec"), variables)
        return printed

    return run


def test_from_a_capture_to_a_fitted_model(follow):
    scanned, fitted, classified, evaluated = follow("tutorial-capture.md")
    assert re.findall(r"2FSK .* (\d+)$", scanned, re.MULTILINE) == ["6", "6"]  # repeats
    assert "2 classes from 12 signals" in fitted
    assert re.findall("door|meter", classified) == ["door", "meter"]
    assert re.search(r"Accuracy 100\b.* on 12 signals", evaluated)


def test_from_a_network_to_a_latex_table(follow):
    _, compared = follow("tutorial-method.md")
    table = Path("runs/trial/results.tex").read_text("utf-8")
    assert "MCLDNN & not run" in table and re.search(r"PET-CGDNN & \S*\d.* & 7\d\.\dk & ", table)
    accuracy = re.search(r"Mine & \D*([\d.]+)", table)[1]
    assert float(accuracy) > 2 * 100 / 11 and f"{accuracy}%" in compared, table  # twice chance
