"""Checked reads. Pairs are seen only if they are of the platform's recipe.

No read depends on today's version of the generator: a kernel's pairs stand until those of a later one replace them.
"""

import json
import zlib
from contextlib import suppress
from sqlite3 import Connection, DatabaseError, Row
from typing import Any, NamedTuple

from aristotle.ir.description import read_description
from aristotle.ir.kernel import Kernel
from aristotle.store import checksums, earlier
from aristotle.store.checksums import DamagedError, Record
from aristotle.store.records import MAIN_RUN, Device, Origin, Platform, Rates
from aristotle.store.staging import staging_of
from aristotle.store.times import StoredTime, description_of, stored_variant, time_of
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.recipe import Recipe

# Fewer than this cannot be split to calibrate an interval.
FEWEST_PAIRS = 30


class StoredPlatform(NamedTuple):
    id: int
    name: str
    device: Device
    rates: Rates
    recipes: dict[int, Recipe]  # by the version of the generator that it won under
    collected_at: str  # empty if it was only imported or probed

    @property
    def current(self) -> Platform | None:
        """None until it has a recipe."""
        recipe = _latest(self.recipes)
        return recipe and Platform(self.name, self.device, self.rates, recipe)


class MeasuredPair(NamedTuple):
    key: str
    description: str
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

    @property
    def is_interior(self) -> bool:
        return "interior" in json.loads(self.plan)

    def is_of(self, plan: Plan) -> bool:
        """Whether this pair's chunks and tiles are those of the plan, whatever the arrays are called."""

        def shape(summary: dict[str, Any]) -> tuple[Any, ...]:
            return summary["chunks"], sorted(tile[1:] for tile in summary["tiles"])

        return shape(json.loads(self.plan)) == shape(plan.summary())


class Totals(NamedTuple):
    pairs: int
    outdated_pairs: int  # replaced by those of a later generator
    failures: int


def stored_kernel(description: str) -> Kernel:
    return read_description(json.loads(description)).kernel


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
    recipes = _recipes(connection, row["id"])
    try:
        device, rates = Device(**json.loads(row["facts"])), Rates(**json.loads(row["rates"]))
    except (TypeError, ValueError):
        raise checksums.damage(connection, [Record("platforms", row["id"], row["name"])]) from None
    return StoredPlatform(row["id"], row["name"], device, rates, recipes, row["collected_at"])


def _recipes(connection: Connection, platform: int) -> dict[int, Recipe]:
    rows = checksums.read(connection, Record("recipes", platform))
    return dict(sorted((row["generator"], Recipe(*(row[field] for field in Recipe._fields))) for row in rows))


def _latest(recipes: dict[int, Recipe]) -> Recipe | None:
    return recipes[max(recipes)] if recipes else None


def platform_recipe(connection: Connection, platform: int) -> Recipe | None:
    """It outlasts the generator that it won under, since another recipe would put all stored pairs out of use."""
    return _latest(_recipes(connection, platform))


def stored_platform(connection: Connection, name: str) -> StoredPlatform:
    sound, damaged = stored_platforms(connection)
    for platform in sound:
        if platform.name == name:
            return platform
    raise checksums.damage(connection, damaged) if damaged else DatabaseError(f"it no longer holds {name}")


def platform_names(connection: Connection) -> list[str]:
    """Also of those that are damaged, or have no pairs."""
    return [str(record.name) for record in checksums.records(connection, "platforms")]


def origins(connection: Connection, platform: int) -> list[Origin]:
    rows = checksums.read_sound(connection, "origins", platform)
    found = (Origin(*(row[field] for field in Origin._fields)) for row in rows)
    return sorted(found, key=lambda origin: (origin.imported_at, origin.sha256))


def variant_times(connection: Connection, platform: int, key: str) -> list[StoredTime]:
    """All of one kernel's, in the order measured, with any steps and of any generator."""
    return list(map(time_of, checksums.read_available(connection, "times", platform, key)))


def pairs(connection: Connection, platform: int, recipe: Recipe, key: str | None = None) -> list[MeasuredPair]:
    """All of a platform's sound pairs in the order measured, or those of one kernel."""
    return current_pairs(checksums.read_available(connection, "times", platform, key), recipe)


