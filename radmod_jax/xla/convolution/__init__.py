"""2-D convolution and max pooling, each in the form that is fastest on the device."""

from radmod_jax.xla.convolution.choice import convolve
from radmod_jax.xla.convolution.pooling import max_pool

__all__ = ["convolve", "max_pool"]
