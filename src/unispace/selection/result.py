"""`Ranking`: what `rank` returns. It draws and describes itself by calling up to the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import NOISE, UNLABELLED, Array
from unispace.base.errors import InputError, first_few
from unispace.base.limits import MIN_GRAPH_SAMPLES
from unispace.base.workers import Workers
from unispace.embedding.settings import SpaceSettings
from unispace.embedding.space import unified_space
from unispace.metrics.agreement import contingency
from unispace.metrics.indices import Index
from unispace.runs.run import Run, Status
from unispace.runs.sweep import Sweep, aligned_run
from unispace.selection.approaches import Approach
from unispace.selection.clusters import ClusterSummary, summarise_clusters, summary_without_graph
from unispace.selection.concordance import References, concordance, find_references
from unispace.selection.ensemble import ensemble_of, noise_as_cluster, restricted
from unispace.selection.known import N_QUESTIONS, Classes, questions
from unispace.selection.sampling import quick_layout, quick_layout_serves, scored_rows, unified_positions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from unispace.report.contents import Contents


class Learnt(NamedTuple):
    """What the known labels gave, and how things stood without them."""

    classes: Classes
    ranks_before: dict[str, int]
    graph_before: sparse.csr_array


@dataclass(frozen=True, eq=False)
class Ranking:
    """The runs in their order, the choice among them, and the chosen clusters.

    `rank` makes it. In Jupyter it shows as a short summary. Everything per sample is in the input's order.

    Attributes
    ----------
    best : str
        The winner's name.
    close_to_best : list of str
        The other runs that may be as good.
    verdict : "sound", "doubtful", "unsound" or None
        How far the choice can be trusted. It is None if `assess` was off.
    reasons : list of str
        The checks that lowered the verdict, or for a sound one, those that support it.
    n_clusters : int
        The number of clusters that the data suggest. The winner may have another.
    n_clusters_range : (int, int)
        The lowest and the highest plausible number of clusters.
    n_clusters_notes : list of str
        Advice on the number of clusters, such as to add runs with more.
    consensus : array of shape (n_samples,)
        A partition made from all runs, and usually better than the best. Its clusters are named as the best run's.
    confidence : array of shape (n_samples,)
        From 0 to 1: how sure each sample's cluster in `labels` is.
    class_confidence : array of shape (n_samples,), or None
        With `known`: about the chance that each sample's entry in `classes` is right.
    table, scores : DataFrame
        The contents of ranking.csv and scores.csv.
    ids : array of shape (n_samples,), or None
        The samples' ids, if the input had any.
    settings : dict
        The approach, index and other settings that were used.
    notes : list of str
        Warnings about the input.

    Examples
    --------
    >>> result = unispace.rank("runs/")  # doctest: +SKIP
    >>> result.labels.value_counts()  # doctest: +SKIP
    >>> result.plot_space([result.best, "confidence"]).savefig("clusters.pdf")  # doctest: +SKIP
    """

    best: str
    close_to_best: list[str]
    verdict: str | None
    reasons: list[str]
    table: pd.DataFrame = field(repr=False)
    scores: pd.DataFrame = field(repr=False)
    ids: Array | None = field(repr=False)
    settings: dict[str, Any]
    notes: list[str]

    # The other fields, and the attributes without a docstring, serve the reports and are not public.
    sweep: Sweep = field(repr=False)
    approaches: dict[str, Approach] = field(repr=False)
    indices: dict[str, Index] = field(repr=False)
    space_settings: SpaceSettings = field(repr=False)
    threads: int = field(repr=False)
    unified_points: Array | None = field(repr=False)
    found: tuple[References, ClusterSummary] | None = field(repr=False)
    """None if another approach chose without a verdict. They are then found on first use."""
    learnt: Learnt | None = field(repr=False)
    contents: Contents | None = field(default=None, repr=False)

    @cached_property
    def _found(self) -> tuple[References, ClusterSummary]:
        if self.found:
            return self.found
        with Workers(self.threads) as workers:
            ensemble = ensemble_of(self.sweep, workers)
            references = find_references(ensemble, self.space_settings, workers)
        chosen = ensemble.names.index(self.best)
        return references._replace(neighbours=()), summarise_clusters(
            ensemble, references, chosen, self.space_settings.metric
        )

    @property
    def references(self) -> References:
        return self._found[0]

    @cached_property
    def summary(self) -> ClusterSummary:
        has_graph = self.sweep.n_samples >= MIN_GRAPH_SAMPLES
        return self._found[1] if has_graph else summary_without_graph(self.best_run.labels)

    @property
    def best_run(self) -> Run:
        return next(run for run in self.sweep.usable if run.name == self.best)

    @cached_property
    def consensus_run(self) -> Run:
        # A cluster that the winner lacks gets the next number that is free.
        best, matches = self.best_run, self.summary.matches
        assert best.cluster_names is not None
        names = best.cluster_names[matches].astype(int if best.cluster_names.dtype.kind in "iu" else object)
        numbers = [int(name) for name in map(str, best.cluster_names) if name.isdecimal()]
        new = max(numbers, default=-1) + 1 + np.arange(np.count_nonzero(matches == NOISE))
        names[matches == NOISE] = new.astype(str) if names.dtype == object else new
        return Run("consensus", labels=self.summary.consensus, cluster_names=names)

    @property
    def has_quick_layout(self) -> bool:
        if self.unified_points is not None:
            return bool(self.settings["quick_layout"])
        return quick_layout_serves(self.settings["approach"], self.sweep.n_samples, self.space_settings)

    @property
    def n_clusters(self) -> int:
        return self.summary.n_clusters

    @property
    def n_clusters_range(self) -> tuple[int, int]:
        return self.summary.n_clusters_range

    @property
    def n_clusters_notes(self) -> list[str]:
        return self.summary.n_clusters_notes

    @cached_property
    def consensus(self) -> Array:
        assert self.consensus_run.cluster_names is not None
        return np.asarray(self.consensus_run.cluster_names[self.consensus_run.labels])

    @property
    def confidence(self) -> Array:
        return self.summary.confidence

    @property
    def class_confidence(self) -> Array | None:
        return self.learnt.classes.confidence if self.learnt else None

    @cached_property
    def cluster_classes(self) -> dict[int, Any]:
        # The name of the class that holds over half of a cluster, by the number of that cluster.
        if not self.learnt or self.sweep.known_names is None:
            return {}
        clusters, classes = self.best_run.labels, self.learnt.classes.labels
        is_counted = (clusters != NOISE) & (classes != UNLABELLED)
        cells = contingency(clusters[is_counted], classes[is_counted]).tocoo()
        is_most = cells.data > np.bincount(clusters[clusters != NOISE])[cells.row] / 2
        return dict(zip(cells.row[is_most].tolist(), self.sweep.known_names[cells.col[is_most]].tolist(), strict=True))

    @cached_property
    def questions(self) -> Array:
        return self._questions(N_QUESTIONS)

    @cached_property
    def n_asked(self) -> int:
        # How many of the known samples are among the first that a ranking without labels asks for.
        if self.learnt is None or self.sweep.known is None:
            return 0
        before = self.references._replace(graph=self.learnt.graph_before)
        with Workers(self.threads) as workers:
            first = questions(before, None, N_QUESTIONS, self.space_settings.seed, workers)
        return int(np.count_nonzero(self.sweep.known[first] != UNLABELLED))

    def _questions(self, count: int) -> Array:
        if self.sweep.n_samples < MIN_GRAPH_SAMPLES:
            return np.empty(0, np.int64)
        references = self.references
        with Workers(self.threads) as workers:
            return questions(references, self.sweep.known, count, self.space_settings.seed, workers)

    @cached_property
    def labels(self) -> pd.Series:
        """The best run's partition under its own cluster names, indexed by sample id. Noise is -1.

        Without ids in the input, the samples are numbered from 0.
        """
        from unispace.report.sample_tables import best_labels

        return best_labels(self)

    @cached_property
    def classes(self) -> pd.Series | None:
        """With `known`: every sample's class under your own names, indexed by sample id. Otherwise None.

        It is missing where no known label reaches.
        """
        if not self.learnt:
            return None
        codes = self.learnt.classes.labels.clip(-1)
        return pd.Series(pd.Categorical.from_codes(codes, self.sweep.known_names), self.labels.index, name="class")

    @cached_property
    def samples(self) -> pd.DataFrame:
        """One row for each sample, as in samples.csv: `id`, `cluster`, `consensus` and `confidence`.

        With `known`, there are also `class` and `class_confidence`.
        """
        from unispace.report.sample_tables import sample_table

        return sample_table(self)

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """One row for each of the best run's clusters, as in clusters.csv.

        The columns are `cluster`, `size`, `stability` (from 0 to 1) and `confused_with`. With `known`, `class` names
        the cluster. With `show`, there are also `description`,
        and the ids of the most `typical` and most `doubtful` samples.
        """
        from unispace.report.sample_tables import described_clusters

        return described_clusters(self)

    @cached_property
    def embedding(self) -> Array:
        """The samples' positions in the unified space, of shape (n_samples, dimension).

        If the ranking did not need the space, it is built on first use. Under the default approach and above
        5,000 samples, it is a quick layout of the fused graph instead, unless the call had `compare=True` or changed
        the perplexity, dimension, method, gradient or degrees of freedom.
        """
        if self.unified_points is not None:
            return self.unified_points
        settings = self.space_settings
        with Workers(self.threads) as workers:
            if self.has_quick_layout:
                references = self.references
                return quick_layout(references.graph, references.landmarks, references.links, settings, workers)
            ensemble = ensemble_of(self.sweep, workers)
            rows = scored_rows(ensemble, settings)
            space = unified_space(restricted(ensemble, rows).embeddings, settings, workers)
            return unified_positions(ensemble, rows, space, settings.metric, workers)

    @property
    def explanation(self) -> str:
        """Why the best run won: its lead in each part of the score, and how the runner-up's clusters differ."""
        from unispace.report.answer import why_it_won

        return " ".join(why_it_won(self))

    @property
    def methods_text(self) -> str:
        """A paragraph for a paper's Methods section, with its references."""
        from unispace.report.methods import methods_text

        return methods_text(self)

    def to_label(self, n: int = 50) -> list[Any]:
        """The samples whose labels would tell most, the most useful first. Give their classes to `rank` as `known`.

        With labels already known, these are the next ones.

        Parameters
        ----------
        n : int
            How many. There are fewer if no more different samples are left.

        Returns
        -------
        list
            Their ids, or their row numbers if the input had no ids.

        Examples
        --------
        >>> known = {sample: input(f"The class of {sample}? ") for sample in result.to_label(25)}  # doctest: +SKIP
        >>> unispace.rank("runs/", known=known).classes  # doctest: +SKIP
        """
        if not isinstance(n, Integral) or n < 0:
            raise InputError(f"n must be a whole number of samples; got {n!r}")
        rows = self.questions[:n] if n <= N_QUESTIONS else self._questions(n)
        return list(self.labels.index[rows].tolist())

    def score(self, labels: Any) -> float:
        """The concordance of one more partition of the samples, in milliseconds.

        The references stay as they are, so the scores of a search can be compared with each other and, under the
        default approach, with those in `table`.

        Parameters
        ----------
        labels : array or Series of shape (n_samples,)
            Noise is -1. A Series is matched by id.

        Returns
        -------
        float
            From 0 to 1. It is NaN for a partition that would get no rank, such as one of a single cluster.
        """
        run = aligned_run(labels, self.sweep)
        if run.status is not Status.OK:
            return np.nan
        return float(concordance([noise_as_cluster(run.labels)], self.references, self.sweep.batch).scores[0])

    def write_to(self, adata: Any, *, key_added: str = "unispace", overwrite: bool = False) -> None:
        """Add the answer to an AnnData object, in place.

        It gains `obs["unispace_cluster"]`, `obs["unispace_consensus"]`, `obs["unispace_confidence"]`,
        `obsm["X_unispace"]`, the clusters' colours, and `uns["unispace"]` with the tables and settings.

        Parameters
        ----------
        adata : AnnData
            Rows are matched by `obs_names`, or by position if the runs had no ids. Observations that were not
            ranked get missing values, with a warning.
        key_added : str
            Takes the place of "unispace" in every key.
        overwrite : bool
            Replace keys that exist. Without it, they raise `InputError` and nothing is changed.

        Examples
        --------
        >>> result.write_to(adata)  # doctest: +SKIP
        >>> scanpy.pl.embedding(adata, "unispace", color="unispace_cluster")  # doctest: +SKIP
        """
        from unispace.report.annotation import annotate

        has_space = self.sweep.n_samples >= MIN_GRAPH_SAMPLES
        annotate(adata, self, lambda: self.embedding if has_space else None, key_added, overwrite)

    def plot_space(self, color: Any = None) -> Figure:
        """Draw the samples in the unified space.

        Parameters
        ----------
        color : str, array or Series of shape (n_samples,), or a list of these
            A run's name, "confidence", "consensus", "truth", "batch", a covariate's name, or one value for each
            sample. A Series is matched by id. A list gives one panel for each entry. By default, the best run.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> result.plot_space([result.best, adata.obs["donor"]]).savefig("space.pdf")  # doctest: +SKIP
        """
        from unispace.report.drawing import find_colouring
        from unispace.report.figures import space_figure
        from unispace.report.methods import layout_caveat, layout_name

        is_several = isinstance(color, list | tuple) and 0 < len(color) < self.sweep.n_samples
        wanted = color if is_several else [self.best if color is None else color]
        colourings = [find_colouring(self, each) for each in wanted]
        return space_figure(self.embedding, colourings, layout_name(self), layout_caveat(self))

    def plot_scores(self) -> Figure:
        """Draw the runs' scores with their intervals: by name, and against each setting that varies.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from unispace.report.figures import scores_figure

        return scores_figure(self)

    def plot_tree(self, runs: Sequence[str] | None = None) -> Figure:
        """Draw how clusters split as their number grows.

        Parameters
        ----------
        runs : list of str, optional
            The runs to draw, from left to right. By default, the best run for each of up to eight numbers of clusters.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from unispace.report.drawing import cluster_tree
        from unispace.report.figures import tree_figure
        from unispace.report.sample_tables import ranked_runs

        by_name = {run.name: run for run in ranked_runs(self)}
        if runs is not None and (isinstance(runs, str) or not len(runs) or not set(runs) <= set(by_name)):
            raise InputError(f"runs must be a list of ranked runs, such as {first_few(by_name)}; got {runs!r}")
        shown = None if runs is None else [by_name[name] for name in runs]
        return tree_figure(cluster_tree(list(by_name.values()), shown))

    def _repr_html_(self) -> str:
        from unispace.report.page import notebook_summary

        return notebook_summary(self)
