"""Every output replaces only what radmod wrote and nobody has changed since."""

import base64
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import radmod_jax as rm
from radmod_jax import atomic, data
from radmod_jax.report import figures, pictures
from radmod_jax.report.recording_report import write_recording_report
from radmod_jax.report.report import write_page
from radmod_jax.report.sweep_report import Grid, Result, write_sweep

STORED = Path(__file__).parents[1] / "stored/v1"


def save_model(path):
    rm.load(STORED / "model").save(path)


def write_set(path):
    data.write(data.open_labelled(STORED / "sets/numpy.npz"), path)


def write_plot(path):
    pictures.write_picture(path, Figure((1, 1)))


def write_report(path):
    write_page(path, "page.html", title="a title")


WRITERS = {
    "model": save_model,
    **dict.fromkeys(("set", "set.npz", "set.sigmf"), write_set),
    **dict.fromkeys(("plot.png", "plot.SVG", "plot.pdf"), write_plot),
    "page.html": write_report,
}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(write, path, cause):
    before = contents(path.parent)
    with pytest.raises(rm.RadmodError, match=cause):
        write(path)
    assert contents(path.parent) == before


@pytest.mark.parametrize(("name", "write"), WRITERS.items())
def test_an_output_is_replaced_until_it_is_locked_or_edited(tmp_path, name, write):
    write(tmp_path / "first" / name)
    path = shutil.copytree(tmp_path / "first", tmp_path / "copy") / name
    files = sorted(path.glob("*")) or [path]
    path.chmod(0o750)
    write(path)
    assert list(path.parent.iterdir()) == [path] and path.stat().st_mode & 0o777 == 0o750
    files[-1].chmod(0o444)
    assert_refused(write, path, "read-only")
    files[-1].chmod(0o644)
    for file in files:
        written = file.read_bytes()
        file.write_bytes(written + b"\n")
        assert_refused(write, path, "changed since radmod wrote it")
        file.write_bytes(written)


def test_a_sealed_png_has_right_checksums(tmp_path):
    write_plot(tmp_path / "plot.png")
    with Image.open(tmp_path / "plot.png") as picture:
        assert picture.info["Creator"] != atomic.SEAL
        picture.verify()


def test_what_others_wrote_and_other_kinds_of_output_are_refused(tmp_path):
    (tmp_path / "theirs").mkdir()
    for name in ("theirs/model.safetensors", "theirs/model.json", "page.html", "plot.png"):
        (tmp_path / name).write_text("{}")
        assert_refused(WRITERS.get(name, save_model), tmp_path / Path(name).parts[0], "that radmod wrote")
    write_set(tmp_path / "set")
    assert_refused(save_model, tmp_path / "set", "other than a model")


@pytest.mark.parametrize(("name", "write"), [("model", save_model), ("sets/sigmf", write_set)])
def test_a_folder_from_before_seals_is_kept_beside_the_new_one(tmp_path, capsys, name, write):
    shutil.copytree(STORED / name, tmp_path / "out")
    for _ in range(2):
        write(tmp_path / "out")
    assert len(list(tmp_path.iterdir())) == 2 and "out.old1" in capsys.readouterr().err
    assert contents(tmp_path / "out.old1") == contents(STORED / name)


def test_a_page_from_before_seals_is_kept_beside_the_new_one(tmp_path):
    page = tmp_path / "page.html"
    write_report(page)
    page.write_bytes(unsealed := page.read_bytes().replace(atomic.SEAL_MARK, b""))
    write_report(page)
    assert (tmp_path / "page.old1.html").read_bytes() == unsealed != page.read_bytes()


def test_edited_results_are_kept_and_do_not_stop_a_rerun(tmp_path):
    def rerun():
        write_sweep(tmp_path, Grid("", None, (None,), 1, {"a": [Result([])]}))
        atomic.write_json(tmp_path / "metrics.json", {})

    rerun()
    for name in ("results.csv", "metrics.json"):
        (tmp_path / name).write_text("mine")
    rerun()
    kept = {path.name: path.read_text() for path in tmp_path.glob("*old*")}
    assert kept == {"results.old1.csv": "mine", "metrics.old1.json": "mine"}
    assert "not run" in (tmp_path / "results.csv").read_text()


def test_the_next_run_removes_a_killed_runs_draft_but_not_a_live_one(tmp_path):
    script = (
        "import os, pathlib, sys; from radmod_jax.atomic import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as draft: draft.write_text('half'); os._exit(9)"
    )
    with atomic.replacing(tmp_path / "live") as live:
        live.write_text("whole")
        for _ in range(2):
            assert subprocess.run([sys.executable, "-c", script, tmp_path / "killed"]).returncode == 9
        assert len(list(tmp_path.rglob("killed"))) == 1
    assert (tmp_path / "live").read_text() == "whole"


def test_a_name_that_is_not_utf8_is_shown_escaped(tmp_path):
    name = os.fsdecode(b"caf\xe9.npy")
    np.save(tmp_path / "a.npy", np.exp(1j * np.arange(64)))
    write_recording_report(tmp_path / "page.html", [(name, rm.read(tmp_path / "a.npy"), [])])
    assert r"caf\udce9" in (tmp_path / "page.html").read_text()
    figure = Figure((1, 1))
    title = figure.suptitle(name)
    pictures.write_picture(tmp_path / "plot.png", figure)
    assert title.get_text() == r"caf\udce9.npy"


def test_labels_in_any_script_are_drawn_or_left_to_the_browser(tmp_path, capsys, monkeypatch):
    manager = pictures.font_manager.fontManager
    monkeypatch.setattr(manager, "ttflist", [font for font in manager.ttflist if "mpl-data" in font.fname])
    figure = figures.confusion(np.eye(2, dtype=int), ["雷达", "\x1b[31m"])
    with warnings.catch_warnings(action="error"):
        kind, encoded = pictures.data_url(figure).split(",")
        pictures.write_picture(tmp_path / "plot.png", figure)
    assert "svg" in kind and capsys.readouterr().err.count("no installed font has 达雷;") == 1
    assert {"雷达", r"\x1b[31m"} <= set(ElementTree.fromstring(base64.b64decode(encoded)).itertext())

    figure = Figure((1, 1))
    title = figure.suptitle("の")  # which one of Matplotlib's other fonts has
    assert "image/png" in pictures.data_url(figure) and "STIXGeneral" in title.get_fontfamily()
