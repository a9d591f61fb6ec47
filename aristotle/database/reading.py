"""Queries. They see only pairs of today's generator and of the platform's chosen recipe."""

import json
import zlib
from collections.abc import Iterator
from sqlite3 import Connection
from typing import Any, NamedTuple

from aristotle.database.records import MAIN_RUN, Device, Platform, Rates
from aristotle.generate import GENERATOR_VERSION
from aristotle.kernel.description import read_description
from aristotle.kernel.kernel import Kernel
from aristotle.plan.plan import Plan
from aristotle.plan.recipe import Recipe

# Fewer than this cannot be split to calibrate an interval.
FEWEST_PAIRS = 30

_CURRENT = """
    FROM pairs JOIN recipes USING (platform, generator, fill, pitch, chunk, reads)
    JOIN platforms ON platforms.id = platform JOIN kernels ON kernels.id = kernel
    WHERE platforms.name = ? AND generator = ? AND run = ?
"""


class Measured(NamedTuple):
    key: str
    description: bytes
    stage: tuple[str, ...]
    naive_us: float
    staged_us: float
    uncertainty: float
    plan: str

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


def platforms(connection: Connection) -> list[Platform]:
    """The one collected last comes first."""
    rows = connection.execute(
        "SELECT name, facts, rates, fill, pitch, chunk, reads FROM platforms JOIN recipes ON platform = id"
        " WHERE generator = ? ORDER BY collected_at DESC",
        (GENERATOR_VERSION,),
    )
    return [
        Platform(name, Device(**json.loads(facts)), Rates(**json.loads(rates)), Recipe(*recipe))
        for name, facts, rates, *recipe in rows
    ]


def platform_names(connection: Connection) -> list[str]:
    """Also of those that have no pairs of today's generator."""
    return [name for (name,) in connection.execute("SELECT name FROM platforms")]


def pairs(connection: Connection, platform: str, run: int = MAIN_RUN, key: str | None = None) -> Iterator[Measured]:
    """All of a platform's pairs in the order measured, or those of one kernel."""
    ending = "AND key = ?" if key else "ORDER BY pairs.rowid"
    parameters: tuple[Any, ...] = (platform, GENERATOR_VERSION, run, *([key] if key else []))
    query = f"SELECT key, description, stage, naive_us, staged_us, uncertainty, plan {_CURRENT} {ending}"
    for found_key, description, stage, *times in connection.execute(query, parameters):
        yield Measured(found_key, description, tuple(stage.split(",")), *times)


def kernel_keys(connection: Connection) -> frozenset[str]:
    # One row is ten times as quick as thousands, which shows in a command's start-up.
    (keys,) = connection.execute("SELECT coalesce(group_concat(key), '') FROM kernels").fetchone()
    return frozenset(keys.split(","))


def totals(connection: Connection, platform: str) -> Totals:
    def count(table: str, test: str) -> int:
        query = f"SELECT count(*) FROM {table} JOIN platforms ON id = platform WHERE name = ? AND generator {test} ?"
        return int(connection.execute(query, (platform, GENERATOR_VERSION)).fetchone()[0])

    (current,) = connection.execute(f"SELECT count(*) {_CURRENT}", (platform, GENERATOR_VERSION, MAIN_RUN)).fetchone()
    return Totals(current, count("pairs", "!="), count("failures", "="))
