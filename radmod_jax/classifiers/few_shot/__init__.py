"""What `fit` learns from a few labelled signals: a panel of experts, each on one view."""

from radmod_jax.classifiers.few_shot.expert_panel import ExpertPanel
from radmod_jax.classifiers.few_shot.signal_views import SignalViews
from radmod_jax.inference.designs import Design

DESIGN = Design({"signal_views": SignalViews}, {"expert_panel": ExpertPanel})
