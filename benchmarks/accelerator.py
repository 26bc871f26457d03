"""Checks this machine's accelerator against its CPU, times it beside PyTorch, and writes one file to send us.

    python -m benchmarks.accelerator [checks SL-CL seeds choi_williams SRM CMM] [--out FILE.md] [--minutes M]

The file is rewritten after each result, and holds no host name or path. A CPU runs smaller sizes.
"""

import argparse
import io
import json
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, redirect_stdout, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import jax

import radmod_jax as rm
from benchmarks import agreement, contest, pipelines
from benchmarks.contest import Contender, Entry, Result
from benchmarks.pipelines import Plan, Results
from benchmarks.timing import NOT_MEASURED, hardware, print_table, ratio
from radmod_jax.atomic import SEAL, Output
from radmod_jax.xla.huge_pages import restart_with_huge_pages

ROWS = ("checks", "SL-CL", "seeds", "choi_williams", "SRM", "CMM")
_HEADING = "# radmod on one machine"
_FILE = Output("a benchmark's result", lambda path: path.read_bytes().startswith(_HEADING.encode()))
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "torch", "triton", "libtpu")
_CORES_EACH, _GB_EACH, _MOST_PLACES = 2, 8, 8  # for contenders that compile side by side


def machine() -> Iterator[Entry]:
    """Asked in a process of its own, as a TPU serves only one."""
    memory = jax.devices()[0].memory_stats() or {}
    facts = {
        "backend": jax.default_backend(),
        "hardware": hardware(),
        "gb": memory.get("bytes_limit", 0) / 1e9,
    }
    facts["versions"] = {"radmod": rm.__version__, "Python": sys.version.split()[0]}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            facts["versions"][name] = version(name)
    with suppress(OSError, subprocess.SubprocessError):
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        facts["versions"]["driver"] = subprocess.check_output(query, text=True, timeout=20).partition("\n")[0]
    yield Entry("machine", None, facts=facts.copy)


def places_on(facts: Result) -> int:
    if facts["backend"] != "gpu":
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores // _CORES_EACH, int(facts["gb"] / _GB_EACH), _MOST_PLACES))


def target_rows(results: Results, plan: Plan) -> Iterator[list[object]]:
    """A range is judged by its lower end. A CPU has no targets."""

    def over(pairs: list[tuple[float | None, float | None]], must: float, goal: float) -> list[object]:
        if not (pairs and all(map(all, pairs))):
            return [NOT_MEASURED, f"{must}×", f"{goal}×", ""]
        pairs = sorted(pairs, key=lambda pair: pair[0] / pair[1])
        text = " to ".join(dict.fromkeys(ratio(*pairs[end]) for end in (0, -1)))
        return [
            text,
            f"{must}×",
            f"{goal}×",
            verdict(*(pairs[0][0] >= x * pairs[0][1] for x in (must, goal))),
        ]

    def verdict(must: bool, goal: bool) -> str:
        return "" if plan.backend == "cpu" else "goal" if goal else "must" if must else "**neither**"

    def rate(name: str) -> float | None:
        return results[name].get("rate")

    def best(method: str) -> float | None:
        return max(filter(None, (rate(f"{method} {mode}") for mode in plan.modes(method))), default=None)

    peer, in_turn = "`torch.compile` with CUDA graphs" if plan.backend != "cpu" else "PyTorch", best("SL-CL")
    side_by_side = in_turn if plan.backend == "cpu" else rate("seeds side by side")
    ten = max(in_turn, side_by_side) if in_turn and side_by_side else None
    images = [(rate(f"{case} radmod"), rate(f"{case} FFT")) for case in plan.images]
    yield [f"One SL-CL run, over {peer}", *over([(rate("SL-CL radmod"), in_turn)], 1.5, 2)]
    yield ["Ten seeds of it, over PyTorch's faster way", *over([(rate("seeds radmod"), ten)], 3, 6)]
    yield [
        f"SRM and CMM, over {peer}",
        *over([(rate(f"{m} radmod"), best(m)) for m in ("SRM", "CMM")], 1.1, 1.5),
    ]
    yield ["Choi–Williams, over the FFT algorithm in PyTorch", *over(images, 4, 10)]
    cold = results["SL-CL cold"].get("ready")
    measured, met = (f"{cold:.0f} s", verdict(cold <= 60, cold <= 20)) if cold else (None, "")
    yield ["From an empty compilation cache to the first SL-CL step", measured, "60 s", "20 s", met]


def check_rows(results: Results, checks: dict[str, agreement.Check]) -> Iterator[list[object]]:
    for name, check in checks.items():
        result = results[name]
        verdict = {True: "agrees", False: "**differs**"}.get(result.get("agrees"), NOT_MEASURED)
        errors = (f"{result[key]:.1e}" if key in result else "" for key in ("error", "largest"))
        yield [name, verdict, *errors, f"{check.tolerance:g}"]


