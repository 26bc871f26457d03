"""PET-CGDNN (Zhang et al., 2021): a learned turn of phase, two convolutions and a GRU.

    python launch.py --config=configs/iq/pet_cgdnn.py

The data and the protocol are those of `iq/locknet`.
"""

from ml_collections import ConfigDict

from radmod_jax.experiments.config_file import get_config as built_in


def get_config() -> ConfigDict:
    config = built_in("iq/locknet")
    config.encoder.name = "pet_cgdnn"
    return config
