"""`sig1024`: likelihood tests of single-carrier modulations."""

from radmod_jax.classifiers.sig1024.network import GatedMLP, LikelihoodBank, ResidualMLP, TwoReceivers
from radmod_jax.inference.designs import Design

DESIGN = Design(
    {"likelihood_bank": LikelihoodBank, "two_receivers": TwoReceivers},
    {"residual_mlp": ResidualMLP, "gated_mlp": GatedMLP},
)
