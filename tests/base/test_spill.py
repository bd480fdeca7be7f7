import resource

import numpy as np
import pytest

from unispace.base import arrays

VALUES = np.random.default_rng(0).normal(size=(3000, 5))


@pytest.fixture(autouse=True)
def spill_everything(monkeypatch):
    monkeypatch.setattr(arrays, "SPILL_ABOVE_BYTES", 0)


@pytest.mark.parametrize("values", [VALUES, VALUES.T, VALUES[::2, 1:].astype(">f4")])
def test_values_come_back_after_their_pages_were_dropped(values):
    on_disk = arrays.spilled(values)
    assert arrays.is_spilled(on_disk[1:])
    np.testing.assert_array_equal(arrays.rows_of(on_disk, np.array([3, 1])), values[[3, 1]])
    np.testing.assert_array_equal(on_disk, values)


def test_unsaved_changes_in_a_callers_mapped_file_are_kept(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    theirs = np.load(tmp_path / "a.npy", mmap_mode="c")
    theirs[0] = 7
    arrays.rows_of(theirs, slice(2))
    assert (theirs[0] == 7).all()


def test_a_temporary_folder_that_fails_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(OSError, match=r"gone: cannot keep an embedding.*Set TMPDIR"):
        arrays.spilled(VALUES)


def test_too_many_open_files_are_told_from_a_full_folder():
    arrays.spilled(VALUES)  # finds the temporary folder
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, hard))
    try:
        with pytest.raises(OSError, match="raise the limit with `ulimit -n`"):
            arrays.spilled(VALUES)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
