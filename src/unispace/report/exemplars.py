"""The samples that a ranking's folder keeps for `unispace predict`, and how they judge new samples."""

import io
import json
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from unispace.base.arrays import NOISE, Array, in_memory
from unispace.base.errors import require_known_format
from unispace.base.limits import LANDMARKS
from unispace.io.files import file_errors
from unispace.report.sample_tables import own_names
from unispace.runs.run import Run
from unispace.selection.result import Ranking
from unispace.selection.sampling import sample_rows

FILE = "exemplars.npz"
_FORMAT_VERSION = 1
_MOST_VALUES = 1_000_000
_FEWEST_ROWS = 1000
_VOTERS = 15
_PROBES = 2000
_USUAL_SHARE = 0.99


class Exemplars(NamedTuple):
    """A sample of the rows that holds every cluster, and no noise."""

    rows: Array
    columns: dict[str, list[str | None]]
    """Their `cluster`, `consensus` and, with known labels, `class`, by the user's names."""
    points: Array | None = None
    """In the best run's embedding. None if it has none, or if the folder is anonymous."""
    metric: str = "euclidean"
    names: tuple[str, ...] = ()
    """Of the embedding's columns."""

    @classmethod
    def of(cls, ranked: Ranking, anonymous: bool) -> Self:
        run = ranked.best_run
        size = np.clip(_MOST_VALUES // max(run.embedding.shape[1], 1), _FEWEST_ROWS, LANDMARKS)
        rows = exemplar_rows(run, int(size))
        columns = {"cluster": own_names(run, run.labels[rows]), "consensus": ranked.consensus[rows]}
        if ranked.classes is not None:
            columns["class"] = ranked.classes.astype(object).to_numpy()[rows]
        texts = {name: [None if pd.isna(cell) else str(cell) for cell in cells] for name, cells in columns.items()}
        with in_memory(run.embedding):
            points = np.array(run.embedding[rows]) if run.has_embedding and not anonymous else None
        names = () if points is None else ranked.sweep.coordinates.get(run.name, ())
        return cls(rows, texts, points, ranked.space_settings.metric, names)

    def content(self) -> bytes:
        record = json.dumps(
            {"format_version": _FORMAT_VERSION, "columns": self.columns, "metric": self.metric, "names": self.names}
        )
        stream = io.BytesIO()
        points = np.empty(0) if self.points is None else self.points
        np.savez_compressed(stream, rows=self.rows, points=points, record=record)
        return stream.getvalue()

    @classmethod
    def read(cls, file: Path) -> Self:
        with file_errors(file), np.load(file) as arrays:
            record = json.loads(str(arrays["record"]))
            require_known_format(file, "exemplars", record["format_version"], _FORMAT_VERSION)
            points = arrays["points"]
            return cls(
                arrays["rows"],
                record["columns"],
                points if points.size else None,
                record["metric"],
                tuple(record["names"]),
            )


def exemplar_rows(run: Run, size: int = LANDMARKS) -> Array:
    clustered = np.flatnonzero(run.labels != NOISE)
    return np.asarray(clustered[np.sort(sample_rows(len(clustered), size, 0, [run.labels[clustered]]))])


class Voters(NamedTuple):
    """Each new sample's nearest exemplars."""

    positions: Array
    shares: Array
    """By inverse distance, summing to 1 in each row. So an exemplar is all its own vote."""
    is_far: Array

    def share_of(self, chosen: Array, values: Array) -> Array:
        """The share of each sample's votes for its `chosen` one of the exemplars' `values`."""
        return np.asarray((self.shares * (values[self.positions] == chosen[:, None])).sum(axis=1))

    def winners(self, values: list[str | None]) -> Array:
        codes, names = pd.factorize(np.array(values, dtype=object), use_na_sentinel=False)
        candidates = codes[self.positions]
        support = np.column_stack([self.share_of(column, codes) for column in candidates.T])
        return np.asarray(names[candidates[np.arange(len(candidates)), support.argmax(axis=1)]])


def find_voters(new: Array, exemplars: Array, metric: str = "euclidean") -> Voters:
    """A sample is far if its nearest exemplar is further than 99% of the exemplars are from theirs."""
    from sklearn.neighbors import NearestNeighbors

    centre = exemplars.mean(axis=0, dtype=np.float64) if metric == "euclidean" else np.zeros(1)
    new, exemplars = new - centre, exemplars - centre
    distances, positions = NearestNeighbors(metric=metric).fit(exemplars).kneighbors(new, min(_VOTERS, len(exemplars)))
    distinct = np.unique(exemplars, axis=0)
    probes = distinct[sample_rows(len(distinct), _PROBES, 0)]
    gaps = NearestNeighbors(metric=metric).fit(distinct).kneighbors(probes, min(2, len(distinct)))[0][:, -1]
    limit = np.quantile(gaps, _USUAL_SHARE)
    weights = 1 / (distances + 1e-9 * limit + np.finfo(np.float32).tiny)
    return Voters(positions, weights / weights.sum(axis=1, keepdims=True), distances[:, 0] > limit)
