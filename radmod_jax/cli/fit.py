"""`radmod fit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radmod_jax.cli import compile_cache, options
from radmod_jax.cli.printing import describe_accuracy, literal

Labels = Annotated[str | None, Option(help="The array of labels in a MATLAB, HDF5 or .npz file.")]


def fit(
    data: Annotated[
        str, Argument(help="A folder for each class, annotated SigMF, a manifest or a data set.")
    ],
    out: Annotated[Path, Option(help="The model's folder.")],
    base: Annotated[
        str, Option(help="A model whose features may help, auto for the bundled ones, or none.")
    ] = "auto",
    per_class: Annotated[
        int | None, Option(min=2, help="Use at most this many signals of each class.")
    ] = None,
    cut_out: Annotated[
        bool | None,
        Option(
            "--cut-out/--as-recorded",
            help="Cut each signal out as classify does. By default, where labels mark parts of recordings.",
        ),
    ] = None,
    window: options.Window = None,
    format: options.Format = None,
    variable: options.Variable = None,
    labels: Labels = None,
    channel: options.Channel = None,
    seed: options.Seed = 0,
) -> None:
    """Learn your own classes from 5 to 50 labelled signals each."""
    from radmod_jax.classifiers.few_shot import fitting
    from radmod_jax.data import open_labelled
    from radmod_jax.data.captures import holds_captures
    from radmod_jax.inference.folder import check_replaceable
    from radmod_jax.inference.scanning import Search

    check_replaceable(out)
    compile_cache.enable()
    source = open_labelled(data, format=format, variable=variable, labels=labels, channel=channel)
    tried = None if base.lower() == "none" else base
    classifier = fitting.fit(
        source, base=tried, seed=seed, window=window, cut_out=cut_out, per_class=per_class
    )
    classifier.save(out)
    used, listed = sum(classifier.notes["examples"].values()), classifier.notes["labels_used"]
    of_all = f" of the {source.size}" * (listed != source.size)
    pieces = f", cut into {used} examples" * (used != listed)
    print(f"Learned {len(classifier.classes)} classes from {listed}{of_all} signals{pieces}")
    estimate = classifier.notes["cross_validation"]
    print(f"Cross-validated accuracy {describe_accuracy(estimate)}")
    if estimate["ungrouped_classes"]:
        names = literal(", ".join(estimate["ungrouped_classes"]))
        print(f"Each of {names} comes from one recording, so expect less on other recordings")
    if holds_captures(source) and not Search().scans_for(classifier):
        print("It gives one answer for each file; to find several signals in a file, fit with --cut-out")
    print(f"Model in {literal(out)}")
