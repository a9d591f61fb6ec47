"""Pairs as CSV, in two layouts: ours, and that of the paper's data for platforms of another recipe."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from aristotle.errors import InputError, quoted
from aristotle.ir.description import shape_text
from aristotle.ir.fields import as_choice
from aristotle.store.records import CHUNK_RUN, FILL_RUN, MAIN_RUN, REPEAT_RUN, OutsidePair
from aristotle.store.writing import compact
from aristotle.tools.exchange import checks
from aristotle.tools.exchange.bundle import MOST_PLATFORMS, ExportContents, PlatformData, PlatformFacts, StoredPair
from aristotle.tools.exchange.sheets import SheetLayout, SheetRow, read_sheet, write_sheet

# By name, as a cell that starts with a minus sign is a formula's.
_RUNS = {"fill": FILL_RUN, "chunk": CHUNK_RUN, "main": MAIN_RUN, "repeat": REPEAT_RUN}
_TIMES = ("time_without_ms", "time_with_ms")
_SPREADS = ("rel_iqr_without", "rel_iqr_with")
_THEIRS = SheetLayout(("device", "pattern", "n", *_TIMES), ("speedup", *_SPREADS), ("n", *_TIMES, "speedup", *_SPREADS))
_COLUMNS = (
    "platform", "grid", "group", "stage", "speedup", "naive_us", "staged_us", "uncertainty", "run", "generator",
    "fill", "pitch", "chunk", "reads", "cache_policy", "facts", "samples_us", "plan", "kernel",
)  # fmt: skip
_OURS = SheetLayout(
    ("platform", *(field for field in StoredPair._fields if field != "samples_us")),
    ("speedup", "facts", "samples_us"),
    ("speedup", "naive_us", "staged_us", "uncertainty", "generator", "chunk"),
)


def write_pairs(bundle: PlatformData) -> bytes:
    if bundle.facts.rates:
        return write_sheet(_COLUMNS, ([row[column] for column in _COLUMNS] for row in _our_rows(bundle)))
    name = bundle.facts.device.name
    rows = (
        (name, p.map, p.n, *(f"{us / 1000:.15g}" for us in p[2:4]), p.speedup, *p[4:]) for p in bundle.outside_pairs
    )
    return write_sheet(_THEIRS.required + _THEIRS.optional, rows)


def _our_rows(bundle: PlatformData) -> Iterator[dict[str, Any]]:
    runs = {run: name for name, run in _RUNS.items()}
    for number, pair in enumerate(bundle.pairs):
        text = bundle.kernels[pair.kernel].description
        description = json.loads(text)
        yield pair._asdict() | {
            "platform": bundle.facts.name,
            **{shape: shape_text(description[shape]) for shape in ("grid", "group")},
            "speedup": pair.naive_us / pair.staged_us,
            "run": runs[pair.run],
            "facts": "" if number else compact(checks.facts_record(bundle.facts)),
            "samples_us": " ".join(np.frombuffer(pair.samples_us, "<f4").astype(str)),
            "kernel": text,
        }


def read_pairs(content: bytes, name: str, stored_facts: Callable[[str], PlatformFacts | None]) -> ExportContents:
    """`stored_facts` serves rows that were filtered, and lost the one that describes their platform."""
    layout, rows = read_sheet(content, name, (_THEIRS, _OURS))
    platforms: dict[str, list[SheetRow]] = {}
    for row in rows:
        platforms.setdefault(" ".join(row.cells[layout.required[0]].lower().split()), []).append(row)
    if len(platforms) > MOST_PLATFORMS:
        raise InputError(name, f"has more than {MOST_PLATFORMS} platforms; split it")
    if layout is _THEIRS:
        return ExportContents([_their_bundle(its_rows, name) for its_rows in platforms.values()], "CSV")
    return ExportContents([_our_bundle(its_rows, name, stored_facts) for its_rows in platforms.values()], "CSV")


@contextmanager
def _at(row: SheetRow, name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}, line {row.line}", str(error)) from None


def _needed(row: SheetRow, column: str) -> float:
    if (value := row.number(column)) is None:
        raise InputError(column, "is empty; fill it in, or delete the row")
    return value


def _check_speedup(row: SheetRow, naive_us: float, staged_us: float) -> None:
    """A spreadsheet saves the digits that it shows, which can leave a short time with one or two."""
    stated, speedup = row.number("speedup"), naive_us / staged_us
    if stated is not None and abs(stated - speedup) > 0.005 + 0.002 * speedup:
        problem = f"is {stated:g}, but the times give {speedup:.4g}; were they rounded? Save them with all their digits"
        raise InputError("speedup", problem)


def _keep_once(kept: dict[Any, tuple[int, Any]], identity: Any, row: SheetRow, pair: Any) -> None:
    line, first = kept.setdefault(identity, (row.line, pair))
    if first != pair:
        raise InputError("pair", f"line {line} has the same pair with different times; keep one")


def _their_bundle(rows: list[SheetRow], name: str) -> PlatformData:
    with _at(rows[0], name):
        facts = checks.outside_facts(rows[0].cells["device"])
    kept: dict[Any, tuple[int, OutsidePair]] = {}
    for row in rows:
        with _at(row, name):
            pattern = re.sub(r"(?i)^map[ _-]?|[.,]0+$", "", row.cells["pattern"])
            # Rounded, so that milliseconds come back as they were written.
            times = (float(f"{1000 * _needed(row, column):.15g}") for column in _TIMES)
            values = (pattern, _needed(row, "n"), *times, *map(row.number, _SPREADS))
            pair = checks.checked_outside_pair(dict(zip(OutsidePair._fields, values, strict=True)))
            _check_speedup(row, pair.naive_us, pair.staged_us)
            _keep_once(kept, pair[:2], row, pair)
    return PlatformData(facts, outside_pairs=[pair for _, pair in kept.values()])


def _our_bundle(rows: list[SheetRow], name: str, stored_facts: Callable[[str], PlatformFacts | None]) -> PlatformData:
    facts = _our_facts(rows, name, stored_facts)
    kernels, places, kept = checks.Kernels(), dict[str, int](), dict[Any, tuple[int, StoredPair]]()
    for row in rows:
        with _at(row, name):
            cells = row.cells
            if cells["kernel"] not in places:
                places[cells["kernel"]] = kernels.add(checks.as_json(cells["kernel"], "kernel"))
            given = {
                **{column: cells[column] for column in ("stage", "fill", "pitch", "reads", "cache_policy")},
                **{column: _needed(row, column) for column in _OURS.numbers if column != "speedup"},
                "kernel": places[cells["kernel"]],
                "run": _RUNS[as_choice(cells["run"], "run", _RUNS)],
                "plan": checks.as_json(cells["plan"], "plan"),
                "samples_us": _samples(cells.get("samples_us", "")),
            }
            pair = checks.checked_pair(given, kernels)
            _check_speedup(row, pair.naive_us, pair.staged_us)
            _keep_once(kept, pair[: StoredPair._fields.index("plan")], row, pair)
    return PlatformData(facts, kernels.stored, [pair for _, pair in kept.values()])


def _our_facts(rows: list[SheetRow], name: str, stored_facts: Callable[[str], PlatformFacts | None]) -> PlatformFacts:
    described = list({row.cells["facts"]: row for row in rows if row.cells.get("facts")}.values())
    row, platform = (described or rows)[-1], rows[0].cells["platform"]
    with _at(row, name):
        if len(described) > 1:
            raise InputError(
                "facts", f"line {described[0].line} has different ones for {quoted(platform)}; rename one platform"
            )
        facts = checks.checked_facts(checks.as_json(row.cells["facts"], "facts")) if described else None
        facts = facts or stored_facts(platform.lower())
        if not facts or not facts.rates:
            fix = "keep the first row of the export, and delete rows that are not pairs"
            raise InputError("platform", f"no row has the facts of {quoted(platform)}; {fix}")
    return facts._replace(name=platform)


def _samples(cell: str) -> bytes:
    try:
        with np.errstate(over="ignore"):
            return np.array(cell.split(), dtype="<f4").tobytes()
    except ValueError:
        raise InputError("samples_us", f"must be times with spaces between, not {quoted(cell)}") from None
