"""Which columns of a table are the ids, the coordinates and the partition, by the rule in docs/formats.md.

`assign_roles` sorts a table's columns once. The `choose_` functions then pick what a caller asks for, or raise an
InputError that names the flag that settles it.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from unispace.base.arrays import Array
from unispace.base.errors import InputError, first_few
from unispace.io.columns import Column, Kind, UnreadableCell, counts_up
from unispace.io.labels import same_partition
from unispace.io.names import (
    EMBEDDING_NAMES,
    ID_NAMES,
    LABEL_NAMES,
    NEUTRAL_NAMES,
    can_name_feature,
    first_present,
    is_certainty_name,
    is_id_name,
    is_partition_name,
    is_placeholder,
    is_reduction_name,
    is_saved_index,
    is_truth_name,
    likeliest_partitions,
    matching,
    plain_name,
    require_key,
    says_id,
    suggests_id,
)
from unispace.io.options import NO_IDS, ReadOptions
from unispace.io.values import id_texts

# A column that is meant as ids and is this close to unique has its repeats by mistake.
_NEARLY_UNIQUE = 0.9
# With fewer rows, a coordinate can hold only whole numbers by chance.
_FEWEST_TO_TELL = 10
_MOST_SPELLED_OUT = 3
# A measurement that should tie this often, and never does, is no measurement.
_TIES_THAT_WOULD_SHOW = 7
_NUMBERED = re.compile(r"(?P<before>.*?)(?P<number>\d+)(?P<after>\D*)")
_LETTERED = re.compile(r"(?P<before>|.*[\W_])(?P<letter>[a-zA-Z])")
# Counting from 2 allows for a first component that was left out on purpose.
_LATEST_START = 2


class Roles(NamedTuple):
    """What each column of a table can be."""

    columns: Sequence[Column]
    """All of them, in their order."""
    ids: list[Column]
    """Those that can name the rows, the likeliest first."""
    unconfirmed_ids: list[Column]
    """Those that name the rows only if they match another file's ids."""
    free: list[Column]
    """Those that are not meant as ids, and so can be coordinates or labels."""


def assign_roles(columns: Sequence[Column], options: ReadOptions, are_features: bool = False) -> Roles:
    """`are_features` is for data to train on, in which columns of any name and kind belong together."""
    if len(columns) == 1:
        return Roles(columns, [], [], list(columns))
    plain = [column for column in columns if column.is_plain and column.name != options.labels]
    if options.rows_are_features:
        plain = [column for column in plain if not column.is_numeric or column is columns[0]]
    meant = [column for column in plain if _is_meant_as_ids(column, columns, are_features)]
    free = [column for column in columns if column not in meant]

    named = [column for column in plain if column.name == options.ids]
    if options.is_partial and not named:
        named = [column for column in plain if plain_name(column.name) == "id"]
    if named or options.ids == NO_IDS:
        return Roles(columns, named[:1], [], free)

    others = [column for column in plain if column not in meant and not is_partition_name(column.name)]
    # Ids with a few repeats are taken, and refused later. To pass them over would match the rows by position.
    ids = [column for column in meant if _is_nearly_unique(column)]
    ids += [column for column in others if column.kind is Kind.TEXT and len(column) > 1 and column.is_unique]
    ids.sort(key=lambda column: _preference(column, meant), reverse=True)
    unconfirmed = [column for column in meant if column not in ids] if options.is_partial else []
    if not any(column.kind is Kind.TEXT for column in meant):
        unconfirmed += [column for column in others if column.has_integers and column.is_unique]
    return Roles(columns, ids, unconfirmed, free)


