"""Which column holds the sample ids."""

from collections.abc import Sequence

from unispace.base.arrays import Array
from unispace.io.columns import Column, Kind
from unispace.io.names import ID_NAMES, is_id_name, is_partition_name, is_saved_index, plain_name
from unispace.io.options import NO_IDS, ReadOptions
from unispace.io.roles.series import find_series
from unispace.io.values import as_text

# A column that is meant as ids and is this close to unique has its repeats by mistake.
_NEARLY_UNIQUE = 0.9


def choose_ids(
    free: Sequence[Column], table: Sequence[Column], options: ReadOptions, partner_ids: Array | None, of_labels: bool
) -> tuple[Column | None, set[Column]]:
    """The ids among the `free` columns of `table`, and all that are meant as ids and so can be nothing else."""
    if len(table) == 1:
        return None, set()
    free = [column for column in free if column.kind not in (Kind.VECTOR, Kind.OTHER) and column.name != options.labels]
    meant = [column for column in free if _is_meant_as_ids(column, table, of_labels)]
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
    if flawed and all(map(_numbers_rows, candidates)):
        candidates = flawed
    return next(iter(candidates), None), set(meant)


def _is_meant_as_ids(column: Column, table: Sequence[Column], of_labels: bool) -> bool:
    """By its name, or by its values if it comes first."""
    if is_partition_name(column.name):
        return False
    if column.is_index or (not column.name and column is table[0]):
        return True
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
    if of_labels and len(shown) == 2:
        return True
    return any(members[0] is shown[1] for members in find_series(shown))


def _is_nearly_unique(column: Column) -> bool:
    return column.n_distinct >= _NEARLY_UNIQUE * len(column)


def _has_id_name(column: Column) -> bool:
    return is_id_name(column.name) and not is_saved_index(column.name)


def _numbers_rows(column: Column) -> bool:
    return column.kind is not Kind.TEXT and not _has_id_name(column)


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
