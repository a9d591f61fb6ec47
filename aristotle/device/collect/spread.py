"""A seeded, endless sample of training kernels with one to four MAPs, sized to a device."""

from collections.abc import Iterator
from itertools import count
from math import log2, prod
from random import Random
from typing import Any, NamedTuple

from aristotle.device.collect.patterns import COMMON, IRREGULAR, IRREGULAR_MIXES, READS, STORES, Draw
from aristotle.device.measure.scale import Scale, fits, work_per_item
from aristotle.errors import InputError
from aristotle.ir.arithmetic import place_arithmetic
from aristotle.ir.checks import CONSTANT_BYTES
from aristotle.ir.description import read_description
from aristotle.ir.kernel import Kernel

RUNTIME_SIZES = ("grid_x", "grid_y", "grid_z", "n", "d", "m", "width")
_RANDOM_MIXES = 600
GROUPS: dict[int, dict[tuple[int, ...], float]] = {
    1: {(32,): 1, (64,): 2, (96,): 0.3, (128,): 3, (192,): 0.5, (256,): 5, (512,): 2, (1024,): 1.5},
    2: {
        (16, 16): 6, (32, 8): 4, (8, 8): 2, (32, 4): 2, (32, 16): 1.5, (32, 32): 2, (16, 8): 1.5, (64, 4): 1.5,
        (8, 4): 0.5, (32, 1): 0.5, (64, 1): 0.5, (128, 1): 0.7, (256, 1): 1, (128, 2): 0.5, (8, 32): 0.7,
        (4, 16): 0.4, (16, 4): 0.5, (64, 16): 0.4, (12, 12): 0.3, (1, 64): 0.2,
    },
    3: {
        (8, 8, 8): 2, (8, 8, 4): 2, (32, 4, 2): 2, (16, 16, 1): 2, (32, 8, 1): 2, (4, 4, 4): 1, (16, 4, 4): 1.5,
        (32, 4, 4): 1, (16, 8, 8): 1, (64, 2, 1): 0.7, (32, 1, 1): 0.3,
    },
}  # fmt: skip
_TYPES = {
    "float": 60, "double": 10, "float4": 6, "float2": 4, "int": 6, "uchar": 5, "ushort": 3, "uchar4": 3,
    "double2": 1.5, "uint4": 1.5,
}  # fmt: skip
_RADII = {1: 6, 2: 5, 3: 4, 4: 2, 5: 1.5, 6: 0.7, 7: 1.2, 8: 0.7, 10: 0.4}
_LONG_RADII = {**_RADII, 12: 1, 16: 2, 24: 1, 32: 1.5, 64: 1}
_LENGTHS = {
    32: 1,
    64: 2,
    100: 1,
    128: 2,
    256: 3,
    384: 1,
    512: 3,
    777: 0.5,
    1000: 1.5,
    1024: 3,
    2048: 2,
    4096: 1.5,
}
_SERIAL_LENGTHS = (1024, 2048, 3000, 4096, 8192, 16384)
# Few work-items do the work: one in all, one in each group, a corner, an edge or a diagonal.
_SPARSE_GUARDS = {
    1: ("x == 0", "x == 0", "lx == 0", "x < 20", "x < grid_x/8", "x > grid_x - grid_x/5", "x % 8 == 0"),
    2: ("y == 0", "x == 0", "lx == 0", "ly == 0", "x == y", "x > grid_x/2 && y > grid_y/2", "x < grid_x/6"),
}
_TRIANGULAR_GUARDS = ("x <= y", "x >= y", "x < y", "x + y < grid_x")
_TRIANGLES = 0.3  # of the irregular kernels
_THIN_EVERY, _IRREGULAR_EVERY = 5, 8
_LEAST_THIN_WORK, _MOST_THIN_WORK = 64, 2**17
_PLAIN_OPS = {0: 10, 1: 3, 2: 2, 4: 2, 8: 1.5, 16: 1, 32: 0.6, 96: 0.3}


class Mix(NamedTuple):
    dimensions: int
    patterns: tuple[str, ...]


