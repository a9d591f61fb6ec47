"""Giving a kernel's own local arrays the pitch that has the fewest bank conflicts."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from aristotle.codegen.rewriting.checking import checked
from aristotle.codegen.rewriting.pinning import macro_check
from aristotle.codegen.text import Edit, Text
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.conflicts import Conflicts, conflicts
from aristotle.frontend.source.sharing import Sharing
from aristotle.ir.expr import LOCAL_IDS
from aristotle.ir.trace import Region
from aristotle.ir.tree import Node, walk
from aristotle.transform.plan.view import UnstageableError

_STATIC_BYTES = 48 * 1024


class Repitched(NamedTuple):
    region: Region
    conflicts: Conflicts
    edits: list[Edit]


def conflicted(analysis: Analysis) -> dict[Region, Conflicts]:
    """The local arrays that another pitch would help."""
    found = {region: conflicts(own, analysis.facts) for region, own in analysis.tiles.items() if analysis.fits(own)}
    return {region: own for region, own in found.items() if own and own.best_pitch}


def repitch(analysis: Analysis, region: Region, found: Conflicts) -> Repitched:
    """Raises UnstageableError with the reason."""
    pitch, pad = found.pitch or 1, (found.best_pitch or 1) - (found.pitch or 1)
    if region.bytes is None or region.span.path:
        raise UnstageableError(
            f"`{region.name}` is sized by the host or in another file; pad its rows to {found.best_pitch} there"
        )
    for edits in _ways(analysis, region, pitch, pad):
        with suppress(AristotleError):
            if _moves_rows_only(analysis.tiles[region], checked(analysis, edits), pitch, pad):
                return Repitched(region, found, edits)
    raise UnstageableError(
        f"`{region.name}` is used through pointers or macros, or would not fit, so Aristotle cannot pad its rows"
    )


def _ways(analysis: Analysis, region: Region, pitch: int, pad: int) -> Iterator[list[Edit]]:
    text, unit = Text(analysis.source.input.text), analysis.unit
    bodies = [function.body for function in (*unit.functions.values(), *(entry.function for entry in unit.kernels))]
    nodes = [part for body in bodies for part in walk(body)]
    uses = [part for part in nodes if part.kind == "variable" and part.variable and part.variable.span == region.span]
    subscripts = [part for part in nodes if part.kind == "index" and part.type.kind != "array" and _is_of(part, region)]
    brackets = text.brackets_after(region.span.end)
    if len(uses) != len(subscripts) or not brackets:
        return
    start, end = brackets[-1]
    length = text(start, end).strip()
    if len(brackets) > 1:
        yield [Edit(start, end, _plus(length, pad))]
        return
    if "<" in analysis.name:
        return  # a template's other instances have other numbers of rows
    grown = Edit(start, end, _plus(length, -(-region.type.length // pitch) * pad))
    indices = list({part.children[1].span: part.children[1] for part in subscripts}.values())
    if any(index.span.path or text.data[: index.span.start].rstrip()[-1:] != b"[" for index in indices):
        return
    # Unlike a last dimension's, a flat array's padding depends on how many rows it has.
    declaration = [grown, *macro_check(analysis)]
    own = {loop.name for loop in analysis.trace.loops}.union(
        LOCAL_IDS, analysis.facts.values.keys() - analysis.size_names
    )
    sharing = analysis.tiles[region]
    # Changing the factors is only known to be right if the rehearsal saw every address that there can be.
    if (
        sharing.is_whole
        and analysis.sees_all(sharing)
        and all(step.source_access.offset.names <= own for step in sharing.steps)
    ):
        products = (part for index in indices for part in walk(index) if part.kind == "binary" and part.text == "*")
        factors = {side.span: side for part in products for side in part.children if _value(side) == pitch}
        scaled = (Edit(s.start, s.end, _plus(text.of(side), pad, is_operand=True)) for s, side in factors.items())
        yield [*declaration, *scaled]
    if not any(part.is_assignment or part.kind == "index" for index in indices for part in walk(index)):
        moved = (f"({text.of(index)}) + ({text.of(index)})/{pitch}" + f"*{pad}" * (pad > 1) for index in indices)
        edits = (Edit(index.span.start, index.span.end, own) for index, own in zip(indices, moved, strict=True))
        yield [*declaration, *edits]


def _is_of(node: Node, region: Region) -> bool:
    while node.kind == "index" or (
        node.kind == "cast" and node.children[0].type.kind == "array" and node.span == node.children[0].span
    ):
        node = node.children[0]
    return node.variable is not None and node.variable.span == region.span


def _value(node: Node) -> int | None:
    return _value(node.children[0]) if node.kind == "cast" else node.value if node.kind == "int" else None


def _plus(length: str, pad: int, is_operand: bool = False) -> str:
    if length.isdecimal():
        return str(int(length) + pad)
    total = (
        f"{length} + {pad}"
        if length.replace(" ", "").replace("+", "_").replace("*", "_").isidentifier()
        else f"({length}) + {pad}"
    )
    return f"({total})" if is_operand else total


def _moves_rows_only(before: Sharing, changed: Analysis, pitch: int, pad: int) -> bool:
    after = next(own for region, own in changed.tiles.items() if region.name == before.region.name)
    size = max(1, before.region.element.bytes)
    if len(after.steps) != len(before.steps) or sum(changed.local_bytes.values()) > _STATIC_BYTES:
        return False
    for old, new in zip(before.steps, after.steps, strict=True):
        if old.is_sure and old.addresses is not None:
            wanted = old.addresses + old.addresses // (pitch * size) * pad * size
            if new.addresses is None or not np.array_equal(wanted[old.active], new.addresses[new.active]):
                return False
    return True
