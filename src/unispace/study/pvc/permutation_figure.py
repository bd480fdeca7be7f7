"""The PVC supplement's Figure 1."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from unispace.base.arrays import Array


def permutation_figure(title: str, hungarian: Array, soft: Array, classes: Array) -> Figure:
    """Draw two (n, n) matchings, whose rows and columns are sorted by `classes`."""
    plans = {
        "(a) Hungarian method, on PCA": hungarian,
        "(b) PVC's soft matching": soft,
        "(c) Its largest entry in each row": np.eye(soft.shape[1])[soft.argmax(axis=1)],
    }
    figure = Figure(figsize=(10.8, 4.0), layout="constrained")
    figure.suptitle(f"{title}: matching {len(classes)} unaligned rows", fontweight="bold")
    panels = figure.subplots(ncols=len(plans))
    _, starts, sizes = np.unique(classes, return_index=True, return_counts=True)
    for axes, (name, plan) in zip(panels, plans.items(), strict=True):
        rows, columns = np.nonzero(plan)
        # Dots, as single pixels would vanish when the figure is scaled.
        opacity = np.clip(plan[rows, columns] / np.quantile(plan[rows, columns], 0.99), 0, 1)
        axes.scatter(columns, rows, s=4, c="black", alpha=opacity, linewidths=0, rasterized=True)
        for start, size in zip(starts, sizes, strict=True):
            axes.add_patch(Rectangle((start - 0.5, start - 0.5), size, size, fill=False, edgecolor="#2a9d4b"))
        limits = (-0.5, len(classes) - 0.5)
        axes.set(title=name, xlim=limits, ylim=limits[::-1], xlabel="view 2", ylabel="view 1", aspect="equal")
    return figure
