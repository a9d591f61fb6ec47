"""Checking the records of a file that came from elsewhere. Nothing reaches a database without passing here."""

import json
import re
from collections.abc import Collection
from typing import Any, get_args, get_type_hints

import numpy as np

from aristotle.codegen.generate import GENERATOR_VERSION
from aristotle.errors import InputError, quoted
from aristotle.ir.catalogue import CATALOGUE
from aristotle.ir.description import read_description
from aristotle.ir.fields import as_choice, as_integer, as_name, as_object, as_sizes
from aristotle.ir.steps import KernelVariant, LaunchShape, Step
from aristotle.store.outside import RUNTIME, outside_platform
from aristotle.store.probes import Status
from aristotle.store.records import FILL_RUN, REPEAT_RUN, Device, FailureKind, Origin, OutsidePair, Rates
from aristotle.store.staging import staging_of
from aristotle.store.times import StoredTime
from aristotle.store.writing import compact, keyed_description, normal_variant
from aristotle.tools.exchange.bundle import (
    PlatformFacts,
    StoredFailure,
    StoredKernel,
    StoredPair,
    StoredProbe,
    StoredVariant,
)
from aristotle.transform.plan.recipe import Fill, Pitch, Reads, Recipe

_MOST_TEXT = 1000
_MOST_MESSAGE = 2**19
_MOST_NESTING = 16
_TIMES_US = (1e-3, 1e12)
_RATES = (1e-9, 1e15)
_MOST_COUNT = 2**53
_MOST_COUNTS = {"compute_units": 2**20, "group_items": 2**20, "resident_items": 2**27, "resident_groups": 2**20}
_SIDES = (16, 2**20)
_MOST_STEPS_CHARACTERS = 2**14


class Kernels:
    """A bundle's kernels so far, for its pairs and failures to refer to."""

    def __init__(self) -> None:
        self.stored: list[StoredKernel] = []
        self._arrays: list[list[str]] = []
        self._launches: list[LaunchShape] = []

    def add(self, description: Any) -> int:
        kernel = read_description(description).kernel
        self.stored.append(StoredKernel(*keyed_description(kernel)))
        self._arrays.append([array.name for array in kernel.arrays])
        self._launches.append(LaunchShape(kernel.grid, kernel.group))
        return len(self.stored) - 1

    def subject(self, given: dict[str, Any]) -> tuple[int, int, int, str]:
        """The kernel, generator, run and stage."""
        place = as_integer(given["kernel"], "kernel", 0, len(self.stored) - 1)
        stage = [name.strip() for name in as_text(given["stage"], "stage", 2**14).split(",") if name.strip()]
        if len(set(stage)) < len(stage) or not set(stage) <= set(self._arrays[place]):
            raise InputError("stage", f"must name arrays of its kernel, each once, not {quoted(given['stage'])}")
        run = as_integer(given["run"], "run", FILL_RUN, REPEAT_RUN)
        return place, _generator(given["generator"]), run, ",".join(stage)

    def variant(self, given: dict[str, Any]) -> tuple[int, KernelVariant]:
        """The kernel and its variant. Steps need not be known, but the arrays that they list must be."""
        place = as_integer(given["kernel"], "kernel", 0, len(self.stored) - 1)
        steps = _as_list(given["steps"], "steps")
        _check_values(steps, "steps")
        as_text(compact(steps), "steps", _MOST_STEPS_CHARACTERS)
        for step in steps:
            as_name(as_object(step, "steps").get("step"), "steps.step")
            if any(array not in self._arrays[place] for array in _as_list(step.get("arrays", []), "steps.arrays")):
                raise InputError("steps.arrays", f"must name arrays of its kernel, not {quoted(step['arrays'])}")
        variant = KernelVariant(
            tuple(map(Step.from_dict, steps)), _launch(given["launch"]) if "launch" in given else None
        )
        return place, normal_variant(variant, self._launches[place])


