import logging
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from unispace.jobs import wiring

PACKAGE = Path(wiring.__file__).parents[1]


@pytest.mark.parametrize(
    ("edited", "stages"),
    [
        ("numpy/__init__.py", set()),
        ("unispace/bundled/Snakefile", set()),
        ("unispace/selection/__pycache__/ranking.pyc", set()),
        ("unispace/training/contract.py", set()),
        ("unispace/report/templates/page.css", {"presenting"}),
        ("unispace/study/figures.py", {"presenting"}),
        ("unispace/selection/ranking.py", {"scoring", "presenting"}),
        ("unispace/datasets/samples.py", {"data", "scoring", "presenting"}),
    ],
)
def test_among_installed_libraries_an_edit_reaches_only_the_stages_of_that_code(edited, stages, tmp_path, monkeypatch):
    shutil.copytree(PACKAGE, tmp_path / "unispace", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(wiring, "_PACKAGE", tmp_path / "unispace")
    digest = wiring.code_digest.__wrapped__
    before = {stage: digest(stage) for stage in ("data", "training", "scoring", "presenting")}
    (tmp_path / edited).parent.mkdir(exist_ok=True)
    (tmp_path / edited).write_text("# edited")
    assert {stage for stage in before if digest(stage) != before[stage]} == stages


@pytest.mark.parametrize("stage", ["data", "scoring"])
def test_what_a_stage_really_imports_is_in_its_digest(stage):
    program = (
        f"import sys, unispace.jobs.{stage}; print(*(m.__file__ for n, m in sys.modules.items() if 'unispace' in n))"
    )
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    imported = {Path(file) for file in printed.split()} - {PACKAGE / "__init__.py", PACKAGE / "jobs/__init__.py"}
    assert len(imported) > 10
    assert imported - set(wiring.code_files(stage)) == set()


def test_each_lasting_cause_of_failure_is_told_once(tmp_path):
    logs = {"a": "started\nError: no GPU\n", "b": "Error: no GPU\n", "fine": "", "killed": "", "retried": "Error: once"}
    jobs = {name: {"jobid": name, "rule_name": "train", "log": [str(tmp_path / name)]} for name in logs}
    for name, text in logs.items():
        (tmp_path / name).write_text(text)
    events = [
        *({"event": LogEvent.JOB_ERROR, **jobs[name]} for name in ("a", "killed", "retried")),
        {"event": LogEvent.GROUP_ERROR, "job_error_info": [jobs["b"], jobs["fine"]]},
        {"event": LogEvent.JOB_FINISHED, "job_id": "retried"},
    ]
    watcher = wiring.Watcher()
    for event in events:
        watcher.emit(logging.makeLogRecord(event))
    told, killed = watcher.failures()
    assert told == f"The job train failed: no GPU\nIts log is {tmp_path / 'b'}"
    assert "run out of memory" in killed
    assert killed.endswith("killed")
