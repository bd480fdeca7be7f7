"""Reading a data set's samples from its source: a built-in set, a folder of images, a table, or two views."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import Array
from unispace.base.errors import InputError, first_few
from unispace.base.limits import MAX_SAMPLES
from unispace.datasets.builtin import open_builtin, require_paper_shape
from unispace.datasets.images import (
    Size,
    as_images,
    image_files,
    is_image,
    pixel_limits,
    read_images,
    resize,
    unit_range,
)
from unispace.datasets.samples import DataSource, Samples, dense
from unispace.datasets.views import hide_pairs, row_names, unit_features
from unispace.io.columns import has_decimal_comma, read_number
from unispace.io.files import visible_files
from unispace.io.formats import is_data_file, is_text, open_file, split_key, split_suffix
from unispace.io.names import plain_name
from unispace.io.options import NO_IDS, ReadOptions
from unispace.io.text import TextFile
from unispace.io.values import Rows, as_ids, listed
from unispace.runs.alignment import align
from unispace.runs.run import embedding_fault

# Cell barcodes, the accessions of public archives, and numbered samples.
_SAMPLE_NAME = re.compile(
    r"[ACGT]{12}|^(?:GSM|[SED]R[RSX])\d+|^(?:TCGA|GTEX)[-.]|^(?i:sample|cell|patient|subject)[\W_]?\d+"
)
_GENE_NAME = re.compile(r"^ENS[A-Z]*[GT]\d+|_at$|^(?i:gene|feature|probe|otu|asv)[\W_]?\d+$")
_GENE_HEADING = re.compile(r"(?i)(?:gene|probe|otu|feature)s?[\W_]?(?:id|name|symbol)?s?|id_ref")
_HOUSEKEEPING_GENES = frozenset({"actb", "gapdh", "b2m", "malat1", "eef1a1"})
_NEIGHBOURS_TO_FILL_FROM = 5
_MOST_DONORS = 1000
_CODES_FOR_MISSING = (-999, -9999)
_PAIRS_HEADER = ("view_1", "view_2")
_LARGEST_EXACT_FLOAT = 2**53

_View = dict[str, int]
"""A view's row numbers, by the names of its rows."""


def read_samples(source: DataSource) -> Samples:
    """The samples that trainers get: read, checked, subsampled and resized as `source` says, with gaps filled."""
    if source.builtin:
        samples = _read_builtin(source.builtin, source)
    elif source.encoder:
        samples = _read_items(source)
        if len(set(samples.items or ())) < 2:
            raise InputError(f"{source.path}: has no two samples that differ")
    elif _holds_images(source):
        samples = _read_image_files(source, source.image_size)
        if samples.n_source_rows == 1:
            raise InputError(f"{source.path}: is a single image. To train, give a folder with all the images.")
    else:
        samples = _read_tables(source)
    if len(samples) > MAX_SAMPLES:
        raise InputError(
            f"{source.path or source.builtin}: has {len(samples):,} samples, and training takes at most "
            f"{MAX_SAMPLES:,}. Train on fewer, as `subsample` in a config does, and label the rest with "
            "`unispace predict`."
        )
    return replace(samples, source=source.changes() | (samples.source or {}))


