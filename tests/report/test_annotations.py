import json
import os
import time
from dataclasses import replace

import numpy as np
import pytest
import sigmf

import radmod_jax as rm
from radmod_jax import data
from radmod_jax.detection import Box
from radmod_jax.detection.detection import Detection
from radmod_jax.report.annotations import Annotator, _overlap_any
from radmod_jax.report.extracts import extract

EDGES = ("core:freq_lower_edge", "core:freq_upper_edge")


def signal(start, label="first", rate=1e6, power=1.0):
    box = Box(start, start + 800, 0.125, 0.1875, power=power)
    return Detection(box, label, 0.5, sample_rate=rate, centre_frequency=433e6)


@pytest.fixture
def capture(tmp_path):
    np.exp(1j * np.arange(4000)).astype(np.complex64).tofile(tmp_path / "a.sigmf-data")
    about = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:sample_rate": 1e6}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": about, "captures": [], "annotations": []}))
    return rm.read(tmp_path / "a.sigmf-meta")


def annotations(path):
    return json.loads(path.read_text())["annotations"]


def edit(path, changes):
    """Changes the first annotation as an editor might: with sorted keys, and 2 for 2.0. None deletes."""
    metadata = json.loads(path.read_text(), parse_float=lambda text: json.loads(text.removesuffix(".0")))
    edited = metadata["annotations"][0] | changes
    metadata["annotations"][0] = {name: value for name, value in edited.items() if value is not None}
    path.write_text(json.dumps(metadata, sort_keys=True))
    return metadata["annotations"][0]


@pytest.mark.parametrize(
    "changes",
    [
        {"core:comment": "checked"},
        {"lab:antenna": [2]},
        {"core:sample_count": 700},
        {"core:generator": "an editor"},
        {"radmod:digest": None, "core:sample_count": 700},  # as if 0.2.0 wrote it
    ],
)
def test_any_edit_makes_an_annotation_the_users(capture, capsys, changes):
    Annotator(capture).write([signal(0), signal(2000)])
    edited = edit(capture.path, changes)
    Annotator(capture).write([signal(0, "second"), signal(2000, "second")])
    first, second = annotations(capture.path)
    assert first == edited and second["core:label"] == "second" and "1 of" in capsys.readouterr().err
    assert data.open_labelled(capture.path).size == (2 if "radmod:digest" in changes else 1)


def test_a_read_only_file_is_refused_before_the_scan(capture):
    capture.path.chmod(0o444)
    with pytest.raises(rm.RadmodError, match="read-only"):
        Annotator(capture)


@pytest.mark.parametrize(
    ("found", "marked", "extracted"),
    [
        (signal(0), (433_125_000, 433_187_500), (433_125_000, 433_187_500)),
        (signal(0, rate=None), (0.125, 0.1875), None),
        (Detection(Box(0, 800), "a", 1.0, sample_rate=1e6), (-5e5, 5e5), (-5e5, 5e5)),
    ],
)
def test_annotations_and_extracts_always_have_frequency_edges(capture, tmp_path, found, marked, extracted):
    Annotator(capture).write([found])
    meta = extract(tmp_path / "signals", capture, None, found)
    half = 0.03125 * json.loads(meta.read_text())["global"]["radmod:decimation"]
    for path, expected in ((capture.path, marked), (meta, extracted or (-half, half))):
        assert tuple(map(annotations(path)[0].get, EDGES)) == expected
        sigmf.fromfile(path).validate()


def test_generated_signals_have_the_edges_of_the_whole_band(capture, tmp_path):
    Annotator(capture).write([signal(0)])
    data.write(data.open_labelled(capture.path), tmp_path / "set")
    assert rm.read(tmp_path / "set/signals-00000.sigmf-meta").annotations[0].band == (-0.5, 0.5)


@pytest.mark.parametrize(
    "change",
    [
        lambda meta: edit(meta, {"core:label": "corrected"}),
        lambda meta: meta.write_text(
            meta.read_text().replace('"global": {', '"global": {"core:author": "I",')
        ),
        lambda meta: meta.write_text(meta.read_text().replace("sha256", "")),  # as if 0.2.0 wrote it
        lambda meta: meta.with_suffix(".sigmf-data").write_bytes(bytes(80)),
        lambda meta: meta.with_suffix(".sigmf-data").chmod(0o444),
    ],
)
def test_only_an_unedited_extract_is_replaced(capture, tmp_path, change):
    folder, capture = tmp_path / "signals", replace(capture, path=tmp_path / os.fsdecode(b"caf\xe9"))
    extract(folder, capture, None, signal(0))
    meta = extract(folder, capture, None, replace(signal(0), confidence=0.75))
    assert rm.read(meta).annotations[0].fields["radmod:confidence"] == 0.75
    change(meta)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    extract(folder, capture, None, signal(0))
    assert len(before) == 2 and before == {path: path.read_bytes() for path in folder.iterdir()}


def test_overlaps_are_those_of_comparing_every_pair():
    boxes = np.random.default_rng(0).integers((0, 1, 0, 1), (400, 40, 20, 4), (200, 4)).tolist()
    fields = [
        {"core:sample_start": start, "core:sample_count": count, EDGES[0]: low, EDGES[1]: low + width}
        for start, count, low, width in boxes
    ]
    cells = [{(t + i, f + j) for i in range(n) for j in range(w)} for t, n, f, w in boxes]
    expected = [any(each & other for other in cells[100:]) for each in cells[:100]]
    assert _overlap_any(fields[:100], fields[100:]) == expected and 20 < sum(expected) < 80


def test_annotating_a_band_again_takes_about_as_long_as_the_first_time(capture):
    def seconds(found):
        began = time.process_time()
        Annotator(capture).write(found, partial=True)
        return time.process_time() - began

    found = [signal(1000 * count) for count in range(4000)]
    first = seconds(found)
    assert seconds(found[1:]) < 10 * first and len(annotations(capture.path)) == 4000
