"""A table from any format, read as an embedding, a partition or single columns."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from unispace.base.arrays import NOISE, Array
from unispace.base.errors import InputError
from unispace.base.limits import require_sample_count
from unispace.io.columns import Column, Kind, TextColumn, UnreadableCell, is_meant_as_number, is_number
from unispace.io.files import file_errors
from unispace.io.labels import partition_of
from unispace.io.names import (
    LABEL_NAMES,
    TRUTH_NAMES,
    indicated_partition,
    is_certainty_name,
    is_placeholder,
    plain_name,
)
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.roles import (
    Roles,
    assign_roles,
    choose_column,
    choose_coordinates,
    choose_ids,
    choose_partition_column,
    find_series,
    named_column,
    named_coordinates,
    partition_candidates,
    possible_ids,
    require_no_ids_among,
)
from unispace.io.values import ReadAs, Rows, as_column, as_embedding, as_text, id_texts

_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")
_FEWEST_TO_SUM = 10


@dataclass(frozen=True)
class Table:
    """Named columns of equal length. It is a `DataFile`."""

    source: str
    content: Sequence[Column]
    options: ReadOptions = NO_OPTIONS
    line_of: Callable[[int], int] | None = None
    """Finds a row's line, if the table is a text file."""
    encoding: str | None = None
    """Of a text file that is not UTF-8."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.content]

    @cached_property
    def _roles(self) -> Roles:
        return assign_roles(_with_one_hot_folded(self.content), self.options)

    @property
    def has_labels(self) -> bool:
        return self.options.labels in self.names or bool(partition_candidates(self._roles.columns))

    @cached_property
    def has_embedding(self) -> bool:
        """Whether it holds a whole run. A bare table of numbers could be anything."""
        if not self.has_labels:
            return False
        partitions = partition_candidates(self._roles.columns)
        taken = {choose_ids(self._roles), *partitions}
        rest = [
            item for item in self._roles.columns if item not in taken and item.name not in ("", self.options.labels)
        ]
        if any(column.kind is Kind.VECTOR for column in rest) or find_series(rest):
            return True
        # A lone count marks a table of metadata. So does any count or lone number beside a tool's name for clusters.
        is_marked = any(plain_name(column.name) in LABEL_NAMES for column in partitions)
        kinds = [column.kind for column in rest if column.is_numeric and not is_certainty_name(column.name)]
        if self.options.coordinates:
            return any(column.is_numeric for column in rest)
        if is_marked or self.options.labels:
            return kinds not in ([], [Kind.WHOLE])
        return len(kinds) > 1 and Kind.WHOLE not in kinds

    def embedding(self, key: str | None = None, flatten: bool = False) -> Rows:
        self._require_rows()
        options = self.options
        roles = assign_roles(self.content, options, are_features=True) if flatten else self._roles
        coordinates = named_coordinates(roles.columns, key, options, self.source)
        ids = choose_ids(roles, taken=coordinates)
        if not coordinates:
            coordinates = choose_coordinates(_free(roles, ids), options, self.source, are_features=flatten)
            if flatten and not options.ids:
                suspects = coordinates[:1] if options.rows_are_features else coordinates
                require_no_ids_among(suspects, ids, self.content, self.source)

        # Several times faster than writing each column into the rows.
        points = np.ascontiguousarray(np.vstack([self._numbers(column).T for column in coordinates]).T)
        names = tuple(column.title for column in coordinates)
        rows = replace(
            as_embedding(points, self.source),
            feature_names=names if len(names) == points.shape[1] else None,
            read_as=ReadAs(coordinates=names, coordinates_named=bool(options.coordinates)),
        )
        rows = self._with_ids(rows, ids, _ignored(roles, ids, *coordinates))
        _require_no_summary_row(rows)
        return rows

    def labels(self, key: str | None = None, partner: Rows | None = None) -> Rows:
        if key:
            return partition_of(self.column(key, partner))
        ids = self._ids_for(partner)
        free = _free(self._roles, ids)
        column, competing = choose_partition_column(free, len(self._roles.columns), self.options, self.source)
        return partition_of(self._with_ids(self._cells(column, competing), ids, _ignored(self._roles, ids, column)))

    def column(
        self, key: str | None = None, partner: Rows | None = None, usual_names: Sequence[str] = TRUTH_NAMES
    ) -> Rows:
        if key:
            column = named_column(self.content if key in self.names else self._roles.columns, key, self.source)
            ids = self._ids_for(partner, column)
        else:
            ids = self._ids_for(partner)
            column = choose_column(_free(self._roles, ids), usual_names, self.source)
        return self._with_ids(self._cells(column), ids, _ignored(self._roles, ids, column))

    def columns(self, partner: Rows | None = None) -> dict[str, Rows]:
        ids = self._ids_for(partner)
        shown = [column for column in self.content if column is not ids and column.name and column.is_plain]
        return {column.name: self._with_ids(self._cells(column), ids, ignored=[]) for column in shown}

    def _require_rows(self) -> None:
        if not self.content or not len(self.content[0]):
            raise InputError(f"{self.source}: has no rows of data")

    def _ids_for(self, partner: Rows | None, *taken: Column) -> Column | None:
        self._require_rows()
        return choose_ids(self._roles, taken, None if partner is None else partner.ids)

    def _cells(self, column: Column, competing: str = "") -> Rows:
        rows = replace(
            as_column(column.as_labels(), self.source),
            name="" if is_placeholder(column.name) else column.name,
            from_text=self.line_of is not None,
            line_of=self.line_of,
            read_as=ReadAs(column=column.title, competing_column=competing),
        )
        if column in self.content:
            return rows
        note = f"The partition is read from the one-hot columns {column.name}*. A row with no 1 is noise."
        return replace(rows, from_text=True, notes=(note,))

    def _numbers(self, column: Column) -> Array:
        try:
            return column.vectors() if column.kind is Kind.VECTOR else column.numbers()
        except UnreadableCell as error:
            place = f"row {error.row + 1}, column {column.title!r}"
            if self.line_of is not None and isinstance(column, TextColumn):
                place = f"line {self.line_of(error.row)}, column {column.number}"
            advice = f"If {column.title!r} is not a coordinate, name the coordinates with --coordinates."
            if column.name in self.options.features:
                advice = f"The run was trained on {column.title!r}, so correct that cell or leave it empty."
            raise InputError(f"{self.source}: {place} {error}. {advice}") from None

    def _with_ids(self, rows: Rows, ids: Column | None, ignored: list[Column]) -> Rows:
        """Also completes the record of what was read as what."""
        read_as = replace(
            rows.read_as,
            ids=() if ids is None else (ids.title,),
            ignored=tuple(column.name for column in ignored),
            encodings=(self.encoding,) if self.encoding else (),
        )
        possible = [] if self.options.ids else possible_ids(ids, ignored)
        rows = replace(rows, read_as=read_as, possible_ids={item.name: item.values().astype(str) for item in possible})
        if ids is not None and (self.options.is_partial or self.options.rows_are_features):  # these may repeat
            return replace(rows, ids=id_texts(ids.as_ids().tolist()))
        return rows.with_ids(None if ids is None else ids.as_ids())


def _free(roles: Roles, ids: Column | None) -> list[Column]:
    return [column for column in roles.free if column is not ids]


def _ignored(roles: Roles, *used: Column | None) -> list[Column]:
    taken = set(used)
    return [column for column in roles.columns if column not in taken and column.name]


def _with_one_hot_folded(columns: Sequence[Column]) -> Sequence[Column]:
    """Columns such as cluster_0, cluster_1, ... give way to the partition that they encode."""
    names = {column.name for column in columns}
    groups: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        name = indicated_partition(column.name)
        if name and name not in names and column.kind is Kind.WHOLE and column.n_distinct <= 2:
            groups[name].append(column)
    for name, members in groups.items():
        try:
            marks = np.column_stack([column.numbers() for column in members])
        except UnreadableCell:
            continue
        if len(members) > 1 and np.isin(marks, (0, 1)).all() and marks.sum(axis=1).max() == 1:
            clusters = np.array([column.name[len(name) :].lstrip("_. ") for column in members], dtype=object)
            labels = np.where(marks.any(axis=1), clusters[marks.argmax(axis=1)], str(NOISE))
            columns = [*(column for column in columns if column not in members), Column(name, pa.array(labels))]
    return columns


def _require_no_summary_row(rows: Rows) -> None:
    """A last row that is called like a total need only come near one. Any other must be every column's sum."""
    name = "" if rows.ids is None else rows.ids[-1]
    last, above = rows.values[-1], rows.values[:-1]
    if name.lower().rstrip(":") in _SUMMARY_ROWS:
        is_summary = _sums_up(rows.values)
    else:
        is_telling = len(last) > 1 and len(above) >= _FEWEST_TO_SUM and last.all() and np.isfinite(last).all()
        is_summary = bool(
            is_telling and np.allclose(last, np.nansum(above, axis=0, dtype=np.float64), rtol=1e-3, atol=0)
        )
    if is_summary:
        called = f", {name!r}," if name else ""
        raise InputError(f"{rows.source}: its last row{called} sums up the others. Remove that row.")


