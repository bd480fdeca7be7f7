import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import unispace
from unispace.jobs import MODULES
from unispace.jobs.code_digests import CodeDigests

PACKAGE = Path(unispace.__file__).parent
FILES = {
    "main.py": "import json\nimport plain\ndef later():\n    from kit.lazy import name",
    "plain.py": "",
    "unused.py": "",
    "kit/__init__.py": "",
    "kit/lazy.py": "from . import sibling\nfrom .deep.loader import load",
    "kit/sibling.py": "import main",
    "kit/unused.py": "",
    "kit/table.csv": "",
    "kit/templates/page.html": "",
    "kit/__pycache__/lazy.pyc": "",
    "kit/deep/__init__.py": "",
    "kit/deep/loader.py": "from importlib import import_module",
    "kit/deep/named_in_a_string.py": "",
}


def files_of(job):
    return {file.relative_to(PACKAGE).as_posix() for file in CodeDigests(PACKAGE.parent).files(MODULES[job])}


def test_a_digest_follows_every_kind_of_import_and_nothing_else(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    noticed = set()
    for name, text in FILES.items():
        before = CodeDigests(tmp_path).of("main")
        (tmp_path / name).write_text(f"{text}\n# edited")
        if CodeDigests(tmp_path).of("main") != before:
            noticed.add(name)
    assert set(FILES) - noticed == {"unused.py", "kit/unused.py", "kit/__pycache__/lazy.pyc"}


@pytest.mark.parametrize(
    ("job", "inside", "outside"),
    [
        ("prepare_data", "datasets/views.py", "selection/ranking.py"),
        ("score_sweep", "experiment/manifest.py", "training/jule/train.py"),
        ("score_sweep", "selection/approaches/ace.py", "study/figures.py"),
        ("write_tables", "study/unified/paper_correlations.csv", "study/figures.py"),
        ("write_report", "report/templates/page.css", "training/jule/train.py"),
    ],
)
def test_a_job_rests_on_its_own_code(job, inside, outside):
    assert (PACKAGE / outside).is_file()
    assert files_of(job) & {inside, outside} == {inside}


def test_every_job_is_a_function_of_its_module():
    assert all(callable(getattr(import_module(module), job)) for job, module in MODULES.items())


def test_what_python_really_imports_for_scoring_is_in_its_digest():
    program = (
        "import sys, unispace.jobs.scoring; print(*(m.__file__ for n, m in sys.modules.items() if 'unispace' in n))"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    imported = {file.split("/unispace/")[-1] for file in printed.split() if "/unispace/" in file}
    assert len(imported) > 50
    assert imported <= files_of("score_sweep")
