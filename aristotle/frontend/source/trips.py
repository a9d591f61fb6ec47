"""How long a loop runs at one launch, where the range of its bounds says too little."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count, islice
from typing import Any

import numpy as np

from aristotle.ir.bounds import Range, UnboundedError, bounds
from aristotle.ir.evaluate import EVALUATION_FAULTS, evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, Expr, const, name, substitute
from aristotle.ir.kernel import Loop, Shape
from aristotle.ir.linear import join, simplify, terms
from aristotle.ir.unknowns import has_unknown

_LONGEST_TRIED = 4096
_MOST_BOUNDS = 16
_SAMPLES = 256


def tried_trips(loop: Loop, tests: list[Expr], ranges: Mapping[str, Range], group: Shape) -> int | None:
    """Until a test fails in the first work-item of the middle group. None if only data ends it."""
    values, running = _middle(ranges, group), np.ones(_LONGEST_TRIED, dtype=bool)
    with np.errstate(all="ignore"), suppress(*EVALUATION_FAULTS):
        values[loop.name] = evaluate(loop.start, values) + np.arange(_LONGEST_TRIED) * evaluate(loop.step, values)
        for test in (test for test in tests if not has_unknown(test + loop.start + loop.step)):
            running &= evaluate(test, values) != 0
    return None if running.all() else int(running.argmin())


def sampled_trips(loop: Loop, ranges: Mapping[str, Range], group: Shape) -> np.ndarray | None:
    """In work-items from all over the launch, each somewhere in every outer loop."""
    shares = (np.arange(_SAMPLES) * (number + 1.5) ** 0.5 % 1 for number in count())
    with np.errstate(all="ignore"), suppress(*EVALUATION_FAULTS):
        values: dict[str, Any] = {
            symbol: low + (share * (high - low + 1)).astype(np.int64)
            for (symbol, (low, high)), share in zip(ranges.items(), shares, strict=False)
        }
        for axis, side in enumerate(group):
            values[GROUP_IDS[axis]], values[LOCAL_IDS[axis]] = divmod(values[GLOBAL_IDS[axis]], side)
        start, stop, step = (evaluate(part, values) for part in loop[1:])
        return np.asarray(np.maximum(0, -((start - stop) // step)))
    return None


def longest_in_group(length: Expr, sizes: frozenset[str], group: Shape) -> Expr:
    """Of a triangular loop."""
    longest = length
    for term in terms(length, sizes):
        for axis, side in enumerate(group):
            last = const((side - 1) * (term.factor > 0))
            ends = {LOCAL_IDS[axis]: last, GLOBAL_IDS[axis]: name(GROUP_IDS[axis]) * side + last}
            longest = substitute(longest, {id_: end for id_, end in ends.items() if id_ in term.atom.names})
    return longest


def unclipped(length: Expr, sizes: frozenset[str], ranges: Mapping[str, Range], group: Shape) -> Expr | None:
    """Of a loop that only a border cuts short, as from `max(0, x - r)` or to `min(n, first + each)`."""
    options = list(islice(_upper_bounds(length, sizes), _MOST_BOUNDS))
    if len(options) < 2 or length.names <= sizes or has_unknown(length):
        return None
    with suppress(UnboundedError, *EVALUATION_FAULTS):
        middle = _middle(ranges, group)
        usual = min(options, key=lambda option: (evaluate(option, middle), len(option.names)))
        low, high = bounds(usual, ranges)
        if 0 < high <= 2 * low:
            return usual if usual.names <= sizes else const(high)
    return None


def _middle(ranges: Mapping[str, Range], group: Shape) -> dict[str, Any]:
    """The first work-item of the middle group, in the middle of each loop."""
    values: dict[str, Any] = {symbol: (low + high) // 2 for symbol, (low, high) in ranges.items()}
    for axis, side in enumerate(group):
        values[LOCAL_IDS[axis]], values[GLOBAL_IDS[axis]] = 0, values[GROUP_IDS[axis]] * side
    return values


def _upper_bounds(length: Expr, sizes: frozenset[str]) -> Iterator[Expr]:
    """With each side of each `min` and `max` that clips it. It is the least of them."""
    parts = terms(length, sizes)
    for number, term in enumerate(parts):
        if term.scale == ONE and term.atom.op == ("min" if term.factor > 0 else "max"):
            others = join(parts[:number] + parts[number + 1 :])
            for side in term.atom.operands:
                yield from _upper_bounds(simplify(others + side * term.factor), sizes)
            return
    yield join(parts)