def read_new_samples(
    path: str,
    trained_on: DataSource,
    feature_range: Array | None = None,
    columns: Sequence[str] | None = None,
    image_size: Size = None,
) -> Samples:
    """Samples for a trained model to label, read as its training data was. Their gaps are left as NaN.

    `path` is FILE[:KEY], an image or a folder of images. All rows are taken, however few or alike they are.
    Images are scaled by the training data's `feature_range`, and image files are brought to `image_size`.
    `columns` are the training data's features, which a few rows could not tell from ids or labels.
    """
    source = trained_on.model_copy(update={"path": path, "subsample": None})
    if source.encoder:
        return replace(_read_items(source), source=source.changes())
    if _holds_images(source):
        return _read_image_files(source, image_size, feature_range, source.white_level)
    features = tuple(columns or ())
    old, new = split_key(trained_on.path or "")[0], split_key(path)[0]
    is_alike = split_suffix(old)[1] == split_suffix(new)[1] or (is_text(old) and is_text(new))
    options = replace(source.read_options, features=features, rows_are_features=bool(source.transpose) and is_alike)
    table = _read_table(path, options)
    samples = _one_view(table, source, feature_range)
    if samples.columns is None:
        return samples
    notes = []
    if unused := [name for name in table.read_as.ignored if name not in options.reserved]:
        notes.append(f"Columns that the run was not trained on were left out: {first_few(unused)}.")
    if source.ids not in (None, NO_IDS, *table.read_as.ids) and not source.transpose:
        instead = f"taken from {first_few(table.read_as.ids)}" if table.read_as.ids else "the rows' numbers, from 0"
        notes.append(f"There is no column {source.ids!r} with one value for each row, so the ids are {instead}.")
    return replace(samples, notes=notes)


def fill_gaps(values: Array, names: Sequence[str] | None, centres: Array | None = None) -> tuple[Array, list[str]]:
    """A table with each NaN filled from the rows nearest to its own, or from the nearest of `centres`, and a note.

    A column's mean would put such rows between the clusters, where they could form one of their own.
    """
    stored = np.asarray(values.data if sparse.issparse(values) else values)
    if not np.isnan(stored).any() and not np.isin(stored[stored < 0], _CODES_FOR_MISSING).any():
        return values, []
    from sklearn.impute import KNNImputer
    from sklearn.preprocessing import StandardScaler

    values = dense(values).copy()
    is_code = np.isin(values, _CODES_FOR_MISSING)
    is_code &= ~(~is_code & (values < _CODES_FOR_MISSING[0] / 10)).any(axis=0)  # where no other value comes near
    values[is_code] = np.nan
    gaps = np.isnan(values)
    if not gaps.any():
        return values, []
    donors = values[np.random.default_rng(0).permutation(len(values))[:_MOST_DONORS]] if centres is None else centres
    with np.errstate(invalid="ignore"):  # of a column that is empty in all donors
        scaler = StandardScaler().fit(donors.astype(np.float64))
    means, scales = np.nan_to_num(scaler.mean_), np.nan_to_num(scaler.scale_, nan=1)
    imputer = KNNImputer(n_neighbors=_NEIGHBOURS_TO_FILL_FROM if centres is None else 1, keep_empty_features=True)
    rows = gaps.any(axis=1)
    filled = imputer.fit((donors - means) / scales).transform((values[rows] - means) / scales) * scales + means
    is_whole = ~np.nan_to_num(values % 1).any(axis=0) & ~gaps.all(axis=0)  # counts stay counts
    values[rows] = np.where(gaps[rows], np.where(is_whole, filled.round(), filled), values[rows])

    counts = gaps.sum(axis=0)
    columns = [f"{_column_name(names, column)} ({counts[column]:,})" for column in np.flatnonzero(counts).tolist()]
    origin = "the most similar samples" if centres is None else "the nearest cluster"
    note = f"missing values in {rows.sum():,} of {len(values):,} samples were filled from {origin}: {listed(columns)}."
    if is_code.any():
        note += " The codes -999 and -9999 count as missing."
    if n_empty := gaps.all(axis=1).sum():
        note += f" In {n_empty:,} of them every value was missing, so their clusters mean nothing."
    return values, [note]


def _column_name(names: Sequence[str] | None, column: int) -> str:
    return f"column {column + 1}" if names is None else names[column]


def _holds_images(source: DataSource) -> bool:
    """Whether it is an image file, or a folder of them."""
    path = Path(source.path or "")
    return source.path is not None and (is_image(path) or (path.is_dir() and not is_data_file(path)))


def _chosen_rows(n: int, source: DataSource) -> Array:
    if source.subsample is None or source.subsample >= n:
        return np.arange(n)
    return np.sort(np.random.default_rng(source.seed).choice(n, source.subsample, replace=False))


