"""Where platforms are kept: the shipped ones in the package, the user's in their data folder."""

import os
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from aristotle.database import reading
from aristotle.database.connection import connect
from aristotle.database.records import Platform


class Place(NamedTuple):
    platform: Platform
    database: Path
    model: Path
    is_shipped: bool


def home() -> Path:
    chosen = os.environ.get("ARISTOTLE_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("aristotle", appauthor=False)


def user_database() -> Path:
    return home() / "measurements.sqlite"


def user_models() -> Path:
    return home() / "models"


def shipped_databases() -> list[Path]:
    return sorted(Path(str(files("aristotle.mapdb"))).glob("*.sqlite"))


def _places(database: Path, models: Path, is_shipped: bool) -> list[Place]:
    with connect(database) as connection:
        found = reading.platforms(connection)
    return [Place(platform, database, models / f"{platform.name}.npz", is_shipped) for platform in found]


def shipped_places() -> list[Place]:
    models = Path(str(files("aristotle.models")))
    return [place for database in shipped_databases() for place in _places(database, models, True)]


def user_places() -> list[Place]:
    """The one collected last comes first."""
    return _places(user_database(), user_models(), False) if user_database().exists() else []
