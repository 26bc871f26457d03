"""Neural networks: image backbones, raw-I/Q networks, and the transforms and encoders of a classifier."""

from radmod_jax.models.backbones import BACKBONES, create

__all__ = ["BACKBONES", "create"]
