"""The macros, named types and conditionals of a file and its headers, as their text shows them.

Unlike the parser, this also sees the branches that the preprocessor skips, which another build may take.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from aristotle.frontend.project.lexing import blanked
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.syntax.raw_strings import unwrapped
from aristotle.ir.tree import Span

COMMAND_LINE = "the command line"
DIRECTIVE = re.compile(rb"(?<![^\r\n])[ \t]*#[ \t]*(\w+)((?:\\\r\n|\\[\r\n]|[^\r\n])*)")
_NAME = re.compile(rb"(?<![\w.])[A-Za-z_]\w*|(?<=[A-Za-z_)\]]\.)[A-Za-z_]\w*")
_MACRO = re.compile(rb"\s*(\w+)(\([^)]*\))?(.*)", re.DOTALL)
_ARITHMETIC = re.compile(rb"[-(\s]*\w([-+*/%<>&|^~()\w\s]*[\w)])?")
_BRACED = rb"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*+\})*+\}"
_TYPEDEF = re.compile(rb"\btypedef\b((?:[^;{}]|%b)*?)\b(\w+)\s*(?:(\[[^;]*)|__attribute__[^;]*)?;" % _BRACED)
_ALIAS = re.compile(rb"\busing\s+(\w+)\s*=([^;]*);")
_RECORD = re.compile(rb"\b(?:struct|class|union)\s+(?:\w+\s*\([^{};]*\)\s*)?(\w+)\s*(?::[^{};]*)?(%b)" % _BRACED)
_ENUM = re.compile(rb"\benum\b[^{};()]*\{([^{}]*)\}")


class Definition(NamedTuple):
    kind: Literal["macro", "function macro", "type", "record", "enumerator"]
    path: str  # empty for the main file
    start: int
    end: int
    body: bytes
    names: frozenset[str]  # in its body, but for its parameters
    arity: int | None = None  # of a function macro


@dataclass
class Conditional:
    """From an `#if` to its `#endif`."""

    start: int
    end: int
    tests: bytes  # of all its branches, with `#ifdef X` as `defined X`
    outer: Conditional | None
    is_include_guard: bool = False


def names_in(code: bytes) -> set[str]:
    return {name.decode() for name in _NAME.findall(code)}


class Definitions:
    def __init__(self, text: str, defines: tuple[str, ...], includes: tuple[str, ...]) -> None:
        self.data = {"": text.encode()} | {path: Path(path).read_bytes() for path in includes}
        self.code = {path: _blanked(data) for path, data in self.data.items()}
        self.by_name: dict[str, list[Definition]] = defaultdict(list)
        self._conditionals: dict[str, list[Conditional]] = defaultdict(list)
        self._directives: list[int] = []  # where those of the main file start
        for define in defines:
            self._add_macro(COMMAND_LINE, 0, 0, define.replace("=", " ", 1).encode())
        for path, code in self.code.items():
            self._read_directives(path, code)
            self._read_types(path, DIRECTIVE.sub(lambda directive: b" " * len(directive[0]), code))

    @cached_property
    def words(self) -> frozenset[str]:
        """An added name must be none of these, so that it hides nothing and is no macro."""
        return frozenset(self.by_name).union(*map(names_in, self.code.values()))

    @cached_property
    def has_constructors(self) -> bool:
        """Whether a class in these files may have one, or an initialiser for a member."""
        records = (found for code in self.code.values() for found in _RECORD.finditer(code))
        is_written = any(re.search(rb"\b%b\s*\(|\w\s*=[^=(]" % found[1], found[2]) for found in records)
        return is_written or any(re.search(rb"\bcomplex\s*<", code) for code in self.code.values())

    def is_number(self, name: str) -> bool:
        """Whether it is a macro whose value the preprocessor can work out, in every branch."""
        known = [self.by_name.get(other) for other in self.expanded_names([name])]
        return all(some and all(f.kind == "macro" and _ARITHMETIC.fullmatch(f.body) for f in some) for some in known)

    def expanded_names(self, names: Iterable[str]) -> set[str]:
        """These, and all that they can expand to."""
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                macros = (known for known in self.by_name.get(name, ()) if known.kind.endswith("macro"))
                waiting += (other for macro in macros for other in macro.names)
        return found

    def context_of(self, spans: Iterable[Span]) -> list[object]:
        """This code's words, with every definition and conditional that bears on them, wherever they all stand."""
        waiting = [(file_of(span), span.start, span.end, self.code_at(span)) for span in spans]
        context: list[object] = []
        seen: set[str] = set()
        while waiting:
            path, start, end, code = waiting.pop()
            tests = [conditional.tests for conditional in self.conditionals(path, start, end)]
            context.append((path, code.split(), tests))
            for name in sorted(names_in(b" ".join([code, *tests])) - seen):
                seen.add(name)
                waiting += ((found.path, found.start, found.end, found.body) for found in self.by_name.get(name, ()))
        return context

    def code_at(self, span: Span) -> bytes:
        """Without comments and literals."""
        return self.code.get(file_of(span), b"")[span.start : span.end]

    def where(self, path: str, offset: int) -> str:
        return Span(path, offset, offset, len((self.data[path][:offset] + b".").splitlines()), 1).where

    def directives_before(self, offset: int) -> int:
        """Macros mean the same at two places in the main file that have the same count."""
        return bisect_left(self._directives, offset)

    def conditionals(self, path: str, start: int, end: int) -> Iterator[Conditional]:
        """Those that overlap this text."""
        listed = self._conditionals.get(path, [])
        first, last = (bisect_left(listed, offset, key=lambda other: other.start) for offset in (start, end))
        yield from listed[first:last]
        around = listed[first - 1] if first else None
        while around:
            if around.end > start and not around.is_include_guard:
                yield around
            around = around.outer

    def _add_macro(self, path: str, start: int, end: int, text: bytes) -> None:
        if macro := _MACRO.match(text):
            names = frozenset(names_in(macro[3]) - names_in(macro[2] or b""))
            found = Definition("macro", path, start, end, macro[3].strip(), names)
            if macro[2]:
                found = found._replace(kind="function macro", arity=len(re.findall(rb"[\w.]+", macro[2])))
            self.by_name[macro[1].decode()].append(found)

    def _read_directives(self, path: str, code: bytes) -> None:
        current: Conditional | None = None
        for directive in DIRECTIVE.finditer(code):
            word, rest = directive.groups()
            test = b"defined" + rest if word.endswith(b"def") else rest
            if not path:
                self._directives.append(directive.start())
            if word == b"define":
                self._add_macro(path, *directive.span(), rest)
                if current and not current.outer and _is_guard(current, rest, code):
                    current.is_include_guard = True
            elif word.startswith(b"if"):
                current = Conditional(directive.start(), len(code), test, current)
                self._conditionals[path].append(current)
            elif word.startswith(b"el") and current:
                current.tests += b" " + test
                current.is_include_guard = False
            elif word == b"endif" and current:
                current.end, current = directive.end(), current.outer

    def _read_types(self, path: str, code: bytes) -> None:
        def add(kind: Literal["type", "record", "enumerator"], name: bytes, at: re.Match[bytes], body: bytes) -> None:
            self.by_name[name.decode()].append(Definition(kind, path, *at.span(), body, frozenset(names_in(body))))

        for found in _TYPEDEF.finditer(code):
            add("type", found[2], found, found[1] + (found[3] or b""))
        for found in _ALIAS.finditer(code):
            add("type", found[1], found, found[2])
        for found in _RECORD.finditer(code):
            add("record", found[1], found, re.sub(rb"\([^()]*\)[^;{}]*" + _BRACED, b"", found[2]))
        for found in _ENUM.finditer(code):
            value = b""  # an enumerator without one follows from the last that has
            for item in re.finditer(rb"(\w+)\s*(?:=((?:[^,()]|\([^()]*\)|[()])*))?", found[1]):
                value = item[2] or value
                add("enumerator", item[1], found, value)


