"""The result of scheduling a kernel, as text and as JSON."""

from typing import Any

from aristotle.errors import counted
from aristotle.ir.vocabulary import Vocabulary
from aristotle.tools.amd_scheduler.compiled import LEAST_SAVING, Compiled
from aristotle.tools.amd_scheduler.graph import counts
from aristotle.tools.amd_scheduler.kernel import ScheduleResult, Search
from aristotle.tools.amd_scheduler.regions import SchedulingRegion
from aristotle.tools.amd_scheduler.second_pass import ShortestOrder

OURS = "aristotle"


def as_json(outcome: ScheduleResult) -> dict[str, Any]:
    search = outcome.search
    return {
        "kept": OURS if search and search.is_better else "llvm",
        "reason": verdict(outcome),
        "group_items": outcome.default.resources.group_items,
        "llvm": _figures(outcome.default),
        "result": _figures(outcome.kept),
        "other_schedulers": {name: own and _figures(own) for name, own in outcome.rivals.items()},
        "search": search and _search_json(search),
        "assembly": outcome.kept.assembly,
    }


def rows(outcome: ScheduleResult, words: Vocabulary) -> list[list[object]]:
    results = {"LLVM's default": outcome.default, **outcome.rivals}
    if outcome.search:
        results["Aristotle"] = outcome.search.best.compiled
    resident = "Waves/SIMD", f"Resident {words.group}s"
    table: list[list[object]] = [["Scheduler", "VGPRs", "SGPRs", "Spills", *resident, "Modelled cycles"]]
    for name, own in results.items():
        if own:
            used = own.resources
            table.append([name, used.total_vgprs, used.sgprs, used.spills, own.waves, own.groups, f"{own.length:,.0f}"])
        else:
            table.append([name, *"-----", "LLVM fails with it"])
    return table


def sentences(outcome: ScheduleResult, words: Vocabulary) -> list[str]:
    search, said = outcome.search, [verdict(outcome)]
    if search:
        said += [_reach(search, outcome.default, words), _proof(search)]
        tried = [attempt.compiled for attempt in search.attempts]
        fewer = [own for own in tried if own.is_better_than(outcome.default) and own.groups < outcome.kept.groups]
        if (short := min(fewer, key=lambda own: own.length, default=None)) and short.length < outcome.kept.length:
            said.append(f"A shorter schedule, of {short.length:,.0f} cycles, exists with --waves {short.waves}.")
    if better := {name: own for name, own in outcome.rivals.items() if own and own.is_better_than(outcome.kept)}:
        name = max(better, key=lambda name: (better[name].groups, -better[name].length))
        said.append(f"Another of LLVM's schedulers does better: give clang -mllvm -misched={name}.")
    return said


def verdict(outcome: ScheduleResult) -> str:
    if not outcome.search:
        return f"Kept LLVM's instruction order, as no other could be tried: {outcome.refusal}"
    old, new = outcome.default, outcome.kept
    if not outcome.search.is_better:
        return (
            f"Kept LLVM's instruction order: no other usefully raised occupancy or saved {LEAST_SAVING:.0%} of cycles."
        )
    change = f"{abs(new.length / old.length - 1):.1%} {'more' if new.length > old.length else 'fewer'} cycles"
    waves = f"from {old.waves} to {new.waves} waves per SIMD" if new.waves > old.waves else "the same occupancy"
    return f"Kept Aristotle's instruction order: {waves}, and {change} in the model."


def open_regions(search: Search) -> list[tuple[SchedulingRegion, ShortestOrder]]:
    """Those that have more than one order."""
    return [pair for pair in zip(search.regions, search.best.orders, strict=True) if pair[0].graph.has_choice]


def _reach(search: Search, default: Compiled, words: Vocabulary) -> str:
    reachable, got = search.reachable_waves, search.best.compiled.waves if search.is_better else default.waves
    waves = f"{counted(reachable, 'wave')} per SIMD"
    if reachable == search.ceiling_waves:
        said = f"{words.local_memory if search.ceiling == 'local memory' else search.ceiling} allows at most {waves}"
    elif search.is_reach_proved:
        said = f"it is proved that every instruction order keeps too many registers live for more than {waves}"
    else:
        said = f"time ran out in the search for more than {waves}; raise --time-limit"
    if got >= reachable:
        return f"Occupancy: {said}."
    is_too_long = any(attempt.compiled.waves > got for attempt in search.attempts)
    why = "lost more in cycles or spills than they gained" if is_too_long else "needed more registers once allocated"
    return f"Occupancy: {said}. The orders that aimed at more than {got} {why}."


def _proof(search: Search) -> str:
    found = [own for _, own in open_regions(search)]
    proved, vectors = sum(own.is_proved for own in found), counts(search.best.limit)[0]
    said = f"Cycles: {proved} of {len(found)} scheduling regions are proved optimal within {vectors} live VGPRs"
    if counts(search.best.peak)[0] > vectors:
        said += " (or the fewest found)"
    gap = sum(own.length - own.bound for own in found)
    return f"{said}; time ran out on the rest, which are at most {gap:,} cycles too long." if gap else f"{said}."


def _figures(own: Compiled) -> dict[str, Any]:
    used = own.resources
    return {
        "vgprs": used.vgprs,
        "agprs": used.agprs,
        "sgprs": used.sgprs,
        "local_bytes": used.local_bytes,
        "scratch_bytes": used.scratch_bytes,
        "spills": used.spills,
        "waves_per_simd": own.waves,
        "groups_per_unit": own.groups,
        "modelled_cycles": own.length,
    }


def _search_json(search: Search) -> dict[str, Any]:
    return {
        "ceiling_waves": search.ceiling_waves,
        "reachable_waves": search.reachable_waves,
        "reach_proved": search.is_reach_proved,
        "live_vgpr_limit": counts(search.best.limit)[0],
        "best": _figures(search.best.compiled),
        "regions": [
            {
                "block": region.block,
                "instructions": len(region.graph),
                "llvm_cycles": region.graph.length(region.graph.given),
                "cycles": own.length,
                "bound": own.bound,
                "proved": own.is_proved,
            }
            for region, own in open_regions(search)
        ],
    }
