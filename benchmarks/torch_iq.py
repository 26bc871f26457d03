"""The raw-I/Q baselines in PyTorch's own layers, built from radmod's weights so that outputs can be compared.

Each maps the tensors that `prepare` makes of `float32[batch, samples, 2]` to the encoder's features.
"""

import numpy as np
import torch
from scipy import signal
from torch import Tensor, nn
from torch.nn import functional


def filled(layer: nn.Module, **values: np.ndarray) -> nn.Module:
    for name, value in values.items():
        parameter = getattr(layer, name)
        parameter.data = torch.tensor(np.array(value, np.float32)).reshape(parameter.shape).contiguous()
    return layer


def bias_of(weights: dict) -> dict:
    return {"bias": weights["bias"]} if "bias" in weights else {}


def dense(weights: dict) -> nn.Module:
    kernel = weights["kernel"].reshape(weights["kernel"].shape[-2:])
    return filled(nn.Linear(*kernel.shape, "bias" in weights), weight=kernel.T, **bias_of(weights))


def conv(weights: dict, padding: int | str = "same") -> nn.Module:
    taps, channels, features = weights["kernel"].shape
    layer = nn.Conv1d(channels, features, taps, padding=padding, bias="bias" in weights)
    return filled(layer, weight=weights["kernel"].T, **bias_of(weights))


