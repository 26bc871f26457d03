import jax
import numpy as np
import pytest

from benchmarks.ranges.sig1024 import Frames
from radmod_jax.errors import RadmodError
from radmod_jax.waveforms import COMMS_CLASSES, Sig1024Wide
from radmod_jax.waveforms.single_carrier_wide import Strangers

KEYS = jax.random.split(jax.random.key(0), 192)


def moments(iq):
    """For each class, figures that no carrier changes: of its envelope, its square's line and its width."""
    iq = iq / np.sqrt(np.mean(np.abs(iq) ** 2, -1, keepdims=True))
    line = np.abs(np.fft.fft(iq**2, 4096)).max(-1) / 1024
    coherence = np.abs(np.mean(iq[:, 3:] * iq[:, :-3].conj(), -1))
    return np.stack([np.mean(np.abs(iq) ** 4, -1), line, coherence], -1).reshape(-1, 12, 3).mean(0)


def test_plain_frames_are_the_papers():
    signal_set = Sig1024Wide(plain=1, plain_snr_db=(10, 10))
    iq, _, snr_db = jax.jit(jax.vmap(signal_set.synthesise))(KEYS, np.arange(len(KEYS)) % 12)
    rng, frames = np.random.default_rng(0), Frames(COMMS_CLASSES, snr_db=10)
    reference = np.stack([frames(rng, number)[0] for number in range(len(KEYS))])
    np.testing.assert_allclose(moments(np.asarray(iq)), moments(reference), rtol=0.06, atol=0.03)
    assert (snr_db == 10).all()


def test_strangers_replace_their_share_and_lie_at_any_carrier():
    ones = np.ones(1024, np.complex64)
    iq = np.asarray(jax.jit(jax.vmap(lambda key: Strangers(0.75)(key, ones, 1024)[0]))(KEYS))
    replaced = iq[(iq != 1).any(-1)]
    assert len(replaced) / len(iq) == pytest.approx(0.75, abs=0.08)
    np.testing.assert_allclose(np.mean(np.abs(iq) ** 2, -1), 1, rtol=1e-3)
    carriers = np.angle((replaced[:, 1:] * replaced[:, :-1].conj()).sum(-1)) / (2 * np.pi)
    assert np.histogram(carriers, 5, (-0.5, 0.5))[0].min() >= 4
    with pytest.raises(RadmodError, match="1024 samples, not 512"):
        Strangers()(KEYS[0], ones[:512], 512)
