"""Keeps compiled programs on disk, so that a command starts faster the second time."""

import os
from pathlib import Path

_MOST_BYTES = 2**30


def enable() -> None:
    """`JAX_COMPILATION_CACHE_DIR` moves the cache, and `JAX_ENABLE_COMPILATION_CACHE=false` turns it off.

    With `JAX_COMPILATION_CACHE_MAX_SIZE` too, the user has set up JAX's cache, and it is left as it is.
    """
    import jax
    import platformdirs

    from radmod_jax.xla import traces

    moved = os.environ.get("JAX_COMPILATION_CACHE_DIR")
    if moved and "JAX_COMPILATION_CACHE_MAX_SIZE" in os.environ:
        return
    # A folder of our own: the cap would evict other programs' entries, and fails on any written without it.
    folder = f"{moved}/radmod" if moved else str(platformdirs.user_cache_path("radmod") / "compiled")
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_compilation_cache_max_size", _MOST_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    traces.folder = Path(folder, "traces") if jax.config.values["jax_enable_compilation_cache"] else None
