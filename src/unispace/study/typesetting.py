"""What a table is made of, and how it is set as CSV, Markdown and LaTeX. Users' text stays inert."""

import html
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from unispace.io.csv_files import csv_text
from unispace.io.files import write_texts

UNDEFINED = "n/a"
COEFFICIENTS = ("spearman", "kendall")

# The headings that are symbols: in LaTeX, and in Markdown and HTML.
_LATEX_SYMBOLS = {"spearman": "$r_s$", "kendall": r"$\tau_B$"}
MARKUP_SYMBOLS = {"spearman": "r<sub>s</sub>", "kendall": "\u03c4<sub>B</sub>"}

_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # these would extend a preceding \\
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\u2020": r"\dag{}",
    "\u00b1": r"$\pm$",
    "\u00b2": r"$^2$",
}
# Letters and accents that pdfLaTeX sets without any package. Libraries that convert Unicode need several.
_LATEX_LETTERS = "\u00df\u00e6\u00c6\u00f8\u00d8\u0142\u0141\u0153\u0152"
_LATEX_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0308": '"',
    "\u030a": "r",
    "\u030c": "v",
    "\u0327": "c",
}
_LANDSCAPE_ABOVE_COLUMNS = 12
# A float cannot break across pages, so a longer table is continued in another.
_ROWS_PER_FLOAT = 40
# In points: the narrower column of common two-column styles, a letter in footnotesize, and the gap between cells.
_COLUMN_WIDTH, _LETTER_WIDTH, _CELL_GAP = 230, 4.3, 8
_SETTING = re.compile(r"(?:^|(?<=, ))(\w+)=(?=(-?[\d.])?)")

_LATEX_FILE = r"""% Compiles on its own. With \input, in one or two columns, the document needs the package booktabs,
% and graphicx if a table is to be shrunk to fit.
\makeatletter
\ifx\@nodocument\relax\def\unispacefinish{}\else\def\unispacefinish{\end{document}}
\documentclass{article}
\usepackage[a4paper,margin=1.2cm<orientation>]{geometry}
\usepackage{booktabs,graphicx}
\pagestyle{empty}
\def\fnum@table{<number>}
\begin{document}
\fi
\makeatother
<floats>
\unispacefinish
"""
_LATEX_FLOAT = r"""\begin{<environment>}[tp]
\centering
<caption>
\footnotesize\setlength{\tabcolsep}{4pt}
\sbox0{%
<tabular>}%
\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox2{\resizebox{\linewidth}{!}{\usebox0}}\sbox0{\usebox2}\fi\fi
\usebox0
\par\smallskip <note>
\end{<environment>}"""


class Cell(NamedTuple):
    text: str
    bold: bool = False


class Block(NamedTuple):
    """Rows under one title. Each row is a label and its cells."""

    title: str
    rows: list[tuple[str, list[Cell]]]
    counts: list[str] = []
    """For each group of columns, what its cells rest on."""


class Table(NamedTuple):
    """A table's texts, and the same content unrounded."""

    name: str
    caption: str
    groups: list[str]
    """The headings of the columns, or of groups of columns."""
    blocks: list[Block]
    values: pd.DataFrame
    """For the CSV file."""
    note: str = ""
    corner: str = ""
    """The heading of the rows' labels."""
    parts: tuple[str, ...] = ()
    """The headings of each group's columns; empty if a group is one column."""
    count_label: str = "Runs used"
    text_columns: tuple[int, ...] = ()
    """The positions of the cells that hold words, and so are set flush left."""


def number_cells(values: Iterable[float], digits: int = 2, best: str | None = None) -> list[Cell]:
    """One column. With `best`, which is "max" or "min", the values that print the same as that one are bold."""
    column = pd.Series([math.nan if pd.isna(value) else value for value in values], dtype=float)
    top = f"{column.agg(best):z.{digits}f}" if best else None
    texts = [UNDEFINED if math.isnan(value) else f"{value:z.{digits}f}" for value in column]
    return [Cell(text, text == top) for text in texts]


