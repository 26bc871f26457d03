"""Signal processing as pure functions.

The image transforms, on `[..., samples]`, are public.
"""

from radmod_jax.transforms.axes import image_axes
from radmod_jax.transforms.choi_williams_image import choi_williams
from radmod_jax.transforms.histogram import constellation
from radmod_jax.transforms.rows import rearrange, stft_image

__all__ = ["choi_williams", "constellation", "image_axes", "rearrange", "stft_image"]
