"""What is left of a data folder after kill -9, a full disk, several programs at once, and damage to its files.

python benchmarks/durability.py [PART...] [--kills 50] [--device cpu]

The parts are kill-import, kill-train, kill-collect, full-disk, together, damage and flips. Half of the kills come at
a uniformly random moment. A write is too short for those to hit often, so the others come within a few
milliseconds after one starts. The full disk is a tmpfs, which only root may mount; for anyone else it is a limit on
the size of a file.
"""

import json
import logging
import os
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from io import StringIO
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from urllib.request import ProxyHandler, Request, build_opener

from aristotle.advisor.prediction import platforms
from aristotle.app.cli.main import main as aristotle
from aristotle.costmodel.model.storage import Provenance, load_model, save_model
from aristotle.ir.describe import describe
from aristotle.store import reading
from aristotle.store.checksums import seal_all
from aristotle.store.connection import connect, refuse_damaged
from aristotle.store.schema import TABLES

# With a real collection's first 91 pairs, in format 2, so that the first write also migrates it.
OLD_HOME = Path(__file__).parents[1] / "tests" / "released" / "6d194a4" / "home"
OLD = "old-xeon"
DATABASE = "measurements.sqlite"
_WRITE_SECONDS = 0.004
_LONGEST_SECONDS = 900
# Forked from a process that has done the imports, so that the kills fall on the work and not on start-up.
_CHILDREN = get_context("forkserver")
_CHILDREN.set_forkserver_preload(["aristotle.app.cli.exchanging", "aristotle.app.cli.learning"])


def command(home: Path, *arguments: object) -> tuple[int, str, str]:
    """Runs it in this process, which first forgets what it has loaded."""
    platforms._stored_when.cache_clear()
    earlier, out, err = os.environ.get("ARISTOTLE_HOME"), StringIO(), StringIO()
    os.environ["ARISTOTLE_HOME"] = str(home)
    logging.getLogger("aristotle").addHandler(handler := logging.StreamHandler(err))
    try:
        with redirect_stdout(out), redirect_stderr(err):
            return aristotle(list(map(str, arguments))), out.getvalue(), err.getvalue()
    finally:
        os.environ["ARISTOTLE_HOME"] = earlier or ""
        logging.getLogger("aristotle").removeHandler(handler)


def succeeds(home: Path, *arguments: object) -> str:
    status, out, err = command(home, *arguments)
    assert status == 0, f"{arguments}: {err}"
    return out


def rows(home: Path) -> set[tuple]:
    """Every row, after the checks of a sound file. Aristotle opens it first, as it would after a crash."""
    succeeds(home, "platforms")
    if not (home / DATABASE).exists():
        return set()
    with connect(home / DATABASE) as connection:
        connection.execute("BEGIN")
        refuse_damaged(connection)
        found = [(table, *row) for table in TABLES for row in connection.execute(f"SELECT * FROM {table}")]
    assert len(set(found)) == len(found), "a row is stored twice"
    return {tuple(cell for cell in row if not re.fullmatch(r"\d{4}-\d\d-\d\dT.*|", str(cell))) for row in found}


def models(home: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in home.glob("models/*.npz")}


def fresh(home: Path) -> Path:
    """The released folder with its collected platform alone, which is made the default."""
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(OLD_HOME, home)
    with connect(home / DATABASE) as connection, connection:
        for table in ("outside_pairs", "origins", "probes"):
            connection.execute(f"DELETE FROM {table}")
        connection.execute("DELETE FROM platforms WHERE name != ?", (OLD,))
    return vouched(home)


def vouched(home: Path, name: str = OLD) -> Path:
    """Marks a model as current and good, which spares training it."""
    with connect(home / DATABASE) as connection:
        stored = reading.stored_platform(connection, name)
        provenance = Provenance(reading.fingerprint(connection, stored.id, stored.current), True)
    path = home / "models" / f"{name}.npz"
    save_model(load_model(stored.current, path)._replace(provenance=provenance), stored.current, path)
    return home


@contextmanager
def edited(home: Path) -> Iterator[sqlite3.Connection]:
    """For changes in plain SQL, which then get their checksums."""
    with connect(home / DATABASE, create=True) as connection, connection:
        yield connection
        seal_all(connection)


