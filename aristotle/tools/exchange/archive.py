"""The export file: gzipped JSON lines. The first gives the format, the second the platform, each other one a record."""

import gzip
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from io import BytesIO
from typing import Any

from aristotle.errors import InputError, quoted
from aristotle.ir.fields import as_integer, as_object
from aristotle.store.writing import compact
from aristotle.tools.exchange import checks
from aristotle.tools.exchange.bundle import (
    MOST_BYTES,
    MOST_RECORD_BYTES,
    MOST_RECORDS,
    ExportContents,
    PlatformData,
    PlatformFacts,
)

MAGIC = b"\x1f\x8b"
EXPORT_VERSION = 2
# What a file without variants says, so that every release reads it.
_VERSION_WITHOUT_VARIANTS = 1
_FORMAT = "aristotle export"
_KINDS = ("kernel", "pair", "failure", "probe", "outside_pair", "origin", "variant")


def write_archive(bundle: PlatformData, note: str) -> bytes:
    """The same bundle gives the same bytes."""
    header = {
        "format": _FORMAT,
        "version": EXPORT_VERSION if bundle.variants else _VERSION_WITHOUT_VARIANTS,
        "writer": f"Aristotle {version('aristotle-opencl')}",
        "note": note,
        "records": sum(map(len, bundle[1:])),
    }
    content = BytesIO()
    with gzip.GzipFile(fileobj=content, mode="wb", compresslevel=6, mtime=0) as file:
        file.writelines(f"{compact(line)}\n".encode() for line in (header, checks.facts_record(bundle.facts)))
        file.writelines(f"{compact({kind: record})}\n".encode() for kind, record in _records(bundle))
    return content.getvalue()


def _records(bundle: PlatformData) -> Iterator[tuple[str, Any]]:
    yield from (("kernel", json.loads(kernel.description)) for kernel in bundle.kernels)
    for pair in bundle.pairs:
        plan, samples = checks.as_json(pair.plan, "plan"), b64encode(pair.samples_us).decode()
        yield "pair", pair._asdict() | {"plan": plan, "samples_us": samples}
    for kernel, time in bundle.variants:
        steps, launch = time.variant
        record = {"kernel": kernel, **time._asdict(), "steps": [step.to_dict() for step in steps]}
        record |= {"plan": checks.as_json(time.plan, "plan"), "samples_us": b64encode(time.samples_us).decode()}
        del record["variant"]
        yield "variant", record | ({"launch": launch._asdict()} if launch else {})
    yield from (("failure", failure._asdict()) for failure in bundle.failures)
    yield from (("probe", p._asdict() | {"figures": checks.as_json(p.figures, "figures")}) for p in bundle.probes)
    yield from (("outside_pair", pair._asdict()) for pair in bundle.outside_pairs)
    yield from (("origin", origin._asdict()) for origin in bundle.origins)


def read_archive(content: bytes, name: str) -> ExportContents:
    _check_whole(content, name)
    with gzip.GzipFile(fileobj=BytesIO(content)) as file:
        lines = iter(partial(file.readline, MOST_RECORD_BYTES + 1), b"")
        header, number = _header(next(lines, b""), name), 2
        try:
            gathered = _Gathered(checks.checked_facts(_parsed(next(lines, b""))))
            for line in lines:
                if (number := number + 1) > header["records"] + 2:
                    raise InputError("record", "comes after the last one that the first line counts")
                gathered.add(_parsed(line))
        except InputError as error:
            raise InputError(f"{name}, line {number}", str(error)) from None
    if number < header["records"] + 2:
        raise InputError(name, f"has {number - 2:,} of its {header['records']:,} records; export it again")
    return ExportContents([gathered.bundle()], header["writer"], header["note"])


def _check_whole(content: bytes, name: str) -> None:
    """Its size and checksum, before any of it is parsed or kept."""
    try:
        with gzip.GzipFile(fileobj=BytesIO(content)) as file:
            while file.read(2**20):
                if file.tell() > MOST_BYTES:
                    raise InputError(name, f"holds more than {MOST_BYTES // 2**20} MiB when decompressed")
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(name, f"is damaged or cut short ({error}); copy or export it again") from None


def _parsed(line: bytes) -> Any:
    if len(line) > MOST_RECORD_BYTES:
        raise InputError("record", f"is longer than {MOST_RECORD_BYTES // 2**20} MiB")
    return checks.as_json(line, "record")


def _header(line: bytes, name: str) -> dict[str, Any]:
    try:
        header = as_object(_parsed(line), "header")
    except InputError:
        header = {}
    if header.get("format") != _FORMAT:
        raise InputError(name, "is not an Aristotle export; if it is a compressed CSV file, decompress it")
    if as_integer(header.get("version"), f"{name}: version", 1, 2**53) > EXPORT_VERSION:
        newer = f"has format {quoted(header['version'])}, and this Aristotle reads up to {EXPORT_VERSION}; upgrade it"
        raise InputError(name, newer)
    texts = {field: checks.as_text(header.get(field), f"{name}: {field}") for field in ("writer", "note")}
    return texts | {"records": as_integer(header.get("records"), f"{name}: records", 0, MOST_RECORDS)}


def _with_samples(record: Any, kind: str) -> dict[str, Any]:
    given = as_object(record, kind)
    try:
        return given | {"samples_us": b64decode(given.get("samples_us", ""), validate=True)}
    except (TypeError, ValueError):
        raise InputError("samples_us", "is not Base64") from None


class _Gathered:
    def __init__(self, facts: PlatformFacts) -> None:
        self._facts = facts
        self._kernels = checks.Kernels()
        self._records: dict[str, list[Any]] = {kind: [] for kind in _KINDS}
        ours: dict[str, Any] = {
            "kernel": self._kernels.add,
            "pair": lambda record: checks.checked_pair(_with_samples(record, "pair"), self._kernels),
            "variant": lambda record: checks.checked_variant(_with_samples(record, "variant"), self._kernels),
            "failure": partial(checks.checked_failure, kernels=self._kernels),
            "probe": checks.checked_probe,
        }
        # Neither kind of platform may carry the other's measurements.
        measurements = ours if facts.rates else {"outside_pair": checks.checked_outside_pair}
        self._checks = measurements | {"origin": checks.checked_origin}

    def add(self, line: Any) -> None:
        members = as_object(line, "record", self._checks)
        if len(members) != 1:
            raise InputError("record", f"must be one of {', '.join(self._checks)}")
        ((kind, record),) = members.items()
        self._records[kind].append(self._checks[kind](record))

    def bundle(self) -> PlatformData:
        return PlatformData(self._facts, self._kernels.stored, *(self._records[kind] for kind in _KINDS[1:]))
