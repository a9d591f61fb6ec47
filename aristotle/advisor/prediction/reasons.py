"""Why staging pays or does not, in plain words."""

from math import prod

from aristotle.costmodel.counts.streams import Stream, Streams
from aristotle.costmodel.model.scores import Verdict
from aristotle.ir.vocabulary import OPENCL_WORDS, Vocabulary
from aristotle.transform.plan.plan import Plan

GPU_LIMITS = {
    "launch": "launch overhead",
    "dispatch": "the rate at which {words.group}s can start",
    "load_store": "the load/store unit, which serves both L1 and {words.local_memory}",
    "issue": "instruction throughput",
    "arithmetic": "double-precision, special-function or conversion arithmetic",
    "cache": "traffic to the L2 cache",
    "memory": "memory bandwidth",
    "latency": "memory latency",
}
_CPU_LIMITS = {**GPU_LIMITS, "cache": "cache misses"}


def bottleneck(verdict: Verdict, before: str, after: str, is_cpu: bool, words: Vocabulary = OPENCL_WORDS) -> str:
    """`before` and `after` are the busiest resources of the naive and of the staged kernel."""
    limits = _CPU_LIMITS if is_cpu else GPU_LIMITS
    start = f"Without staging, the kernel is limited mainly by {limits[before].format(words=words)}."
    staged = "" if before == after else f" With staging, it is limited by {limits[after].format(words=words)}."
    if verdict == "gain" and before == "launch":
        return f"{start} Staging shortens the rest of its time."
    if verdict == "gain":
        return start + (staged or " Staging reduces that cost.")
    if verdict == "similar" and before in ("load_store", "cache", "latency"):
        return f"{start} Staging adds about as much time as it saves."
    if verdict == "similar":
        return f"{start} Staging does not change that."
    return f"{start} The copies and barriers of staging cost more than they save.{staged}"


def pattern(streams: Streams, plan: Plan, is_cpu: bool, words: Vocabulary) -> str:
    """The reuse and the access pattern of a plan's one array."""
    busiest, facts = busiest_stream(streams, plan), [reuse(streams, plan)]
    if not is_cpu:
        facts += _request_facts(busiest, plan, words)
    elif busiest.walk_bytes >= 64:
        facts.append(f"A {words.item}'s consecutive accesses are {busiest.walk_bytes:,} bytes apart.")
    return " ".join(facts)


def busiest_stream(streams: Streams, plan: Plan) -> Stream:
    return max(streams.of_array(plan.tiles[0].array.name), key=lambda stream: stream.repeats * len(stream.accesses))


def reuse(streams: Streams, plan: Plan) -> str:
    views = [view for tile in plan.tiles for view in tile.box.views]
    uses = streams.kernel.group_items * sum(prod(count for _, count in view.frame.steps) for view in views)
    times = uses / sum(tile.box.size for tile in plan.tiles)
    return f"Each staged element is used {_figure(times)} times." if times > 1.05 else "No staged element is reused."


def _request_facts(stream: Stream, plan: Plan, words: Vocabulary) -> list[str]:
    request, access = stream.request, stream.accesses[0]
    facts = [scatter(stream)] if stream.is_scattered else []
    uses = [use for tile in plan.tiles for use in tile.layout.uses if use.access.loops == access.loops]
    if access.mode == "read" and uses:
        cached, local = _figure(request.wavefronts), _figure(sum(use.wavefronts for use in uses) / len(stream.accesses))
        cycles = "cycle" if cached == "1" else "cycles"
        facts.append(f"Each load takes {cached} {cycles} from L1, and would take {local} from {words.local_memory}.")
    return facts


def scatter(stream: Stream) -> str:
    kind = "load" if stream.accesses[0].mode == "read" else "store"
    touched = f"{_figure(stream.request.sectors)} sectors of {stream.sector_bytes} bytes"
    return f"A warp's {kind} touches {touched}, where a coalesced one would touch {stream.ideal_sectors:.0f}."


def _figure(value: float) -> str:
    return f"{value:.3g}" if value < 999 else f"{value:,.0f}"