def choose_ids(roles: Roles, taken: Sequence[Column] = (), partner_ids: Array | None = None) -> Column | None:
    """The ids that are not `taken`: those that best match `partner_ids`, of the same samples, or else the likeliest."""
    likely = [column for column in roles.ids if column not in taken]
    possible = likely + [column for column in roles.unconfirmed_ids if column not in taken]
    if partner_ids is not None and possible != likely[:1]:
        wanted = partner_ids.tolist()
        shares = {column: _share_in_common(column, set(wanted)) for column in possible}
        best = max(possible, key=shares.__getitem__)
        # Any column of small numbers has much in common with row numbers.
        if shares[best] == 1 or (shares[best] > 0.5 and not counts_up(wanted)):
            return best
    return next(iter(likely), None)


def _share_in_common(column: Column, ids: set[str]) -> float:
    """Of the shorter of the two lists."""
    listed = set(id_texts(column.as_ids().tolist()))
    return len(listed & ids) / max(min(len(listed), len(ids)), 1)


def possible_ids(ids: Column | None, ignored: Sequence[Column]) -> list[Column]:
    """The named columns of distinct whole numbers, unless text identifies the rows."""
    if ids is not None and ids.kind is Kind.TEXT:
        return []
    columns = ignored if ids is None else [ids, *ignored] if ids.counts_rows else [ids]
    return [column for column in columns if column.name and column.has_integers and column.is_unique]


def _is_meant_as_ids(column: Column, table: Sequence[Column], are_features: bool) -> bool:
    """By its name, or by its values if it comes first."""
    if is_partition_name(column.name):
        return False
    if column.is_index or (not column.name and column is table[0]):
        return True
    if are_features and column.is_numeric:
        is_first = column is table[0] or (column is table[1] and is_saved_index(table[0].name))
        return _numbers_samples(column, is_first)
    if column.name and is_id_name(column.name):
        return column.kind is not Kind.FRACTIONAL or column is table[0]
    first, *rest = table[1:] if table[0].is_index and table[0].kind is Kind.WHOLE else table
    if column is not first:
        return False
    if column.kind is Kind.TEXT:
        return _is_nearly_unique(column)
    if len(column) < 2 or not column.has_integers or not column.is_unique:
        return False
    if column.counts_rows or any(other.kind is Kind.FRACTIONAL for other in rest):
        return True
    # Among whole numbers alone, it must stand beside a single column of labels, or right before the axes.
    if len(rest) == 1:
        return _may_be_classes(rest[0], beside=first)
    return any(members[0] is rest[0] for members in find_series([first, *rest]))


def _may_be_classes(column: Column, beside: Column) -> bool:
    """Rather than the second of two axes."""
    if not column.is_numeric or is_partition_name(column.name) or is_truth_name(column.name):
        return True
    is_axis = plain_name(beside.name) + plain_name(column.name) == "xy" or is_reduction_name(column.name)
    return not is_axis and not _is_nearly_unique(column)


def _numbers_samples(column: Column, is_first: bool) -> bool:
    """Among features, where distinct whole numbers may as well be incomes, both name and values must say so."""
    if says_id(column.name):
        return column.kind is Kind.WHOLE or is_first
    if column.kind is not Kind.WHOLE:
        return False
    if column.name and (suggests_id(column.name) or is_saved_index(column.name)):
        return _is_nearly_unique(column) and (is_first or _increases(column))
    return len(column) >= (3 if is_first else _FEWEST_TO_TELL) and _increases(column) and column.counts_rows


def require_no_ids_among(features: Sequence[Column], ids: Column | None, table: Sequence[Column], source: str) -> None:
    """Stop at a column of distinct whole numbers that is placed, named, sorted or spread as ids are."""
    has_ids = ids is not None and not ids.counts_rows
    first = next(column for column in table if column is not ids and not column.is_index)
    is_axis = not is_placeholder(first.name) and any(first in members for members in find_series(table))
    for column in features:
        if column.kind is not Kind.WHOLE or len(column) < _FEWEST_TO_TELL or not _are_distinct_numbers(column):
            continue
        expected_ties = len(column) ** 2 / (2 * np.ptp(column.numbers().astype(np.float64)))
        is_placed = not has_ids and column is first and not is_axis
        if is_placed or suggests_id(column.name) or _increases(column) or expected_ties > _TIES_THAT_WOULD_SHOW:
            others = shlex.quote(ids.name) if has_ids and ids is not None and ids.name else NO_IDS
            raise InputError(
                f"{source}: {column.title!r} holds another whole number in every row, so it may be an id or a "
                f"measurement. If it names the rows, give --ids {shlex.quote(column.name)}. "
                f"To use it as a feature, give --ids {others}."
            )


