"""Opening a database file, and refusing one that is damaged, foreign or of another format."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from json import JSONDecodeError
from pathlib import Path, PurePath

from aristotle.errors import AristotleError
from aristotle.store import checksums
from aristotle.store.schema import APPLICATION_ID, FORMAT_VERSION, OLDEST_FORMAT, migrate

_BUSY_SECONDS = 30
_HEADER = ("application_id", "user_version")


@contextmanager
def connect(path: Path, create: bool = False) -> Iterator[sqlite3.Connection]:
    """Opening writes nothing, unless `create` is set: then the file is checked, and made or brought up to date."""
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    # `rw` falls back to reading in a read-only folder, and unlike `ro` it can roll back after a kill -9.
    address = f"{uri_of(path.absolute())}?mode={'rwc' if create else 'rw'}"
    with _naming(path), _opened(address) as connection:
        version = _format_of(connection, path)
        if create and version:
            refuse_damaged(connection)
        if create and version < FORMAT_VERSION:
            migrate(connection)
        if create or version:
            yield connection
            return
    # A first collection was killed before it made the tables.
    with _opened(":memory:") as connection:
        migrate(connection)
        connection.execute("PRAGMA query_only = ON")
        yield connection


@contextmanager
def scratch_copy(path: Path) -> Iterator[sqlite3.Connection]:
    """In memory and up to date, to try a change on. It is empty if there is no such file."""
    with _opened(":memory:") as copy, _naming(path):
        if path.exists():
            with connect(path) as connection:
                refuse_damaged(connection)
                connection.backup(copy)
        migrate(copy)
        yield copy


@contextmanager
def _opened(address: str) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as connection:
        if sqlite3.sqlite_version_info < (3, 37):
            # SQLite's documented way for these versions to read the STRICT tables of format 2.
            connection.execute("PRAGMA writable_schema = ON")
        yield connection


def uri_of(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so that of a Windows share goes into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def refuse_damaged(connection: sqlite3.Connection) -> None:
    """Reads the whole file. Writing to a damaged one could spoil what can still be saved from it."""
    with checksums.snapshot(connection):
        if damaged := [record for kind in checksums.LAYOUTS for record in checksums.read_all(connection, kind)[1]]:
            raise checksums.damage(connection, damaged)
        (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
        if finding == "ok" and (orphan := connection.execute("PRAGMA foreign_key_check").fetchone()):
            finding = f"a row of {orphan[0]} refers to none of {orphan[2]}"
        if finding != "ok":
            raise checksums.damaged_file(connection, finding.splitlines()[-1])


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, zlib.error, JSONDecodeError, UnicodeDecodeError) as error:
        raise AristotleError(f"cannot use the database {path}: {error}") from None


def _format_of(connection: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file."""
    with checksums.snapshot(connection):
        (application,), (version,) = (connection.execute(f"PRAGMA {name}").fetchone() for name in _HEADER)
        if not version and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            return 0
    if application != APPLICATION_ID:
        raise AristotleError(f"{path} is not an Aristotle database; move it away")
    if not OLDEST_FORMAT <= version <= FORMAT_VERSION:
        fix = "upgrade Aristotle" if version > FORMAT_VERSION else "move it away"
        raise AristotleError(
            f"{path} has format {version}, and this Aristotle reads {OLDEST_FORMAT} to {FORMAT_VERSION}; {fix}"
        )
    return int(version)
