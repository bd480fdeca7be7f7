import os

import numpy as np
import pytest

from unispace import InputError
from unispace.datasets.samples import Samples
from unispace.experiment import source_checksums
from unispace.experiment.source_checksums import source_checksum
from unispace.io.files import checksum


def test_large_data_is_read_once_until_it_changes(tmp_path, monkeypatch):
    read, folder = [], tmp_path / "images"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source_checksums, "REMEMBER_ABOVE_BYTES", 3)
    monkeypatch.setattr(source_checksums, "checksum", lambda path: read.append(path) or checksum(path))
    monkeypatch.setattr(source_checksums, "SETTLED_AFTER_SECONDS", -1)
    folder.mkdir()
    (folder / "a").write_text("first")
    os.utime(folder / "a", (0, 0))
    assert source_checksum(folder) == source_checksum(folder) == checksum(folder)
    assert read == [folder]
    (folder / "a").write_text("other")
    assert source_checksum(folder) == checksum(folder)
    (folder / "a").rename(folder / "b")
    assert source_checksum(folder) == checksum(folder)
    for record in tmp_path.glob(".snakemake/unispace/checksums/*"):
        record.write_text("")
    assert source_checksum(folder) == checksum(folder)


def test_a_file_that_could_change_again_within_one_tick_of_the_clock_is_not_remembered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source_checksums, "REMEMBER_ABOVE_BYTES", 3)
    monkeypatch.setattr(source_checksums, "SETTLED_AFTER_SECONDS", 3600)
    (tmp_path / "a").write_text("first")
    assert source_checksum(tmp_path / "a") == checksum(tmp_path / "a")
    assert not (tmp_path / ".snakemake").exists()


def test_prepared_data_that_was_read_differently_is_refused(tmp_path):
    samples = Samples(np.eye(3), np.arange(3), 3)
    samples.save(tmp_path / "data.npz")
    source_checksums.require_read_as_stored(samples, tmp_path / "data.npz")
    with pytest.raises(InputError, match="read your data differently"):
        source_checksums.require_read_as_stored(Samples(np.eye(3)[:, 1:], np.arange(3), 3), tmp_path / "data.npz")
