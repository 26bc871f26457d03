"""LSTM2 (Rajendran et al., 2018): two LSTMs on amplitude and phase.

    python launch.py --config=configs/iq/lstm2.py

The data and the protocol are those of `iq/locknet`.
"""

from ml_collections import ConfigDict

from radmod_jax.experiments.config_file import get_config as built_in


def get_config() -> ConfigDict:
    config = built_in("iq/locknet")
    config.transform.name = "amplitude_phase"
    config.encoder.name = "lstm2"
    return config
