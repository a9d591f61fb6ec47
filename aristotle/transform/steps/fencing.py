"""Barriers that only PoCL needs, between a work-item's own branches and the test of a loop that has barriers.

LLVM merges that test with a like one under such a branch. PoCL (3.1 and 5.0) then takes the branch for a part of the
loop's test, and sends all work-items the way that the first one goes.
"""

from collections.abc import Sequence

from aristotle.ir import build
from aristotle.ir.tree import Node, walk

_CHOICES = ("if", "loop", "switch", "conditional")


def fenced(body: Node, barrier: Sequence[Node]) -> Node:
    """`body` is predicated, so all work-items reach each of its loops that has a barrier."""

    def visit(node: Node, has_chosen: bool) -> tuple[Node, bool]:
        """With whether a work-item has met nested choices of its own since the last barrier."""
        if not _has_barrier(node):
            return node, has_chosen or (node.kind != "collective" and _chooses(node))
        if node.kind in ("block", "sequence"):
            parts = []
            for child in node.children:
                part, has_chosen = visit(child, has_chosen)
                parts.append(part)
            return build.revised(node, parts), has_chosen
        if node.kind != "loop":
            return node, False
        inside, ends_in_choice = visit(node.children[3], False)
        if ends_in_choice:
            inside = build.revised(inside, [*inside.children, *barrier])
        loop = build.revised(node, [*node.children[:3], inside])
        return build.sequence([*barrier, loop]) if has_chosen else loop, False

    return visit(body, False)[0] if barrier else body


def _has_barrier(node: Node) -> bool:
    return any(part.kind == "barrier" for part in walk(node))


def _chooses(node: Node) -> bool:
    """Whether one test lies behind another. A plain guard has nothing to merge, and a call may be inlined."""
    choices = (part for part in walk(node) if part.kind in _CHOICES)
    return any(
        inner.kind in (*_CHOICES, "call") or (inner.kind == "binary" and inner.text in ("&&", "||"))
        for choice in choices
        for child in choice.children
        for inner in walk(child)
    )
