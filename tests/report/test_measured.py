import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from benchmarks.general_signals import grid, ring, root_cosine
from benchmarks.measured_signals import KINDS, Known, keyed, received
from radmod_jax.detection import cut_out, transmissions
from radmod_jax.inference.contract.segments import Segment
from radmod_jax.inference.decision import Naming
from radmod_jax.inference.naming import measured
from radmod_jax.io.adapters import from_array
from radmod_jax.io.sigmf_marks import is_guess
from radmod_jax.report.annotations import annotation
from radmod_jax.report.describing import describe
from radmod_jax.report.proofs import proof_of
from radmod_jax.report.recording_report import _Section


def found_in(known, snr_db=30, echo=False):
    iq = received(known, np.random.default_rng(0), snr_db, echo)
    box = max(transmissions(iq), key=lambda box: box.energy)
    signal = measured(Segment(box, *cut_out(iq, box)), Naming(known.label, 1.0), iq)
    return iq, replace(signal, sample_rate=1e6)


def drawn(iq, signal):
    axes = Figure().add_subplot()
    proof_of(iq, signal)(axes)
    return axes


def four_tones():
    return keyed(np.random.default_rng(0).integers(4, size=500), 4, 1, 50)


def pulse_widths():
    bits = np.random.default_rng(0).integers(2, size=80)
    keying = np.concatenate([np.arange(400) < 100 + 200 * bit for bit in bits])
    return Known("OOK", keying + 0j, 0.04, {})


def test_tones_reach_the_table_the_json_and_the_annotation():
    _, signal = found_in(four_tones())
    fields, noted = signal.to_dict(), annotation(signal, {})
    for name, hertz in {"symbol_rate": 20e3, "tone_spacing": 20e3, "deviation": 30e3}.items():
        assert fields[name] == noted[f"radmod:{name}"] == pytest.approx(hertz, rel=0.01)
    assert fields["roll_off"] is fields["pulse_widths"] is None and "radmod:chips" not in noted
    assert describe(signal, False)["details"].startswith("tones 20 kHz apart, deviation ±")


def test_widths_survive_json_and_leave_pulse_width_alone():
    _, signal = found_in(pulse_widths())
    assert signal.pulse_widths + signal.gap_widths == pytest.approx((1e-4, 3e-4) * 2, rel=0.02)
    assert signal.pulse_width is None and json.loads(json.dumps(signal.to_dict())) == signal.to_dict()
    assert is_guess(json.loads(json.dumps(annotation(signal, {"core:sample_start": 0}))))
    assert describe(signal, False)["details"].count("µs") == 4


@pytest.mark.parametrize(
    ("label", "points"),
    [("BPSK", np.array([-1, 1])), ("QPSK", ring(4)), ("OQPSK", ring(4)), ("16QAM", grid(4) / 10**0.5)],
)
def test_the_constellation_lands_on_the_points_that_were_sent(label, points):
    iq = root_cosine(np.random.default_rng(0).choice(points, 1500), 8, 0.35)
    iq = iq.real + 1j * np.roll(iq.imag, 4 * (label == "OQPSK"))
    shown = drawn(*found_in(Known(label, iq, 0.17, {}), echo=label != "OQPSK")).lines[0].get_xydata() @ [
        1,
        1j,
    ]
    misses = np.abs(shown[:, None] - points)
    assert np.median(misses.min(1)) < 0.1 and len(set(misses.argmin(1))) == len(points)


def test_the_eye_opens_at_the_tones():
    middles = np.array([np.interp(0, *line.get_data()) for line in drawn(*found_in(four_tones())).lines])
    misses = np.abs(middles[:, None] - [-30e3, -10e3, 10e3, 30e3])
    assert misses.min(1).max() < 4e3 and len(set(misses.argmin(1))) == 4


def test_the_prefix_stands_out_for_its_own_length():
    cells = np.random.default_rng(0).choice(ring(4), (60, 256)) * (np.abs(np.fft.fftfreq(256)) < 0.1)
    iq = np.tile(np.fft.ifft(cells), 2)[:, -320:].ravel()
    times, match = drawn(*found_in(Known("OFDM", iq, 0.2, {}))).lines[0].get_data()
    assert np.ptp(times[match > 0.5]) == pytest.approx(64e-6, rel=0.15)


def test_a_close_up_ends_with_the_proof_if_there_is_one():
    iq, signal = found_in(pulse_widths())
    _, sweep = found_in(KINDS["LFM"](np.random.default_rng(0)))
    section = _Section("a", from_array(iq), [signal, sweep], 2)
    assert [section.close_up(index).axes[-1].get_title() for index in (0, 1)] == ["pulse train", "frequency"]
