"""Leaving out of a copy of some code what that copy does not need."""

from aristotle.ir import build
from aristotle.ir.tree import Node
from aristotle.transform.steps.effects import is_harmless, read_in


def taken(branch: Node, side: Node) -> Node:
    """An `if` or a `?:` that is known to take this side, or a call that is known to give this argument."""
    if branch.kind == "if":
        return build.EMPTY if side.kind == "empty" else build.sequence([side], instead_of=branch)
    is_converted = side.kind == "cast" and not build.is_added(side)
    value = side.children[0] if is_converted else side
    is_same = (value.type[:2], value.type.is_signed) == (branch.type[:2], branch.type.is_signed)
    return (
        value
        if is_same
        else build.cast(build.cast(value, side.type) if side.type != branch.type else value, branch.type)
    )


def without_unused(block: Node) -> Node:
    """Without the variables that a step has left unused, of which compilers would warn."""
    if not block.source:
        return block
    was_used, used, kept = read_in(block.source), set[int](), []
    for statement in reversed(block.children):
        declared = statement.children if statement.kind == "declarations" else ()
        is_unused = declared and all(
            part.variable
            and part.variable.key in was_used - used
            and part.variable.type.kind != "record"
            and all(map(is_harmless, part.children))
            for part in declared
        )
        if not is_unused:
            kept.append(statement)
            used |= read_in(statement)
    return build.revised(block, reversed(kept))
