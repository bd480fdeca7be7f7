"""Rankings whose every part is known, made once for all tests that only read them."""

from dataclasses import fields
from functools import cache

import numpy as np
import pandas as pd

from tests.examples import quiet_rank
from unispace.report.contents import read_contents

N = 120
IDS = pd.Index([f"cell{row * 7 % N}" for row in range(N)])
TRUTH = np.arange(N) % 4
TYPES = np.array(["T", "B", "NK", "=mono"])[TRUTH]
CLASSES = ["T cell", "=B", "7", None]
DONORS = pd.Series(np.where(np.arange(N) < 50, "_a", "$b^$"), index=IDS, name="donor")
WORDS = ["refund card", "zürich flight", "पासवर्ड login", "退款 delivery"]
TEXTS = pd.Series([f'the {WORDS[kind]}, "please" help\nwith {row}' for row, kind in enumerate(TRUTH)], index=IDS)


def embedding(seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(8 * np.eye(4)[TRUTH] + random.normal(size=(N, 4)), index=IDS)


def cell_runs():
    """`k4` has the four cell types under their names. The others merge or cut them."""
    cut = np.arange(N) // 4 % 3 == 0
    partitions = {
        "k2": TRUTH // 2,
        "k3": np.minimum(TRUTH, 2),
        "k4": TYPES,
        "k5": np.where((TRUTH == 0) & cut, 9, TRUTH),
        "k6": np.where((TRUTH < 2) & cut, TRUTH + 10, TRUTH),
    }
    return {
        name: (embedding(seed), pd.Series(labels, index=IDS)) for seed, (name, labels) in enumerate(partitions.items())
    }


def having(result, **values):
    """A copy of a ranking with other values for some of its fields or properties."""
    own = {field.name: values.pop(field.name, getattr(result, field.name)) for field in fields(result)}
    return type("Changed", (type(result),), values)(**own)


@cache
def cells():
    depth = pd.Series(np.arange(N) / 7, index=IDS).mask(np.arange(N) == 3)
    truth = pd.Series(TYPES, index=IDS).mask(np.arange(N) >= 100)
    return quiet_rank(
        cell_runs(), truth=truth, covariates=pd.DataFrame({"donor": DONORS, "depth": depth}), compare=True
    )


@cache
def labelled_cells():
    """No label reaches the fourth type."""
    return quiet_rank(cell_runs(), known={IDS[row]: CLASSES[row % 4] for row in range(24) if row % 4 < 3}, compare=True)


def showing(given, **values):
    return having(cells(), contents=read_contents(given, cells().sweep), **values)
