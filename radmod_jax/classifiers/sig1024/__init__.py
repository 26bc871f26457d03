"""`sig1024`: likelihood tests of single-carrier modulations."""

from radmod_jax.classifiers.sig1024.network import LikelihoodBank, ResidualMLP
from radmod_jax.inference.designs import Design

DESIGN = Design({"likelihood_bank": LikelihoodBank}, {"residual_mlp": ResidualMLP})