def _are_distinct_numbers(column: Column) -> bool:
    try:
        return column.is_unique and bool(np.isfinite(column.numbers()).all())
    except UnreadableCell:
        return False


def _increases(column: Column) -> bool:
    return _are_distinct_numbers(column) and bool((np.diff(column.numbers().astype(np.float64)) > 0).all())


def _is_nearly_unique(column: Column) -> bool:
    return column.n_distinct >= _NEARLY_UNIQUE * len(column)


def _has_id_name(column: Column) -> bool:
    return (is_id_name(column.name) or suggests_id(column.name)) and not is_saved_index(column.name)


def _preference(column: Column, meant: Sequence[Column]) -> tuple[int, bool, int]:
    """Best is text that is meant as ids, then numbers called ids, any other text, ids with repeats, and row numbers."""
    if column not in meant:
        return 2, False, 0
    if not column.is_unique:
        return 1, False, -meant.index(column)
    strength = 4 if column.kind is Kind.TEXT else 3 if _has_id_name(column) else 0
    is_usual = plain_name(column.name) in ID_NAMES or not _has_id_name(column)
    # Among equals the later one wins, as a saved index stands to the left of the real ids.
    return strength, is_usual, meant.index(column)


def named_coordinates(columns: Sequence[Column], key: str | None, options: ReadOptions, source: str) -> list[Column]:
    """Those that the user or a trained model named. A wildcard or a range passes over columns with another job."""
    features = set(options.features)
    trained_on = [column for column in columns if column.name in features]
    pattern = key or options.coordinates
    if trained_on or not pattern:
        return trained_on
    names = [column.name for column in columns]
    positions: set[int] = set()
    for part in matching(pattern, names):
        if len(part) > 1:
            taken = _with_other_job([columns[position] for position in part], options)
            part = [position for position in part if names[position] and columns[position] not in taken]
        if not part:
            raise InputError(f"{source}: has no coordinates like {pattern!r}. It has {first_few(names, 20)}.")
        positions.update(part)
    return [columns[position] for position in sorted(positions)]


def choose_coordinates(free: Sequence[Column], options: ReadOptions, source: str, are_features: bool) -> list[Column]:
    """A column of vectors, or a series such as PC_1, PC_2, ..., or else all numbers."""
    taken = _with_other_job(free, options, are_features)
    rest = [column for column in free if column not in taken and (are_features or not is_certainty_name(column.name))]
    series = find_series(rest)
    in_series = {column for members in series for column in members}
    numeric = [column for column in rest if column.is_numeric or column in in_series]
    axes = [members for members in series if any(column.kind is not Kind.WHOLE for column in members)]

    vectors = [column for column in rest if column.kind is Kind.VECTOR]
    called_embedding = [column for column in vectors if plain_name(column.name) in EMBEDDING_NAMES]
    if called_embedding or (vectors and not axes):
        return _only_group([*([column] for column in called_embedding or vectors), *axes], source)
    if not numeric:
        wanted = "column of numbers" if are_features else "coordinates"
        raise InputError(f"{source}: has no {wanted}, only {first_few(column.name for column in free)}")
    if are_features and not any(is_reduction_name(members[0].name) for members in axes):
        return numeric

    loose = [column for column in numeric if column not in in_series]
    if axes:  # whole numbers beside them are counts or codes, but fractions that vary may be coordinates too
        fractions = [column for column in loose if column.kind is Kind.FRACTIONAL and column.n_distinct > 1]
        chosen = _only_group([*axes, fractions], source)
    else:
        chosen = _only_group([*series, loose], source)
    suspects = _whole_among_fractions(chosen, at_ends_only=bool(axes))
    return _only_group([[column for column in chosen if column not in suspects], suspects], source)


