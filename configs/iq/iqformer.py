"""IQFormer (Shao et al., 2025): I/Q fused with a short-time spectrum, LSTMs, and additive attention.

    python launch.py --config=configs/iq/iqformer.py

The data and the protocol are those of `iq/locknet`.
"""

from ml_collections import ConfigDict

from radmod_jax.experiments.config_file import get_config as built_in


def get_config() -> ConfigDict:
    config = built_in("iq/locknet")
    config.encoder.name = "iqformer"
    return config
