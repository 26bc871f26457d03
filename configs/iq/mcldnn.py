"""MCLDNN (Xu et al., 2020): convolutions of I and Q, together and apart, then two LSTMs.

    python launch.py --config=configs/iq/mcldnn.py

The data and the protocol are those of `iq/locknet`.
"""

from ml_collections import ConfigDict

from radmod_jax.experiments.config_file import get_config as built_in


def get_config() -> ConfigDict:
    config = built_in("iq/locknet")
    config.encoder.name = "mcldnn"
    return config
