"""Writes that appear whole or not at all, and replace only what radmod wrote and nobody has changed."""

import hashlib
import itertools
import json
import mmap
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from radmod_jax.errors import require
from radmod_jax.progress import announce

SEAL_MARK = b"radmod-sha256:"
SEAL = SEAL_MARK.decode() + "0" * 64
"""A writer puts this anywhere in its output, and it becomes the digest of the rest."""

_SCRATCH = ".partial-radmod-"


class Output(NamedTuple):
    """A kind of file or folder that radmod writes."""

    name: str
    recognises: Callable[[Path], bool] | None  # None where radmod chooses the path, so never refuses it
    is_folder: bool = False

    def check(self, target: Path) -> bool:
        """Refuses a path that this must not take. Returns whether what is there must first be moved aside."""
        if not target.exists():
            return False
        form = "folder" if target.is_dir() else "file" if target.is_file() else "device"
        require(
            form == ("folder" if self.is_folder else "file"),
            f"{target}: is a {form}, not {self.name}; choose another path",
        )
        check_writable(target)
        if not (any(target.iterdir()) if self.is_folder else target.stat().st_size):
            return False
        if self.recognises is None:
            return not is_intact(target)
        remedy = "move it, or choose another path"
        require(self.recognises(target), f"{target}: is not {self.name} that radmod wrote; {remedy}")
        intact = is_intact(target)
        require(intact is not False, f"{target}: has been changed since radmod wrote it; {remedy}")
        return intact is None  # 0.2.0 left no seal, so an edit would not show

    @contextmanager
    def replacing(self, target: Path) -> Iterator[Path]:
        """As `replacing`, with the check and the seal."""
        self.check(target)
        with replacing(target) as draft:
            yield draft
            seal(draft)
            if self.check(target):  # again, as writing takes a while
                _move_aside(target.resolve())
            if _beside(draft).exists():
                _beside(draft).replace(_beside(target))


RESULT = Output("a result", None)
"""A file in the folder of a run or a sweep."""


def write_json(target: Path, contents: object) -> None:
    with RESULT.replacing(target) as draft:
        draft.write_text(json.dumps(contents, indent=2) + "\n")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to fill with a file or a folder, which then takes the place of `target`."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(target.parent)
    try:
        temporary = tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=target.parent)
    except OSError as error:  # the user knows the target, not the scratch folder
        raise OSError(error.errno, error.strerror, str(target)) from None
    with temporary as scratch, FileLock(Path(scratch, "lock")):
        draft = Path(scratch, "draft", target.name)
        draft.parent.mkdir()
        yield draft
        if target.exists():
            check_writable(target)
            shutil.copymode(target, draft)
            if target.is_dir() and draft.is_dir():
                target.rename(Path(scratch, "old"))
        draft.replace(target)


def check_writable(target: Path) -> None:
    """A rename would get past a file's permissions, and so would root."""
    for path in (target, *target.glob("*")):
        require(
            path.stat().st_mode & 0o222 and os.access(path, os.W_OK),
            f"{path}: is read-only, so it is left as it is; make it writable, or work on a copy",
        )


def seal(draft: Path) -> None:
    """Fills in the output's `SEAL`. A format with no room for one gets it in a hidden file beside it."""
    digest, place = _digest(draft)
    if place is None:
        _beside(draft).write_bytes(digest)
        return
    with place.file.open("r+b") as file:
        file.seek(place.offset)
        file.write(digest)
        if place.file.suffix.lower() == ".png":  # its chunk ends in a checksum
            file.write(zlib.crc32(b"tEXtCreator\0" + digest).to_bytes(4))


def is_intact(target: Path) -> bool | None:
    """Whether it still matches its seal, or None if it has none."""
    digest, place = _digest(target)
    if place:
        return place.found == digest
    return _beside(target).read_bytes() == digest if _beside(target).exists() else None


class _Place(NamedTuple):
    file: Path
    offset: int
    found: bytes


def _digest(output: Path) -> tuple[bytes, _Place | None]:
    """The seal that its contents call for, and the one that it holds."""
    digest, place = hashlib.sha256(), None
    for path in sorted(output.iterdir()) if output.is_dir() else [output]:
        digest.update(os.fsencode(path.relative_to(output)))
        if not path.stat().st_size:
            continue
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            start = stop = contents.rfind(SEAL_MARK)  # at -1, the two parts are the whole
            if start >= 0:
                place = _Place(path, start, contents[start : start + len(SEAL)])
                stop += len(SEAL) + 4 * (path.suffix.lower() == ".png")
            digest.update(memoryview(contents)[:start])
            digest.update(memoryview(contents)[stop:])
    return SEAL_MARK + digest.hexdigest().encode(), place


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.seal")


def _move_aside(path: Path) -> None:
    names = (path.with_name(f"{path.stem}.old{count}{path.suffix}") for count in itertools.count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    announce(f"{path} may hold your edits, so it is kept as {kept.name}")


@cache  # once for each folder, as it may take thousands of extracts
def _remove_abandoned(folder: Path) -> None:
    """Removes the drafts of killed runs. A writer holds its lock from before it drafts until it dies."""
    for draft in list(folder.glob(f"{_SCRATCH}*/draft")):
        with suppress(OSError), FileLock(draft.with_name("lock"), blocking=False):
            shutil.rmtree(draft.parent)