def another_export(folder: Path) -> Path:
    """Of the old folder's pairs, as if from a machine with another driver."""
    home, path = fresh(folder / "elsewhere"), folder / "elsewhere.aristotle"
    with edited(home) as connection:
        connection.execute("UPDATE platforms SET name = 'other', facts = json_set(facts, '$.driver', '6')")
    succeeds(home, "export", path, "--platform", "other")
    return path


def is_writing(home: Path, patterns: tuple[str, ...] = ("*-journal", "models/.*.part")) -> bool:
    return any(any(home.glob(pattern)) for pattern in patterns)


def killed(start: Callable[[], tuple[int, Callable[[], bool]]], home: Path, seconds: float, is_aimed: bool) -> bool:
    """Whether the kill found the process alive. `start` gives its id, and a test that it runs."""
    pid, is_alive = start()
    deadline = monotonic() + _LONGEST_SECONDS
    while is_aimed and is_alive() and not is_writing(home) and monotonic() < deadline:
        sleep(0.0003)
    deadline = monotonic() + seconds
    while is_alive() and (left := deadline - monotonic()) > 0:
        sleep(min(left, 0.02))
    if was_alive := is_alive():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    while is_alive():
        sleep(0.005)
    return was_alive


def forked(target: Callable, *arguments: object) -> tuple[int, Callable[[], bool]]:
    child = _CHILDREN.Process(target=target, args=arguments)
    child.start()
    return child.pid, child.is_alive


def kill_repeatedly(folder: Path, kills: int, *arguments: object) -> Counter:
    """The rows and each model are afterwards those from before or those of a whole run, and it can be run again."""
    home, random, tally = folder / "home", Random(0), Counter()
    before = rows(fresh(home)), models(home)
    started = monotonic()
    killed(lambda: forked(command, home, *arguments), home, _LONGEST_SECONDS, False)
    seconds, after = monotonic() - started, (rows(home), models(home))
    assert after != before
    while tally["kills"] < kills:
        is_aimed, started = tally["kills"] % 2 == 0, monotonic()
        delay = random.uniform(0, _WRITE_SECONDS if is_aimed else seconds)
        if not killed(lambda: forked(command, home, *arguments), fresh(home), delay, is_aimed):
            seconds = min(seconds, monotonic() - started)
            continue
        tally.update(kills=1, inside_a_write=is_writing(home))
        assert rows(home) in (before[0], after[0]), "the rows are neither the old nor the new ones"
        assert before[1].keys() <= models(home).keys()
        assert all(model in (before[1].get(name), after[1][name]) for name, model in models(home).items())
        succeeds(home, "predict", 408, "--platform", OLD)
    succeeds(home, *arguments)
    assert (rows(home), models(home)) == after
    return tally


def kill_import(folder: Path, kills: int) -> Counter:
    return kill_repeatedly(folder, kills, "import", another_export(folder))


def kill_train(folder: Path, kills: int) -> Counter:
    return kill_repeatedly(folder, kills, "train")