def _require_usable(values: Array, origin: str) -> None:
    if sparse.issparse(values):
        if np.array_equal(dense(values.min(axis=0)), dense(values.max(axis=0))):
            raise InputError(f"{origin}: all rows of the data are equal")
    elif fault := embedding_fault(values.reshape(len(values), -1), "data"):
        raise InputError(f"{origin}: {fault[1]}")


def _read_builtin(name: str, source: DataSource) -> Samples:
    collection = open_builtin(name, source.files)
    origin = " and ".join(source.files)
    if source.paper_shape:
        require_paper_shape(name, collection.shape, origin)
    rows = _chosen_rows(collection.shape[0], source)
    samples = Samples(collection.read(rows, source.image_size), rows, collection.shape[0])
    _require_usable(samples.data, origin)
    if collection.second_view is None:
        return samples
    _require_usable(collection.second_view, f"{origin}, view 2")
    return _with_hidden_pairs(samples, collection.second_view, source)


def _read_image_files(source: DataSource, size: Size, limits: Array | None = None, white_level: int = 0) -> Samples:
    assert source.path is not None
    path = Path(source.path)
    folder, files = (path, image_files(path)) if path.is_dir() else (path.parent, [path])
    rows = _chosen_rows(len(files), source)
    names = np.array([file.relative_to(folder).as_posix() for file in files], dtype=object)
    images = read_images([files[row] for row in rows], size, white_level)
    notes = [*images.notes, *_skipped_files(path, files)]
    # Files of 8 or 16 bits state their own range, whatever the training data's was.
    if limits is None or (images.pixels.min() >= 0 and images.pixels.max() <= 1):
        limits = pixel_limits(images.pixels)
    return Samples(
        unit_range(images.pixels, limits),
        rows,
        len(files),
        names,
        source={"white_level": images.white_level},
        feature_range=limits,
        read_as=[f"{path} read as: ids = file names; {images.description}"],
        notes=notes,
    )


def _read_items(source: DataSource) -> Samples:
    """The texts or the image files that an encoder is to turn into features."""
    assert source.path is not None
    path, key = split_key(source.path)
    notes, encodings = [], None
    ids: Array | None
    if _holds_images(source) == bool(source.text):
        wanted = f"a table with the column {source.text!r}" if source.text else "a folder of images"
        raise InputError(f"{path}: is not {wanted}. A pretrained model takes images, or the column that --text names.")
    if source.text:
        column = open_file(path, source.read_options).column(key or source.text)
        if column.values.dtype.kind in "biuf":
            raise InputError(f"{column.source}: holds numbers, and not texts")
        items = ["" if pd.isna(text) else str(text).strip() for text in column.values]
        ids, encodings = column.ids, list(column.read_as.encodings) or None
        read_as = f"ids = {', '.join(column.read_as.ids) or 'none'}; texts = {key or source.text}"
        if n_empty := items.count(""):
            notes.append(f"{path}: {n_empty:,} of the {len(items):,} texts are empty, so their cluster means nothing.")
    else:
        folder, files = (path, image_files(path)) if path.is_dir() else (path.parent, [path])
        items = list(map(str, files))
        ids = np.array([file.relative_to(folder).as_posix() for file in files], dtype=object)
        read_as = f"ids = file names; {len(files):,} images"
        notes += _skipped_files(path, files)
    rows = _chosen_rows(len(items), source)
    return Samples(
        np.empty((len(rows), 0), np.float32),
        rows,
        len(items),
        ids,
        read_as=[f"{path} read as: {read_as}"],
        notes=notes,
        encodings=encodings,
        items=[items[row] for row in rows],
    )


def _skipped_files(path: Path, images: list[Path]) -> list[str]:
    skipped = sorted(set(visible_files(path)) - set(images)) if path.is_dir() else []
    named = listed([file.relative_to(path).as_posix() for file in skipped])
    return [f"{path}: skipped {len(skipped):,} files that are not in a known image format: {named}."] * bool(skipped)


