import doctest
import importlib
import re
import runpy
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax import data, export

ROOT = Path(__file__).parents[2]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in sorted(ROOT.glob("radmod_jax/**/*.py"))
}


@pytest.mark.parametrize("name", [name for name, source in SOURCES.items() if ">>> " in source])
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["make_capture.py", "capture_433.92M_1000k.cu8"])
    runpy.run_path(str(ROOT / "examples" / "make_capture.py"))
    results = doctest.testmod(
        importlib.import_module(name),
        globs={"rm": rm, "jax": jax, "np": np, "data": data, "export": export},
        verbose=False,
        report=False,
        optionflags=doctest.NORMALIZE_WHITESPACE,
    )
    assert (results.failed, results.attempted) == (0, SOURCES[name].count(">>> "))


def test_every_example_is_a_doctest():
    assert not [
        name
        for name, source in SOURCES.items()
        if re.search(r"(?m)^ *Examples?:\n(?! *>>> )(?! *\"\"\")", source)
    ]
