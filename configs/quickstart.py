"""SL-CL's two stages at a size that a CPU trains quickly, with no download.

    python launch.py --config=configs/quickstart.py

A small network sees fresh pulses, each framed to its own time span and band, so the model carries over to
other lengths, carriers and bandwidths. `docs/results.md` has its time and accuracy.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.data = {
        "signals": {"name": "radar"},
        "snr_db": 5.0,
        "validation_per_class": 100,
        "training": {
            "signals": {"carrier": (-0.5, 0.5), "bandwidth": (0.03, 0.98), "log_bandwidth": True},
            "snr_db": (0.0, 21.0),
            "snr_step": 3.0,
        },
    }
    config.transform = {"name": "framed_choi_williams"}
    config.encoder = {"name": "small_convnet"}
    config.method = ("contrastive", "probe")
    config.stages = {
        "contrastive": {
            "objective": {"name": "supcon", "temperature": 0.07, "hidden": 128, "projection": 64},
            "trainable": ("transform", "encoder"),
            "batch_size": 128,
            "steps": 600,
            "learning_rate": 5e-3,
            "validate_steps": 0,  # compiling it would add a tenth to so short a run
        },
        "probe": {
            "trainable": ("head",),
            "examples": 12_000,
            "batch_size": 256,
            "epochs": 20,
            "learning_rate": 2e-2,
        },
    }
    return config.lock()
