import json
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

import radmod_jax as rm
from radmod_jax.cli import compile_cache
from radmod_jax.report.transform_figure import draw_transform

TINY_SET = (
    "--config.data.signals.classes=('P4','LFM')",
    "--config.data.signals.samples=128",
    "--config.data.signals.lengths=(96,128)",
    "--snr-db=10:20:10",
    "--per-class=5",
)


def test_help_loads_no_heavy_library():
    script = "import sys, radmod_jax.cli; print({'jax', 'numpy', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("name", ["set.npz", "set.sigmf"])
def test_a_generated_set_scores_as_the_named_set_does(cli, tiny_run, tmp_path, name):
    assert (
        "Wrote 20 signals"
        in cli("generate", "radar", "--out", tmp_path / name, "--split=test", *TINY_SET).out
    )
    stored = json.loads(cli("evaluate", tmp_path / name, "--model", tiny_run, "--json").out)
    named = json.loads(cli("evaluate", "radar", "--model", tiny_run, "--json", *TINY_SET).out)
    assert stored["confusion"] == named["confusion"] and list(stored["by_snr"]) == ["10", "20"]


def test_evaluate_prints_a_table_writes_a_page_and_refuses_unknown_classes(cli, tiny_run, tmp_path):
    outcome = cli("evaluate", "radar", "--model", tiny_run, "--report", tmp_path / "page.html", *TINY_SET)
    assert "on 20 signals" in outcome.out and "Confusion" in (tmp_path / "page.html").read_text()
    assert "unknown class 'NLFM'" in cli("evaluate", "radar", "--model", tiny_run).complaint
    assert "LOW:HIGH" in cli("evaluate", "radar", "--model", tiny_run, "--snr-db=loud").complaint


@pytest.fixture
def tone(tmp_path):
    path = tmp_path / "tone_100M_1000k.cf32"
    np.exp(2j * np.pi * 0.25 * np.arange(600)).astype(np.complex64).tofile(path)
    return path


@pytest.mark.parametrize(
    ("name", "band"), [("choi_williams", None), ("choi_williams", (100.2e6, 100.4e6)), ("stft", None)]
)
def test_a_plot_shows_a_tone_at_its_true_time_and_frequency(tone, name, band):
    figure = draw_transform(rm.read(tone), 100, 500, name, 32, band)
    picture = [image for axes in figure.axes for image in axes.images][-1]
    left, _, low, high = picture.get_extent()
    row = picture.get_array().mean(1).argmax()
    assert low + (row + 0.5) / 32 * (high - low) == pytest.approx(100.25e6, abs=(high - low) / 32)
    assert left == pytest.approx(100e-6, abs=16e-6)


def test_plot_writes_a_picture_or_says_why_not(cli, tone, tmp_path):
    out = tmp_path / "picture.png"
    assert "within its 600 samples" in cli("plot", tone, "--out", out, "--stop=601").complaint
    assert "must ascend within" in cli("plot", tone, "--out", out, "--band", "0", "0.5").complaint
    assert not out.exists()
    assert cli("plot", tone, "--out", out, "--transform=constellation", "--size=16").code == 0
    assert imread(out).std() > 0.1


def test_a_moved_cache_keeps_its_cap_unless_the_user_sets_one(monkeypatch):
    settings = {}
    monkeypatch.setattr("jax.config.update", settings.__setitem__)
    monkeypatch.setattr("radmod_jax.xla.traces.folder", None)
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", "elsewhere")
    compile_cache.enable()
    assert not settings
    monkeypatch.delenv("JAX_COMPILATION_CACHE_MAX_SIZE")
    compile_cache.enable()
    assert settings["jax_compilation_cache_dir"] == "elsewhere/radmod"
    assert settings["jax_compilation_cache_max_size"] == 2**30
