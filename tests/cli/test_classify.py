import io
import json
import os
import threading

import numpy as np
import pytest
import sigmf

import radmod_jax as rm
from benchmarks.scenes import add, chirp, fsk, noise, psk
from radmod_jax.cli.listing import Listing
from radmod_jax.data import open_labelled
from radmod_jax.data.captures import marks_signals
from radmod_jax.detection import Box, Detection
from radmod_jax.inference.architecture import Architecture
from radmod_jax.inference.contract.examples import examples_of
from radmod_jax.inference.scanning import Search, detections_in
from radmod_jax.io.pipe import Pipe

RATE, CENTRE, OFFSET = 1e6, 433e6, 1000
STARTS = range(4000, 190_000, 13_000)
NAMES = ["tones", "phases"] * 8


def frequency_of(count):
    return 0.3 - 0.04 * count


def lines(outcome):
    assert outcome.code == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def assert_same_signals(found, expected):
    """A small file's program is compiled in another way, which moves the last digits of a probability."""
    for one, other in zip(found, expected, strict=True):
        assert one["confidence"] == pytest.approx(other["confidence"], abs=1e-5)
        inexact = {"confidence": None, "runners_up": None}
        assert one | inexact == other | inexact


def write_capture(folder):
    """Bursts of two kinds on many frequencies. The first ten are labelled."""
    rng = np.random.default_rng(0)
    iq = noise(rng, 200_000) + np.complex64(1)
    for count, start in enumerate(STARTS):
        add(iq, (psk if count % 2 else fsk)(rng, 300, 0.05), start, frequency_of(count), 10)
    iq.tofile(folder / "capture.sigmf-data")
    labels = [
        {"core:sample_start": OFFSET + start - 500, "core:sample_count": 7000, "core:label": name}
        for start, name in zip(STARTS[:10], NAMES, strict=False)
    ]
    about = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": RATE}
    metadata = {
        "global": about | {"core:offset": OFFSET, "core:author": "Zoë"},
        "captures": [{"core:sample_start": OFFSET, "core:frequency": CENTRE}],
        "annotations": labels,
    }
    (folder / "capture.sigmf-meta").write_text(json.dumps(metadata))
    return folder / "capture.sigmf-meta"


@pytest.fixture
def capture(tmp_path):
    return write_capture(tmp_path)


@pytest.fixture(scope="module")
def model(tiny_run, tmp_path_factory):
    """A small model that is given cut-outs, and names them at random."""
    classifier, folder = rm.load(tiny_run), tmp_path_factory.mktemp("scanned") / "model"
    classes = tuple(f"<b>{name}" for name in classifier.classes)
    transform = {**classifier.architecture.transform, "band": (-0.5, 0.5)}
    architecture = Architecture.of(
        classes, transform, classifier.architecture.encoder, 128, (96, 128), "cut-outs"
    )
    rm.Classifier(architecture, classifier.variables).save(folder)
    return folder


@pytest.mark.slow
def test_a_few_labelled_bursts_name_the_rest(cli, capture, tmp_path):
    model = tmp_path / "model"
    assert cli("fit", capture, "--out", model, "--base", "none").code == 0
    found = lines(cli("classify", capture, "--model", model, "--json"))
    assert [each["label"] for each in found] == NAMES[: len(STARTS)]
    for count, each in enumerate(found):
        assert each["start"] == pytest.approx(STARTS[count], abs=60)
        assert each["duration"] == pytest.approx(6000 / RATE, rel=0.02)
        assert each["frequency"] == pytest.approx(CENTRE + RATE * frequency_of(count), abs=6000)
    assert_same_signals([each.to_dict() | {"file": str(capture)} for each in rm.scan(capture, model)], found)
    assert "433.3" in cli("classify", capture, "--model", model, "--runners-up").out

    (metrics,) = lines(cli("evaluate", capture, "--model", model, "--json", "--split", "all"))
    assert [answer["label"] for answer in metrics["answers"]] == NAMES[:10]


def test_options_narrow_and_mirror_the_search(cli, capture, model):
    def run(*options):
        return lines(cli("classify", capture, "--model", model, "--json", *options))

    (on_air,) = run("--band", 433.24e6, 433.28e6)
    assert run("--band", "240k", 280e3) == [on_air] and on_air["start"] == pytest.approx(STARTS[1], abs=60)
    only = rm.load(model).classes[-1]
    (mirrored,) = run("--start", 16_000, "--stop", 24_000, "--swap-iq", "--classes", only)
    assert mirrored["offset"] == pytest.approx(-260e3, abs=3000) and mirrored["label"] == only
    assert run("--threshold", 40) == []
    band = ("--band", "240k", "280k")
    assert run(*band, "--threshold", on_air["snr_db"] - 1) == [on_air]
    assert run(*band, "--threshold", on_air["snr_db"] + 1) == []
    for options, cause in [
        (("--band", 1e9, 2e9), "outside"),
        (("--stop", 10**7), "200000 samples"),
        (("--classes", "nothing"), "nothing"),
    ]:
        assert cause in cli("classify", capture, "--model", model, *options).complaint


