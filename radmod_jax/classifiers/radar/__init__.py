"""`radar`: a filter matched to each template of the radar set."""

from radmod_jax.classifiers.radar.network import EvidenceNetwork, MatchedFilters
from radmod_jax.inference.designs import Design

DESIGN = Design({"matched_filters": MatchedFilters}, {"evidence_network": EvidenceNetwork})
