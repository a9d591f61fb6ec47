"""Small changes to a kernel's text that are likely to be faults in its use of local memory."""

import re
from collections.abc import Iterator
from itertools import pairwise
from random import Random
from typing import NamedTuple

from aristotle.codegen.text import Edit, text_of
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir.trace import Barrier
from aristotle.ir.tree import Node, walk
from aristotle.transform.legality.padding import MOST_STATIC_BYTES

HANGING = "grid's barrier skipped by a block"
OVERLAPPING = "two arrays made extern"
TOO_LARGE = "array grown past 48 KiB"
_CONDITIONS = ("{} == 0", "{} % 2 == 1", "{} < 2")
_LIBRARIES = {"collective": "CUB", "matrix": "WMMA"}
_CALL = re.compile(r"[\w:. ]*(barrier|sync\w*)\s*(\((?:[^()]|\([^()]*\))*\))?", re.IGNORECASE)


class Seed(NamedTuple):
    kind: str
    line: int
    edit: Edit


def seeds(analysis: Analysis, random: Random, each: int) -> list[Seed]:
    """At most so many of each kind."""
    by_kind: dict[str, list[Seed]] = {}
    made = *_of_barriers(analysis, random), *_of_accesses(analysis), *_of_statements(analysis), *_of_arrays(analysis)
    for seed in dict.fromkeys(made):
        by_kind.setdefault(seed.kind, []).append(seed)
    return [seed for own in by_kind.values() for seed in random.sample(own, min(each, len(own)))]


def _replacing(kind: str, node: Node, text: str) -> Seed:
    return Seed(kind, node.span.line, Edit(node.span.start, node.span.end, text))


def _of_barriers(analysis: Analysis, random: Random) -> Iterator[Seed]:
    text, axis = text_of(analysis.source.input.text), next((a for a in range(3) if analysis.facts.group[a] > 2), 0)
    is_opencl, letter = analysis.unit.language == "opencl", "xyz"[axis]
    item = f"get_local_id({axis})" if is_opencl else f"threadIdx.{letter}"
    last = f"get_global_id({axis}) == get_global_size({axis}) - 1"
    last = last if is_opencl else f"blockIdx.{letter} + 1 == gridDim.{letter} && {item} + 1 == blockDim.{letter}"
    uses = {lost.bulk.kind for lost in analysis.trace.unanalysable if lost.bulk}
    beside = next((f" beside {name}" for kind, name in _LIBRARIES.items() if kind in uses), "")
    barriers = {event.node: event for event in analysis.trace.events if isinstance(event, Barrier)}
    for node in sorted((node for node in barriers if not node.span.path), key=lambda node: node.span):
        if not _CALL.fullmatch(call := text(node.span.start, node.span.end)):
            continue
        if barriers[node].scope == "warp":
            yield _replacing("warp's barrier removed", node, 'asm volatile("" ::: "memory")')
        elif barriers[node].reach == "grid":
            yield _replacing(HANGING, node, f"if (blockIdx.x) {call}; else (void)0")
        elif barriers[node].reach == "cluster":
            yield _replacing("cluster's barrier made the block's", node, "__syncthreads()")
        else:
            test = random.choice(_CONDITIONS).format(item)
            yield _replacing(f"barrier removed{beside}", node, "(void)0")
            yield _replacing("barrier under a condition", node, f"if ({test}) {call}; else (void)0")
            yield _replacing("barrier skipped in the last group", node, f"if (!({last})) {call}; else (void)0")
            if is_opencl:
                yield _replacing("fence flag lost", node, "barrier(CLK_GLOBAL_MEM_FENCE)")


def _of_accesses(analysis: Analysis) -> Iterator[Seed]:
    text = text_of(analysis.source.input.text)
    for access in analysis.trace.accesses:
        node = access.node
        if access.region.storage != "local" or node.span.path:
            continue
        if node.kind == "index" and (index := node.children[1]).span != node.span and not index.span.path:
            written, verb = text(index.span.start, index.span.end), "read" if access.mode == "read" else "store"
            yield _replacing(f"{verb} one further", index, f"({written}) + 1")
            if access.mode == "write":
                yield _replacing("store to a shared element", index, f"({written}) / 2")
        elif access.mode == "atomic" and len(node.children) == 1:
            yield _replacing("atomic made plain", node, f"(*({text.of(node.children[0])}))++")
        elif access.mode == "atomic" and "add" in node.text.lower():
            yield _replacing("atomic made plain", node, "(*({}) += {})".format(*map(text.of, node.children)))
    for region in (region for region in analysis.tiles if region.bytes and not region.span.path):
        for start, end in text.brackets_after(region.span.end)[:1]:
            yield Seed("array shortened", region.span.line, Edit(start, end, f"({text(start, end)}) - 1"))
        is_wide = any(
            each.region is region and each.alignment > region.element.bytes for each in analysis.trace.accesses
        )
        for start, end in text.brackets_after(region.span.end)[1:][-1:] if is_wide else ():
            yield Seed("row padded by one", region.span.line, Edit(start, end, f"({text(start, end)}) + 1"))


def _of_arrays(analysis: Analysis) -> Iterator[Seed]:
    """CUDA's static arrays, each with a declaration of its own."""
    text, lengths = text_of(analysis.source.input.text), []
    for region in (region for region in analysis.tiles if region.bytes and not region.span.path):
        start = text(0, region.span.start).encode().rfind(b"\n") + 1
        head = re.fullmatch(r"\s*__shared__[\w\s]+", text(start, region.span.start))
        if head and (brackets := text.brackets_after(region.span.end)):
            lengths += [(region, start, *brackets[0])] * text(brackets[-1][1], brackets[-1][1] + 2).endswith(";")
    for region, _, start, end in lengths:
        grown = f"({text(start, end)}) * {MOST_STATIC_BYTES // region.bytes + 1}"
        yield Seed(TOO_LARGE, region.span.line, Edit(start, end, grown))
    for (region, *first), (_, *second) in pairwise(sorted(lengths, key=lambda each: each[1])):
        both = f"extern {text(first[0], first[1])}{text(first[2], second[0])}extern {text(second[0], second[1])}"
        yield Seed(OVERLAPPING, region.span.line, Edit(first[0], second[2], both))


def _of_statements(analysis: Analysis) -> Iterator[Seed]:
    kernel, text = analysis.entry.function, text_of(analysis.source.input.text)
    stores = {a.node for a in analysis.trace.accesses if a.region.storage == "local" and a.mode == "write"}
    bodies = (function.body for function in (kernel, *reached_from(kernel, analysis.unit).functions))
    for node in (node for body in bodies for node in walk(body) if not node.span.path):
        if node.kind == "assign" and node.children[0] in stores and node.span != node.children[0].span:
            yield Seed("store removed", node.span.line, Edit(node.span.start, text.end(node), "(void)0"))
        elif node.kind == "if" and not stores.isdisjoint(walk(node.children[1])):
            yield _replacing("guard removed", node.children[0], "1")
        elif node.kind == "call" and node.text == "wait_group_events":
            yield _replacing("wait removed", node, "barrier(CLK_LOCAL_MEM_FENCE)")
        elif node.kind == "call" and node.text.endswith(("wait_prior", "consumer_wait")):
            yield _replacing("wait removed", node, "(void)0")