def page(results: Results, plan: Plan, checks: dict[str, agreement.Check], state: str) -> str:
    facts = results["machine"]
    with redirect_stdout(io.StringIO()) as text:
        versions = ", ".join(f"{name} {number}" for name, number in facts["versions"].items())
        print(f"{_HEADING}\n\n{facts['hardware']}.\n{versions}.\n\n{state}\n\n## Targets\n")
        if plan.backend == "cpu":
            print("JAX found no accelerator, so the targets are not measured. These are a CPU's figures, at")
            print("smaller sizes, and its checks are against its own unoptimised code.\n")
        print_table(("", "Measured", "Must", "Goal", "Meets"), target_rows(results, plan))
        if missing := [
            (name, each[why])
            for name, each in results.items()
            for why in ("lacking", "failed")
            if why in each
        ]:
            print_table(("Not measured", "Why"), missing)
        print("## Timings\n")
        pipelines.print_tables(results, plan)
        if checks:
            print("## Against the CPU\n")
            print_table(("Check", "Result", "Error", "Largest", "Tolerance"), check_rows(results, checks))
    return text.getvalue()


def save(path: Path, text: str, results: Results) -> None:
    numbers = ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in results.items() if each)
    with _FILE.replacing(path) as draft:
        draft.write_text(f"{text}## As JSON\n\n```json\n{{\n{numbers}\n}}\n```\n\n<!-- {SEAL} -->\n", "utf-8")


def measure(rows: list[str], out: Path, seconds: float, places: int | None) -> Results:
    began, arrays = time.monotonic(), defaultdict(dict)
    results = defaultdict(dict, contest.run([Contender("probe", machine)], seconds))
    if not results["machine"]:
        raise rm.RadmodError("JAX could not start on this machine; see the error above, and BUILD.md")
    backend, places = results["machine"]["backend"], places or places_on(results["machine"])
    plan = Plan.of(backend, rows, reduced=backend == "cpu")
    checks = agreement.checks() if "checks" in rows else {}
    # The first step is timed on a quiet machine, and then the checks come first.
    field = sorted(
        agreement.contenders([*checks], backend) + pipelines.contenders(plan),
        key=lambda each: -each.head_start,
    )
    company = f" Up to {places} programs compiled at once, which slows first calls." * (places > 1)

    def report(state: str) -> str:
        save(
            out,
            text := page(results, plan, checks, f"{state} {time.monotonic() - began:.0f} s.{company}"),
            results,
        )
        return text

    ending = "Stopped after"
    try:
        report(ending)
        with closing(contest.run(field, seconds - (time.monotonic() - began), places)) as outcomes:
            for name, result in outcomes:
                if check := next(
                    (each for each in checks if name in (f"{each} here", f"{each} on the CPU")), None
                ):
                    arrays[name], name = result, check
                    both = arrays[f"{check} here"], arrays[f"{check} on the CPU"]
                    result = agreement.compared(*both, checks[check].tolerance)
                results[name] = result
                if result:
                    print(f"{time.monotonic() - began:4.0f} s  {name}: {_briefly(result)}", file=sys.stderr)
                report(ending)
        late = time.monotonic() - began >= seconds
        ending = "Out of time (name fewer rows, or raise `--minutes`) after" if late else "Finished in"
    except KeyboardInterrupt:
        results["machine"]["stopped"] = True
    print(report(ending))
    return results


def _briefly(result: Result) -> str:
    return ", ".join(
        f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}"
        for key, value in result.items()
    )


def main() -> None:
    restart_with_huge_pages()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("rows", nargs="*", default=ROWS, help="all by default")
    parser.add_argument("--out", type=Path, default=time.strftime("radmod-benchmark-%Y%m%d-%H%M%S.md"))
    parser.add_argument("--minutes", type=float, default=9.5, help="until it stops with what it has")
    parser.add_argument(
        "--at-once", type=int, help="programs that compile together; by default, as many as fit"
    )
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)!r}: choose from {', '.join(ROWS)}")
    if not (0.25 <= options.minutes < 1e4 and (options.at_once is None or options.at_once > 0)):
        parser.error("--minutes must be 0.25 or more, and --at-once 1 or more")

    jax.config.update("jax_platforms", "cpu")  # for this process only, which must leave the device free
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is not signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)
    try:
        _FILE.check(options.out)
        results = measure(options.rows, options.out, 60 * options.minutes, options.at_once)
    except (rm.RadmodError, OSError) as error:
        sys.exit(str(error))
    print(f"To tell us how radmod does on this machine, send {options.out}", file=sys.stderr)
    sys.exit(
        any(each.get("agrees") is False or each.keys() & {"failed", "stopped"} for each in results.values())
    )


if __name__ == "__main__":
    main()
