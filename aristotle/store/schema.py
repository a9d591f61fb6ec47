"""Creates the current format's tables, in a new file or by migrating an earlier format."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from importlib.resources import files

from aristotle.store.checksums import LAYOUTS, Kind, damage, keep_times_checksum, read_all, seal_all, times_checksum
from aristotle.store.packing import packed
from aristotle.store.times import description_of, insert_time, time_of

FORMAT_VERSION = 4
OLDEST_FORMAT = 2
APPLICATION_ID = 0x41524954  # "ARIT"


def migrate(connection: sqlite3.Connection) -> None:
    """In one transaction, from checked rows."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Read under the lock, as another process may have come first.
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version == FORMAT_VERSION:
            return
        rows = {}
        for kind in LAYOUTS if version else ():
            rows[kind], damaged = read_all(connection, kind)
            if damaged:
                raise damage(connection, damaged)
        earlier = {row["id"]: times_checksum(connection, row["id"]) for row in rows.get("platforms", ())}
        for table in (*LAYOUTS, "pairs", "kernels", "checksums"):
            connection.execute(f"DROP TABLE IF EXISTS {table}")
        for statement in _statements():
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        fill(connection, rows)
        for platform, checksum in earlier.items():
            keep_times_checksum(connection, platform, checksum)


def fill(connection: sqlite3.Connection, rows: Mapping[Kind, Sequence[sqlite3.Row]]) -> None:
    """Empty tables, from the checked rows of a database in any format."""
    kernels = {row["kernel"]: row for row in (*rows.get("times", ()), *rows.get("failures", ()))}
    connection.executemany(
        "INSERT INTO kernels VALUES (?, ?, ?)",
        ((kernel, row["key"], packed(description_of(row), "descriptions")) for kernel, row in sorted(kernels.items())),
    )
    for row in rows.get("times", ()):
        insert_time(connection, row["platform"], row["kernel"], time_of(row))
    for table in (table for table in rows if table != "times"):
        columns = [column for _, column, *_ in connection.execute(f"PRAGMA table_info({table})")]
        values = ([row[column] for column in columns] for row in rows[table])
        connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", values)
    seal_all(connection)


def _statements() -> list[str]:
    # Running the script itself would end the caller's transaction.
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript(files("aristotle.mapdb").joinpath("schema.sql").read_text(encoding="utf-8"))
        return [sql for (sql,) in model.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid")]
