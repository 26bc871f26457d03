import hashlib
import json
import tarfile

import numpy as np
import pytest
import sigmf
import soundfile
from numpy.testing import assert_array_equal
from sigmf.convert.wav import wav_to_sigmf

from radmod_jax import io
from radmod_jax.io import guards, sigmf_files


def core(fields):
    return {f"core:{name}": value for name, value in fields.items()}


def save(stem, content, captures=({"sample_start": 0},), annotations=(), **about):
    metadata = {
        "global": core({"datatype": "cf32_le", "version": "1.2.0", **about}),
        "captures": [core(capture) for capture in captures],
        "annotations": [core(annotation) for annotation in annotations],
    }
    stem.with_name(f"{stem.name}.sigmf-data").write_bytes(bytes(content))
    stem.with_name(f"{stem.name}.sigmf-meta").write_text(json.dumps(metadata))
    return stem


TYPES = ["i8", "u8"] + [
    f"{kind}_{order}" for kind in ("i16", "u16", "i32", "u32", "f32", "f64") for order in ("le", "be")
]


@pytest.mark.parametrize("kind", TYPES)
def test_every_data_type_complex_and_real(tmp_path, iq, pairs, kind):
    bits = int(kind.split("_")[0][1:])
    dtype = f"{'>' if kind.endswith('be') else '<'}{kind[0]}{bits // 8}"
    values = pairs if kind[0] == "f" else (pairs.astype(float) + (kind[0] == "u")) * 2 ** (bits - 1)
    content = values.astype(dtype).tobytes()
    assert_array_equal(io.read(save(tmp_path / "c", content, datatype=f"c{kind}"))[:], iq)
    second = io.read(save(tmp_path / "r", content, datatype=f"r{kind}", num_channels=2), channel=1)
    assert (second.is_real, second.channels) == (True, 2)
    assert_array_equal(second[:].real, iq.imag)


def test_either_file_or_the_stem_in_any_case(tmp_path, iq):
    save(tmp_path / "a.1", iq.tobytes(), [{"sample_start": 0, "frequency": 1e9}], sample_rate=2e6)
    (tmp_path / "a.1.sigmf-data").rename(tmp_path / "a.1.SIGMF-Data")
    for name in ("a.1", "a.1.sigmf-meta", "a.1.SIGMF-Data"):
        recording = io.read(tmp_path / name)
        assert_array_equal(recording[:], iq)
        assert (recording.sample_rate, recording.centre_frequency) == (2e6, 1e9)


def test_channels_are_interleaved(tmp_path, iq, refused):
    stem = save(tmp_path / "a", np.stack([iq, -iq, 2 * iq], -1).tobytes(), num_channels=3)
    assert_array_equal(io.read(stem)[:], iq)
    assert_array_equal(io.read(stem, channel=2)[5:50], 2 * iq[5:50])
    refused(stem, "no channel 3", channel=3)


def test_headers_and_trailers_are_not_samples_and_indices_are_absolute(tmp_path, iq):
    content = b"h" * 5 + iq[:100].tobytes() + b"h" * 11 + iq[100:].tobytes() + b"t" * 20
    captures = [
        {"sample_start": 1000, "header_bytes": 5, "frequency": 1e6},
        {"sample_start": 1100, "header_bytes": 11, "frequency": 2e6},
    ]
    annotations = [{"sample_start": 1010, "label": "open"}, {"sample_start": 1150, "sample_count": 20}]
    stem = save(
        tmp_path / "a", content, captures, annotations, offset=1000, trailing_bytes=20, dataset="a.bin"
    )
    (tmp_path / "a.sigmf-data").rename(tmp_path / "a.bin")
    recording = io.read(stem)
    for index in (np.s_[:], np.s_[90:110], np.s_[100:101], np.s_[99:100]):
        assert_array_equal(recording[index], iq[index])
    assert [annotation[:3] for annotation in recording.annotations] == [(10, 100, "open"), (150, 170, None)]
    assert recording.captures == ((0, 1e6, False), (100, 2e6, False))
    assert recording.centre_frequency is None


def test_a_global_index_shows_where_samples_are_missing(tmp_path, iq):
    indices = {0: 500, 50: 550, 100: 9000, 150: None, 200: 9100}
    captures = [{"sample_start": start, "global_index": index} for start, index in indices.items()]
    recording = io.read(save(tmp_path / "a", iq.tobytes(), captures))
    assert [capture.start for capture in recording.captures if capture.follows_gap] == [100]


def test_a_capture_with_no_frequency_has_none(tmp_path, iq):
    captures = [{"sample_start": 0, "frequency": 1e6}, {"sample_start": 100}]
    recording = io.read(save(tmp_path / "a", iq.tobytes(), captures))
    assert (recording.centre_at(99), recording.centre_at(100), recording.centre_frequency) == (
        1e6,
        None,
        None,
    )


@pytest.mark.parametrize("extension", ["sigmf", "sigmf.gz", "sigmf.xz", "sigmf.zip"])
def test_archives_as_the_sigmf_package_writes_them(tmp_path, iq, monkeypatch, refused, extension):
    path = tmp_path / f"a.{extension}"
    sigmf.fromarray(iq).tofile(path)
    assert_array_equal(io.read(path)[20:], iq[20:])
    assert_array_equal(io.read(tmp_path / "a")[:], iq)
    monkeypatch.setattr(guards, "MAX_UNPACKED_BYTES", 1000)
    if extension == "sigmf":  # read in place
        assert len(io.read(path)) == 300
    else:
        refused(path, "over the limit")


