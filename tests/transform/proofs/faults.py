"""Seeded faults for a staged kernel: in the nodes that the step added, or in the printed text."""

import re
from collections.abc import Iterator
from random import Random

from aristotle.ir import build
from aristotle.ir.tree import INT, Node, Type, walk
from aristotle.transform.proofs.certificates import StagingCertificate

Path = tuple[int, ...]  # from the body to a node, by the numbers of children
TextFault = tuple[str, int, int, str]  # its kind, the bytes that it replaces, and their replacement

_STRICTNESS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPERATORS = {"+": "-", "-": "+", "*": "+", "/": "%", "%": "/", "&&": "||", "||": "&&", "==": "<=", ">>": "<<"}
_TYPES = (INT, build.UINT, build.LONG, Type("int", 2, "short", is_signed=True), Type("int", 1, "uchar"))
_TOKENS = {b"<": "<=", b"<=": "<", b">=": ">", b"+": "-", b"-": "+", b"*": "+", b"+=": "=", b"&&": "||"}
_TOKEN = re.compile(rb"//.*|#.*|[A-Za-z_]\w*|\d[\w.]*|\+\+|--|->|<<|>>|&&|[-+*<>]=?")


def node_faults(body: Node, certificate: StagingCertificate, random: Random) -> Iterator[tuple[str, Path, Node]]:
    """Each one's kind, its place, and the node that goes there."""
    declared = [node.variable for node in walk(body) if node.kind == "declare" and build.is_added(node)]
    integers = [variable for variable in declared if variable.type.kind == "int"]

    def visit(node, path, in_tests):
        in_tests = in_tests or (node.kind == "declare" and node.variable.name == certificate.staged)
        if build.is_added(node):
            for kind, new in (*_in_expression(node, certificate, integers, random), *_in_statement(node, random)):
                if in_tests:
                    kind = "lost run-time test" if kind.startswith("lost") else "wrong run-time test"
                yield kind, path, new
        for number, child in enumerate(node.children):
            yield from visit(child, (*path, number), in_tests)

    return visit(body, (), False)


def with_node(node: Node, path: Path, new: Node) -> Node:
    if not path:
        return new
    children = list(node.children)
    children[path[0]] = with_node(children[path[0]], path[1:], new)
    return build.revised(node, children)


def _in_expression(node, certificate, integers, random):
    parts, sign = node.children, random.choice((-1, 1))
    if node.kind == "int" and node.type.kind == "int":
        yield "constant off by one", node._replace(value=node.value + sign)
    if node.kind == "launch":
        yield "swapped id", node._replace(value=(node.value + sign) % 3)
        yield "swapped id", node._replace(text="global_id" if node.text == "local_id" else "local_id")
    if node.kind == "variable" and node.variable.name in certificate.coordinates:
        for other in sorted(set(certificate.coordinates) - {node.variable.name}):
            yield "swapped coordinate", build.spelled(other, INT)
    elif node.kind == "variable" and node.variable in integers:
        yield "wrong variable", build.use(random.choice(integers))
    if node.kind == "call" and node.text in ("min", "max"):
        yield "min for max", node._replace(text="min" if node.text == "max" else "max")
        yield "lost clamp", parts[0]
    if node.kind == "conditional":
        yield "lost guard", parts[1]
    if node.kind == "cast" and node.type.kind == "int":
        yield "lost cast", parts[0]
    if node.kind not in ("binary", "assign"):
        return
    if node.text in _STRICTNESS:
        yield "< for <=", node._replace(text=_STRICTNESS[node.text])
    if node.text in _OPERATORS:
        yield "wrong operator", node._replace(text=_OPERATORS[node.text])
    if node.text == "&&":
        yield from (("lost condition", side) for side in parts)
    if node.text == "*":
        yield "wrong pitch", build.binary("*", parts[0], build.binary("+", parts[1], build.integer(sign)))
    if parts[0].variable and parts[0].variable.name in certificate.chunk_counters and parts[1].kind == "int":
        for size in (parts[1].value // 2, parts[1].value * 2, *([0] if node.text == "+" else [])):
            yield "wrong chunk or look-ahead", node._replace(children=(parts[0], build.integer(size)))


def _in_statement(node, random):
    parts = node.children
    if node.kind == "barrier":
        yield "lost barrier", build.EMPTY
        is_first = build.binary("==", build.launch("local_id", 0), build.integer(0))
        yield "divergent barrier", build.branch(is_first, [node])
        if node.value:
            yield "lost fence flag", node._replace(value=0)
    if node.kind == "if":
        is_flag = all(part.type.kind == "bool" for part in walk(parts[0]))
        yield "lost flag" if is_flag else "lost guard", parts[1]
    if node.kind == "declare" and node.variable.type.kind in ("int", "array"):
        old = node.variable.type
        new = random.choice(_TYPES)
        if old.kind == "array":
            shorter = old._replace(length=max(1, old.length - 1))
            yield "short tile", node._replace(variable=node.variable._replace(type=shorter))
            new = old._replace(inner=new)
        yield "wrong type", node._replace(variable=node.variable._replace(type=new._replace(is_const=old.is_const)))
    for at, part in enumerate(parts) if node.kind in ("block", "sequence", "collective") else ():
        if part.kind not in ("comment", "pragma", "empty", "declarations", "barrier"):
            before, after = parts[:at], parts[at + 1 :]
            yield "lost statement", node._replace(children=(*before, *after))
            yield "repeated statement", node._replace(children=(*before, part, part, *after))
            if after and after[0].kind not in ("comment", "pragma", "empty"):
                yield "swapped statements", node._replace(children=(*before, after[0], part, *after[1:]))


def text_faults(text: bytes, body: Node, certificate: StagingCertificate) -> Iterator[TextFault]:
    """`body` is the kernel's, parsed from this text."""
    start, end = body.span.start, body.span.end
    patterns = {
        "lost parentheses": (rb"(?<![\w\]])(?<!if )(?<!for )\(([^()\n;]* [-+?<] [^()\n;]*)\)", rb"\1"),
        "wrong fence flag": (rb"CLK_LOCAL_MEM_FENCE(?: \| CLK_GLOBAL_MEM_FENCE)?", b"CLK_GLOBAL_MEM_FENCE"),
        "private tile": (rb"__local ", b""),
    }
    for kind, (pattern, replacement) in patterns.items():
        for found in re.compile(pattern).finditer(text, start, end):
            yield kind, *found.span(), found.expand(replacement).decode()
    remainders = [found.end() for found in re.finditer(rb"after the last whole chunk", text)]
    loops = [node for node in walk(body) if node.kind == "loop"]
    for at in remainders:
        yield from _token_faults("remainder loop", text, next(loop for loop in loops if loop.span.start > at))
    for node in (node for node in walk(body) if node.kind == "if" and node.children[2].kind != "empty"):
        if any(part.variable and part.variable.name == certificate.staged for part in walk(node.children[0])):
            yield from _token_faults("staged copy", text, node.children[1])
            yield from _token_faults("fallback copy", text, node.children[2])


def _token_faults(kind: str, text: bytes, node: Node) -> Iterator[TextFault]:
    for token in _TOKEN.finditer(text, node.span.start, node.span.end):
        if new := str(int(token[0]) + 1) if token[0].isdigit() else _TOKENS.get(token[0]):
            yield f"fault in the {kind}", *token.span(), new
