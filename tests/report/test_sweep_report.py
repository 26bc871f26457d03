import numpy as np

from radmod_jax.report.sweep_report import Grid, Result, _plot, write_sweep


def run(accuracy, snrs_db=(0,)):
    cell = {"accuracy": accuracy}
    by_snr = {str(snr_db): cell for snr_db in snrs_db}
    return cell | {"by_snr": by_snr, "validation": cell, "times": {"train_seconds": 1}}


def drawn(axes):
    """The points of each curve, without its error bars."""
    lines = (line for line in axes.lines if line.get_marker() == "o" and len(line.get_xdata()))
    return [line.get_xydata().tolist() for line in lines]


def test_columns_are_plotted_in_order_beside_the_published_values():
    row = [Result([run(0.5)], 60.0), Result([run(0.25)]), Result([], 70.0)]
    (axes,) = _plot(Grid("", "size", (64, 16, 256), 1, {"a": row})).axes
    assert drawn(axes) == [[[16, 25], [64, 50]], [[64, 60], [256, 70]]] and axes.get_xscale() == "log"
    measured, published = _plot(Grid("", "data.snr_db", (2, 1, 3), 1, {"a": row, "b": row})).axes
    assert drawn(published) == [[[2, 60], [3, 70]]] * 2 and measured.get_xscale() == "linear"


def test_one_column_is_plotted_against_whichever_snrs_each_seed_has():
    rows = {"a": [Result([run(0.25, (10, 5)), run(0.75, (5, -5))])]}
    (axes,) = _plot(Grid("", None, (None,), 2, rows)).axes
    assert drawn(axes) == [[[-5, 75], [5, 50], [10, 25]]]


def test_one_column_at_one_snr_is_plotted_by_row():
    (axes,) = _plot(Grid("", None, (None,), 1, {"a": [Result([run(0.5)])], "b": [Result([])]})).axes
    np.testing.assert_equal(drawn(axes), [[[50, 0], [np.nan, 1]]])
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "b"]


def test_a_sweep_with_no_result_yet_keeps_its_labels_as_text(tmp_path):
    text = r"$\broken{$"
    for field, values in ((text, (text, None)), (None, (None,))):
        table = write_sweep(tmp_path, Grid(text, field, values, 1, {text: [Result([])] * len(values)}), True)
        assert "not run" in table and "Published" not in table
