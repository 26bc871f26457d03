"""The signals that shaped a model, which therefore cannot test it."""

import base64
import hashlib
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from radmod_jax.data import fingerprints, generated
from radmod_jax.data.captures import holds_captures
from radmod_jax.data.source import Source, View
from radmod_jax.data.splitting import split_of
from radmod_jax.data.stored import StoredSource
from radmod_jax.data.synthetic import SyntheticSource
from radmod_jax.errors import require
from radmod_jax.io import guards
from radmod_jax.parts import check_choice
from radmod_jax.progress import announce

Seen = dict[str, list[str]]
"""A model's `notes["seen"]`: for "train" and "validation", records that hold no name and no sample."""

_USES = ("train", "validation")


def seen_in(**sources: Source) -> Seen:
    return {use: [_record(source)] for use, source in sources.items()}


def joined(*several: Seen) -> Seen:
    return {use: sorted({record for seen in several for record in seen.get(use, ())}) for use in _USES}


def unseen(
    source: StoredSource,
    seen: Seen,
    uses: Sequence[str] = _USES,
    remedy: str = "to evaluate on these, --split all",
) -> StoredSource:
    """Without the signals of those uses. A line says how many they are."""
    known = _recorded(source, [record for use in uses for record in seen.get(use, ())])
    require(
        not known.all(),
        f"{source.name}: the model learned from all {source.size} signals that would test it; "
        f"give other data, or {remedy}",
    )
    if known.any():
        announce(
            f"{source.name}: left out {known.sum()} of {source.size} signals, as the model learned from them"
        )
    return source.subset(~known)


def to_score(source: StoredSource, seen: Seen, split: str | None) -> StoredSource:
    """One of the data's own splits, or else of the model's. Its training signals only if asked for."""
    own = source.splits
    name = split or ("validation" if "test" not in own and "validation" in own else "test")
    name = name if name in own else split_of(name) or name
    check_choice(name, {*own, *_USES, "test", "all"}, "split")
    if name in own:
        announce(f"{source.name}: using its {name} split, {own[name].size} of {source.size} signals")
        source = own[name]
    elif name in _USES:
        used = _recorded(source, seen.get(name, ()))
        require(used.any(), f"{source.name}: has no {name} split, nor did the model take one; drop --split")
        source = source.subset(used)
    return source if name in ("all", "train") else unseen(source, seen, [use for use in _USES if use != name])


def _places(source: Source) -> dict[bytes, np.ndarray]:
    """By fingerprint, the entry of each label with its start and stop: in samples, or in a table's rows."""
    if isinstance(source, View):
        return _places(source.source)
    if isinstance(source, SyntheticSource) and source.size:
        return {_stream(generated.describe(source)): np.array([[0, 0, source.size]])}
    if not isinstance(source, StoredSource):
        return {}
    whole = source.listing or source
    listed = whole.behind(source)
    entries, starts, lengths = (listed.index[column] for column in ("entry", "start", "length"))
    as_rows = np.stack([entries, entries, entries + 1], 1)
    if "signal_set" in whole.made:
        return {_stream(whole.made): as_rows}
    if holds_captures(whole):
        rows = listed.index["row"].tolist()
        known = {row: fingerprints.fingerprint(whole.recordings[row]) for row in set(rows)}
        marks = [known[row] for row in rows]
    elif fingerprints.is_small(whole):
        marks, starts = fingerprints.of_rows(listed), np.zeros_like(starts)
    else:
        return {fingerprints.of_table(whole): as_rows}
    places = defaultdict(list)
    for mark, *place in zip(marks, entries, starts, starts + lengths, strict=True):
        places[mark].append(place)
    return {mark: np.array(spans) for mark, spans in places.items()}


def _stream(described: Mapping[str, Any]) -> bytes:
    """These three and its index decide a synthetic signal. The SNR only scales its noise."""
    decisive = [described[name] for name in ("signal_set", "split", "seed")]
    return hashlib.sha256(msgspec.json.encode(decisive, order="sorted")).digest()[:8]


def _record(source: Source) -> str:
    """For each fingerprint, the lengths of the stretches that were passed over and used, in turns."""
    steps = {}
    for mark, places in _places(source).items():
        starts, stops = np.sort(places[:, 1]), np.sort(places[:, 2])
        gaps = np.flatnonzero(starts[1:] > stops[:-1])
        runs = np.stack([starts[np.r_[0, gaps + 1]], stops[np.r_[gaps, -1]]], 1)
        steps[mark] = np.diff(runs.ravel(), prepend=0).tolist()
    return base64.b64encode(zlib.compress(msgspec.msgpack.encode(steps))).decode()


def _recorded(source: StoredSource, records: Sequence[str]) -> np.ndarray:
    """Whether each example's label shares any sample with those of the records."""
    places, found = _places(source) if records else {}, [np.zeros(0, int)]
    for record in records:
        with guards.parsing("the model's notes", "a record of its data"):
            packed = zlib.decompressobj().decompress(base64.b64decode(record), guards.MAX_METADATA_BYTES)
            steps = msgspec.msgpack.decode(packed, type=dict[bytes, list[int]])
        for mark in steps.keys() & places.keys():
            edges, (entries, starts, stops) = np.cumsum(steps[mark]), places[mark].T
            passed = np.searchsorted(edges, starts, "right")  # an odd count is within a used stretch
            found.append(entries[(passed % 2 == 1) | (np.searchsorted(edges, stops) > passed)])
    return np.isin(source.entries, np.concatenate(found))
