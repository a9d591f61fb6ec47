"""Kills, full disks and damaged files, each with the checks of what must be left. The caller says how many."""

import json
import os
import resource
import shutil
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from random import Random
from time import monotonic, sleep

from aristotle.ir.describe import describe
from aristotle.store import reading
from aristotle.store.packing import unpacked
from tests.store.homes import (
    DATABASE,
    OLD,
    OLD_HOME,
    another_export,
    command,
    edited,
    fresh,
    models,
    rows,
    succeeds,
    vouched,
)

WRITE_SECONDS = 0.004
LONGEST_SECONDS = 900
# Forked from a process that has done the imports, so that the kills fall on the work and not on start-up.
_CHILDREN = get_context("forkserver")
_CHILDREN.set_forkserver_preload(["aristotle.app.cli.exchanging", "aristotle.app.cli.learning"])


def is_writing(home: Path, patterns: tuple[str, ...] = ("*-journal", "models/.*.part")) -> bool:
    return any(any(home.glob(pattern)) for pattern in patterns)


def killed(start: Callable[[], tuple[int, Callable[[], bool]]], home: Path, seconds: float, is_aimed: bool) -> bool:
    """Whether the kill found the process alive. `start` gives its id, and a test that it runs."""
    pid, is_alive = start()
    deadline = monotonic() + LONGEST_SECONDS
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
    killed(lambda: forked(command, home, *arguments), home, LONGEST_SECONDS, False)
    seconds, after = monotonic() - started, (rows(home), models(home))
    assert after != before
    while tally["kills"] < kills:
        is_aimed, started = tally["kills"] % 2 == 0, monotonic()
        delay = random.uniform(0, WRITE_SECONDS if is_aimed else seconds)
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


def fill(disk: Path, free_bytes: int) -> None:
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
                fill(disk, 1024 * room)
            limit = None if disk else 1024 * room + (home / DATABASE).stat().st_size * (name == "import")
            result.unlink(missing_ok=True)
            killed(lambda: forked(_cramped, home, limit, result, *commands[name]), home, LONGEST_SECONDS, False)  # noqa: B023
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
        texts = [unpacked(text, "descriptions") for (text,) in connection.execute("SELECT description FROM kernels")]
        # Damage to this only has the model trained again, and the vouched one is not what training gives.
        connection.execute("DELETE FROM checksums WHERE kind = 'migrated'")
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
