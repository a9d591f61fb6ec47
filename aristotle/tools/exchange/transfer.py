"""Exporting a platform to a file, and importing one."""

import re
import sqlite3
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from aristotle.costmodel.lending import lent_model
from aristotle.costmodel.model.features import staging_inputs
from aristotle.costmodel.model.storage import save_model
from aristotle.errors import AristotleError, InputError
from aristotle.outputs import FileKind, check_output, write_output
from aristotle.store import reading
from aristotle.store.connection import connect, scratch_copy
from aristotle.store.places import shipped_databases, user_database, user_models
from aristotle.store.records import Origin, Platform
from aristotle.tools.exchange.archive import MAGIC, read_archive, write_archive
from aristotle.tools.exchange.bundle import MOST_BYTES, ExportContents, PlatformData, PlatformFacts
from aristotle.tools.exchange.checks import as_text
from aristotle.tools.exchange.extracting import database_of, extract, facts_of
from aristotle.tools.exchange.merging import MergeCounts, merge
from aristotle.tools.exchange.pair_sheets import read_pairs, write_pairs

if TYPE_CHECKING:
    from aristotle.costmodel.model.train import TrainingResult

_SQLITE = b"SQLite format 3\0"


class ImportResult(NamedTuple):
    merged: MergeCounts
    unused_pairs: int  # of the file's, those of another recipe than the platform has here
    trained: "TrainingResult | None"
    problem: str | None  # why the platform cannot answer yet


def _is_archive(head: bytes) -> bool:
    try:
        return b'"aristotle export"' in zlib.decompressobj(wbits=31).decompress(head, 64)
    except zlib.error:
        return False


_ARCHIVE = FileKind("an Aristotle export", _is_archive)
# The first columns of either layout, also after a spreadsheet has saved them with its own quotes and separators.
_SHEET = FileKind(
    "a CSV file of pairs",
    re.compile(rb"(?i)\W*(platform\W+grid\W+group\W+stage\W+speedup|device\W+pattern\W+n\W+time_without_ms)").match,
)


def export_platform(database: Path, name: str, path: Path, note: str = "", force: bool = False) -> PlatformData:
    is_csv = path.suffix.lower() == ".csv"
    kind = _SHEET if is_csv else _ARCHIVE
    check_output(path, kind, force, inputs=(database, user_database()))
    bundle = extract(database, name)
    if is_csv and note:
        raise InputError("--note", "cannot be stored in a CSV file; leave it out, or choose another suffix")
    if is_csv and not (bundle.pairs or bundle.outside_pairs):
        raise AristotleError(f"{name} has no pairs, and CSV holds nothing else; choose another suffix")
    note = as_text(note, "--note")
    try:
        content = write_pairs(bundle) if is_csv else write_archive(bundle, note)
        _parcel(content, "its export")  # what `import` would refuse is better found on this machine
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise AristotleError(f"the database {database} is damaged or too large to export: {error}") from None
    write_output(path, kind, content, force)
    return bundle


def import_file(path: Path, announce: Callable[[str], None], name: str | None = None) -> list[ImportResult]:
    """All of it is rehearsed on a copy, training included, so nothing is stored unless everything works."""
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    parcel = _parcel(content, str(path))
    if name is not None and len(parcel.bundles) != 1:
        raise InputError("--name", f"names one platform, and {path} has {len(parcel.bundles)}")
    now = datetime.now(UTC).isoformat(timespec="seconds")
    origin = Origin(sha256(content).hexdigest(), as_text(path.name, "file"), parcel.writer, parcel.note, "", now, 0)
    with scratch_copy(user_database()) as copy:
        _, rehearsed = _merge_all(copy, parcel, origin, name)
        outcomes = {platform: _trained(copy, platform, announce) for platform in rehearsed.values()}
    imported = []
    with connect(user_database(), create=True) as connection:
        merges, platforms = _merge_all(connection, parcel, origin, name)
        for bundle, merged in zip(parcel.bundles, merges, strict=True):
            platform = platforms.get(merged.platform)
            if platform and platform not in outcomes:  # another process took the name or chose the recipe meanwhile
                outcomes[platform] = _trained(connection, platform, announce)
            outcome = outcomes[platform] if platform else "it has no pairs yet" if bundle.facts.rates else None
            imported.append(_finished(bundle, merged, platform, outcome))
    return imported


def _parcel(content: bytes, name: str) -> ExportContents:
    if len(content) > MOST_BYTES:
        raise InputError(name, f"is larger than {MOST_BYTES // 2**20} MiB")
    if content.startswith(_SQLITE):
        raise InputError(name, "is a database; set ARISTOTLE_HOME to its folder, and `aristotle export` its platforms")
    return read_archive(content, name) if content.startswith(MAGIC) else read_pairs(content, name, _stored_facts)


def _stored_facts(name: str) -> PlatformFacts | None:
    if not (database := database_of(name)):
        return None
    with connect(database) as connection:
        return facts_of(connection, name)


def _merge_all(
    connection: sqlite3.Connection, parcel: ExportContents, origin: Origin, name: str | None
) -> tuple[list[MergeCounts], dict[str, Platform]]:
    """In one transaction. Also gives those of the platforms that have a recipe."""
    reserved = [path.stem for path in shipped_databases()]
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        merges = [merge(connection, bundle, origin, reserved, name) for bundle in parcel.bundles]
        names = {merged.platform for merged in merges}
        stored, _ = reading.stored_platforms(connection)
        return merges, {each.name: each.current for each in stored if each.current and each.name in names}


def _trained(
    connection: sqlite3.Connection, platform: Platform, announce: Callable[[str], None]
) -> "TrainingResult | str":
    # Not at the top, where `export` would wait for scikit-learn too.
    from aristotle.costmodel.model.table import TooFewPairsError, read_table
    from aristotle.costmodel.model.train import train

    announce(f"Training {platform.name}.")
    try:
        table = read_table(connection, platform)
        return train(table, lent_model(platform.device, len(table.pairs)))
    except TooFewPairsError as error:
        return error.problem


def _finished(
    bundle: PlatformData, merged: MergeCounts, platform: Platform | None, outcome: "TrainingResult | str | None"
) -> ImportResult:
    used = platform and platform.recipe
    unused = sum(pair.run > 0 and pair.recipe != used for pair in bundle.pairs)
    model = user_models() / f"{merged.platform}.npz"
    if outcome is None or isinstance(outcome, str):
        if merged.is_new:
            model.unlink(missing_ok=True)  # of a platform that once had the name
        return ImportResult(merged, unused, None, outcome)
    assert platform
    try:
        save_model(outcome.stored, staging_inputs(platform), model)
    except AristotleError as error:
        raise AristotleError(f"{error}; the pairs are stored, and the model is built when first needed") from None
    return ImportResult(merged, unused, outcome, None)
