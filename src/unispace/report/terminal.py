"""What `unispace rank` shows in the terminal."""

import sys
from pathlib import Path

from unispace.io.output_folder import OutputFolder
from unispace.metrics.agreement import EXTERNAL_MEASURES
from unispace.report.answer import plain_answer, why_it_won
from unispace.report.comparison import chosen_scorer, ranking_columns
from unispace.report.methods import sampling_sentences
from unispace.report.page import data_held
from unispace.report.sample_tables import ranked_rows
from unispace.report.wording import printable
from unispace.selection.result import Ranking

_ROWS_SHOWN = 10
# The columns that fit a terminal, under short titles.
_COLUMNS = {"rank": "rank", "run": "run", "score": "score", "n_clusters": "clusters", "ranks": "ranks"}
_COLUMNS |= {"win_share": "wins", "batch_dependence": "batch", "noise_share": "noise"}
_COLUMNS |= {measure: measure for measure in EXTERNAL_MEASURES}


def _inert(text: object) -> str:
    """Control characters in a name could move the cursor, and not every console can show every letter."""
    encoding = sys.stdout.encoding or "utf-8"
    return printable(text).encode(encoding, "backslashreplace").decode(encoding)


def print_ranking(ranked: Ranking, folder: Path, anonymous: bool = False) -> None:
    """How the input was read, the top of the table, the answer, and what to doubt."""
    blocks = [ranked.sweep.read_as, _table_lines(ranked, folder), _answer_lines(ranked), _caveat_lines(ranked)]
    blocks.append([f"Report: {folder / 'report.html'}"])
    if len(ranked.questions) and (sheet := OutputFolder(folder).current("to_label.csv")):
        aim = "To give more labels" if ranked.learnt else "To improve the choice and name the clusters"
        blocks[-1].append(f"{aim}, fill in {sheet}, or label on the page, and give that file as --known.")
    if not anonymous and (held := data_held(ranked)):
        blocks[-1].append(f"The page contains {held}. --anonymous leaves them out.")
    print("\n\n".join("\n".join(map(_inert, lines)) for lines in blocks if lines))


def _table_lines(ranked: Ranking, folder: Path) -> list[str]:
    scorer = chosen_scorer(ranked)
    lines = [f"{scorer.title} ({scorer.direction})"]
    padded = []
    for column in ranking_columns(ranked):
        if column.key in _COLUMNS:
            cells = [_COLUMNS[column.key], *map(_inert, column.cells[:_ROWS_SHOWN])]
            width = max(map(len, cells))
            padded.append([cell.ljust(width) if column.is_text else cell.rjust(width) for cell in cells])
    lines += ["  ".join(cells) for cells in zip(*padded, strict=True)]
    if (n_hidden := len(ranked_rows(ranked)) - _ROWS_SHOWN) > 0:
        lines.append(f"... and {n_hidden} more in {folder / 'ranking.csv'}")
    return [*lines, *sampling_sentences(ranked, scorer.approach)]


def _answer_lines(ranked: Ranking) -> list[str]:
    answer = plain_answer(ranked)
    n_tied = len(chosen_scorer(ranked).tied)
    lines = [f"Best run: {ranked.best}" + (f" (tied with {n_tied} more)" if n_tied else "")]
    lines += [f"  {sentence}" for sentence in (answer.sureness, *why_it_won(ranked))]
    lines.append(f"Number of clusters: {answer.clusters}")
    lines.append(f"{answer.consensus} See samples.csv.")
    if answer.labels:
        lines += ["Known labels:", *(f"  {sentence}" for sentence in answer.labels)]
    if answer.verdict:
        lines += [f"Verdict on the sweep: {answer.verdict}", f"  {answer.verdict_meaning}"]
    if answer.doubts:
        lines += ["What to doubt:", *(f"  {doubt}" for doubt in answer.doubts)]
    return lines


def _caveat_lines(ranked: Ranking) -> list[str]:
    left_out = ranked.table[ranked.table["rank"].isna()]
    lines = [f"Left out: {row.run}: {row.reason}" for row in left_out.itertuples()]
    return lines + [f"Note: {note}" for note in ranked.notes]


def print_error(error: Exception) -> None:
    message = f"out of memory. {error}" if isinstance(error, MemoryError) else str(error)
    print("Error:", "\n  ".join(map(_inert, message.split("\n"))), file=sys.stderr)
