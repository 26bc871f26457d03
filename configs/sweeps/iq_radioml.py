"""Every raw-I/Q network on 220,000 generated signals in RadioML's style, or on RadioML itself.

    python launch.py --config=configs/sweeps/iq_radioml.py
    python launch.py --config=configs/sweeps/iq_radioml.py --config.data.path=RML2016.10a_dict.pkl

Either is split 6:2:2 within each class and SNR. It needs an accelerator; `sweeps/iq_reduced` does not.
"""

from ml_collections import ConfigDict

_NETWORKS = {
    "LSTM2": "lstm2",
    "MCLDNN": "mcldnn",
    "PET-CGDNN": "pet_cgdnn",
    "ResNet1d": "resnet1d",
    "IQFormer": "iqformer",
    "LockNet": "locknet",
}


def get_config() -> ConfigDict:
    rows = tuple({"label": label, "config": f"iq/{name}"} for label, name in _NETWORKS.items())
    return ConfigDict({"sweep": {"title": "Raw-I/Q networks", "rows": rows, "seeds": 3}})
