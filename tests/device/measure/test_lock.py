import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from aristotle.device.fleet.station import Station
from aristotle.device.measure import lock
from aristotle.device.measure.devices import OpenCLDevice, slot_of
from aristotle.device.measure.lock import device_lock, lock_folder
from aristotle.device.verify.cuda import CudaBackend
from aristotle.errors import AristotleError
from tests.device.verify.test_cuda import fake_cupy

HOLD = """
from aristotle.device.measure.lock import device_lock
with device_lock("cpu", "the CPU", "collect"):
    print(flush=True)
    input()
"""
KERNEL = """// aristotle: grid=256 group=64
__kernel void pair(__global const float *a, __global float *out) {
    int x = get_global_id(0);
    out[x] = a[x] + a[x + 1];
}"""


@contextmanager
def held(tmp_path):
    """By a process with other data and temporary folders, and a mask that shuts other users out."""
    environment = os.environ | {"ARISTOTLE_HOME": str(tmp_path / "other"), "TMPDIR": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD], env=environment, umask=0o077, **pipes) as holder:
        try:
            assert holder.stdout.readline()
            yield holder
        finally:
            holder.kill()


@pytest.mark.parametrize("command", ["collect", "probe", "verify pair.cl", "profile pair.cl"])
def test_every_command_names_who_has_the_device(run, write, tmp_path, monkeypatch, command):
    write("pair.cl", KERNEL)
    monkeypatch.setenv("ARISTOTLE_WAIT", "0")
    with held(tmp_path) as holder:
        status, _, err = run(*command.split(), "--device", "cpu")
    assert status == 2 and f"in use by `aristotle collect` (process {holder.pid} of " in err


def test_a_fleet_takes_the_same_lock(tmp_path, monkeypatch, cpu_number, cpu):
    monkeypatch.setattr("aristotle.device.fleet.station.LEASE_SECONDS", 0)
    with held(tmp_path), pytest.raises(AristotleError, match="in use by `aristotle collect`"):
        Station(cpu_number, slot_of(cpu))


def test_it_waits_and_a_kill_frees_the_lock(tmp_path, monkeypatch, capsys):
    named = lock._holder
    with held(tmp_path) as holder:
        monkeypatch.setattr(lock, "_holder", lambda path: threading.Timer(0.1, holder.kill).start() or named(path))
        with device_lock("cpu", "the CPU", "probe"):
            assert holder.wait() == -9
            assert named(lock_folder() / "aristotle-cpu.lock").startswith("`aristotle probe`")
    assert "waiting up to 600 s" in capsys.readouterr().err
    assert not list(lock_folder().glob("*.holder"))


def test_other_users_can_take_the_lock_and_read_who_has_it(tmp_path, monkeypatch):
    with held(tmp_path):
        modes = {path.suffix: path.stat().st_mode & 0o777 for path in lock_folder().glob("aristotle-cpu.*")}
    assert modes == {".lock": 0o666, ".holder": 0o644}
    monkeypatch.delenv("ARISTOTLE_LOCKS")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert str(lock_folder()) == "/tmp"


def test_another_device_is_free(tmp_path):
    with held(tmp_path), device_lock("pci-0000-3b-06", "a GPU", "probe", 0):
        assert len(list(lock_folder().glob("*.holder"))) == 2


def test_a_folder_that_cannot_hold_locks_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ARISTOTLE_LOCKS", str(tmp_path / "file"))
    with pytest.raises(AristotleError, match="set ARISTOTLE_LOCKS"), device_lock("cpu", "the CPU", "probe"):
        pass


def test_opencl_and_cuda_name_one_gpu_alike(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy(devices=1))
    cuda = CudaBackend(None)
    address = {"pci_domain_id_nv": 0, "pci_bus_id_nv": 0x3B, "pci_slot_id_nv": 6}
    handle = SimpleNamespace(extensions="cl_nv_device_attribute_query", **address)
    assert slot_of(OpenCLDevice(cuda.device, handle)) == cuda.slot == "pci-0000-3b-06"
