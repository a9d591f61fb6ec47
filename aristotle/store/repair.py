"""`aristotle repair`: a new database from the sound records of a damaged one."""

from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from sqlite3 import Connection, Row
from tempfile import TemporaryDirectory
from typing import NamedTuple

from aristotle.errors import AristotleError
from aristotle.outputs import write_whole
from aristotle.store import checksums, earlier
from aristotle.store.activity import is_collecting
from aristotle.store.checksums import DamagedError, Kind, Record, noticing_damage
from aristotle.store.connection import connect, refuse_damaged
from aristotle.store.schema import fill


class Repair(NamedTuple):
    kept_pairs: int
    lost: list[str]
    damaged_copy: Path


def repair(path: Path) -> Repair | None:
    """None if nothing is damaged. The damaged file is kept beside the new one."""
    with connect(path) as connection:
        with suppress(DamagedError), noticing_damage():
            refuse_damaged(connection)
            return None
        if is_collecting():
            raise AristotleError(f"`aristotle collect` is writing to {path}; stop it, then repair")
        rows, lost = _salvaged(connection)
    with TemporaryDirectory() as folder:
        with connect(Path(folder, path.name), create=True) as fresh, fresh:
            fill(fresh, rows)
        content = Path(folder, path.name).read_bytes()
    copies = (path.with_name(f"{path.stem}.damaged-{number}{path.suffix}") for number in count(1))
    copy = next(copy for copy in copies if not copy.exists())
    write_whole(copy, path.read_bytes())
    write_whole(path, content)
    return Repair(len(rows["times"]) + len(rows["outside_pairs"]), lost, copy)


def _salvaged(connection: Connection) -> tuple[dict[Kind, list[Row]], list[str]]:
    """Each table's rows, and a description of each record that is lost."""
    platforms, damaged = checksums.read_all(connection, "platforms")
    sound: dict[Kind, list[Row]] = {"platforms": platforms}
    for kind in list(checksums.LAYOUTS)[1:]:
        found = [checksums.read_all(connection, kind, platform["id"]) for platform in platforms]
        sound[kind] = [row for rows, _ in found for row in rows]
        damaged += [record for _, records in found for record in records]
    recovered = _with_indexed_steps(connection, [record for record in damaged if record.kind == "times"])
    sound["times"] = sorted(chain(sound["times"], *recovered.values()), key=lambda row: row["position"])
    return sound, [checksums.describe(connection, record) for record in damaged if record not in recovered]


def _with_indexed_steps(connection: Connection, damaged: list[Record]) -> dict[Record, list[Row]]:
    """Those that are sound by the index's copy of the step lists. Thousands of kernels can share one damaged list."""
    recovered: dict[Record, list[Row]] = {}
    if earlier.format_of(connection) <= earlier.LAST_FORMAT:
        return recovered
    # It hides the file's own table from this connection, and writes nothing to the file.
    connection.execute("CREATE TEMP TABLE step_lists (id INTEGER PRIMARY KEY, steps TEXT)")
    with suppress(DamagedError), noticing_damage(), connection:
        copy = "SELECT id, steps FROM main.step_lists INDEXED BY step_lists_by_steps ORDER BY steps"
        connection.execute(f"INSERT OR IGNORE INTO temp.step_lists {copy}")
    for record in damaged:
        with suppress(DamagedError):
            recovered[record] = checksums.read(connection, record)
    return recovered
