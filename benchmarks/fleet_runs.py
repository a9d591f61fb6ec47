"""What collecting through Dask costs against a plain `collect`, and what is stored when processes are killed.

python benchmarks/fleet_runs.py [cost] [kills]

Both start a real cluster on loopback. `cost` has each way measure the same kernels from the same stored recipe,
in turn, with PoCL's cache off, for about as long as `--quick` measures. Its time is the whole command's,
up to training.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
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
        "SELECT key, run, stage, samples_us FROM pairs JOIN kernels ON id = kernel WHERE run > 0 ORDER BY pairs.rowid"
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


def cost(folder: Path, cluster: Cluster, kernels: int = 90, rounds: int = 2) -> None:
    cluster.add_worker(POCL_KERNEL_CACHE="0")
    os.environ["POCL_KERNEL_CACHE"] = "0"
    seconds: dict[str, list[float]] = {"plain": [], "fleet": []}
    for number, way in enumerate(["plain", "fleet", "fleet", "plain"] * (rounds // 2)):
        home = shutil.copytree(folder / "tuned", folder / f"cost{number}")
        seconds[way].append(finish(home, kernels, cluster if way == "fleet" else None))
        print(f"{way}: {len(stored(home))} pairs in {seconds[way][-1]:.1f} s", flush=True)
    del os.environ["POCL_KERNEL_CACHE"]
    print(f"The fleet takes {sum(seconds['fleet']) / sum(seconds['plain']):.3f} times as long.")


def kills(folder: Path, cluster: Cluster, kernels: int = 30) -> None:
    """The workers all see this machine's one CPU, so one has it and the others stand by."""
    plain, home = (shutil.copytree(folder / "tuned", folder / name) for name in ("plain", "kills"))
    finish(plain, kernels, None)
    expected = sorted(row[:3] for row in stored(plain))
    for _ in range(3):
        cluster.add_worker()
    with collecting(home, kernels, cluster):
        wait_for(lambda: len(stored(home)) >= len(expected) // 5)
        worker_at_work(cluster).kill()
        wait_for(lambda: len(stored(home)) >= 3 * len(expected) // 5)
    before = stored(home)
    finish(home, kernels, cluster)
    after = stored(home)
    print(f"A worker was killed, and then the client at {len(before)} pairs. A new client ended with {len(after)}.")
    print("The same pairs as a plain collect, each once:", sorted(row[:3] for row in after) == expected)
    print("Those from before are unchanged:", after[: len(before)] == before)


def worker_at_work(cluster: Cluster) -> "subprocess.Popen[bytes]":
    import psutil

    def has_station(worker: "subprocess.Popen[bytes]") -> bool:
        return worker.poll() is None and any(child.children() for child in psutil.Process(worker.pid).children())

    return next(filter(has_station, cluster.workers))


def main(*parts: str) -> None:
    with TemporaryDirectory() as name:
        finish(Path(name, "tuned"), 0, None)
        for part in parts or ("cost", "kills"):
            with TemporaryDirectory() as own, ExitStack() as stack:
                {"cost": cost, "kills": kills}[part](Path(name), Cluster(Path(own), stack))


if __name__ == "__main__":
    main(*sys.argv[1:])
