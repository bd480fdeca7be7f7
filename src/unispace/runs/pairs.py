"""Runs inside AnnData: which embedding each clustering was made from, and at what resolution."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

from unispace.base.errors import InputError, first_few
from unispace.base.limits import require_run_count
from unispace.io.anndata_files import MATRIX, AnnDataFile
from unispace.io.names import natural_key, settings_in_names, words
from unispace.io.values import listed
from unispace.runs.sweep import SweepCollector, read_labels

_GRAPH_METHODS = frozenset({"leiden", "louvain", "res", "resolution", "r"})
# Words in a name that say nothing of the embedding.
_GENERAL_WORDS = _GRAPH_METHODS | {"x", "k", "cluster", "clusters", "kmeans", "neighbors", "neighbours", "snn", "nn"}
_FOR_DISPLAY = frozenset({"umap", "tsne"})
_FEWEST_FOR_PCA = 50
"""Up to so many features, scanpy searches neighbours in X."""
_Pair = tuple[str, str]
"""A key of obsm and a column of obs."""


def add_pairs(collector: SweepCollector, files: dict[str, AnnDataFile], patterns: Sequence[str], cross: bool) -> None:
    """`files` maps a name to each file. With several files, that name starts its runs' names."""
    first = next(iter(files.values()))
    if not patterns:
        raise InputError(
            f"{first.source}: say which entries are runs with --pair OBSM_KEY:OBS_COLUMN. {first.candidates()}"
        )
    for pattern in patterns:
        if not any(all(_matches(pattern, data)) for data in files.values()):
            raise InputError(f"{first.source}: nothing matches --pair {pattern}. {first.candidates()}")
    _require_matchable_rows(list(files.values()))
    for name, data in files.items():
        pairs = _pairs(patterns, data, cross, collector.notes)
        require_run_count(len(collector.runs) + len(pairs), data.source)
        widths = {pair: _columns_used(*pair, data) for pair in pairs}
        description = _description(widths, patterns, data)
        for (key, column), settings in zip(pairs, _settings(pairs, data), strict=True):
            run = f"{key}:{column}"
            if len(files) > 1:
                run = name if len(pairs) == 1 else f"{name}/{run}"
            embedding = data.embedding(key)
            embedding = replace(embedding, values=embedding.values[:, : widths[key, column]])
            # With one run a file, the files' names hold the settings.
            own_settings = {} if run == name else settings
            collector.add(run, embedding, read_labels(partial(data.labels, column), embedding), own_settings)
            collector.descriptions[run] = description


def _matches(pattern: str, data: AnnDataFile) -> tuple[dict[str, tuple[str, ...]], dict[str, tuple[str, ...]]]:
    """The obsm keys and the obs columns that match, each with the texts that its wildcards stood for."""
    obsm_pattern, _, obs_pattern = pattern.partition(":")
    if not obsm_pattern or not obs_pattern:
        raise InputError(f"--pair takes OBSM_KEY:OBS_COLUMN, such as X_scVI:leiden; got {pattern!r}")

    def matching(side: str, names: Sequence[str]) -> dict[str, tuple[str, ...]]:
        expression = re.compile(re.escape(side).replace(r"\*", "(.*)").replace(r"\?", "(.)"))
        return {name: match.groups() for name in names if (match := expression.fullmatch(name))}

    return matching(obsm_pattern, [MATRIX] if obsm_pattern == MATRIX else data.obsm_keys), matching(
        obs_pattern, data.obs_columns
    )


