"""Creates the current format's tables, in a new file or by migrating an earlier format."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from importlib.resources import files
from typing import Any

from aristotle.store.checksums import LAYOUTS, seal_all

FORMAT_VERSION = 3
OLDEST_FORMAT = 2
APPLICATION_ID = 0x41524954  # "ARIT"
TABLES = ("kernels", *LAYOUTS)


def migrate(connection: sqlite3.Connection) -> None:
    """In one transaction. Format 2 has today's columns, in STRICT tables and without checksums."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Read under the lock, as another process may have come first.
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version == FORMAT_VERSION:
            return
        tables = TABLES if version else ()
        rows = {table: connection.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall() for table in tables}
        for table in (*tables, "checksums"):
            connection.execute(f"DROP TABLE IF EXISTS {table}")
        for statement in _statements():
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        fill(connection, rows)


def fill(connection: sqlite3.Connection, rows: Mapping[str, Iterable[Sequence[Any]]]) -> None:
    """Empty tables, from rows that are known to be sound. Values beyond a table's columns are ignored."""
    for table, table_rows in rows.items():
        width = len(connection.execute(f"PRAGMA table_info({table})").fetchall())
        marks = ", ".join("?" * width)
        connection.executemany(f"INSERT INTO {table} VALUES ({marks})", (row[:width] for row in table_rows))
    seal_all(connection)


def _statements() -> list[str]:
    # Running the script itself would end the caller's transaction.
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript(files("aristotle.mapdb").joinpath("schema.sql").read_text(encoding="utf-8"))
        return [sql for (sql,) in model.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid")]
