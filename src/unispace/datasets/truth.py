"""Moved to datasets.description."""

from unispace.datasets.description import load_truth, read_batch, read_known_labels, read_truth, save_truth

__all__ = ["load_truth", "read_batch", "read_known_labels", "read_truth", "save_truth"]