def correlation_cells(values: Iterable[float]) -> list[Cell]:
    """One column. The highest is bold only if it is positive: else no row is better than chance."""
    cells = number_cells(values, best="max")
    return [Cell(cell.text, cell.bold and float(cell.text) > 0) for cell in cells]


def spread_cells(means: Iterable[float], deviations: Iterable[float], digits: int = 3) -> list[Cell]:
    """One column of means, each with its deviation where that is known."""
    pairs = zip(number_cells(means, digits), number_cells(deviations, digits), strict=True)
    return [mean if spread.text == UNDEFINED else Cell(f"{mean.text} \u00b1 {spread.text}") for mean, spread in pairs]


def run_title(name: str) -> str:
    """A grid point's name in words. A name of another form is the user's own, and stays as it is.

    >>> run_title("n_clusters=10, linkage=ward, learning_rate=0.1, repetition=2")
    'K = 10, linkage: ward, learning rate 0.1, repetition 2'
    """

    def in_words(setting: re.Match[str]) -> str:
        key, is_number = setting.groups()
        return "K = " if key == "n_clusters" else key.replace("_", " ") + (" " if is_number else ": ")

    title, n_settings = _SETTING.subn(in_words, name)
    return title if n_settings == name.count("=") else name


def labelled_rows(labels: Iterable[str], columns: Iterable[list[Cell]]) -> list[tuple[str, list[Cell]]]:
    """Turn columns of cells into a block's rows."""
    rows = zip(*columns, strict=True)
    return [(label, list(cells)) for label, cells in zip(labels, rows, strict=True)]


class _Markup(NamedTuple):
    """How a language writes text. `bold` and `title` have a %s for text that is already escaped."""

    escape: Callable[[str], str]
    bold: str
    title: str
    spanning: Callable[[str, int], list[str]]
    """The cells for one text that belongs to several columns."""