def _pairs(patterns: Sequence[str], data: AnnDataFile, cross: bool, notes: list[str]) -> list[_Pair]:
    pairs: list[_Pair] = []
    unpaired: dict[str, list[str]] = {}
    for pattern in patterns:
        keys, columns = _matches(pattern, data)
        for column, wildcards in columns.items():
            is_open = not cross and any(keys.values())
            namesakes = [key for key, texts in keys.items() if wildcards and texts == wildcards[: len(texts)]]
            possible = (namesakes or _embeddings_behind(column, data)) if is_open else []
            if possible == [MATRIX] or (wildcards and len(possible) == 1 and possible[0] in keys):
                pairs.append((possible[0], column))
                if len(_without_pictures(data.obsm_keys)) > 1 and not namesakes and _rests_on_last_graph(column, data):
                    notes.append(
                        f"{data.source}: {column} is paired with {possible[0]}, on which the last neighbour graph was "
                        f"built. If it was made from an earlier graph, say so with --pair OBSM_KEY:{column}."
                    )
            elif not is_open or len(keys) <= 1 or not wildcards:  # nothing is left to work out
                pairs += [(key, column) for key in keys]
            else:
                unpaired[column] = possible
    paired = {column for _, column in pairs}
    unpaired = {column: possible for column, possible in unpaired.items() if column not in paired}
    if unclear := [column for column, possible in unpaired.items() if len(possible) != 1]:
        raise InputError(
            f"{data.source}: neither their names nor uns tell which embedding is behind {first_few(unclear, 10)}. "
            f"Name it, as in --pair OBSM_KEY:{unclear[0]}, narrow the pattern, or rank every combination with "
            f"--cross. Embeddings in obsm: {', '.join(data.obsm_keys)}."
        )
    if unpaired:
        left_out = listed([f"{column} (from {possible[0]})" for column, possible in unpaired.items()])
        notes.append(f"{data.source}: left out {left_out}, as --pair matches no such embedding.")
    if not pairs:
        raise InputError(f"{data.source}: nothing matches --pair {' or '.join(patterns)}. {data.candidates()}")
    return list(dict.fromkeys(pairs))


def _settings(pairs: list[_Pair], data: AnnDataFile) -> list[dict[str, Any]]:
    """Each run's embedding and resolution. Without resolutions, what the columns' names spell, as in kmeans_10."""
    resolutions = [_resolution_of(column, key, data) for key, column in pairs]
    if any(resolution is not None for resolution in resolutions):
        others = [{} if resolution is None else {"resolution": resolution} for resolution in resolutions]
    else:
        others = settings_in_names([column.replace(key.removeprefix("X_"), "") for key, column in pairs])
    return [{"embedding": key} | settings for (key, _), settings in zip(pairs, others, strict=True)]


def _description(widths: dict[_Pair, int | None], patterns: Sequence[str], data: AnnDataFile) -> str:
    columns_of: dict[str, list[str]] = defaultdict(list)
    for key, column in sorted(widths, key=lambda pair: natural_key(":".join(pair))):
        width = widths[key, column]
        columns_of[f"the first {width} columns of {key}" if width else key].append(column)
    parts = [f"ids = {' '.join(data.id_title) or 'none (rows match by position)'}"]
    parts += [f"{key} with {listed(columns)}" for key, columns in columns_of.items()]
    matched = dict.fromkeys(key for pattern in patterns for key in _matches(pattern, data)[0])
    if unused := [key for key in matched if key not in {used for used, _ in widths}]:
        parts.append(f"ignored, as no clustering comes from them = {listed(unused)}")
    return "; ".join(parts)


def _require_matchable_rows(files: list[AnnDataFile]) -> None:
    """Names that repeat cannot align several files, so these must list the same rows."""
    for data in files:
        if data.ids is not None or data.obs_names.is_unique:
            continue
        if other := next((other for other in files if not other.obs_names.equals(data.obs_names)), None):
            raise InputError(
                f"{data.source}: its obs_names repeat and differ from those of {other.source}, so their rows "
                "cannot be matched. Give every cell its own name, or name a column of ids with --ids."
            )


def _embeddings_behind(column: str, data: AnnDataFile) -> list[str]:
    """The obsm keys, or X, that a clustering may come from: one if uns or its name tells, else several or none."""
    if not _rests_on_last_graph(column, data):
        return _embeddings_named(column, data)
    # A second call of scanpy.pp.neighbors replaces the record. That shows if a clustering is named after what it used.
    last = _graphs(data)["neighbors"]
    others = (other for other in data.obs_columns if other != column and data.recorded(other))
    return [] if any(_embeddings_named(other, data) == [last] for other in others) else [last]


def _rests_on_last_graph(column: str, data: AnnDataFile) -> bool:
    """Whether all that is known is that scanpy made it, which uses the graph `neighbors` unless told otherwise."""
    has_hint = any(word.isalpha() for word in _telling_words(column)) or _embeddings_named(column, data)
    return bool(data.recorded(column)) and not has_hint and list(_graphs(data)) == ["neighbors"]


