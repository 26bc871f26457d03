"""LockNet, radmod's own raw-I/Q network. The baselines' configs build on this one, and share its protocol.

    python launch.py --config=configs/iq/locknet.py
    python launch.py --config=configs/iq/locknet.py --config.data.path=RML2016.10a_dict.pkl

Without `data.path` it gets 220,000 generated signals in RadioML's style, which are not RadioML.
`docs/radioml.md` has the results.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.data = {
        "signals": {"name": "radioml_style"},
        "snr_db": (-20.0, 18.0),
        "train_per_class": 600,
        "validation_per_class": 200,
        "test_per_class": 200,
        "fractions": (0.6, 0.2, 0.2),
    }
    config.transform = {"name": "iq"}
    config.encoder = {"name": "locknet"}
    config.precision = "float32"
    config.method = ("classify",)
    config.stages = {
        "classify": {
            "batch_size": 128,
            "epochs": 200,
            "learning_rate": 1e-3,
            "weight_decay": 0.01,
            "clip_norm": 1.0,
            "schedule": "constant",
            "monitor": "accuracy",
            "plateau_patience": 4,
            "patience": 12,
        }
    }
    return config.lock()
