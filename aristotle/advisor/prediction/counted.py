"""What can be said of an array on a GPU whose times are not known: reuse, coalescing, bank conflicts and occupancy."""

import numpy as np

from aristotle.advisor.prediction.reasons import busiest_stream, reuse
from aristotle.costmodel.counts.requests import middle_group
from aristotle.costmodel.counts.streams import Stream, Streams
from aristotle.costmodel.occupancy.architectures import architecture
from aristotle.costmodel.occupancy.limits import Usage, occupancy
from aristotle.costmodel.sheets.reading import CountingSheet
from aristotle.errors import counted
from aristotle.ir.evaluate import evaluate
from aristotle.ir.kernel import Kernel
from aristotle.ir.vocabulary import Vocabulary
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import with_banks


def counts(streams: Streams, plan: Plan, sheet: CountingSheet, words: Vocabulary) -> str:
    """Of a plan's one array, by the device's own waves and cache lines."""
    kernel, stream = streams.kernel, busiest_stream(streams, plan)
    sentences = [reuse(streams, plan), _coalescing(kernel, stream, sheet, words)]
    if sheet.banks:
        uses = [use for tile in plan.tiles for use in with_banks(kernel, tile, sheet.banks).uses if use.requests]
        width = max(1, stream.accesses[0].array.element.bytes // 4)
        degree = max((use.wavefronts / use.requests / width for use in uses), default=1)
        sentences.append(f"Its tile would have {f'{degree:.0f}-way' if degree >= 1.5 else 'no'} bank conflicts.")
    if sheet.architecture:
        arch = architecture(sheet.architecture)
        before, after = (
            occupancy(arch, Usage(kernel.group_items, local_bytes=size)).waves_per_unit
            for size in (0, plan.local_bytes)
        )
        if after < before:
            sentences.append(f"With it a {arch.unit} holds {after} waves in place of {before}.")
    return " ".join(sentences)


def _coalescing(kernel: Kernel, stream: Stream, sheet: CountingSheet, words: Vocabulary) -> str:
    """For the first wave of the middle group, in the first iteration."""
    access, lanes = stream.accesses[0], min(sheet.wave_items, kernel.group_items)
    values = middle_group(kernel, lanes)
    for loop in access.loops:
        values[loop.name] = evaluate(loop.start, values)
    size = access.array.element.bytes
    places = np.unique(evaluate(access.index, values)) * size
    lines, least = len(np.unique(places // sheet.line_bytes)), -(-len(places) * size // sheet.line_bytes)
    kind = "load" if access.mode == "read" else "store"
    ideal = f", where a coalesced one would touch {least}" if lines > 2 * least else ""
    return (
        f"A {kind} by {counted(lanes, words.item)} touches {counted(lines, 'line')} of {sheet.line_bytes} bytes{ideal}."
    )
