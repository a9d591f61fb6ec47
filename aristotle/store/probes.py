"""What `aristotle probe` found on a platform."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from sqlite3 import Connection, Row
from typing import Any, Literal, NamedTuple

from aristotle.store import checksums
from aristotle.store.checksums import Record
from aristotle.store.reading import stored_platform

Status = Literal["ok", "unsupported", "failed"]


class VariantResult(NamedTuple):
    """One variant of a probe. `figures` is a JSON object with units in its names; `note` says why it is not ok."""

    variant: str
    status: Status
    figures: dict[str, Any]
    note: str = ""


class ProbeResult(NamedTuple):
    probe: str
    version: int
    variant: str
    status: Status
    figures: dict[str, Any]
    note: str
    measured_at: str
    is_quick: bool = False


def stamped(probe: str, version: int, finding: VariantResult, is_quick: bool = False) -> ProbeResult:
    return ProbeResult(probe, version, *finding, datetime.now(UTC).isoformat(timespec="seconds"), is_quick)


def read_probes(connection: Connection, platform: str, probe: str | None = None) -> list[ProbeResult]:
    """The sound ones, in the order measured, and of any version."""
    rows = checksums.read_available(connection, "probes", stored_platform(connection, platform).id, probe)
    return list(map(_unpacked, rows))


def read_figures(connection: Connection, platform: str, probe: str, version: int) -> dict[str, dict[str, Any]]:
    """By variant, for those that are ok and of this version of the probe."""
    results = read_probes(connection, platform, probe)
    return {result.variant: result.figures for result in results if (result.version, result.status) == (version, "ok")}


def store_probe(connection: Connection, platform: str, results: Sequence[ProbeResult]) -> bool:
    """One run of one probe takes the place of the last, since figures of two runs do not compare.

    Returns False, and stores nothing, where the last run says more: it was full and this one is quick,
    or it has figures and this one only failed.
    """
    first = results[0]
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        earlier = read_probes(connection, platform, first.probe)
        good = [result for result in earlier if (result.version, result.status) == (first.version, "ok")]
        if good and ((first.is_quick and not good[0].is_quick) or all(r.status == "failed" for r in results)):
            return False
        platform_id = stored_platform(connection, platform).id
        rows = [(platform_id, *_packed(result)) for result in results]
        with checksums.changing(connection, Record("probes", platform_id, first.probe)):
            connection.execute("DELETE FROM probes WHERE (platform, probe) = (?, ?)", (platform_id, first.probe))
            connection.executemany("INSERT OR REPLACE INTO probes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    return True


def _packed(result: ProbeResult) -> tuple[Any, ...]:
    """The table has no column for `is_quick`, which goes among the figures."""
    probe, version, variant, status, figures, note, measured_at, is_quick = result
    text = json.dumps({**figures, "quick": True} if is_quick else figures, separators=(",", ":"), allow_nan=False)
    return probe, version, variant, status, text, note, measured_at


def _unpacked(row: Row) -> ProbeResult:
    figures = json.loads(row["figures"])
    is_quick = bool(figures.pop("quick", False))
    return ProbeResult(*(row[field] for field in ProbeResult._fields[:-1]))._replace(figures=figures, is_quick=is_quick)
