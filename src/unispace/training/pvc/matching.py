"""Matching the rows that are not known to correspond, once, after the training on the known pairs."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from unispace.base.limits import require_memory
from unispace.datasets.views import Views
from unispace.training.checkpoints import Values
from unispace.training.pvc.alignment import align
from unispace.training.pvc.projection import Schedule
from unispace.training.pvc.settings import PvcSettings
from unispace.training.torch_tools import require_finite

_BYTES_A_PAIR_OF_ROWS = 20


class Candidates(NamedTuple):
    pinned: Tensor
    """The pairs that stay as they are, shaped (pairs, 2)."""
    rows: Tensor
    """The other rows of view 1."""
    columns: Tensor
    """The rows of view 2 that those may be matched with."""


def candidates(views: Views, settings: PvcSettings) -> Candidates:
    """What is to be matched. More than the memory holds is refused."""
    pinned = views.pairs if settings.rematch == "unaligned" else views.pairs[:0]
    rows = np.setdiff1d(range(len(views.first)), pinned[:, 0])
    columns = np.setdiff1d(range(len(views.second)), pinned[:, 1])
    if len(columns) == 0:  # all of view 2 is paired, so view 1's other rows have to share it
        columns = np.arange(len(views.second))
    require_memory(_BYTES_A_PAIR_OF_ROWS * len(rows) * len(columns), "PVC's matching", "Use fewer unaligned rows.")
    return Candidates(torch.from_numpy(pinned), torch.from_numpy(rows), torch.from_numpy(columns))


def match(first: Tensor, second: Tensor, among: Candidates, schedule: Schedule) -> Values:
    """The soft permutation P between both views' codes, as its nonzero entries, and each row's likeliest partner."""
    pinned, rows, columns = among
    require_finite(torch.cat([first, second]), "the codes")
    plan = align(first[rows], second[columns], schedule) if len(rows) else torch.zeros(0, len(columns))
    require_finite(plan, "the matching")
    # On thousands of rows the projection stops far from converged: rows sum to 7 or 16, which would scale their codes.
    plan = functional.normalize(plan, p=1, dim=1)
    partners = torch.empty(len(first), dtype=torch.int64)
    partners[pinned[:, 0]] = pinned[:, 1]
    partners[rows] = columns[plan.argmax(dim=1)]
    at_row, at_column = plan.nonzero(as_tuple=True)
    return Values(
        rows=torch.cat([pinned[:, 0], rows[at_row]]),
        columns=torch.cat([pinned[:, 1], columns[at_column]]),
        weights=torch.cat([torch.ones(len(pinned)), plan[at_row, at_column]]),
        matching=partners,
        first_codes=first,
        second_codes=second,
    )


def carry_over(second: Tensor, matched: Values, n_rows: int) -> Tensor:
    """P @ second: view 2's codes, in the order of view 1."""
    rows, columns, weights = (matched[name].to(second.device) for name in ("rows", "columns", "weights"))
    if len(weights) * second.shape[1] > n_rows * len(second):  # codes that lie close together leave few zeros in P
        return second.new_zeros(n_rows, len(second)).index_put_((rows, columns), weights) @ second
    contributions = weights[:, None] * second.index_select(0, columns)
    return second.new_zeros(n_rows, second.shape[1]).index_add(0, rows, contributions)