def spread(scale: Scale, seed: int) -> Iterator[dict[str, Any]]:
    """Any start of it is a fair sample: a third each of lone patterns, common mixes and random ones.

    Between them come thin launches, which leave most of a device idle, and irregular kernels.
    """
    lone = [Mix(dimensions, (name,)) for dimensions, reads in READS.items() for name in reads]
    common = [Mix(dimensions, names) for dimensions, mixes in COMMON.items() for names in mixes]
    random = Random(seed)
    decks = [lone, common, [_random_mix(random) for _ in range(_RANDOM_MIXES)]]
    for deck in decks:
        random.shuffle(deck)
    for number in count():
        deck = decks[number % 3]
        description = _sized(deck[number // 3 % len(deck)], scale, Random(f"{seed} {number}"))
        if description:
            yield description
        if number % _THIN_EVERY == 1 and (description := thin(scale, Random(f"{seed} {number} thin"))):
            yield description
        if number % _IRREGULAR_EVERY == 3 and (description := irregular(scale, Random(f"{seed} {number} irregular"))):
            yield description


def irregular(scale: Scale, random: Random) -> dict[str, Any] | None:
    """A triangle of work-items, a folded border, or a branch between arrays."""
    if random.random() < _TRIANGLES:
        return _sized(Mix(2, random.choice(COMMON[2])), scale, random, guard=random.choice(_TRIANGULAR_GUARDS))
    dimensions = _weighted(random, {1: 3, 2: 5})
    return _sized(Mix(dimensions, random.choice(IRREGULAR_MIXES[dimensions])), scale, random)


def thin(scale: Scale, random: Random) -> dict[str, Any] | None:
    """Few groups with long loops, or a guard that few work-items pass. None if the draw does not fit the device."""
    dimensions = _weighted(random, {1: 3, 2: 1})
    lone = [(name,) for name in READS[dimensions]]
    mix = Mix(dimensions, random.choice(random.choice((lone, COMMON[dimensions]))))
    try:
        description = _drawn(mix, scale, random)
        description["args"]["n"] = random.choice(_SERIAL_LENGTHS)
        groups = [round(2 ** random.uniform(-1, 9 / dimensions)) or 1 for _ in range(dimensions)]
        description["grid"] = [count * side for count, side in zip(groups, description["group"], strict=True)]
        if random.random() < 0.65:
            description["guard"] = random.choice(_SPARSE_GUARDS[dimensions])
        _add_arithmetic(description, random)
        kernel = read_description(description).kernel
    except InputError:
        return None
    # With little work, the launch is all that can be seen.
    is_worth_timing = _LEAST_THIN_WORK <= work_per_item(kernel) <= _MOST_THIN_WORK
    return description if is_worth_timing and fits(kernel, scale, 2 * scale.work) else None


def _weighted(random: Random, weights: dict[Any, Any]) -> Any:
    return random.choices(list(weights), list(weights.values()))[0]


def _random_mix(random: Random) -> Mix:
    dimensions = _weighted(random, {1: 3, 2: 6, 3: 1.5})
    stores = random.sample(list(STORES[dimensions]), random.random() < 0.3)
    reads = random.choices(list(READS[dimensions]), k=_weighted(random, {2: 6, 3: 3, 4: 1}) - len(stores))
    return Mix(dimensions, (*reads, *stores))


def _sized(mix: Mix, scale: Scale, random: Random, guard: str | None = None) -> dict[str, Any] | None:
    """A description of this mix that fits the device, or None if a few draws give none."""
    for _ in range(4):
        try:
            description = _drawn(mix, scale, random) | ({"guard": guard} if guard else {})
            _add_arithmetic(description, random)
            if _add_grid(description, scale, random):
                return description
        except InputError:
            continue  # the patterns' loops do not nest together
    return None


def _drawn(mix: Mix, scale: Scale, random: Random) -> dict[str, Any]:
    one_way = mix.dimensions == 1 and "flat window" not in mix.patterns
    one_way |= set(mix.patterns) <= {"row window", "column window", "depth window", "taps", "own"}
    draw = Draw(
        dimensions=mix.dimensions,
        radius=_weighted(random, _LONG_RADII if one_way else _RADII),
        border=_weighted(random, {"padded": 5, "clamped": 3, "guarded": 2}),
        stride=_weighted(random, {2: 5, 3: 2, 4: 3, 8: 1}),
        fields=random.choice((2, 3, 3, 4, 4, 5, 6, 8, 12, 16)),
        table=random.choice((16, 64, 256, 256, 256, 512, 1024, 2048, 4096)),
        rounds=random.choice((2, 4, 8, 10, 14, 16, 32, 64, 128)),
        block=random.choice((4, 8, 8, 16)),
    )
    types = {name: weight for name, weight in _TYPES.items() if scale.has_doubles or "double" not in name}
    usual = _weighted(random, types)
    patterns = READS[mix.dimensions] | STORES[mix.dimensions] | IRREGULAR.get(mix.dimensions, {})
    maps = []
    for array, pattern in zip("abcd", mix.patterns, strict=False):
        element = usual if random.random() < 0.85 else _weighted(random, types)
        maps += [{**entry, "name": array, "type": element} for entry in patterns[pattern](draw)]
    groups = {group: weight for group, weight in GROUPS[mix.dimensions].items() if not scale.limits.problem(group)}
    group = scale.limits.shrunk(_weighted(random, groups or GROUPS[mix.dimensions]))
    args = {
        "n": _weighted(random, _LENGTHS),
        "d": random.choice((2, 3, 4, 8, 12, 16, 20, 32, 34, 64, 128)),
        "m": random.choice((3, 4, 5, 8, 10, 16, 32, 64)),
        "side": 2 * draw.radius + 1,
        "width": 2 * draw.radius + 1,  # the same, but it can be left to run time
    }
    description: dict[str, Any] = {"maps": maps, "group": group, "grid": [2 * side for side in group], "args": args}
    description["may_alias"] = random.random() < (0.6 if set(mix.patterns) & set(STORES[mix.dimensions]) else 0.3)
    description["runtime_args"] = random.random() < 0.4 and list(RUNTIME_SIZES)
    if mix.dimensions > 1 and random.random() < 0.1:
        description["guard"] = "x > 0 && y > 0 && x < grid_x - 1 && y < grid_y - 1"
    elif description["runtime_args"] and random.random() < 0.6:
        description["guard"] = bounds_check(mix.dimensions)
    _use_constant_memory(description, random)
    return description


def bounds_check(dimensions: int) -> str:
    return " && ".join(f"{id_} < grid_{id_}" for id_ in "xyz"[:dimensions])


def _use_constant_memory(description: dict[str, Any], random: Random) -> None:
    """For some of the small arrays whose size does not grow with the grid."""
    small, large = (
        read_description({**description, "grid": [side * times for side in description["grid"]]}).kernel
        for times in (1, 2)
    )
    for array, accesses in small.arrays.items():
        low, high = small.index_range(array)
        fixed = (low, high) == large.index_range(array) and accesses[0].mode == "read"
        if fixed and (high - low + 256) * array.element.bytes < CONSTANT_BYTES / 4 and random.random() < 0.3:
            for entry in description["maps"]:
                if entry["name"] == array.name:
                    entry["space"] = "constant"


def _add_arithmetic(description: dict[str, Any], random: Random) -> None:
    kernel: Kernel = read_description(description).kernel
    arithmetic = place_arithmetic(kernel)
    repeats = round(kernel.repeats(arithmetic.busiest or ()))
    # A kernel with no loop may do much with the little that it reads.
    plain = _weighted(random, _PLAIN_OPS) * (random.choice((1, 4, 8)) if repeats == 1 else 1)
    special = _weighted(random, {0: 17, 1: 2, 2: 0.6, 4: 0.4})
    description["ops"] = {
        "plain": round(arithmetic.combining) + plain * repeats if plain else 0,
        "special": special * repeats,
    }


def _add_grid(description: dict[str, Any], scale: Scale, random: Random) -> bool:
    group = description["group"]
    most = min(scale.work / work_per_item(read_description(description).kernel), scale.items)
    items = most * 2 ** -random.triangular(0, 7, 0)
    style = _weighted(random, {"power of two": 5, "whole groups": 3.5, "ragged": 1.5})
    skews = [random.uniform(-0.6, 0.6) * (random.random() < 0.4) for _ in group]
    shrunk = False
    while items >= max(4 * prod(group), 512):
        sides = [items ** (1 / len(group)) * 2 ** (skew - sum(skews) / len(group)) for skew in skews]
        description["grid"] = [_rounded(side, unit, style) for side, unit in zip(sides, group, strict=True)]
        if fits(read_description(description).kernel, scale, 2 * scale.work):
            # Or else every kernel that memory limits would have arrays of the largest size.
            if not shrunk or random.random() < 0.5:
                return True
        else:
            shrunk = True
        items /= 2
    return False


def _rounded(side: float, group_side: int, style: str) -> int:
    if style == "power of two":
        side = 2 ** round(log2(side))
    return max(2 * group_side, round(side) if style == "ragged" else round(side / group_side) * group_side)