def _with_other_job(columns: Sequence[Column], options: ReadOptions, are_features: bool = False) -> set[Column]:
    taken = {column for column in partition_candidates(columns) if not (are_features and can_name_feature(column.name))}
    for column in columns:
        is_named = (column.is_index and not column.name) or column.name in (options.ids, options.labels)
        # Fractions are never classes, so a coordinate `y` is safe from true labels called `y` in another file.
        is_classes = column.name in options.reserved or is_truth_name(column.name)
        if is_named or (is_classes and column.kind is not Kind.FRACTIONAL):
            taken.add(column)
    return taken


def _whole_among_fractions(columns: list[Column], at_ends_only: bool) -> list[Column]:
    """Such columns may be counts or labels. A constant one is more likely a dead unit, and changes no distance."""
    if len(columns[0]) < _FEWEST_TO_TELL or not any(column.kind is Kind.FRACTIONAL for column in columns):
        return []
    whole = [column for column in columns if column.kind is Kind.WHOLE and column.n_distinct > 1]
    is_inside = any(column is not columns[0] and column is not columns[-1] for column in whole)
    return [] if at_ends_only and is_inside else whole


def _only_group(groups: list[list[Column]], source: str) -> list[Column]:
    """The one group that is not empty. Between several, the user must choose."""
    groups = [group for group in groups if group]
    if len(groups) == 1:
        return groups[0]
    patterns = [_pattern_of(group) for group in groups]
    raise InputError(
        f"{source}: cannot tell whether {' and '.join(map(repr, patterns))} are all coordinates of one embedding. "
        f"Say which are, such as --coordinates {shlex.quote(patterns[0])} "
        f"or --coordinates {shlex.quote(','.join(patterns))}."
    )


def _pattern_of(columns: list[Column]) -> str:
    """What --coordinates takes for these columns."""
    if len(columns) > _MOST_SPELLED_OUT and find_series(columns) == [columns]:
        return f"{columns[0].name}..{columns[-1].name}"
    return ",".join(column.name for column in columns)


def find_series(columns: Sequence[Column]) -> list[list[Column]]:
    """Each series of two columns or more, in the table's order. A stray column of text stays in, to be reported."""
    numbered: dict[tuple[str, str], dict[Column, int]] = defaultdict(dict)
    lettered: dict[str, dict[Column, str]] = defaultdict(dict)
    for column in columns:
        is_text = column.kind is Kind.TEXT
        if not column.is_plain or (is_text and is_placeholder(column.name)):
            continue
        if match := _NUMBERED.fullmatch(column.name):
            numbered[match["before"], match["after"]][column] = int(match["number"])
        elif not is_text and (match := _LETTERED.fullmatch(column.name)):
            lettered[match["before"]][column] = match["letter"].lower()
    series = [list(members) for members in numbered.values() if _counts_axes(members)]
    series += [list(members) for members in lettered.values() if {"x", "y"} <= set(members.values())]
    return series


def _counts_axes(members: dict[Column, int]) -> bool:
    """As PC_1, PC_2 and PC_4 do, but not the genes CD3, CD4 and CD8."""
    numbers = set(members.values())
    kinds = [column.kind for column in members]
    has_no_holes = max(numbers) - min(numbers) + 1 == len(numbers)
    counts = min(numbers) <= _LATEST_START and (has_no_holes or kinds.count(Kind.FRACTIONAL) > max(2, len(kinds) / 2))
    is_named = is_reduction_name(next(iter(members)).name)
    return len(numbers) > 1 and (counts or is_named) and kinds.count(Kind.TEXT) <= len(members) / 2