def as_json(text: str | bytes, field: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(field, f"is not JSON ({error})") from None


def as_record(value: Any, field: str, names: Collection[str], optional: Collection[str] = ()) -> dict[str, Any]:
    given = as_object(value, field, names)
    for name in (name for name in names if name not in given and name not in optional):
        raise InputError(field, f"has no {name}")
    return given


def as_text(value: Any, field: str, most: int = _MOST_TEXT, kept: str = "") -> str:
    """What a terminal would act on becomes a space."""
    if not isinstance(value, str) or len(value) > most:
        raise InputError(field, f"must be text of at most {most:,} characters, not {quoted(value)}")
    return value if value.isprintable() else "".join(c if c.isprintable() or c in kept else " " for c in value)


def as_number(value: Any, field: str, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(field, f"must be a number from {low:g} to {high:g}, not {quoted(value)}")
    return value


def _as_list(value: Any, field: str, length: int | None = None) -> list[Any]:
    if not isinstance(value, list) or length not in (None, len(value)):
        raise InputError(field, f"must be a list{f' of {length}' if length else ''}, not {quoted(value)}")
    return value


def _generator(value: Any) -> int:
    version = as_integer(value, "generator", 0, _MOST_COUNT)
    if version > GENERATOR_VERSION:
        raise InputError("generator", f"is {version}, and this Aristotle has {GENERATOR_VERSION}; upgrade it")
    return version


def _recipe(given: dict[str, Any]) -> Recipe:
    return Recipe(
        as_choice(given["fill"], "fill", get_args(Fill)),
        as_choice(given["pitch"], "pitch", get_args(Pitch)),
        as_integer(given["chunk"], "chunk", 1, 1024),
        as_choice(given["reads"], "reads", get_args(Reads)),
    )


def _typed(kind: Any, value: Any, field: str) -> Any:
    """A record whose annotations say all that there is to check."""
    given, members = as_record(value, field, kind._fields), list[Any]()
    for name, annotation in get_type_hints(kind).items():
        member, where = given[name], f"{field}.{name}"
        if annotation is bool and not isinstance(member, bool):
            raise InputError(where, f"must be true or false, not {quoted(member)}")
        if annotation is int:
            member = as_integer(member, where, int(name in _MOST_COUNTS), _MOST_COUNTS.get(name, _MOST_COUNT))
        if annotation is float and (name, member) != ("double_ops_per_ns", 0):
            member = as_number(member, where, *_RATES)
        members.append(as_text(member, where) if annotation is str else member)
    return kind(*members)


def facts_record(facts: PlatformFacts) -> dict[str, Any]:
    return {
        **facts._asdict(),
        "device": facts.device._asdict() if facts.rates else {"name": facts.device.name},
        "rates": facts.rates and facts.rates._asdict(),
        "recipes": {str(generator): recipe._asdict() for generator, recipe in facts.recipes.items()},
    }


def checked_facts(value: Any) -> PlatformFacts:
    given = as_record(value, "platform", PlatformFacts._fields, ["rates"])
    if "rates" not in given:
        return outside_facts(as_record(given["device"], "device", ["name"])["name"])
    device, rates = _typed(Device, given["device"], "device"), _typed(Rates, given["rates"], "rates")
    if device.kind not in ("gpu", "cpu", "other") or device.runtime == RUNTIME:
        raise InputError("device", "must be a gpu, a cpu or other, under an OpenCL runtime")
    if device.has_doubles and not rates.double_ops_per_ns:
        raise InputError("rates.double_ops_per_ns", "must be above 0 for a device that has doubles")
    recipes = {
        _generator(generator): _recipe(as_record(recipe, "recipes", Recipe._fields))
        for generator, recipe in as_object(given["recipes"], "recipes").items()
    }
    return PlatformFacts(
        as_text(given["name"], "name"), device, rates, recipes, as_text(given["collected_at"], "collected_at")
    )


def outside_facts(device: Any) -> PlatformFacts:
    name = " ".join(as_text(device, "device").split())
    if not name:
        raise InputError("device", "is empty; name the device in every row")
    return PlatformFacts(name, outside_platform(name, name).device, None, {}, "")


def checked_pair(value: Any, kernels: Kernels) -> StoredPair:
    """Its samples are bytes already."""
    given = as_record(value, "pair", StoredPair._fields)
    subject = kernels.subject(given)
    if not subject[-1]:
        raise InputError("stage", "is empty; a pair stages at least one array")
    return StoredPair._make((*subject, *_recipe(given), _plan(given["plan"]), *_timing(given, "naive_us", "staged_us")))


def checked_variant(value: Any, kernels: Kernels) -> StoredVariant:
    """Its samples are bytes already."""
    fields = ("kernel", "steps", "launch", *(field for field in StoredTime._fields if field != "variant"))
    given = as_record(value, "variant", fields, ["launch"])
    place, variant = kernels.variant(given)
    if staging_of(variant):
        raise InputError("steps", "only stage arrays, at the kernel's own launch; write that as a pair")
    as_object(given["plan"], "plan")
    _check_values(given["plan"], "the plan's members")
    generator, run = _generator(given["generator"]), as_integer(given["run"], "run", FILL_RUN, REPEAT_RUN)
    timing = _timing(given, "baseline_us", "time_us")
    return StoredVariant(place, StoredTime(generator, run, variant, compact(given["plan"]), *timing))


def _launch(value: Any) -> LaunchShape:
    given = as_record(value, "launch", LaunchShape._fields)
    return LaunchShape(*(as_sizes(given[shape], f"launch.{shape}", _MOST_COUNT) for shape in LaunchShape._fields))


def _timing(given: dict[str, Any], baseline: str, time: str) -> tuple[str, float, float, float, bytes]:
    samples = given["samples_us"]
    times = np.frombuffer(samples[: len(samples) // 8 * 8], "<f4")
    if len(samples) % 8 or not (np.isfinite(times).all() and (times >= 0).all()):
        raise InputError("samples_us", "must be times, naive and staged in turn")
    return (
        as_text(given["cache_policy"], "cache_policy"),
        as_number(given[baseline], baseline, *_TIMES_US),
        as_number(given[time], time, *_TIMES_US),
        as_number(given["uncertainty"], "uncertainty", 0, 100),
        samples,
    )


def _plan(value: Any) -> str:
    def sizes(listed: Any) -> list[int]:
        return [as_integer(size, "plan", 0, 2**31) for size in _as_list(listed, "plan")]

    given = as_record(value, "plan", ("chunks", "tiles", "interior"), optional=("interior",))
    chunks = as_object(given["chunks"], "plan.chunks")
    tiles = (_as_list(tile, "plan.tiles", 3) for tile in _as_list(given["tiles"], "plan.tiles"))
    return compact(
        {
            "chunks": dict(zip((as_text(loop, "plan") for loop in chunks), sizes([*chunks.values()]), strict=True)),
            "tiles": [[as_name(array, "plan"), sizes(extents), sizes(pitches)] for array, extents, pitches in tiles],
        }
        | ({"interior": True} if given.get("interior") else {})
    )


def checked_failure(value: Any, kernels: Kernels) -> StoredFailure:
    given = as_record(value, "failure", StoredFailure._fields)
    message = as_text(given["message"], "message", _MOST_MESSAGE, "\n\t")
    return StoredFailure(*kernels.subject(given), as_choice(given["kind"], "kind", get_args(FailureKind)), message)


def checked_probe(value: Any) -> StoredProbe:
    given = as_record(value, "probe", StoredProbe._fields)
    as_object(given["figures"], "figures")
    _check_values(given["figures"], "figures")
    return StoredProbe(
        as_text(given["probe"], "probe"),
        as_integer(given["version"], "version", 0, _MOST_COUNT),
        as_text(given["variant"], "variant"),
        as_choice(given["status"], "status", get_args(Status)),
        compact(given["figures"]),
        as_text(given["note"], "note", _MOST_MESSAGE, "\n\t"),
        as_text(given["measured_at"], "measured_at"),
    )


def _check_values(value: Any, field: str, levels: int = _MOST_NESTING) -> None:
    """JSON of no fixed form."""
    if not levels:
        raise InputError(field, f"nest more than {_MOST_NESTING} levels deep")
    if isinstance(value, dict | list):
        for member in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_values(member, field, levels - 1)
    elif isinstance(value, str) and as_text(value, field, _MOST_MESSAGE, "\n\t") != value:
        raise InputError(field, f"hold control characters, in {quoted(value)}")
    elif isinstance(value, int | float) and not isinstance(value, bool):
        as_number(value, field, -1e300, 1e300)


def checked_outside_pair(value: Any) -> OutsidePair:
    spreads = ("naive_spread", "staged_spread")
    given = as_record(value, "outside_pair", OutsidePair._fields, spreads)
    if as_integer(given["map"], "pattern", 0, _MOST_COUNT) not in CATALOGUE:
        raise InputError("pattern", f"{given['map']} is not in the catalogue; `aristotle maps` lists it")
    naive_spread, staged_spread = (as_number(given[key], key, 0, 1000) if key in given else None for key in spreads)
    return OutsidePair(
        int(given["map"]),
        as_integer(given["n"], "n", *_SIDES),
        as_number(given["naive_us"], "the time without staging, in microseconds", *_TIMES_US),
        as_number(given["staged_us"], "the time with staging, in microseconds", *_TIMES_US),
        naive_spread,
        staged_spread,
    )


def checked_origin(value: Any) -> Origin:
    origin: Origin = _typed(Origin, value, "origin")
    if not re.fullmatch(r"[0-9a-f]{64}", origin.sha256):
        raise InputError("origin.sha256", f"must be 64 hexadecimal digits, not {quoted(origin.sha256)}")
    return origin