def test_a_band_on_the_air_follows_the_receivers_tuning(capture, model):
    metadata = json.loads(capture.read_text())
    metadata["captures"].append({"core:sample_start": OFFSET + STARTS[1] - 1000, "core:frequency": 868e6})
    capture.write_text(json.dumps(metadata))
    (second,) = rm.scan(capture, model, band=(868.24e6, 868.28e6))
    assert second.start == pytest.approx(STARTS[1], abs=60)
    (first,) = rm.scan(capture, model, band=(433e6, 433.5e6))
    assert first.start == pytest.approx(STARTS[0], abs=60)


def test_the_table_folds_an_emitters_repeats_of_one_label(capsys):
    def sent(start, low, label, emitter):
        box = Box(start, start + 1000, low, low + 0.01, power=1.0, noise=1.0, emitter=emitter)
        return None, Detection(box, label, 0.9, sample_rate=RATE)

    hops = [sent(2000 * count, low, "QPSK", 1) for count, low in enumerate((0.2, 0.1, 0.29))]
    others = [sent(7000, 0.2, "BPSK", 1), sent(8000, -0.2, "QPSK", 2), *[sent(9000, 0.4, "CW", 0)] * 2]
    Listing(as_json=False, runners_up=False, folds=True).show("file", hops + others)
    _, headings, first, *rest = (" ".join(line.split()) for line in capsys.readouterr().out.splitlines())
    assert headings.endswith("repeats") and len(rest) == 4
    assert first == "0.00000 s 1 ms 200 kHz 200 kHz 20 dB QPSK 90% 3"


def test_bursts_on_both_sides_of_a_gap_are_separate_rows(cli, capture, model):
    metadata, middle = json.loads(capture.read_text()), STARTS[1] + 3000
    resumed = {
        "core:sample_start": OFFSET + middle,
        "core:global_index": 90_000_000,
        "core:frequency": CENTRE,
    }
    metadata["captures"] = [metadata["captures"][0] | {"core:global_index": 0}, resumed]
    capture.write_text(json.dumps(metadata))
    only = rm.load(model).classes[-1]
    command = ("classify", capture, "--model", model, "--band", "240k", "280k", "--classes", only)
    before, after = lines(cli(*command, "--json"))
    assert (before["stop"], after["start"]) == pytest.approx((middle, middle), abs=60)
    assert before["emitter"] == after["emitter"] == 1
    folded, listed = cli(*command).out, cli(*command, "--all").out
    assert (folded.count(only), "repeats" in folded) == (1, True)
    assert (listed.count(only), "repeats" in listed) == (2, False)


def test_faults_are_announced_once_and_the_dc_spike_only_if_nothing_is_listed(cli, capture, model, capsys):
    data = capture.with_suffix(".sigmf-data")
    iq = np.fromfile(data, np.complex64) + np.complex64(5)
    iq[11_000:12_000] = iq[24_000:25_000] = 0
    iq.tofile(data)
    command = ("classify", capture, "--model", model, "--band", "240k", "280k")
    (notice,) = cli(*command).err.splitlines()
    assert notice.startswith(f"{capture}: has dropouts")
    assert cli(*command, "--threshold", 60).err.count("DC spike") == 1
    assert list(detections_in(rm.read(capture), rm.load(model), Search(threshold_db=60))) == []
    assert capsys.readouterr().err == ""


def test_annotations_keep_everything_and_are_not_doubled(cli, capture, model):
    before, data = json.loads(capture.read_text()), capture.with_suffix(".sigmf-data").read_bytes()
    cli("classify", capture, "--model", model, "--annotate")
    once = capture.read_text()
    cli("classify", capture, "--model", model, "--annotate")
    assert capture.read_text() == once and capture.with_suffix(".sigmf-data").read_bytes() == data

    after = json.loads(once)
    sigmf.fromfile(capture).validate()
    added = [each for each in after["annotations"] if each not in before["annotations"]]
    assert len(after["annotations"]) == 10 + len(added) == 10 + len(STARTS)
    assert before["global"].items() <= after["global"].items() and after["captures"] == before["captures"]
    assert added[0]["core:sample_start"] == pytest.approx(OFFSET + STARTS[0], abs=60)
    assert added[0]["core:freq_lower_edge"] < 433.3e6 < added[0]["core:freq_upper_edge"]
    assert added[0]["radmod:emitter"] == 1
    assert open_labelled(capture).size == 10

    added[-1]["core:label"] = "corrected"
    capture.write_text(json.dumps(after))
    cli("classify", capture, "--model", model, "--annotate")
    assert json.loads(capture.read_text()) == after


