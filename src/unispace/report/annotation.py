"""Adding a ranking's answer to AnnData, by scanpy's conventions."""

import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from unispace import __version__
from unispace.base.arrays import Array
from unispace.base.errors import InputError, UnispaceWarning, first_few
from unispace.io.arrays import open_for_reading
from unispace.io.files import atomic_path
from unispace.io.output_folder import require_writable
from unispace.report.drawing import GREY, Categories, by_column, by_run
from unispace.report.methods import methods_text
from unispace.report.wording import counted
from unispace.selection.result import Ranking

DEFAULT_KEY = "unispace"
UnifiedPoints = Callable[[], Array | None]
"""Gives the unified space, which may take a while, so it is only called once all checks have passed."""


def _keys(key: str) -> dict[str, list[str]]:
    """All that may be written, by AnnData's attribute."""
    return {
        "obs": [f"{key}_{name}" for name in ("cluster", "consensus", "confidence", "class", "class_confidence")],
        "obsm": [f"X_{key}"],
        "uns": [key, *(f"{key}_{name}_colors" for name in ("cluster", "consensus", "class"))],
    }


def _taken(part_of: Callable[[str], Any], key: str) -> list[str]:
    return [f"{part}[{name!r}]" for part, names in _keys(key).items() for name in names if name in part_of(part)]


def annotate(adata: Any, ranked: Ranking, points: UnifiedPoints, key: str, overwrite: bool) -> None:
    """`Ranking.write_to`. After an error, `adata` is as it was."""
    if not all(hasattr(adata, part) for part in ("obs", "obsm", "uns")):
        raise InputError(f"write_to needs an AnnData object; got {type(adata).__name__}")
    if not isinstance(key, str) or not key or "/" in key:
        raise InputError(f"key_added must be a name without a slash; got {key!r}")
    if not overwrite and (taken := _taken(lambda part: getattr(adata, part), key)):
        raise InputError(f"the AnnData already has {', '.join(taken)}. Pass overwrite=True, or another key_added.")
    if ranked.ids is None:
        _require_same_order(adata, ranked)
    additions = _additions(ranked, points, adata.obs_names, key)
    for part, names in _keys(key).items():
        for name in names:
            if name in additions[part]:
                getattr(adata, part)[name] = additions[part][name]
            elif name in getattr(adata, part):
                del getattr(adata, part)[name]  # an earlier ranking's, which would pass for this one's


def _require_same_order(adata: Any, ranked: Ranking) -> None:
    """Without ids, rows go by position. An embedding in `obsm` that was ranked shows whether they have moved since."""
    arrays = {name: np.asarray(entry) for name, entry in adata.obsm.items() if not sparse.issparse(entry)}
    for run in ranked.sweep.usable:
        for name, now in arrays.items():
            if now.shape != run.embedding.shape or now.dtype.kind not in "iuf":
                continue
            first, then = now[:, 0].astype(np.float32), run.embedding[:, 0].astype(np.float32)
            if not np.array_equal(first, then) and np.array_equal(np.sort(first), np.sort(then)):
                raise InputError(
                    f"the rows of obsm[{name!r}] are in another order than when they were ranked, and the runs have no "
                    "ids to match them by. If obs_names repeat, call obs_names_make_unique() and rank again."
                )


def _rows_of(ranked: Ranking, obs_names: pd.Index) -> Array:
    """Each observation's row in the ranking, or -1."""
    if ranked.ids is None:
        if len(obs_names) != ranked.sweep.n_samples:
            raise InputError(
                f"the AnnData has {len(obs_names):,} observations, and the runs have {ranked.sweep.n_samples:,} "
                "samples without ids, so their rows cannot be matched"
            )
        return np.arange(len(obs_names))
    if not obs_names.is_unique:
        raise InputError(f"the AnnData's obs_names repeat ({first_few(obs_names[obs_names.duplicated()], 3)})")
    rows = pd.Index(ranked.ids).astype(str).get_indexer(obs_names.astype(str))
    absent = obs_names[rows < 0]
    if len(absent) == len(rows):
        raise InputError(
            f"none of the AnnData's obs_names ({first_few(obs_names, 3)}) is an id of the runs "
            f"({first_few(ranked.ids, 3)})"
        )
    if len(absent):
        message = f"The runs lack {counted(len(absent), 'observation')} ({first_few(absent, 3)}), left without values."
        warnings.warn(message, UnispaceWarning, stacklevel=5)
    return np.asarray(rows)


