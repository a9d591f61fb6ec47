"""The limits of a tile's fill: the first and the last element that its group reads."""

from collections.abc import Sequence
from typing import NamedTuple

from aristotle.ir.expr import ONE, Expr, apply, substitute
from aristotle.ir.logic import conjunction, either, negate
from aristotle.ir.tree import Node
from aristotle.transform.legality.conditions import SOME_GROUPS, Conditions
from aristotle.transform.legality.extremes import Extreme, alternatives, domain, extreme
from aristotle.transform.legality.sites import Site, counted
from aristotle.transform.refusals import RefusalError


class Reach(NamedTuple):
    """One execution of an access, which shows that the original touches that element."""

    access: Node
    values: dict[str, Expr]  # the local ids, and the number of each loop's iteration
    site: Site


class _Candidate(NamedTuple):
    found: Extreme
    reach: Reach


def extremes(sites: Sequence[Site], sign: int, conditions: Conditions, may_try: bool) -> list[_Candidate] | None:
    """None if some index does not move steadily."""
    candidates = []
    for given in {site[1:5]: site for site in sites}.values():
        site, counts = counted(given)
        for guard in alternatives(site.guard):
            where = domain(conditions.frame.group, site.loops, guard, conditions.prover)
            found = extreme(site.index, where, sign, conditions, may_try)
            if found is None:
                return None
            values = found.corner | {loop: substitute(count, found.corner) for loop, count in counts.items()}
            candidates.append(_Candidate(found, Reach(site.source.node, values, given)))
    return candidates


def limit(candidates: list[_Candidate], sign: int, conditions: Conditions) -> tuple[Expr, list[Reach]]:
    """The furthest of them, and the executions that reach it."""

    def rank(candidate: _Candidate) -> tuple[bool, bool, float, int]:
        found = candidate.found
        is_sure = candidate.reach.site.is_certain and conditions.share(found.needs) >= SOME_GROUPS
        is_usual = conditions.share(found.exists) >= SOME_GROUPS
        return not is_sure, not is_usual, -sign * conditions.typical(found.index), len(found.needs)

    reaches: list[Reach] = []
    kept: list[tuple[Expr, Expr]] = []  # each index, and the condition under which it is read
    for found, reach in sorted(candidates, key=rank):
        name = reach.site.source.region.name
        why = f"{reach.access.span.where}: a condition decides which elements of `{name}` are read,"
        why += " so a tile could go out of bounds"
        for test in found.signs:
            conditions.need(test, why)
        prover = conditions.prover.given(found.exists)
        if any(exists == ONE and prover.is_natural((other - found.index) * sign) for other, exists in kept):
            continue
        if not reach.site.is_certain:
            raise RefusalError(why)
        exists = conditions.open_parts(found.exists)
        if not kept:  # a group in which even this access does not run has little to gain
            for test in exists:
                conditions.need(test, why, least_share=0)
            exists = []
        for test in found.needs:
            conditions.need(either(negate(conjunction(exists)), test) if exists else test, why, SOME_GROUPS)
        kept.append((found.index, conjunction(exists)))
        reaches.append(reach)
    furthest = kept[0][0]
    for index, is_read in kept[1:]:
        furthest = apply("max" if sign > 0 else "min", furthest, apply("?:", is_read, index, kept[0][0]))
    return conditions.prover.simplified(furthest), reaches
