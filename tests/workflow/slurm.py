"""A real one-node Slurm on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

# srun inside a job does not get SLURM_CONF, so the configuration has to be in the usual place.
ETC = Path("/etc/slurm")
SETTINGS = """\
ClusterName=unispace
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
SlurmdUser=root
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ReturnToService=2
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=32000 Gres=gpu:1 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""
# Slurm hands out this GPU, and torch cannot see it.
GRES = "Name=gpu File=/dev/null\n"


def require_no_slurm(etc=ETC):
    found = [*etc.glob("slurm.conf"), *etc.glob("gres.conf"), *Path("/run/slurm/conf").glob("slurm.conf")]
    found += [name for name in ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JOB_ID") if name in os.environ]
    if found:
        raise RuntimeError(f"this machine has a Slurm configuration ({found[0]}), which the test will not touch")


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return first.getsockname()[1], second.getsockname()[1]


def _wait_for(condition, what, folder):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"{what} did not come up:\n" + "".join(log.read_text() for log in folder.glob("*.out")))
        time.sleep(0.2)


def _stop(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _node_is_idle():
    return subprocess.run(["sinfo", "--noheader", "--format=%t"], capture_output=True, text=True).stdout == "idle\n"


@contextmanager
def one_node_slurm(folder):
    require_no_slurm()
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        raise RuntimeError("this test needs root and the packages slurmctld, slurmd, slurm-client and munge")
    with ExitStack() as stack:

        def start(*command):
            log = stack.enter_context((folder / f"{command[0]}.out").open("w"))
            stack.callback(_stop, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))

        settings = SETTINGS.format(host=socket.gethostname().split(".")[0], folder=folder, ports=_free_ports())
        ETC.mkdir(exist_ok=True)
        for name, text in (("slurm.conf", settings), ("gres.conf", GRES)):
            with (ETC / name).open("x") as file:
                stack.callback((ETC / name).unlink)
                file.write(text)
        for name in ("state", "spool"):
            (folder / name).mkdir()
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        places = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "--foreground", "--force", *(f"--{key}={folder}/munge.{end}" for key, end in places.items()))
        _wait_for((folder / "munge.sock").exists, "munge", folder)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        _wait_for(_node_is_idle, "the node", folder)
        stack.callback(subprocess.run, ["scancel", "--partition=main"])
        yield