def _read_table(reference: str, options: ReadOptions, doubts_layout: bool = False) -> Rows:
    """A row for each sample. With `doubts_layout`, a file that seems to have a column for each is refused."""
    path, key = split_key(reference)
    file = open_file(path, options)
    if options.rows_are_features and not set(options.features).isdisjoint(file.names):  # it lies the right way round
        return _read_table(reference, replace(options, rows_are_features=False))
    if doubts_layout and isinstance(file, TextFile):  # before the names of genes are refused as ids that repeat
        _require_samples_in_rows(str(path), file.names, file.names[:1], [])
    table = file.embedding(key, flatten=True)
    if doubts_layout:
        ids = [] if table.ids is None else table.ids.tolist()
        _require_samples_in_rows(table.source, table.feature_names or (), table.read_as.ids, ids)
    values = table.values
    if np.isinf(values.data if sparse.issparse(values) else values).any():
        row, column = (int(places[0]) for places in (abs(values) == np.inf).nonzero())
        raise InputError(
            f"{table.source}: has infinity in row {row + 1}, {_column_name(_names_shown(table), column)}. "
            "Correct it, or leave it empty to have it filled."
        )
    return _transposed(table) if options.rows_are_features else table


def _names_shown(table: Rows) -> Sequence[str] | None:
    """Without a header, the columns go by their places in the file."""
    places = table.read_as.coordinates
    return table.feature_names or (places if len(places) == table.values.shape[1] else None)


def _require_samples_in_rows(source: str, columns: Sequence[str], id_heading: Sequence[str], ids: list[str]) -> None:
    def are_mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
        return sum(bool(pattern.search(name)) for name in names) > max(len(names) / 2, 2)

    if are_mostly(_SAMPLE_NAME, columns):
        finding = f"its columns are named like samples ({first_few(columns[-2:])})"
    elif are_mostly(_GENE_NAME, ids) or len(_HOUSEKEEPING_GENES.intersection(map(str.lower, ids))) > 1:
        finding = f"its rows are named like genes or features ({first_few(ids, 2)})"
    elif any(map(_GENE_HEADING.fullmatch, id_heading)):
        finding = f"its rows are named under the heading {id_heading[0]!r}"
    else:
        return
    raise InputError(
        f"{source}: {finding}, but it is the rows that get clustered. "
        "Give --transpose to cluster the columns, or --no-transpose to cluster the rows all the same."
    )


def _transposed(table: Rows) -> Rows:
    if len(table.sample_shape) > 1:
        raise InputError(f"{table.source}: holds images, so --transpose does not apply.")
    values = sparse.csr_array(table.values.T) if sparse.issparse(table.values) else np.ascontiguousarray(table.values.T)
    ids = None if table.feature_names is None else as_ids(np.array(table.feature_names), table.source, values.shape[0])
    names = None if table.ids is None else tuple(table.ids.tolist())
    read_as = replace(table.read_as, ids=() if ids is None else ("the header",), coordinates=names or ("the rows",))
    return Rows(values, table.source, ids, feature_names=names, read_as=read_as)


def _training_table(reference: str, options: ReadOptions, source: DataSource) -> Rows:
    """With its gaps filled, and a note on each guess that changes the data."""
    table = _read_table(reference, options, doubts_layout=source.transpose is None)
    values, notes = table.values, list[str]()
    is_flat = len(table.sample_shape) < 2 and not source.image_shape
    if is_flat:
        values, notes = fill_gaps(values, _names_shown(table))
    _require_usable(values, table.source)
    ignored = [name for name in table.read_as.ignored if name not in options.reserved]
    if ignored and table.feature_names is not None and not table.read_as.coordinates_named:
        notes.append(f"the columns {first_few(ignored, 10)} are not used as features. `coordinates` says which are.")
    if values.shape[1] == 1 and not (table.read_as.coordinates_named or split_key(reference)[1]):
        if not table.sample_shape and table.read_as.ignored:
            raise InputError(
                f"{table.source}: has one value a sample, beside {first_few(table.read_as.ignored)}. "
                "Name the array that holds the features, as FILE:KEY."
            )
        notes.append(f"has only one feature, so its {len(table):,} samples are clustered along a line.")
    if table.read_as.encodings and not options.encoding:
        notes.append(f"was read as {table.read_as.encodings[0]}. If that is wrong, set `encoding`.")
    is_sparse = is_flat and source.second_view is None and sparse.issparse(values)
    notes = [f"{table.source}: {note}" for note in notes]
    return replace(table, values=values if is_sparse else dense(values), notes=tuple(notes))


