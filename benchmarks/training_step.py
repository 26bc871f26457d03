"""Times a backbone's training step (forward, backward, Adam) beside torchvision's.

    python -m benchmarks.training_step [BACKBONE...] [--size 64] [--batch 64] [--compile]

radmod gets huge pages, as under its command. PyTorch runs channels-last with fused Adam, in a process whose
allocator has huge pages and also keeps all freed memory. The ratio is at equal precision: float32 on a CPU,
where PyTorch's bfloat16 rate is shown too, and bfloat16 on a GPU. Needs torchvision.
"""

import argparse
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leaves GPU memory for PyTorch

import jax
import numpy as np
import optax
import torch
import torchvision

from benchmarks.timing import PYTORCH_ALLOCATOR, Timing, hardware, median_seconds, once, print_table, ratio
from radmod_jax import models, pretrained
from radmod_jax.xla.huge_pages import restart_with_huge_pages

CLASSES = 12
LEARNING_RATE = 1e-4
WARM_UP_STEPS = 3  # a heap that keeps its memory grows for a few steps

Step = Callable[[], object]


def radmod_step(name: str, images: np.ndarray, labels: np.ndarray, dtype: str) -> Step:
    net, optimiser = models.create(name, CLASSES, dtype=dtype), optax.adam(LEARNING_RATE)
    tensors = torchvision.models.get_model(name, num_classes=CLASSES).state_dict()
    shapes = jax.eval_shape(net.init, jax.random.key(0), images)
    others = pretrained.from_torch_names({key: x.numpy() for key, x in tensors.items()}, shapes)
    params = others.pop("params")
    state = jax.device_put((params, others, jax.jit(optimiser.init)(params), jax.random.key(0)))
    batch = jax.device_put((images, labels))

    @partial(jax.jit, donate_argnums=0)
    def update(state, images, labels):
        params, others, moments, key = state
        key, dropout = jax.random.split(key)

        def loss(params):
            variables, rngs = {"params": params, **others}, {"dropout": dropout}
            logits, changed = net.apply(variables, images, train=True, mutable="batch_stats", rngs=rngs)
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), changed

        grads, others = jax.grad(loss, has_aux=True)(params)
        changes, moments = optimiser.update(grads, moments)
        return optax.apply_updates(params, changes), others, moments, key

    def step():
        nonlocal state
        state = update(state, *batch)
        return state[-1]

    return step


def torch_step(name: str, images: np.ndarray, labels: np.ndarray, dtype: str, compiled: bool = False) -> Step:
    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.get_model(name, num_classes=CLASSES)
    model = model.to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)
    forward = torch.compile(model) if compiled else model
    inputs = torch.tensor(images, device=device).permute(0, 3, 1, 2)
    targets = torch.tensor(labels, device=device)

    def step():
        optimiser.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16"):
            loss = torch.nn.functional.cross_entropy(forward(inputs), targets)
        loss.backward()
        optimiser.step()
        if device == "cuda":
            torch.cuda.synchronize()

    return step


def timing(build: Callable[[], Step], batch: int, seconds: float) -> Timing:
    step = build()
    first_call, *_ = [once(step) for _ in range(WARM_UP_STEPS)]
    return Timing(batch / median_seconds(step, seconds, calls=5), first_call)


def peer_rate(build: Callable[[], Step], batch: int, seconds: float) -> float:
    """Times in a new process, since glibc reads its settings only at the start."""
    with (
        mock.patch.dict(os.environ, GLIBC_TUNABLES=PYTORCH_ALLOCATOR),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(timing, build, batch, seconds).result().rate


def compare(backbones: list[str], size: int, batch: int, compiled: bool, seconds: float) -> None:
    rng = np.random.default_rng(0)
    data = rng.standard_normal((batch, size, size, 3), np.float32), rng.integers(CLASSES, size=batch)
    dtype = "float32" if jax.default_backend() == "cpu" else "bfloat16"
    peers = {f"PyTorch {dtype}": partial(torch_step, dtype=dtype)}
    if compiled:
        peers[f"torch.compile {dtype}"] = partial(torch_step, dtype=dtype, compiled=True)
    if dtype == "float32":
        peers["PyTorch bfloat16"] = partial(torch_step, dtype="bfloat16")

    def rows() -> Iterator[list[object]]:
        for name in backbones:
            ours = timing(partial(radmod_step, name, *data, dtype), batch, seconds)
            rates = [peer_rate(partial(peer, name, *data), batch, seconds) for peer in peers.values()]
            cells = [cell for rate in rates for cell in (rate, ratio(ours.rate, rate))]
            yield [name, ours.rate, ours.first_call, *cells]

    print(
        f"Training images a second, {size}×{size}, batch {batch}: {hardware()}, PyTorch {torch.__version__}\n"
    )
    header = ["Backbone", f"radmod {dtype}", "Compile (s)", *(x for peer in peers for x in (peer, "Ratio"))]
    print_table(header, rows())


def main() -> None:
    restart_with_huge_pages()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backbones", nargs="*", default=["resnet18", "resnet50", "mobilenet_v2"])
    parser.add_argument("--size", type=int, default=64, help="pixels a side")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--compile", action="store_true", help="time torch.compile too")
    parser.add_argument("--seconds", type=float, default=6.0, help="how long to time each step")
    args = parser.parse_args()
    compare(args.backbones, args.size, args.batch, args.compile, args.seconds)


if __name__ == "__main__":
    main()
