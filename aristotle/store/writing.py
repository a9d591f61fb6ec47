"""Adding to one platform's measurements. Each call is one transaction."""

import json
import re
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
from aristotle.ir.steps import KernelVariant, LaunchShape
from aristotle.store.checksums import Record, changing, damage, read_sound, seal
from aristotle.store.reading import platform_names, platform_recipe, stored_kernel, stored_platform, stored_platforms
from aristotle.store.records import MAIN_RUN, Device, Failure, Pair, Rates, TimedVariant
from aristotle.store.staging import staged_variant, staging_of
from aristotle.store.times import StoredTime, insert_time, stored_description, stored_variant, time_of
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


def keyed_description(kernel: Kernel) -> tuple[str, str]:
    return kernel_key(kernel), compact(describe(kernel))


def normal_variant(variant: KernelVariant, own: LaunchShape) -> KernelVariant:
    """With three sizes in each shape, and without a launch that is the kernel's own, so that it is stored once."""
    launch = variant.launch and LaunchShape(*((*shape, 1, 1)[:3] for shape in variant.launch))
    return variant._replace(launch=None if launch == own else launch)


class Recorder:
    def __init__(self, connection: Connection, platform: str, is_collecting: bool = True) -> None:
        self.connection = connection
        self.platform_id = stored_platform(connection, platform).id
        self._scope = (self.platform_id, GENERATOR_VERSION)
        if is_collecting:
            with self._changing(Record("platforms", self.platform_id, platform)):
                now = datetime.now(UTC).isoformat(timespec="seconds")
                connection.execute("UPDATE platforms SET collected_at = ? WHERE id = ?", (now, self.platform_id))

    def recipe(self) -> Recipe | None:
        return platform_recipe(self.connection, self.platform_id)

    def set_recipe(self, recipe: Recipe) -> Recipe:
        """Returns the one in force, which another collection may have chosen first."""
        with self._changing(Record("recipes", self.platform_id)):
            if not self.recipe():
                self.connection.execute("INSERT INTO recipes VALUES (?, ?, ?, ?, ?, ?)", (*self._scope, *recipe))
        return self.recipe() or recipe

    def done(self) -> set[tuple[str, int]]:
        """The kernel and run of each pair or failure of today's generator. Pairs of another recipe do not count."""
        scope = "JOIN kernels ON kernels.id = kernel WHERE (platform, generator) = (?, ?)"
        done, recipe = (
            set(self.connection.execute(f"SELECT key, run FROM failures {scope}", self._scope)),
            self.recipe(),
        )
        query = f"SELECT key, run, steps, launch FROM times JOIN step_lists ON step_lists.id = step_list {scope}"
        query += " AND typeof(steps) = 'text'"  # a pair's are never packed
        for key, run, *variant in self.connection.execute(query, self._scope):
            if (staging := staging_of(stored_variant(*variant))) and (
                run < MAIN_RUN or recipe in (None, staging.recipe)
            ):
                done.add((key, run))
        return done

    def speedups(self, run: int) -> dict[str, dict[Recipe, float]]:
        """By kernel and recipe."""
        found: dict[str, dict[Recipe, float]] = {}
        for row in read_sound(self.connection, "times", self.platform_id):
            time = time_of(row)
            if (time.generator, time.run) == (GENERATOR_VERSION, run) and (staging := staging_of(time.variant)):
                found.setdefault(row["key"], {})[staging.recipe] = time.baseline_us / time.time_us
        return found

    def add(
        self,
        kernel: Kernel,
        run: int,
        timed: Sequence[Pair | TimedVariant],
        failures: Sequence[Failure],
        replaces: bool = False,
    ) -> None:
        """With `replaces`, a time takes the place of an earlier one of the same variant."""
        platform_id, generator = self._scope
        connection, (key, text) = self.connection, keyed_description(kernel)
        with self._changing(Record("times", self.platform_id, key), Record("failures", self.platform_id, key)):
            kernel_id, stored = stored_description(connection, key, text)
            names = matching_arrays(kernel, kernel if stored == text else stored_kernel(stored))
            own = LaunchShape(kernel.grid, kernel.group)
            for each in timed:
                variant = staged_variant(each.stage, each.recipe) if isinstance(each, Pair) else each.variant
                variant, timing = normal_variant(variant, own).renamed(names), each.timing
                if staging_of(variant) and each.plan.keys() - {"interior"} != {"chunks", "tiles"}:
                    raise ValueError("a variant that only stages arrays is a pair, and needs its plan's summary")
                figures = timing.naive_us, timing.staged_us, timing.uncertainty, _packed(timing.samples_ns)
                time = StoredTime(generator, run, variant, compact(each.plan), _CACHE_POLICY, *figures)
                insert_time(connection, platform_id, kernel_id, time, replaces)
            for kind, message, stage in failures:
                where = platform_id, kernel_id, generator, run, ",".join(names[array] for array in stage)
                connection.execute(_ADD_FAILURE_ONCE, (*where, kind, message, *where, kind))

    @contextmanager
    def _changing(self, *records: Record) -> Iterator[None]:
        with self.connection:
            self.connection.execute("BEGIN IMMEDIATE")
            with changing(self.connection, *records):
                yield