def _read_tables(source: DataSource) -> Samples:
    assert source.path is not None
    options = source.read_options
    first = _training_table(source.path, options, source)
    if options.ids not in (None, NO_IDS, *first.read_as.ids) and not source.transpose:
        raise InputError(f"{first.source}: has no column {options.ids!r} for the ids")
    if source.second_view is None:
        return _described(_one_view(first, source), first)

    # `coordinates` names the columns of view 1. Those of view 2 are named as FILE:PATTERN.
    second = _training_table(source.second_view, options.for_other_files, source)
    samples = _described(_one_view(replace(first, sample_shape=()), source), first, second)
    if source.pairs is None:
        return _with_hidden_pairs(samples, _in_order_of(first, second), source)
    names = [row_names(len(view), view.ids) for view in (first, second)]
    pairs = read_pairs(Path(source.pairs), names[0], names[1], source.encoding)
    return _with_second_view(replace(samples, second_ids=second.ids), second.values, pairs, source)


def _one_view(table: Rows, source: DataSource, limits: Array | None = None) -> Samples:
    rows = _chosen_rows(len(table), source)
    columns = None if table.feature_names is None else np.array(table.feature_names, dtype=object)
    shape = _image_shape(table, source)
    if shape is None:
        return Samples(table.values[rows], rows, len(table), table.ids, columns=columns)
    pixels = dense(table.values)
    if np.isnan(pixels).any():
        raise InputError(
            f"{table.source}: has missing pixels, first in row {np.isnan(pixels).any(axis=1).argmax() + 1}"
        )
    limits = pixel_limits(pixels) if limits is None else limits
    images = as_images(pixels.reshape(-1, *shape), table.source, limits)
    return Samples(
        resize(images[rows], source.image_size), rows, len(table), table.ids, columns=columns, feature_range=limits
    )


def _described(samples: Samples, *tables: Rows) -> Samples:
    return replace(
        samples,
        read_as=[f"{table.source} read as: {table.read_as.describe(coordinates_role='features')}" for table in tables],
        notes=[note for table in tables for note in table.notes],
        encodings=list(tables[0].read_as.encodings) or None,
    )


def _image_shape(table: Rows, source: DataSource) -> tuple[int, ...] | None:
    """Of each row, if the array or `image_shape` says that it holds images."""
    shape = tuple(source.image_shape or table.sample_shape)
    if source.image_shape and math.prod(shape) != table.values.shape[1]:
        raise InputError(f"{table.source}: has {table.values.shape[1]} values a row, which is not {list(shape)}")
    if len(shape) >= 2:
        return shape
    if source.image_size:
        raise InputError(f"{table.source}: is not images, so `image_size` does not apply")
    return None


def _in_order_of(first: Rows, second: Rows) -> Array:
    try:
        positions = align([first, second], follow_first=True).positions[1]
    except InputError as error:
        raise InputError(f"{error} If only some rows are known to correspond, list those in `pairs`.") from None
    return np.asarray(second.values[positions])


def _with_hidden_pairs(samples: Samples, second: Array, source: DataSource) -> Samples:
    assert source.aligned_share is not None
    views = hide_pairs(samples.data, second[samples.rows], source.aligned_share, source.seed)
    return _with_second_view(samples, views.second, views.pairs, source)


