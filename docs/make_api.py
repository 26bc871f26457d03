"""Writes `api.md` from the signatures and docstrings of the public names: `python docs/make_api.py`.

Signatures are read from the source text, since their reprs differ between versions of Python and JAX.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import radmod_jax as rm
from radmod_jax import data, export, io
from radmod_jax.inference.classifier import Prediction
from radmod_jax.inference.scanning import Detection

PAGE = Path(__file__).with_name("api.md")
WIDTH = 100
INTRODUCTION = """\
# API reference

`python docs/make_api.py` writes this page from the source. Its examples run as tests, after:

```python
import jax
import numpy as np
import radmod_jax as rm
from radmod_jax import data, export
```

Examples that open `capture_433.92M_1000k.cu8` use the file that `examples/make_capture.py` writes."""


def public(module: Any, prefix: str) -> dict[str, Any]:
    members = {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
    return {name: member for name, member in members.items() if not inspect.ismodule(member)}


def sections() -> dict[str, dict[str, Any]]:
    return {
        "Classifying and fitting": public(rm, "rm"),
        "Results": {each.__name__: each for each in (Prediction, Detection, io.Recording, io.Annotation)},
        "Waveforms": public(rm.waveforms, "rm.waveforms"),
        "Transforms": public(rm.transforms, "rm.transforms"),
        "Backbones": public(rm.models, "rm.models") | public(rm.pretrained, "rm.pretrained"),
        "Labelled data": public(data, "data"),
        "Export": public(export, "export"),
    }


def code(text: str, language: str = "python") -> str:
    return f"```{language}\n{text}\n```"


def signature(name: str, node: ast.FunctionDef) -> str:
    """On one line if that fits, or else with a line for each parameter."""
    given = node.args

    def parameter(each: ast.arg, default: ast.expr | None) -> str:
        return ast.unparse(each) + (f" = {ast.unparse(default)}" if default else "")

    positional = given.posonlyargs + given.args
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    listed = [
        *(each for each in map(parameter, positional, defaults) if each not in ("self", "cls")),
        *([f"*{ast.unparse(given.vararg)}"] if given.vararg else ["*"] * bool(given.kwonlyargs)),
        *map(parameter, given.kwonlyargs, given.kw_defaults),
        *([f"**{ast.unparse(given.kwarg)}"] if given.kwarg else []),
    ]
    line = f"{name}({', '.join(listed)}) -> {result(node)}"
    if len(line) <= WIDTH:
        return line
    return "\n".join([f"{name}(", *(f"    {each}," for each in listed), f") -> {result(node)}"])


def result(node: ast.FunctionDef) -> str:
    return ast.unparse(node.returns).strip("'") if node.returns else "Any"


def prose(node: ast.FunctionDef | ast.ClassDef) -> Iterator[str]:
    """A docstring in Google's style, as Markdown."""
    for paragraph in filter(None, re.split(r"\n\n(?=\S)", ast.get_docstring(node) or "")):
        heading, _, rest = paragraph.partition("\n")
        body = textwrap.dedent(rest)
        if heading == "Example:":
            yield code(body, "pycon")
        elif heading in ("Args:", "Attributes:"):
            entries = (entry.partition(": ") for entry in re.split(r"\n(?=\S)", body))
            yield "\n".join(f"- `{names}`: {' '.join(text.split())}" for names, _, text in entries)
        elif re.fullmatch(r"[A-Z]\w+:", heading):
            yield f"**{heading}** {body}"
        else:
            yield paragraph


def parsed(member: Any) -> tuple[Any, list[str]]:
    source = textwrap.dedent(inspect.getsource(member))
    return ast.parse(source).body[0], source.splitlines()


def class_entry(member: type) -> Iterator[str]:
    """Its fields with their comments, its docstring, then its public properties and methods."""
    node, lines = parsed(member)
    fields = [
        line
        for each in node.body
        if isinstance(each, ast.AnnAssign) and not ast.unparse(each.target).startswith("_")
        for line in lines[each.lineno - 1 : each.end_lineno]
    ]
    yield code("\n".join([lines[node.lineno - 1], *(fields or ["    ..."])]))
    yield from prose(node)
    listed = []
    for each in node.body:
        if isinstance(each, ast.FunctionDef) and (each.name == "__call__" or not each.name.startswith("_")):
            is_property = any(ast.unparse(mark).endswith("property") for mark in each.decorator_list)
            head = f"{each.name}: {result(each)}" if is_property else signature(each.name, each)
            head = " ".join(head.split()).replace("( ", "(").replace(", )", ")")
            text = textwrap.indent("\n\n".join(prose(each)), "  ").lstrip()
            listed.append(f"- `{head}`" + (f". {text}" if text else ""))
    if listed:
        yield "\n".join(listed)


def entry(name: str, member: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if inspect.isclass(member):
        yield from class_entry(member)
    elif callable(member):
        node, _ = parsed(inspect.unwrap(member))
        yield code(signature(name, node))
        yield from prose(node)
    else:
        kind = "A mapping with the keys" if isinstance(member, Mapping) else "A tuple of"
        yield f"{kind} {', '.join(f'`{each}`' for each in member)}."


def page() -> str:
    found = sections()
    links = (f"[{title}](#{title.lower().replace(' ', '-')})" for title in found)
    blocks = [INTRODUCTION, " · ".join(links)]
    for title, members in found.items():
        blocks.append(f"## {title}")
        # Functions first, then classes, then constants.
        for name, member in sorted(
            members.items(), key=lambda item: (not callable(item[1]), inspect.isclass(item[1]))
        ):
            blocks += entry(name, member)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
