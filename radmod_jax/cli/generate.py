"""`radmod generate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from radmod_jax import __version__
from radmod_jax.cli import compile_cache, options
from radmod_jax.cli.printing import literal
from radmod_jax.cli.synthetic import named_set


def generate(
    context: Context,
    name: Annotated[
        str, Argument(metavar="SET", help="radar, sig1024, sig1024_2, ofdm, radioml_style or scenes.")
    ],
    out: Annotated[Path, Option(help="A .npz or .sigmf file, or a folder.")],
    format: Annotated[
        Literal["sigmf", "numpy", "tfds"] | None, Option(help="By default, numpy for a .npz and else sigmf.")
    ] = None,
    snr_db: options.SnrDb = None,
    per_class: Annotated[int, Option(min=1, help="Signals for each class and SNR, or scenes.")] = 10,
    split: Annotated[
        Literal["train", "validation", "test"], Option(help="Splits share no signal.")
    ] = "train",
    seed: options.Seed = 0,
) -> None:
    """Write a signal set as SigMF, NumPy or TFDS.

    Change its ranges as in a config, with --config.data.signals.FIELD=VALUE.
    """
    from radmod_jax import data
    from radmod_jax.cli import scenes
    from radmod_jax.progress import progress_bar

    compile_cache.enable()
    if name in scenes.SCENE_SETS:
        scenes.generate_scenes(name, out, format, snr_db, per_class, split, seed, context.args)
        return
    source = named_set(name, snr_db, per_class, split, seed, context.args)
    with progress_bar("generate", source.size or 0) as advance:
        data.write(source, out, format, made={"radmod_version": __version__}, progress=advance)
    print(f"Wrote {source.size} signals to {literal(out)}")
