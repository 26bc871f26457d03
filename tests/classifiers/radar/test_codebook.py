import numpy as np
import pytest

from radmod_jax.classifiers.radar.search.codebook import CHIPS, ORDERS, codebook


def chips_of(law, index):
    book = codebook()
    row = book.rows[law][index]
    return np.exp(2j * np.pi * book.cycles[book.first[row] :][: book.steps[row]]), book.lines[row]


@pytest.mark.parametrize("law", ["Frank", "Frank from one", "P1", "P3", "P4"])
def test_a_code_has_no_periodic_sidelobes(law):
    code, _ = chips_of(law, list(CHIPS).index(64) if law in ("P3", "P4") else ORDERS.index(8))
    np.testing.assert_allclose(np.abs(np.fft.fft(code)), 8, atol=1e-4)


def test_p3_leaves_lines_half_a_chip_rate_out_and_p4_one_at_its_carrier():
    index = list(CHIPS).index(100)
    np.testing.assert_allclose(sorted(chips_of("P3", index)[1]), [-50.5, 49.5], atol=0.3)
    assert chips_of("P4", index)[1][0] == pytest.approx(-0.5, abs=0.3)
