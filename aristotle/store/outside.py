"""Platforms that other people measured, with another recipe. Nothing is known of them but the device's name."""

from sqlite3 import Connection
from typing import Any

from aristotle.store.checksums import Record, read
from aristotle.store.records import Device, OutsidePair, Platform, Rates
from aristotle.transform.plan.recipe import Recipe

# In the name, so that no list, table or answer can show such a platform without its mark.
MARK = "-other-recipe"
RUNTIME = "another recipe"


def outside_platform(name: str, device: str) -> Platform:
    """Its zeros mean unknown, and `PlatformModel.platform` refuses to hand them out."""
    no_rates: list[Any] = [0] * len(Rates._fields)
    return Platform(name, Device(device, "other", 0, "", RUNTIME, "", 0, 0, 0, 0, False), Rates(*no_rates), Recipe())


def outside_pairs(connection: Connection, platform: int) -> list[OutsidePair]:
    rows = read(connection, Record("outside_pairs", platform))
    return sorted((OutsidePair(*(row[field] for field in OutsidePair._fields)) for row in rows), key=lambda p: p[:2])
