"""The `sig1024` model from random weights: two fixed receivers, and small networks trained on fresh frames.

    python launch.py --config=configs/sig1024.py

`docs/model-sig1024.md` is its card, and says how the bundled weights were made.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    # The set adds its own noise. Half of it is the paper's frames, whose weak ones take the most learning.
    config.data = {
        "signals": {"name": "sig1024_wide", "plain": 0.5},
        "snr_db": 100.0,
        "validation_per_class": 300,
        "test_per_class": 1000,
    }
    config.transform = {"name": "two_receivers", "samples_per_symbol": 8, "max_carrier": 0.1}
    config.encoder = {"name": "gated_mlp", "width": 128, "depth": 3}
    config.precision = "float32"
    config.method = ("supervised",)
    config.stages = {
        "supervised": {
            "augmentations": ({"name": "strangers", "share": 0.25},),
            "batch_size": 2048,
            "steps": 12_000,
            "learning_rate": 3e-3,
            "weight_decay": 0.05,
            "clip_norm": 1.0,
        },
    }
    return config.lock()
