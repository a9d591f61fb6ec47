"""A file's text by byte offsets, with edits, and the layout that added code should follow."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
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
    is_closing: bool = False  # an insertion that belongs to the text before it

    def is_in(self, start: int, end: int) -> bool:
        return start <= self.start and self.end <= end


class Text:
    def __init__(self, text: str) -> None:
        self.data = text.encode()
        self.newline = found[0] if (found := LINE_END.search(text)) else "\n"

    @cached_property
    def code(self) -> bytes:
        """Without comments and literals, at the same offsets."""
        return blanked(unwrapped(self.data).decode())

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
        code = self.code[node.span.start : end]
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

    def after_code(self, offset: int) -> int:
        """Where the blanks and comments that end at this offset begin."""
        while offset and self.code[offset - 1 : offset].isspace():
            offset -= 1
        return offset

    def pragmas_before(self, start: int) -> int:
        """Where the pragmas that belong to a loop begin."""
        earliest = max(0, start - 400)
        found = _PRAGMAS.search(self.data, earliest, start)
        return found.start() if found else start

    def line_start(self, offset: int) -> int:
        start = self.data.rfind(b"\n", 0, offset) + 1
        return self.data.rfind(b"\r", start, offset) + 1 or start

    def indent_at(self, offset: int) -> str:
        line = self.data[self.line_start(offset) : offset].decode()
        return line[: len(line) - len(line.lstrip())]

    def lines(self, start: int, end: int, edits: Iterable[Edit] = ()) -> list[str]:
        """Without the indentation that the code on them shares. Directives keep none."""
        first, *others = LINE_END.split(self(start, end, edits).rstrip())
        lines = ([self.indent_at(start) + first.lstrip()] if first.strip() else []) + others
        code = iter(dedent("\n".join(line for line in lines if not line.lstrip().startswith("#"))).split("\n"))
        margin = next((len(line) - len(line.lstrip()) for line in lines if line.strip()), 0)
        return [_directive(line, margin) if line.lstrip().startswith("#") else next(code) for line in lines]


@lru_cache(maxsize=2)
def text_of(text: str) -> Text:
    """Every plan of every kernel in a file asks for it."""
    return Text(text)


def indented(lines: Iterable[str], indent: str) -> list[str]:
    """Directives stay in the first column, but for pragmas, which belong to their loops."""
    return [line if not line or (line[0] == "#" and "pragma" not in line) else indent + line for line in lines]


def _directive(line: str, margin: int) -> str:
    return line[margin:] if "pragma" in line and not line[:margin].strip() else line.lstrip()