def conv_of_rows(weights: dict, rows: int, padding: int | str = "same") -> nn.Module:
    """From a kernel whose channels are those of `rows` rows, side by side."""
    taps, channels, features = weights["kernel"].shape
    kernel = weights["kernel"].reshape(taps, rows, -1, features).T
    layer = nn.Conv2d(channels // rows, features, (rows, taps), padding=padding)
    return filled(layer, weight=kernel, bias=weights["bias"]).to(memory_format=torch.channels_last)


def norm(weights: dict, kind: type = nn.BatchNorm1d) -> nn.Module:
    return filled(kind(len(weights["scale"])), weight=weights["scale"], bias=weights["bias"])


def recurrent(kind: type, layers: dict[str, dict], **options: object) -> nn.Module:
    """`layers` are by PyTorch's suffixes."""
    first = layers["l0"]
    layer = kind(len(first["kernel"]), len(first["feedback"]), batch_first=True, **options)
    for suffix, weights in layers.items():
        inner = weights.get("inner_bias", np.zeros(0))
        values = {
            "weight_ih": weights["kernel"].T,
            "weight_hh": weights["feedback"].T,
            "bias_ih": weights["bias"],
            "bias_hh": np.pad(inner, (len(weights["bias"]) - len(inner), 0)),
        }
        filled(layer, **{f"{name}_{suffix}": value for name, value in values.items()})
    return layer


class Twin(nn.Module):
    def prepare(self, x: np.ndarray) -> list[Tensor]:
        """What a data loader would hand over."""
        return [torch.tensor(x)]


class LSTM2(Twin):
    def __init__(self, weights: dict) -> None:
        super().__init__()
        self.lstms = recurrent(nn.LSTM, {"l0": weights["lstm0"], "l1": weights["lstm1"]}, num_layers=2)

    def forward(self, x: Tensor) -> Tensor:
        return self.lstms(x)[1][0][-1]


class MCLDNN(LSTM2):
    def __init__(self, weights: dict, dropout: float) -> None:
        super().__init__(weights)
        self.together, self.shared = conv_of_rows(weights["together"], 2), conv_of_rows(weights["shared"], 1)
        self.rails = nn.ModuleList(conv(weights[name], 0) for name in "iq")
        self.merge = conv_of_rows(weights["merge"], 2, 0)
        hidden = [(dense(weights[name]), nn.SELU(), nn.Dropout(dropout)) for name in ("dense0", "dense1")]
        self.hidden = nn.Sequential(*hidden[0], *hidden[1])

    def forward(self, x: Tensor) -> Tensor:
        rows = x.mT[:, None]
        causal = functional.pad(rows, (7, 0))
        apart = torch.stack([layer(causal[:, :, row]) for row, layer in enumerate(self.rails)], 2).relu()
        maps = self.merge(torch.cat([self.together(rows), self.shared(apart)], 1).relu()).relu()
        return self.hidden(super().forward(maps[:, :, 0].mT))


class PETCGDNN(Twin):
    def __init__(self, weights: dict) -> None:
        super().__init__()
        self.phase, self.gru = dense(weights["phase"]), recurrent(nn.GRU, {"l0": weights["gru"]})
        self.convs = nn.Sequential(conv(weights["conv0"], 0), nn.ReLU(), conv(weights["conv1"], 0), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        turned = torch.view_as_complex(x) * torch.exp(-1j * self.phase(x.flatten(1)))
        return self.gru(self.convs(torch.view_as_real(turned).mT).mT)[1][0]


class Shortcut(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class ResNet1d(Twin):
    def __init__(self, weights: dict, dropout: float) -> None:
        super().__init__()

        def unit(name: str) -> nn.Module:
            a, b = ([conv(weights[f"conv{name}{x}"]), norm(weights[f"norm{name}{x}"])] for x in "ab")
            return Shortcut(*a, nn.ReLU(inplace=True), *b)

        self.stacks, self.hidden = nn.Sequential(), nn.Sequential()
        for n in range(6):
            self.stacks.extend([conv(weights[f"entry{n}"]), unit(f"{n}_0"), unit(f"{n}_1"), nn.MaxPool1d(2)])
        for name in ("dense0", "dense1"):
            self.hidden.extend([dense(weights[name]), nn.SELU(), nn.AlphaDropout(dropout)])

    def forward(self, x: Tensor) -> Tensor:
        return self.hidden(self.stacks(x.mT).mT.flatten(1))


def mixer(weights: dict) -> nn.Sequential:
    return nn.Sequential(norm(weights["norm"]), conv(weights["widen"]), nn.GELU(), conv(weights["narrow"]))


class ConvBlock(nn.Module):
    def __init__(self, weights: dict) -> None:
        super().__init__()
        self.filters = filled(nn.Conv1d(64, 64, 3, 1, 1, groups=64, bias=False), weight=weights["kernel"].T)
        self.mixer, self.scale = mixer(weights), nn.Parameter(torch.tensor(weights["scale"])[:, None])

    def forward(self, x: Tensor) -> Tensor:
        return x + self.scale * self.mixer(self.filters(x))


class AttentionBlock(nn.Module):
    def __init__(self, weights: dict) -> None:
        super().__init__()
        self.local, self.mixer = ConvBlock(weights["local"]), Shortcut(*mixer(weights))
        for name in ("query", "key", "weigh", "project", "out"):
            self.add_module(name, dense(weights[name]))

    def forward(self, x: Tensor) -> Tensor:
        x = self.local(x).mT
        query, key = (functional.normalize(layer(x), dim=-1) for layer in (self.query, self.key))
        pooled = functional.normalize(self.weigh(query), dim=1).mT @ query
        return self.mixer((x + self.out(self.project(pooled * key) + query)).mT)


class IQFormer(Twin):
    def __init__(self, weights: dict, dropout: float, depths: tuple[int, ...]) -> None:
        super().__init__()
        rails = {key: np.concatenate([weights[name][key] for name in "iq"], -1) for key in ("kernel", "bias")}
        both = filled(nn.Conv1d(2, 8, 5, padding=2, groups=2), weight=rails["kernel"].T, bias=rails["bias"])
        self.rails = nn.Sequential(norm(weights["input_norm"]), both, norm(weights["rails_norm"]))
        self.spectrum_norm = norm(weights["spectrum_norm"], nn.BatchNorm2d)
        self.bins = nn.Sequential(conv(weights["bins"]), norm(weights["bins_norm"]), nn.ReLU())
        first, second = conv(weights["fuse0"]), conv(weights["fuse1"])
        self.fuse = nn.Sequential(first, norm(weights["fuse_norm"]), nn.GELU(), second, nn.Dropout(dropout))
        ways = {"on": "", "back": "_reverse"}
        layers = {f"l{n}{suffix}": weights[f"{way}{n}"] for n in range(2) for way, suffix in ways.items()}
        self.lstms = recurrent(nn.LSTM, layers, num_layers=2, bidirectional=True, dropout=dropout)
        self.blocks = nn.Sequential()
        for stage, depth in enumerate(depths):
            self.blocks.extend(ConvBlock(weights[f"conv{stage}_{block}"]) for block in range(depth - 1))
            self.blocks.append(AttentionBlock(weights[f"attend{stage}"]))
        self.blocks.append(norm(weights["last_norm"]))

    def prepare(self, x: np.ndarray) -> list[Tensor]:
        spectrum = signal.stft(x[..., 0], 1, "blackman", 31, 30, 128)[2][:, None, :32].real
        return [torch.tensor(array, dtype=torch.float32).contiguous() for array in (x.mT, spectrum)]

    def forward(self, x: Tensor, spectrum: Tensor) -> Tensor:
        fused = self.fuse(torch.cat([self.rails(x), self.bins(self.spectrum_norm(spectrum)[:, 0])], 1))
        return self.blocks(self.lstms(fused.mT)[0].mT.contiguous()).mean(-1)


TWINS = {"lstm2": LSTM2, "mcldnn": MCLDNN, "pet_cgdnn": PETCGDNN, "resnet1d": ResNet1d, "iqformer": IQFormer}
