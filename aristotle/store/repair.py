"""`aristotle repair`: a new database from the sound records of a damaged one."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from sqlite3 import Connection, DatabaseError, Row
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from aristotle.errors import AristotleError
from aristotle.outputs import write_whole
from aristotle.store import checksums
from aristotle.store.activity import is_collecting
from aristotle.store.connection import connect, refuse_damaged
from aristotle.store.schema import fill


class Repair(NamedTuple):
    kept_pairs: int
    lost: list[str]
    damaged_copy: Path


def repair(path: Path) -> Repair | None:
    """None if nothing is damaged. The damaged file is kept beside the new one."""
    with connect(path) as connection:
        with suppress(checksums.DamagedError, DatabaseError):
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
    return Repair(len(rows["pairs"]) + len(rows["outside_pairs"]), lost, copy)


def _salvaged(connection: Connection) -> tuple[dict[str, list[Any]], list[str]]:
    """Each table's rows, and a description of each record that is lost."""
    platforms, damaged = checksums.read_all(connection, "platforms")
    sound: dict[str, list[Row]] = {"platforms": platforms}
    for kind in list(checksums.LAYOUTS)[1:]:
        found = [checksums.read_all(connection, kind, platform["id"]) for platform in platforms]
        sound[kind] = [row for rows, _ in found for row in rows]
        damaged += [record for _, records in found for record in records]
    kernels = {(row["kernel"], row["key"], row["description"]) for row in (*sound["pairs"], *sound["failures"])}
    tables = {"kernels": sorted(kernels)} | {kind: [row[1:] for row in rows] for kind, rows in sound.items()}
    return tables, [checksums.describe(connection, record) for record in damaged]