def _latex_character(character: str) -> str:
    if character.isascii() or character in _LATEX_LETTERS or character in _LATEX_ESCAPES:
        return _LATEX_ESCAPES.get(character, character if character.isprintable() else " ")
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(accents) == 1 and accents[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[accents[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"


def _latex_text(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", text)))


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_|\[\]~$])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


_LATEX = _Markup(
    escape=lambda text: re.sub(r"^-(?=\d)", "$-$", _latex_text(text)),
    bold=r"\textbf{%s}",
    title=r"\textit{%s}",
    spanning=lambda text, span: [*[""] * (span - 1), rf"\llap{{{text}}}"],
)
_MARKDOWN = _Markup(escape=_markdown_text, bold="**%s**", title="*%s*", spanning=lambda text, span: [text] * span)


def _rows(table: Table, block: Block, markup: _Markup) -> Iterator[list[str]]:
    """A block as rows of text, each with its label first."""

    def written(cell: Cell) -> str:
        text = markup.escape(cell.text)
        return markup.bold % text if cell.bold else text

    span = len(table.parts) or 1
    if block.title:
        yield [markup.title % markup.escape(block.title), *[""] * (span * len(table.groups))]
    for label, cells in block.rows:
        yield [markup.escape(label), *map(written, cells)]
    if block.counts:
        yield [table.count_label, *(cell for count in block.counts for cell in markup.spanning(count, span))]


def _alignments(table: Table) -> list[str]:
    n_columns = (len(table.parts) or 1) * len(table.groups)
    return ["left", *("left" if column in table.text_columns else "right" for column in range(n_columns))]


def to_markdown(table: Table) -> str:
    """The caption, a pipe table and the note."""
    suffixes = [f" {MARKUP_SYMBOLS.get(part, part)}" for part in table.parts] or [""]
    headings = [_markdown_text(group) + suffix for group in table.groups for suffix in suffixes]
    rows = [row for block in table.blocks for row in _rows(table, block, _MARKDOWN)]
    frame = pd.DataFrame(rows or [[""] * (1 + len(headings))], columns=[_markdown_text(table.corner), *headings])
    body = frame.to_markdown(index=False, disable_numparse=True, colalign=_alignments(table))
    return (
        "\n\n".join(part for part in (_markdown_text(table.caption), body, _markdown_text(table.note)) if part) + "\n"
    )


def _latex_pages(table: Table) -> list[list[list[str]]]:
    """The rows of each float. A block is cut only if it is longer than a float."""
    pages: list[list[list[str]]] = [[]]
    for block in table.blocks:
        rows = list(_rows(table, block, _LATEX))
        for start in range(0, len(rows), _ROWS_PER_FLOAT):
            piece = rows[start : start + _ROWS_PER_FLOAT]
            if len(pages[-1]) + len(piece) > _ROWS_PER_FLOAT:
                pages.append([])
            if pages[-1]:
                piece[0][0] = rf"\midrule {piece[0][0]}"
            pages[-1] += piece
    return pages


def _latex_tabular(table: Table, rows: list[list[str]]) -> str:
    headings = [_latex_text(text) for text in (table.corner, *table.groups)]
    if table.parts:
        symbols = [_LATEX_SYMBOLS.get(part, part) for part in table.parts]
        pairs = [(group, symbol) for group in headings[1:] for symbol in symbols]
        headings = pd.MultiIndex.from_tuples([(headings[0], ""), *pairs])
    styler = pd.DataFrame(rows, columns=headings).style.hide(axis="index")
    column_format = "".join(alignment[0] for alignment in _alignments(table))
    return str(styler.to_latex(column_format=column_format, hrules=True, multicol_align="c")).strip()


def _fits_one_column(table: Table) -> bool:
    """By an estimate of its width, as only LaTeX knows the true one."""
    parts = ["xx" if part in _LATEX_SYMBOLS else part for part in table.parts] or [""]
    span = len(parts)
    rows = [[table.corner, *parts * len(table.groups)]]
    for block in table.blocks:
        rows += [[block.title], [table.count_label * bool(block.counts)]]
        rows += [[label, *(cell.text for cell in cells)] for label, cells in block.rows]
    labels, *widths = (_LETTER_WIDTH * max(map(len, each)) + _CELL_GAP for each in zip_longest(*rows, fillvalue=""))
    groups = [
        max(sum(widths[span * place : span * (place + 1)]), _LETTER_WIDTH * len(group) + _CELL_GAP)
        for place, group in enumerate(table.groups)
    ]
    return labels + sum(groups) <= _COLUMN_WIDTH


def _fill(template: str, **values: str) -> str:
    return re.sub(r"<(\w+)>", lambda match: values[match[1]], template)


def to_latex(table: Table) -> str:
    """Floats, in one column if narrow, with a caption and the label `tab:NAME`. A document gives its own number."""
    numbered = re.fullmatch(r"(Table [\w-]+)\. (.*)", table.caption)
    number, caption = numbered.groups() if numbered else ("Table", table.caption)
    caption = _latex_text(caption)
    pages = _latex_pages(table)
    environment = "table" if _fits_one_column(table) else "table*"
    floats = []
    for position, rows in enumerate(pages):
        if position == 0:
            heading = rf"\caption{{{caption}}}\label{{tab:{table.name}}}"
        else:
            heading = rf"\addtocounter{{table}}{{-1}}\caption[]{{{caption} (Continued.)}}"
        note = _latex_text(table.note) if position == len(pages) - 1 else ""
        tabular = _latex_tabular(table, rows)
        floats.append(_fill(_LATEX_FLOAT, environment=environment, caption=heading, tabular=tabular, note=note))
    orientation = ",landscape" if len(_alignments(table)) > _LANDSCAPE_ABOVE_COLUMNS else ""
    return _fill(_LATEX_FILE, orientation=orientation, number=number, floats="\n".join(floats))


def write_tables(tables: Iterable[Table], folder: Path) -> None:
    """Write each table as NAME.csv, NAME.md and NAME.tex."""
    texts: dict[Path, str] = {}
    for table in tables:
        formats = {"csv": csv_text(table.values), "md": to_markdown(table), "tex": to_latex(table)}
        texts |= {folder / f"{table.name}.{suffix}": text for suffix, text in formats.items()}
    write_texts(texts)
