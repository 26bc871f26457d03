"""`radmod export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from radmod_jax.cli import compile_cache, options
from radmod_jax.cli.own_parts import load_with, parts_in
from radmod_jax.cli.printing import complain, literal

if TYPE_CHECKING:
    from radmod_jax.inference import Classifier
    from radmod_jax.parts import Table


def export(
    model: Annotated[str, Argument(help="A model's folder, a run's folder, or a bundled model's name.")],
    format: Annotated[str, Option(help="stablehlo, onnx or torch.")],
    out: Annotated[Path, Option(help="The file to write.")],
    samples: Annotated[
        int | None, Option(min=1, help="A longer input, for a model that takes any length.")
    ] = None,
    config: options.Config = None,
) -> None:
    """Write a model as one file that runs without radmod."""
    import jax

    from radmod_jax.export import write
    from radmod_jax.export.check import TOLERANCE

    jax.config.update("jax_platforms", "cpu")  # a run may be training on the accelerator
    compile_cache.enable()
    agreement = write(_load(model, parts_in(config)), format, out, samples)
    print(
        f"Within {TOLERANCE:g} of the model on {agreement.close} of {agreement.signals} signals, "
        f"with the same label on {agreement.same_label}"
    )
    print(f"Export in {literal(out)}")


def _load(model: str, parts: "Table") -> "Classifier":
    from radmod_jax.inference.folder import bundled_names

    run = Path(model)
    if model in bundled_names() or (run / "model").exists() or not (run / "checkpoints").is_dir():
        return load_with(model, parts)
    from radmod_jax.experiments.unfinished import latest_classifier

    classifier = latest_classifier(run, parts)
    reached = classifier.notes["checkpoint"]
    trained = reached["head_trained"]
    caveat = "is not calibrated" if trained else "has an untrained head, so its labels mean nothing"
    complain(f"{model} has not finished: step {reached['step']} of stage {reached['stage']!r} {caveat}")
    return classifier
