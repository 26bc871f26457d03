"""The whole `general` network from random weights, on fresh simulated cut-outs. It needs an accelerator.

    python launch.py --config=configs/general.py

`docs/model-general.md` describes the signals, and has the recipe that gives the bundled weights on a CPU.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    # The set adds its own noise, at an in-band SNR of 0 to 50 dB.
    config.data = {
        "signals": {"name": "general"},
        "snr_db": 100.0,
        "validation_per_class": 200,
        "test_per_class": 200,
    }
    config.transform = {"name": "cutout_views", "demodulates": True}
    config.encoder = {"name": "cutout_net", "verdict_width": 320}
    config.method = ("supervised",)
    config.stages = {
        "supervised": {
            "batch_size": 512,
            "steps": 20_000,
            "learning_rate": 3e-3,
            "weight_decay": 0.05,
            "clip_norm": 2.0,
            "warmup": 0.03,
        }
    }
    return config.lock()
