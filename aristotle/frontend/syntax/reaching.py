"""What a kernel can reach in its unit."""

from typing import NamedTuple

from aristotle.ir.tree import Function, Node, TranslationUnit, walk


class ReachableDeclarations(NamedTuple):
    """Both in the unit's order."""

    functions: list[Function]
    globals: list[Node]


def reached_from(kernel: Function, unit: TranslationUnit) -> ReachableDeclarations:
    """Through calls, and through the initialisers of file-scope variables."""
    declared = {node.variable.key: node for node in unit.globals if node.variable}
    called: set[int] = set()
    used: set[int] = set()
    waiting = [kernel.body]
    while waiting:
        for part in walk(waiting.pop()):
            if part.variable and part.variable.key in declared and part.variable.key not in used:
                used.add(part.variable.key)
                waiting.append(declared[part.variable.key])
            elif part.kind in ("call", "construct") and part.value in unit.functions and part.value not in called:
                called.add(part.value)
                waiting.append(unit.functions[part.value].body)
    return ReachableDeclarations(
        [function for key, function in unit.functions.items() if key in called],
        [node for key, node in declared.items() if key in used],
    )