def _sums_up(values: Array) -> bool:
    """Whether most values of the last row are their columns' sums or means, up to rounding, or beyond all others."""
    above = pd.DataFrame(values[:-1].astype(np.float64))
    last = values[-1].astype(np.float64)
    slack = np.maximum(0.02 * above.std(), np.where(last % 1, 0, 0.5))
    is_mean = (last - above.mean()).abs() <= slack
    is_sum = (last - above.sum()).abs() <= slack * np.sqrt(len(above))
    is_beyond = last - above.max() > above.max() - above.min()
    return len(above) > 1 and bool((is_mean | is_sum | is_beyond).sum() > np.isfinite(last).sum() / 2)


def open_arrow(path: Path, options: ReadOptions = NO_OPTIONS) -> Table:
    """Parquet, Feather or JSON Lines."""
    from pyarrow import feather, json, parquet

    with file_errors(path):
        if path.suffix.lower() in (".parquet", ".pq"):
            with parquet.ParquetFile(path) as file:
                require_sample_count(file.metadata.num_rows, str(path))
                table = file.read(use_threads=False)
        else:
            table = json.read_json(path) if "json" in path.suffix.lower() else feather.read_table(path)
    require_sample_count(len(table), str(path))
    # pandas notes which columns were the index, or the range that the index was.
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    stored = zip(table.column_names, table.columns, strict=True)
    columns = [_typed_column(name, cells) for name, cells in stored if name not in indexes]
    return Table(str(path), [*_stored_index(table, indexes), *columns], options)


