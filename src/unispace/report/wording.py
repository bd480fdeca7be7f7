"""Numbers, counts and names as they are written in sentences and tables."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from natsort import natsort_keygen, ns

reading_order = natsort_keygen(alg=ns.FLOAT | ns.IGNORECASE)
"""A sort key that reads the numbers in a name: k5 before k10, and lr0.001 before lr0.01."""
_DOTS = "\N{HORIZONTAL ELLIPSIS}"


def number(value: Any, digits: int = 3) -> str:
    """Empty for a missing value. Large values lose their decimals, and no zero has a sign."""
    if pd.isna(value):
        return ""
    return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.{digits}f}"


def percent(share: Any) -> str:
    """Whole per cent, except that only none is 0% and only all is 100%. Empty for a missing value."""
    if pd.isna(share):
        return ""
    if 1e-9 < share < 0.01:
        return "<1%"
    if 0.99 < share < 1 - 1e-9:
        return ">99%"
    return f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    """`1 run`, `1,200 runs`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], limit: int = 6) -> str:
    """`a, b and c`, or `a, b and 5 others` past the limit."""
    names = [str(item) for item in items]
    if len(names) > limit + 1:
        names[limit:] = [f"{len(names) - limit:,} others"]
    if len(names) < 2:
        return "".join(names)
    if any(", " in name for name in names):  # as the workflow's run names have
        return f"{'; '.join(names[:-1])}; and {names[-1]}"
    return f"{', '.join(names[:-1])} and {names[-1]}"


def printable(text: object) -> str:
    """With control characters, and the bytes of a file name that are not UTF-8, written as escapes."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def short_names(names: Sequence[str], length: int) -> list[str]:
    """Names cut to about `length`, but never where they differ. What all the long ones share goes first.

    >>> short_names(["a_long_model_lr=0.1_seed=0_final", "a_long_model_lr=0.3_seed=0_final"], 16)
    ['…lr=0.1…', '…lr=0.3…']
    """
    names = [printable(name) for name in names]
    words = {name: re.split(r"((?:,? |[_/:;-])+)", name) for name in names if len(name) > length}
    shared = set.intersection(*(set(parts[::2]) for parts in words.values())) if len(words) > 1 else set()
    lean = [_without(words[name], shared) if name in words else name for name in names]
    short = [_cut(name, length) for name in lean]
    counts = Counter(short)
    for position, (name, cut) in enumerate(zip(names, list(short), strict=True)):
        if counts[cut] > 1 and name in words:
            twins = [other for other, own in zip(names, lean, strict=True) if _cut(own, length) == cut]
            short[position] = _differing_part(name, twins)
    return short if len(set(short)) >= len(set(names)) else names


def _without(parts: list[str], shared: set[str]) -> str:
    """`parts` are words and what separates them, in turn."""
    kept = "".join("\0" if position % 2 == 0 and part in shared else part for position, part in enumerate(parts))
    return re.sub(r"[, _/:;-]*\0[\0, _/:;-]*", _DOTS, kept)


def _cut(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length // 2]}{_DOTS}{name[-(length // 2) :]}"


def _differing_part(name: str, twins: list[str]) -> str:
    """With a few letters on either side."""
    start = max(len(os.path.commonprefix(twins)) - 5, 0)  # noqa: RUF071
    n_after = max(len(os.path.commonprefix([twin[::-1] for twin in twins])) - 5, 0)  # noqa: RUF071
    return _DOTS * bool(start) + name[start : len(name) - n_after] + _DOTS * bool(n_after)
