"""`radmod compare` and `radmod figures`, which read finished runs."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from radmod_jax.cli import options
from radmod_jax.cli.printing import literal, print_table
from radmod_jax.cli.synthetic import parse_snr
from radmod_jax.errors import require

_RUN = "A run's folder, or one that evaluate --out wrote."


def compare(
    first: Annotated[Path, Argument(help=f"{_RUN} A sweep's cell is compared seed by seed.")],
    second: Annotated[Path, Argument(help="Another, tested on the same signals.")],
    as_json: options.Json = False,
) -> None:
    """Test whether two runs differ in accuracy, by McNemar's exact test on their paired predictions."""
    from radmod_jax.report import predictions

    ours, theirs = (
        {path.parent.name for path in run.glob(f"seed[0-9]*/{predictions.PREDICTIONS}")}
        for run in (first, second)
    )
    require(
        bool(ours) == bool(theirs),
        f"only one of {first} and {second} is a sweep's cell with a finished seed; "
        "to compare a cell with a run, name one of its seedN folders",
    )
    require(ours & theirs or not ours, f"{first} and {second} share no finished seed; name two runs")
    seeds = sorted(ours & theirs, key=lambda name: (len(name), name)) or [""]
    results = {seed: predictions.compare(first / seed, second / seed) for seed in seeds}
    if as_json:
        for seed, result in results.items():
            print(json.dumps({"first": str(first / seed), "second": str(second / seed)} | result))
        return
    print(f"A: {literal(first)}\nB: {literal(second)}\n")
    rows = [
        (
            seed,
            result["count"],
            *(f"{accuracy:.2%}" for accuracy in result["accuracies"]),
            "{:+.2f} ({:+.2f} to {:+.2f})".format(
                *(100 * x for x in (result["difference"], *result["interval"]))
            ),
            *result["only_right"],
            f"{result['p_value']:.2g}" if result["p_value"] else "< 1e-300",
        )
        for seed, result in results.items()
    ]
    print_table(("", "signals", "A", "B", "A - B, points (95%)", "only A right", "only B right", "p"), rows)


def figures(
    run: Annotated[Path, Argument(help=_RUN)],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, figures/ in that folder.")] = None,
    format: Annotated[Literal["pdf", "svg", "png"], Option(help="Of the figures.")] = "pdf",
    snr_db: Annotated[
        str | None,
        Option(
            metavar="DB|LOW:HIGH", help="The SNRs for the confusion matrix, embeddings and classes' table."
        ),
    ] = None,
) -> None:
    """Write a run's figures as PDF, with a t-SNE, and its tables as LaTeX, Markdown and CSV."""
    from radmod_jax.report.paper import write_paper

    require(not run.is_file(), f"{run}: is a file; name the run's folder")
    out = out or run / "figures"
    require(out.is_dir() or not out.exists(), f"{out}: is a file; name a folder")
    levels = parse_snr(snr_db)["snr_db"] if snr_db else None
    names = write_paper(run, out, format, (levels, levels) if isinstance(levels, float) else levels)
    print(f"In {literal(out)}: {' '.join(names)}")
