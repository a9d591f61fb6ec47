"""From clang's locations to spans of text, through macros."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from ctypes import POINTER, byref, c_size_t, c_uint, c_void_p, string_at
from itertools import accumulate
from typing import NamedTuple

from aristotle.frontend.syntax import libclang
from aristotle.frontend.syntax.libclang import Cursor, Location, Range, Token
from aristotle.ir.tree import Span

IN_MACRO = 1 << 31  # the bit of a raw location that says so
COMMENT = 4
NOWHERE = Span("", 0, 0, 1, 1)
COMMAND_LINE = "<command line>"  # clang's own text, which holds the forced includes and is no file


class FilePosition(NamedTuple):
    file: int
    offset: int
    line: int
    column: int


class SourceFile(NamedTuple):
    """A file. Its raw locations are its offsets plus a constant, so most spans need no call to libclang."""

    base: int
    limit: int
    path: str
    line_starts: list[int]


class MacroUse(NamedTuple):
    """The tokens of a macro's name and of the arguments after it."""

    starts: list[int]
    ends: list[int]
    texts: list[bytes]
    partners: dict[int, int]  # each parenthesis, and the one that matches it
    openers: list[int]  # for each token, the parenthesis that encloses it, or -1

    def end_of_use(self, name: int) -> int:
        """The last token of the use that starts at this one."""
        while self.partners.get(name + 1, 0) > name + 1:
            name = self.partners[name + 1]
        return name

    def enclosing(self, token: int) -> tuple[int, int]:
        opener = self.openers[token]
        if opener < 0:
            return 0, len(self.texts) - 1
        is_named = self.texts[opener - 1].decode(errors="replace").isidentifier()
        return opener - is_named, self.partners[opener]

    def whole(self, first: int, last: int) -> tuple[int, int]:
        """The least range around these tokens that lies within one argument, or else is the whole use."""
        first, last = min(first, last), max(first, last)
        while self.openers[first] != self.openers[last] or any(
            self.texts[token] == b"," and self.openers[token] == self.openers[first] for token in range(first, last)
        ):
            start, end = self.enclosing(first if self.openers[first] > self.openers[last] else last)
            first, last = min(first, start), max(last, end)
        return first, last


