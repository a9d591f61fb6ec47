"""Exactly which cells of a tile its group touches: for stores, and for reads whose index turns back or wraps around."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, permutations
from typing import NamedTuple, NoReturn

from aristotle.ir.expr import LOCAL_IDS, ONE, ZERO, Expr, apply, const, name, substitute, total
from aristotle.ir.kernel import Loop
from aristotle.ir.logic import conjunction, either, slack
from aristotle.transform.legality.conditions import Conditions
from aristotle.transform.legality.extremes import Domain, alternatives, domain
from aristotle.transform.legality.intervals import Prover
from aristotle.transform.legality.limits import Reach
from aristotle.transform.legality.sites import Site
from aristotle.transform.plan.box import Axis, coordinate_name
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import first_name, step_name
from aristotle.transform.refusals import refuse

Range = tuple[Expr, Expr]


class _Cells(NamedTuple):
    ranges: tuple[Range, ...]  # of each coordinate
    tests: frozenset[Expr]


def is_invertible(tile: Tile) -> bool:
    """Whether a cell's coordinates tell a work-item and an iteration that touch it."""
    values = [[part.value for part in view.parts] for view in tile.box.views]
    return all(len(set(parts)) == len(parts) and all(value.op == "name" for value in parts) for parts in values)


def touched_cells(tile: Tile, sites: Sequence[Site], chunk: int, conditions: Conditions) -> tuple[Expr, list[Reach]]:
    """The test of a cell's coordinates, and for each access the execution that touches that cell."""
    found: list[_Cells] = []
    reaches = []
    for site in {site[1:]: site for site in sites}.values():
        if not site.is_certain:
            verb = "read" if site.source.mode == "read" else "stored"
            refuse(site.source.node, f"data decides which elements of `{site.source.region.name}` are {verb}")
        for cells, values in _of_site(tile, site, chunk, conditions):
            found.append(cells)
            reaches.append(Reach(site.source.node, values, site))
    # A group that fails one of these touches no cell.
    for test in sorted(frozenset.intersection(*(cells.tests for cells in found)), key=str):
        if test.names <= conditions.uniform:
            conditions.need(test, "", least_share=0)
    found = [cells._replace(tests=frozenset(conditions.open_parts(cells.tests))) for cells in found]
    coordinates = [name(coordinate_name(number)) for number in range(len(tile.box.axes))]
    within = (apply("<", at, axis.extent) for at, axis in zip(coordinates, tile.box.axes, strict=True))
    prover, tests = conditions.prover.given(within), []
    for ranges, others in _merged(list(dict.fromkeys(found)), conditions.prover):
        pairs = zip(coordinates, ranges, strict=True)
        inside = [apply("<=", *ends) for at, (low, high) in pairs for ends in ((low, at), (at, high))]
        parts = conditions.open_parts([*inside, *sorted(others, key=str)])
        tests.append(conjunction(part for part in parts if not prover.holds(part)))
    return reduce(either, tests), reaches


def _of_site(tile: Tile, site: Site, chunk: int, conditions: Conditions) -> Iterator[tuple[_Cells, dict[str, Expr]]]:
    prover = conditions.prover
    names = [loop.name for loop in site.loops]
    values: dict[str, Expr] = {}
    loops: list[Loop] = []
    counts = {}
    for loop in site.loops[names.index(tile.cut) :] if tile.cut else site.loops:
        start, stop, step = (substitute(part, values) for part in loop[1:])
        number = name(step_name(loop.name))
        counts[loop.name] = name(first_name(loop.name)) + number if loop.name == tile.cut else number
        values[loop.name] = start + counts[loop.name] * step
        trips = const(chunk) if loop.name == tile.cut else prover.simplified(apply("/", stop - start + step - 1, step))
        if not trips.names.isdisjoint([*LOCAL_IDS, *(other.name for other in loops)]):
            refuse(site.source.node, f"the length of a loop over `{site.source.region.name}` varies within a group")
        loops.append(Loop(number.text, ZERO, trips, ONE))
    for tests in alternatives([prover.simplified(substitute(test, values)) for test in site.guard]):
        where = domain(conditions.frame.group, loops, tests, prover, is_box=True)
        chosen = {variable: low for variable, (low, _) in where.ends.items()}
        ranges = []
        for position, axis in enumerate(tile.box.axes):
            low, high = _inverted(axis, site.view, name(coordinate_name(position)), where, chosen)
            if not _favours_coarsest(axis, site.view, where, prover):
                _refuse_tests(site)
            ranges.append((prover.simplified(low), prover.simplified(high)))
        told = {part.value.text for axis in tile.box.axes for part in axis.shares[site.view][0]}
        for variable in (variable for variable in where.ends if variable not in told):
            chosen[variable] = _likeliest(variable, where, site, prover)
        others = [apply("<=", *ends) for ends in where.ends.values()]
        others += [substitute(test, chosen) for test in where.tests]
        execution = {id_: chosen[id_] for id_ in LOCAL_IDS if id_ in chosen}
        execution |= {loop: substitute(count, chosen) for loop, count in counts.items()}
        yield _Cells(tuple(ranges), frozenset(conditions.open_parts(others))), execution