def _with_second_view(samples: Samples, second: Array, pairs: Array, source: DataSource) -> Samples:
    if len(pairs) < 2:
        origin = source.pairs or f"`aligned_share: {source.aligned_share}` of {len(samples.data):,} samples"
        raise InputError(f"{origin}: two known pairs or more are needed, and this gives {len(pairs)}")
    if source.scale_features:
        feature_range = np.stack([samples.data.min(axis=0), samples.data.max(axis=0)])
        samples = replace(samples, data=unit_features(samples.data), feature_range=feature_range)
        second = unit_features(second)
    return replace(samples, second_view=second, pairs=pairs)


def read_pairs(file: Path, first_names: list[str], second_names: list[str], encoding: str | None = None) -> Array:
    """The (pairs, 2) row numbers that a file lists by name: in the columns view_1 and view_2, or in its only two."""
    if split_suffix(file)[1] and not is_text(file):
        raise InputError(f"{file}: pairs are read from text only. Save them as CSV, under the header view_1,view_2")
    views = [{name: row for row, name in enumerate(names)} for names in (first_names, second_names)]
    line_of_row: list[dict[int, int]] = [{}, {}]
    for line, cells in _listed_pairs(file, views, encoding):
        for side, (cell, view) in enumerate(zip(cells, views, strict=True)):
            name = _as_row_name(cell, view)
            if name not in view:
                raise InputError(f"{file}: line {line} {_no_such_row(name, side, views)}")
            earlier = line_of_row[side].setdefault(view[name], line)
            if earlier != line:
                raise InputError(f"{file}: lines {earlier} and {line} both pair {name!r} of view {side + 1}")
    return np.array([list(rows) for rows in line_of_row], dtype=np.int64).T


def _listed_pairs(file: Path, views: list[_View], encoding: str | None) -> list[tuple[int, list[str]]]:
    """Each pair's line number and its two cells."""
    table = TextFile(file, ReadOptions(encoding=encoding))
    names = [plain_name(name) for name in table.grid.header]
    first_view = Rows(np.empty(len(views[0])), "view 1", np.array(list(views[0]), dtype=object))
    is_named = set(_PAIRS_HEADER) <= set(names)
    with_header = is_named or table.has_header(of_labels=True, partner=first_view)
    if not with_header and names == ["0", "1"] and "1" in views[1]:
        raise InputError(f"{file}: its first line, 0 and 1, may be a pair or pandas' header. Start with view_1,view_2")
    lines = list(table.grid.rows(skip=with_header))
    filled = sorted({column for line in lines for column, cell in enumerate(line.cells) if cell.strip()})
    columns = [names.index(name) for name in _PAIRS_HEADER] if is_named else filled
    if lines and len(columns) != 2:
        odd = next((line for line in lines if sum(map(bool, line.cells)) != 2), lines[0])
        raise InputError(f"{file}: line {odd.number} has {len(columns)} columns; a pair is a row of each view")
    return [(line.number, [line.cells[column].strip() for column in columns]) for line in lines]


def _as_row_name(cell: str, view: _View) -> str:
    """numpy.savetxt writes 97 as 9.7e+01, and pandas often as 97.0."""
    if cell in view or cell.isdigit():
        return cell
    number = read_number(cell, has_decimal_comma(cell))
    is_whole = number is not None and number.is_integer() and abs(number) < _LARGEST_EXACT_FLOAT
    return str(int(number)) if number is not None and is_whole else cell


def _no_such_row(name: str, side: int, views: list[_View]) -> str:
    view = views[side]
    if list(view) == row_names(len(view), None):
        return f"names {name!r}, but the rows of view {side + 1} are numbered from 0 to {len(view) - 1}"
    swapped = f" View {2 - side} has it: are the columns swapped?" if name in views[1 - side] else ""
    return f"names {name!r}, which is not among the ids of view {side + 1} ({first_few(view, 3)}).{swapped}"
