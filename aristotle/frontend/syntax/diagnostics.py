"""What the compiler said: its errors, and the marks that the preludes make it leave."""

import sys
from bisect import bisect_left
from ctypes import c_void_p, string_at
from itertools import islice
from typing import Any, NamedTuple

from aristotle.frontend.syntax import libclang
from aristotle.frontend.syntax.headers import is_stood_in_for
from aristotle.frontend.syntax.libclang import Cursor
from aristotle.frontend.syntax.limits import Refusal
from aristotle.frontend.syntax.places import Places
from aristotle.ir.tree import NOT_FOUND, Problem, Span

ERROR = 3
KERNEL_MARK = "aristotle: kernel"
DEPRECATED = "' is deprecated: " + KERNEL_MARK
USE_MARK = "aristotle: uses "
# nvcc accepts these, and clang keeps the code: `%laneid` for `%%laneid`, `alignas` after `__shared__`, and
# `__restrict__` before the star.
HARMLESS = (
    "invalid % escape in inline assembly",
    "an attribute list cannot appear here",
    "restrict requires a pointer",
)
STRAY_BRACE = "extraneous closing brace"
MOST_LISTED = 3


class WatchedName(NamedTuple):
    """On the name of a declaration whose uses clang drops without a word."""

    problem: Problem
    bracket: bytes  # what follows the name where it is used


def contains(outer: Span, inner: Span) -> bool:
    return outer.path == inner.path and outer.start <= inner.start < max(outer.end, outer.start + 1)


def missing_headers(problems: list[Problem]) -> str:
    """As an assumption: a kernel can compile without a header that would have changed its macros."""
    missing = (problem for problem in problems if problem.is_missing_include)
    names = list(dict.fromkeys(error.message[1:].partition(NOT_FOUND)[0] for error in missing))
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return f"nothing comes from {', '.join(names[:MOST_LISTED])}{more} (not found)" if names else ""


def watching(name: str) -> str:
    """A define that marks each use of the name, in macros too."""
    return f'{name}=_Pragma("message \\"{USE_MARK}{name}\\"") {name}'


def members(group: int | None) -> list[c_void_p]:
    handle = c_void_p(group)
    return [c_void_p(libclang.diagnostic_at(handle, index)) for index in range(libclang.count_diagnostics(handle))]


class Diagnostics:
    def __init__(self, places: Places, watched: dict[str, WatchedName]) -> None:
        self.places = places
        self.errors: list[Problem] = []
        self.directives: list[Problem] = []  # each `#error` that the preprocessor kept
        self.kernel_marks: list[Span] = []  # each `__kernel` or `__global__` that the preprocessor kept
        self.kernel_uses: list[str] = []  # such as `multiply<16>`
        self.blamed: list[tuple[Span, Problem]] = []  # each error, at each place that it spoils
        for diagnostic in members(libclang.unit_diagnostics(places.unit)):
            message = libclang.diagnostic_message(diagnostic)
            if libclang.diagnostic_severity(diagnostic) >= ERROR:
                self.add_error(diagnostic, message)
            elif message == KERNEL_MARK:
                start = places.outermost(libclang.diagnostic_location(diagnostic).raw)
                self.kernel_marks.append(places.between(start, start.offset))
            elif message.startswith(USE_MARK) and (name := message.removeprefix(USE_MARK)) in watched:
                self.add_use(diagnostic, name, watched[name])
            elif message.endswith(DEPRECATED):
                self.kernel_uses.append(message[1:].removesuffix(DEPRECATED))
        if any(error.span.path for error in self.errors):
            self.blame_includes()
        self.places_blamed = sorted((place.path, place.start, number) for number, (place, _) in enumerate(self.blamed))

    def add_error(self, diagnostic: c_void_p, message: str) -> None:
        if message.endswith(NOT_FOUND) and is_stood_in_for(message[1:].removesuffix(NOT_FOUND)):
            return
        if message.startswith(HARMLESS):
            return
        error = Problem(message, self.places.at(libclang.diagnostic_location(diagnostic)))
        if message.startswith("#include nested too deeply"):
            raise Refusal(f"its includes form a cycle, through {error.span.path or 'the file itself'}")
        if message.startswith("bracket nesting level exceeded"):
            raise Refusal(f"brackets are nested too deeply on line {error.span.line}")
        if self.is_directive(diagnostic):
            self.directives.append(error := error._replace(message=f"#error {message}".strip()))
        self.errors.append(error)
        self.blamed.append((error.span, error))
        if message.startswith("expected"):  # an unclosed bracket is reported where the text ends
            for note in members(libclang.diagnostic_notes(diagnostic)):
                if libclang.diagnostic_message(note).startswith("to match this"):
                    self.blamed.append((self.places.at(libclang.diagnostic_location(note)), error))

    def is_directive(self, diagnostic: c_void_p) -> bool:
        file, offset, _, column = self.places.point(libclang.diagnostic_location(diagnostic).raw)
        address, size = self.places.contents(file)
        line = string_at(address + offset - column + 1, min(column + 4, size - offset + column - 1)) if size else b""
        return b"".join(line.split()) == b"#error"

    def add_use(self, diagnostic: c_void_p, name: str, watch: WatchedName) -> None:
        location = libclang.diagnostic_location(diagnostic)
        file, offset, _, _ = self.places.point(location.raw)
        texts = [text for _, _, text in islice(self.places.tokens_from(file, offset), 2)]
        # Anything else after it means a variable of the same name.
        if texts[:1] != [name.encode()] or texts[1:] == [watch.bracket]:
            self.blamed.append((self.places.at(location), watch.problem))

    def blame_includes(self) -> None:
        """A function's body can include a file, whose errors are then the function's."""
        first_errors = {error.span.path: error for error in reversed(self.errors)}

        def visit(file: int, stack: Any, depth: int, _: object) -> None:
            if error := first_errors.get(self.places.path(file)):
                self.blamed += [(self.places.at(stack[level]), error) for level in range(depth)]

        libclang.visit_inclusions(self.places.unit, libclang.InclusionVisitor(visit), None)

    def within(self, span: Span) -> list[tuple[Span, Problem]]:
        """In the order that they were reported."""
        ends = (span.start, max(span.end, span.start + 1))
        first, end = (bisect_left(self.places_blamed, (span.path, offset)) for offset in ends)
        return [self.blamed[number] for number in sorted(place[2] for place in self.places_blamed[first:end])]

    def first_within(self, span: Span) -> Problem | None:
        return next((error for _, error in self.within(span)), None) if self.blamed else None

    def first_in_declaration(self, declaration: Cursor, span: Span) -> Problem | None:
        """A declaration's extent stops short of a length or an initialiser that has an error."""
        if found := self.first_within(span):
            return found
        tail = span._replace(start=span.end, end=sys.maxsize)
        if not self.first_within(tail):
            return None
        depth = 0
        file = self.places.point(libclang.location(declaration).raw).file
        for _, end, text in self.places.tokens_from(file, span.end):
            depth += (text in (b"(", b"[", b"{")) - (text in (b")", b"]", b"}"))
            if depth < 0 or (depth == 0 and text in (b";", b",")):
                return self.first_within(tail._replace(end=end))
        return self.first_within(tail)
