"""The input contract: how a recording is segmented, windowed and pooled for a model.

Scanning, scoring, `fit` and training all go through it, so a model is given what it learned from.
No other package asks what kind of input a model takes.
"""

from radmod_jax.inference.contract.description import ANY_LENGTH, InputContract, Pieces

__all__ = ["ANY_LENGTH", "InputContract", "Pieces"]
