"""Imports point one way (docs/architecture.md)."""

import ast
from pathlib import Path

import pytest

import unispace

PACKAGE = Path(unispace.__file__).parent
MAY_IMPORT = {
    "base": set(),
    "runs": {"base"},
    "space": {"base", "runs"},
    "scoring": {"base", "runs", "space"},
    "datasets": {"base", "runs"},
    "training": {"base", "runs", "datasets"},
    "study": {"base", "runs", "space", "scoring", "datasets", "training"},
    "report": {"base", "runs", "space", "scoring", "study"},
}


def imported_modules(layer):
    nodes = [node for file in (PACKAGE / layer).rglob("*.py") for node in ast.walk(ast.parse(file.read_text("utf-8")))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {*names, *(alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names)}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    modules = imported_modules(layer)
    assert {name.split(".")[1] for name in modules if name.startswith("unispace.")} <= MAY_IMPORT[layer] | {layer}
    assert ("torch" in modules) == (layer == "training")