def test_an_archive_of_several_recordings_is_a_batch(tmp_path, iq, refused):
    (tmp_path / "in").mkdir()
    save(tmp_path / "in/a", iq.tobytes())
    save(tmp_path / "in/b", (-iq).tobytes())
    with tarfile.open(tmp_path / "both.sigmf", "w") as archive:
        archive.add(tmp_path / "in", "../outside")
    assert_array_equal([recording[:] for recording in io.read_all(tmp_path / "both.sigmf")], [iq, -iq])
    refused(tmp_path / "both.sigmf", "a batch of 2")
    assert not (tmp_path.parent / "outside").exists()


def test_checksums_are_verified_up_to_a_size_or_on_request(tmp_path, iq, monkeypatch, refused):
    digest = hashlib.sha512(iq.tobytes()).hexdigest()
    assert len(io.read(save(tmp_path / "good", iq.tobytes(), sha512=digest.upper()))) == 300
    stem = save(tmp_path / "bad", (-iq).tobytes(), sha512=digest)
    refused(stem, "checksum")
    monkeypatch.setattr(sigmf_files, "CHECKED_BYTES", 100)
    assert len(io.read(stem)) == 300
    refused(stem, "checksum", verify=True)


@pytest.mark.parametrize(
    ("about", "cause"),
    [
        ({"datatype": "cq7"}, "core:datatype"),
        ({"sample_rate": -1}, "core:sample_rate"),
        ({"num_channels": 0}, "core:num_channels"),
        ({"dataset": "../other"}, "core:dataset"),
        ({"dataset": "other.bin"}, "other.bin is missing"),
        ({"extensions": [{"name": "packed", "version": "1.0.0", "optional": False}]}, "extension 'packed'"),
        ({"trailing_bytes": 10**6}, "no samples"),
    ],
)
def test_bad_metadata_is_named(tmp_path, iq, refused, about, cause):
    refused(save(tmp_path / "a", iq.tobytes(), **about), cause)


def test_huge_or_missing_metadata_is_refused(tmp_path, iq, monkeypatch, refused):
    stem = save(tmp_path / "a", iq.tobytes())
    monkeypatch.setattr(guards, "MAX_METADATA_BYTES", 10)
    refused(stem, "the metadata is .* over the limit")
    (tmp_path / "a.sigmf-meta").unlink()
    refused(tmp_path / "a.sigmf-data", "a.sigmf-meta is missing")
    assert_array_equal(io.read(tmp_path / "a.sigmf-data", format="cf32")[:], iq)


def test_extensions_that_are_optional_or_known_are_no_obstacle(tmp_path, iq):
    listed = [{"name": "packed", "optional": True}, {"name": "antenna", "optional": False}]
    for extensions in (listed, {"old": "optional"}):
        assert len(io.read(save(tmp_path / "a", iq.tobytes(), extensions=extensions))) == 300


def test_a_converted_wav_is_still_i_and_q(tmp_path, iq, pairs):
    soundfile.write(tmp_path / "a.wav", (pairs * 2**15).astype(np.int16), 48000)
    wav_to_sigmf(tmp_path / "a.wav", tmp_path / "b")
    assert_array_equal(io.read(tmp_path / "b")[:], iq)
    assert_array_equal(io.read(tmp_path / "b", channel=1)[:].real, iq.imag)


def test_other_pairs_of_real_channels_are_i_and_q_on_request(tmp_path, iq, pairs, capsys):
    stem = save(tmp_path / "a", pairs.tobytes(), datatype="rf32_le", num_channels=2)
    assert_array_equal(io.read(stem)[:].real, iq.real)
    assert "--format iq" in capsys.readouterr().err
    assert_array_equal(io.read(stem, format="iq")[:], iq)


def test_complex128_labelled_cf32_is_read_as_what_it_is(tmp_path, iq, capsys):
    for doubles in (iq.astype(complex) / 3, (iq / 3).astype(complex)):
        read = io.read(save(tmp_path / "a", doubles.tobytes(), datatype="cf32_le"))
        assert_array_equal(read[:], doubles.astype(np.complex64))
        assert "look like cf64_le, not cf32_le" in capsys.readouterr().err
    fading = np.exp(-np.linspace(0, 80, len(iq)))
    for singles in (1e-17 * iq.real + 1j * iq.imag, iq * fading):
        assert len(io.read(save(tmp_path / "a", singles.astype("c8").tobytes(), datatype="cf32_le"))) == len(
            iq
        )


def test_complex64_labelled_cf64_is_read_as_what_it_is(tmp_path, iq, capsys):
    assert_array_equal(io.read(save(tmp_path / "a", iq.tobytes(), datatype="cf64_le"))[:], iq)
    assert "look like cf32_le, not cf64_le" in capsys.readouterr().err
    for doubles in (iq.astype(complex) / 3, (iq / 3).astype(complex), np.zeros(300, complex)):
        assert len(io.read(save(tmp_path / "a", doubles.tobytes(), datatype="cf64_le"))) == 300
