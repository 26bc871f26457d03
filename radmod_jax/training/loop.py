"""The one training loop, for one run or many. All that it knows of a method is its list of stages."""

import signal
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import jax
import numpy as np

from radmod_jax.errors import RadmodError
from radmod_jax.progress import progress_bar
from radmod_jax.training import devices
from radmod_jax.training.stack import Stack
from radmod_jax.training.step import Health
from radmod_jax.training.trainee import Trainee

_STEPS_BETWEEN_VOTES = 10  # hosts must agree on when to save, and asking costs a round trip
_STEPS_IN_FLIGHT = 3  # reading a result at once would leave the device idle between steps


class Stopped(Exception):
    """The run was asked to stop, and has saved a checkpoint."""


class OutOfMemory(RadmodError):
    """A stage did not fit on the devices."""


ACCELERATION_FAULTS = (OutOfMemory, jax.errors.JaxRuntimeError, NotImplementedError, TypeError)
"""What may go wrong only in a stack or a loop of steps: in the compiler, or in tracing a user's part."""


def train(trainees: Sequence[Trainee], checkpoint_seconds: float, accelerated: bool, width: int = 1) -> None:
    """Takes the runs through their stages. One whose loss is not finite is left with its `failure`.

    Args:
      accelerated: whether to keep the data on the devices, and run many steps in a dispatch.
      width: the slots of the stack. More than one needs `accelerated`, and runs with equal plans.
    """
    with _stop_requests() as stop_requested:
        for index, trainer in enumerate(trainees[0].trainers):
            while going := [trainee for trainee in trainees if trainee.needs(index)]:
                with _explaining_lack_of_memory(trainer.name), ExitStack() as resources:
                    stage = _Stage(going, index, accelerated, width, resources)
                    stage.run(checkpoint_seconds, stop_requested)
                    del stage  # its arrays, before the next stack's are made
    if any(devices.on_any_host([stop_requested.is_set()])):  # it came during the last steps or their saving
        raise Stopped("stopped after the last step; the same command resumes")


class _Stage:
    """One stage of some runs, until all are over or one fails. The others then go on in a new stack."""

    def __init__(
        self, trainees: list[Trainee], index: int, accelerated: bool, width: int, resources: ExitStack
    ) -> None:
        self.trainees, self.index, self.counted_to = trainees, index, time.monotonic()
        self.monitors = [resources.enter_context(trainee.monitoring(index)) for trainee in trainees]
        self.is_stacked = width > 1
        self.name = self.monitors[0].trainer.name
        title = self.name if len(trainees) == 1 else f"{self.name}, {len(trainees)} runs"
        total = sum(monitor.trainer.steps for monitor in self.monitors)
        bar = progress_bar(title, total, self._done().sum(), visible=devices.is_leader())
        self.advance_bar = resources.enter_context(bar)
        self.stack = Stack([trainee.member(index) for trainee in trainees], width, accelerated)

    def run(self, checkpoint_seconds: float, stop_requested: threading.Event) -> None:
        next_save = time.monotonic() + checkpoint_seconds
        while not (self._failed() or all(monitor.is_over for monitor in self.monitors)):
            done = self._done()
            pauses = np.array(
                [each.done if each.is_over else each.trainer.next_pause(each.done) for each in self.monitors]
            )
            due, stop = self._advance(done, pauses, next_save, stop_requested)
            self._validate((done < pauses) & (self._done() == pauses))
            self._save(np.flatnonzero(done < pauses), everything=due or stop or self._failed())
            if due:  # a wide stack is slow to save, and gives that a tenth of its time at most
                saving = time.monotonic() - self.counted_to
                next_save = time.monotonic() + max(checkpoint_seconds, 9 * saving * self.is_stacked)
            if stop:
                raise Stopped(
                    f"stopped at step {self._done().max()} of stage {self.name!r}; the same command resumes"
                )

    def _advance(
        self, done: np.ndarray, pauses: np.ndarray, next_save: float, stop_requested: threading.Event
    ) -> tuple[bool, bool]:
        """Steps until each run's pause or an interruption. Returns whether to save, and whether to stop."""
        pending: deque[tuple[np.ndarray, Health]] = deque()
        due = stop = False
        at_once = self.stack.steps_at_once
        with closing(self.stack.steps(done, pauses)) as dispatches:
            for dispatch in dispatches:
                pending.append(dispatch)
                self._settle(pending, leaving=max(_STEPS_IN_FLIGHT // at_once, 1))
                done = done + dispatch[0]
                if jax.process_count() == 1 or done[0] % _STEPS_BETWEEN_VOTES < at_once:
                    due, stop = devices.on_any_host([time.monotonic() >= next_save, stop_requested.is_set()])
                if due or stop or self._failed():
                    break
        self._settle(pending, leaving=0)
        return due, stop

    def _settle(self, pending: deque[tuple[np.ndarray, Health]], leaving: int) -> None:
        while len(pending) > leaving:
            for monitor, steps in zip(self.monitors, self.stack.read(*pending.popleft()), strict=True):
                monitor.record(steps)
            loss = np.median([monitor.recent_loss() for monitor in self.monitors])
            self.advance_bar(self._done().sum(), f"loss {loss:.3f}")

    def _validate(self, paused: np.ndarray) -> None:
        chosen = [slot for slot in np.flatnonzero(paused) if self.monitors[slot].trainer.validation_interval]
        if chosen:
            results = self.stack.validate()
            for slot in chosen:
                if self.is_stacked and not np.isfinite(results[slot]).all():
                    # A grouped convolution may spread a neighbour's NaN, so the run must find out alone.
                    self.monitors[slot].failure = RadmodError("its validation loss is not finite")
                else:
                    self.monitors[slot].record_validation(*results[slot])
            verdicts = [monitor.verdict for monitor in self.monitors]
            improved = [
                slot in chosen and verdict.best_step == self.monitors[slot].done
                for slot, verdict in enumerate(verdicts)
            ]
            self.stack.steer(improved, [verdict.rate_factor for verdict in verdicts])

    def _save(self, slots: np.ndarray, everything: bool) -> None:
        """Of the runs in `slots`, which share the time that has passed, saves all or those that are over."""
        passed = time.monotonic() - self.counted_to
        self.counted_to += passed
        for slot in slots.tolist():
            trainee, monitor = self.trainees[slot], self.monitors[slot]
            trainee.position.seconds += passed / len(slots)
            trainee.failure = monitor.failure
            if not monitor.failure and (everything or monitor.is_over):
                trainee.save(self.index, monitor.done, self.stack.state_of(slot))

    def _done(self) -> np.ndarray:
        return np.array([monitor.done for monitor in self.monitors])

    def _failed(self) -> bool:
        return any(monitor.failure for monitor in self.monitors)


@contextmanager
def _explaining_lack_of_memory(stage: str) -> Iterator[None]:
    try:
        yield
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise OutOfMemory(
            f"stage {stage!r} ran out of device memory; free the device, "
            f"or lower stages.{stage}.batch_size and use a new --workdir"
        ) from error


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """An event that SIGTERM sets, as a scheduler sends before it takes a machine back."""
    requested = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # only the main thread may handle signals
        yield requested
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: requested.set())
    try:
        yield requested
    finally:
        signal.signal(signal.SIGTERM, previous)
