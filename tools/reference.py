"""Write docs/api.md from the docstrings of the public interface: `make reference`.

The docstrings are in numpydoc's format.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import unispace

PAGE = Path(__file__).parents[1] / "docs/api.md"
_NAMES = ("rank", "Ranking", "ClusterSearch", "UnifiedEmbedding", "InputError", "UnispaceWarning")
_HEAD = f"""# Python reference

<!-- Made from the docstrings by `make reference`. Edit those, not this page. -->

`import unispace` gives {", ".join(f"[`{name}`](#{name.lower()})" for name in _NAMES)}.
Every submodule is private. [Ranking your runs](ranking.md#from-python) and [Using the result](results.md#from-python)
have examples."""
_SECTION_TITLE = re.compile(r"^(\w+)\n-+\n", re.MULTILINE)
# By a section's title, the heading of its table's first column.
_FIRST_COLUMNS = {"Parameters": "parameter", "Attributes": "attribute"}


def _entries(section: str) -> Iterator[tuple[str, str]]:
    """Each unindented line, with the indented text below it."""
    for entry in re.split(r"\n(?=\S)", section):
        title, _, text = entry.partition("\n")
        yield title, " ".join(text.split())


def _table(first_column: str, section: str) -> str:
    rows = [f"| {first_column} | type | meaning |", "|---|---|---|"]
    for title, text in _entries(section):
        names, _, kind = title.partition(" : ")
        quoted = ", ".join(f"`{name}`" for name in names.split(", "))
        rows.append(f"| {quoted} | {kind} | {text} |")
    return "\n".join(rows)


def _section(title: str, text: str) -> str:
    if title in _FIRST_COLUMNS:
        return _table(_FIRST_COLUMNS[title], text)
    if title == "Examples":
        return "```pycon\n" + re.sub(r" *# doctest: .*", "", text) + "\n```"
    if title in ("Returns", "Raises"):
        return "\n".join(f"{title} `{kind}`. {meaning}".strip() for kind, meaning in _entries(text))
    raise ValueError(f"docs/api.md has no form for the docstring section {title!r}")


def _docstring(documented: Any) -> Iterator[str]:
    summary, *sections = _SECTION_TITLE.split(inspect.cleandoc(documented.__doc__))
    yield summary.strip()
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        yield _section(title, text.strip())


def _signature(name: str, function: Any) -> str:
    """Without `self`, and without the annotations, as the tables give the types in words."""
    parameters = inspect.signature(function).parameters.values()
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
    call = textwrap.fill(f"{name}{inspect.Signature(plain)}", 100, subsequent_indent="    ")
    return f"```text\n{call}\n```"


def _members(owner: type) -> Iterator[str]:
    for name, member in vars(owner).items():
        is_property = isinstance(member, property | cached_property)
        if name.startswith("_") or not (is_property or inspect.isfunction(member)) or not member.__doc__:
            continue
        yield f"### {owner.__name__}.{name}"
        if not is_property:
            yield _signature(name, member)
        yield from _docstring(member)


def reference() -> str:
    """The whole page."""
    blocks = [_HEAD]
    for name in _NAMES:
        public = getattr(unispace, name)
        blocks.append(f"## {name}")
        if "Parameters\n" in public.__doc__:  # users call these, and only receive the others
            blocks.append(_signature(name, public))
        blocks += _docstring(public)
        if inspect.isclass(public):
            blocks += _members(public)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
