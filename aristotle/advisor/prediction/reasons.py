"""Why staging pays or does not, in plain words."""

from math import prod

from aristotle.costmodel.counts.streams import Stream, Streams
from aristotle.costmodel.model.scores import Verdict
from aristotle.transform.plan.plan import Plan

_GPU_LIMITS = {
    "launch": "the cost of launching it",
    "dispatch": "the rate at which groups can start",
    "load_store": "the load/store unit, which serves L1 and local memory alike",
    "issue": "the instructions that it issues",
    "arithmetic": "double, special or conversion arithmetic",
    "cache": "traffic to the L2 cache",
    "memory": "memory bandwidth",
    "latency": "memory latency",
}
_CPU_LIMITS = {**_GPU_LIMITS, "issue": "the instructions that it runs", "cache": "cache misses"}


def bottleneck(verdict: Verdict, before: str, after: str, is_cpu: bool) -> str:
    """`before` and `after` are the busiest resources of the naive and of the staged kernel."""
    limits = _CPU_LIMITS if is_cpu else _GPU_LIMITS
    start = f"The naive kernel is bound mainly by {limits[before]}"
    if verdict == "gain" and before == "launch":
        return f"{start}; staging shortens the work beside that."
    if verdict == "gain":
        return f"{start}; staging relieves that." if before == after else f"{start}; staged, by {limits[after]}."
    if verdict == "similar":
        return (
            f"{start}; what staging saves and what it adds come out even."
            if before in ("load_store", "cache", "latency")
            else f"{start}, which staging does not change."
        )
    staged = "" if before == after else f", and leave it bound by {limits[after]}"
    return f"{start}; the copies and barriers cost more than they save{staged}."


def pattern(streams: Streams, plan: Plan, is_cpu: bool) -> str:
    """What the counts say of a plan's one array."""
    kernel, tiles = streams.kernel, plan.tiles
    array = tiles[0].array
    own = [stream for block in streams.streams for stream in block if stream.accesses[0].array == array]
    busiest = max(own, key=lambda stream: stream.repeats * len(stream.accesses))
    views = [view for tile in tiles for view in tile.box.views]
    uses = kernel.group_items * sum(prod(count for _, count in view.frame.steps) for view in views)
    reuse = uses / sum(tile.box.size for tile in tiles)
    facts = [f"each staged element is used {reuse:.3g} times" if reuse > 1.05 else "no staged element is reused"]
    if is_cpu:
        facts += [f"a work-item's accesses are {busiest.walk_bytes:,} bytes apart"] * (busiest.walk_bytes >= 64)
    else:
        facts += _request_facts(busiest, plan)
    text = "; ".join(facts)
    return f"{text[0].upper()}{text[1:]}."


def _request_facts(stream: Stream, plan: Plan) -> list[str]:
    request, access = stream.request, stream.accesses[0]
    facts = [scatter(stream)] * stream.is_scattered
    uses = [use for tile in plan.tiles for use in tile.layout.uses if use.access.loops == access.loops]
    local = sum(use.wavefronts for use in uses) / len(stream.accesses)
    if access.mode == "read" and uses:
        facts.append(f"passes per read: {request.wavefronts:.3g} in L1, {local:.3g} in local memory")
    return facts


def scatter(stream: Stream) -> str:
    kind = "load" if stream.accesses[0].mode == "read" else "store"
    return f"a warp's {kind} touches {stream.request.sectors:.3g} sectors where {stream.ideal_sectors:.0f} would do"
