"""`rank`: from a user's runs to a ranking and its files."""

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from unispace.base.arrays import Array, own_copy
from unispace.base.errors import InputError, UnispaceWarning
from unispace.base.limits import FULL_REPORT_RUNS, FULL_REPORT_SAMPLES, MIN_GRAPH_SAMPLES
from unispace.base.workers import Progress, Workers, no_progress, thread_count
from unispace.embedding.settings import SpaceSettings, as_seed
from unispace.io.options import ReadOptions
from unispace.report.progress import progress_display
from unispace.report.ranking_files import require_safe_target, write_ranking
from unispace.runs.loading import SweepLoader
from unispace.runs.sweep import Sweep, with_neighbour_graphs
from unispace.selection.approaches import APPROACHES, DEFAULT_APPROACH
from unispace.selection.ranking import rank_sweep, require_rankable
from unispace.selection.request import ApproachFunction, IndexFunction, Request, is_installed, resolve_scorer
from unispace.selection.result import Ranking
from unispace.selection.sampling import quick_layout_serves

_ASSESSED_BY_DEFAULT = (DEFAULT_APPROACH, "combined")


def rank(
    runs: Any,
    *,
    approach: str | ApproachFunction = "auto",
    index: str | IndexFunction | None = None,
    truth: Any = None,
    raw: Any = None,
    out: str | os.PathLike[str] | None = None,
    figures: bool = True,
    annotate: str | os.PathLike[str] | None = None,
    perplexity: float = 30.0,
    dimension: int = 2,
    metric: str = "euclidean",
    method: str = "auto",
    gradient: str = "true",
    degrees_of_freedom: float | None = None,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
    pair: str | Sequence[str] = (),
    dataset: str | None = None,
    common_samples: bool = False,
    cross: bool = False,
    labels: str | None = None,
    ids: str | None = None,
    coordinates: str | None = None,
    encoding: str | None = None,
    batch: Any = None,
    covariates: Any = None,
    groups: Mapping[Any, Any] | None = None,
    landmarks: int | Literal["all"] | None = None,
    neighbours: Mapping[Any, Any] | None = None,
    compare: bool | None = None,
    assess: bool | None = None,
    progress: Progress | bool | None = None,
    known: Any = None,
    show: Any = None,
    anonymous: bool = False,
) -> Ranking:
    """Rank clustering runs of the same samples, without labels.

    Parameters
    ----------
    runs : mapping, path, list of paths, or AnnData
        `{name: (embedding, labels)}` of arrays, DataFrames or tensors, or what `unispace rank` takes. A partition
        with no embedding of its own is `(None, labels)`.
    approach : str or function
        "auto", "concordance", "combined", "unified", "all", "coupled", "raw", "ace" or "anmi". "auto" is
        "concordance", or "unified" if an index is given; the result's `settings` names it. Your own is a function
        `f(embeddings, partitions)` that takes two lists with an array for each run, and returns a score for each
        run, higher being better. It can also be named as "module:function".
    index : str or function
        "silhouette" (the default), "calinski_harabasz", "davies_bouldin" or "silhouette_macro", for the approaches
        that use one. Your own is a function `f(points, labels)` that returns a number, or "module:function". Higher
        is better, unless it has the attribute `higher_is_better = False`.
    truth : array or path, optional
        True labels. They add nmi, acc and ari to the table, and change no score.
    raw : array or path, optional
        The data that the runs were trained on, for the approach "raw".
    out : path, optional
        A folder for the tables, the figures and report.html.
    figures : bool
        Whether `out` gets the figures as PDF and PNG.
    annotate : path, optional
        Write a copy of the input .h5ad file here, with the answer added.
    perplexity, dimension, metric, method, gradient, degrees_of_freedom, random_state, n_jobs
        The settings of the unified space, as for `UnifiedEmbedding`, whose `n_components` is `dimension` here.
        The metric is also used for silhouettes in the runs' own embeddings.
    pair : "OBSM_KEY:OBS_COLUMN", or a list of them
        The runs inside AnnData. `*` and `?` are wildcards.
    dataset : str, optional
        Pick "DATASET[/METHOD[/TASK]]" from the workflow's runs.csv, or a data set from the runs of the paper's authors.
    common_samples : bool
        Keep the samples whose ids are in every run, instead of refusing runs that differ.
    cross : bool
        Pair every embedding that `pair` matches with every clustering, not only with its own.
    labels, ids : str, optional
        The column or array of the runs' files that holds the partition, and the one that holds the sample ids.
    coordinates : str, optional
        The columns of the embedding, such as "PC_*", "x,y" or "PC_1..PC_30".
    encoding : str, optional
        The encoding of text files that are not Unicode, such as "cp1250". By default "cp1252".
    batch : array, "FILE[:KEY]" or obs column, optional
        Each sample's batch. Under "concordance", clusters that repeat the batches score lower.
    covariates : DataFrame, mapping, or list of "FILE[:KEY]" or obs columns, optional
        Columns to colour the samples by. They change no score.
    groups : mapping, optional
        `{run: group}`, such as each run's method. Under "concordance", a larger group gets no more votes.
    landmarks : int or "all", optional
        How many samples the neighbour graph holds. "all" searches exact neighbours among all samples, up to 250,000.
        By default "concordance" takes about 10,000, and scores all samples. The approaches that compare all pairs
        of samples take all of them up to 250,000, and score 50,000 of a larger sweep. Given a number, they score
        only that many.
    neighbours : mapping, optional
        `{run: graph}`, to spare the search in that run's embedding where the graph holds all samples. A graph is a
        sparse matrix of shape (n_samples, n_samples), as scanpy's `obsp["distances"]`, or an array of row numbers
        of shape (n_samples, k). Only who is listed counts: distances are taken from the embedding. 121 neighbours
        besides the sample itself always suffice at the default perplexity; with too few, unispace searches after
        all and says so. If the runs list their samples in different orders, a graph must follow the result's `ids`.
    compare : bool, optional
        Score the runs by every other approach too. By default, a report gets only the quick ones.
    assess : bool, optional
        Estimate how sure each rank is, and give a verdict. By default this is done for "concordance" and
        "combined", and whenever a report is written.
    progress : bool or callable, optional
        True shows the progress. A function is called with a stage's name, the steps done and all steps.
    known : `{id: class}`, or anything that `truth` takes, optional
        The classes of a few samples, best those of `Ranking.to_label`. Empty cells are unknown. They improve the
        choice, and give every sample a class. They are left out of the measures of `truth`.
    show : "FILE[:COLUMN]", folder of images, texts, table, array or AnnData, optional
        What the samples are. It describes the clusters and shows on the page, and changes no score. Beside AnnData,
        it can be "X", a layer or an obs column.
    anonymous : bool
        Leave the samples' ids and content out of report.html, so that it can be passed on.

    Returns
    -------
    Ranking
        Each of its notes is also issued as a `UnispaceWarning`.

    Raises
    ------
    InputError
        If the input or the settings cannot be used. The message names the cause.

    Examples
    --------
    >>> import numpy as np
    >>> from unispace import rank
    >>> random = np.random.default_rng(0)
    >>> kinds = np.arange(120) % 3
    >>> points = 10 * np.eye(3)[kinds] + random.normal(size=(120, 3))
    >>> runs = {f"k{k}": (points + random.normal(size=(120, 3)), kinds % k) for k in (2, 3)}
    >>> result = rank(runs)  # doctest: +SKIP
    >>> result.best, result.n_clusters  # doctest: +SKIP
    ('k3', 3)
    """
    chooser, chosen_index = resolve_scorer(approach, index)
    if chooser.name == "raw" and raw is None:
        raise InputError("the approach 'raw' needs the input data; give it with --raw (raw= in Python)")
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise InputError(
            f"progress must be True, False or a function of a stage's name, the steps done and all; got {progress!r}"
        )
    folder = _optional_path("out", out)
    copy = _optional_path("annotate", annotate)
    seed = as_seed(random_state)
    settings = SpaceSettings(perplexity, dimension, method, gradient, degrees_of_freedom, seed, metric, landmarks)
    threads = thread_count(n_jobs)
    pairs = [pair] if isinstance(pair, str) else pair
    options = ReadOptions(labels, ids, coordinates, encoding)

    display = progress_display(always=True) if progress is True else nullcontext(progress or no_progress)
    with display as advance, Workers(threads, advance) as workers:
        loader = SweepLoader(pairs, dataset, common_samples, advance, options, cross)
        sweep = loader.load(runs, truth, raw, batch, covariates, groups, known)
        if not isinstance(runs, str | os.PathLike | Sequence):
            sweep = _detached(sweep)
        require_rankable(sweep)
        if neighbours is not None:
            sweep = with_neighbour_graphs(sweep, neighbours)
        contents = None
        if show is not None:
            from unispace.report.contents import read_contents

            contents = read_contents(show, sweep, runs, options)
        if folder is not None:
            require_safe_target(folder, sweep)
        if copy is not None:
            from unispace.report import annotation  # h5py is slow to import

            original = _only_h5ad(sweep)
            annotation.require_safe_copy(original, copy)

        reporting = folder is not None or copy is not None
        if assess is None:
            assess = reporting or chooser.name in _ASSESSED_BY_DEFAULT
        is_quick = reporting and quick_layout_serves(chooser.name, sweep.n_samples, settings)
        others = _also_scored(sweep, reporting, is_quick, compare)
        ranking = rank_sweep(sweep, Request(chooser, chosen_index, others, assess, layout=is_quick), settings, workers)

    if contents:
        ranking = replace(ranking, contents=contents, notes=[*ranking.notes, *contents.notes])
    if folder is not None:
        ranking.notes.extend(write_ranking(folder, ranking, figures, anonymous=anonymous))
    if copy is not None:
        annotation.write_annotated_copy(ranking, original, copy)
    for note in ranking.notes:
        warnings.warn(note, UnispaceWarning, stacklevel=2)
    return ranking