def _additions(ranked: Ranking, points: UnifiedPoints, obs_names: pd.Index, key: str) -> dict[str, dict[str, Any]]:
    rows = _rows_of(ranked, obs_names)
    is_ranked = rows >= 0
    best = ranked.best_run
    partitions = {f"{key}_cluster": best, f"{key}_consensus": ranked.consensus_run}
    obs: dict[str, Any] = {}
    obsm: dict[str, Any] = {}
    uns: dict[str, Any] = {key: _record(ranked)}
    for name, run in partitions.items():
        colouring = by_run(run, best, noise="-1")
        obs[name] = pd.Categorical.from_codes(np.where(is_ranked, colouring.codes[rows], -1), colouring.names)
        uns[f"{name}_colors"] = np.array(colouring.colours, dtype=object)
    obs[f"{key}_confidence"] = np.where(is_ranked, ranked.confidence[rows], np.nan)
    if ranked.classes is not None and ranked.class_confidence is not None:
        names = [str(name) for name in ranked.classes.cat.categories]
        codes = ranked.classes.cat.codes.to_numpy()
        obs[f"{key}_class"] = pd.Categorical.from_codes(np.where(is_ranked, codes[rows], -1), names)
        obs[f"{key}_class_confidence"] = np.where(is_ranked, ranked.class_confidence[rows], np.nan)
        drawn = by_column("class", ranked.classes, best)
        assert isinstance(drawn, Categories)
        colours = dict(zip(drawn.names, drawn.colours, strict=True))
        uns[f"{key}_class_colors"] = np.array([colours.get(name, GREY) for name in names], dtype=object)
    if (space := points()) is not None:
        obsm[f"X_{key}"] = np.where(is_ranked[:, None], space[rows], np.nan)
    return {"obs": obs, "obsm": obsm, "uns": uns}


def _record(ranked: Ranking) -> dict[str, Any]:
    """In the types that an .h5ad file can hold."""
    record = {
        "params": _without_gaps(ranked.settings | {"version": __version__}),
        "best": ranked.best,
        "close_to_best": np.array(ranked.close_to_best, dtype=object),
        "verdict": ranked.verdict,
        "n_clusters": ranked.n_clusters,
        "n_clusters_range": np.array(ranked.n_clusters_range),
        "table": _storable(ranked.table),
        "clusters": _storable(ranked.clusters.astype({"cluster": object, "confused_with": object})),
        "methods_text": methods_text(ranked),
    }
    return _without_gaps(record)


def _without_gaps(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if value is not None}


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Columns of text cannot be stored with gaps, nor names with a slash."""
    text = table.select_dtypes(exclude=["number", "bool", "boolean"])
    cells = {name: ["" if pd.isna(cell) else str(cell) for cell in column] for name, column in text.items()}
    return table.assign(**cells).rename(columns=lambda name: str(name).replace("/", "_"))


def require_safe_copy(source: Path, target: Path) -> None:
    """Refuse, before the work, a copy that cannot be made or that would replace anything."""
    if source.suffix.lower() != ".h5ad" or not h5py.is_hdf5(source):
        raise InputError(f"{source}: is not an .h5ad file, so there is nothing to annotate")
    if target.exists() or target.is_symlink():
        raise InputError(f"{target}: exists, and would be overwritten. Remove it, or choose another name.")
    require_writable(target.parent)
    with open_for_reading(source) as file:
        taken = _taken(lambda part: file[part] if isinstance(file.get(part), h5py.Group) else (), DEFAULT_KEY)
    if taken:
        raise InputError(f"{source}: already has {', '.join(taken)}. Annotate the file that it was copied from.")


def write_annotated_copy(ranked: Ranking, source: Path, target: Path) -> None:
    """Copy an .h5ad file, and add the answer to the copy. Only a file in an old format, or with links, is loaded."""
    import anndata

    require_safe_copy(source, target)
    with atomic_path(target, f"{target.name}.unispace-unfinished") as scratch:
        if _can_be_extended(source):
            shutil.copyfile(source, scratch)
        else:
            with warnings.catch_warnings(action="ignore"):  # about the old format, which this brings up to date
                anndata.read_h5ad(source).write_h5ad(scratch)
        with h5py.File(scratch, "r+") as file:
            obs = file["obs"]
            columns = list(obs.attrs["column-order"])  # before writing, as newer anndata extends it too
            obs_names = pd.Index(anndata.io.read_elem(obs[obs.attrs["_index"]]))
            additions = _additions(ranked, lambda: ranked.unified_points, obs_names, DEFAULT_KEY)
            for part, elements in additions.items():
                if part not in file:
                    anndata.io.write_elem(file, part, {})
                for name, element in elements.items():
                    anndata.io.write_elem(file[part], name, element)
            obs.attrs["column-order"] = [*columns, *additions["obs"]]


def _can_be_extended(source: Path) -> bool:
    """Whether the file has today's format, and no links: writing through one would change another file."""
    with open_for_reading(source) as file:
        links = [file.get(part, getlink=True) for part in _keys(DEFAULT_KEY)]
        is_whole = all(link is None or isinstance(link, h5py.HardLink) for link in links)
        return is_whole and file["obs"].attrs.get("encoding-version") == "0.2.0"
