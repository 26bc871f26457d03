"""`radar`: each class of the radar set, fitted to the pulse."""

from radmod_jax.classifiers.radar.network import EvidenceNetwork, MatchedFilters
from radmod_jax.classifiers.radar.verdict import FitVerdict, PulseSearch, matched_parameters
from radmod_jax.inference.designs import Design

DESIGN = Design(
    {"matched_filters": MatchedFilters, "pulse_search": PulseSearch},
    {"evidence_network": EvidenceNetwork, "fit_verdict": FitVerdict},
    matched={"fit_verdict": matched_parameters},
)
