"""The start of the `radmod` process."""

import atexit
import gc
from collections.abc import Sequence

from radmod_jax.xla.huge_pages import restart_with_huge_pages


def main(arguments: Sequence[str] | None = None) -> None:
    restart_with_huge_pages()
    gc.set_threshold(200_000)  # importing and tracing make many objects, and little garbage
    atexit.register(gc.freeze)  # nor need they be searched for it on the way out
    from radmod_jax import cli  # only now, or its imports would be paid for twice

    cli.main(arguments)


if __name__ == "__main__":
    main()
