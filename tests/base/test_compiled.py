import os
import shutil
import subprocess
import sys

import numba
import pytest

from unispace.base.compiled import kernel

PROGRAM = """
import sys
import numpy as np
from unispace.base.compiled import kernel

@kernel
def total(values):
    return values[0] + values[1]

for dtype in sys.argv[1:]:
    assert total(np.array([1, 2], dtype)) == 3
"""


def test_jobs_that_start_together_leave_one_complete_cache(tmp_path):
    script = tmp_path / "program.py"
    script.write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    dtypes = ["float32", "float64", "int32", "int64"]
    jobs = [subprocess.Popen([sys.executable, script, dtype], env=environment) for dtype in dtypes]
    assert [job.wait() for job in jobs] == [0] * 4
    log = subprocess.check_output([sys.executable, script, *dtypes], env=environment | {"NUMBA_DEBUG_CACHE": "1"})
    assert (log.count(b"data loaded"), log.count(b"data saved")) == (4, 0)


def test_numbas_switch_for_debugging_leaves_a_kernel_in_python(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    assert kernel(lambda value: value + 1)(2) == 3


def fresh_kernel():
    """As a new process would make it, knowing only what is on disk."""

    def double(value):
        return 2 * value

    return kernel(double)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("content", [b"", b"not a pickle"])
def test_a_damaged_cache_is_named(monkeypatch, tmp_path, pattern, content):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert fresh_kernel()(2) == 4
    [file] = tmp_path.rglob(pattern)
    file.write_bytes(content)
    with pytest.raises(OSError, match=f"{file.parent}: the cache .* Delete this folder"):
        fresh_kernel()(3)
    shutil.rmtree(file.parent)
    assert fresh_kernel()(3) == 6


TSNE_IN_THREE_DIMENSIONS = """
import numpy as np
from unispace import UnifiedEmbedding

print(UnifiedEmbedding(3).fit_transform([np.random.default_rng(0).normal(size=(300, 5))]).tolist())
"""


@pytest.mark.long
def test_new_kernels_give_the_same_bits_as_cached_ones(tmp_path):
    call = [sys.executable, "-c", TSNE_IN_THREE_DIMENSIONS]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiling = subprocess.check_output(call, env=environment)
    assert subprocess.check_output(call, env=environment) == compiling
