"""The `radmod` command: arguments and printing only. Commands import what they need when they run."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stderr

import typer

from radmod_jax.cli import classify, evaluate, export, fit, generate, plot, results, train
from radmod_jax.cli.printing import Unbreakable, complain
from radmod_jax.errors import RadmodError

app = typer.Typer(
    help="Names the modulation of radar and radio signals.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}

app.command()(classify.classify)
app.command()(fit.fit)
app.command(context_settings=_TAKES_OVERRIDES)(evaluate.evaluate)
app.command(context_settings=_TAKES_OVERRIDES)(train.train)
app.command(context_settings=_TAKES_OVERRIDES)(generate.generate)
app.command()(results.compare)
app.command()(results.figures)
app.command()(plot.plot)
app.command()(export.export)


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with redirect_stderr(Unbreakable(sys.stderr)):
            app(arguments, prog_name="radmod")
    except (RadmodError, OSError) as error:
        complain(error)
        sys.exit(1)