def _likeliest(variable: str, where: Domain, site: Site, prover: Prover) -> Expr:
    """For a variable that no coordinate tells: the end of its range that passes the tests if any value does."""
    ends, tests = where.ends[variable], [test for test in where.tests if variable in test.names]

    def is_best(end: Expr, test: Expr) -> bool:
        at_end, margin = prover.simplified(substitute(test, {variable: end})), slack(test)
        most = margin and prover.ends(margin, {variable: ends})[1]
        return prover.holds(at_end) or bool(
            margin and most and prover.is_ordered(most, substitute(margin, {variable: end}))
        )

    best = [end for end in ends if all(is_best(end, test) for test in tests)]
    return best[0] if best else _refuse_tests(site)


def _favours_coarsest(axis: Axis, view: int, where: Domain, prover: Prover) -> bool:
    """Where several executions touch one cell: whether the one that `_inverted` takes passes the tests if any does."""
    parts = sorted(axis.shares[view][0], key=lambda part: -abs(part.factor))
    for coarse, fine in combinations(parts, 2):
        if (fine.extent - 1) * abs(fine.factor) < abs(coarse.factor):
            continue
        steps = (coarse, abs(fine.factor)), (fine, -abs(coarse.factor))
        moved = {part.value.text: part.value + step * (1 if part.factor > 0 else -1) for part, step in steps}
        for test in (test for test in where.tests if not test.names.isdisjoint(moved)):
            margin, other = slack(test), substitute(test, moved)
            is_no_worse = bool(margin and prover.is_ordered(margin, substitute(margin, moved)))
            if not is_no_worse and prover.simplified(other) != prover.simplified(test):
                return False
    return True


def _refuse_tests(site: Site) -> NoReturn:
    refuse(
        site.source.node, f"a test on the ids leaves no simple rule for the used part of `{site.source.region.name}`"
    )


def _inverted(axis: Axis, view: int, coordinate: Expr, where: Domain, chosen: dict[str, Expr]) -> Range:
    """The coordinate's range. `chosen` gets values of its variables that give it, the coarsest taking all it can."""
    parts, offset = axis.shares[view]
    spans = [(part.value.text, part.factor // axis.unit) for part in sorted(parts, key=lambda part: -abs(part.factor))]
    start = const((offset - axis.low) // axis.unit)
    first = start + total(where.ends[variable][factor < 0] * factor for variable, factor in spans)
    last = start + total(where.ends[variable][factor > 0] * factor for variable, factor in spans)
    rest = coordinate - first
    for position, (variable, factor) in enumerate(spans):
        low, high = where.ends[variable]
        digit = apply("/", rest, abs(factor))
        digit = apply("min", digit, high - low) if position < len(spans) - 1 else digit
        chosen[variable], rest = low + digit if factor > 0 else high - digit, rest - digit * abs(factor)
    return first, last


def _merged(found: list[_Cells], prover: Prover) -> list[_Cells]:
    """Two boxes are one where they differ along one axis, and there overlap or abut."""
    for first, second in permutations(found, 2):
        differing = [axis for axis, ends in enumerate(first.ranges) if ends != second.ranges[axis]]
        if len(differing) == 1 and first.tests == second.tests:
            (axis,), known = differing, prover.given(first.tests)
            (low, high), (next_low, next_high) = first.ranges[axis], second.ranges[axis]
            if known.is_ordered(low, next_low) and known.is_ordered(next_low, high + 1):
                ends = low, known.simplified(apply("max", high, next_high))
                both = first._replace(ranges=(*first.ranges[:axis], ends, *first.ranges[axis + 1 :]))
                return _merged([both, *(cells for cells in found if cells not in (first, second, both))], prover)
    return found
