"""What the samples are (texts, features or images), and what that tells about each cluster. No score looks at it."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from unispace.base.arrays import NOISE, Array, in_memory, own_copy
from unispace.base.errors import InputError, first_few
from unispace.io.anndata_files import AnnDataFile, from_object, is_anndata
from unispace.io.arrays import NamedArrays
from unispace.io.files import visible_files
from unispace.io.formats import holds_anndata, is_data_file, is_path, open_file, split_key
from unispace.io.options import NO_OPTIONS, ReadOptions
from unispace.io.values import Rows, as_column, id_texts, to_array
from unispace.report.wording import percent
from unispace.runs.alignment import ABSENT, look_up
from unispace.runs.run import Run
from unispace.runs.sweep import Sweep

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_DESCRIBED = 30_000
"""Descriptions come from a sample of this size, in which small clusters are kept."""
_LEAST_PER_CLUSTER = 100
_KEY_WORDS = 8
_MARKERS = 5
_FEATURES_PER_SAMPLE = 12
_MARKERS_PER_SAMPLE = 8
_WIDE_ABOVE = 100
_MOST_CATEGORIES = 30
_WORDS_OF_PROSE = 4
_EXAMPLES = 6
_SHARES_NAMED = 12
_NOTHING = "nothing sets it apart"
_LETTER = r"[^\s\d\x00-@\[-`{-\xbf\u2000-\u206f\u3000-\u303f\u4e00-\u9fff\uff00-\uff20]"
# Two letters or more, of any script. Chinese and Japanese have no spaces, so pairs of characters stand for words.
_WORD = rf"[\u4e00-\u9fff]{{2}}|{_LETTER}{{2,}}(?:['\u2019]t\b)?"


@dataclass(frozen=True, eq=False, kw_only=True)
class Contents:
    """One text, row of features or image for each sample of a sweep."""

    noun: ClassVar[str]
    positions: Array
    """Each sample's place in what was given, or ABSENT."""
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def descriptions(self, labels: Array) -> dict[int, str]:
        """What sets each cluster apart from the other samples."""
        return {}

    def shown(self, rows: Array, sizes: Array, labels: Array) -> Iterator[str]:
        """These samples for the page, each in at most its size of letters or pixels. Empty for one that is absent."""
        raise NotImplementedError

    def _described_rows(self, labels: Array) -> tuple[Array, Array]:
        """Rows with content, at random, and how many samples each stands for."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.positions != ABSENT))
        by_cluster = pd.Series(rows).groupby(labels[rows])
        sizes = by_cluster.transform("size").to_numpy()
        wanted = np.minimum(sizes, np.maximum(np.ceil(sizes * _MOST_DESCRIBED / len(rows)), _LEAST_PER_CLUSTER))
        is_kept = by_cluster.cumcount().to_numpy() < wanted
        return rows[is_kept], (sizes / wanted)[is_kept]


def _sums_by_cluster(labels: Array, weights: Array, values: Any) -> Iterator[tuple[int, int, Array, Array]]:
    """Each cluster, its number of rows, and the weighted sums of the columns inside it and outside it."""
    total = weights @ values
    for cluster, rows in pd.Series(labels).groupby(labels).indices.items():
        if cluster != NOISE:
            inside = weights[rows] @ values[rows]
            yield int(cluster), len(rows), inside, total - inside


@dataclass(frozen=True, eq=False, kw_only=True)
class Texts(Contents):
    noun = "texts"
    texts: list[str]

    def descriptions(self, labels: Array) -> dict[int, str]:
        """The words with the highest p log(p / q), if p of a cluster's texts have the word, and q of the others."""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

        rows, weights = self._described_rows(labels)
        counter = CountVectorizer(binary=True, token_pattern=_WORD)
        try:
            has_word = counter.fit_transform(self.texts[position][:2000] for position in self.positions[rows])
        except ValueError:  # not a single word
            return {}
        words = counter.get_feature_names_out()
        # Such words as "top" or "fire" are on that list, so it only holds them back.
        interest = np.array([0.15 if word in ENGLISH_STOP_WORDS else 1 for word in words])
        found = {}
        for cluster, n_rows, inside, outside in _sums_by_cluster(labels[rows], weights, has_word):
            size = weights[labels[rows] == cluster].sum()
            own, others = inside / size, (outside + 1) / (weights.sum() - size + 1)
            candidates = np.flatnonzero((own > 1.5 * others) & (own * n_rows > 1.5))
            merit = (interest * own)[candidates] * np.log(own[candidates] / others[candidates])
            best = [at for at in np.argsort(-merit, kind="stable")[:_KEY_WORDS] if merit[at] > merit.max() / 15]
            found[cluster] = ", ".join(words[candidates[best]]) or _NOTHING
        return found

    def shown(self, rows: Array, sizes: Array, labels: Array) -> Iterator[str]:
        for position, size in zip(self.positions[rows], sizes, strict=True):
            text = "" if position == ABSENT else self.texts[position]
            yield text if len(text) <= size else f"{text[:size]}\N{HORIZONTAL ELLIPSIS}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Features(Contents):
    noun = "values"
    values: Any
    """Of shape (n_given, n_features), dense or CSR. NaN is a missing value."""
    names: Sequence[str]
    n_categories: int = 0
    """The last columns are 1 where a sample has a category, and are named `column = category`."""

    @cached_property
    def _is_category(self) -> Array:
        return np.arange(len(self.names)) >= len(self.names) - self.n_categories

    def descriptions(self, labels: Array) -> dict[int, str]:
        return {
            cluster: "; ".join(self._phrase(*marker) for marker in markers) or _NOTHING
            for cluster, markers in self._markers(labels).items()
        }

    def _phrase(self, column: int, own: float, others: float) -> str:
        if self._is_category[column]:
            return f"{self.names[column]} ({percent(own)} against {percent(others)})"
        digits = next((digits for digits in range(3, 12) if _figure(own, digits) != _figure(others, digits)), 3)
        direction = "high" if own > others else "low"
        return f"{self.names[column]} {direction} ({_figure(own, digits)} against {_figure(others, digits)})"

    def _markers(self, labels: Array) -> dict[int, list[tuple[int, float, float]]]:
        """For each cluster, the columns with the largest Cohen's d against the other samples, and both means."""
        rows, weights = self._described_rows(labels)
        values = self.values[self.positions[rows]]
        if sparse.issparse(values):
            values = values.astype(float)
            values.data[~np.isfinite(values.data)] = 0
            is_present, origin = np.ones((len(rows), 1)), np.zeros(len(self.names))
        else:
            is_present = np.isfinite(values)
            origin = values[is_present.argmax(axis=0), np.arange(len(self.names))]  # or large means hide variances
            values = np.subtract(values, origin, out=np.zeros(values.shape, np.float32), where=is_present)
        sums = [_sums_by_cluster(labels[rows], weights, power) for power in (is_present, values, values * values)]
        markers = {}
        for (cluster, n_rows, *counts), (_, _, *firsts), (_, _, *seconds) in zip(*sums, strict=True):
            with np.errstate(divide="ignore", invalid="ignore"):
                own, others = means = np.divide(firsts, counts)
                variances = np.maximum(np.divide(seconds, counts) - means**2, 0)
                gap = own - others
                effect = np.nan_to_num(gap / np.sqrt(variances.mean(axis=0) + (gap / 100) ** 2))
            # Among thousands of genes, those that a cluster has say more than those that it lacks. And to lack one
            # category is to have another.
            worth_of_lack = np.where(self._is_category, 0, 0.5 if len(self.names) > _WIDE_ABOVE else 1)
            merit = np.maximum(effect, -effect * worth_of_lack)
            # The second bound is what chance gives the best of so many columns.
            least = max(0.3, (1 + np.sqrt(2 * np.log(len(merit) + 1))) * np.sqrt(1 / n_rows + 1 / len(rows)))
            best = [column for column in np.argsort(-merit, kind="stable")[:_MARKERS] if merit[column] > least]
            markers[cluster] = [(int(c), own[c] + origin[c], others[c] + origin[c]) for c in best]
        return markers

    def shown(self, rows: Array, sizes: Array, labels: Array) -> Iterator[str]:
        """A short row whole. Of a long one, the clusters' markers in which this sample stands out most."""
        columns = np.arange(len(self.names))
        if len(columns) - self.n_categories > _FEATURES_PER_SAMPLE:
            marking = {column for markers in self._markers(labels).values() for column, _, _ in markers}
            columns = np.array(sorted(marking)) if marking else columns[:_FEATURES_PER_SAMPLE]
        is_category = self._is_category[columns]
        usual = pd.DataFrame(self._dense(self._described_rows(labels)[0][:2000], columns))
        centre, spread = usual.mean().to_numpy(), usual.std().to_numpy() + 1e-12
        is_short = np.count_nonzero(~is_category) <= _FEATURES_PER_SAMPLE
        for row, values in zip(rows, self._dense(rows, columns), strict=True):
            order = np.flatnonzero(np.isfinite(values) & ~(is_category & (values == 0)))
            if not is_short:
                standing = (values - centre)[order] / spread[order]
                order = order[np.argsort(-np.maximum(standing, -standing / 2), kind="stable")[:_MARKERS_PER_SAMPLE]]
            cells = [
                self.names[columns[at]] + ("" if is_category[at] else f": {_figure(values[at], 4)}") for at in order
            ]
            yield "" if self.positions[row] == ABSENT else " \N{MIDDLE DOT} ".join(cells)

    def _dense(self, rows: Array, columns: Array) -> Array:
        return to_array(self.values[np.ix_(self.positions[rows], columns)], "show").astype(float)


