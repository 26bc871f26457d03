import numpy as np
import pytest
from numpy.testing import assert_array_equal

from radmod_jax import io


def save(tmp_path, iq, head, row, decimal="."):
    def cell(value):
        return repr(float(value)).replace(".", decimal)

    lines = (
        row.format(n=n, seconds=n / 48e3, i=cell(z.real), q=cell(z.imag), z=complex(z))
        for n, z in enumerate(iq)
    )
    (tmp_path / "a.csv").write_bytes((head + "".join(lines)).encode())
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("head", "row", "decimal"),
    [
        ("", "{i},{q}\n", "."),
        ("I,Q\n", "{i}, {q}\n", "."),
        ("\ufeffI;Q\r\n", "{i};{q}\r\n", ","),
        ("Q,I\n", "{q},{i}\n", "."),
        ("# saved at noon\n# i q\n", "  {i}   {q}\n\n", "."),
        ("re\tim\n", "{i}\t{q}\t\n", "."),
        (
            "Capture, take 2\nSampleRate,1e6\n\nTime (s),In-phase (V),Quadrature (V),gain\n",
            "{n},{i},{q},3\n",
            ".",
        ),
        ("time,ch1,ch2\n", "{n}e-6,{i},{q}\n", "."),
        ("0,1\n", "{i},{q}\n", "."),
        ("t,x(t),y(t)\n", "{n},{i},{q}\n", "."),
        ("0\n", "{z}\n", "."),
        ("", "{i} {q}\n", ","),
        ("x-axis,1,2\nsecond,Volt,Volt\n", "{seconds:.3e},{i},{q}\n", "."),
        (",0,1\n", "{n},{i},{q}\n", "."),
        ("", '"{i}","{q}"\n', ","),
        ("", " {z}\n", "."),
        ("", "{i}+{q}i\n", "."),
    ],
)
def test_tables_as_people_save_them(tmp_path, iq, head, row, decimal):
    assert_array_equal(io.read(save(tmp_path, iq, head, row, decimal))[:], iq)


def test_columns_are_named_where_they_cannot_be_told(tmp_path, iq, refused):
    path = save(tmp_path, iq, "a,b,c,d\n", "{q},{q},{i},{q}\n")
    refused(path, "cannot tell which columns")
    refused(path, "no header names", variable="c,e")
    assert_array_equal(io.read(path, variable="c,d")[:], iq)


@pytest.mark.parametrize(
    ("head", "row"),
    [("volts\n", "{i}\n"), ("a,b\n", "{n},{i}\n"), ("", "{seconds:.4f},{i}\n")],
)
def test_a_real_column_is_not_taken_for_i_and_q(tmp_path, iq, refused, head, row):
    path = save(tmp_path, iq, head, row)
    refused(path, "--format real")
    assert_array_equal(io.read(path, format="real")[:].real, iq.real)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("I,Q\n1,2\n3,x\n", "line 3: 'x' is not a number"),
        ("I,Q\n1,\n3,4\n5,6\n", "line 2: '' is not a number"),
        ("I,Q\n1,2\n#DIV/0!,4\n", "line 3: '#DIV/0!' is not a number"),
        ("1,2\nnan,4\n", "line 2: 'nan' is NaN"),
        ("999;2\n1.173;4\n", "line 2: '1.173' could hold a decimal or a thousands mark"),
        ("magnitude,phase\n1,2\n3,1\n", "magnitude and phase"),
        ("amp,phase_deg\n1,20\n3,10\n", "magnitude and phase"),
        ("I,Q\n", "no rows"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, refused, text, cause):
    (tmp_path / "a.csv").write_text(text)
    refused(tmp_path / "a.csv", cause)


