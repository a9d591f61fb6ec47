"""A file's text by byte offsets, with edits, and the layout that added code should follow."""

import re
from collections.abc import Iterable
from functools import lru_cache
from textwrap import dedent
from typing import NamedTuple

from aristotle.frontend.project.lexing import LINE_END, blanked
from aristotle.frontend.syntax.raw_strings import unwrapped
from aristotle.ir.tree import Node

_GAP = rb"(?:\s|//[^\r\n]*|/\*.*?\*/)*"
_SEMICOLON = re.compile(_GAP + rb";", re.DOTALL)
_CLOSING = re.compile(_GAP + rb"\)", re.DOTALL)
_TRAILING_COMMENT = re.compile(rb"[ \t]*(?://[^\r\n]*|/\*[^\r\n]*?\*/)")
_PRAGMAS = re.compile(rb"(?:^[ \t]*#[ \t]*pragma[^\r\n]*\s*)+\Z", re.MULTILINE)
_BRACKETS = re.compile(rb"\s*\[([^\[\]]+)\]")


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    cut: str | None = None  # it only holds inside the chunks of this loop
    is_closing: bool = False  # an insertion that belongs to the text before it

    def is_in(self, start: int, end: int) -> bool:
        return start < self.end <= end if self.is_closing else start <= self.start < end and self.end <= end


@lru_cache(maxsize=1)
def file_code(text: str) -> bytes:
    """Without comments and literals, at the same offsets. Each plan of each kernel asks for it."""
    return blanked(unwrapped(text.encode()).decode())


class Text:
    def __init__(self, text: str) -> None:
        self.data = text.encode()
        self.newline = found[0] if (found := LINE_END.search(text)) else "\n"

    def __call__(self, start: int, end: int, edits: Iterable[Edit] = ()) -> str:
        """Edits must not overlap. Those at one place apply in the order given."""
        pieces = []
        inside = (edit for edit in edits if edit.is_in(start, end))
        for edit in sorted(inside, key=lambda edit: (edit.start, edit.end, not edit.is_closing)):
            pieces += [self.data[start : edit.start].decode(), edit.text]
            start = max(start, edit.end)
        return "".join([*pieces, self.data[start:end].decode()])

    def edited(self, edits: Iterable[Edit]) -> str:
        return self(0, len(self.data), edits)

    def brackets_after(self, offset: int) -> list[tuple[int, int]]:
        """The insides of an array declaration's brackets."""
        found = []
        while bracket := _BRACKETS.match(self.data, offset):
            found.append(bracket.span(1))
            offset = bracket.end()
        return found

    def of(self, node: Node, edits: Iterable[Edit] = ()) -> str:
        return self(node.span.start, self.end(node), edits)

    def end(self, node: Node) -> int:
        """clang ends `(float4)(x)`, and all that ends with it, before the last parenthesis."""
        end = node.span.end
        code = blanked(self.data[node.span.start : end].decode())
        for _ in range(code.count(b"(") - code.count(b")")):
            end = closing.end() if (closing := _CLOSING.match(self.data, end)) else end
        return end

    def end_of(self, statement: Node) -> int:
        """With its semicolon."""
        end = self.end(statement)
        semicolon = None if self.data[end - 1 : end] == b";" else _SEMICOLON.match(self.data, end)
        return semicolon.end() if semicolon else end

    def after_comment(self, end: int) -> int:
        comment = _TRAILING_COMMENT.match(self.data, end)
        return comment.end() if comment else end

    def pragmas_before(self, start: int) -> int:
        """Where the pragmas that belong to a loop begin."""
        earliest = max(0, start - 400)
        found = _PRAGMAS.search(self.data, earliest, start)
        return found.start() if found else start

    def indent_at(self, offset: int) -> str:
        line = self.data[max(self.data.rfind(end, 0, offset) for end in (b"\n", b"\r")) + 1 : offset].decode()
        return line[: len(line) - len(line.lstrip())]

    def block(self, lines: Iterable[str], indent: str) -> str:
        """Added lines, from the end of the line before them."""
        return self.newline + "".join((indent + line if line else "") + self.newline for line in lines)

    def lines(self, start: int, end: int, edits: Iterable[Edit] = ()) -> list[str]:
        """Without the indentation that the code on them shares. Directives keep none."""
        first, *others = LINE_END.split(self(start, end, edits).rstrip())
        lines = [*[self.indent_at(start) + first.lstrip()] * bool(first.strip()), *others]
        code = iter(dedent("\n".join(line for line in lines if not line.lstrip().startswith("#"))).split("\n"))
        return [line.lstrip() if line.lstrip().startswith("#") else next(code) for line in lines]
