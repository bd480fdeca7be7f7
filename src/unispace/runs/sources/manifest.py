"""A manifest: a table with the columns run, embedding and labels, and any hyperparameters."""

import math
from functools import cache, partial
from pathlib import Path

from unispace.base.errors import InputError
from unispace.base.limits import require_run_count
from unispace.io.formats import is_text, split_key
from unispace.io.formats.contract import DataFile
from unispace.io.formats.delimited import DelimitedFile
from unispace.io.formats.text_grid import TextGrid
from unispace.io.names import plain_name
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.text_numbers import is_number, read_number
from unispace.io.values import HOW_TO_CLUSTER, Rows
from unispace.runs.opening import FileOpener
from unispace.runs.sources.entries import read_labels
from unispace.runs.sweep import SweepCollector

_REQUIRED = ("run", "embedding", "labels")
_NOT_SETTINGS = (*_REQUIRED, "group")


def column_names(file: Path, options: ReadOptions) -> set[str]:
    """Of a text table, in plain form. Empty for any other file."""
    if not file.is_file() or not is_text(file):
        return set()
    try:
        return set(map(plain_name, TextGrid(file, options, start_only=True).header))
    except InputError:
        return set()  # whoever reads the whole file says what is wrong with it


def find_manifest(path: Path, options: ReadOptions = NO_OPTIONS) -> Path | None:
    """`path` if it is a manifest, or the manifest.csv in that folder."""
    file = path / "manifest.csv" if path.is_dir() else path
    names = column_names(file, options)
    return file if "run" in names and names & {"embedding", "labels"} else None


def listed_files(path: Path, options: ReadOptions = NO_OPTIONS) -> list[Path]:
    """The files that a manifest names."""
    rows = _read_rows(path, options).values()
    return [_locate(row[column], path)[0] for row in rows for column in ("embedding", "labels") if row[column]]


def add_manifest(collector: SweepCollector, path: Path, opener: FileOpener) -> None:
    rows = _read_rows(path, opener.options)
    require_run_count(len(rows), str(path))
    collector.files.append(path)
    for row in rows.values():  # one table may hold coordinates and several partitions
        file, key = _locate(row["labels"], path)
        if key:
            opener.reserve(file, key)

    @cache
    def opened(file: Path) -> DataFile:
        collector.files.append(file)
        return opener.open(file)

    @cache
    def embedding_at(cell: str) -> Rows:
        file, key = _locate(cell, path)
        return opened(file).embedding(key)

    for line, row in rows.items():
        try:
            if empty := [name for name in ("run", "labels") if not row[name]]:
                raise InputError(f"`{empty[0]}` is empty")
            embedding = embedding_at(row["embedding"]) if row["embedding"] else None
            file, key = _locate(row["labels"], path)
            labels = read_labels(partial(opened(file).labels, key, embedding or collector.samples or None), embedding)
            settings = {name: _setting(cell) for name, cell in row.items() if cell and name not in _NOT_SETTINGS}
            collector.add(row["run"], embedding, labels, settings, row.get("group") or None)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error


def _read_rows(path: Path, options: ReadOptions) -> dict[int, dict[str, str]]:
    """By line number, each row's cells under their columns' names."""
    table = DelimitedFile(path, options)
    names = [plain_name(name) if plain_name(name) in _NOT_SETTINGS else name for name in table.header]
    for name in _REQUIRED:
        if names.count(name) != 1:
            advice = f" {HOW_TO_CLUSTER}" if name == "labels" and name not in names else ""
            raise InputError(f"{path}: a manifest needs one column called {name}; it has {', '.join(names)}.{advice}")
    return {
        line.number: {name: cell.strip() for name, cell in zip(names, line.cells, strict=True) if name}
        for line in table.records()
    }


def _setting(cell: str) -> float | str:
    number = read_number(cell, decimal_comma="," in cell) if is_number(cell) else None
    return number if number is not None and math.isfinite(number) else cell


def _locate(cell: str, manifest: Path) -> tuple[Path, str | None]:
    file, key = split_key(cell, manifest.parent)
    return (file, key) if file.exists() else split_key(cell.replace("\\", "/"), manifest.parent)  # from Windows
