"""Unusual kinds of kernel, which get a sentence in their answer, and some a wider interval or no verdict."""

from math import log
from typing import NamedTuple

from aristotle.costmodel.counts.sharing import MOST_KEPT_WORDS
from aristotle.costmodel.counts.streams import Streams
from aristotle.ir.tuning import USUAL_UNROLL
from aristotle.ir.vocabulary import Vocabulary, as_code
from aristotle.store.records import Rates

_SPILLING_MARGIN = log(2)  # ptxas spills from half to twice the estimate, or nothing
_FEW_WARPS = 1 / 8


class Roughness(NamedTuple):
    margin: float = 0
    why: str = ""


def has_lone_loop(streams: Streams, rates: Rates, us: float) -> bool:
    """Whether a time that was counted for the average warp is too short: the launch waits for its slowest one."""
    for block, own in zip(streams.blocks, streams.streams, strict=True):
        # Behind a store that may alias, each turn's loads wait for the last turn.
        in_flight = 1 if streams.kernel.may_alias and block.writes else USUAL_UNROLL
        rare = (stream for stream in own if stream.request.issued < _FEW_WARPS and stream.accesses[0].guard)
        if any(stream.repeats / in_flight * rates.nearest_latency_ns > 1000 * us for stream in rare):
            return True
    return False


def lone_loop(streams: Streams, rates: Rates, us: float, words: Vocabulary) -> str | None:
    """The same, as a reason to doubt that time."""
    why = f"a few {words.item}s run a long loop alone, which decides the kernel's time; share out that loop"
    return why if has_lone_loop(streams, rates, us) else None


def roughness(streams: Streams) -> Roughness:
    every = [stream for block in streams.streams for stream in block]
    kept = sum(stream.kept * len(stream.accesses) for stream in every)
    if streams.kernel.unrolled and kept > MOST_KEPT_WORDS:
        return Roughness(_SPILLING_MARGIN, "The time depends on how many unrolled loads the compiler spills.")
    if names := streams.kernel.scratch.names:
        return Roughness(0, f"The kernel indexes {as_code(names)} at run time, which puts it in scratch memory.")
    divergent = (each.accesses[0].array.name for each in every if each.request.elements > 2)
    if names := tuple(name for name in dict.fromkeys(divergent) if name in streams.kernel.operands):
        return Roughness(0, f"Constant memory serves the lanes' addresses in {as_code(names)} one at a time.")
    return Roughness()
