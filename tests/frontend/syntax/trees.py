"""Short ways to parse a kernel and to look at its tree."""

from aristotle.frontend.syntax.parser import parse
from aristotle.ir.tree import Input


def opencl(text, **options):
    return parse(Input(text, "opencl", **options))


def cuda(text, **options):
    return parse(Input(text, "cuda", **options))


def only(unit):
    (kernel,) = unit.kernels
    assert kernel.function.problem is None
    return kernel.function


def walk(node):
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def shown(node):
    """In prefix form, without casts."""
    if node.kind == "cast" or (node.kind == "declarations" and len(node.children) == 1):
        return shown(node.children[0])
    if node.kind in ("variable", "int", "float"):
        return node.variable.name if node.variable else str(node.value) if node.kind == "int" else node.text
    head = node.text if node.kind in ("unary", "binary", "assign", "call", "loop") else f"{node.kind} {node.text}"
    words = [head.strip(), *([node.variable.name] if node.variable else []), *map(str, node.lanes)]
    return "(" + " ".join([*words, *map(shown, node.children)]) + ")"


def statements(function):
    return [shown(statement) for statement in function.body.children]


def declared(function):
    return {node.variable.name: node.variable for node in walk(function.body) if node.kind == "declare"}
