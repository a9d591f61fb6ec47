"""What is left of a data folder after kill -9, a full disk, several programs at once, and damage to its files.

python -m benchmarks.tools.durability [PART...] [--kills 50] [--device cpu]

The parts are kill-import, kill-train, kill-collect, full-disk, together, damage and flips. Half of the kills come at
a uniformly random moment. A write is too short for those to hit often, so the others come within a few
milliseconds after one starts. The full disk is a tmpfs, which only root may mount; for anyone else it is a limit on
the size of a file.
"""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from urllib.request import ProxyHandler, Request, build_opener

from aristotle.store.connection import connect
from benchmarks import script_parser
from tests.store.homes import (
    DATABASE,
    OLD,
    OLD_HOME,
    another_export,
    fresh,
    rows,
    succeeds,
    whole_kernels,
)
from tests.store.mishaps import (
    LONGEST_SECONDS,
    WRITE_SECONDS,
    damage,
    fill,
    flips,
    full_disk,
    is_writing,
    kill_import,
    kill_train,
    killed,
)


@contextmanager
def program(home: Path, *arguments: object, most_bytes: int | None = None) -> Iterator[subprocess.Popen]:
    """In a process group of its own, so that none of its workers outlives the block. It logs to `process.log`."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    with TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "aristotle", *map(str, arguments)],
            # Only the writes matter: collections must run side by side, on cores that this script loads.
            env=os.environ | {"ARISTOTLE_HOME": str(home), "ARISTOTLE_DRIFT": "10000", "ARISTOTLE_LOCKS": folder},
            stdout=log,
            stderr=log,
            start_new_session=True,
            preexec_fn=limit if most_bytes else None,
        )
        process.log = Path(log.name)
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def kill_collect(folder: Path, kills: int, device: str) -> Counter:
    """One collection, killed and resumed again and again. It only ever gains rows."""
    home, random, tally, seconds = fresh(folder / "home"), Random(0), Counter(), 5.0
    kept = rows(home)
    while tally["kills"] < kills:
        is_aimed, started = tally["kills"] % 2 == 1, monotonic()
        # A start stamps the platform at once; the next writes store pairs.
        skipped = random.randint(0, 3) if is_aimed else 0
        with program(home, "collect", "--device", device, "--budget", LONGEST_SECONDS) as process:
            for _ in range(skipped):
                _await_commit(home, process)
            delay = random.uniform(0, WRITE_SECONDS if is_aimed else seconds)
            was_alive = killed(lambda: (process.pid, lambda: process.poll() is None), home, delay, is_aimed)
            assert was_alive, process.log.read_text()
        seconds = monotonic() - started if is_aimed else seconds
        tally.update(kills=1, inside_a_write=is_writing(home))
        now = rows(home)
        assert kept <= now and whole_kernels(now), "rows were lost, or a kernel is half stored"
        kept = now
        # A journal that was never flushed is ignored and left, and would pass for a write in progress.
        (home / f"{DATABASE}-journal").unlink(missing_ok=True)
    tally["pairs_kept"] = sum(row[0] == "times" for row in kept - rows(fresh(folder / "old")))
    with program(home, "collect", "--device", device, "--budget", 60) as process:
        assert process.wait() == 0, process.log.read_text()
    assert kept <= rows(home)
    succeeds(home, "predict", 408)
    return tally


def _await_commit(home: Path, process: subprocess.Popen) -> None:
    changed = (home / DATABASE).stat().st_mtime_ns
    while process.poll() is None and ((home / DATABASE).stat().st_mtime_ns == changed or is_writing(home)):
        sleep(0.02)


@contextmanager
def small_disk(folder: Path) -> Iterator[Path | None]:
    """None if this user may not mount one."""
    disk = folder / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True).returncode:
        yield None
        return
    try:
        yield disk
    finally:
        subprocess.run(["umount", disk], check=True)


def collect_to_full_disk(folder: Path, disk: Path, device: str) -> Counter:
    home = fresh(disk / "home")
    before = rows(home)
    fill(disk, 52 * 1024)
    with program(home, "collect", "--device", device, "--budget", LONGEST_SECONDS) as process:
        assert process.wait() == 2 and f"{DATABASE}: database or disk is full" in process.log.read_text()
    after = rows(home)
    assert before <= after and whole_kernels(after)
    (disk / "ballast").unlink()
    return Counter(collect_refused=1, pairs_kept=sum(row[0] == "times" for row in after - before))


def read_only_disk(folder: Path, disk: Path) -> Counter:
    """Root ignores permissions, so only a mount shows that the old format opens whole where nothing can be written."""
    expected = rows(shutil.copytree(OLD_HOME, folder / "writable"))
    shutil.rmtree(disk / "home")
    home = shutil.copytree(OLD_HOME, disk / "home")
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    assert rows(home) == expected and f" on {OLD}" in succeeds(home, "predict", 408, "--platform", OLD)
    succeeds(home, "export", folder / "saved.aristotle")
    return Counter(rows_read_from_a_read_only_disk=len(expected))


def together(folder: Path, device: str, seconds: int) -> Counter:
    """Two collections start on an empty folder, a server answers from it throughout, and an import comes between."""
    home, tally, opener = folder / "home", Counter(), build_opener(ProxyHandler({}))
    collecting = ("collect", "--device", device, "--budget", seconds)
    with program(home, "serve", "--port", 0) as server:
        while not (found := re.search(r"http://127\.0\.0\.1:\d+", server.log.read_text())):
            assert server.poll() is None, server.log.read_text()
            sleep(0.2)

        def ask(route: str, body: dict | None = None) -> list | dict:
            request = Request(
                found[0] + route, body and json.dumps(body).encode(), {"Content-Type": "application/json"}
            )
            with opener.open(request, timeout=120) as response:
                tally["answers"] += 1
                return json.load(response)

        with (
            program(home, *collecting) as first,
            program(home, *collecting) as second,
            program(home, "import", another_export(folder)) as third,
        ):
            kept = set()
            while any(process.poll() is None for process in (first, second, third)):
                assert ask("/predict", {"maps": [408], "platform": "h100"})["verdict"] == "gain"
                ask("/platforms")
                earlier, kept = kept, rows(home)
                assert earlier <= kept and whole_kernels(kept)
                sleep(0.5)
            for process in (first, second, third):
                assert process.returncode == 0, process.log.read_text()
        own = {platform["source"]: platform for platform in ask("/platforms") if not platform["shipped"]}
        assert len(ask("/platforms")) == 5 and own["imported"]["name"] == "other"
        for name in (own["collected"]["name"], "other"):
            assert ask("/predict", {"maps": [408], "platform": name})["platform"] == name
    with connect(home / DATABASE) as connection:
        query = "SELECT count(*) FROM pairs JOIN platforms ON id = platform WHERE name = ? AND run = 1"
        (stored,) = connection.execute(query, [own["collected"]["name"]]).fetchone()
    assert stored == own["collected"]["pairs"], "the two collections used different recipes"
    return tally + Counter(pairs=stored)


def _full_disks(folder: Path, device: str) -> Counter:
    rooms = {"import": tuple(range(0, 161, 16)), "train": (0, 4, 8, 12, 64), "export": (0, 4, 16, 64)}
    with small_disk(folder) as disk:
        print(f"  on {'a full tmpfs' if disk else 'a limit of file size, as mounting was refused'}", flush=True)
        tally = full_disk(folder, disk, rooms)
        return tally + collect_to_full_disk(folder, disk, device) + read_only_disk(folder, disk) if disk else tally


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--flips", type=int, default=1000)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seconds", type=int, default=150, help="for each of the two collections")
    options = parser.parse_args()
    parts = {
        "kill-import": lambda folder: kill_import(folder, options.kills),
        "kill-train": lambda folder: kill_train(folder, options.kills),
        "kill-collect": lambda folder: kill_collect(folder, options.kills, options.device),
        "full-disk": lambda folder: _full_disks(folder, options.device),
        "together": lambda folder: together(folder, options.device, options.seconds),
        "damage": lambda folder: damage(folder, 300),
        "flips": lambda folder: flips(folder, options.flips),
    }
    for name, part in [(name, parts[name]) for name in options.parts or parts]:
        print(name, flush=True)
        with TemporaryDirectory() as folder:
            started, tally = monotonic(), part(Path(folder))
        counts = ", ".join(f"{count} {what.replace('_', ' ')}" for what, count in tally.items())
        print(f"  passed: {counts} ({monotonic() - started:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
