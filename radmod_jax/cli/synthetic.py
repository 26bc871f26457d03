"""A named signal set, as `generate` and `evaluate` take it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from radmod_jax.errors import RadmodError

if TYPE_CHECKING:
    from radmod_jax.data.synthetic import Split, SyntheticSource
    from radmod_jax.parts import Table


def parse_snr(text: str) -> dict[str, Any]:
    """`DB`, `LOW:HIGH` or `LOW:HIGH:STEP`, as fields of a config's `data`."""
    try:
        numbers = [float(number) for number in text.split(":")]
    except ValueError:
        numbers = []
    match numbers:
        case [level]:
            return {"snr_db": level}
        case [low, high]:
            return {"snr_db": (low, high)}
        case [low, high, step]:
            return {"snr_db": (low, high), "snr_step": step}
    raise RadmodError(f"--snr-db {text}: write one SNR, LOW:HIGH or LOW:HIGH:STEP, such as -10:10:5")


def named_set(
    name: str,
    snr_db: str | None,
    per_class: int,
    split: "Split",
    seed: int,
    flags: Sequence[str],
    parts: "Table | None" = None,
) -> "SyntheticSource":
    """`flags` override the set's fields as in a config, such as `--config.data.signals.carrier=(0,0.1)`."""
    from radmod_jax.experiments.config_file import overridden, parse_overrides
    from radmod_jax.experiments.datasets import Data
    from radmod_jax.parts import check_choice, construct
    from radmod_jax.waveforms import SETS

    check_choice(name, {**SETS, **(parts or {})}, "signal set")
    papers_snrs = {"radar": "-5:5:1", "radioml_style": "-20:18"}.get(name, "-20:30")
    fields = {"signals": {"name": name}, f"{split}_per_class": per_class, **parse_snr(snr_db or papers_snrs)}
    config = overridden({"data": fields}, parse_overrides(flags))
    for section in config:
        check_choice(section, ["data"], "config section")
    return construct(Data, config["data"], "data").synthetic(split, seed, parts or {})