def file_of(span: Span) -> str:
    return span.path and os.path.abspath(span.path)


def definitions_of(analysis: Analysis) -> Definitions:
    given, includes = analysis.source.input, analysis.unit.includes
    return _read(given.text, given.defines, includes, tuple(os.stat(path).st_mtime_ns for path in includes))


@lru_cache(maxsize=2)
def _read(text: str, defines: tuple[str, ...], includes: tuple[str, ...], changed_ns: tuple[int, ...]) -> Definitions:
    """Every plan of every kernel in a file asks for it, and an editor's user may change a header."""
    return Definitions(text, defines, includes)


def _blanked(data: bytes) -> bytes:
    """A header need not be UTF-8, and its offsets must hold."""
    return blanked(re.sub(rb"[\x80-\xff]", b"_", unwrapped(data.replace(b"\xef\xbb\xbf", b"   "))).decode())


def _is_guard(conditional: Conditional, defined: bytes, code: bytes) -> bool:
    """`#ifndef H` and then `#define H`. One that is a default for a value has its name pinned wherever it is used."""
    words = defined.split()
    is_first = not code[: conditional.start].strip() or len(words) == 1
    return is_first and _NAME.findall(conditional.tests) == [b"defined", *words[:1]] and words[1:] in ([], [b"1"])
