"""Ordering names, and reading hyperparameters out of them."""

import re
from collections.abc import Sequence

_SETTING = re.compile(r"([^\W\d_][^\W\d]*?)[=_.\- ]?(\d+(?:\.\d+)?(?:e[+-]?\d+)?)", re.IGNORECASE)


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sorts k5 before k10."""
    parts = re.split(r"0*([0-9]+)", name)
    return [(len(part), part) if position % 2 else part for position, part in enumerate(parts)], name


def settings_in_names(names: Sequence[str]) -> list[dict[str, float]]:
    """`lr0.01_eta=0.3` gives lr and eta, provided that every name spells the same settings."""
    found = [_SETTING.findall(name) for name in names]
    spellings = {tuple(key for key, _ in pairs) for pairs in found}
    if len(spellings) != 1 or any(len(set(keys)) != len(keys) for keys in spellings):
        return [{} for _ in names]
    return [{key: float(value) for key, value in pairs} for pairs in found]
