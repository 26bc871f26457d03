"""Builds typed objects from the plain dictionaries in configs and model folders."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from radmod_jax.errors import RadmodError, require

T = TypeVar("T")

Part = dict[str, Any]
"""A part by name with its fields, such as `{"name": "choi_williams", "size": 64}`."""

Table = Mapping[str, Callable[..., Any]]
"""Names, each with the class or function that builds that part."""


def check_choice(name: object, choices: Iterable[str], what: str) -> None:
    """Refuses a `name` that is not among `choices`, and suggests the nearest."""
    known = sorted(choices)
    if name not in known:
        by_lower_case = {choice.lower(): choice for choice in known}
        nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
        hint = f"did you mean {by_lower_case[nearest[0]]!r}? " if nearest else ""
        raise RadmodError(f"unknown {what} {name!r}: {hint}The choices are {', '.join(known) or 'none'}")


def construct(factory: Callable[..., T], fields: Mapping[str, Any], where: str) -> T:
    """Calls `factory` with `fields` converted to its annotated types. Errors name `where`."""
    require(isinstance(fields, Mapping), f"{where} = {fields!r} must have fields: set {where}.FIELD")
    parameters = _parameters(factory)
    converted = {}
    for field, value in fields.items():
        check_choice(field, parameters, f"field of {where}")
        wanted = parameters[field].annotation
        try:
            converted[field] = msgspec.convert(value, Any if wanted is inspect.Parameter.empty else wanted)
        except msgspec.ValidationError as error:
            if get_origin(wanted) is Literal:
                check_choice(value, map(str, get_args(wanted)), f"{where}.{field}")
            remedy = _remedy(f"{where}.{field}", value, str(error))
            raise RadmodError(f"{where}.{field} = {value!r}: {error}{remedy}") from None
    for field, parameter in parameters.items():
        require(field in fields or parameter.default is not parameter.empty, f"{where}.{field} must be set")
    try:
        return factory(**converted)
    except RadmodError as error:
        raise RadmodError(f"{where}: {error}") from None


def _remedy(field: str, value: Any, cause: str) -> str:
    """For text where a part or a tuple belongs, as an override on a command line often is."""
    if isinstance(value, str) and cause.startswith("Expected `object"):
        return f"; to pick a part, set {field}.name={value}"
    if isinstance(value, str) and cause.startswith("Expected `array"):
        return "; write a Python tuple in quotes, such as \"('a','b')\" or \"(0,5)\""
    return ""


def build(table: Table, part: Mapping[str, Any], where: str) -> Any:
    """Builds the entry of `table` that `part["name"]` picks, from the part's other fields."""
    fields = dict(part)
    name = fields.pop("name", None)
    check_choice(name, table, f"{where}.name")
    return construct(table[name], fields, where)


def resolve(table: Table, part: Mapping[str, Any], where: str) -> Part:
    """`part` with every default written out, so that what is stored outlives a change of defaults."""
    build(table, part, where)
    defaults = {
        field: parameter.default
        for field, parameter in _parameters(table[part["name"]]).items()
        if isinstance(parameter.default, bool | int | float | str | tuple | None)
    }
    return msgspec.json.decode(msgspec.json.encode(defaults | dict(part)))


def _parameters(factory: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    flax_own = ("parent", "name")
    parameters = inspect.signature(factory).parameters
    return {field: parameter for field, parameter in parameters.items() if field not in flax_own}
