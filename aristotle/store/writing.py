"""Adding to one platform's measurements. Each call is one transaction."""

import json
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from sqlite3 import Connection
from typing import Any
from unicodedata import normalize

import numpy as np

from aristotle.codegen.generate import GENERATOR_VERSION
from aristotle.ir.describe import describe
from aristotle.ir.identity import kernel_key, matching_arrays
from aristotle.ir.kernel import Kernel
from aristotle.store.checksums import Record, changing, damage, read, read_sound, seal
from aristotle.store.reading import platform_names, recipe_of, stored_kernel, stored_platform, stored_platforms
from aristotle.store.records import MAIN_RUN, Device, Failure, Pair, Rates
from aristotle.transform.plan.recipe import Recipe

# Both kernels run again and again on the same buffers, with nothing flushed between.
_CACHE_POLICY = "warm"
_MAKERS_WORDS = re.compile(r"\((r|tm)\)|\b(pthread|cpu|processor|with)\b|@.*")
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(com|lpt)[0-9]")
_ADD_FAILURE_ONCE = """
    INSERT INTO failures SELECT ?, ?, ?, ?, ?, ?, ? WHERE NOT EXISTS
    (SELECT 1 FROM failures WHERE (platform, kernel, generator, run, stage, kind) = (?, ?, ?, ?, ?, ?))
"""


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def _packed(samples_ns: tuple[tuple[int, int], ...]) -> bytes:
    return np.array(np.array(samples_ns) / 1000, dtype="<f4").tobytes()


def device_identity(device: Device) -> tuple[Any, ...]:
    return device.name, device.compute_units, device.driver, device.runtime, device.processor


def find_platform(connection: Connection, device: Device) -> tuple[str, Rates] | None:
    sound, damaged = stored_platforms(connection)
    if damaged:
        raise damage(connection, damaged)
    same = (platform for platform in sound if device_identity(platform.device) == device_identity(device))
    return next(((platform.name, platform.rates) for platform in same), None)


def add_platform(connection: Connection, device: Device, rates: Rates, reserved: Sequence[str]) -> None:
    """Its name is made from the device's, and is none of the `reserved` ones."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        insert_platform(connection, device, rates, name_stem(_MAKERS_WORDS.sub("", device.name.lower())), reserved)


def name_stem(wish: str) -> str:
    """Safe in a path, a URL and a shell."""
    plain = normalize("NFKD", wish).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:60].rstrip("-") or "device"


def insert_platform(connection: Connection, device: Device, rates: Rates, stem: str, reserved: Sequence[str]) -> str:
    """Inside the caller's transaction. A part of a reserved name is taken too, since users type such parts."""
    taken = set(platform_names(connection))
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(
        name
        for name in names
        if name not in taken and not _WINDOWS_DEVICES.fullmatch(name) and not any(name in other for other in reserved)
    )
    added = connection.execute(
        "INSERT OR IGNORE INTO platforms VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, '')",
        (name, *device_identity(device), compact(device._asdict()), compact(rates._asdict())),
    )
    if added.rowcount and added.lastrowid:
        seal(connection, Record("platforms", added.lastrowid, name))
    return name


def packed_kernel(kernel: Kernel) -> tuple[str, bytes]:
    """Its key and description, as they are stored."""
    return kernel_key(kernel), zlib.compress(compact(describe(kernel)).encode(), 9)


def stored_description(connection: Connection, key: str, description: bytes) -> tuple[int, bytes]:
    """The row of this key, and the description that was first stored under it."""
    connection.execute("INSERT OR IGNORE INTO kernels VALUES (NULL, ?, ?)", (key, description))
    kernel_id, stored = connection.execute("SELECT id, description FROM kernels WHERE key = ?", (key,)).fetchone()
    return kernel_id, stored


class Recorder:
    def __init__(self, connection: Connection, platform: str, is_collecting: bool = True) -> None:
        self._connection = connection
        self._id = stored_platform(connection, platform).id
        self._scope = (self._id, GENERATOR_VERSION)
        if is_collecting:
            with self._changing(Record("platforms", self._id, platform)):
                now = datetime.now(UTC).isoformat(timespec="seconds")
                connection.execute("UPDATE platforms SET collected_at = ? WHERE id = ?", (now, self._id))

    def recipe(self) -> Recipe | None:
        rows = read(self._connection, Record("recipes", self._id))
        return next((recipe_of(row) for row in rows if row["generator"] == GENERATOR_VERSION), None)

    def set_recipe(self, recipe: Recipe) -> Recipe:
        """Returns the one in force, which another collection may have chosen first."""
        with self._changing(Record("recipes", self._id)):
            self._connection.execute("INSERT OR IGNORE INTO recipes VALUES (?, ?, ?, ?, ?, ?)", (*self._scope, *recipe))
        return self.recipe() or recipe

    def done(self) -> set[tuple[str, int]]:
        """The kernel and run of everything measured or failed. Imported pairs of another recipe do not count."""
        select = "SELECT key, run FROM {} JOIN kernels ON id = kernel WHERE (platform, generator) = (?, ?)"
        recipe = "SELECT fill, pitch, chunk, reads FROM recipes WHERE (platform, generator) = (?, ?)"
        usable = f"(run < {MAIN_RUN} OR coalesce((fill, pitch, chunk, reads) = ({recipe}), TRUE))"
        query = f"{select.format('pairs')} AND {usable} UNION {select.format('failures')}"
        return set(self._connection.execute(query, self._scope * 3))

    def speedups(self, run: int) -> dict[str, dict[Recipe, float]]:
        """By kernel and recipe."""
        found: dict[str, dict[Recipe, float]] = {}
        for row in read_sound(self._connection, "pairs", self._id):
            if (row["generator"], row["run"]) == (GENERATOR_VERSION, run):
                found.setdefault(row["key"], {})[recipe_of(row)] = row["naive_us"] / row["staged_us"]
        return found

    def add(
        self, kernel: Kernel, run: int, pairs: Sequence[Pair], failures: Sequence[Failure], replaces: bool = False
    ) -> None:
        """With `replaces`, a pair takes the place of an earlier timing of the same pair."""
        platform_id, generator = self._scope
        connection, (key, text) = self._connection, packed_kernel(kernel)
        with self._changing(Record("pairs", self._id, key), Record("failures", self._id, key)):
            kernel_id, stored = stored_description(connection, key, text)
            names = matching_arrays(kernel, kernel if stored == text else stored_kernel(stored))

            def where(stage: tuple[str, ...]) -> tuple[Any, ...]:
                return platform_id, kernel_id, generator, run, ",".join(names[array] for array in stage)

            for stage, recipe, plan, (*times, samples) in pairs:
                connection.execute(
                    f"INSERT OR {'REPLACE' if replaces else 'IGNORE'} INTO pairs VALUES ({', '.join('?' * 15)})",
                    (*where(stage), *recipe, compact(plan), _CACHE_POLICY, *times, _packed(samples)),
                )
            for kind, message, stage in failures:
                connection.execute(_ADD_FAILURE_ONCE, (*where(stage), kind, message, *where(stage), kind))

    @contextmanager
    def _changing(self, *records: Record) -> Iterator[None]:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            with changing(self._connection, *records):
                yield
