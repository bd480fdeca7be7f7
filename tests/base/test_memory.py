import pytest

from unispace import InputError
from unispace.base import limits as memory


def pretend_cgroups(monkeypatch, folder, own, limits):
    (folder / "own").write_text(own)
    for name, limit in limits.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{limit}\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", folder / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", folder)


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/\n", {"memory.max": 2000}),
        ("0::/slurm/job/task\n", {"slurm/job/task/memory.max": "max", "slurm/job/memory.max": 2000}),
        ("0::/slurm/job\n", {"slurm/job/memory.max": 2000, "slurm/memory.max": 9000, "slurm/other/memory.max": 1}),
        ("5:cpu,cpuacct:/\n4:memory:/slurm/job/task\n0::/\n", {"memory/slurm/job/memory.limit_in_bytes": 2000}),
        ("4:memory:/docker/seen/only/by/the/host\n", {"memory/memory.limit_in_bytes": 2000}),
        ("", {"memory.max": 2000}),
    ],
)
def test_the_tightest_limit_on_the_way_from_the_own_cgroup_to_the_root_holds(monkeypatch, tmp_path, own, limits):
    pretend_cgroups(monkeypatch, tmp_path, own, limits)
    memory.require_memory(2000, "this", "Do less.")
    with pytest.raises(InputError, match=r"this needs about .* Do less"):
        memory.require_memory(2001, "this", "Do less.")
