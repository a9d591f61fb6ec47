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


def as_json(result: ScheduleResult) -> dict[str, Any]:
    search = result.search
    return {
        "kept": OURS if search and search.is_better else "llvm",
        "reason": verdict(result),
        "group_items": result.default.resources.group_items,
        "llvm": _figures(result.default),
        "result": _figures(result.kept),
        "other_schedulers": {name: compiled and _figures(compiled) for name, compiled in result.rivals.items()},
        "search": search and _search_json(search),
        "assembly": result.kept.assembly,
    }


def rows(result: ScheduleResult, words: Vocabulary) -> list[list[object]]:
    results = {"LLVM's default": result.default, **result.rivals}
    if result.search:
        results["Aristotle"] = result.search.best.compiled
    resident = "Waves/SIMD", f"Resident {words.group}s"
    table: list[list[object]] = [["Scheduler", "VGPRs", "SGPRs", "Spills", *resident, "Modelled cycles"]]
    for name, compiled in results.items():
        if compiled:
            used, cycles = compiled.resources, f"{compiled.length:,.0f}"
            table.append([name, used.total_vgprs, used.sgprs, used.spills, compiled.waves, compiled.groups, cycles])
        else:
            table.append([name, *"-----", "LLVM fails with it"])
    return table


def sentences(result: ScheduleResult, words: Vocabulary) -> list[str]:
    search, kept, said = result.search, result.kept, [verdict(result)]
    if search:
        said += [_reach(search, result.default, words), _proof(search)]
        tried = [attempt.compiled for attempt in search.attempts]
        fewer = [build for build in tried if build.is_better_than(result.default) and build.groups < kept.groups]
        if (short := min(fewer, key=lambda build: build.length, default=None)) and short.length < kept.length:
            said.append(f"A shorter schedule, of {short.length:,.0f} cycles, exists with --waves {short.waves}.")
    if better := {name: rival for name, rival in result.rivals.items() if rival and rival.is_better_than(kept)}:
        name = max(better, key=lambda name: (better[name].groups, -better[name].length))
        said.append(f"Another of LLVM's schedulers does better: give clang -mllvm -misched={name}.")
    return said


def verdict(result: ScheduleResult) -> str:
    if not result.search:
        return f"Kept LLVM's instruction order, as no other could be tried: {result.refusal}"
    old, new = result.default, result.kept
    if not result.search.is_better:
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
    found = [order for _, order in open_regions(search)]
    proved, vectors = sum(order.is_proved for order in found), counts(search.best.limit)[0]
    said = f"Cycles: {proved} of {len(found)} scheduling regions are proved optimal within {vectors} live VGPRs"
    if counts(search.best.peak)[0] > vectors:
        said += " (or the fewest found)"
    gap = sum(order.length - order.bound for order in found)
    return f"{said}; time ran out on the rest, which are at most {gap:,} cycles too long." if gap else f"{said}."


def _figures(compiled: Compiled) -> dict[str, Any]:
    used = compiled.resources
    return {
        "vgprs": used.vgprs,
        "agprs": used.agprs,
        "sgprs": used.sgprs,
        "local_bytes": used.local_bytes,
        "scratch_bytes": used.scratch_bytes,
        "spills": used.spills,
        "waves_per_simd": compiled.waves,
        "groups_per_unit": compiled.groups,
        "modelled_cycles": compiled.length,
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
                "cycles": order.length,
                "bound": order.bound,
                "proved": order.is_proved,
            }
            for region, order in open_regions(search)
        ],
    }
