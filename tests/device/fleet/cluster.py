"""A real Dask cluster on loopback, and collections that run with or without it."""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from time import monotonic, sleep
from typing import Any

COLLECT = """
import sys
from aristotle.device.collect.collection import Budget, collect
from aristotle.device.measure.devices import choose_device
effort = Budget(3600, int(sys.argv[1]))
if sys.argv[2:]:
    from aristotle.device.fleet.client import collect_on_fleet
    collect_on_fleet(sys.argv[2], "cpu", effort, 0)
else:
    collect(choose_device("cpu"), effort, 0)
"""


class Cluster:
    """A scheduler and workers as `dask` starts them. Nothing restarts a killed worker."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self.stack = folder, stack
        self.file = folder / "scheduler.json"
        self.workers: list[subprocess.Popen[bytes]] = []
        self._dask("scheduler", "--port", "0")
        wait_for(self.file.exists)

    def add_worker(self, *options: str, **variables: str) -> None:
        self.workers.append(self._dask("worker", "--no-nanny", "--nthreads", "1", *options, **variables))

    def _dask(self, *arguments: str, **variables: str) -> "subprocess.Popen[bytes]":
        shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *shared, "--scheduler-file", self.file]
        environment = os.environ | {"TMPDIR": str(self.folder)} | variables
        return self.stack.enter_context(running(command, env=environment, stderr=subprocess.DEVNULL))


@contextmanager
def running(command: list[Any], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def collecting(home: Path, kernels: int, cluster: Cluster | None) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-c", COLLECT, str(kernels), *([cluster.file] if cluster else [])]
    environment = os.environ | {"ARISTOTLE_HOME": str(home)}
    home.mkdir(exist_ok=True)
    with (home / "log").open("ab") as log, running(command, env=environment, stderr=log) as client:
        yield client


def wait_for(condition: Callable[[], Any], seconds: float = 900) -> None:
    deadline = monotonic() + seconds
    while not condition():
        if monotonic() > deadline:
            raise TimeoutError
        sleep(0.1)


def stored(home: Path) -> list[tuple[Any, ...]]:
    """Each pair after tuning: its kernel, run and arrays, and then its samples."""
    query = (
        "SELECT key, run, json_extract(steps, '$[0].arrays'), samples_us FROM times JOIN kernels ON kernels.id = kernel"
        " JOIN step_lists ON step_lists.id = step_list WHERE run > 0 ORDER BY times.rowid"
    )
    try:
        with closing(sqlite3.connect(f"file:{home}/measurements.sqlite?mode=rw", uri=True)) as connection:
            return connection.execute(query).fetchall()
    except sqlite3.OperationalError:
        return []


def finish(home: Path, kernels: int, cluster: Cluster | None) -> float:
    start = monotonic()
    with collecting(home, kernels, cluster) as client:
        if client.wait():
            sys.exit((home / "log").read_text())
    return monotonic() - start


def worker_at_work(cluster: Cluster) -> "subprocess.Popen[bytes]":
    import psutil

    def has_station(worker: "subprocess.Popen[bytes]") -> bool:
        return worker.poll() is None and any(child.children() for child in psutil.Process(worker.pid).children())

    return next(filter(has_station, cluster.workers))
