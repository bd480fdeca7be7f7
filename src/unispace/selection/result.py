"""`Ranking`: what `rank` returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from unispace.base.arrays import Array
from unispace.base.errors import InputError, first_few
from unispace.base.workers import Workers
from unispace.embedding.limits import MIN_SAMPLES
from unispace.embedding.settings import SpaceSettings
from unispace.metrics.indices import Index
from unispace.runs.sweep import Sweep
from unispace.selection.approaches import Approach
from unispace.selection.context import ScoringContext, context_of
from unispace.selection.findings import Findings, findings_for, findings_without_graph
from unispace.selection.layout import quick_layout, quick_layout_serves, unified_layout

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        A partition made from all runs.
    confidence : array of shape (n_samples,)
        From 0 to 1: how sure each sample's cluster in `labels` is.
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
    """The winner's name. On a tie, the first by name."""
    close_to_best: list[str]
    """The other runs that could just as well be the best."""
    verdict: str | None
    """sound, doubtful or unsound: how far the choice can be trusted."""
    reasons: list[str]
    """For the verdict."""
    table: pd.DataFrame = field(repr=False)
    """The columns of ranking.csv, best first, then the runs left out."""
    scores: pd.DataFrame = field(repr=False)
    """The columns of scores.csv: run, approach, index, score."""
    ids: Array | None = field(repr=False)
    """The samples' ids, if the input had any."""
    settings: dict[str, Any]
    notes: list[str]

    # The rest serves the reports, and is not public.
    sweep: Sweep = field(repr=False)
    approaches: dict[str, Approach] = field(repr=False)
    """Those that were scored, by name."""
    indices: dict[str, Index] = field(repr=False)
    space_settings: SpaceSettings = field(repr=False)
    unified_points: Array | None = field(repr=False)
    """The samples' positions in the unified space, if an approach or a picture needed them."""
    known_findings: Findings | None = field(repr=False)
    threads: int = field(repr=False)

    @cached_property
    def _findings(self) -> Findings:
        if self.known_findings is not None:
            return self.known_findings
        chosen = [run.name for run in self.sweep.usable].index(self.best)
        with Workers(self.threads) as workers:
            return _findings(context_of(self.sweep, self.space_settings, workers), chosen)

    @property
    def n_clusters(self) -> int:
        """The number of clusters that the runs support together. The winner may have another."""
        return self._findings.n_clusters

    @property
    def n_clusters_range(self) -> tuple[int, int]:
        """The fewest and the most clusters that are plausible."""
        return self._findings.n_clusters_range

    @property
    def n_clusters_notes(self) -> list[str]:
        """Advice: to add runs with more or fewer clusters, or that both a coarse and a fine level fit the data."""
        return self._findings.n_clusters_notes

    @property
    def consensus(self) -> Array:
        """A partition made from all runs, of shape (n_samples,), with `n_clusters` clusters numbered from 0."""
        return self._findings.consensus

    @property
    def confidence(self) -> Array:
        """Of shape (n_samples,), from 0 to 1: how sure each sample's cluster in the winner is."""
        return self._findings.confidence

    @property
    def cluster_stability(self) -> pd.DataFrame:
        """The winner's clusters by their internal numbers: cluster, size, stability, confused_with."""
        return self._findings.cluster_stability

    @cached_property
    def labels(self) -> pd.Series:
        """The best run's partition under its own cluster names, indexed by sample id. Noise is -1.

        Without ids in the input, the samples are numbered from 0.
        """
        from unispace.report.sample_tables import best_labels

        return best_labels(self)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """One row for each sample, as in samples.csv: `id`, `cluster`, `consensus` and `confidence`."""
        from unispace.report.sample_tables import sample_table

        return sample_table(self)

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """One row for each of the best run's clusters, as in clusters.csv.

        The columns are `cluster`, `size`, `stability` (from 0 to 1) and `confused_with`.
        """
        from unispace.report.sample_tables import cluster_table

        return cluster_table(self)

    @cached_property
    def embedding(self) -> Array:
        """The samples' positions in the unified space, of shape (n_samples, dimension).

        If the ranking did not need the space, it is built on first use. Under the default approach and above
        5,000 samples, it is a quick layout of the fused graph instead, unless the call had `compare=True` or changed
        the perplexity, dimension, method, gradient or degrees of freedom.
        """
        if self.unified_points is not None:
            return self.unified_points
        layout = quick_layout if has_quick_layout(self) else unified_layout
        with Workers(self.threads) as workers:
            return layout(context_of(self.sweep, self.space_settings, workers)).points

    @property
    def explanation(self) -> str:
        """Why the best run won: its lead in each part of the score, and how the runner-up's clusters differ."""
        from unispace.report.explanation import why_it_won

        return " ".join(why_it_won(self))

    @property
    def methods_text(self) -> str:
        """A paragraph for a paper's Methods section, with its references."""
        from unispace.report.methods_text import methods_text

        return methods_text(self)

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

        has_space = self.sweep.n_samples >= MIN_SAMPLES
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
        from unispace.report.colourings import find_colouring
        from unispace.report.plots.space import space_figure
        from unispace.report.sampling_text import layout_caveat, layout_name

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
        from unispace.report.plots.scores import scores_figure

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
        from unispace.report.cluster_tree import cluster_tree
        from unispace.report.plots.tree import tree_figure
        from unispace.report.sample_tables import ranked_runs

        by_name = {run.name: run for run in ranked_runs(self)}
        if runs is not None and (isinstance(runs, str) or not len(runs) or not set(runs) <= set(by_name)):
            raise InputError(f"runs must be a list of ranked runs, such as {first_few(by_name)}; got {runs!r}")
        shown = None if runs is None else [by_name[name] for name in runs]
        return tree_figure(cluster_tree(list(by_name.values()), shown))

    def _repr_html_(self) -> str:
        from unispace.report.ranking_page import notebook_summary

        return notebook_summary(self)


def has_quick_layout(ranked: Ranking) -> bool:
    """Whether the samples' positions are the quick layout, or will be once they are asked for."""
    if ranked.unified_points is not None:
        return bool(ranked.settings["quick_layout"])
    return quick_layout_serves(ranked.settings["approach"], ranked.sweep.n_samples, ranked.space_settings)


def _findings(context: ScoringContext, chosen: int) -> Findings:
    has_graph = context.n_samples >= MIN_SAMPLES
    return findings_for(context, chosen) if has_graph else findings_without_graph(context, chosen)
