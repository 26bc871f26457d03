import numpy as np

from radmod_jax.detection.boxes import Box, hull
from radmod_jax.detection.cutting import cut_out


def test_a_neighbour_of_one_part_is_turned_down_in_the_whole():
    k = np.arange(4000)
    noise = np.random.default_rng(0).normal(scale=0.1, size=(4000, 2)) @ [1, 1j]
    beside_the_weaker_part = 5 * np.exp(2j * np.pi * 0.2 * k) * np.r_[np.zeros(2000), np.hanning(2000)]
    iq = (np.exp(2j * np.pi * 0.01 * k) + beside_the_weaker_part + noise).astype(np.complex64)
    parts = [
        Box(0, 2000, -0.08, 0.08, power=1.1, noise=0.02, spans=np.array([[0, 2000]])),
        Box(
            2000,
            4000,
            -0.08,
            0.08,
            power=1.0,
            noise=0.02,
            neighbours=((0.19, 0.21),),
            spans=np.array([[2000, 4000]]),
        ),
    ]
    (piece,) = cut_out(iq, hull(parts)).pieces
    assert np.mean(np.abs(piece) ** 2) < 1.1
