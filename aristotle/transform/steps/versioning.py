"""Giving statements a second version, which a flag chooses at run time."""

from collections.abc import Callable, Container

from aristotle.ir import build
from aristotle.ir.tree import Node, walk
from aristotle.transform.refusals import refuse

Change = Callable[[Node], Node]


def versioned(body: Node, flag: Node, uses: Container[int], with_flag: Change, elsewhere: Change) -> Node:
    """The fewest statements around the nodes in `uses` stand twice: changed by `with_flag`, and as they were.

    The test stays outside loops where it can, so that it costs nothing.
    """

    def has_use(node: Node) -> bool:
        return any(id(part) in uses for part in walk(node))

    def both(statements: list[Node]) -> Node:
        return build.branch(flag, map(with_flag, statements), statements)

    def visit(node: Node) -> Node:
        if not has_use(node):
            return elsewhere(node)
        if node.kind == "block":
            return build.revised(node, in_block([child for child in node.children if child.kind != "empty"]))
        is_one_branch = node.kind == "if" and sum(map(has_use, node.children)) == 1 and not has_use(node.children[0])
        if node.kind == "declarations":
            return initialised(node)
        if is_one_branch or not can_be_copied(node):
            if node.kind not in ("if", "loop", "label"):
                refuse(node, "this statement cannot be copied for the launches that the tiles do not fit")
            return build.revised(node, (part(node, number) for number in range(len(node.children))))
        return both([node])

    def part(node: Node, number: int) -> Node:
        child = node.children[number]
        is_value = (node.kind, number) in (("if", 0), ("loop", 1), ("loop", 2))
        return build.conditional(flag, with_flag(child), child) if is_value and has_use(child) else visit(child)

    def in_block(statements: list[Node]) -> list[Node]:
        using = [number for number, statement in enumerate(statements) if has_use(statement)]
        first, end = using[0], using[-1] + 1
        # What follows a declaration must stay in its scope.
        declares = any(statement.kind == "declarations" for statement in statements[first:end])
        end = len(statements) if declares else end
        if (end == first + 1 and not declares) or not all(map(can_be_copied, statements[first:end])):
            return list(map(visit, statements))
        return [*map(elsewhere, statements[:first]), both(statements[first:end]), *map(elsewhere, statements[end:])]

    def initialised(node: Node) -> Node:
        if not has_use(node):
            return node
        if node.kind in ("declarations", "declare") or (node.kind == "list" and node.type.kind != "vector"):
            return build.revised(node, map(initialised, node.children))
        return build.conditional(flag, with_flag(node), node)

    return visit(body)


def can_be_copied(statement: Node) -> bool:
    """A label, or a variable outside private memory, must stay the only one. So must a barrier, for PoCL's sake."""
    return not any(
        part.kind in ("label", "case", "default")
        or (part.kind == "declarations" and not part.children)  # a static variable, or a type
        or (part.kind == "declare" and part.variable and part.variable.storage != "private")
        or (part.kind == "call" and ("barrier" in part.text or "__syncthreads" in part.text))
        for part in _outside_switches(statement)
    )


def _outside_switches(node: Node) -> list[Node]:
    """A whole switch can be copied with its cases."""
    whole = {id(part) for inner in walk(node) if inner.kind == "switch" for part in walk(inner)}
    return [part for part in walk(node) if not (id(part) in whole and part.kind in ("case", "default"))]
