"""A table from any format, read as an embedding, a partition or single columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from unispace.base.arrays import Array
from unispace.base.errors import InputError
from unispace.base.limits import require_sample_count
from unispace.io.columns import Column, Kind, TextColumn, UnreadableCell
from unispace.io.labels import partition_of
from unispace.io.names import LABEL_NAMES, TRUTH_NAMES, plain_name
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.read_as import Reading
from unispace.io.roles import Roles, Wanted, assign_roles
from unispace.io.roles.partition import partition_candidates
from unispace.io.roles.series import has_axes
from unispace.io.values import Rows, as_column, as_embedding, as_text, id_texts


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
        named = any(column.name == self.options.labels for column in self.content)
        return named or bool(partition_candidates(self.content))

    @property
    def has_embedding(self) -> bool:
        """Whether it holds a whole run. A bare table of numbers could be anything."""
        if not self.has_labels:
            return False
        rest = assign_roles(self.content, Wanted.IDS, self.options, self.source).ignored
        partitions = partition_candidates(rest)
        rest = [column for column in rest if column not in partitions and column.name != self.options.labels]
        if has_axes(rest):
            return True
        # A tool's name for its clusters beside counts, or beside a lone number, marks a table of metadata.
        is_marked = any(plain_name(column.name) in LABEL_NAMES for column in partitions)
        kinds = [column.kind for column in rest if column.is_numeric]
        if is_marked or self.options.labels or self.options.coordinates:
            return bool(kinds)
        return len(kinds) > 1 and Kind.WHOLE not in kinds

    def embedding(self, key: str | None = None, flatten: bool = False) -> Rows:
        self._require_rows()
        wanted = Wanted.FEATURES if flatten else Wanted.EMBEDDING
        roles = assign_roles(self.content, wanted, self.options, self.source, key)
        points = _side_by_side([self._numbers(column) for column in roles.coordinates])
        rows = self._described(as_embedding(points, self.source), roles)
        names = rows.reading.coordinates
        reading = replace(rows.reading, coordinates_named=bool(self.options.coordinates))
        return replace(rows, reading=reading, feature_names=names if len(names) == points.shape[1] else None)

    def labels(self, key: str | None = None, partner: Rows | None = None) -> Rows:
        return partition_of(self.partition_column(key, partner))

    def partition_column(self, key: str | None = None, partner: Rows | None = None) -> Rows:
        """The partition's cells as the file has them."""
        return self._one_column(Wanted.PARTITION, key, (), partner)

    def column(
        self, key: str | None = None, partner: Rows | None = None, usual_names: Sequence[str] = TRUTH_NAMES
    ) -> Rows:
        return self._one_column(Wanted.COLUMN, key, usual_names, partner)

    def columns(self, partner: Rows | None = None) -> dict[str, Rows]:
        self._require_rows()
        ids = None if partner is None else partner.ids
        roles = assign_roles(self.content, Wanted.IDS, self.options, self.source, partner_ids=ids)
        plain = [column for column in roles.ignored if column.kind not in (Kind.VECTOR, Kind.OTHER)]
        return {column.name: self._cells(column, Roles(roles.ids, column=column)) for column in plain}

    def _one_column(self, wanted: Wanted, key: str | None, usual_names: Sequence[str], partner: Rows | None) -> Rows:
        self._require_rows()
        ids = None if partner is None else partner.ids
        roles = assign_roles(self.content, wanted, self.options, self.source, key, usual_names, ids)
        assert roles.column is not None
        return self._cells(roles.column, roles)

    def _require_rows(self) -> None:
        if not self.content or not len(self.content[0]):
            raise InputError(f"{self.source}: has no rows of data")

    def _cells(self, column: Column, roles: Roles) -> Rows:
        rows = as_column(column.values(), self.source)
        return self._described(replace(rows, from_text=self.line_of is not None, line_of=self.line_of), roles)

    def _numbers(self, column: Column) -> Array:
        try:
            return column.vectors() if column.kind is Kind.VECTOR else column.numbers()
        except UnreadableCell as error:
            title = self._title(column)
            place = f"row {error.row + 1}, column {title!r}"
            if self.line_of is not None and isinstance(column, TextColumn):
                place = f"line {self.line_of(error.row)}, column {column.number}"
            advice = f"If {title!r} is not a coordinate, name the coordinates with --coordinates."
            if column.name in self.options.features:
                advice = f"The run was trained on {title!r}, so correct that cell or remove its row."
            raise InputError(f"{self.source}: {place} {error}. {advice}") from None

    def _title(self, column: Column) -> str:
        return column.name or ("the row index" if column.is_index else "the unnamed column")

    def _described(self, rows: Rows, roles: Roles) -> Rows:
        """With their ids, and the record of what was read as what."""
        reading = Reading(
            () if roles.ids is None else (self._title(roles.ids),),
            tuple(map(self._title, roles.coordinates)),
            "" if roles.column is None else self._title(roles.column),
            tuple(column.name for column in roles.ignored),
            (self.encoding,) if self.encoding else (),
            roles.rival,
        )
        possible_ids = [] if self.options.ids else roles.possible_ids
        numbers = {column.name: column.values().astype(str) for column in possible_ids}
        rows = replace(rows, reading=reading, possible_ids=numbers)
        if self.options.is_partial and roles.ids is not None:
            return replace(rows, ids=id_texts(roles.ids.as_ids().tolist()))
        return rows.with_ids(None if roles.ids is None else roles.ids.as_ids())


def _side_by_side(columns: list[Array]) -> Array:
    # Several times faster than writing each column into the rows.
    return np.ascontiguousarray(np.vstack([column.T for column in columns]).T)


def table_of(frame: pd.DataFrame, source: str, options: ReadOptions) -> Table:
    """A DataFrame as a table, with its index as the first column."""
    require_sample_count(len(frame), source)
    # Through numpy, so that the ids are spelled as those of a Series of labels are.
    row_names = np.asarray(frame.index.to_flat_index())
    index = Column("", _as_texts(row_names) if row_names.dtype == object else pa.array(row_names), is_index=True)
    columns = [Column(str(name), _to_arrow(values)) for name, values in frame.items()]
    return Table(source, [index, *columns], options)


def _to_arrow(values: pd.Series) -> pa.Array:
    try:
        return pa.array(values.to_numpy() if isinstance(values.dtype, pd.SparseDtype) else values)
    except (pa.ArrowException, OverflowError):  # values of several types
        return _as_texts(values)


def _as_texts(values: Iterable[object]) -> pa.Array:
    return pa.array([as_text(value) for value in values], pa.string())
