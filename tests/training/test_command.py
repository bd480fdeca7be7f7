import json
import sys

import numpy as np
import pytest

from unispace import InputError
from unispace.datasets.samples import Samples
from unispace.jobs import Job, train
from unispace.training.command import run_command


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
        (
            "import sys, numpy; numpy.savez(sys.argv[1], embedding=[1, 2], labels=[0, 1])",
            "has 2 rows, but the data has 5",
        ),
    ],
)
def test_a_broken_command_fails_loudly_and_stores_nothing(tmp_path, program, message):
    Samples(np.eye(5), np.arange(5), 5).save(tmp_path / "data.npz")
    task = {"dataset": "d", "command": f"{{python}} -c '{program}' {{output}}", "version": 0, "settings": {}, "seed": 0}
    with pytest.raises(InputError, match=message):
        train.run(task, Job(tmp_path / "run.npz", 1, "cpu", 0, tmp_path / "data.npz", None))
    assert not (tmp_path / "run.npz").exists()