def _detached(sweep: Sweep) -> Sweep:
    """With arrays of its own, so that the result stays as it is when the caller's change."""
    copies: dict[tuple[object, ...], Array] = {}
    runs = []
    for run in sweep.runs:
        place = tuple(map(str, run.embedding.__array_interface__.values()))  # runs may share an embedding
        if place not in copies:
            copies[place] = own_copy(run.embedding)
        runs.append(replace(run, embedding=copies[place]))
    names = ("ids", "truth", "batch", "known")
    arrays = {name: values.copy() for name in names if (values := getattr(sweep, name)) is not None}
    return replace(sweep, runs=runs, covariates=sweep.covariates.copy(), **arrays)


def _optional_path(name: str, given: object) -> Path | None:
    if given is None:
        return None
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must be a path; got {given!r}")
    return Path(given)


def _only_h5ad(sweep: Sweep) -> Path:
    """The input file that `annotate` copies."""
    found = {file.resolve(): file for file in sweep.files if file.suffix.lower() == ".h5ad"}
    if len(found) != 1:
        raise InputError(
            f"--annotate copies the input's .h5ad file, so there must be exactly one; found {len(found)}. "
            "From Python, use result.write_to(adata)."
        )
    return next(iter(found.values()))


def _also_scored(sweep: Sweep, reporting: bool, is_quick: bool, compare: bool | None) -> set[str]:
    """The approaches to score beside the one that chooses. With a quick layout, the picture needs none."""
    approaches = set()
    if compare:
        approaches |= set(filter(is_installed, APPROACHES))
    if reporting:
        approaches |= {"raw"} if is_quick else {"unified", "raw"}
    if reporting and compare is None:
        approaches |= {"anmi", "concordance"} if is_quick else {"anmi", "combined", "concordance"}
        if sweep.n_samples <= FULL_REPORT_SAMPLES:
            approaches |= {"coupled", "all"} if len(sweep.usable) <= FULL_REPORT_RUNS else {"coupled"}
    if sweep.raw is None:
        approaches.discard("raw")
    if sweep.n_samples < MIN_GRAPH_SAMPLES:
        approaches -= {"unified", "combined", "concordance"}
    return approaches
