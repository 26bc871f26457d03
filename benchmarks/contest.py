"""Runs each contender in its own process, and times it while all the others are paused."""

import math
import multiprocessing
import os
import re
import signal
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from benchmarks.timing import median_seconds, once

Result = dict[str, Any]


class Entry(NamedTuple):
    """One thing to time, or with no `call`, only facts to report."""

    name: str
    call: Callable[[], object] | None
    items: float = 1  # in one call
    facts: Callable[[], Result] = dict  # asked for after the first call
    seconds: float = 1.0
    calls: int = 3


class Contender(NamedTuple):
    name: str
    entries: Callable[[], Iterable[Entry]]  # picklable
    environment: Mapping[str, str] = {}
    head_start: float = 0  # the seconds for which it has the machine to itself
    takes_a_place: bool = True  # False if it needs neither the device nor much of the host


class Lacking(Exception):
    """This machine cannot run a contender. The message says why, and is reported as it is."""


def fault(error: Exception) -> Result:
    """What went wrong and where, without the error's own text, which may hold paths and host names."""
    if isinstance(error, Lacking):
        return {"lacking": str(error)}
    traceback.print_exception(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    status = re.match(r"[A-Z_]+(?=:)|", str(error))[0]  # XLA's, such as RESOURCE_EXHAUSTED
    kind = f"{type(error).__name__} {status}".strip()
    return {"failed": f"{kind} at {Path(frame.filename).name}:{frame.lineno}"}


class _Running(NamedTuple):
    contender: Contender
    process: Any
    began: float


def run(field: Iterable[Contender], limit: float, places: int = 1) -> Iterator[tuple[str, Result]]:
    """Each entry's name and result as soon as it is known, and a contender's name with its `fault`.

    A result has the entry's facts, `rate`, `first_call`, and `ready`: the seconds from the start of its
    process to the end of that call.

    Args:
      limit: the seconds after which all are stopped.
      places: how many may compile at once, which is quicker but inflates `first_call`. One that fails in
        company gets a second try alone, as the others may have taken its memory.
    """
    deadline, waiting = time.monotonic() + limit, deque(field)
    running: dict[Any, _Running] = {}
    try:
        while (waiting or running) and (left := deadline - time.monotonic()) > 0:
            while waiting and _has_room(waiting[0], [*running.values()], places):
                running.update([_start(waiting.popleft())])
            for connection in wait(running, min(left, 1))[:1]:
                contender, process, began = running[connection]
                try:
                    name, result, first_ended = connection.recv()
                    if first_ended:
                        others = [each for each in running.values() if each.process is not process]
                        result |= {"ready": first_ended - began} | _timed(connection, others, deadline)
                except TimeoutError:
                    return
                except (EOFError, ConnectionError):
                    process.join(5)
                    name, result = None, {"failed": f"it ended with status {process.exitcode}"}
                if name is None:  # its last word
                    _stop(running.pop(connection))
                    if "failed" in result and places > 1 and contender.head_start < math.inf:
                        waiting.append(contender._replace(head_start=math.inf))
                yield name or contender.name, result
    finally:
        for each in running.values():
            _stop(each)


def _has_room(contender: Contender, running: list[_Running], places: int) -> bool:
    if any(time.monotonic() - each.began < each.contender.head_start for each in running):
        return False
    if contender.head_start:
        return not running
    return not contender.takes_a_place or sum(each.contender.takes_a_place for each in running) < places


def _start(contender: Contender) -> tuple[Connection, _Running]:
    context, began = multiprocessing.get_context("spawn"), time.monotonic()
    ours, theirs = context.Pipe()
    process = context.Process(target=_compete, args=(contender.entries, theirs))
    with theirs, mock.patch.dict(os.environ, contender.environment):
        process.start()
    return ours, _Running(contender, process, began)


def _timed(connection: Connection, others: list[_Running], deadline: float) -> Result:
    try:
        _tell(others, signal.SIGSTOP)
        connection.send("go")
        if not connection.poll(max(deadline - time.monotonic(), 0)):
            raise TimeoutError
        return connection.recv()
    finally:
        _tell(others, signal.SIGCONT)


def _tell(several: list[_Running], what: signal.Signals) -> None:
    for each in several:
        with suppress(ProcessLookupError, PermissionError):
            # Until it has started up, it is in our group.
            (os.killpg if os.getpgid(each.process.pid) == each.process.pid else os.kill)(
                each.process.pid, what
            )


def _stop(running: _Running) -> None:
    if running.process.exitcode is None:
        _tell([running], signal.SIGKILL)
    running.process.join(10)  # for its device and memory to come free


def _compete(entries: Callable[[], Iterable[Entry]], referee: Connection) -> None:
    os.setpgid(0, 0)  # so that its compiler's workers pause with it
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # and it may still write to the terminal
    outcome: Result = {}
    try:
        for entry in entries():
            if entry.call is None:
                referee.send((entry.name, entry.facts(), None))
                continue
            first_call, ended = once(entry.call), time.monotonic()
            referee.send((entry.name, {"first_call": first_call, **entry.facts()}, ended))
            referee.recv()
            try:
                referee.send({"rate": entry.items / median_seconds(entry.call, entry.seconds, entry.calls)})
            except Exception as error:
                referee.send(fault(error))
    except (EOFError, BrokenPipeError):  # the referee has gone
        return
    except Exception as error:
        outcome = fault(error)
    referee.send((None, outcome, None))