def _figure(value: float, digits: int) -> str:
    """To so many significant digits, but whole numbers such as a year stay whole."""
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:z.{digits}g}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Images(Contents):
    noun = "images"
    open_image: Callable[[int], Image]

    def shown(self, rows: Array, sizes: Array, labels: Array) -> Iterator[str]:
        """As data URLs. An image that cannot be read is left out: that is no reason to lose a ranking."""
        from PIL.Image import DecompressionBombError

        for position, size in zip(self.positions[rows], sizes.tolist(), strict=True):
            try:
                yield "" if position == ABSENT else _thumbnail(self.open_image(position), size)
            except (OSError, ValueError, SyntaxError, DecompressionBombError):
                yield ""


def _thumbnail(opened: Image, size: int) -> str:
    from PIL import Image, ImageOps

    with opened:
        opened.draft(None, (size, size))  # a large JPEG is then decoded in part
        image = ImageOps.exif_transpose(opened)
    assert image is not None
    if image.mode.startswith(("I", "F")):  # converting these to 8 bits would clip them
        pixels = np.asarray(image, float)
        image = Image.fromarray(_as_bytes(pixels, np.nanmin(pixels), np.nanmax(pixels)))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    is_tiny = max(image.size) <= 32
    image.thumbnail((size, size))
    content = io.BytesIO()
    image.save(content, "webp", lossless=is_tiny, quality=0 if is_tiny else 70, method=1)
    return f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"


