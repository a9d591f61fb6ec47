"""What runs inside a Dask worker: starting stations and passing their messages on. It never touches OpenCL."""

import asyncio
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

_SURVEY_SECONDS = 120
_stations: dict[str, "subprocess.Popen[bytes]"] = {}


def fingerprint() -> str:
    """Of the code and templates. Pairs made by other code would be stored as if this one had made them."""
    package, templates = Path(__file__).parents[2], Path(str(files("aristotle.kernels")))
    stages = ("ir", "transform/plan", "codegen/generate", "device/measure", "device/fleet")
    paths = [path for stage in stages for path in sorted((package / stage).glob("*.py"))]
    paths += [templates / name for name in ("prelude.cl", "harness.cl", "probes.cl")]
    return sha256("".join(path.read_text(encoding="utf-8") for path in paths).encode()).hexdigest()


def host_name() -> str:
    return socket.gethostname()


async def survey(wanted: str) -> tuple[str, str, bytes]:
    """The host, the code's fingerprint, and the pickled devices."""
    command = [sys.executable, "-P", "-m", "aristotle.device.fleet.survey", wanted]
    devices = await asyncio.to_thread(lambda: subprocess.check_output(command, timeout=_SURVEY_SECONDS))
    return host_name(), fingerprint(), devices


async def open_station(name: str, number: int, slot: str) -> None:
    for ended in [other for other, process in _stations.items() if process.poll() is not None]:
        await close_station(ended)
    command = [sys.executable, "-P", "-m", "aristotle.device.fleet.station", str(number), slot]
    _stations[name] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


async def ask_station(name: str, request: bytes) -> bytes | None:
    """None if the station has ended."""

    def ask() -> bytes | None:
        process = _stations.get(name)
        if process and process.stdin and process.stdout:
            with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
                process.stdin.write(request)
                process.stdin.flush()
                return bytes(pickle.load(process.stdout))
        return None

    # A thread of its own: a worker's shared ones are fewer than a large host's devices.
    with ThreadPoolExecutor(1) as thread:
        return await asyncio.get_running_loop().run_in_executor(thread, ask)


async def close_station(name: str) -> None:
    if process := _stations.pop(name, None):
        process.kill()
        with suppress(OSError, ValueError):
            await asyncio.to_thread(process.communicate)
