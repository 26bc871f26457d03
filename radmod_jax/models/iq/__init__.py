"""Networks that read raw I/Q: the field's baselines, and radmod's own."""

from radmod_jax.models.iq.baselines import LSTM2, MCLDNN, PETCGDNN, ResNet1d
from radmod_jax.models.iq.inputs import IQ, AmplitudePhase, SequenceEncoder
from radmod_jax.models.iq.iqformer import IQFormer
from radmod_jax.models.iq.locknet import LockNet
from radmod_jax.parts import Table

__all__ = ["IQ_ENCODERS", "IQ_TRANSFORMS", "SequenceEncoder"]

IQ_TRANSFORMS: Table = {"iq": IQ, "amplitude_phase": AmplitudePhase}
IQ_ENCODERS: Table = {
    "lstm2": LSTM2,
    "mcldnn": MCLDNN,
    "pet_cgdnn": PETCGDNN,
    "resnet1d": ResNet1d,
    "iqformer": IQFormer,
    "locknet": LockNet,
}
