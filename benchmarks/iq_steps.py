"""Times each raw-I/Q baseline's training step (forward, backward, Adam) beside PyTorch's, in float32.

    python -m benchmarks.iq_steps [NETWORK...] [--batch 128] [--samples 128] [--cpu-time]

Both start from the same weights. "Difference" is the largest between their features, without dropout, over
the largest feature. PyTorch has fused Adam and the allocator that suits it, and gets IQFormer's spectra ready
made. `--cpu-time` counts processor time, for a busy machine: pin the command to one core with it.
"""

import argparse
import inspect
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leaves GPU memory for PyTorch

import jax
import numpy as np
import optax

from benchmarks.timing import PYTORCH_ALLOCATOR, hardware, print_table, ratio
from radmod_jax.models.iq import IQ_ENCODERS
from radmod_jax.xla.huge_pages import restart_with_huge_pages

BASELINES = ("lstm2", "mcldnn", "pet_cgdnn", "resnet1d", "iqformer")
CLASSES = 11
LEARNING_RATE = 1e-4

Step = Callable[[], object]


def starting_weights(name: str, x: np.ndarray) -> tuple[dict, np.ndarray]:
    """Variables with no zeros, so that every one counts in the comparison, and their features of `x`."""
    encoder, rng = IQ_ENCODERS[name](), np.random.default_rng(0)
    encoder = encoder.clone(dropout=0.0) if hasattr(encoder, "dropout") else encoder

    def drawn(path: tuple, like: jax.ShapeDtypeStruct) -> np.ndarray:
        spread = np.prod(like.shape[:-1]) ** -0.5 if like.ndim > 1 else 0.1
        return np.float32(rng.normal(path[-1].key in ("scale", "var"), spread, like.shape))

    shapes = jax.eval_shape(partial(encoder.init, train=False), jax.random.key(0), x)
    variables = jax.tree.map_with_path(drawn, shapes)
    with jax.default_matmul_precision("highest"):
        features, _ = jax.jit(partial(encoder.apply, train=True, mutable="batch_stats"))(variables, x)
    return variables, np.asarray(features)


def radmod_step(name: str, variables: dict, head: np.ndarray, x: np.ndarray, labels: np.ndarray) -> Step:
    encoder, optimiser, others = IQ_ENCODERS[name](), optax.adam(LEARNING_RATE), dict(variables)
    params = others.pop("params"), head
    state = jax.device_put((params, others, jax.jit(optimiser.init)(params), jax.random.key(0)))

    @partial(jax.jit, donate_argnums=0)
    def update(state, x, labels):
        params, others, moments, key = state
        key, dropout = jax.random.split(key)

        def loss(params):
            features, changed = encoder.apply(
                {"params": params[0], **others}, x, True, mutable="batch_stats", rngs={"dropout": dropout}
            )
            return optax.softmax_cross_entropy_with_integer_labels(
                features @ params[1], labels
            ).mean(), changed

        grads, others = jax.grad(loss, has_aux=True)(params)
        changes, moments = optimiser.update(grads, moments)
        return optax.apply_updates(params, changes), others, moments, key

    def step():
        nonlocal state
        state = jax.block_until_ready(update(state, x, labels))

    return step


def torch_trial(
    name: str,
    variables: dict,
    head: np.ndarray,
    x: np.ndarray,
    labels: np.ndarray,
    device: str,
    timer: Callable,
) -> tuple[float, np.ndarray]:
    """The seconds of a step, and the features of the first 8 signals."""
    import torch

    from benchmarks.torch_iq import TWINS, dense

    def twin(**changed: float) -> torch.nn.Module:
        fields = vars(IQ_ENCODERS[name]()) | changed | {"weights": variables["params"]}
        return TWINS[name](*(fields[field] for field in inspect.signature(TWINS[name]).parameters))

    plain, encoder, classify = twin(dropout=0.0), twin().to(device), dense({"kernel": head}).to(device)
    optimiser = torch.optim.Adam([*encoder.parameters(), *classify.parameters()], LEARNING_RATE, fused=True)
    inputs, targets = [each.to(device) for each in encoder.prepare(x)], torch.tensor(labels, device=device)

    def step():
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(classify(encoder(*inputs)), targets).backward()
        optimiser.step()
        if device == "cuda":
            torch.cuda.synchronize()

    return timer(step), plain(*plain.prepare(x[:8])).detach().numpy()


def median_step(step: Step, clock: Callable[[], float], steps: int) -> float:
    """In seconds, after two steps to warm up."""
    ends = [(step(), clock())[1] for _ in range(steps + 2)]
    return float(np.median(np.diff(ends[1:])))


def compare(names: list[str], batch: int, samples: int, timer: Callable[[Step], float]) -> Iterator[list]:
    rng, device = np.random.default_rng(0), "cuda" if jax.default_backend() == "gpu" else "cpu"
    x, labels = rng.standard_normal((batch, samples, 2), np.float32), rng.integers(CLASSES, size=batch)
    with (
        mock.patch.dict(os.environ, GLIBC_TUNABLES=PYTORCH_ALLOCATOR),  # which glibc reads only at the start
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as peer,
    ):
        for name in names:
            variables, features = starting_weights(name, x[:8])
            task = (
                name,
                variables,
                rng.standard_normal((features.shape[1], CLASSES), np.float32) / 10,
                x,
                labels,
            )
            ours = batch / timer(radmod_step(*task))
            seconds, twins = peer.submit(torch_trial, *task, device, timer).result()
            difference = np.abs(features - twins).max() / np.abs(twins).max()
            yield [name, ours, batch / seconds, ratio(ours, batch / seconds), f"{difference:.0e}"]


def main() -> None:
    restart_with_huge_pages()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("networks", nargs="*", default=BASELINES, help=", ".join(BASELINES))
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--samples", type=int, default=128, help="a multiple of 64")
    parser.add_argument("--steps", type=int, default=3, help="how many to time")
    parser.add_argument("--cpu-time", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.networks) - set(BASELINES):
        parser.error(f"there is no baseline {min(unknown)!r}: choose from {', '.join(BASELINES)}")
    clock = time.process_time if args.cpu_time else time.perf_counter
    rows = compare(
        args.networks, args.batch, args.samples, partial(median_step, clock=clock, steps=args.steps)
    )
    print(f"Training signals a second, {args.samples} samples, batch {args.batch}: {hardware()}\n")
    print_table(["Network", "radmod", "PyTorch", "Ratio", "Difference"], rows)


if __name__ == "__main__":
    main()
