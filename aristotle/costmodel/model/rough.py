"""Kinds of kernel that are counted, but that no measured pair is like. Their intervals are wider than a model knows."""

from math import log
from typing import NamedTuple

from aristotle.costmodel.counts.streams import Streams
from aristotle.ir.tuning import USUAL_UNROLL
from aristotle.ir.vocabulary import Vocabulary, as_code
from aristotle.store.records import Rates

# With so many loads kept for another use, nine times in ten of an unrolled convolution on an H100 are within 2.7.
_MANY_KEPT, _KEEPING_MARGIN = 64, log(2.7)
_UNMEASURED_MARGIN = log(2)
_FEW_WARPS = 1 / 8


class Roughness(NamedTuple):
    margin: float = 0
    why: str = ""


def has_lone_loop(streams: Streams, rates: Rates, us: float) -> bool:
    """Whether a time that was counted for the average warp is too short: the launch waits for its slowest one."""
    rare = (stream for block in streams.streams for stream in block if stream.request.issued < _FEW_WARPS)
    return any(
        stream.accesses[0].guard and stream.repeats / USUAL_UNROLL * rates.nearest_latency_ns > 1000 * us
        for stream in rare
    )


def lone_loop(streams: Streams, rates: Rates, us: float, words: Vocabulary) -> str | None:
    """The same, as a reason to doubt that time."""
    why = f"a few {words.item}s run a long loop alone, which decides the kernel's time; share out that loop"
    return why if has_lone_loop(streams, rates, us) else None


def roughness(streams: Streams) -> Roughness:
    kernel, every = streams.kernel, [stream for block in streams.streams for stream in block]
    if kernel.unrolled and sum(stream.kept * len(stream.accesses) for stream in every) >= _MANY_KEPT:
        return Roughness(_KEEPING_MARGIN, "The time depends on how many unrolled loads the compiler keeps or spills.")
    if names := kernel.scratch.names:
        why = f"The kernel indexes {as_code(names)} at run time, which puts it in scratch memory; that cost is rough."
        return Roughness(_UNMEASURED_MARGIN, why)
    arrays = (stream.accesses[0].array.name for stream in every if stream.request.elements > 2)
    if names := tuple(name for name in dict.fromkeys(arrays) if name in kernel.operands):
        why = f"Constant memory serves the lanes' addresses in {as_code(names)} one at a time; that cost is rough."
        return Roughness(_UNMEASURED_MARGIN, why)
    return Roughness()
