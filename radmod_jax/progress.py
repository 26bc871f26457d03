"""Progress on standard error: a live bar in a terminal, and a line now and then in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_LINES = 20
_LOG = logging.getLogger("radmod")


@contextmanager
def progress_bar(
    title: str, total: int, done: int = 0, visible: bool = True
) -> Iterator[Callable[..., None]]:
    """Yields `advance(done, detail="")`."""
    from rich import console, progress

    terminal = console.Console(stderr=True, markup=False, highlight=False, quiet=not visible)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=terminal,
        refresh_per_second=2,
    )
    task = bar.add_task(title, total=total, completed=done, detail="")
    last_line = time.monotonic()

    def advance(done: int, detail: str = "") -> None:
        nonlocal last_line
        bar.update(task, completed=done, detail=detail)
        if not terminal.is_terminal and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            terminal.print(f"{title} {done}/{total} {detail}")
            last_line = time.monotonic()

    with bar:
        yield advance
    _LOG.info("%s %d/%d %s", title, bar.tasks[0].completed, total, bar.tasks[0].fields["detail"])


def announce(text: str) -> None:
    print(literal(text), file=sys.stderr, flush=True)
    _LOG.info(literal(text))


def literal(text: object) -> str:
    """With control characters escaped, so that a label or file name cannot drive the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))
