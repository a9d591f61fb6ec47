"""Hints for a terminal, each over its line of source."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from unicodedata import category

from wcwidth import wcswidth

from aristotle.advisor.lint.hint import Hint, SourceRange
from aristotle.errors import InputError, counted
from aristotle.frontend.project.files import read_text
from aristotle.frontend.project.lexing import LINE_END

_TAB = "    "
_CONTEXT_CHARACTERS = 100  # on each side of the caret, as generated code can be one long line
# Controls, marks that reorder text, line separators, and the bytes of a file name that are not UTF-8.
_UNSAFE_CATEGORIES = frozenset(("Cc", "Cf", "Zl", "Zp", "Cs"))


def text_lines(hints: Sequence[Hint], files: int) -> Iterator[str]:
    """`hints` are sorted, so each file is read once."""
    for path, in_file in groupby(hints, lambda hint: hint.place.path):
        lines = _lines(path)
        for hint in in_file:
            place = hint.place
            yield printable(f"{path}:{place.line}:{place.column}: {hint.severity}: {hint.code} {hint.message}")
            if 0 < place.line <= len(lines):
                yield from _excerpt(lines[place.line - 1], place)
            yield ""
    yield _summary(hints, files)


def printable(text: str) -> str:
    """Nothing in a file or its name may steer the terminal."""
    return "".join("\ufffd" if category(c) in _UNSAFE_CATEGORIES else c for c in text.replace("\t", _TAB))


def _lines(path: str) -> list[str]:
    try:
        # A pipe cannot be read twice.
        return LINE_END.split(read_text(Path(path))) if os.path.isfile(path) else []
    except InputError:
        return []


def _excerpt(line: str, place: SourceRange) -> Iterator[str]:
    start = place.column - 1
    first, last = max(0, start - _CONTEXT_CHARACTERS), start + _CONTEXT_CHARACTERS
    end = min(last, place.end_column - 1) if place.end_line == place.line else last
    before = ("..." if first > 0 else "") + printable(line[first:start])
    gutter = f"{place.line:5}"
    yield f"{gutter} | {before}{printable(line[start:last])}{'...' if len(line) > last else ''}".rstrip()
    yield f"{' ' * len(gutter)} | {' ' * wcswidth(before)}{'^' * max(1, wcswidth(printable(line[start:end])))}"


def _summary(hints: Sequence[Hint], files: int) -> str:
    counts = Counter(hint.severity for hint in hints)
    parts = [counted(counts[severity], severity) for severity in ("error", "warning") if counts[severity]]
    if counts["information"]:
        parts.append(counted(counts["information"], "informational hint"))
    return f"Checked {counted(files, 'file')}: {', '.join(parts) or 'no hints'}."
