import numpy as np

from radmod_jax.report.sweep_report import Grid, Result, _plot, write_sweep


def run(accuracy, snrs_db=(0,)):
    cell = {"accuracy": accuracy}
    by_snr = {str(snr_db): cell for snr_db in snrs_db}
    older = {
        "validation": cell,
        "times": {"train_seconds": 1},
        "hardware": "1 × cpu",
        "confusion": [[3, 1], [0, 4]],
    }
    return cell | {"by_snr": by_snr} | older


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


def test_one_column_gives_costs_and_a_table_by_snr(tmp_path):
    costs = {"parameters": 406_199, "flops": 999_999_999, "latency_ms": 0.07312}
    new = Result([run(0.5, (-5, 5)) | costs, run(0.75, (-5, 5)) | costs])
    rows = {"[π/4] 5%_a": [new], "=old": [Result([run(0.25, (5,))])]}
    write_sweep(tmp_path, Grid("R&D", None, (None,), 2, rows))
    latex = (tmp_path / "results.tex").read_text("utf-8").splitlines()
    assert latex[3].startswith(r"\caption{R\&D. ")
    name, accuracy, f1, *costs = latex[9].split(" & ")
    assert (name, accuracy) == (r"{[}$\pi$/4{]} 5\%\_a", r"\textbf{62.50 $\pm$ 17.68}")
    assert f"{50 * (6 / 7 + 8 / 9):.2f}" in f1 and costs == ["406k", "1G", r"0.0731 \\"]
    assert "62.5,17.68,62.5,1.0,87.3,406199,999999999,0.0731" in (tmp_path / "results.csv").read_text("utf-8")
    assert "| =old | not run | 25.00 [1 of 2 seeds] |" in (tmp_path / "by_snr.md").read_text("utf-8")
    assert "'=old,-5,0,,not run," in (tmp_path / "by_snr.csv").read_text("utf-8")
    assert b"/Type3" not in (tmp_path / "results.pdf").read_bytes()


def test_a_sweep_with_no_result_yet_keeps_its_labels_as_text(tmp_path):
    text = r"$\broken{$"
    for field, values in ((text, (text, None)), (None, (None,))):
        table = write_sweep(tmp_path, Grid(text, field, values, 1, {text: [Result([])] * len(values)}), True)
        assert "not run" in table and "Published" not in table
