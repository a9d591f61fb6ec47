"""Database format 2, which has no checksums. Until it is migrated, its rows are checked against each other."""

import json
import zlib
from sqlite3 import Connection, Row

import numpy as np

_LONGEST_US = 1e13
# Samples are kept as 32-bit floats.
_SAMPLE_PRECISION = 1e-6


def is_format_of(connection: Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone() == (2,))


def is_plausible(connection: Connection, kind: str, rows: list[Row]) -> bool:
    try:
        return all(_is_plausible(connection, kind, row) for row in rows)
    except (AttributeError, LookupError, TypeError, ValueError, zlib.error):
        return False


def _is_plausible(connection: Connection, kind: str, row: Row) -> bool:
    if kind in ("pairs", "failures"):
        zlib.decompress(row["description"])
    if kind == "probes":
        return isinstance(json.loads(row["figures"]), dict)
    if kind != "pairs":
        return True
    times = row["naive_us"], row["staged_us"]
    if json.loads(row["plan"]).keys() != {"chunks", "tiles"} or not all(0 < time < _LONGEST_US for time in times):
        return False
    samples = np.frombuffer(row["samples_us"], "<f4").reshape(-1, 2)
    if not samples.size or np.allclose(np.median(samples, axis=0), times, rtol=_SAMPLE_PRECISION, atol=0):
        return True
    # An imported sheet may have been rounded or edited.
    return connection.execute("SELECT 1 FROM origins WHERE platform = ?", (row["platform"],)).fetchone() is not None