@contextmanager
def program(home: Path, *arguments: object, most_bytes: int | None = None) -> Iterator[subprocess.Popen]:
    """In a process group of its own, so that none of its workers outlives the block. It logs to `process.log`."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    with TemporaryDirectory() as folder, (Path(folder) / "log").open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "aristotle", *map(str, arguments)],
            env=os.environ | {"ARISTOTLE_HOME": str(home)},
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


def whole_kernels(found: set[tuple]) -> bool:
    """A kernel is stored in one transaction with its pairs or failures."""
    used = {row[2] for row in found if row[0] in ("pairs", "failures")}
    return used == {row[1] for row in found if row[0] == "kernels"}


def kill_collect(folder: Path, kills: int, device: str) -> Counter:
    """One collection, killed and resumed again and again. It only ever gains rows."""
    home, random, tally, seconds = fresh(folder / "home"), Random(0), Counter(), 5.0
    kept = rows(home)
    while tally["kills"] < kills:
        is_aimed, started = tally["kills"] % 2 == 1, monotonic()
        # A start stamps the platform at once; the next writes store pairs.
        skipped = random.randint(0, 3) if is_aimed else 0
        with program(home, "collect", "--device", device, "--budget", _LONGEST_SECONDS) as process:
            for _ in range(skipped):
                _await_commit(home, process)
            delay = random.uniform(0, _WRITE_SECONDS if is_aimed else seconds)
            was_alive = killed(lambda: (process.pid, lambda: process.poll() is None), home, delay, is_aimed)
            assert was_alive, process.log.read_text()
        seconds = monotonic() - started if is_aimed else seconds
        tally.update(kills=1, inside_a_write=is_writing(home))
        now = rows(home)
        assert kept <= now and whole_kernels(now), "rows were lost, or a kernel is half stored"
        kept = now
        # A journal that was never flushed is ignored and left, and would pass for a write in progress.
        (home / f"{DATABASE}-journal").unlink(missing_ok=True)
    tally["pairs_kept"] = sum(row[0] == "pairs" for row in kept - rows(fresh(folder / "old")))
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


def _fill(disk: Path, free_bytes: int) -> None:
    (disk / "ballast").write_bytes(bytes(max(0, shutil.disk_usage(disk).free - free_bytes)))


def _cramped(home: Path, most_bytes: int | None, result: Path, *arguments: object) -> None:
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limits[0] if most_bytes is None else most_bytes, limits[1]))
    outcome = command(home, *arguments)
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    result.write_text(json.dumps(outcome))


def full_disk(folder: Path, disk: Path | None, rooms_kib: dict[str, tuple[int, ...]]) -> Counter:
    """With each room left, a command ends whole or is refused by a file's name; given space, it then ends whole."""
    home, result, tally = (disk or folder) / "home", folder / "result.json", Counter()
    target = home / "earlier.aristotle"
    commands = {
        "import": ("import", another_export(folder)),
        "train": ("train",),
        "export": ("export", target, "--force"),
    }

    def state() -> tuple:
        return rows(home), models(home), target.read_bytes()

    for name, rooms in rooms_kib.items():
        (fresh(home) / target.name).write_bytes(b"an earlier export")
        before = state()
        succeeds(home, *commands[name])
        after = state()
        for room in rooms:
            (fresh(home) / target.name).write_bytes(before[2])
            if disk:
                _fill(disk, 1024 * room)
            limit = None if disk else 1024 * room + (home / DATABASE).stat().st_size * (name == "import")
            result.unlink(missing_ok=True)
            killed(lambda: forked(_cramped, home, limit, result, *commands[name]), home, _LONGEST_SECONDS, False)  # noqa: B023
            status, _, err = json.loads(result.read_text())
            assert state() == after if status == 0 else status == 2 and str(home) in err, err
            assert all(now in both for now, *both in zip(state(), before, after, strict=True))
            assert not is_writing(home, ("**/.*.part",))
            succeeds(home, "predict", 408, "--platform", OLD)
            tally["refused" if status else "fitted"] += 1
            if disk:
                (disk / "ballast").unlink()
        succeeds(home, *commands[name])
        assert state() == after
    return tally


def collect_to_full_disk(folder: Path, disk: Path, device: str) -> Counter:
    home = fresh(disk / "home")
    before = rows(home)
    _fill(disk, 52 * 1024)
    with program(home, "collect", "--device", device, "--budget", _LONGEST_SECONDS) as process:
        assert process.wait() == 2 and f"{DATABASE}: database or disk is full" in process.log.read_text()
    after = rows(home)
    assert before <= after and whole_kernels(after)
    (disk / "ballast").unlink()
    return Counter(collect_refused=1, pairs_kept=sum(row[0] == "pairs" for row in after - before))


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


def _spoiled(content: bytes, random: Random) -> bytes:
    start = random.randrange(1, len(content))
    length = min(random.choice((1, 1, 64, 4096)), len(content) - start)
    spoil = random.choice((random.randbytes, bytes, None))
    return content[:start] + spoil(length) + content[start + length :] if spoil else content[:start]


