import jax
import numpy as np

from radmod_jax.classifiers.radar import matched_filter


def parts(iq):
    return np.float32([iq.real, iq.imag])


def test_a_match_keeps_its_height_between_shifts():
    u, shifts = np.arange(64) / 64, np.linspace(-2, 2, 33)
    chirp, code = np.exp(1j * np.pi * 20 * u**2), np.sign(np.sin(60 * u**2 + 0.1))
    cells = np.concatenate([x * np.exp(2j * np.pi * (shifts[:, None] * u + 0.3)) for x in (chirp, code)])
    match = jax.jit(matched_filter.matches, static_argnums=3)
    scores = np.asarray(match(parts(cells).swapaxes(0, 1), parts(chirp[None]), code[None], 2.0))
    own = np.concatenate([scores[:33, :, 0], scores[33:, :, 1]])
    np.testing.assert_allclose(own.max(-1), 1, atol=0.01)
    assert abs(matched_filter.shifts_within(2.0)[own.argmax(-1)] - np.tile(shifts, 2)).max() <= 0.25
    assert max(scores[:33, :, 1].max(), scores[33:, :, 0].max()) < 0.5


def test_the_band_centre_is_found_across_the_bands_edge():
    k, centres = np.arange(400), np.linspace(-0.5, 0.5, 21)
    chirps = np.exp(2j * np.pi * (centres[:, None] * k + 0.05 * (k - 200) ** 2 / 400))
    errors = (
        np.asarray(jax.jit(matched_filter.band_centre, static_argnums=1)(parts(chirps), "centroid")) - centres
    )
    assert abs((errors + 0.5) % 1 - 0.5).max() < 2e-3


def test_cells_follow_each_pulses_own_length():
    k, lengths = np.arange(300), np.array([300, 171])
    iq = np.exp(2j * np.pi * (0.2 + 1 / lengths[:, None]) * k) * (k < lengths[:, None])
    cells = jax.jit(matched_filter.baseband_cells, static_argnums=3)(parts(iq), lengths, np.full(2, 0.2), 32)
    one_turn = np.exp(2j * np.pi * (np.arange(31) + 0.5) / 32)  # the last cell reaches past the end
    np.testing.assert_allclose(cells[..., :-1], [parts(one_turn)] * 2, atol=3e-3)