def _as_bytes(pixels: Array, black: float, white: float) -> Array:
    return np.asarray(np.nan_to_num((pixels - black) / (white - black or 1) * 255).round().astype(np.uint8))


class ClusterProfile(NamedTuple):
    description: str
    typical: list[int]
    """Rows, the most typical first."""
    doubtful: list[int]
    composition: dict[str, list[tuple[str, int]]]
    """For each of the user's columns of categories, the commonest values and their counts."""


def cluster_profiles(
    run: Run, covariates: pd.DataFrame, contents: Contents | None, confidence: Array | None
) -> dict[int, ClusterProfile]:
    """What each of a run's clusters holds. `confidence` is that of this run's samples, where it was measured."""
    descriptions = contents.descriptions(run.labels) if contents else {}
    compositions = {str(name): _composition(run.labels, column) for name, column in covariates.items()}
    profiles = {}
    for cluster, rows in pd.Series(run.labels).groupby(run.labels).indices.items():
        if cluster != NOISE:
            has_content = np.ones(len(rows), bool) if contents is None else contents.positions[rows] != ABSENT
            order = _most_typical_first(run, rows[has_content] if has_content.any() else rows, confidence).tolist()
            count = min(_EXAMPLES, len(order) // 2)
            composition = {name: counts[cluster] for name, counts in compositions.items() if counts}
            typical, doubtful = order[: max(count, 1)], order[::-1][:count]
            profiles[int(cluster)] = ClusterProfile(descriptions.get(cluster, ""), typical, doubtful, composition)
    return profiles


def _most_typical_first(run: Run, rows: Array, confidence: Array | None) -> Array:
    """By confidence, and among the surer half by the distance to their centre, as many have nearly full confidence."""
    sure, unsure = np.random.default_rng(0).permutation(rows), rows[:0]
    if confidence is not None:
        sure, unsure = np.array_split(sure[np.argsort(-confidence[sure], kind="stable")], 2)
    if run.embedding.size:
        sure = np.sort(sure[:2000])
        with in_memory(run.embedding):
            points = run.embedding[sure].astype(float)
        sure = sure[np.argsort(np.linalg.norm(points - points.mean(axis=0), axis=1), kind="stable")]
    return np.concatenate([sure, unsure])


def _composition(labels: Array, column: pd.Series) -> dict[int, list[tuple[str, int]]]:
    """Empty for a measurement. A few whole numbers are categories, as donors often are."""
    if column.dtype.kind in "iuf" and (column.nunique() > _MOST_CATEGORIES or (column.dropna() % 1).any()):
        return {}
    codes, values = pd.factorize(column, sort=isinstance(column.dtype, pd.CategoricalDtype))
    names = [*(f"{value:.0f}" if isinstance(value, float) else str(value) for value in values), "no value"]
    cells = pd.DataFrame({"cluster": labels, "code": codes}).groupby(["cluster", "code"]).size()
    counts: dict[int, list[tuple[str, int]]] = {}
    for (cluster, code), size in cells.sort_values(ascending=False, kind="stable").items():
        if len(counts.setdefault(cluster, [])) < _SHARES_NAMED:
            counts[cluster].append((names[code], size))
    return counts


def read_contents(
    given: Any,
    sweep: Sweep,
    runs: Any = None,
    options: ReadOptions = NO_OPTIONS,
    feature_names: Sequence[str] | None = None,
) -> Contents:
    """Read what `rank` takes as `show`, and match it with the sweep's samples.

    If `runs` is AnnData, or the sweep was read from it, a bare word names its X, a layer or an obs column.
    `feature_names` are for an array, which has none of its own.
    """
    options = options.for_other_files
    if is_anndata(given):
        return _from_anndata(from_object(given, options), None, sweep)
    if not is_path(given):
        return _from_memory(given, sweep, feature_names)
    path, key = split_key(given)
    if path.is_dir() and not is_data_file(path):
        return _from_folder(path, sweep)
    if not path.exists() and not path.suffix:
        if is_anndata(runs):
            return _from_anndata(from_object(runs, options), os.fspath(given), sweep)
        if own := next(filter(holds_anndata, sweep.files), None):
            path, key = own, os.fspath(given)
    file = open_file(path, options)
    if isinstance(file, AnnDataFile):
        contents = _from_anndata(file, key, sweep)
    elif isinstance(file, NamedArrays):
        is_column = key is not None and key in file and np.ndim(file[key]) == 1
        contents = _from_rows(
            file.column(key, sweep.samples) if is_column else file.embedding(key, flatten=True), sweep
        )
    else:
        columns = {key: file.column(key, sweep.samples)} if key else file.columns(sweep.samples)
        contents = _from_columns(columns, str(path), sweep)
    return replace(contents, files=[path])


def _from_anndata(file: AnnDataFile, key: str | None, sweep: Sweep) -> Contents:
    if key in file.obs_columns:
        return _from_columns({key: file.column(key)}, file.source, sweep)
    return _from_rows(file.embedding(key, flatten=True), sweep)


def _from_memory(given: Any, sweep: Sweep, feature_names: Sequence[str] | None) -> Contents:
    if isinstance(given, pd.Series):
        given = given.to_frame("value" if given.name is None else given.name)
    if isinstance(given, pd.DataFrame):
        given = given.set_index("id") if "id" in given and isinstance(given.index, pd.RangeIndex) else given
        return _from_columns({str(name): as_column(cells, "show") for name, cells in given.items()}, "show", sweep)
    if isinstance(given, dict):
        return _from_memory(pd.Series(given), sweep, None)
    if isinstance(given, list | tuple) and any(isinstance(entry, str) for entry in given):
        given = np.array(given, dtype=object)  # or every text takes the room of the longest
    values = given.copy() if sparse.issparse(given) else own_copy(to_array(given, "show"))
    names = None if feature_names is None else tuple(feature_names)
    return _from_rows(Rows(values, "show", feature_names=names), sweep)


def _from_rows(rows: Rows, sweep: Sweep) -> Contents:
    """An array: of texts, of features or of images."""
    values = rows.values
    if len(rows.sample_shape) > 1:
        values = values.reshape(-1, *rows.sample_shape)
    if values.ndim == 1:
        return _from_columns({rows.read_as.column or "value": rows}, rows.source, sweep)
    is_image = values.ndim == 3 or (values.ndim == 4 and not {1, 3, 4}.isdisjoint(values.shape[1::2]))
    if values.dtype.kind not in "biuf" or not (values.ndim == 2 or is_image) or 0 in values.shape:
        raise InputError(
            f"{rows.source}: must be texts, a table of numbers or images; got shape {values.shape} of {values.dtype}"
        )
    matched = _matched(rows.ids, values.shape[0], rows.source, sweep)
    if is_image:
        return Images(open_image=_image_opener(values), **matched)
    names = rows.feature_names or [f"column {number + 1}" for number in range(values.shape[1])]
    return Features(values=sparse.csr_array(values) if sparse.issparse(values) else values, names=names, **matched)


def _image_opener(images: Array) -> Callable[[int], Image]:
    """For an array with the channels first, last or absent."""
    from PIL import Image

    black, white = float(np.nanmin(images)), float(np.nanmax(images))
    if images.ndim == 4:
        images = np.moveaxis(images, 1, 3) if images.shape[1] in (1, 3, 4) else images
        images = images[..., 0] if images.shape[3] == 1 else images
    return lambda position: Image.fromarray(_as_bytes(images[position].astype(float), black, white))


def _from_columns(columns: dict[str, Rows], source: str, sweep: Sweep) -> Contents:
    """A table is its longest text if that is its main content, and otherwise its numbers and categories."""
    if not columns:
        raise InputError(f"{source}: has no column to show, besides the ids")
    first = next(iter(columns.values()))
    ids = first.ids
    table = pd.DataFrame({name: _typed(rows.values) for name, rows in columns.items()})
    if ids is not None and _mean_words(pd.Series(ids)) >= _WORDS_OF_PROSE and not _any_in(ids, sweep.ids):
        table[first.read_as.ids[0] if first.read_as.ids else "text"], ids = ids, None  # texts differ, as ids do
    matched = _matched(ids, len(table), source, sweep)
    numbers = table.select_dtypes("number").astype(float)
    words = table.drop(columns=numbers.columns)
    lengths = {name: _mean_words(cells) for name, cells in words.items()}
    longest = max(lengths, key=lengths.__getitem__, default=None)
    if longest is not None and (table.shape[1] == 1 or (lengths[longest] >= _WORDS_OF_PROSE and numbers.shape[1] < 4)):
        return Texts(texts=["" if pd.isna(text) else str(text) for text in words[longest]], **matched)
    categories = words.loc[:, words.nunique() <= _MOST_CATEGORIES]
    flags = pd.get_dummies(categories, prefix_sep=" = ", dtype=float) if categories.shape[1] else categories
    features = pd.concat([numbers, flags], axis=1)
    if features.empty:
        raise InputError(f"{source}: has no numbers. Name the column to show as FILE:COLUMN: {first_few(table, 12)}.")
    return Features(values=features.to_numpy(float), names=list(features), n_categories=flags.shape[1], **matched)


def _typed(cells: Array) -> pd.Series:
    """Numbers if every cell that is filled holds one."""
    column = pd.Series(cells)
    if cells.dtype.kind in "iuf":
        return column
    column = column.astype(str).where(column.notna()).astype(object)
    column = column.mask(column.isin(["", "NA", "nan", "NaN"]))
    numbers = pd.to_numeric(column, errors="coerce")
    return numbers if numbers.count() == column.count() else column


def _mean_words(cells: pd.Series) -> float:
    """A script without spaces gets a word for every two characters."""
    texts = [str(text) for text in cells.dropna()[:1000]]
    return float(np.mean([len(text.split()) + sum(letter > "\u3000" for letter in text) / 2 for text in texts] or [0]))


def _any_in(ids: Array, others: Array | None) -> bool:
    return others is not None and bool(pd.Index(ids).isin(others).any())


def _from_folder(folder: Path, sweep: Sweep) -> Images:
    """An id is an image's path in the folder or its name, with or without the suffix."""
    from PIL import Image

    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    files = [file for file in visible_files(folder) if file.suffix.lower() in suffixes - {".h5", ".hdf", ".eps", ".ps"}]
    if not files:
        raise InputError(f"{folder}: has no images. To show texts or a table, name a file.")
    paths = [file.relative_to(folder) for file in files]
    spellings = [
        [path.as_posix() for path in paths],
        [path.with_suffix("").as_posix() for path in paths],
        [file.as_posix() for file in files],
        [path.name for path in paths],
        [path.stem for path in paths],
        [path.stem.lstrip("0") or "0" for path in paths],
    ]
    ids = id_texts(list(range(sweep.n_samples))) if sweep.ids is None else sweep.ids
    usable = [names for names in spellings if len(set(names)) == len(names)]
    positions = max((pd.Index(names).get_indexer(ids) for names in usable), key=lambda found: np.sum(found != ABSENT))
    if (positions == ABSENT).all() or (sweep.ids is None and (positions == ABSENT).any()):
        wanted = "row numbers from 0, as the runs have no ids" if sweep.ids is None else first_few(ids, 3)
        raise InputError(
            f"{folder}: the images' names ({first_few(spellings[0], 3)}) are not the samples' ids ({wanted})"
        )
    notes = _lack_notes(positions, str(folder))
    return Images(
        open_image=lambda position: Image.open(files[position]), positions=positions, notes=notes, files=files
    )


def _matched(ids: Array | None, n_rows: int, source: str, sweep: Sweep) -> dict[str, Any]:
    """The `positions` and `notes` of contents. Rows are matched as the true labels are."""
    positions = look_up(sweep.samples, Rows(np.empty((n_rows, 0)), source, ids), may_lack=True)
    return {"positions": positions, "notes": _lack_notes(positions, source)}


def _lack_notes(positions: Array, source: str) -> list[str]:
    n_absent = np.count_nonzero(positions == ABSENT)
    return [f"{source}: has nothing to show for {n_absent:,} of the {len(positions):,} samples."] if n_absent else []
