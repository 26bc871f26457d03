"""Trains the cells of a sweep that share a program together, as far as their last checkpoints.

Each cell is then run as usual. It finds its training done, or else resumes alone and reports its own error.
So a stack that fails costs only time.
"""

import gc
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import jax

from radmod_jax.errors import RadmodError, first_line
from radmod_jax.experiments import workdir as folder
from radmod_jax.experiments.run import Run
from radmod_jax.experiments.training_run import TrainingRun
from radmod_jax.progress import announce
from radmod_jax.training import memory
from radmod_jax.training.loop import ACCELERATION_FAULTS, OutOfMemory, train
from radmod_jax.training.stack import Plan, plan_of


class Pending(NamedTuple):
    label: str
    run: Callable[[], Run]  # a new one each time, so that none keeps its data in memory


class _Profile(NamedTuple):
    plans: tuple[Plan, ...]  # by stage
    steps: int
    table_bytes: float


@dataclass
class Stacker:
    cells: Mapping[Path, Pending]
    _outlines: dict[Path, Any] = field(default_factory=dict)
    _profiles: dict[Path, _Profile] = field(default_factory=dict)
    _widths: dict[tuple[Plan, ...], int] = field(default_factory=dict)  # one each, so that one is compiled
    _opened: Any = field(default_factory=WeakValueDictionary)

    def __iter__(self) -> Iterator[Path]:
        """Each cell's folder, once its stack has trained if it has one."""
        waiting = list(self.cells)
        while waiting:
            trained = self._next_stack(waiting)
            yield from trained
            waiting = [path for path in waiting if path not in trained]

    def _next_stack(self, waiting: list[Path]) -> list[Path]:
        """Trains cells that are like the first, and returns them; or none, if that failed."""
        first = self._run(waiting[0])
        if not (first and (own := self._profile(waiting[0]))):
            return waiting[:1]
        similar = (path for path in waiting if self._outline(path) == self._outline(waiting[0]))
        alike = {path: each for path in similar if (each := self._profile(path)) and each.plans == own.plans}
        fewest = max(jax.device_count() // 2, 1) + 1  # one at a time, fewer would use more of the devices
        try:
            if own.plans not in self._widths and len(alike) >= fewest:
                tables = max(profile.table_bytes for profile in alike.values())
                most = memory.most_runs(first.trainers, first.shapes, tables)
                self._widths[own.plans] = even_width(len(alike), most)
            width = self._widths.get(own.plans, 1)
            stack = sorted(alike, key=lambda path: alike[path].steps)[:width]
            if len(stack) < fewest:
                return waiting[:1]
            announce(f"training {len(stack)} cells together, from {self.cells[stack[0]].label}")
            self._train(stack, width, first.settings.checkpoint_seconds)
            return stack
        except OutOfMemory:
            announce("going on with fewer cells at once, as the devices ran out of memory")
            self._widths[own.plans] = even_width(len(alike), self._widths[own.plans] // 2)
        except (*ACCELERATION_FAULTS, ValueError) as error:
            announce(f"going on with one cell at a time, after: {first_line(error)}")
            self._widths[own.plans] = 1
        gc.collect()  # the failed stack's arrays
        return []

    def _train(self, stack: Sequence[Path], width: int, checkpoint_seconds: float) -> None:
        with ExitStack() as locks:
            trainees = []
            for path in stack:
                with suppress(RadmodError):
                    locks.enter_context(folder.locked(path))
                    if (run := self._run(path)) and not run.metrics(path):
                        claim = partial(folder.claim, path, run.settings, run.inputs())
                        trainees.append(run.trainee(path, claim, f"{self.cells[path].label}: "))
            if trainees:
                train(trainees, checkpoint_seconds, accelerated=True, width=width)

    def _run(self, path: Path) -> TrainingRun | None:
        """The cell's run, if it is of a kind that stacks."""
        run = self.cells[path].run()
        if not (isinstance(run, TrainingRun) and run.accelerated and jax.process_count() == 1):
            return None
        return replace(run, settings=folder.as_begun(path, run.settings), opened=self._opened)

    def _outline(self, path: Path) -> Any:
        """What cells must share to be worth comparing further, which takes opening their data."""
        if path not in self._outlines:
            run = self._run(path)
            self._outlines[path] = run and (run.settings.transform, run.settings.encoder, run.settings.method)
        return self._outlines[path]

    def _profile(self, path: Path) -> _Profile | None:
        """None for a cell that is faulty, or that starts from a model that is still to come."""
        if path not in self._profiles and (run := self._run(path)):
            with suppress(RadmodError):
                self._profiles[path] = _Profile(
                    tuple(plan_of(trainer, run.shapes, accelerated=True) for trainer in run.trainers),
                    sum(trainer.steps for trainer in run.trainers),
                    max(memory.table_bytes(trainer, run.shapes) for trainer in run.trainers),
                )
        return self._profiles.get(path)


def even_width(count: int, most: int) -> int:
    """The slots of the fewest equal stacks, of at most `most`, that hold `count` runs on all the devices."""
    devices = jax.device_count()
    if most < devices:
        return 1
    stacks = math.ceil(count / (most - most % devices))
    return math.ceil(count / stacks / devices) * devices
