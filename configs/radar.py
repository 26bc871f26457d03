"""The bundled `radar` model: a fixed search, run once over simulated pulses, and a small network on its fits.

    python launch.py --config=configs/radar.py

`docs/model-radar.md` is its card.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    # The set adds its own noise.
    config.data = {
        "signals": {"name": "radar_wide"},
        "snr_db": 100.0,
        "validation_per_class": 200,
        "test_per_class": 100,
    }
    config.transform = {"name": "pulse_search"}
    config.encoder = {"name": "fit_verdict"}
    config.method = ("supervised",)
    config.stages = {
        "supervised": {
            "examples": 72_000,
            "batch_size": 256,
            "steps": 4000,
            "learning_rate": 4e-3,
            "weight_decay": 0.3,
        },
    }
    return config.lock()