def current_pairs(rows: list[Row], recipe: Recipe) -> list[MeasuredPair]:
    """For each kernel those of one generator: the latest that has a main run of it."""
    found = []
    latest: dict[str, tuple[bool, int]] = {}
    for row in rows:
        key, time = row["key"], time_of(row)
        if (staging := staging_of(time.variant)) and staging.recipe == recipe:
            timing = time.baseline_us, time.time_us, time.uncertainty
            pair = MeasuredPair(key, description_of(row), staging.arrays, *timing, time.plan, time.samples_us, time.run)
            found.append((time.generator, pair))
            rank = (time.run == MAIN_RUN, time.generator)
            latest[key] = max(rank, latest.get(key, rank))
    return [pair for generator, pair in found if generator == latest[pair.key][1]]


def fingerprint(connection: Connection, platform_id: int, platform: Platform) -> str:
    """Of all that a model learns from."""
    facts = ascii((*platform.device, *platform.rates, *platform.recipe))
    return f"{zlib.crc32(facts.encode()):08x}-{checksums.times_checksum(connection, platform_id):x}"


def has_enough_pairs(connection: Connection, platform: int) -> bool:
    """Takes as long for a large database as for a small one. Raises DamagedError if damage may hide some."""
    with suppress(DamagedError), checksums.noticing_damage():
        pairs, is_replaced = _main_pairs(connection, platform)
        query = f"SELECT 1 FROM {pairs} AS stored WHERE NOT {is_replaced} LIMIT 1 OFFSET {FEWEST_PAIRS - 1}"
        if connection.execute(query).fetchone():
            return True
    rows, damaged = checksums.read_all(connection, "times", platform)
    if damaged and sum(row["run"] == MAIN_RUN for row in rows) < FEWEST_PAIRS:
        raise checksums.damage(connection, damaged)
    return bool(damaged)


def kernel_keys(connection: Connection, platform: int) -> frozenset[str] | None:
    """Those of the platform's pairs and maybe more; None if they cannot be listed."""
    # One row is ten times as quick as thousands. Damage can hide a key from one list, but not from both.
    queries = ["SELECT group_concat(key) FROM kernels"]
    if (version := earlier.format_of(connection)) > earlier.FORMAT_WITHOUT_CHECKSUMS:
        kind = checksums.times_table(version)
        queries.append(f"SELECT group_concat(name) FROM checksums WHERE kind = '{kind}' AND platform = {platform:d}")
    with suppress(DamagedError), checksums.noticing_damage():
        return frozenset(key for query in queries for key in str(connection.execute(query).fetchone()[0]).split(","))
    return None


def totals(connection: Connection, platform: int) -> Totals:
    """Counted in the indexes, for speed, so damaged pairs count too."""
    pairs, is_replaced = _main_pairs(connection, platform)
    count, is_mixed = connection.execute(f"SELECT count(*), max(generator) > min(generator) FROM {pairs}").fetchone()
    query = f"SELECT count(*) FROM {pairs} AS stored WHERE {is_replaced}"
    replaced = connection.execute(query).fetchone()[0] if is_mixed else 0
    failures = f"(SELECT kernel, generator FROM failures WHERE platform = {platform:d})"
    query = f"SELECT count(*) FROM {failures} AS stored WHERE NOT {is_replaced} AND NOT {_has_later(failures)}"
    return Totals(count - replaced, replaced, connection.execute(query).fetchone()[0])


def _main_pairs(connection: Connection, platform: int) -> tuple[str, str]:
    """SQL for the main pairs of the platform's recipe, and for whether any of them replaces the row `stored`."""
    version, recipe = earlier.format_of(connection), platform_recipe(connection, platform)
    if version <= earlier.LAST_FORMAT:
        chosen = f"SELECT fill, pitch, chunk, reads FROM recipes WHERE platform = {platform:d} ORDER BY generator DESC"
        test = f"(fill, pitch, chunk, reads) = ({chosen})"
    else:
        lists = connection.execute("SELECT id, steps FROM step_lists WHERE typeof(steps) = 'text'").fetchall()
        ids = ", ".join(f"{list_id:d}" for list_id, steps in lists if _stages_with(steps, recipe))
        # The plus keeps SQLite from searching the index once for each id.
        test = f"launch = '' AND +step_list IN ({ids})"
    table = checksums.times_table(version)
    pairs = f"(SELECT kernel, generator FROM {table} WHERE platform = {platform:d} AND run = {MAIN_RUN} AND {test})"
    return pairs, _has_later(pairs)


def _has_later(rows: str) -> str:
    return f"EXISTS (SELECT 1 FROM {rows} WHERE kernel = stored.kernel AND generator > stored.generator)"


def _stages_with(unchecked_steps: Any, recipe: Recipe | None) -> bool:
    with suppress(LookupError, TypeError, ValueError):
        staging = staging_of(stored_variant(unchecked_steps))
        return bool(staging and staging.recipe == recipe)
    return False
