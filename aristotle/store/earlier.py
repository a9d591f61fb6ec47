"""Database formats 2 and 3, which are read in place until they are migrated.

They have a table of `pairs` where format 4 has `times`, and descriptions in plain zlib. Format 2 has no checksums,
so its rows are checked against each other.
"""

import json
import zlib
from sqlite3 import Connection, Row

import numpy as np

from aristotle.ir.steps import KernelVariant
from aristotle.store.staging import staged_variant
from aristotle.transform.plan.recipe import Recipe

FORMAT_WITHOUT_CHECKSUMS, LAST_FORMAT = 2, 3
_LONGEST_US = 1e13
# Samples are kept as 32-bit floats.
_SAMPLE_PRECISION = 1e-6


def format_of(connection: Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def description_of(row: Row) -> str:
    return zlib.decompress(row["description"]).decode()


def variant_of(row: Row) -> KernelVariant:
    return staged_variant(row["stage"].split(","), Recipe(*(row[field] for field in Recipe._fields)))


def is_plausible(connection: Connection, kind: str, rows: list[Row]) -> bool:
    try:
        return all(_is_plausible(connection, kind, row) for row in rows)
    except (AttributeError, LookupError, TypeError, ValueError, zlib.error):
        return False


def _is_plausible(connection: Connection, kind: str, row: Row) -> bool:
    if kind in ("times", "failures"):
        description_of(row)
    if kind == "probes":
        return isinstance(json.loads(row["figures"]), dict)
    if kind != "times":
        return True
    variant_of(row)
    times = row["naive_us"], row["staged_us"]
    if json.loads(row["plan"]).keys() != {"chunks", "tiles"} or not all(0 < time < _LONGEST_US for time in times):
        return False
    samples = np.frombuffer(row["samples_us"], "<f4").reshape(-1, 2)
    if not samples.size or np.allclose(np.median(samples, axis=0), times, rtol=_SAMPLE_PRECISION, atol=0):
        return True
    # An imported sheet may have been rounded or edited.
    return connection.execute("SELECT 1 FROM origins WHERE platform = ?", (row["platform"],)).fetchone() is not None