def _embeddings_named(column: str, data: AnnDataFile) -> list[str]:
    """By the clustering's own record, or by its name."""
    recorded = data.recorded(column)
    graphs = _graphs(data)
    if key := recorded.get("use_rep") or graphs.get(recorded.get("neighbors_key", "")):
        return [str(key)]
    if best := _longest_matches(column, [*data.obsm_keys, *graphs]):
        # A graph called `pca` may have been built on X_pca30; an embedding of that very name comes first.
        exact = [name for name in best if name in _longest_matches(column, data.obsm_keys)]
        return list(dict.fromkeys(exact or [graphs[name] for name in best]))
    own_words = {word for word in _telling_words(column) if word.isalpha()}
    partial = [key for key in data.obsm_keys if own_words and own_words <= set(words(key))]  # harmony in X_pca_harmony
    return _without_pictures(partial) or partial


def _without_pictures(keys: Sequence[str]) -> list[str]:
    return [key for key in keys if not _FOR_DISPLAY.intersection(words(key))]


def _graphs(data: AnnDataFile) -> dict[str, str]:
    """For each neighbour graph in uns, what scanpy built it on."""
    graphs = {}
    for name in data.uns_keys:
        recorded = data.recorded(name)
        if "n_neighbors" in recorded:
            skips_pca = recorded.get("n_pcs") == 0 or 0 < data.n_features <= _FEWEST_FOR_PCA
            graphs[name] = str(recorded.get("use_rep") or (MATRIX if skips_pca else "X_pca"))
    return graphs


def _columns_used(key: str, column: str, data: AnnDataFile) -> int | None:
    """The `n_pcs` of the graph behind one of scanpy's clusterings. None if it used the whole embedding."""
    if key == MATRIX or not data.recorded(column):
        return None
    graphs = [name for name, embedding in _graphs(data).items() if embedding == key]
    named = [name for name in graphs if name == data.recorded(column).get("neighbors_key")]
    chosen = named or _longest_matches(column, graphs) or [name for name in graphs if name == "neighbors"]
    n_pcs = data.recorded(chosen[0]).get("n_pcs") if len(chosen) == 1 else None
    return int(n_pcs) if n_pcs and n_pcs < data.embedding(key).values.shape[1] else None


def _telling_words(name: str) -> list[str]:
    return [word for word in words(name) if word not in _GENERAL_WORDS]


def _own_words(key: str) -> list[str]:
    """Of an embedding or a graph: X_pca30 gives pca and 30."""
    return [word for word in words(key) if word not in ("x", "neighbors", "neighbours")]


def _contains(whole: list[str], part: list[str]) -> bool:
    """Whether it has every word of `part`, in any order, each with the numbers that follow it there."""
    pieces = re.findall(r"\S+(?: [\d.]+)*", " ".join(part))
    return bool(part) and all(f" {piece} " in f" {' '.join(whole)} " for piece in pieces)


def _longest_matches(column: str, keys: Sequence[str]) -> list[str]:
    """The keys that the column's name spells out, without those that are only part of another such key."""
    spelled = {key: _own_words(key) for key in keys if _contains(words(column), _own_words(key))}
    return [
        key
        for key, own in spelled.items()
        if not any(_contains(other, own) and not _contains(own, other) for other in spelled.values())
    ]


def _resolution_of(column: str, key: str, data: AnnDataFile) -> float | None:
    """From scanpy's record, or else from a name such as leiden_pca30_0.5, res0_5 or RNA_snn_res.1."""
    recorded = data.recorded(column).get("resolution")
    if isinstance(recorded, Real):
        return float(recorded)
    if not _GRAPH_METHODS.intersection(words(column)):
        return None
    rest = column.lower()
    for name in (key, *data.obsm_keys):  # their numbers are no resolutions
        if any(character.isdigit() for character in name):
            rest = re.sub(rf"{re.escape(name.lower().removeprefix('x_'))}(?![\d.])", "", rest)
    number = r"(\d+(?:\.\d+)?|\d[_p]\d+)(?![\d.]|[_p]\d)"
    match = re.search(rf"(?<![a-z])(?:resolution|res|r)[\W_]?{number}", rest)
    match = match or re.search(rf"(?:leiden|louvain|[\W_])(?<!\d\.){number}$", rest)
    match = match or re.search(rf"(?:leiden|louvain)[\W_]?{number}", rest)
    return float(re.sub("[_p]", ".", match[1])) if match else None
