import jax
import numpy as np
import pytest

import radmod_jax as rm
from radmod_jax.dsp.coverage import outside_band


@pytest.mark.parametrize("snr_db", [-40.0, -5.0, 10.0, 100.0])
def test_no_pulse_of_the_radar_set_is_refused(snr_db):
    batch = jax.device_get(rm.waveforms.radar(jax.random.key(0), 2400, snr_db))
    assert not outside_band(batch.iq, batch.length, (0, 0.5)).any()


def test_pulses_on_the_other_side_or_across_the_band_are_refused():
    batch = jax.device_get(rm.waveforms.radar(jax.random.key(0), 2400, 0.0))
    assert outside_band(batch.iq.conj(), batch.length, (0, 0.5)).mean() > 0.99
    k = np.arange(512)
    assert outside_band(np.exp(1j * np.pi * 0.9 * (k - 256) ** 2 / 512)[None], np.array([512]), (0, 0.5))
