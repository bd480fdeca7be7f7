import hashlib
import json
from itertools import count
from pathlib import Path

import pytest

from unispace import InputError
from unispace.io.output_folder import RECORD, OutputFolder, kept_notes


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.name != RECORD}


def test_results_are_replaced_and_removed_but_not_those_of_another_command(tmp_path):
    OutputFolder(tmp_path).write({"a.csv": "1", "b.csv": b"1"})
    OutputFolder(tmp_path, fixed=["new.csv"]).write({"new.csv": "1"})
    assert kept_notes(OutputFolder(tmp_path).write({"a.csv": "2"}, remove=["b.csv"])) == []
    assert contents(tmp_path) == {"a.csv": "2", "new.csv": "1"}


def test_every_round_of_answers_is_kept(tmp_path):
    for answers in "123":
        paths = OutputFolder(tmp_path).write({"to_label.csv": "empty"})
        paths["to_label.csv"].write_text(answers)
    assert "The new one is unispace-2-to_label.csv" in kept_notes(paths)[0]
    OutputFolder(tmp_path).write({}, remove=["to_label.csv"])
    assert contents(tmp_path) == {"to_label.csv": "1", "unispace-to_label.csv": "2", "unispace-2-to_label.csv": "3"}


def test_an_input_is_kept_and_its_stand_in_goes_once_the_name_is_free(tmp_path):
    OutputFolder(tmp_path).write({"a.csv": "1"})
    with pytest.raises(InputError, match=r"a\.csv: is an input"):
        OutputFolder(tmp_path, [tmp_path / "a.csv"], fixed=["a.csv"])
    OutputFolder(tmp_path, [tmp_path / "a.csv"]).write({"a.csv": "2"})
    assert contents(tmp_path) == {"a.csv": "1", "unispace-a.csv": "2"}
    assert OutputFolder(tmp_path, [tmp_path / "a.csv"]).current("a.csv") == tmp_path / "unispace-a.csv"
    OutputFolder(tmp_path).write({"a.csv": "3"})
    assert contents(tmp_path) == {"a.csv": "3"}


def test_a_file_that_is_edited_during_the_work_or_copied_to_a_results_name_is_kept(tmp_path):
    OutputFolder(tmp_path).write({"a.csv": "1"})
    target = OutputFolder(tmp_path)
    (tmp_path / "a.csv").write_text("edited")
    (tmp_path / "b.csv").write_text("1")
    target.write({"a.csv": "2", "b.csv": "2"})
    assert contents(tmp_path) == {"a.csv": "edited", "b.csv": "1", "unispace-a.csv": "2", "unispace-b.csv": "2"}


def test_files_on_no_record_are_replaced_if_a_summary_or_the_caller_vouches_for_them(tmp_path):
    summary = {"output_checksums": dict.fromkeys("ab", f"sha256:{hashlib.sha256(b'1').hexdigest()}")}
    for name, text in {"a": "1", "b": "edited", "c": "1", "summary.json": json.dumps(summary, indent=2) + "\n"}.items():
        (tmp_path / name).write_text(text)
    OutputFolder(tmp_path, also_ours=["c"]).write({"c": "2"})
    OutputFolder(tmp_path).write(dict.fromkeys(["a", "b", "summary.json"], "2"))
    assert contents(tmp_path) == {"a": "2", "b": "edited", "unispace-b": "2", "c": "2", "summary.json": "2"}


@pytest.mark.parametrize("renames_done", range(3))
def test_a_signal_between_the_renames_leaves_a_folder_that_is_accepted(tmp_path, monkeypatch, renames_done):
    def write(version):
        OutputFolder(tmp_path, fixed="abc").write(dict.fromkeys("abc", version))

    rename = Path.replace
    for version in "12":
        calls = count()

        def interrupted(scratch, target, calls=calls):
            if next(calls) == renames_done:
                raise KeyboardInterrupt
            return rename(scratch, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", interrupted)
            with pytest.raises(KeyboardInterrupt):
                write(version)
        assert "c" not in contents(tmp_path)
    write("3")
    assert contents(tmp_path) == dict.fromkeys("abc", "3")