@pytest.mark.parametrize(
    ("head", "row", "rate"),
    [
        ("x-axis,1\nsecond,Volt\n", "{seconds:+.6E},{i}\n", 48e3),
        ("x-axis,1\n", "{seconds:.4f},{i}\n", None),
        ("Time (s),volts\n", "{seconds:.4f},{i}\n", 48e3),
        ("Time,Channel A\n(us),(V)\n\n", "{n},{i}\n", 1e6),
        ("Volts,Time (ms)\n", "{i},{n}\n", 1e3),
        ("time,volts\n", "{n},{i}\n", None),
        ("X,CH1,Start,Increment,\nSequence,Volt,-1e-3,2e-6\n", "{n},{i},\n", 5e5),
        ("Model,MSO54\nRecord Length,300\nSample Interval,4e-7\nTIME,CH1\n", "{n}e-7,{i}\n", 2.5e6),
        ("LECROY,1234,Waveform\nSegments,1,SegmentSize,300\nTime,Ampl\n", "{n}e-9,{i}\n", 1e9),
    ],
)
def test_an_oscilloscopes_channel_is_a_real_signal(tmp_path, iq, head, row, rate):
    for format in (None, "real"):
        recording = io.read(save(tmp_path, iq, head, row), format=format)
        assert recording.is_real
        assert_array_equal(recording[:].real, iq.real)
        assert recording.sample_rate == (rate and pytest.approx(rate, rel=0.01))


def test_settings_beside_the_first_samples(tmp_path, iq):
    settings = ["Record Length,300,", "Sample Interval,1e-6,", "Source,CH1,"] + [",,"] * 297
    lines = (
        f"{setting},{n}e-6,{float(z.real)},\n"
        for n, (setting, z) in enumerate(zip(settings, iq, strict=True))
    )
    (tmp_path / "a.csv").write_text("".join(lines))
    recording = io.read(tmp_path / "a.csv")
    assert recording.sample_rate == 1e6
    assert_array_equal(recording[:].real, iq.real)


def test_uneven_times_give_no_rate(tmp_path, iq):
    np.savetxt(tmp_path / "a.csv", np.c_[np.arange(300) ** 2 / 7, iq.real], header="time volts")
    assert io.read(tmp_path / "a.csv").sample_rate is None


def test_keysights_settings_give_the_tuning(tmp_path, iq):
    recording = io.read(save(tmp_path, iq, "InputCenter,2.4e9\nXDelta,7.8125e-8\nY\n", "{i},{q}\n"))
    assert (recording.sample_rate, recording.centre_frequency) == (12.8e6, 2.4e9)
    assert_array_equal(recording[:], iq)


@pytest.mark.parametrize("offset", [0, 2])
def test_one_column_with_decimal_commas_is_not_two(tmp_path, iq, refused, offset):
    path = save(tmp_path, iq + offset, "", "{i}\n", ",")
    refused(path, "one column .* --format real")
    assert_array_equal(io.read(path, format="real")[:].real, iq.real + offset)


@pytest.mark.parametrize("zero", [0, 128])
def test_whole_numbers_are_i_and_q(tmp_path, iq, pairs, zero):
    np.savetxt(tmp_path / "a.csv", pairs * 128 + zero, "%d", ",")
    assert_array_equal(io.read(tmp_path / "a.csv")[:], iq * 128 + zero * (1 + 1j))


@pytest.mark.parametrize(
    "first", ["0.25,oops", "0.25,", ",0.25", "#DIV/0!,0.25", "0.2.5,0.25", "n/a,0.25", "about -0.5,0.25"]
)
def test_a_damaged_first_row_is_not_taken_for_a_title(tmp_path, refused, first):
    path = tmp_path / "damaged.csv"
    path.write_text(first + "\n" + "0.5,-0.25\n-0.5,0.75\n" * 10)
    refused(path, "line 1: .* is not a number")


@pytest.mark.parametrize("title", ["2024-01-01,433.92", "12:30:00,433.92", "Gain,20.5", "# 0.5,0.25", "20"])
def test_a_title_may_hold_numbers(tmp_path, title):
    path = tmp_path / "titled.csv"
    path.write_text(title + "\n" + "0.5,-0.25\n-0.5,0.75\n" * 10)
    assert_array_equal(io.read(path)[:], [0.5 - 0.25j, -0.5 + 0.75j] * 10)
