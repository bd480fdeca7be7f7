"""What the samples can be coloured by: a run, the consensus, the confidence, or a column of the user's."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, Array
from unispace.base.errors import InputError, first_few
from unispace.report.differences import overlaps
from unispace.report.palette import cluster_colours
from unispace.report.sample_tables import best_run, cluster_name, consensus_run, sample_ids
from unispace.report.scatter import matching_colours
from unispace.report.wording import reading_order
from unispace.runs.run import Run
from unispace.selection.result import Ranking

_FOLLOWS_FROM = 0.6
_MOST_CATEGORIES = 250
_MOST_TOLD_BY_COLOUR = 20


class Categories(NamedTuple):
    title: str
    codes: Array
    """Each sample's position in `names` and `colours`."""
    names: list[str]
    colours: list[str]
    is_partition: bool

    @property
    def needs_labels(self) -> bool:
        """Whether to write the names on the plot: clusters lie together, and many colours look alike."""
        return self.is_partition or len(self.names) > _MOST_TOLD_BY_COLOUR


class Quantity(NamedTuple):
    title: str
    values: Array
    """NaN where a sample has none."""
    low: float
    high: float


Colouring = Categories | Quantity


def by_run(run: Run, best: Run, noise: str = "noise") -> Categories:
    """A cluster takes the colour of the best run's cluster that is most like it."""
    return _categories(run.name, *_in_reading_order(run), best, noise, is_partition=True)


def by_column(title: str, column: pd.Series, best: Run) -> Colouring:
    """Numbers get a colour scale. Categoricals, text and flags get a colour for each value."""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
        return Quantity(title, np.where(np.isfinite(values), values, np.nan), float(low), float(high))
    counts = column.value_counts().loc[lambda count: count > 0]
    kept = sorted(counts.index[:_MOST_CATEGORIES], key=lambda value: reading_order(str(value)))
    codes = pd.Index(kept, dtype=object).get_indexer(column.astype(object))
    rest = "other" if len(counts) > len(kept) else "no value"
    return _categories(title, codes, [str(value) for value in kept], best, rest, is_partition=False)


def other_colourings(ranked: Ranking) -> list[Colouring]:
    """The confidence, the consensus, and the user's columns."""
    best = best_run(ranked)
    columns = [by_column(str(name), column, best) for name, column in ranked.sweep.covariates.items()]
    return [Quantity("confidence", ranked.confidence, 0, 1), by_run(consensus_run(ranked), best), *columns]


def main_colourings(ranked: Ranking) -> list[Colouring]:
    """What one figure has room for: the best run, the confidence, and a second row if the user gave columns."""
    best = best_run(ranked)
    confidence, consensus, *columns = other_colourings(ranked)
    second_row = [*columns, consensus][:2] if columns else []
    return [by_run(best, best), confidence, *second_row]


def find_colouring(ranked: Ranking, wanted: object) -> Colouring:
    """By its name, or from one value per sample."""
    best = best_run(ranked)
    if not isinstance(wanted, str):
        column = _per_sample(ranked, wanted)
        return by_column("" if column.name is None else str(column.name), column, best)
    for run in ranked.sweep.usable:
        if run.name == wanted:
            return by_run(run, best)
    others = other_colourings(ranked)
    for colouring in others:
        if colouring.title == wanted:
            return colouring
    names = [*(colouring.title for colouring in others), *(run.name for run in ranked.sweep.usable)]
    raise InputError(f"cannot colour by {wanted!r}; give one value per sample, or one of {first_few(names, 12)}")


def _per_sample(ranked: Ranking, values: Any) -> pd.Series:
    """A Series follows the samples' ids where both have some. Anything else is taken in its order."""
    ids = sample_ids(ranked)
    if isinstance(values, pd.Series) and ranked.ids is not None and not isinstance(values.index, pd.RangeIndex):
        values = values.set_axis(values.index.astype(str))
        if not values.index.is_unique or not ids.isin(values.index).any():
            raise InputError(
                f"the values to colour by must be indexed by the samples' ids, such as {first_few(ids, 3)}"
            )
        return values.reindex(ids)
    if np.shape(values) != (len(ids),):
        raise InputError(f"colouring needs one value for each of the {len(ids):,} samples")
    return pd.Series(values)


def _in_reading_order(run: Run) -> tuple[Array, list[str]]:
    """The run's labels, renumbered in the order of the clusters' names, and those names."""
    clusters = np.unique(run.labels[run.labels != NOISE]).tolist()
    clusters.sort(key=lambda cluster: reading_order(cluster_name(run, cluster)))
    return pd.Index(clusters).get_indexer(run.labels), [cluster_name(run, cluster) for cluster in clusters]


def _follows(codes: Array, model: Array) -> bool:
    """Whether the model's clusters mostly tell the codes. A column that cuts across them keeps the first colours."""
    cells = overlaps(codes, model)
    cells = cells[cells["first"] != NOISE]
    return bool(cells.drop_duplicates("second")["size"].sum() > _FOLLOWS_FROM * cells["size"].sum())


def _categories(title: str, codes: Array, names: list[str], best: Run, rest: str, is_partition: bool) -> Categories:
    """The samples whose code is -1 come last, in grey, under the name `rest`."""
    model = _in_reading_order(best)[0]
    numbers = list(range(1, len(names) + 1))
    if is_partition or _follows(codes, model):
        matches = matching_colours(codes, model)
        numbers = [matches[code] for code in range(len(names))]
    if (codes == NOISE).any():
        codes = np.where(codes == NOISE, len(names), codes)
        names = [*names, rest]
        numbers.append(0)
    return Categories(title, codes, names, cluster_colours(numbers), is_partition)
