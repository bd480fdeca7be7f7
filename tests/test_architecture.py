"""Imports point one way, and what is listed by hand is complete (docs/architecture.md)."""

import ast
import re
import tomllib
from pathlib import Path

import pytest
import yaml

import unispace
from tests.manual import ROOT

PACKAGE = Path(unispace.__file__).parent
# A layer may import only those before it.
LAYERS = [
    *("base", "io", "runs", "embedding", "metrics", "selection", "report", "api", "search"),
    *("datasets", "training", "experiment", "study", "jobs", "quick_sweep", "cli"),
]
# `Ranking` draws and describes itself, as a DataFrame does, so its methods call up to the report.
CALLS_UP = PACKAGE / "selection/result.py"


def imported_names(layer):
    for file in [*(PACKAGE / layer).rglob("*.py"), *PACKAGE.glob(f"{layer}.py")]:
        if file == CALLS_UP:
            continue
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


def test_every_layer_has_its_place():
    assert {path.stem for path in PACKAGE.glob("[!_]*") if path.is_dir() or path.suffix == ".py"} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    paths = [name.split(".") for name in imported_names(layer)]
    assert {path[1] for path in paths if path[0] == "unispace"} <= {*LAYERS[: LAYERS.index(layer) + 1], "__version__"}
    assert any(path[0] == "torch" for path in paths) == (layer == "training")


def versions(requirements):
    found = (re.match(r"([\w-]+)(?:\[\w+\])? ?[>=]=([\d.]+)", requirement) for requirement in requirements)
    return {match[1].lower(): match[2] for match in found if match}


def test_the_environment_files_follow_the_declared_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = versions(project["dependencies"] + extras["train"] + extras["ace"])
    assert versions((ROOT / "envs/lowest.txt").read_text().splitlines()) == declared
    *packages, from_pip = yaml.safe_load((ROOT / "envs/unispace.yaml").read_text())["dependencies"]
    conda = versions(packages) | {
        name: version for name, version in versions(from_pip["pip"]).items() if name in declared
    }
    conda |= {"matplotlib": conda.pop("matplotlib-base"), "torch": conda.pop("pytorch")}
    assert conda == {name: declared[name] for name in declared.keys() - {"snakemake", "rich", "typer"}}
