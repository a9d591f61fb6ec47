"""Whether a kernel was read whole."""

from aristotle.frontend.syntax.reaching import index_of
from aristotle.ir.tree import KernelEntry, Problem, TranslationUnit


def first_problem(kernel: KernelEntry, unit: TranslationUnit) -> Problem | None:
    """That of the kernel, or else of a function that it can reach."""
    if kernel.function.problem or not index_of(unit).has_problem:
        return kernel.function.problem
    seen = set()
    waiting = [kernel.function.body]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.children)
        if node.kind in ("call", "construct") and node.value and node.value not in seen:
            seen.add(node.value)
            function = unit.functions[node.value]
            if function.problem:
                return function.problem
            waiting.append(function.body)
    return None
