"""Data folders for tests: the released one, commands run in it, and what it holds afterwards."""

import logging
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from aristotle.advisor.prediction import platforms
from aristotle.app.cli.main import main as aristotle
from aristotle.costmodel.model.features import staging_inputs
from aristotle.costmodel.model.storage import Provenance, load_model, save_model
from aristotle.store import reading
from aristotle.store.checksums import LAYOUTS, seal_all
from aristotle.store.connection import connect, refuse_damaged, scratch_copy
from aristotle.store.places import shipped_places
from tests import ROOT

# With a real collection's first 91 pairs, in format 2, so that the first write also migrates it.
OLD_HOME = ROOT / "tests" / "released" / "6d194a4" / "home"
# The same folder after the commit of that name trained on it, which gave it format 3.
FORMAT_3_HOME = ROOT / "tests" / "released" / "77d2958" / "home"
OLD = "old-xeon"
DATABASE = "measurements.sqlite"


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
    """Every row in today's format, after the checks of a sound file. Aristotle opens it first, as after a crash."""
    succeeds(home, "platforms")
    if not (home / DATABASE).exists():
        return set()
    # With its steps, since a repair numbers them anew.
    queries = {table: f"SELECT * FROM {table}" for table in ("kernels", *LAYOUTS)}
    queries["times"] = f"SELECT {LAYOUTS['times'].columns} FROM {LAYOUTS['times'].joins}"
    with scratch_copy(home / DATABASE) as connection:
        refuse_damaged(connection)
        found = [(table, *row) for table, query in queries.items() for row in connection.execute(query)]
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
    """Gives a CPU the shipped one's model, marked as current and good, which spares training it."""
    with connect(home / DATABASE) as connection:
        stored = reading.stored_platform(connection, name)
        provenance = Provenance(reading.fingerprint(connection, stored.id, stored.current), True)
    shipped = next(place.model for place in shipped_places() if place.platform.device.kind == "cpu")
    inputs = staging_inputs(stored.current)
    save_model(load_model(inputs, shipped)._replace(provenance=provenance), inputs, home / "models" / f"{name}.npz")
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


def whole_kernels(found: set[tuple]) -> bool:
    """A kernel is stored in one transaction with its times or failures."""
    used = {row[2] for row in found if row[0] in ("times", "failures")}
    return used == {row[1] for row in found if row[0] == "kernels"}
