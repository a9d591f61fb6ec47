"""Data sheets: the shipped ones and the user's, and which of them a name means."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from aristotle.costmodel.counts.widths import Widths
from aristotle.costmodel.occupancy.architectures import architecture
from aristotle.errors import InputError, quoted
from aristotle.frontend.project.files import read_text
from aristotle.ir.fields import as_integer, as_object
from aristotle.store.places import home

_HERE = Path(__file__).parent
_MOST_BYTES = 2**20
_RANGES = {"clock_mhz": (100, 10_000), "memory_gb_per_s": (5, 100_000), "l2_mb": (0.1, 4096)}
_MAKERS_WORDS = re.compile(r"nvidia|geforce|tesla|[^a-z0-9]")


class DataSheet(NamedTuple):
    """Of an NVIDIA GPU."""

    name: str
    device: str  # as its driver names it
    architecture: str
    multiprocessors: int
    clock_mhz: float  # the boost clock
    memory_gb_per_s: float
    l2_mb: float
    source: str
    names: tuple[str, ...] = ()  # others that it goes by


class Throughputs(NamedTuple):
    float_lanes: int
    double_lanes: int
    load_lanes: int
    l2_bytes: float
    l2_share: float
    l2_cycles: float
    memory_cycles: float


class CountingSheet(NamedTuple):
    """Of a GPU whose accesses can be counted, and whose times cannot be estimated."""

    name: str
    device: str
    names: str
    wave_items: int
    line_bytes: int
    local_bytes: int
    architecture: str = ""
    banks: int = 0  # where they are known

    @property
    def widths(self) -> Widths:
        return Widths(self.wave_items, self.line_bytes, self.line_bytes, self.banks or self.wave_items)


def user_sheets_folder() -> Path:
    return home() / "devices"


@cache
def throughputs() -> dict[str, Throughputs]:
    found: dict[str, Throughputs] = {}
    for name, table in tomllib.loads(read_text(_HERE / "throughputs.toml")).items():
        like = found[table.pop("like")]._asdict() if "like" in table else {}
        found[name] = Throughputs(**like | table)
    return found


@cache
def counting_sheets() -> tuple[CountingSheet, ...]:
    return tuple(
        CountingSheet(name, **table) for name, table in tomllib.loads(read_text(_HERE / "others.toml")).items()
    )


@cache
def shipped_sheets() -> dict[str, DataSheet]:
    return {path.stem: _read(path, 0) for path in sorted(_HERE.glob("nvidia/*.toml"))}


def data_sheets() -> list[DataSheet]:
    """The user's come first, and hide shipped ones of their names."""
    paths = sorted(path for path in user_sheets_folder().glob("*") if path.suffix.lower() == ".toml" and path.is_file())
    own = [_read(path, path.stat().st_mtime_ns) for path in paths]
    return own + [sheet for name, sheet in shipped_sheets().items() if all(name != each.name for each in own)]


def sheet_named(name: str) -> DataSheet | None:
    """Only by a whole name: a laptop's RTX 4090 is another device than the card."""
    key = _key(name)
    if re.fullmatch(r"(sm|compute)[0-9]{2,3}[af]?", key):
        key = "sm" + key.lstrip("smcopute").rstrip("af")
    return next((each for each in data_sheets() if key in map(_key, (each.name, each.device, *each.names))), None)


def counting_sheet_named(name: str) -> CountingSheet | None:
    key = _key(name.partition(":")[0])  # as in gfx90a:xnack-
    return next((each for each in counting_sheets() if key == _key(each.name) or re.fullmatch(each.names, key)), None)


def _key(name: str) -> str:
    return _MAKERS_WORDS.sub("", name.lower())


@lru_cache(maxsize=256)
def _read(path: Path, _state_of_file: int) -> DataSheet:
    try:
        given = {
            key.lower().replace("-", "_"): value for key, value in tomllib.loads(read_text(path, _MOST_BYTES)).items()
        }
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(str(path), f"it is not TOML ({error})") from None
    members = {"device": path.stem, "source": "", "names": []} | as_object(given, str(path), DataSheet._fields[1:])
    for field in (field for field in DataSheet._fields[1:] if field not in members):
        raise InputError(str(path), f"it has no {field}")
    try:
        return _checked(path.stem.lower(), members)
    except InputError as error:
        raise InputError(str(path), f"{error.field.lstrip('-')} {error.problem}") from None


def _is_line(text: object) -> bool:
    """A name that is copied from a maker's page can hold no-break spaces."""
    return isinstance(text, str) and normalize("NFKC", text).isprintable()


def _checked(name: str, members: dict[str, Any]) -> DataSheet:
    names = [members["names"]] if isinstance(members["names"], str) else members["names"]
    for field, texts in (("names", names), *((field, [members[field]]) for field in ("device", "source"))):
        if not isinstance(texts, list) or not all(map(_is_line, texts)):
            raise InputError(field, f"must be text on one line, not {quoted(members[field])}")
    for field, (least, most) in _RANGES.items():
        if type(members[field]) not in (int, float) or not least <= members[field] <= most:
            raise InputError(field, f"must be a number from {least:,} to {most:,}, not {quoted(members[field])}")
    if (arch := architecture(str(members["architecture"])).name) not in throughputs():
        raise InputError("architecture", f"cannot be {arch}; times can be estimated for {', '.join(throughputs())}")
    units = as_integer(members["multiprocessors"], "multiprocessors", 1, 4096)
    return DataSheet(name, **members)._replace(architecture=arch, multiprocessors=units, names=tuple(names))