class Places:
    def __init__(self, unit: c_void_p, main_name: str) -> None:
        self.unit = unit
        whole = libclang.extent(libclang.unit_cursor(unit))
        self.owner = whole.manager, whole.options
        self.main_file: int = libclang.file_named(unit, os.fsencode(main_name))
        self.paths = {0: COMMAND_LINE, self.main_file: ""}
        self.texts: dict[int, SourceFile] = {}
        self.text = SourceFile(0, -1, "", [])  # of the last span
        self.uses: dict[FilePosition, MacroUse] = {}
        self.results = c_size_t(), c_uint(), c_uint(), c_uint()
        self.outputs = tuple(map(byref, self.results))

    def point(self, raw: int) -> FilePosition:
        return self.locate(Location(*self.owner, raw))

    def locate(self, location: Location, is_outermost: bool = False) -> FilePosition:
        (libclang.expansion_location if is_outermost else libclang.file_location)(location, *self.outputs)
        file, line, column, offset = self.results
        return tuple.__new__(FilePosition, (file.value, offset.value, line.value, column.value))

    def path(self, file: int) -> str:
        path = self.paths.get(file)
        if path is None:
            path = self.paths[file] = libclang.file_name(c_void_p(file))
        return path

    def includes(self) -> tuple[str, ...]:
        files: list[int] = []
        libclang.visit_inclusions(self.unit, libclang.InclusionVisitor(lambda file, *_: files.append(file)), None)
        paths = (self.path(file) for file in dict.fromkeys(files))
        return tuple(os.path.abspath(path) for path in paths if os.path.isfile(path))

    def at(self, location: Location) -> Span:
        """The span of the token there."""
        if not location.raw:
            return NOWHERE
        start = self.point(location.raw)
        tokens = self.tokens(start.file, start.offset, start.offset)
        end = tokens[0][1] if tokens and tokens[0][0] == start.offset else start.offset
        return self.between(start, end)

    def name(self, declaration: Cursor, name: str) -> Span:
        location = libclang.location(declaration)
        if location.raw & IN_MACRO or not name.isidentifier():
            return self.at(location)
        start = self.point(location.raw)
        return self.between(start, start.offset + len(name.encode()))

    def of(self, cursor: Cursor) -> Span:
        extent = libclang.extent(cursor)
        first, last = extent.start, extent.end
        if (first | last) & IN_MACRO:
            return self.through_macros(first, last)
        base, limit, path, line_starts = self.text
        if not base <= first <= last <= limit:
            start, end = self.point(first), self.point(last)
            if start.file:
                self.text = self.text_of(start.file, first - start.offset)
            return self.between(start, end.offset if end.file == start.file else start.offset)
        line = bisect_right(line_starts, offset := first - base)
        return tuple.__new__(Span, (path, offset, last - base, line, offset - line_starts[line - 1] + 1))

    def text_of(self, file: int, base: int) -> SourceFile:
        if base not in self.texts:
            address, size = self.contents(file)
            lines = string_at(address, size).splitlines(keepends=True)
            self.texts[base] = SourceFile(base, base + size, self.path(file), [0, *accumulate(map(len, lines[:-1]))])
        return self.texts[base]

    def through_macros(self, first: int, last: int) -> Span:
        """libclang has already moved an end that is in a macro's body, but not one that is in an argument."""
        start = self.outermost(first)
        if not last & IN_MACRO:
            end = self.point(last)
            return self.between(start, end.offset if end.file == start.file else start.offset)
        outer = self.outermost(last - 1)
        use = self.use_at(outer)
        if outer.file != start.file or not use.texts:
            return self.between(start, start.offset)
        if outer != start:
            return self.between(start, use.ends[-1])
        opening, inside, end = self.point(first), self.point(last - 1), self.point(last)
        closing = max(0, bisect_right(use.starts, inside.offset) - 1)
        if inside.offset == end.offset:  # only a macro's body maps two bytes to one place
            closing = use.end_of_use(closing)
        return self.covering(start, use, *use.whole(max(0, bisect_right(use.starts, opening.offset) - 1), closing))

    def around(self, cursor: Cursor, span: Span, parts: list[Span], are_alike: bool) -> Span:
        """Corrects the span of a node whose parts are not in order within it, as with `x * x` in a macro's body.
        Its two ends then come from arguments, but the node itself does not.
        """
        first = libclang.extent(cursor).start
        outer = self.outermost(first)
        if not first & IN_MACRO or outer.offset == span.start or not (use := self.use_at(outer)).texts:
            return span
        spans = [span, *(part for part in parts if part.path == span.path and part.end)]
        start, end = min(part.start for part in spans), max(part.end for part in spans)
        if start < use.starts[0] or end > use.ends[-1]:
            return span
        opening, closing = use.whole(bisect_right(use.starts, start) - 1, bisect_left(use.ends, end))
        is_one_use = use.end_of_use(opening) == closing and use.texts[opening][:1] != b"("
        if (use.starts[opening], use.ends[closing]) == (span.start, span.end) and (are_alike or not is_one_use):
            opening, closing = use.enclosing(opening)
        return self.covering(outer, use, opening, closing)

    def covering(self, outer: FilePosition, use: MacroUse, first: int, last: int) -> Span:
        start = outer if first == 0 else self.locate(self.location(outer.file, use.starts[first]))
        return self.between(start, use.ends[last])

    def between(self, start: FilePosition, end: int) -> Span:
        return Span(self.path(start.file), start.offset, max(start.offset, end), start.line, start.column)

    def outermost(self, raw: int) -> FilePosition:
        return self.locate(Location(*self.owner, raw), is_outermost=True)

    def location(self, file: int, offset: int) -> Location:
        location: Location = libclang.location_at(self.unit, c_void_p(file), offset)
        return location

    def use_at(self, name: FilePosition) -> MacroUse:
        if name in self.uses:
            return self.uses[name]
        use = self.uses[name] = MacroUse([], [], [], {}, [])
        stack = [-1]
        for index, (start, end, text) in enumerate(self.tokens_from(name.file, name.offset)):
            if index and len(stack) == 1 and text != b"(":
                break
            if text == b")" and len(stack) > 1:
                opener = stack.pop()
                use.partners.update({opener: index, index: opener})
            use.starts.append(start)
            use.ends.append(end)
            use.texts.append(text)
            use.openers.append(stack[-1])
            if text == b"(":
                stack.append(index)
        use.partners.update(dict.fromkeys(stack[1:], len(use.texts) - 1))
        return use

    def tokens_from(self, file: int, start: int) -> Iterator[tuple[int, int, bytes]]:
        """To the end of the file, reading little more than is taken."""
        size, window = self.contents(file)[1], 32
        while start < size:
            tokens = self.tokens(file, start, start + window)
            yield from tokens
            if not tokens and start + window >= size:
                return
            start, window = tokens[-1][1] if tokens else start, window * 2

    def contents(self, file: int) -> tuple[int, int]:
        """The address and size of the text."""
        if not file:
            return 0, 0
        size = c_size_t()
        return libclang.file_contents(self.unit, c_void_p(file), byref(size)) or 0, size.value

    def tokens(self, file: int, start: int, end: int) -> list[tuple[int, int, bytes]]:
        """The start, end and text of each token as it is written, without comments."""
        address, size = self.contents(file)
        # Asking for any later offset could give a location within a macro's argument.
        base = self.location(file, 0).raw if address else 0
        if not base:
            return []
        array, count = POINTER(Token)(), c_uint()
        libclang.tokenize(
            self.unit, Range(*self.owner, base + start, base + min(end, size)), byref(array), byref(count)
        )
        found = [
            (offset := token.raw - base, offset + token.length, string_at(address + offset, token.length))
            for token in array[: count.value]
            if token.kind != COMMENT
        ]
        libclang.dispose_tokens(self.unit, array, count)
        return found
