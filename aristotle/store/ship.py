"""Turns a data folder with one platform into a shipped database, named for its file.

python -m aristotle.store.ship FOLDER/measurements.sqlite mapdb/h100.sqlite
"""

import sys
from pathlib import Path

from aristotle.errors import AristotleError
from aristotle.store.checksums import seal_all
from aristotle.store.connection import connect
from aristotle.store.reading import platform_names


def ship(source: Path, target: Path) -> None:
    with connect(source) as connection:
        if len(platform_names(connection)) != 1:
            raise AristotleError(f"{source} must hold one platform; collect it into a new $ARISTOTLE_HOME")
        target.unlink(missing_ok=True)
        connection.execute("VACUUM INTO ?", (str(target),))
    with connect(target, create=True) as connection, connection:
        connection.execute("UPDATE platforms SET name = ?", (target.stem,))
        seal_all(connection)


if __name__ == "__main__":
    ship(*map(Path, sys.argv[1:3]))
