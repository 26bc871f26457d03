"""Keeps traced programs on disk. JAX's own cache spares a command the compiling, but not the tracing."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax

from radmod_jax.atomic import replacing
from radmod_jax.xla.compiling import QUICKLY

_MOST_KEPT = 64

folder: Path | None = None
"""Where they are kept. Only the commands set it."""


@cache
def jit(function: Callable[..., Any], static: int, quickly: bool, keep: bool) -> Any:
    """`jax.jit`, for calls outside any other trace.

    Args:
      static: so many of the first arguments are static. Their `repr` must tell them apart.
      quickly: compiles with `QUICKLY`.
      keep: false if it runs any code from outside this package, whose edits would go unseen.
    """
    compiled = partial(jax.jit, compiler_options=QUICKLY if quickly else None)
    plain = compiled(function, static_argnums=tuple(range(static)))

    @cache
    def program(place: Path, statics: tuple[Any, ...], tree: Any, shapes: tuple[Any, ...]) -> Any:
        settings = jax.default_backend(), sorted(jax.config.values.items())
        identity = _code_digest(), settings, function.__module__, function.__name__, statics, tree, shapes
        path = place / f"{hashlib.sha256(repr(identity).encode()).hexdigest()}.trace"
        with suppress(OSError):
            return compiled(jax.export.deserialize(bytearray(path.read_bytes())).call)
        exported = jax.export.export(jax.jit(partial(function, *statics)))(*jax.tree.unflatten(tree, shapes))
        with suppress(OSError):  # a cache that cannot be written only costs time
            _keep(path, bytes(stored := exported.serialize()))
        # As it will be read next time, so that JAX's cache knows it again.
        return compiled(jax.export.deserialize(stored).call)

    def call(*arguments: Any) -> Any:
        if not (folder and keep and jax.device_count() == 1):
            return plain(*arguments)
        leaves, tree = jax.tree.flatten(arguments[static:])
        shapes = tuple(jax.ShapeDtypeStruct(each.shape, each.dtype) for each in map(jax.typeof, leaves))
        return program(folder, arguments[:static], tree, shapes)(*arguments[static:])

    return call


@cache
def _code_digest() -> str:
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    libraries = " ".join(map(version, ("jax", "jaxlib", "flax", "numpy", "scipy")))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + libraries.encode()).hexdigest()


def _keep(path: Path, contents: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(contents)
    for old in sorted(path.parent.glob("*.trace"), key=lambda each: -each.stat().st_mtime)[_MOST_KEPT:]:
        old.unlink()