def damage(folder: Path, trials: int) -> Counter:
    """Cut short, zeroed or overwritten in part. A file is left as it is, and a message names it or nothing changes."""
    home, random, tally = folder / "home", Random(0), Counter()
    export, again = another_export(folder), folder / "again.aristotle"
    modelled = ("predict", 410, "--grid", "999,999")
    uses = {
        home / DATABASE: [("predict", 408), modelled, ("table", "--platform", OLD), ("export", again)],
        home / "models" / f"{OLD}.npz": [modelled],
        export: [("import", export)],
    }
    for path, commands in uses.items():
        with edited(fresh(home)):
            pass
        succeeds(home, "export", again)
        reference = [succeeds(home, *arguments) for arguments in commands], again.read_bytes()
        sound = path.read_bytes()
        for _ in range(trials):
            with edited(fresh(home)):
                pass
            path.write_bytes(spoiled := _spoiled(sound, random))
            outcomes = [command(home, *arguments) for arguments in commands]
            assert path.read_bytes() == spoiled, f"{path} was changed"
            is_named = any(str(path) in err for *_, err in outcomes)
            assert is_named or ([out for _, out, _ in outcomes], again.read_bytes()) == reference
            tally[f"{path.suffix[1:]}_{'noticed' if is_named else 'harmless'}"] += 1
    return tally


def flips(folder: Path, trials: int) -> Counter:
    """One random bit of a database with every kind of record. Each command is judged on its own."""
    sound, home, random, tally = folder / "sound", folder / "home", Random(0), Counter()
    with edited(shutil.copytree(OLD_HOME, sound)) as connection:
        texts = [text for (text,) in connection.execute("SELECT description FROM kernels")]
        names = reading.platform_names(connection)
    vouched(sound)
    commands = [("predict", 408), ("predict", 408, "--platform", "example"), ("predict", 108, "--platform", "old")]
    commands += [("table", "--platform", OLD), *(("probe", "--platform", name) for name in names if "pthread" in name)]
    commands += [("export", folder / f"{name}.aristotle", "--platform", name) for name in names]
    for number, text in enumerate(texts):
        (path := folder / f"{number}.json").write_text(json.dumps(describe(reading.stored_kernel(text))))
        commands.append(("predict", path, "--platform", OLD))

    def results(content: bytes) -> list[tuple[object, str]]:
        shutil.rmtree(home, ignore_errors=True)
        (shutil.copytree(sound, home) / DATABASE).write_bytes(content)
        found = []
        for arguments in commands:
            status, out, err = command(home, *arguments, "--format", "json")
            found.append(((status, out, arguments[0] == "export" and arguments[1].read_bytes()), err))
        return found

    content = (sound / DATABASE).read_bytes()
    reference, all_rows = results(content), rows(home)
    assert all(status == 0 and not err for (status, *_), err in reference)
    for _ in range(trials):
        place, bit = divmod(random.randrange(8 * len(content)), 8)
        found = results(content[:place] + bytes([content[place] ^ 1 << bit]) + content[place + 1 :])
        changed = [(new, err) for (new, err), (old, _) in zip(found, reference, strict=True) if new != old]
        if any(str(home / DATABASE) not in err for _, err in changed):
            print(f"  unnoticed: bit {bit} of byte {place}", flush=True)
            tally["unnoticed"] += 1
        elif not changed:
            tally["harmless"] += 1
        elif command(home, "repair")[0] == 0:
            kept = rows(home)
            assert kept <= all_rows
            tally["noticed_and_repaired" + ("" if len(kept) > 0.9 * len(all_rows) else "_without_a_platform")] += 1
        else:
            tally["noticed_in_the_header_or_schema"] += 1
    assert not tally["unnoticed"], tally
    return tally


def _full_disks(folder: Path, device: str) -> Counter:
    rooms = {"import": tuple(range(0, 161, 16)), "train": (0, 4, 8, 12, 64), "export": (0, 4, 16, 64)}
    with small_disk(folder) as disk:
        print(f"  on {'a full tmpfs' if disk else 'a limit of file size, as mounting was refused'}", flush=True)
        tally = full_disk(folder, disk, rooms)
        return tally + collect_to_full_disk(folder, disk, device) + read_only_disk(folder, disk) if disk else tally


def main() -> None:
    parser = ArgumentParser(description=__doc__)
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
