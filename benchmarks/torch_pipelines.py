"""The papers' training steps in PyTorch, from waveform to update, with everything on the device."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks import torch_signals, transform_peers
from radmod_jax.transforms.rows import row_layout

CLASSES, PULSES, FRAMES = 12, 600, 2400
_DEPTHS = {"resnet18": (2, 2, 2, 2), "resnet50": (3, 4, 6, 3)}

Step = Callable[[], Tensor]


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            shapes = (inputs, width, 1), (width, width, 3, stride), (width, self.outputs, 1)
        else:
            shapes = (inputs, width, 3, stride), (width, width, 3)
        self.body = nn.Sequential(*[layer for shape in shapes for layer in convolution(*shape)][:-1])
        is_same = stride == 1 and inputs == self.outputs
        self.shortcut = nn.Identity() if is_same else convolution(inputs, self.outputs, 1, stride)[:-1]

    def forward(self, maps: Tensor) -> Tensor:
        return self.body(maps).add_(self.shortcut(maps)).relu_()


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    kernel = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(kernel, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def resnet(name: str, outputs: int) -> nn.Sequential:
    """In torchvision's layout, so that PyTorch is the only thing to install."""
    layers, width = [convolution(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate(_DEPTHS[name]):
        for place in range(depth):
            layers.append(Block(width, 64 << stage, 2 if stage and not place else 1, name == "resnet50"))
            width = layers[-1].outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, outputs))


def standardise(images: Tensor) -> Tensor:
    variance, mean = torch.var_mean(images, (1, 2, 3), correction=0, keepdim=True)
    return (images - mean) * (variance + 1e-8).rsqrt()


def polar_sequences(iq: Tensor) -> Tensor:
    """`[batch, samples, 3]`: amplitude, phase and phase step, each near zero mean and unit spread."""
    power, phase = iq.square().sum(-1), torch.atan2(iq[..., 1], iq[..., 0])
    amplitude = (power / power.mean(-1, keepdim=True)).sqrt()
    step = functional.pad(math.pi - (math.pi - phase.diff()) % (2 * math.pi), (0, 1))
    return torch.stack([(amplitude - 0.93) / 0.35, phase / 1.8, step / 1.3], -1)


class Rearrangement(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        hop, _ = row_layout(1024, size)
        self.index = nn.Buffer((hop * torch.arange(size)[:, None] + torch.arange(size)) % 1024)

    def forward(self, iq: Tensor) -> Tensor:
        return polar_sequences(iq)[:, self.index].permute(0, 3, 1, 2)


class ConvolutionMapping(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.kernels = nn.Linear(7, size)
        positions = torch.arange(size * -(-1024 // size)).view(size, -1, 1)
        self.index = nn.Buffer((positions + torch.arange(7)) % 1024)

    def forward(self, iq: Tensor) -> Tensor:
        return standardise(self.kernels(polar_sequences(iq).mT[:, :, self.index]).max(3).values)


class Classification(nn.Module):
    """SRM or CMM: the loss of a batch of signals."""

    def __init__(self, mapping: nn.Module, backbone: str) -> None:
        super().__init__()
        self.mapping, self.encoder = mapping, resnet(backbone, CLASSES)

    def forward(self, iq: Tensor, labels: Tensor) -> Tensor:
        images = self.mapping(iq).contiguous(memory_format=torch.channels_last)
        return functional.cross_entropy(self.encoder(images), labels)


class Contrast(nn.Module):
    """SL-CL: the supervised contrastive loss of a batch of Choi–Williams images."""

    def __init__(self, backbone: str) -> None:
        super().__init__()
        self.encoder = nn.Sequential(resnet(backbone, 512), nn.ReLU(), nn.Linear(512, 128))

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        images = images.expand(-1, 3, -1, -1)
        z = functional.normalize(self.encoder(images.contiguous(memory_format=torch.channels_last)).float())
        own = torch.eye(len(z), dtype=torch.bool, device=z.device)
        log_probability = (z @ z.T / 0.07).float().masked_fill(own, -1e30).log_softmax(-1)
        positive = (labels[:, None] == labels) & ~own
        positives = positive.sum(-1)
        by_anchor = -torch.where(positive, log_probability, 0).sum(-1) / positives.clamp(min=1)
        return by_anchor.sum() / (positives > 0).sum().clamp(min=1)


def pulses(size: int, device: str) -> tuple[Tensor, Tensor]:
    """SL-CL's training set as images, and its labels. It never changes, so they are made once, like ours."""
    labels = torch.arange(PULSES, device=device) % CLASSES
    iq, _ = torch_signals.RadarPulses().to(device)(labels, torch.zeros(PULSES, device=device))
    library = transform_peers.torch_library(device)
    choi_williams = transform_peers.choi_williams_folded(library, (100, 512), size, upper_half=True)
    images = [*map(choi_williams, torch.view_as_complex(iq.contiguous()).split(100))]
    return standardise(torch.cat(images)[:, None]), labels


def frames(device: str) -> tuple[Tensor, Tensor]:
    """A share of RIT's training set, which would all fit on the device, with its labels."""
    labels, snr_db = (
        torch.arange(FRAMES, device=device) % CLASSES,
        torch.linspace(-20, 30, FRAMES, device=device),
    )
    return torch_signals.Sig1024().to(device)(labels, snr_db)[0], labels


def training_step(method: str, backbone: str, size: int, batch: int, device: str, mode: str) -> Step:
    """Channels-last with fused AdamW, and on a GPU in bfloat16.

    Args:
      mode: "eager"; "compiled", with the compiler's CUDA graphs of the forward and backward passes; or
        "captured", which is compiled without them, for `captured` to make one graph of the whole step.
    """
    torch.backends.cudnn.benchmark = True
    if method == "SL-CL":
        (inputs, labels), model = pulses(size, device), Contrast(backbone)
    else:
        mapping = {"SRM": Rearrangement, "CMM": ConvolutionMapping}[method](size)
        (inputs, labels), model = frames(device), Classification(mapping, backbone)
    model = model.to(device, memory_format=torch.channels_last)
    decay = 0.05 * (method == "SL-CL")
    optimiser = torch.optim.AdamW(
        model.parameters(), 1e-3, weight_decay=decay, fused=True, capturable=mode == "captured"
    )
    if mode != "eager":
        model = torch.compile(model, mode="reduce-overhead" if mode == "compiled" else "default")

    def step() -> Tensor:
        if mode == "compiled":
            torch.compiler.cudagraph_mark_step_begin()
        optimiser.zero_grad()  # to None, so that a graph gets gradients of its own
        rows = torch.randint(len(labels), (batch,), device=device)
        # A graph must make its own bfloat16 copies of the weights.
        with torch.autocast(device, torch.bfloat16, enabled=device == "cuda", cache_enabled=False):
            loss = model(inputs.index_select(0, rows), labels.index_select(0, rows))
        loss.backward()
        optimiser.step()
        return loss.detach()

    return step


def captured(step: Step) -> Step:
    """One CUDA graph of `step`. It has a stream of its own, so that several run side by side."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # compiling, tuning and making the optimiser's state cannot be captured
            step()
    with torch.cuda.graph(graph, stream=stream):
        loss = step()

    def replay() -> Tensor:
        with torch.cuda.stream(stream):
            graph.replay()
        return loss

    replay.owner = step  # the graph holds the addresses of its weights and data, but does not keep them
    return replay
