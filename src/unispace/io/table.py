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
from unispace.io.names import LABEL_NAMES, TRUTH_NAMES, indicated_partition, is_placeholder, plain_name
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.roles import Roles, Wanted, assign_roles, find_series, partition_candidates
from unispace.io.values import ReadAs, Rows, as_column, as_embedding, as_text, id_texts

_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")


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

    @property
    def has_labels(self) -> bool:
        return self.options.labels in self.names or bool(partition_candidates(self._folded))

    @cached_property
    def has_embedding(self) -> bool:
        """Whether it holds a whole run. A bare table of numbers could be anything."""
        if not self.has_labels:
            return False
        rest = assign_roles(self._folded, Wanted.IDS, self.options, self.source).ignored
        partitions = partition_candidates(rest)
        rest = [column for column in rest if column not in partitions and column.name != self.options.labels]
        if any(column.kind is Kind.VECTOR for column in rest) or find_series(rest):
            return True
        # A tool's name for its clusters beside counts, or beside a lone number, marks a table of metadata.
        is_marked = any(plain_name(column.name) in LABEL_NAMES for column in partitions)
        kinds = [column.kind for column in rest if column.is_numeric]
        if is_marked or self.options.labels or self.options.coordinates:
            return bool(kinds)
        return len(kinds) > 1 and Kind.WHOLE not in kinds

    def embedding(self, key: str | None = None, flatten: bool = False) -> Rows:
        roles = self._roles(Wanted.FEATURES if flatten else Wanted.EMBEDDING, key)
        # Several times faster than writing each column into the rows.
        points = np.ascontiguousarray(np.vstack([self._numbers(column).T for column in roles.coordinates]).T)
        rows = self._described(as_embedding(points, self.source), roles)
        if rows.ids is not None and rows.ids[-1].lower().rstrip(":") in _SUMMARY_ROWS and _sums_up(rows.values):
            raise InputError(f"{self.source}: its last row, {rows.ids[-1]!r}, sums up the others. Remove that row.")
        names = rows.read_as.coordinates
        return replace(rows, feature_names=names if len(names) == points.shape[1] else None)

    def labels(self, key: str | None = None, partner: Rows | None = None) -> Rows:
        return partition_of(self.partition_column(key, partner))

    def partition_column(self, key: str | None = None, partner: Rows | None = None) -> Rows:
        """The partition's cells as the file has them."""
        return self._cells(self._roles(Wanted.PARTITION, key, partner))

    def column(
        self, key: str | None = None, partner: Rows | None = None, usual_names: Sequence[str] = TRUTH_NAMES
    ) -> Rows:
        return self._cells(self._roles(Wanted.COLUMN, key, partner, usual_names))

    def columns(self, partner: Rows | None = None) -> dict[str, Rows]:
        roles = self._roles(Wanted.IDS, None, partner)
        plain = [column for column in roles.ignored if column.kind not in (Kind.VECTOR, Kind.OTHER)]
        return {column.name: self._cells(Roles(roles.ids, column=column)) for column in plain}

    def _roles(
        self, wanted: Wanted, key: str | None, partner: Rows | None = None, usual_names: Sequence[str] = ()
    ) -> Roles:
        if not self.content or not len(self.content[0]):
            raise InputError(f"{self.source}: has no rows of data")
        is_folded = wanted in (Wanted.EMBEDDING, Wanted.PARTITION) and key not in self.names
        ids = None if partner is None else partner.ids
        columns = self._folded if is_folded else self.content
        return assign_roles(columns, wanted, self.options, self.source, key, usual_names, ids)

    @cached_property
    def _folded(self) -> list[Column]:
        """The columns, with one-hot ones such as cluster_0, cluster_1, ... turned into the partition they encode."""
        groups: dict[str, list[Column]] = defaultdict(list)
        for column in self.content:
            name = indicated_partition(column.name)
            if name and name not in self.names and column.kind is Kind.WHOLE and column.n_distinct <= 2:
                groups[name].append(column)
        columns = list(self.content)
        for name, members in groups.items():
            marks = np.column_stack([self._numbers(column) for column in members])
            if len(members) > 1 and np.isin(marks, (0, 1)).all() and marks.sum(axis=1).max() == 1:
                clusters = np.array([column.name[len(name) :].lstrip("_. ") for column in members], dtype=object)
                labels = np.where(marks.any(axis=1), clusters[marks.argmax(axis=1)], str(NOISE))
                columns = [*(column for column in columns if column not in members), Column(name, pa.array(labels))]
        return columns

    def _cells(self, roles: Roles) -> Rows:
        assert roles.column is not None
        rows = as_column(roles.column.values(), self.source)
        rows = replace(rows, name="" if is_placeholder(roles.column.name) else roles.column.name)
        if roles.column not in self.content:
            note = f"The partition is read from the one-hot columns {roles.column.name}*. A row with no 1 is noise."
            return self._described(replace(rows, from_text=True, notes=(note,)), roles)
        return self._described(replace(rows, from_text=self.line_of is not None, line_of=self.line_of), roles)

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

    def _described(self, rows: Rows, roles: Roles) -> Rows:
        """With their ids, and the record of what was read as what."""
        read_as = ReadAs(
            () if roles.ids is None else (roles.ids.title,),
            tuple(column.title for column in roles.coordinates),
            "" if roles.column is None else roles.column.title,
            tuple(column.name for column in roles.ignored),
            (self.encoding,) if self.encoding else (),
            roles.competing_column,
            coordinates_named=bool(roles.coordinates and self.options.coordinates),
        )
        possible_ids = {} if self.options.ids else {item.name: item.values().astype(str) for item in roles.possible_ids}
        rows = replace(rows, read_as=read_as, possible_ids=possible_ids)
        if roles.ids is not None and (self.options.is_partial or self.options.rows_are_features):
            return replace(rows, ids=id_texts(roles.ids.as_ids().tolist()))
        return rows.with_ids(None if roles.ids is None else roles.ids.as_ids())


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
