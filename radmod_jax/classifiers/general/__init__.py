"""`general`: names any signal that the detector cuts out."""

from radmod_jax.classifiers.general.decision import decide
from radmod_jax.classifiers.general.network import CutoutNet, CutoutViews
from radmod_jax.inference.designs import Design

DESIGN = Design({"cutout_views": CutoutViews}, {"cutout_net": CutoutNet}, decide)
