"""`radmod train`, which `launch.py` calls too."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Exit, Option

from radmod_jax.cli import compile_cache
from radmod_jax.cli.printing import complain, describe_accuracy, literal
from radmod_jax.errors import RadmodError, require
from radmod_jax.progress import announce


def train(
    context: Context,
    config: Annotated[str, Option(help="FILE.py[:ARGUMENT], or a built-in config, such as quickstart.")],
    workdir: Annotated[Path | None, Option(help="The run's folder. By default, runs/<config name>.")] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="ROW[:VALUE]", help="Run only these cells of a sweep; * matches any text."),
    ] = None,
    worker: Annotated[str, Option(metavar="I/N", help="Run every Nth cell of a sweep, from cell I.")] = "0/1",
    coordinator: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Host 0's address, outside SLURM and TPU pods.")
    ] = None,
    num_hosts: Annotated[
        int | None, Option(min=1, help="With --coordinator: how many processes train.")
    ] = None,
    host_id: Annotated[
        int | None, Option(min=0, help="With --coordinator: this one's number, from 0.")
    ] = None,
) -> None:
    """Train a config or run a sweep, or resume it.

    Override any field with --config.FIELD=VALUE.
    """
    from radmod_jax.experiments import config_file
    from radmod_jax.experiments.idle_overrides import idle_overrides
    from radmod_jax.training import hosts

    share = _share(worker)
    alone = share == (0, 1)
    # Workers that `srun` starts together each train by themselves.
    hosts.connect(coordinator, num_hosts, host_id, detect=alone)
    compile_cache.enable()
    fields = config_file.read(config, context.args)
    require("sweep" in fields or (alone and not only), f"--only and --worker need a sweep, not {config}")
    for warning in idle_overrides(fields, config_file.parse_overrides(context.args)):
        complain(warning)
    workdir = workdir or Path("runs", config_file.run_name(config))

    from radmod_jax.training.loop import Stopped

    try:
        if "sweep" in fields:
            _sweep(fields, workdir, only or (), share)
        else:
            _run(fields, workdir)
    except Stopped as stopped:
        complain(stopped)


def _run(config: dict[str, Any], workdir: Path) -> None:
    from radmod_jax.experiments.kinds import run_of

    if metrics := run_of(config)(workdir):
        print(f"Test accuracy {describe_accuracy(metrics)} on {metrics['count']} signals")
        print(f"Model and report in {literal(workdir)}")


def _sweep(config: dict[str, Any], workdir: Path, only: Sequence[str], share: tuple[int, int]) -> None:
    from radmod_jax.experiments.sweep import Sweep

    table, failures = Sweep(config, workdir)(only, share)
    if table:
        print("\n".join(map(literal, table.splitlines())))
        announce(f"Tables and plots in {workdir}")
    for failure in failures:
        complain(failure)
    if failures:
        raise Exit(1)


def _share(worker: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", worker)
    if not match or int(match[1]) >= int(match[2]):
        raise RadmodError(f"--worker {worker}: write I/N with I from 0 to N-1, such as 0/4")
    return int(match[1]), int(match[2])
