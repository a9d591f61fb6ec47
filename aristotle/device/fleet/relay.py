"""What runs inside a Dask worker: starting stations and passing their messages on. It never touches OpenCL."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from aristotle.children import Child, ChildEnded

_SURVEY_SECONDS = 120
_stations: dict[str, Child] = {}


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
    child = Child("aristotle.device.fleet.survey:report", wanted)
    try:
        return host_name(), fingerprint(), await asyncio.to_thread(child.receive, _SURVEY_SECONDS)
    finally:
        await asyncio.to_thread(child.stop)


async def open_station(name: str, number: int, slot: str) -> None:
    for ended in [other for other, child in _stations.items() if child.process.poll() is not None]:
        await close_station(ended)
    _stations[name] = Child("aristotle.device.fleet.station:serve", number, slot)


async def ask_station(name: str, request: bytes) -> bytes | None:
    """None if the station has ended."""

    def ask() -> bytes | None:
        with suppress(KeyError, ChildEnded, OSError, ValueError):  # the last two if it is closed meanwhile
            _stations[name].send(request)
            return bytes(_stations[name].receive())
        return None

    # A thread of its own: a worker's shared ones are fewer than a large host's devices.
    with ThreadPoolExecutor(1) as thread:
        return await asyncio.get_running_loop().run_in_executor(thread, ask)


async def close_station(name: str) -> None:
    if child := _stations.pop(name, None):
        await asyncio.to_thread(child.stop)
