"""A two-view run's clusters and matching, with rows named as in the user's files."""

import numpy as np
import pandas as pd

from unispace.datasets.pairs import row_names
from unispace.datasets.samples import Samples
from unispace.datasets.views import hiding_order
from unispace.runs.run import Run

COLUMNS = ("view_1", "view_2", "known", "cluster", "run")


def matching_table(run: Run, samples: Samples, shuffle_seed: int | None) -> pd.DataFrame:
    """A row for each row of view 1. `shuffle_seed` is given where it was unispace that shuffled view 2."""
    assert samples.second_view is not None
    assert samples.pairs is not None
    first = np.array(row_names(samples.n_source_rows, samples.source_ids))[samples.rows]
    if shuffle_seed is None:
        second = np.array(row_names(len(samples.second_view), samples.second_ids))
    else:
        second = first[hiding_order(len(first), shuffle_seed)]
    matching = run.extras["matching"]
    paired_first, paired_second = samples.pairs.T
    known = np.zeros(len(first), dtype=bool)
    known[paired_first] = matching[paired_first] == paired_second
    values = (first, second[matching], known, run.labels, run.name)
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)))
