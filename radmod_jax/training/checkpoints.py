"""Orbax checkpoints. Each appears whole or not at all, and the last one goes only once the next is safe."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from radmod_jax.errors import RadmodError, first_line, require
from radmod_jax.training import devices
from radmod_jax.training.validation import Point

FORMAT_VERSION = 2  # 1 had no validation curves or best weights


@dataclass
class Position:
    """How far a run has come."""

    stage: int = 0
    step: int = 0  # within the stage
    seconds: float = 0.0
    curves: dict[str, list[Point]] = field(default_factory=dict)  # of validation, by stage


class Checkpoints:
    """The `checkpoints/` folder of a run. Steps are numbered through all stages."""

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        """Unless `read_only`, it deletes half-written checkpoints, so no other run may be writing."""
        self.folder = folder
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, cleanup_tmp_directories=True, enable_async_checkpointing=False
        )
        if read_only:
            options = ocp.CheckpointManagerOptions(create=False)
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def position(self) -> Position | None:
        """That of the latest checkpoint."""
        if self._manager.latest_step() is None:
            return None
        fields = self._restore(position=ocp.args.JsonRestore())["position"]
        version = fields.pop("format_version")
        require(
            version <= FORMAT_VERSION,
            f"{self.folder}: checkpoint format {version} is newer than this radmod; upgrade it",
        )
        curves = {name: [Point(*each) for each in curve] for name, curve in fields.pop("curves", {}).items()}
        return Position(**fields, curves=curves)

    def restore(self, shapes: Any) -> Any:
        """The latest tree of arrays, on the present devices whichever wrote it."""
        target = {
            name: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=devices.replicated())
            for name, leaf in _by_name(shapes).items()
        }
        arrays = self._restore(arrays=ocp.args.StandardRestore(target))["arrays"]
        return jax.tree.unflatten(jax.tree.structure(shapes), [arrays[name] for name in target])

    def save(self, number: int, position: Position, tree: Any) -> None:
        contents = ocp.args.Composite(
            position=ocp.args.JsonSave({"format_version": FORMAT_VERSION, **asdict(position)}),
            arrays=ocp.args.StandardSave(_by_name(tree)),
        )
        with self._explained("cannot be written", "make room there and repeat the command to resume"):
            self._manager.save(number, args=contents, force=True)

    def _restore(self, **items: Any) -> Any:
        with self._explained("cannot be read", "restore it from a copy, or use a new --workdir"):
            return self._manager.restore(self._manager.latest_step(), args=ocp.args.Composite(**items))

    @contextmanager
    def _explained(self, failure: str, remedy: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, KeyError) as error:
            raise RadmodError(
                f"{self.folder}: the checkpoint {failure} ({first_line(error)}); {remedy}"
            ) from error


def _by_name(tree: Any) -> dict[str, Any]:
    """Flat names keep the format apart from the Python types that hold the arrays."""
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in leaves}
