import json
import sys

import numpy as np
import pytest
from scipy import sparse

from tests.training.running import as_samples
from unispace import InputError
from unispace.training.command import run_command, train_by_command
from unispace.training.contract import Recipe

PREAMBLE = "import sys, pathlib, numpy; output, folder = map(pathlib.Path, sys.argv[1:3]); "
SAVE = "numpy.savez(output, embedding=numpy.eye(5), labels=[0, 0, 1, 1, 1]"


def train(folder, program, /, **settings):
    command = f"{{python}} -c '{PREAMBLE}{program}' {{output}} {{folder}}"
    recipe = Recipe(dataset="d", command=command, version=0, settings=settings, seed=0)
    return train_by_command(recipe, folder / "data.npz", 5, "cpu", 1, files=folder / "run.files")


def names_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


def test_a_command_finds_a_sparse_table_as_the_array_data(tmp_path):
    as_samples(sparse.csr_array(np.eye(5))).save(tmp_path / "data.npz")
    program = 'numpy.savez(sys.argv[1], embedding=numpy.load(sys.argv[2])["data"], labels=[0, 0, 1, 1, 1])'
    command = f"{{python}} -c 'import sys, numpy; {program}' {{output}} {{data}}"
    recipe = Recipe(dataset="d", command=command, version=0, settings={}, seed=0)
    run = train_by_command(recipe, tmp_path / "data.npz", 5, "cpu", 1, files=tmp_path / "run.files")
    np.testing.assert_array_equal(run.embedding, np.eye(5))


def test_a_value_stays_one_inert_argument(tmp_path):
    value, record = f"a b; touch {tmp_path}/x $(id) '{{seed}}", tmp_path / "arguments.json"
    program = 'import json, sys; json.dump(sys.argv[2:], open(sys.argv[1], "w"))'
    run_command(
        f"{{python}} -c '{program}' {{output}} --x={{x}}", {"python": sys.executable, "output": record, "x": value}
    )
    assert json.loads(record.read_text()) == [f"--x={value}"]
    assert list(tmp_path.iterdir()) == [record]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("1 / 0", "ended with status 1"),
        ("pass", "without writing"),
        ("numpy.savez(output, embedding=[1, 2], labels=[0, 1])", "has 2 rows, but the data has 5"),
    ],
)
def test_a_broken_command_fails_loudly_and_its_files_are_kept(tmp_path, program, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, f'(folder / "log.txt").touch(); {program}')
    assert "run.files/log.txt" in names_in(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run.files"]


def test_files_beside_the_output_and_its_extra_arrays_are_kept(tmp_path):
    train(tmp_path, f'{SAVE}); (folder / "of an earlier attempt").touch()')
    run = train(tmp_path, f'{SAVE}, centres=[1, 2]); output.with_suffix(".pt").touch(); (folder / "plots").mkdir()')
    assert run.status == "ok"
    np.testing.assert_equal(run.extras, {"centres": [1, 2]})
    assert names_in(tmp_path) == ["run.files", "run.files/plots", "run.files/run.pt"]


def test_a_command_without_files_leaves_no_folder(tmp_path):
    train(tmp_path, f"{SAVE})")
    assert names_in(tmp_path) == []


@pytest.mark.parametrize("extra", ["history=dict(loss=1)", "unispace_run=1"])
def test_an_array_that_a_run_cannot_hold_stays_in_the_commands_own_file(tmp_path, extra, caplog):
    run = train(tmp_path, f"{SAVE}, centres=[1, 2], {extra})")
    assert list(run.extras) == ["centres"]
    assert names_in(tmp_path) == ["run.files", "run.files/run.npz"]
    assert f"cannot hold {extra.split('=')[0]}" in caplog.text


def test_a_setting_called_folder_keeps_its_value(tmp_path):
    run = train(tmp_path, f"{SAVE}, given=str(folder))", folder="mine")
    assert run.extras["given"] == "mine"
