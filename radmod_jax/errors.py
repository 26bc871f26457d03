"""The error that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class RadmodError(ValueError):
    """Bad input. The message is one line: the file or field, the cause, and the remedy."""


def require(condition: object, message: str) -> None:
    """Raises `RadmodError(message)` unless `condition` holds."""
    if not condition:
        raise RadmodError(message)


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Puts a file or a field before the message of an error inside, unless it starts with that."""
    try:
        yield
    except RadmodError as error:
        is_named = str(error).startswith((f"{place}:", f"{place},"))
        raise RadmodError(str(error) if is_named else f"{place}: {error}") from None


def first_line(error: BaseException) -> str:
    """Of a library's error, for quoting in one of ours."""
    return str(error).partition("\n")[0][:200]
