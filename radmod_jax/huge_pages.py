"""For the top of a script that trains on a CPU."""

from radmod_jax.xla.huge_pages import restart_with_huge_pages

__all__ = ["restart_with_huge_pages"]
