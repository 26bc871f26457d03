"""Reads a config file and applies `--config.a.b=value` overrides. `ConfigDict` goes no further than here."""

import ast
import inspect
import re
import runpy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from radmod_jax.errors import RadmodError, require
from radmod_jax.parts import check_choice

_PACKAGE = Path(__file__).parent.parent
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
"""The built-in configs: inside the wheel, or beside the package in a checkout."""

_PREFIX = "--config."
_SHARED_BY_PARTS = {"size"}
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def locate(config: str) -> Path:
    """The file that a path or a built-in config's name stands for."""
    if config.endswith(".py"):
        require(Path(config).is_file(), f"{config}: no such file")
        return Path(config)
    names = (path.relative_to(CONFIGS).with_suffix("").as_posix() for path in CONFIGS.rglob("*.py"))
    check_choice(config, names, "config")
    return CONFIGS / f"{config}.py"


def get_config(config: str, *given: Any, **arguments: Any) -> Any:
    """The `ConfigDict` of a config file or a built-in config, for another config to build on."""
    path = locate(config)
    namespace = runpy.run_path(str(path))
    require("get_config" in namespace, f"{path}: a config file must define get_config()")
    try:
        inspect.signature(namespace["get_config"]).bind(*given, **arguments)
    except TypeError as error:
        raise RadmodError(
            f"{path}: get_config() does not take that ({error}); write FILE.py[:ARGUMENT]"
        ) from None
    return namespace["get_config"](*given, **arguments)


def split_argument(config: str) -> tuple[str, list[str]]:
    """`file.py:text` passes that text to `get_config`, as it does for `ml_collections.config_flags`."""
    parts = re.fullmatch(r"(.*?\.py|[^:]*):(.*)", config) if not Path(config).is_file() else None
    return (parts[1], [parts[2]]) if parts else (config, [])


def run_name(config: str) -> str:
    name, argument = split_argument(config)
    return re.sub(r"[^\w.+-]+", "_", "-".join([Path(name).stem, *argument]))


def read(config: str, flags: Sequence[str] = ()) -> dict[str, Any]:
    """A config as plain dictionaries, with the overrides in `flags`."""
    config, argument = split_argument(config)
    found = get_config(config, *argument)
    require(
        isinstance(found, dict) or hasattr(found, "to_dict"),
        f"{config}: get_config() must return a ConfigDict or a dictionary, not {type(found).__name__}",
    )
    fields = found if isinstance(found, dict) else found.to_dict()
    return overridden(fields, parse_overrides(flags))


def parse_overrides(flags: Sequence[str]) -> dict[str, Any]:
    """Dotted fields and their values. A value is a Python literal, or else plain text."""
    overrides, remaining = {}, iter(flags)
    for flag in remaining:
        require(flag.startswith(_PREFIX), f"unknown argument {flag!r}: an override is --config.FIELD=VALUE")
        field, equals, text = flag.removeprefix(_PREFIX).partition("=")
        value = text if equals else next(remaining, None)
        if value is None:
            raise RadmodError(f"{flag} has no value: write {flag}=VALUE")
        try:
            overrides[field] = _WORDS[value.lower()] if value.lower() in _WORDS else ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError):
            overrides[field] = value
    return overrides


def overridden(fields: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A copy with dotted fields set. Naming another part drops the old one's fields, all but its size."""
    result = dict(fields)
    # Outer fields go first, and a part's name before its other fields, or they would undo the rest.
    for field in sorted(overrides, key=lambda field: (field.count("."), not field.endswith(".name"))):
        result = _with(result, field.split("."), overrides[field], field)
    return result


def _with(fields: Any, path: list[str], value: Any, field: str) -> dict[str, Any]:
    require(isinstance(fields, Mapping), f"cannot set config.{field}: {fields!r} has no fields")
    first, *rest = path
    if rest:
        return {**fields, first: _with(fields.get(first, {}), rest, value, field)}
    if first == "name" and value != fields.get("name"):
        return {"name": value} | {kept: fields[kept] for kept in fields.keys() & _SHARED_BY_PARTS}
    return {**fields, first: value}


def dotted(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested fields as overrides."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        flat |= dotted(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat
