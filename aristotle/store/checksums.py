"""Reading rows only after their checksum agrees, since SQLite itself keeps none.

A *record* is the rows of one table that are read together, such as one kernel's pairs on one platform. Checksums
have a table of their own, so a record that a damaged index hides is noticed as surely as one that changed.
"""

import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any, Literal, NamedTuple
from zlib import crc32

from aristotle.errors import AristotleError, quoted
from aristotle.store import format2

Kind = Literal["platforms", "recipes", "pairs", "failures", "probes", "origins", "outside_pairs"]


class _Layout(NamedTuple):
    tables: str
    columns: str
    platform: str = "platform"
    name: str = "''"  # tells one platform's records apart
    named: str = ""  # what that name is of


LAYOUTS: dict[Kind, _Layout] = {
    "platforms": _Layout("platforms", "*", "id", "name"),
    "recipes": _Layout("recipes", "*"),
    "pairs": _Layout("kernels JOIN pairs ON id = kernel", "pairs.*, key, description", name="key", named="kernel"),
    "failures": _Layout(
        "kernels JOIN failures ON id = kernel", "failures.*, key, description", name="key", named="kernel"
    ),
    "probes": _Layout("probes", "*", name="probe", named="probe"),
    "origins": _Layout("origins", "*"),
    "outside_pairs": _Layout("outside_pairs", "*"),
}
_ROWS = {
    kind: f"SELECT {kind}.rowid AS position, {columns} FROM {tables} WHERE {platform} = ? AND {name} = ?"
    for kind, (tables, columns, platform, name, _) in LAYOUTS.items()
}
_CHECKSUM = "SELECT crc32 FROM checksums WHERE kind = ? AND platform = ? AND name = ?"
# These say nothing of the file's content.
_PASSING_ERRORS = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL)
_MOST_NAMED = 3


class Record(NamedTuple):
    kind: Kind
    platform: int
    name: str = ""


class DamagedError(AristotleError):
    def __init__(self, message: str, records: Sequence[Record] = ()) -> None:
        super().__init__(message)
        self.records = records


def read(connection: Connection, record: Record) -> list[Row]:
    """Raises DamagedError if they are not the rows that were stored."""
    with snapshot(connection):
        rows = _verified(connection, record)
    if rows is None:
        raise damage(connection, [record])
    return rows


def read_all(connection: Connection, kind: Kind, platform: int | None = None) -> tuple[list[Row], list[Record]]:
    """The sound records' rows, in the order stored, and the damaged records."""
    sound: list[Row] = []
    damaged = []
    with snapshot(connection):
        for record in records(connection, kind, platform):
            if (rows := _verified(connection, record)) is None:
                damaged.append(record)
            else:
                sound += rows
    return sorted(sound, key=lambda row: row["position"]), damaged


def read_sound(connection: Connection, kind: Kind, platform: int) -> list[Row]:
    """Leaves out what is damaged, and says so."""
    rows, damaged = read_all(connection, kind, platform)
    if damaged:
        report(damage(connection, damaged))
    return rows


def read_available(connection: Connection, kind: Kind, platform: int, name: str | None) -> list[Row]:
    """One record's rows, or without a name those of all. Even if none can be read, damage is only reported."""
    try:
        return read(connection, Record(kind, platform, name)) if name else read_sound(connection, kind, platform)
    except DamagedError as error:
        report(error)
        return []


def records(connection: Connection, kind: Kind, platform: int | None = None) -> list[Record]:
    """Those that have rows or a checksum. Where one list is damaged, the other is whole."""
    tables, _, owner, name, _ = LAYOUTS[kind]
    queries = [(f"SELECT DISTINCT {owner}, {name} FROM {tables} WHERE TRUE", owner)]
    if not format2.is_format_of(connection):
        queries.append((f"SELECT platform, name FROM checksums WHERE kind = '{kind}'", "platform"))
    found: dict[Record, None] = {}
    is_whole = False
    for query, column in queries:
        chosen = (query, ()) if platform is None else (f"{query} AND {column} = ?", (platform,))
        with suppress(DamagedError), noticing_damage():
            for row in connection.execute(*chosen):
                found[Record(kind, *row)] = None
            is_whole = True
    if not is_whole:
        raise damaged_file(connection, f"its {kind} cannot be listed")
    return list(found)


@contextmanager
def changing(connection: Connection, *changed: Record) -> Iterator[None]:
    """Inside the caller's transaction. It checks first, or else the new checksums would vouch for damage."""
    for record in changed:
        read(connection, record)
    yield
    for record in changed:
        seal(connection, record)


def seal(connection: Connection, record: Record) -> None:
    if rows := _rows(connection, record):
        connection.execute("INSERT OR REPLACE INTO checksums VALUES (?, ?, ?, ?)", (*record, _checksum(rows)))
    else:
        connection.execute("DELETE FROM checksums WHERE kind = ? AND platform = ? AND name = ?", record)


def seal_all(connection: Connection) -> None:
    """Vouches for every row as it is now."""
    connection.execute("DELETE FROM checksums")
    for kind in LAYOUTS:
        for record in records(connection, kind):
            seal(connection, record)


def pairs_checksum(connection: Connection, platform: int) -> int:
    """Changes with any of the platform's pairs, and is quick to get."""
    if format2.is_format_of(connection):
        return sum(_checksum(_rows(connection, record)) for record in records(connection, "pairs", platform))
    with suppress(DamagedError), noticing_damage():
        query = "SELECT coalesce(sum(crc32), 0) FROM checksums WHERE kind = 'pairs' AND platform = ?"
        return int(connection.execute(query, (platform,)).fetchone()[0])
    return -1


@contextmanager
def snapshot(connection: Connection) -> Iterator[None]:
    """One moment's state, while a collection goes on."""
    if connection.in_transaction:
        yield
        return
    connection.execute("BEGIN")
    try:
        yield
    finally:
        connection.rollback()


def damage(connection: Connection, damaged: Sequence[Record]) -> DamagedError:
    names = [describe(connection, record) for record in damaged[:_MOST_NAMED]]
    more = f", and {len(damaged) - len(names):,} more records" if len(damaged) > len(names) else ""
    return damaged_file(connection, ", ".join(names) + more, damaged)


def damaged_file(connection: Connection, what: str, damaged: Sequence[Record] = ()) -> DamagedError:
    return damaged_path(Path(connection.execute("PRAGMA database_list").fetchone()[2]), what, damaged)


def damaged_path(path: Path, what: str, damaged: Sequence[Record] = ()) -> DamagedError:
    fix = "reinstall Aristotle" if path.parent == Path(str(files("aristotle.mapdb"))) else "run `aristotle repair`"
    return DamagedError(f"the database {path} is damaged ({what}); {fix}", damaged)


def report(error: AristotleError) -> None:
    logging.getLogger("aristotle").warning("Some measurements are left out: %s.", error)


def describe(connection: Connection, record: Record) -> str:
    kind, platform, name = record
    if kind == "platforms":
        return f"the facts of platform {quoted(name)}"
    owner = next((quoted(stored.name) for stored in records(connection, "platforms", platform)), "a lost platform")
    which = f" of {LAYOUTS[kind].named} {quoted(name)}" if name else ""
    return f"the {'results' if kind == 'probes' else kind.replace('_', ' ')}{which} on {owner}"


def _verified(connection: Connection, record: Record) -> list[Row] | None:
    with suppress(DamagedError), noticing_damage():
        rows = _rows(connection, record)
        if format2.is_format_of(connection):
            return rows if format2.is_plausible(connection, record.kind, rows) else None
        if connection.execute(_CHECKSUM, record).fetchone() == ((_checksum(rows),) if rows else None):
            return rows
    return None


def _rows(connection: Connection, record: Record) -> list[Row]:
    cursor: Any = connection.cursor()
    cursor.row_factory = Row
    return sorted(cursor.execute(_ROWS[record.kind], record[1:]), key=lambda row: row[0])


def _checksum(rows: list[Row]) -> int:
    # Not of the positions, which VACUUM renumbers. `ascii` is exact, and the same under any version of Unicode.
    return crc32(ascii([row[1:] for row in rows]).encode())


@contextmanager
def noticing_damage() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, MemoryError, UnicodeError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _PASSING_ERRORS:
            raise
        raise DamagedError(str(error)) from None
