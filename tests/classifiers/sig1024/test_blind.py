import jax
import numpy as np

from benchmarks.ranges.sig1024 import Frames
from radmod_jax.classifiers.sig1024.blind import acquisition
from radmod_jax.classifiers.sig1024.blind.echo import without_echo


def test_the_carrier_and_clock_are_found_and_an_echo_is_undone():
    @jax.jit
    @jax.vmap
    def received(iq):
        signal = acquisition.centred(acquisition.without_offset(iq))
        rate, _ = acquisition.symbol_rate(signal)
        samples, weights = acquisition.half_symbols(signal, rate, 0.0)
        return signal.centre, rate, without_echo(samples, weights, False)[0], weights

    rng = np.random.default_rng(0)
    periods, carriers = np.geomspace(2.2, 14, 24), rng.uniform(0, 0.5, 24)
    frames = [
        Frames(("8PSK",), snr_db=25, period=period, carrier=carrier, echoes=(0.4,), delay=(0.5, 4), dc=0.3)
        for period, carrier in zip(periods, carriers, strict=True)
    ]
    centres, rates, symbols, weights = received(np.stack([frame(rng, 0)[0] for frame in frames]))
    assert np.abs((np.abs(centres) - carriers) * periods).max() < 0.08  # symbol rates
    assert np.abs((rates - 1 / periods) * 1024).max() < 0.2  # symbols over the frame
    # With the echo, the symbols' power would have a variance of 0.24.
    assert np.median((weights * (np.abs(symbols) ** 2 - 1) ** 2).sum(-1)) < 0.05
