"""The ResNet of O'Shea, Roy and Clancy (2018): six residual stacks along time.

    python launch.py --config=configs/iq/resnet1d.py

The data and the protocol are those of `iq/locknet`.
"""

from ml_collections import ConfigDict

from radmod_jax.experiments.config_file import get_config as built_in


def get_config() -> ConfigDict:
    config = built_in("iq/locknet")
    config.encoder.name = "resnet1d"
    return config
