"""The papers' methods beside PyTorch: training steps, ten seeds, Choi–Williams, and the time to 89.33%.

    python -m benchmarks.pipelines [SL-CL seeds choi_williams SRM CMM fit]

It has no limit on its time, and runs one contender after another. `benchmarks.accelerator` is the quick way.
"""

import argparse
import importlib.util
import itertools
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the contenders share the GPU

import jax
import numpy as np

import radmod_jax as rm
from benchmarks import contest, peak, transform_peers
from benchmarks.contest import Contender, Entry, Lacking, Result
from benchmarks.timing import PYTORCH_ALLOCATOR, hardware, print_table, ratio
from benchmarks.transforms import noise
from radmod_jax.xla.huge_pages import restart_with_huge_pages

ROWS = ("SL-CL", "seeds", "choi_williams", "SRM", "CMM", "fit")
SUPCON_STEPS = 938  # 100 epochs of 600 pulses
SEEDS = 10
QUIET_SECONDS = 120  # for the cold compile, after which the others start too
MODES = {
    "eager": "PyTorch, eager",
    "compiled": "`torch.compile`, with its CUDA graphs",
    "captured": "`torch.compile`, in one CUDA graph",
    "side by side": "the same graphs, a stream each",
}

Results = defaultdict[str, Result]


class Method(NamedTuple):
    name: str
    config: str
    backbone: str
    size: int
    batch: int


METHODS = (
    Method("SL-CL", "slcl/scratch", "resnet50", 64, 64),
    Method("SRM", "rit/srm", "resnet18", 224, 128),
    Method("CMM", "rit/cmm", "resnet18", 224, 128),
)
IMAGES = ((64, 512, 64), (1024, 512, 64), (2048, 256, 32), (256, 2048, 128), (32, 16384, 256))
FFT_PEERS = {"FFT": transform_peers.choi_williams, "folded": transform_peers.choi_williams_folded}


