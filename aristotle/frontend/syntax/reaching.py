"""What a kernel can reach in its unit."""

from collections import deque
from typing import NamedTuple

from aristotle.ir.tree import Function, Node, TranslationUnit, walk


class ReachableDeclarations(NamedTuple):
    """Both in the unit's order."""

    functions: list[Function]
    globals: list[Node]


class UnitIndex:
    """What each of a file's kernels asks of the whole unit, worked out once."""

    def __init__(self, unit: TranslationUnit) -> None:
        self.unit = unit
        self.globals = {node.variable.key: node for node in unit.globals if node.variable}
        self.order = {key: number for number, key in enumerate((*unit.functions, *self.globals))}
        self.called = {function.name_span for function in unit.functions.values()}
        self.has_problem = any(function.problem for function in unit.functions.values())


# A unit cannot be hashed. A proof goes back and forth between two.
_latest: deque[UnitIndex] = deque(maxlen=2)


def index_of(unit: TranslationUnit) -> UnitIndex:
    index = next((known for known in tuple(_latest) if known.unit is unit), None)
    if index is None:
        _latest.append(index := UnitIndex(unit))
    return index


def reached_from(kernel: Function, unit: TranslationUnit) -> ReachableDeclarations:
    """Through calls, and through the initialisers of file-scope variables."""
    declared, order = index_of(unit).globals, index_of(unit).order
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
        [unit.functions[key] for key in sorted(called, key=order.__getitem__)],
        [declared[key] for key in sorted(used, key=order.__getitem__)],
    )
