import jax
import numpy as np

from radmod_jax.models.framed import FramedChoiWilliams


def chirp(length, carrier, bandwidth, samples):
    k = np.arange(length)
    return np.pad(
        np.exp(2j * np.pi * ((carrier - bandwidth / 2) * k + bandwidth * k**2 / (2 * length))),
        (0, samples - length),
    )


def test_the_image_is_the_same_at_any_length_and_carrier():
    @jax.jit
    def image(iq, length):
        return (
            FramedChoiWilliams(size=16, lags=32, stretched_to=128).apply({}, iq[None], length[None]).ravel()
        )

    reference = image(chirp(100, 0.1, 0.3, 128), np.int32(100))
    for length, carrier, samples in ((128, -0.45, 128), (3000, 0.31, 4096)):
        other = image(chirp(length, carrier, 30 / length, samples), np.int32(length))
        assert np.corrcoef(reference, other)[0, 1] > 0.93
    assert np.corrcoef(reference, image(chirp(100, 0.1, -0.3, 128), np.int32(100)))[0, 1] < 0.3
