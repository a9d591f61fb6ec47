"""An atomic's call as the user wrote it, checked so that it can be replaced."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from aristotle.codegen.text import Text
from aristotle.frontend.project.lexing import code_only
from aristotle.ir.trace import Trace
from aristotle.ir.tree import Node, walk
from aristotle.transform.gathering.targets import AtomicArray, function_name, statements
from aristotle.transform.plan.view import UnstageableError

_PIECE = re.compile(rb"""//[^\r\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'|[()\[\]{},]""", re.DOTALL)


class Call(NamedTuple):
    node: Node
    end: int  # of its statement
    function: str
    pointer: str
    amount: str | None = None  # None for an increment or a decrement

    def index_into(self, array: str) -> str | None:
        """The subscript, if the pointer is written as `&array[...]`."""
        found = re.fullmatch(rf"&\s*{re.escape(array)}\s*\[(.*)\]", self.pointer, re.DOTALL)
        if not found:
            return None
        # A comma or a second subscript would mean something else in a declaration.
        brackets = f"[{found[1]}]".encode()
        return found[1].strip() if _parts(brackets, 0) == [(1, len(brackets) - 1)] else None


def written_calls(target: AtomicArray, trace: Trace, text: Text) -> Iterator[Call]:
    """Raises UnstageableError."""
    body = trace.entry.function.body
    elsewhere = {id(access.node) for access in trace.accesses if access.region is not target.region}
    spelled = Counter(part.span for part in walk(body) if part.kind == "call")
    standing = {id(statement) for statement in statements(body)}
    for access in {id(access.node): access for access in target.accesses}.values():
        node, where = access.node, f"the atomic on line {access.node.span.line}"
        if access.context.calls:
            raise UnstageableError(f"{where} is in a called function; move it into the kernel")
        if id(node) in elsewhere:
            raise UnstageableError(f"{where} can go to either of two arrays")
        arguments, end = _arguments(node, text), text.end_of(node)
        if not arguments or spelled[node.span] > 1:
            raise UnstageableError(f"{where} comes from a macro; write it out")
        if text.data[end - 1 : end] != b";" or id(node) not in standing:
            raise UnstageableError(f"{where} is part of a larger expression; make it a statement")
        if "#" in code_only(text(node.span.start, end)):
            raise UnstageableError(f"{where} has a preprocessor directive inside it")
        yield Call(node, end, function_name(node), *arguments)


def _arguments(call: Node, text: Text) -> list[str]:
    """Empty unless the text shows the function and each argument where the compiler saw them."""
    head = re.compile(re.escape(function_name(call).encode()) + rb"\s*(?=\()").match(text.data, call.span.start)
    parts = _parts(text.data, head.end()) if head and not call.span.path else []
    is_plain = len(parts) == len(call.children) and all(
        start <= child.span.start and child.span.end <= end and not child.span.path
        for (start, end), child in zip(parts, call.children, strict=True)
    )
    return [_on_one_line(text(*part)) for part in parts] if is_plain else []


def _parts(data: bytes, opening: int) -> list[tuple[int, int]]:
    """What commas divide a bracket's inside into."""
    parts, depth, start = [], 0, opening + 1
    for piece in _PIECE.finditer(data, opening):
        depth += (piece[0] in b"([{") - (piece[0] in b")]}")
        if depth == 0 or (depth, piece[0]) == (1, b","):
            parts.append((start, piece.start()))
            start = piece.end()
        if depth == 0:
            return parts
    return []


def _on_one_line(code: str) -> str:
    def kept(piece: re.Match[bytes]) -> bytes:
        return b"/*" + piece[0][2:].replace(b"*/", b"* /") + b" */" if piece[0].startswith(b"//") else piece[0]

    return re.sub(r"\s*[\r\n]\s*", " ", _PIECE.sub(kept, re.sub(r"\\\r?\n", "", code).encode()).decode()).strip()
