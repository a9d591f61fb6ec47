"""Locates platforms' databases and models: shipped ones in the package, the user's in their data folder."""

import os
import re
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_data_path

from aristotle.errors import AristotleError, quoted
from aristotle.store import reading
from aristotle.store.checksums import DamagedError, damage
from aristotle.store.connection import connect
from aristotle.store.outside import RUNTIME, outside_platform
from aristotle.store.records import Platform

_FILE_NAME = re.compile(r"\w[\w. -]*")


class PlatformFiles(NamedTuple):
    platform: Platform
    id: int  # in its database
    database: Path
    model: Path
    is_shipped: bool
    is_collected_here: bool

    @property
    def is_outside(self) -> bool:
        return self.platform.device.runtime == RUNTIME


def home() -> Path:
    chosen = os.environ.get("ARISTOTLE_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("aristotle", appauthor=False)


def user_database() -> Path:
    return home() / "measurements.sqlite"


def user_models() -> Path:
    return home() / "models"


def shipped_databases() -> list[Path]:
    return sorted(Path(str(files("aristotle.mapdb"))).glob("*.sqlite"))


def _places(database: Path, models: Path, is_shipped: bool) -> tuple[list[PlatformFiles], DamagedError | None]:
    """The sound platforms, the one collected last first; and the damage to any other."""
    with connect(database) as connection:
        stored, damaged = reading.stored_platforms(connection)
        error = damage(connection, damaged) if damaged else None
    places = []
    for row in sorted(stored, key=lambda platform: platform.collected_at, reverse=True):
        # An outside platform has no model, so its name never becomes a path.
        if row.device.runtime != RUNTIME and not _FILE_NAME.fullmatch(row.name):
            raise AristotleError(f"the database {database} is damaged: {quoted(row.name)} is not a platform's name")
        is_collected_here = bool(row.collected_at) and not is_shipped
        if platform := outside_platform(row.name, row.device.name) if row.device.runtime == RUNTIME else row.current:
            model = models / f"{row.name}.npz"
            places.append(PlatformFiles(platform, row.id, database, model, is_shipped, is_collected_here))
    return places, error


def shipped_place(database: Path) -> PlatformFiles | None:
    """None for a platform that was only probed."""
    places, error = _places(database, Path(str(files("aristotle.models"))), True)
    if error:
        raise error
    return next(iter(places), None)


def shipped_places() -> list[PlatformFiles]:
    return list(filter(None, map(shipped_place, shipped_databases())))


def user_places() -> list[PlatformFiles]:
    """The one collected last comes first."""
    return user_places_and_damage()[0]


def user_places_and_damage() -> tuple[list[PlatformFiles], DamagedError | None]:
    return _places(user_database(), user_models(), False) if user_database().exists() else ([], None)


def user_names() -> list[str]:
    """Also of the platforms that cannot answer."""
    if not user_database().exists():
        return []
    with connect(user_database()) as connection:
        return reading.platform_names(connection)
