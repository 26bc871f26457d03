import json
from dataclasses import replace
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest

from radmod_jax.data import open_labelled, scenes
from radmod_jax.data.scenes import TrueBox
from radmod_jax.report.detection_metrics import detection_metrics, match
from radmod_jax.waveforms.scenes import SceneSet
from radmod_jax.waveforms.scenes.emitter import occupied_band

# One length throughout, so one compiled program.
CLEAN = SceneSet(2**16, (4, 6), (25.0, 35.0), (0.02, 0.05), hopping=0.5, crowded=0, faults=0)
SMALL = (
    "--config.data.signals.samples=65536",
    "--config.data.signals.emitters=(3,3)",
    "--config.data.signals.bandwidth=(0.02,0.05)",
    "--per-class=2",
)
A, B = TrueBox(0, 10_000, 0.1, 0.2, 20), TrueBox(0, 10_000, -0.3, -0.2, 10)


def test_boxes_hold_the_signals_at_their_snr_and_do_not_overlap():
    errors_db, hops = [], 0
    for recording, boxes in scenes.draw(CLEAN, 6):
        iq, boxed = recording[:], 0
        assert len(boxes) >= 4
        for box in boxes:
            assert match([each._replace(optional=True) for each in boxes if each != box], [box])[0] == -1
            part = iq[box.start : box.stop]
            frequency = np.fft.fftfreq(len(part))
            inside = (np.abs(np.fft.fft(part)) ** 2 / len(part))[
                (frequency >= box.low) & (frequency <= box.high)
            ]
            boxed += inside.sum()
            if box.label.endswith(("PSK", "QAM", "FSK")):
                errors_db.append(10 * np.log10(inside.mean()) - box.snr_db)
        assert 0.85 < boxed / (np.sum(np.abs(iq) ** 2) - len(iq)) < 1.05
        hops += len(boxes) - len({(box.label, box.snr_db) for box in boxes})
    assert len(errors_db) > 5 and np.abs(errors_db).max() < 1 and hops


def test_the_band_leaves_out_faint_skirts():
    away = np.abs(np.linspace(-0.5, 0.5, 1000, endpoint=False) - 0.1)
    for skirt_db, reach in ((-20, 0.05), (-15, 0.28)):
        spectrum = np.where(away < 0.05, 1, (away < 0.3) * 10 ** (skirt_db / 10))
        edges = occupied_band(jnp.asarray(spectrum), jnp.asarray(0.01))[:2]
        assert np.allclose(edges, (0.1 - reach, 0.1 + reach), atol=0.005)


def test_a_faulty_receiver_keeps_the_boxes_and_marks_its_spur():
    ((clean, boxes),), ((faulty, marked),) = (scenes.draw(replace(CLEAN, faults=p), 1) for p in (0, 1))
    assert marked[:-1] == boxes and marked[-1].optional
    assert len(np.unique(faulty[:].real)) <= 257 < len(np.unique(clean[:].real))
    assert (faulty[:] == 0).any() and clean[:].all()


def test_rows_are_matched_once_and_ranked_by_strength():
    assert detection_metrics([([A, B], [B, A])])["mean_average_precision"] == 1
    # The duplicate of A outranks B, which matches up to an IoU of 0.7.
    metrics = detection_metrics([([A, B], [A, A._replace(snr_db=15), B._replace(stop=7200)]), ([A], [])])
    assert (metrics["recall"], metrics["precision"]) == pytest.approx((2 / 3, 2 / 3))
    assert metrics["mean_average_precision"] == pytest.approx((1 + 0.5 * 2 / 3) / 3)
    assert detection_metrics([([A], [])])["recall"] == 0


@pytest.mark.parametrize(
    ("true", "found", "outcome"),
    [
        (A, A._replace(stop=4900), -1),
        (A._replace(optional=True), A._replace(stop=1000), 0),
        (A._replace(optional=True), A._replace(stop=30_000), -1),
        (A._replace(low=-0.5, high=-0.4), A._replace(low=0.48, high=0.6), 1),
        (TrueBox(0, 10**6, 0.1, 0.1), TrueBox(0, 10**6, 0.0998, 0.1004), 1),
        (TrueBox(0, 10**6, 0.1, 0.1), TrueBox(0, 10**6, 0.1005, 0.1006), -1),
    ],
)
def test_overlap(true, found, outcome):
    assert match([true], [found])[0] == outcome


def test_written_scenes_score_as_drawn_ones(cli, tmp_path, monkeypatch):
    truths = [
        [box for box in boxes if not box.optional]
        for _, boxes in scenes.draw(SceneSet(2**16, (3, 3), bandwidth=(0.02, 0.05)), 2)
    ]
    answers = iter([[SimpleNamespace(box=box) for box in (*boxes[1:], boxes[1])] for boxes in truths] * 2)
    monkeypatch.setattr("radmod_jax.cli.scenes.detections_in", lambda *_: next(answers))
    for _ in range(2):  # the second replaces the first
        assert "Wrote 2 scenes" in cli("generate", "scenes", "--out", tmp_path, "--split=test", *SMALL).out
    (written,), (drawn,) = (
        cli("evaluate", *data, "--json").objects for data in ([tmp_path], ["scenes", *SMALL])
    )
    total = sum(map(len, truths))
    assert written == pytest.approx(drawn)
    assert (written["signals"], written["found"], written["false"]) == (total, total - 2, 2)
    assert open_labelled(tmp_path).size == total
    (tmp_path / "notes.txt").write_text("mine")
    assert "notes.txt" in cli("generate", "scenes", "--out", tmp_path, *SMALL).complaint
    assert "--report" in cli("evaluate", tmp_path, "--report", tmp_path / "page.html").complaint


def test_annotations_are_read_in_hertz_on_the_air_without_guesses(cli, tmp_path):
    span = {"core:sample_start": 10, "core:sample_count": 50}
    guess = span | {"core:generator": "radmod classify", "core:label": "FM", "radmod:label": "FM"}
    own = span | {"core:freq_lower_edge": 100_100, "core:freq_upper_edge": 100_200}
    meta = tmp_path / "a.sigmf-meta"
    np.ones(100, "<c8").tofile(meta.with_suffix(".sigmf-data"))

    def annotate(*annotations):
        about = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": 1000}
        captures = [{"core:sample_start": 0, "core:frequency": 100_000}]
        meta.write_text(json.dumps({"global": about, "captures": captures, "annotations": annotations}))

    annotate(guess, own, span)
    assert scenes.open_boxed(tmp_path)[0][1] == [TrueBox(10, 60, 0.1, 0.2), TrueBox(10, 60, -0.5, 0.5)]
    annotate(guess)
    assert "no SigMF annotations" in cli("evaluate", meta, "--detection").complaint
