import gzip
import struct
import tarfile
import zlib

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from radmod_jax import io


def check(recording, iq, rate=2e6, centre=433e6):
    assert_array_equal(recording[:], iq)
    assert_array_equal(recording[90:210], iq[90:210])
    assert (recording.sample_rate, recording.centre_frequency) == (rate, centre)


@pytest.mark.parametrize(("name", "dtype", "scale"), [("a.C16", "<i2", 2**15), ("a.C8", "i1", 128)])
def test_portapack(tmp_path, iq, pairs, name, dtype, scale):
    (pairs * scale).astype(dtype).tofile(tmp_path / name)
    check(io.read(tmp_path / name), iq, None, None)
    (tmp_path / "a.TXT").write_bytes(b"sample_rate=2000000\r\ncenter_frequency=433000000\r\n")
    check(io.read(tmp_path / name), iq)


def test_bladerf(tmp_path, iq, pairs):
    (pairs * 2048).astype("<i2").tofile(tmp_path / "a.sc16q11")
    check(io.read(tmp_path / "a.sc16q11"), iq, None, None)


@pytest.mark.parametrize(("bits", "dtype"), [(16, "<i2"), (24, "<i4")])
def test_sdrangel(tmp_path, iq, pairs, refused, bits, dtype):
    header, path = struct.pack("<IQQII", 2_000_000, 433_000_000, 1_700_000_000, bits, 0), tmp_path / "a.sdriq"
    content = (pairs * 2 ** (bits - 1)).astype(dtype).tobytes()
    path.write_bytes(header + struct.pack("<I", zlib.crc32(header)) + content)
    check(io.read(path), iq)
    check(io.read(path, format="cs16"), iq)
    path.write_bytes(header + bytes(4) + content)
    refused(path, "SDRangel header is damaged")


def blue(content, order, kind=1000):
    header = bytearray(512)
    keyword = struct.pack(f"{order}ihbcd7sx", 24, 16, 7, b"D", 433e6, b"RF_FREQ")
    form = b"EEEI" if order == "<" else b"IEEE"
    fixed = (b"BLUE", form, form, 8, len(keyword), 512, len(content), kind, b"CF")
    struct.pack_into(f"{order}4s4s4s12xiiddi2s", header, 0, *fixed)
    struct.pack_into(f"{order}ddi", header, 256, 0, 5e-7, 1)
    return (bytes(header) + content).ljust(8 * 512, b"\0") + keyword


@pytest.mark.parametrize("order", "<>")
def test_midas_blue(tmp_path, iq, refused, order):
    (tmp_path / "a.tmp").write_bytes(blue(iq.astype(f"{order}c8").tobytes(), order))
    check(io.read(tmp_path / "a.tmp"), iq)
    (tmp_path / "a.tmp").write_bytes(blue(iq.tobytes(), order, kind=2000))
    refused(tmp_path / "a.tmp", "MIDAS Blue, only type 1000")


def iq_tar(folder, content, form="complex"):
    (folder / "a.complex.2ch.float32").write_bytes(content)
    (folder / "a.xml").write_text(
        f"""<RS_IQ_TAR_FileFormat><Samples>300</Samples><Clock unit="Hz">2e6</Clock><Format>{form}</Format>
        <DataType>float32</DataType><NumberOfChannels>2</NumberOfChannels>
        <DataFilename>a.complex.2ch.float32</DataFilename>
        <UserData><RohdeSchwarz><CenterFrequency unit="Hz">433e6</CenterFrequency></RohdeSchwarz></UserData>
        </RS_IQ_TAR_FileFormat>"""
    )
    with tarfile.open(folder / "a.iq.tar", "w") as archive:
        for name in ("a.xml", "a.complex.2ch.float32"):
            archive.add(folder / name, name)
    return folder / "a.iq.tar"


def test_rohde_and_schwarz(tmp_path, iq, refused):
    path = iq_tar(tmp_path, np.stack([iq, -iq], -1).tobytes())
    check(io.read(path), iq)
    check(io.read(path, format="cf32", channel=1), -iq)
    refused(iq_tar(tmp_path, iq.tobytes(), "polar"), "'polar'")


def gnu_radio_header(size, time):
    def dictionary(**fields):
        items = (
            b"\x09\x07\x02\0" + bytes([len(key)]) + key.encode() + value for key, value in fields.items()
        )
        return b"".join(items) + b"\x06"

    extra = dictionary(rx_freq=struct.pack(">Bd", 4, 433e6))
    fixed = dictionary(
        strt=struct.pack(">BQ", 11, 149 + len(extra)),
        bytes=struct.pack(">BQ", 11, size),
        rx_rate=struct.pack(">Bd", 4, 2e6),
        rx_time=struct.pack(">BIBQBd", 12, 2, 11, 1_700_000_000, 4, time),
        cplx=b"\0",
        type=struct.pack(">Bi", 3, 5),
        size=struct.pack(">Bi", 3, 8),
        version=struct.pack(">Bi", 3, 0),
    )
    assert len(fixed) == 149
    return fixed + extra


@pytest.mark.parametrize("is_inline", [True, False])
def test_gnu_radio(tmp_path, iq, is_inline):
    headers = [gnu_radio_header(800, 0), gnu_radio_header(800, 5e-5), gnu_radio_header(0, 0.5)]
    if is_inline:
        segments = zip(headers, iq.reshape(3, 100), strict=True)
        (tmp_path / "a.dat").write_bytes(b"".join(header + part.tobytes() for header, part in segments))
    else:
        iq.tofile(tmp_path / "a.dat")
        (tmp_path / "a.dat.hdr").write_bytes(b"".join(headers))
    for format in (None, "cf32"):
        recording = io.read(tmp_path / "a.dat", format=format)
        check(recording, iq)
        assert [capture.start for capture in recording.captures if capture.follows_gap] == [200]


def test_a_header_is_never_taken_for_samples(tmp_path, iq, pairs, refused):
    path = tmp_path / "a.cf32"
    soundfile.write(path, pairs, 8000, "FLOAT", format="WAV")
    check(io.read(path), iq, 8000, None)
    for content, cause in [
        (b"{TYPE: SMU-WV,0}" + iq.tobytes(), "R&S waveform"),
        (b"RSASIQHT:1024,1" + iq.tobytes(), "Tektronix .siq"),
        (gzip.compress(iq.tobytes()), "compressed .* unpack it first"),
    ]:
        path.write_bytes(content)
        refused(path, cause)
