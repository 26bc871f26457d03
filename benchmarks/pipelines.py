"""The papers' methods beside PyTorch: whole training steps, Choi–Williams, and the time to 89.33%.

    python -m benchmarks.pipelines [SL-CL SRM CMM choi_williams fit] [--together] [--limit SECONDS]

Each result goes to standard error as soon as it is known, and the tables follow.
"""

import argparse
import importlib.util
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the contenders share the GPU

import jax
import numpy as np

import radmod_jax as rm
from benchmarks import contest, peak, transform_peers
from benchmarks.contest import Entry, Results
from benchmarks.timing import NOT_MEASURED, hardware, print_table, ratio
from benchmarks.transforms import noise
from radmod_jax.xla.huge_pages import restart_with_huge_pages

SUPCON_STEPS = 938  # 100 epochs of 600 pulses


class Method(NamedTuple):
    name: str
    config: str
    backbone: str
    size: int
    batch: int


METHODS = (
    Method("SL-CL", "supcon", "resnet50", 64, 64),
    Method("SRM", "rit/srm", "resnet18", 224, 128),
    Method("CMM", "rit/cmm", "resnet18", 224, 128),
)
IMAGES = ((64, 512, 64), (1024, 512, 64), (2048, 256, 32), (256, 2048, 128), (32, 16384, 256))
FFT_PEERS = {"FFT": transform_peers.choi_williams, "folded": transform_peers.choi_williams_folded}


def repeated(call: Callable[[], Any], times: int, wait: Callable[[], Any] = tuple) -> Callable[[], Any]:
    """Several calls and one wait, so that the host runs ahead of an accelerator as it does in training."""

    def calls() -> Any:
        for _ in range(times):
            result = call()
        wait()
        return result

    return calls


def radmod_step(method: Method, repeats: int) -> Iterator[Entry]:
    from radmod_jax.experiments import config_file
    from radmod_jax.experiments.kinds import run_of
    from radmod_jax.models.network import variable_shapes
    from radmod_jax.training import devices, feed

    config = config_file.read(method.config, ["--config.init=scratch"])
    changes = {"encoder.name": method.backbone, "transform.size": method.size}
    changes[f"stages.{config['method'][0]}.batch_size"] = method.batch
    run = run_of(config_file.overridden(config, changes))
    trainer, key, rng = run.trainers[0], np.zeros(2, np.uint32), np.random.default_rng(0)

    def initial(like: Any) -> np.ndarray:  # on the host, which saves compiling the initialiser
        kernel = rng.standard_normal(like.shape, np.float32) * (like.shape[-1] / like.size) ** 0.5
        return kernel if like.ndim > 1 else np.ones(like.shape, np.float32)

    weights = jax.tree.map(initial, dict(variable_shapes(run.network, run.architecture.input.samples)))
    state, numbers = trainer.start(key, devices.replicate(weights)), itertools.count(1)
    order = (feed.batch_indices((0,), step, method.batch, trainer.source.size) for step in itertools.count())
    batches = feed.prefetched(trainer.source.fetch, order)

    def step() -> Any:
        nonlocal state
        state, health = trainer.step(state, next(batches), key, np.int32(next(numbers)))
        return health.loss

    def facts() -> dict[str, float]:
        traced = trainer.step.trace(state, next(batches), key, np.int32(1))
        operations = peak.product_operations(traced.jaxpr) / method.batch
        return {"gb": peak.jax_gb(), "loss": float(step()), "operations": operations}

    yield Entry(f"{method.name} radmod", repeated(step, repeats), repeats * method.batch, facts)


def torch_step(method: Method, repeats: int, device: str, mode: str) -> Iterator[Entry]:
    import torch

    from benchmarks.torch_pipelines import training_step

    step = training_step(method.name, method.backbone, method.size, method.batch, device, mode == "compiled")

    def facts() -> dict[str, float]:
        gb = torch.cuda.max_memory_allocated() / 1e9 if device == "cuda" else peak.process_gb()
        return {"gb": gb, "loss": float(step())}

    steps = repeated(step, repeats, torch.get_device_module(device).synchronize)
    yield Entry(f"{method.name} {mode}", steps, repeats * method.batch, facts)


def radmod_images(cases: list[tuple[int, int, int]], repeats: int) -> Iterator[Entry]:
    for batch, samples, size in cases:
        transform = jax.jit(partial(rm.transforms.choi_williams, size=size))
        call = repeated(partial(transform, jax.device_put(noise(batch, samples))), repeats)
        yield Entry(f"{batch, samples, size} radmod", call, repeats * batch, seconds=0.2)


def torch_images(cases: list[tuple[int, int, int]], repeats: int, device: str) -> Iterator[Entry]:
    import torch

    library, wait = transform_peers.torch_library(device), torch.get_device_module(device).synchronize
    for (batch, samples, size), name in itertools.product(cases, FFT_PEERS):
        call = partial(FFT_PEERS[name](library, (batch, samples), size), library.put(noise(batch, samples)))
        yield Entry(
            f"{batch, samples, size} {name}", repeated(call, repeats, wait), repeats * batch, seconds=0.2
        )


