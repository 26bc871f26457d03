"""A digest of a user's own part: the code that it runs, and the values and code of theirs that it uses."""

import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def digest(part: Any) -> str:
    """Comments, line numbers, paths and whatever the part does not use leave it unchanged."""
    home = str(getattr(part, "__module__", "")).partition(".")[0]
    seen: dict[int, Any] = {}

    def is_own(module: str) -> bool:
        package, file = module.partition(".")[0], getattr(sys.modules.get(module), "__file__", None) or ""
        is_installed = package != home and re.search("(site|dist)-packages", file)
        return not (is_installed or package == "radmod_jax" or package in sys.stdlib_module_names)

    def described(value: Any, used: frozenset[str] = frozenset()) -> Any:
        value = inspect.unwrap(value) if callable(value) else value
        if isinstance(value, type | FunctionType):
            if id(value) in seen or not is_own(str(value.__module__)):
                return value.__name__
            seen[id(value)] = value
        match value:
            case FunctionType(__code__=code):
                used = _names_in(code)
                scope = {name: value.__globals__[name] for name in sorted(used & value.__globals__.keys())}
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                body = code.replace(
                    co_consts=tuple(None if c is value.__doc__ else c for c in code.co_consts)
                )
                return described([body, scope, cells, value.__defaults__, value.__kwdefaults__], used)
            case CodeType():
                return value.co_code, value.co_names, described(value.co_consts)
            case type():
                return described([value.__bases__, {n: v for n, v in vars(value).items() if _written(n, v)}])
            case ModuleType() if is_own(value.__name__):
                inner = sorted(used & vars(value).keys())
                return [described(vars(value)[name], used - {name}) for name in inner]
            case ModuleType():
                return value.__name__
            case functools.partial():
                return described([value.func, value.args, value.keywords])
            case property(fget=function) | functools.cached_property(func=function):
                return described(function)
            case Mapping():
                return described(list(value.items()), used)
            case list() | tuple():
                return [described(item, used) for item in value]
            case set() | frozenset():
                return sorted(repr(described(item)) for item in value)
            case _ if hasattr(value, "__array__"):
                return hashlib.sha256(np.asarray(value).tobytes()).hexdigest()
            case _ if is_own(type(value).__module__) and id(value) not in seen:
                seen[id(value)] = value
                return described([type(value), getattr(value, "__dict__", None)])
        return re.sub("0x[0-9a-f]+", "", repr(value))

    return hashlib.sha256(repr(described(part)).encode()).hexdigest()


def _names_in(code: CodeType) -> frozenset[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset(code.co_names).union(*inner)


def _written(name: str, member: Any) -> bool:
    """Whether a class's author wrote that member, rather than Python, `dataclasses` or Flax."""
    code = getattr(inspect.unwrap(member), "__code__", None) if callable(member) else None
    return not name.startswith("__") or bool(code and code.co_filename != "<string>")