def named_column(columns: Sequence[Column], name: str, source: str) -> Column:
    require_key(name, (column.name for column in columns), source)
    first, *namesakes = (column for column in columns if column.name == name)
    if not all(same_partition(first.values(), other.values()) for other in namesakes):
        raise InputError(f"{source}: has different columns called {name!r}. Rename all but one.")
    return first


def choose_column(free: Sequence[Column], usual_names: Sequence[str], source: str) -> Column:
    """The only one, or the first of `usual_names` that is there."""
    if len(free) == 1:
        return free[0]
    names = [column.name for column in free]
    if name := first_present(names, usual_names):
        return named_column(free, name, source)
    raise InputError(f"{source}: cannot tell which column is meant ({first_few(names, 10)}). Name it as FILE:COLUMN.")


def choose_partition_column(
    free: Sequence[Column], n_columns: int, options: ReadOptions, source: str
) -> tuple[Column, str]:
    """The partition, and its competitor as `choose_partition` gives it."""
    if len(free) == 1:
        return free[0], ""
    if options.labels:
        return named_column(free, options.labels, source), ""
    if by_name := {column.name: column for column in partition_candidates(free)}:
        name, competing = choose_partition(list(by_name), lambda name: by_name[name].values(), options, source)
        return named_column(free, name, source), competing
    possible = [column for column in free if column.kind in (Kind.WHOLE, Kind.TEXT)] or free
    raise InputError(
        f"{source}: cannot tell which of its {n_columns} columns holds the partition "
        f"({first_few((column.name for column in possible), 10)}). Name it with --labels COLUMN, or as FILE:COLUMN."
    )


def choose_partition(
    candidates: Sequence[str], values_of: Callable[[str], Array], options: ReadOptions, source: str
) -> tuple[str, str]:
    """The partition among columns or arrays that are named like one, and another that competes with it, if any.

    `labels` beside a partition such as `y_pred` may be the truth. Only the other runs can tell, so the sweep decides.
    """
    names = likeliest_partitions(_without(candidates, options.annotations))
    # A truth called `labels` in another file must not turn the ranking to the other.
    first, *others = names if plain_name(names[0]) in NEUTRAL_NAMES else _without(names, options.reserved)
    competing = [name for name in others if _may_differ(first, name, values_of)]
    if not competing:
        return first, ""
    if plain_name(first) in NEUTRAL_NAMES:
        return first, competing[-1]
    raise InputError(
        f"{source}: any of {first_few([first, *others], 10)} could be the partition to rank. "
        f"Say which, such as --labels {shlex.quote(competing[-1])}. "
        "A manifest can rank several, each named as FILE:COLUMN."
    )


def _may_differ(one: str, other: str, values_of: Callable[[str], Array]) -> bool:
    try:
        return not same_partition(values_of(one), values_of(other))
    except InputError:
        return True


def _without(names: Sequence[str], unwanted: frozenset[str]) -> list[str]:
    """All of them if none would be left."""
    return [name for name in names if name not in unwanted] or list(names)


def partition_candidates(columns: Sequence[Column]) -> list[Column]:
    """The columns whose names say that they hold a partition, and whose values do not say otherwise."""
    named = [column for column in columns if is_partition_name(column.name)]
    return [column for column in named if plain_name(column.name) in LABEL_NAMES or _may_be_labels(column)]


def _may_be_labels(column: Column) -> bool:
    if column.kind is Kind.FRACTIONAL:  # as scanpy's subclusters 1,0 and 1,1 are among decimal commas
        repeats = column.n_distinct <= len(column) / 2
        return repeats and any("," in str(cell) for cell in pd.unique(column.values()))
    return column.kind in (Kind.WHOLE, Kind.TEXT, Kind.EMPTY)