class Plan(NamedTuple):
    """What is timed on one kind of device."""

    backend: str
    rows: Sequence[str]
    methods: list[Method]
    images: list[tuple[int, int, int]]

    @classmethod
    def of(cls, backend: str, rows: Sequence[str], reduced: bool = False) -> "Plan":
        rows = [*rows, *["SL-CL"] * bool({"seeds", "fit"} & {*rows})]  # they are set against that step
        methods = [method for method in METHODS if method.name in rows]
        images = list(IMAGES) if "choi_williams" in rows else []
        if backend == "cpu":
            methods = [method._replace(batch=16) if method.size == 224 else method for method in methods]
            images = [(batch // 16, samples, size) for batch, samples, size in images]
        if reduced:
            methods = [method._replace(backbone="resnet18", size=32, batch=16) for method in methods]
        return cls(backend, rows, methods, images)

    def modes(self, method: str) -> list[str]:
        """PyTorch's fastest. Launches set the time of SL-CL's small step, so it is also captured whole."""
        return ["eager"] if self.backend == "cpu" else ["captured"] * (method == "SL-CL") + ["compiled"]

    @property
    def repeats(self) -> int:
        return 1 if self.backend == "cpu" else 30


def repeated(call: Callable[[], Any], times: int, wait: Callable[[], Any] = tuple) -> Callable[[], Any]:
    """Several calls and one wait, so that the host runs ahead of an accelerator as it does in training."""

    def calls() -> Any:
        for _ in range(times):
            result = call()
        wait()
        return result

    return calls


def radmod_steps(name: str, method: Method, seeds: int) -> Iterator[Entry]:
    """The first stage, dispatched as by `launch.py`. Seeds that a sweep would take in turn are timed once."""
    from radmod_jax.experiments import config_file
    from radmod_jax.experiments.kinds import run_of
    from radmod_jax.training.stack import Stack

    config = config_file.read(method.config)
    changes = {"encoder.name": method.backbone, "transform.size": method.size}
    changes[f"stages.{config['method'][0]}.batch_size"] = method.batch
    runs = [run_of(config_file.overridden(config, changes | {"seed": seed})) for seed in range(seeds)]
    width = stack_width(runs[0], seeds) if runs[0].accelerated and seeds > 1 else 1
    with tempfile.TemporaryDirectory() as folder:
        members = [run.trainee(Path(folder, str(run.settings.seed)), tuple).member(0) for run in runs[:width]]
    stack, done, losses = Stack(members, width, runs[0].accelerated), np.zeros(len(members), int), []

    def entry(name: str, dispatches: int, **timing: Any) -> Entry:
        steps = dispatches * stack.steps_at_once

        def advance() -> None:
            nonlocal done
            for dispatch in [*stack.steps(done, done + steps)]:  # the host runs ahead, as in the loop
                losses.append(float(stack.read(*dispatch)[0].loss[-1]))
            done = done + steps

        return Entry(name, advance, len(members) * steps * method.batch, facts, **timing)

    def facts() -> Result:
        return {
            "gb": peak.jax_gb(),
            "loss": losses[-1],
            "steps_at_once": stack.steps_at_once,
            "stacked": len(members),
        }

    if name == "SL-CL":
        yield entry("SL-CL cold", 1, seconds=0, calls=1)
    yield entry(f"{name} radmod", 3)


def stack_width(run: Any, count: int) -> int:
    from radmod_jax.experiments.stacking import even_width
    from radmod_jax.training import memory

    tables = max(memory.table_bytes(trainer, run.shapes) for trainer in run.trainers)
    return even_width(count, memory.most_runs(run.trainers, run.shapes, tables))


def torch_device(backend: str) -> str:
    if backend not in ("cpu", "gpu"):
        raise Lacking("PyTorch is compared only on a CPU or a GPU")
    if not importlib.util.find_spec("torch"):
        raise Lacking("PyTorch is not installed")
    import torch

    if backend == "gpu" and not torch.cuda.is_available():
        raise Lacking("this PyTorch cannot use the GPU")
    return "cpu" if backend == "cpu" else "cuda"


def torch_steps(plan: Plan, method: Method, mode: str) -> Iterator[Entry]:
    device = torch_device(plan.backend)
    import torch

    from benchmarks.torch_pipelines import captured, training_step

    def build() -> Callable[[], Any]:
        step = training_step(method.name, method.backbone, method.size, method.batch, device, mode)
        return captured(step) if mode == "captured" else step

    def facts() -> Result:
        loss = steps[-1]()
        wait()  # it may be on another stream
        gb = torch.cuda.max_memory_allocated() / 1e9 if device == "cuda" else peak.process_gb()
        return {"gb": gb, "loss": float(loss)}

    steps, wait = [build()], torch.get_device_module(device).synchronize
    items = plan.repeats * method.batch
    yield Entry(f"{method.name} {mode}", repeated(steps[0], plan.repeats, wait), items, facts)
    if mode == "captured" and "seeds" in plan.rows:
        steps += [build() for _ in range(SEEDS - 1)]  # they share the compiled code
        all_seeds = repeated(lambda: [step() for step in steps], plan.repeats, wait)
        yield Entry("seeds side by side", all_seeds, SEEDS * items, facts)


def radmod_images(plan: Plan) -> Iterator[Entry]:
    for batch, samples, size in plan.images:
        transform = jax.jit(partial(rm.transforms.choi_williams, size=size))
        call = repeated(partial(transform, jax.device_put(noise(batch, samples))), plan.repeats)
        yield Entry(f"{batch, samples, size} radmod", call, plan.repeats * batch, seconds=0.2)


def torch_images(plan: Plan) -> Iterator[Entry]:
    device = torch_device(plan.backend)
    import torch

    library, wait = transform_peers.torch_library(device), torch.get_device_module(device).synchronize
    for (batch, samples, size), name in itertools.product(plan.images, FFT_PEERS):
        call = partial(FFT_PEERS[name](library, (batch, samples), size), library.put(noise(batch, samples)))
        calls = repeated(call, plan.repeats, wait)
        yield Entry(f"{batch, samples, size} {name}", calls, plan.repeats * batch, seconds=0.2)


def radmod_fit() -> Iterator[Entry]:
    from benchmarks.few_labels import examples

    signals, names = examples("radar", 0, 50, 0.0)
    fitted = []

    def facts() -> dict[str, float]:
        signals, names = examples("radar", 1, 100, 0.0)
        return {"accuracy": float(np.mean(np.array(fitted[0].predict(signals).labels) == names))}

    yield Entry("fit", lambda: fitted.append(rm.fit(signals, names, base=None)), 1, facts, calls=1)


def contenders(plan: Plan) -> list[Contender]:
    """In the order of their worth, in case time runs out. The first starts with nothing compiled."""
    cold = {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    peer = {"GLIBC_TUNABLES": PYTORCH_ALLOCATOR, "JAX_PLATFORMS": "cpu"}
    field, spare = [], []
    for method in plan.methods:
        is_first, name = method.name == "SL-CL", method.name
        field.append(
            Contender(
                f"{name} in radmod", partial(radmod_steps, name, method, 1), cold, QUIET_SECONDS * is_first
            )
        )
        best, *others = (
            Contender(f"{name} in PyTorch, {mode}", partial(torch_steps, plan, method, mode), peer)
            for mode in plan.modes(name)
        )
        field, spare = [*field, best], spare + others
        if is_first and "seeds" in plan.rows:
            field.append(
                Contender("ten seeds in radmod", partial(radmod_steps, "seeds", method, SEEDS), cold)
            )
    if plan.images:
        field.append(Contender("Choi–Williams in radmod", partial(radmod_images, plan), cold))
        field.append(Contender("Choi–Williams in PyTorch", partial(torch_images, plan), peer))
    return field + spare + [Contender("fit in radmod", radmod_fit, cold)] * ("fit" in plan.rows)


def step_rows(results: Results, plan: Plan) -> Iterator[list[object]]:
    cases = [
        (
            f"{each.name}, {each.backbone}, {each.size} px, batch {each.batch}",
            each.name,
            plan.modes(each.name),
        )
        for each in plan.methods
    ]
    cases[1:1] = [("Ten seeds of it", "seeds", ["side by side"] * (plan.backend != "cpu"))] * (
        "seeds" in plan.rows
    )
    for title, name, modes in cases:
        ours = results[f"{name} radmod"]
        yield [title, "radmod", ours.get("rate"), "", ours.get("gb")]
        for mode in modes:
            own = results[f"{name} {mode}"]
            yield [
                title,
                MODES[mode],
                own.get("rate"),
                ratio(ours.get("rate"), own.get("rate")),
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
        yield [f"SL-CL in {MODES[mode]}: derived, as {SUPCON_STEPS} × the step above", *row]


def print_tables(results: Results, plan: Plan) -> None:
    if plan.methods:
        print_table(("Step", "In", "Signals/s", "Ours over it", "Peak GB"), step_rows(results, plan))
    if plan.images:
        header = "Batch", "Samples", "Size", "Choi–Williams images/s", "Over PyTorch FFT", "Over folded"
        print_table((*header, "First call (s)"), image_rows(results, plan.images))
    if "rate" in results["fit"]:
        header = "First run (s)", "Ours over it", "Once compiled (s)", "Ours over it"
        rows = fit_rows(results, plan.modes("SL-CL"))
        print_table(("To 89.33% at 0 dB, from 50 pulses a class", *header), rows)


def main() -> None:
    restart_with_huge_pages()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=ROWS, help="all by default")
    rows = parser.parse_args().rows
    if not set(rows) <= set(ROWS):
        parser.error(f"choose rows from {', '.join(ROWS)}")
    plan = Plan.of(jax.default_backend(), rows)
    results = defaultdict(dict, contest.run(contenders(plan), limit=24 * 3600))
    print(hardware(), end="\n\n")
    print_tables(results, plan)


if __name__ == "__main__":
    main()
