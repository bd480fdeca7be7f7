"""Write every table as CSV, Markdown and LaTeX."""

from pathlib import Path
from typing import Any

from unispace.base.csv_files import csv_text
from unispace.base.files import write_texts
from unispace.jobs import Job
from unispace.report.typesetting import to_latex, to_markdown
from unispace.study.outline import Outline
from unispace.study.tables import all_tables


def run(task: dict[str, Any], job: Job) -> None:
    texts: dict[Path, str] = {}
    for table in all_tables(Outline(**task), job.out):
        formats = {"csv": csv_text(table.values), "md": to_markdown(table), "tex": to_latex(table)}
        texts |= {job.out / "tables" / f"{table.name}.{suffix}": text for suffix, text in formats.items()}
    write_texts(texts)