def _typed_column(name: str, cells: pa.ChunkedArray) -> Column:
    """Amounts such as $12.00 can only be stored as text, and are read as in a text file."""
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        first = cells.drop_null()[:100].to_pylist()
        if all(map(is_meant_as_number, first)) and not all(map(is_number, first)):
            return TextColumn(name, cells.fill_null(""), number=0, decimal_comma=False)
    return Column(name, cells)


def _stored_index(table: pa.Table, indexes: list[str | dict[str, int]]) -> list[Column]:
    """As one column, or as none."""
    names = [name for name in indexes if isinstance(name, str) and name in table.column_names]
    if len(names) == 1:
        return [Column("" if names[0].startswith("__index_level_") else names[0], table[names[0]], is_index=True)]
    if names:
        return [Column("", _as_texts(zip(*(table[name].to_pylist() for name in names), strict=True)), is_index=True)]
    ranges = [range(index["start"], index["stop"], index["step"]) for index in indexes if isinstance(index, dict)]
    return [Column("", pa.array(rows, pa.int64()), is_index=True) for rows in ranges if len(rows) == len(table)]


def table_of(frame: pd.DataFrame, source: str, options: ReadOptions) -> Table:
    """A DataFrame as a table, with its index as the first column."""
    require_sample_count(len(frame), source)
    # Through numpy, so that the ids are spelled as those of a Series of labels are.
    row_names = np.asarray(frame.index.to_flat_index())
    index = Column("", _as_texts(row_names) if row_names.dtype == object else pa.array(row_names), is_index=True)
    return Table(source, [index, *(Column(str(name), _to_arrow(values)) for name, values in frame.items())], options)


def _to_arrow(values: pd.Series) -> pa.Array:
    try:
        return pa.array(values.to_numpy() if isinstance(values.dtype, pd.SparseDtype) else values)
    except (pa.ArrowException, OverflowError):  # values of several types
        return _as_texts(values)


def _as_texts(values: Iterable[object]) -> pa.Array:
    return pa.array([as_text(value) for value in values], pa.string())
