"""Which columns of a table are the ids, the coordinates and the partition, by the rule in docs/formats.md."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pandas as pd

from unispace.base.arrays import Array
from unispace.base.errors import InputError, first_few
from unispace.io.columns import Column, Kind, UnreadableCell
from unispace.io.labels import same_partition
from unispace.io.names import (
    EMBEDDING_NAMES,
    ID_NAMES,
    LABEL_NAMES,
    NEUTRAL_NAMES,
    can_name_feature,
    first_present,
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
from unispace.io.values import as_text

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


class Wanted(Enum):
    """What the caller reads the table for."""

    EMBEDDING = auto()
    FEATURES = auto()
    """The data that runs are trained on, in which columns of any name and kind belong together."""
    PARTITION = auto()
    COLUMN = auto()
    """One column, such as the truth."""
    IDS = auto()
    """Only the ids. All other columns come back as ignored."""


@dataclass(frozen=True)
class Roles:
    ids: Column | None
    coordinates: list[Column] = field(default_factory=list)
    column: Column | None = None
    """The partition, or the one column that was wanted."""
    ignored: list[Column] = field(default_factory=list)
    competing_column: str = ""
    """As in `ReadAs`."""

    @property
    def possible_ids(self) -> list[Column]:
        """The named columns of distinct whole numbers, unless text identifies the rows."""
        if self.ids is not None and self.ids.kind is Kind.TEXT:
            return []
        has_own_ids = self.ids is not None and not self.ids.counts_rows
        columns = [self.ids] if has_own_ids else [self.ids, *self.ignored]
        whole = [item for item in columns if item is not None and item.name and item.kind is Kind.WHOLE]
        return [item for item in whole if item.is_unique and item.has_integers]


def assign_roles(
    columns: Sequence[Column],
    wanted: Wanted,
    options: ReadOptions,
    source: str,
    key: str | None = None,
    usual_names: Sequence[str] = (),
    partner_ids: Array | None = None,
) -> Roles:
    """Give every column one role, or raise an InputError that says how to choose between two readings.

    Parameters
    ----------
    columns : the table's columns, in their order
    wanted : what the table is read for
    options : what the user said of all files
    source : the file's name, for messages
    key : what the user said of this file, as FILE:KEY: the wanted column, or a pattern for the coordinates
    usual_names : where one column is wanted and has no key, the names to look for
    partner_ids : the ids of the rows that these are to be matched with
    """
    wants_points = wanted in (Wanted.EMBEDDING, Wanted.FEATURES)
    wants_column = wanted in (Wanted.PARTITION, Wanted.COLUMN)
    column = None
    competing = ""
    coordinates = []

    # What the user named comes first, then the ids, then what is wanted among the rest.
    features = set(options.features)
    if wants_points and features.intersection(item.name for item in columns):
        coordinates = [item for item in columns if item.name in features]
    elif wants_points and (pattern := key or options.coordinates):
        coordinates = _named_coordinates(columns, pattern, options, source)
    elif wants_column and key:
        column = _named_column(columns, key, source)
    named = {column, *coordinates}
    free = [item for item in columns if item not in named]

    ids, meant_as_ids = _choose_ids(free, columns, options, partner_ids, wanted)
    free = [item for item in free if item is not ids and item not in meant_as_ids]

    if wants_points and not coordinates:
        coordinates = _choose_coordinates(free, options, source, are_features=wanted is Wanted.FEATURES)
        if wanted is Wanted.FEATURES and not options.ids:
            _require_no_ids_among(coordinates[:1] if options.rows_are_features else coordinates, ids, columns, source)
    elif wanted is Wanted.PARTITION and column is None:
        column, competing = _choose_partition_column(free, len(columns), options, source)
    elif wanted is Wanted.COLUMN and column is None:
        column = _choose_column(free, usual_names, source)
    used = {ids, column, *coordinates}
    return Roles(ids, coordinates, column, [item for item in columns if item not in used and item.name], competing)


def _choose_ids(
    free: Sequence[Column], table: Sequence[Column], options: ReadOptions, partner_ids: Array | None, wanted: Wanted
) -> tuple[Column | None, set[Column]]:
    """The ids among the `free` columns of `table`, and all that are meant as ids and so can be nothing else."""
    if len(table) == 1:
        return None, set()
    free = [column for column in free if column.kind not in (Kind.VECTOR, Kind.OTHER) and column.name != options.labels]
    if options.rows_are_features:
        free = [column for column in free if not column.is_numeric or column is table[0]]
    meant = [column for column in free if _is_meant_as_ids(column, table, wanted)]
    named = next((column for column in free if column.name == options.ids), None)
    if options.is_partial and named is None:
        named = next((column for column in free if plain_name(column.name) == "id"), None)
    if named is not None or options.ids == NO_IDS:
        return named, set(meant)

    others = [column for column in free if column not in meant and not is_partition_name(column.name)]
    candidates = [column for column in meant if column.is_unique]
    candidates += [column for column in others if column.kind is Kind.TEXT and len(column) > 1 and column.is_unique]
    candidates.sort(key=lambda column: _preference(column, meant), reverse=True)
    if partner_ids is not None and (len(candidates) > 1 or not meant):
        numbers = [column for column in others if column.has_integers and column.is_unique]
        candidates = [column for column in (*candidates, *numbers) if _covers(column, partner_ids)] or candidates

    # Taking flawed ids has their repeats reported. Passing them over would match the rows by position.
    flawed = [column for column in meant if _is_nearly_unique(column) and not column.is_unique]
    if options.is_partial and partner_ids is not None:
        known = set(partner_ids.tolist())
        flawed += [column for column in meant if known.issuperset(map(as_text, column.as_ids().tolist()))]
    if flawed and all(item.kind is not Kind.TEXT and not _has_id_name(item) for item in candidates):
        candidates = flawed
    return next(iter(candidates), None), set(meant)


def _is_meant_as_ids(column: Column, table: Sequence[Column], wanted: Wanted) -> bool:
    """By its name, or by its values if it comes first."""
    if is_partition_name(column.name):
        return False
    if column.is_index or (not column.name and column is table[0]):
        return True
    if wanted is Wanted.FEATURES and column.is_numeric:
        return _numbers_samples(
            column, is_first=column is table[0] or (column is table[1] and is_saved_index(table[0].name))
        )
    if column.name and is_id_name(column.name):
        return column.kind is not Kind.FRACTIONAL or column is table[0]
    shown = table[1:] if table[0].is_index and table[0].kind is Kind.WHOLE else table
    if column is not shown[0]:
        return False
    if column.kind is Kind.TEXT:
        return _is_nearly_unique(column)
    if len(column) < 2 or not column.has_integers or not column.is_unique:
        return False
    if column.counts_rows or any(other.kind is Kind.FRACTIONAL for other in shown):
        return True
    # Among whole numbers alone, it must stand right before the axes, or beside a single column of labels.
    if wanted in (Wanted.PARTITION, Wanted.COLUMN) and len(shown) == 2:
        return True
    return any(members[0] is shown[1] for members in find_series(shown))


def _numbers_samples(column: Column, is_first: bool) -> bool:
    """Among features, where distinct whole numbers may as well be incomes, both name and values must say so."""
    if says_id(column.name):
        return column.kind is Kind.WHOLE or is_first
    if column.kind is not Kind.WHOLE:
        return False
    if column.name and (suggests_id(column.name) or is_saved_index(column.name)):
        return _is_nearly_unique(column) and (is_first or _increases(column))
    return len(column) >= (3 if is_first else _FEWEST_TO_TELL) and _increases(column) and column.counts_rows


def _require_no_ids_among(features: Sequence[Column], ids: Column | None, table: Sequence[Column], source: str) -> None:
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
    """Higher is better: text that is meant as ids, numbers called ids, any other text, and then row numbers."""
    if column not in meant:
        return 1, False, 0
    strength = 3 if column.kind is Kind.TEXT else 2 if _has_id_name(column) else 0
    is_usual = plain_name(column.name) in ID_NAMES or not _has_id_name(column)
    # Among equals the later one wins, as a saved index stands to the left of the real ids.
    return strength, is_usual, meant.index(column)


def _covers(column: Column, ids: Array) -> bool:
    return {as_text(value).strip() for value in column.as_ids().tolist()} >= set(ids.tolist())


def _named_coordinates(columns: Sequence[Column], pattern: str, options: ReadOptions, source: str) -> list[Column]:
    """Those that `pattern` stands for. A wildcard or a range passes over the columns that have another job."""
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


def _choose_coordinates(free: Sequence[Column], options: ReadOptions, source: str, are_features: bool) -> list[Column]:
    taken = _with_other_job(free, options, are_features)
    rest = [column for column in free if column not in taken]
    series = find_series(rest)
    in_series = {column for members in series for column in members}
    numeric = [column for column in rest if column.is_numeric or column in in_series]
    axes = [members for members in series if any(column.kind is not Kind.WHOLE for column in members)]

    vectors = [column for column in rest if column.kind is Kind.VECTOR]
    called_embedding = [column for column in vectors if plain_name(column.name) in EMBEDDING_NAMES]
    if called_embedding or (vectors and not axes):
        return _only_reading([*([column] for column in called_embedding or vectors), *axes], source)
    if not numeric:
        wanted = "column of numbers" if are_features else "coordinates"
        raise InputError(f"{source}: has no {wanted}, only {first_few(column.name for column in free)}")
    if are_features and not any(is_reduction_name(members[0].name) for members in axes):
        return numeric

    loose = [column for column in numeric if column not in in_series]
    if axes:  # whole numbers beside them are counts or codes, but fractions that vary may be coordinates too
        fractions = [column for column in loose if column.kind is Kind.FRACTIONAL and column.n_distinct > 1]
        chosen = _only_reading([*axes, fractions], source)
    else:
        chosen = _only_reading([*series, loose], source)
    suspects = _whole_among_fractions(chosen, at_ends_only=bool(axes))
    return _only_reading([[column for column in chosen if column not in suspects], suspects], source)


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


def _only_reading(groups: list[list[Column]], source: str) -> list[Column]:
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
        if column.kind in (Kind.VECTOR, Kind.OTHER) or (is_text and is_placeholder(column.name)):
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


def _named_column(columns: Sequence[Column], name: str, source: str) -> Column:
    require_key(name, (column.name for column in columns), source)
    first, *namesakes = (column for column in columns if column.name == name)
    if not all(same_partition(first.values(), other.values()) for other in namesakes):
        raise InputError(f"{source}: has different columns called {name!r}. Rename all but one.")
    return first


def _choose_column(free: Sequence[Column], usual_names: Sequence[str], source: str) -> Column:
    """The only one, or the first of `usual_names` that is there."""
    if len(free) == 1:
        return free[0]
    names = [column.name for column in free]
    if name := first_present(names, usual_names):
        return _named_column(free, name, source)
    raise InputError(f"{source}: cannot tell which column is meant ({first_few(names, 10)}). Name it as FILE:COLUMN.")


def _choose_partition_column(
    free: Sequence[Column], n_columns: int, options: ReadOptions, source: str
) -> tuple[Column, str]:
    """The partition, and its competitor as `choose_partition` gives it."""
    if len(free) == 1:
        return free[0], ""
    if options.labels:
        return _named_column(free, options.labels, source), ""
    if by_name := {column.name: column for column in partition_candidates(free)}:
        name, competing = choose_partition(list(by_name), lambda name: by_name[name].values(), options, source)
        return _named_column(free, name, source), competing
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
