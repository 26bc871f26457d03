"""Every raw-I/Q network at a scale that a CPU can run: 3,300 training signals in RadioML's style.

    python launch.py --config=configs/sweeps/iq_reduced.py

That is a fortieth of RadioML's, so its figures, in `docs/radioml.md`, do not compare with published ones.
"""

from ml_collections import ConfigDict

from radmod_jax.experiments.config_file import get_config as built_in


def get_config() -> ConfigDict:
    config = built_in("sweeps/iq_radioml")
    config.sweep.title = "Raw-I/Q networks on the reduced protocol"
    config.data = {"train_per_class": 15, "validation_per_class": 5, "test_per_class": 20}
    config.stages = {"classify": {"batch_size": 32, "plateau_patience": 3, "patience": 6}}
    return config
