"""Opening a database file, and refusing one that is damaged, foreign or of a later format."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

from aristotle.errors import AristotleError

FORMAT_VERSION = 1
_APPLICATION_ID = 0x41524954
_BUSY_SECONDS = 30


@contextmanager
def connect(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    # `rw` falls back to reading in a read-only folder, and unlike `ro` it can roll back after a kill -9.
    address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as connection:
            _prepare(connection, path)
            yield connection
    except sqlite3.Error as error:
        raise AristotleError(f"cannot use the database {path}: {error}") from None


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        connection.executescript(files("aristotle.mapdb").joinpath("schema.sql").read_text(encoding="utf-8"))
    elif application != _APPLICATION_ID:
        raise AristotleError(f"{path} is not an Aristotle database; move it away")
    elif version > FORMAT_VERSION:
        raise AristotleError(
            f"{path} has format {version}, and this Aristotle reads up to {FORMAT_VERSION}; upgrade it"
        )