def test_the_report_and_the_extracts(cli, capture, model, tmp_path):
    page, folder = tmp_path / "page.html", tmp_path / "signals"
    options = ("--band", 280e3, 320e3, "--report", page, "--extract", folder, "--json")
    (found,) = lines(cli("classify", capture, "--model", model, *options))
    assert page.read_text().count("data:image/png") == 2 and "<b>" not in page.read_text()
    cli("classify", capture, "--model", model, *options[:3], *options[5:])
    (meta,) = folder.glob("*.sigmf-meta")
    sigmf.fromfile(meta).validate()
    assert json.loads(meta.read_text())["annotations"][0]["radmod:emitter"] == found["emitter"] == 1
    signal = rm.read(meta)
    assert signal.centre_frequency == found["frequency"]
    assert len(signal) / signal.sample_rate == pytest.approx(found["duration"], rel=0.01)
    assert np.mean(np.abs(signal[:]) ** 2) == pytest.approx(10.3, rel=0.1)


def test_a_closed_pipe_stops_a_listing_but_not_the_files_asked_for(cli, capture, model, monkeypatch):
    def run(*options):
        source, sink = os.pipe()
        os.close(source)
        with (
            io.TextIOWrapper(io.FileIO(sink, "w"), write_through=True) as out,
            monkeypatch.context() as patch,
        ):
            patch.setattr("sys.stdout", out)
            patch.setattr("sys.stderr", out)
            return cli("classify", capture, "--model", model, "--band", 280e3, 320e3, *options).code

    assert run() == 1
    assert run("--annotate", "--report", capture.with_name("page.html")) == 0
    assert (
        len(json.loads(capture.read_text())["annotations"]) == 11 and capture.with_name("page.html").exists()
    )


def test_a_pipe_gives_what_its_file_does(cli, capture, model, monkeypatch):
    data = capture.with_suffix(".sigmf-data")
    options = ("--model", model, "--json", "--format", "cf32", "--sample-rate", RATE)
    with data.open("rb") as file:
        monkeypatch.setattr("sys.stdin", file)
        piped = sorted(lines(cli("classify", "-", *options)), key=lambda each: each["start"])
    assert_same_signals(piped, [each | {"file": "-"} for each in lines(cli("classify", data, *options))])


def test_a_slow_pipe_hands_over_a_block_before_it_ends():
    source, sink = os.pipe()
    pipe, sent = Pipe(source, "cs8", None), np.arange(80_001).astype(np.int8)
    threading.Thread(target=os.write, args=(sink, sent.tobytes())).start()
    blocks = pipe.blocks(2**20)
    assert next(blocks) > 30_000
    os.close(sink)
    list(blocks)
    np.testing.assert_array_equal(pipe.recording[: len(pipe)].view(np.float32) * 128, sent[:-1])
    os.close(source)


def test_only_marked_signals_are_cut_out(capture, tmp_path):
    marked = open_labelled(capture)
    assert marks_signals(marked)
    assert examples_of(marked, window=1024).lengths == (1024, 1024)
    (tmp_path / "whole.csv").write_text(f"file,label\n{capture.name},a\n")
    assert not marks_signals(open_labelled(tmp_path / "whole.csv"))


def test_other_models_get_the_samples_as_they_are(cli, tiny_run, tmp_path):
    classifier, rng = rm.load(tiny_run), np.random.default_rng(0)
    length = classifier.contract.samples
    pulses = np.stack(
        [chirp(length, width) * np.exp(0.4j * np.pi * np.arange(length)) for width in (0.1, 0.2)]
    )
    expected = classifier.predict(pulses)
    np.save(tmp_path / "batch.npy", pulses)
    np.save(tmp_path / "train.npy", np.pad(pulses, ((0, 0), (200, 300))).ravel())
    files = [tmp_path / name for name in ("batch.npy", "missing.npy", "train.npy")]
    outcome = cli("classify", *files, "--model", tiny_run, "--json")
    found = [json.loads(line) for line in outcome.out.splitlines()]
    assert "missing.npy" in outcome.complaint
    assert [each.get("record") for each in found] == [0, 1, None, None]
    assert {each["emitter"] for each in found} == {None}
    assert [each["start"] for each in found] == [0, 0, 200, 700 + length]
    assert [each["confidence"] for each in found] == pytest.approx([*expected.confidence] * 2, abs=1e-3)

    parts = classifier.architecture.transform, classifier.architecture.encoder
    of_frames = Architecture.of(classifier.classes, *parts, length, seen=(length, length))
    classifier = rm.Classifier(of_frames, classifier.variables)
    (framed,) = rm.scan(pulses.ravel(), classifier)
    assert framed.confidence == pytest.approx(expected.probabilities.mean(0).max(), abs=1e-3)
    with pytest.raises(rm.RadmodError, match=r"array: .* has 8 samples"):
        rm.scan(noise(rng, 8), classifier)
