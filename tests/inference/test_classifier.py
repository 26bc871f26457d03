import json
import shutil

import jax
import numpy as np
import pytest

import radmod_jax as rm


@pytest.fixture(scope="module")
def classifier(tiny_run):
    return rm.load(tiny_run)


@pytest.fixture(scope="module")
def pulses():
    return jax.device_get(rm.waveforms.radar(jax.random.key(1), 20, 10.0, samples=128, lengths=(96, 128)))


def test_the_answer_depends_on_neither_amplitude_phase_padding_nor_batch(classifier, pulses):
    expected = classifier.predict(pulses.iq, lengths=pulses.length)
    gains = np.logspace(-100, 100, 20) * np.exp(1j * np.arange(20))
    junk_padded = np.where(pulses.iq == 0, np.nan, pulses.iq)
    ragged = [row[:length] for row, length in zip(pulses.iq, pulses.length, strict=True)]
    for given in (
        (pulses.iq * gains[:, None],),
        (junk_padded, pulses.length),
        (ragged,),
        (np.pad(pulses.iq, ((0, 0), (0, 999))),),
    ):
        np.testing.assert_allclose(
            classifier.predict(*given).probabilities, expected.probabilities, atol=1e-4
        )
    alone = classifier.predict(ragged[7])
    np.testing.assert_allclose(alone.probabilities[0], expected.probabilities[7], atol=1e-4)
    assert alone.labels == [classifier.classes[expected.probabilities[7].argmax()]]
    assert classifier.embed(pulses.iq).shape == (20, 16) and classifier.predict([]).labels == []


TONE = np.exp(1j * np.arange(128))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((TONE.real > 0,), "must hold complex or real numbers, not bool"),
        ((np.tile(TONE, 2),), "has 256 samples, but this model takes 96 to 128"),
        ((TONE[:50],), "has 50 samples"),
        (([TONE, TONE * np.nan],), "signal 1 has NaN"),
        ((TONE * 0, 128), "all zeros"),
        ((TONE, 200), "length is given as 200"),
        ((TONE, [100, 100]), "lengths must be 1 integers"),
        ((TONE.reshape(2, 2, 32),), "shape"),
        ((TONE.conj(),), "outside 0 to 0.5 cycles"),
    ],
)
def test_what_the_model_cannot_cover_is_refused(classifier, arguments, cause):
    with pytest.raises(rm.RadmodError, match=cause):
        classifier.predict(*arguments)


def test_saving_replaces_a_model_but_nothing_else(classifier, pulses, tmp_path):
    for _ in range(2):
        classifier.save(tmp_path / "model")
    again = rm.load(tmp_path / "model")
    np.testing.assert_array_equal(
        again.predict(pulses.iq).probabilities, classifier.predict(pulses.iq).probabilities
    )
    (tmp_path / "model" / "thesis.txt").write_text("mine")
    with pytest.raises(rm.RadmodError, match="something other than a model"):
        classifier.save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "newer"),
        ({"weights_sha256": "0"}, "checksum"),
        ({"classes": ["a", "b"]}, "do not fit"),
        ({"encoder": {"name": "os.system"}}, "unknown encoder"),
        (None, "damaged"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(tiny_run, tmp_path, change, cause):
    path = shutil.copytree(tiny_run / "model", tmp_path / "model") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change) if change else path.read_text()[:100])
    with pytest.raises(rm.RadmodError, match=cause):
        rm.load(path.parent)
