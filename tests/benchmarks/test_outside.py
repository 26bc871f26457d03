from benchmarks.outside import judged, summary
from radmod_jax.detection import Box, Detection

TRUTH = {"right": ["64QAM"], "symbol_rate": 0.05}


def row(label, confidence, rate=None, length=1000):
    return Detection(Box(0, length, -0.1, 0.1, power=1.0), label, confidence, symbols_per_sample=rate)


def test_the_strongest_row_names_a_file_and_any_row_can_mislead():
    scans = [
        [row("CW", 0.95, length=10), row("64QAM", 0.99, 0.0504)],
        [row("QAM", 0.99, 0.1)],
        [row("unknown", 0.99), row("16QAM", 0.85, 0.05, length=10)],
        [],
    ]
    results = [judged(found, "64QAM", TRUTH) for found in scans]
    assert [each.is_misleading for each in results] == [True, False, False, False]
    assert summary(results) == (4, "25.0", "25.0", "25.0", "1 QAM, 1 unknown, 1 no row")
