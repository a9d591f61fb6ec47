"""Checked reads. They see only pairs of today's generator and of the platform's chosen recipe."""

import json
import zlib
from contextlib import suppress
from sqlite3 import Connection, DatabaseError, Row
from typing import Any, NamedTuple

from aristotle.codegen.generate import GENERATOR_VERSION
from aristotle.ir.description import read_description
from aristotle.ir.kernel import Kernel
from aristotle.store import checksums, format2
from aristotle.store.checksums import DamagedError, Record
from aristotle.store.records import MAIN_RUN, Device, Origin, Platform, Rates
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.recipe import Recipe

# Fewer than this cannot be split to calibrate an interval.
FEWEST_PAIRS = 30

_CURRENT = """
    FROM pairs JOIN recipes USING (platform, generator, fill, pitch, chunk, reads)
    WHERE platform = ? AND generator = ? AND run = ?
"""


class StoredPlatform(NamedTuple):
    id: int
    name: str
    device: Device
    rates: Rates
    recipes: dict[int, Recipe]  # by the generator's version
    collected_at: str  # empty if it was only imported or probed

    @property
    def current(self) -> Platform | None:
        """None until it has a recipe for today's generator."""
        recipe = self.recipes.get(GENERATOR_VERSION)
        return recipe and Platform(self.name, self.device, self.rates, recipe)


class MeasuredPair(NamedTuple):
    key: str
    description: bytes
    stage: tuple[str, ...]
    naive_us: float
    staged_us: float
    uncertainty: float
    plan: str
    samples_us: bytes
    run: int

    @property
    def speedup(self) -> float:
        return self.naive_us / self.staged_us

    def is_of(self, plan: Plan) -> bool:
        """Whether this pair's chunks and tiles are those of the plan, whatever the arrays are called."""

        def shape(summary: dict[str, Any]) -> tuple[Any, ...]:
            return summary["chunks"], sorted(tile[1:] for tile in summary["tiles"])

        return shape(json.loads(self.plan)) == shape(plan.summary())


class Totals(NamedTuple):
    pairs: int
    outdated_pairs: int
    failures: int


def stored_kernel(description: bytes) -> Kernel:
    return read_description(json.loads(zlib.decompress(description))).kernel


def stored_platforms(connection: Connection) -> tuple[list[StoredPlatform], list[Record]]:
    """The sound ones in the order added, also those that cannot answer; and what is damaged in the others."""
    with checksums.snapshot(connection):
        rows, damaged = checksums.read_all(connection, "platforms")
        sound = []
        for row in rows:
            try:
                sound.append(_stored_platform(connection, row))
            except DamagedError as error:
                damaged += error.records
    return sound, damaged


def _stored_platform(connection: Connection, row: Row) -> StoredPlatform:
    rows = checksums.read(connection, Record("recipes", row["id"]))
    recipes = {row["generator"]: recipe_of(row) for row in rows}
    try:
        device, rates = Device(**json.loads(row["facts"])), Rates(**json.loads(row["rates"]))
    except (TypeError, ValueError):
        raise checksums.damage(connection, [Record("platforms", row["id"], row["name"])]) from None
    return StoredPlatform(row["id"], row["name"], device, rates, dict(sorted(recipes.items())), row["collected_at"])


def stored_platform(connection: Connection, name: str) -> StoredPlatform:
    sound, damaged = stored_platforms(connection)
    for platform in sound:
        if platform.name == name:
            return platform
    raise checksums.damage(connection, damaged) if damaged else DatabaseError(f"it no longer holds {name}")


def platform_names(connection: Connection) -> list[str]:
    """Also of those that are damaged, or have no pairs of today's generator."""
    return [str(record.name) for record in checksums.records(connection, "platforms")]


def origins(connection: Connection, platform: int) -> list[Origin]:
    rows = checksums.read_sound(connection, "origins", platform)
    found = (Origin(*(row[field] for field in Origin._fields)) for row in rows)
    return sorted(found, key=lambda origin: (origin.imported_at, origin.sha256))


def pairs(connection: Connection, platform: int, recipe: Recipe, key: str | None = None) -> list[MeasuredPair]:
    """All of a platform's sound pairs in the order measured, or those of one kernel."""
    return current_pairs(checksums.read_available(connection, "pairs", platform, key), recipe)


def current_pairs(rows: list[Row], recipe: Recipe) -> list[MeasuredPair]:
    columns = MeasuredPair._fields[3:]
    return [
        MeasuredPair(
            row["key"], row["description"], tuple(row["stage"].split(",")), *(row[column] for column in columns)
        )
        for row in rows
        if row["generator"] == GENERATOR_VERSION and recipe_of(row) == recipe
    ]


def recipe_of(row: Row) -> Recipe:
    return Recipe(row["fill"], row["pitch"], row["chunk"], row["reads"])


def fingerprint(connection: Connection, platform_id: int, platform: Platform) -> str:
    """Of all that a model learns from."""
    facts = ascii((*platform.device, *platform.rates, *platform.recipe))
    return f"{zlib.crc32(facts.encode()):08x}-{checksums.pairs_checksum(connection, platform_id):x}"


def has_enough_pairs(connection: Connection, platform: int) -> bool:
    """Takes as long for a large database as for a small one. Raises DamagedError if damage may hide some."""
    query = f"SELECT 1 {_CURRENT} LIMIT 1 OFFSET {FEWEST_PAIRS - 1}"
    with suppress(DamagedError), checksums.noticing_damage():
        if connection.execute(query, (platform, GENERATOR_VERSION, MAIN_RUN)).fetchone():
            return True
    rows, damaged = checksums.read_all(connection, "pairs", platform)
    if damaged and sum(row["run"] == MAIN_RUN for row in rows) < FEWEST_PAIRS:
        raise checksums.damage(connection, damaged)
    return bool(damaged)


def kernel_keys(connection: Connection, platform: int) -> frozenset[str] | None:
    """Those of the platform's pairs and maybe more; None if they cannot be listed."""
    # One row is ten times as quick as thousands. Damage can hide a key from one list, but not from both.
    queries = ["SELECT group_concat(key) FROM kernels"]
    if not format2.is_format_of(connection):
        queries.append(f"SELECT group_concat(name) FROM checksums WHERE kind = 'pairs' AND platform = {platform:d}")
    with suppress(DamagedError), checksums.noticing_damage():
        return frozenset(key for query in queries for key in str(connection.execute(query).fetchone()[0]).split(","))
    return None


def totals(connection: Connection, platform: int) -> Totals:
    """Counted in the indexes, for speed, so damaged pairs count too."""

    def count(table: str, test: str) -> int:
        query = f"SELECT count(*) FROM {table} WHERE platform = ? AND generator {test} ?"
        return int(connection.execute(query, (platform, GENERATOR_VERSION)).fetchone()[0])

    (current,) = connection.execute(f"SELECT count(*) {_CURRENT}", (platform, GENERATOR_VERSION, MAIN_RUN)).fetchone()
    return Totals(current, count("pairs", "!="), count("failures", "="))