def radmod_fit() -> Iterator[Entry]:
    from benchmarks.few_labels import examples

    signals, names = examples("radar", 0, 50, 0.0)
    fitted = []

    def facts() -> dict[str, float]:
        signals, names = examples("radar", 1, 100, 0.0)
        return {"accuracy": float(np.mean(np.array(fitted[0].predict(signals).labels) == names))}

    yield Entry("fit", lambda: fitted.append(rm.fit(signals, names, base=None)), 1, facts, calls=1)


def products(dtype: str) -> Iterator[Entry]:
    yield peak.product_entry(dtype)


def step_rows(results: Results, methods: list[Method], modes: list[str]) -> Iterator[list[object]]:
    for method, mode in itertools.product(methods, ["radmod", *modes]):
        ours, own = results[f"{method.name} radmod"], results[f"{method.name} {mode}"]
        most = results["products"].get("rate")
        yield [
            f"{method.name}, {method.backbone}, {method.size} px, batch {method.batch}",
            mode if mode == "radmod" else f"PyTorch, {mode}",
            own.get("rate"),
            "" if mode == "radmod" else ratio(ours.get("rate"), own.get("rate")),
            f"{ours['operations'] * own['rate'] / most:.0%}" if ours and own and most else NOT_MEASURED,
            own.get("first_call"),
            own.get("gb"),
        ]


def image_rows(results: Results, cases: list[tuple[int, int, int]]) -> Iterator[list[object]]:
    for case in cases:
        ours = results[f"{case} radmod"]
        ratios = [ratio(ours.get("rate"), results[f"{case} {name}"].get("rate")) for name in FFT_PEERS]
        yield [*case, ours.get("rate"), *ratios, ours.get("first_call")]


def fit_rows(results: Results, modes: list[str]) -> Iterator[list[object]]:
    fit = results["fit"]
    cold, warm = fit["first_call"], 1 / fit["rate"]
    yield [f"`fit(base=None)`, which scores {fit['accuracy']:.1%}", cold, "", warm, ""]
    for mode in modes:
        row: list[object] = [None] * 4
        if step := results[f"SL-CL {mode}"]:
            steps = SUPCON_STEPS * METHODS[0].batch / step["rate"]
            first = steps + step["first_call"]
            row = [first, ratio(first, cold), steps, ratio(steps, warm)]
        yield [f"SL-CL in PyTorch, {mode}: derived, as {SUPCON_STEPS} × the step above", *row]


def main() -> None:
    restart_with_huge_pages()
    everything = [*(method.name for method in METHODS), "choi_williams", "fit"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=everything, help="all by default")
    parser.add_argument("--together", action="store_true", help="compile side by side, on many cores")
    parser.add_argument("--limit", type=float, default=900, help="seconds until a contender is stopped")
    options = parser.parse_args()
    if not set(options.rows) <= set(everything):
        parser.error(f"choose rows from {', '.join(everything)}")

    on_cpu, device = jax.default_backend() == "cpu", {"cpu": "cpu", "gpu": "cuda"}.get(jax.default_backend())
    repeats, dtype, modes = (1, "float32", ["eager"]) if on_cpu else (10, "bfloat16", ["eager", "compiled"])
    methods = [method for method in METHODS if method.name in options.rows]
    cases = list(IMAGES) if "choi_williams" in options.rows else []
    if on_cpu:
        methods = [method._replace(batch=16) if method.size == 224 else method for method in methods]
        cases = [(batch // 16, samples, size) for batch, samples, size in cases]

    contenders = [partial(radmod_step, method, repeats) for method in methods]
    contenders += [partial(products, dtype)] * bool(methods)
    contenders += [partial(radmod_images, cases, repeats)] * bool(cases)
    contenders += [radmod_fit] * ("fit" in options.rows)
    peers = []
    if device and importlib.util.find_spec("torchvision"):
        peers += [partial(torch_step, each, repeats, device, mode) for each in methods for mode in modes]
        peers += [partial(torch_images, cases, repeats, device)] * bool(cases)
    results = defaultdict(dict, contest.run(contenders, options.together, options.limit, peers))

    print(
        f"{hardware()}. Steps in {dtype}." + options.together * " All compiled at the same time.", end="\n\n"
    )
    if methods:
        header = "Step", "In", "Signals/s", "Ours over it", "Of peak", "First call (s)", "Peak GB"
        print_table(header, step_rows(results, methods, modes))
    if cases:
        header = "Batch", "Samples", "Size", "Choi–Williams images/s", "Over PyTorch FFT", "Over folded"
        print_table((*header, "First call (s)"), image_rows(results, cases))
    if results["fit"]:
        header = "First run (s)", "Ours over it", "Once compiled (s)", "Ours over it"
        print_table(("To 89.33% at 0 dB, from 50 pulses a class", *header), fit_rows(results, modes))


if __name__ == "__main__":
    main()
