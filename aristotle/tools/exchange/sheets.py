"""CSV as spreadsheets save it, and as they can open it safely."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from io import BytesIO, StringIO, TextIOWrapper
from itertools import chain, islice
from typing import NamedTuple

from aristotle.errors import InputError, quoted
from aristotle.tools.exchange.bundle import MOST_RECORD_BYTES, MOST_RECORDS

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 50
# Also after a semicolon or tab, where a spreadsheet of another locale starts a new cell.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"""(?=[\s"]*['=+\-@\uff1d\uff0b\uff0d\uff20])"""
_UNGUARDED, _GUARDED = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")
_GROUPING = re.compile(r"(?<=[0-9])[ '\u2019\u00a0\u202f](?=[0-9]{3}(?![0-9]))")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?[0-9])([1-9][0-9]{{0,2}}(\{other}[0-9]{{3}})+|[0-9]*)(\{mark}[0-9]*)?(e[+-]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}


class SheetLayout(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]
    numbers: tuple[str, ...]


class SheetRow(NamedTuple):
    line: int
    cells: dict[str, str]
    decimal_mark: str = "."

    def number(self, column: str) -> float | None:
        """None for an empty cell."""
        if not (cell := self.cells.get(column, "")):
            return None
        if (value := _number(cell, self.decimal_mark)) is None:
            mark = "point" if self.decimal_mark == "." else "comma"
            raise InputError(column, f"{quoted(cell)} is not a number with a decimal {mark}, as the file's others are")
        return value


def write_sheet(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_UNGUARDED.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def read_sheet(content: bytes, name: str, layouts: Sequence[SheetLayout]) -> tuple[SheetLayout, list[SheetRow]]:
    """The layout whose columns the header has, and the rows under it."""
    lines = _CountedLines(content, name)
    try:
        layout, separator, header = _header(lines, name, layouts)
        rows = list(
            islice(_rows(lines, name, separator, header, (*layout.required, *layout.optional)), MOST_RECORDS + 1)
        )
    except UnicodeDecodeError:
        raise InputError(name, "is neither an export nor UTF-8 text; save a spreadsheet as CSV UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{name}, line {lines.number}", f"is not CSV ({error}); look for an unclosed quote") from None
    if not rows or len(rows) > MOST_RECORDS:
        raise InputError(name, f"must have from 1 to {MOST_RECORDS:,} rows under its header")
    mark = _decimal_mark(rows, layout.numbers, separator, name)
    return layout, [row._replace(decimal_mark=mark) for row in rows]


class _CountedLines:
    """Counts lines, and refuses a row that has no end before it fills the memory."""

    def __init__(self, content: bytes, name: str) -> None:
        self._file = TextIOWrapper(BytesIO(content), encoding="utf-8-sig", newline="")
        self._name = name
        self.number = self.row_length = 0

    def __iter__(self) -> Iterator[str]:
        while line := self._file.readline(MOST_RECORD_BYTES + 1):
            self.number += 1
            self.row_length += len(line)
            if self.row_length > MOST_RECORD_BYTES:
                raise InputError(f"{self._name}, line {self.number}", "its row is over 1 MiB long")
            yield line


def _column(cell: str) -> str:
    return "_".join(re.findall(r"\w+", cell.lower()))


def _header(lines: _CountedLines, name: str, layouts: Sequence[SheetLayout]) -> tuple[SheetLayout, str, list[str]]:
    missing = list(layouts[0].required)
    for line in islice(lines, _MOST_TITLE_LINES):
        for separator in _SEPARATORS:
            header = [*map(_column, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))]
            for layout in layouts:
                absent = [column for column in layout.required if column not in header]
                if not absent:
                    for twice in (column for column in layout.required + layout.optional if header.count(column) > 1):
                        raise InputError(f"{name}, line {lines.number}", f"has the column {twice} twice; keep one")
                    return layout, separator, header
                if len(absent) < min(len(missing), len(layout.required) - 1):
                    missing = absent
    raise InputError(name, f"is neither an export nor a CSV file with the columns {', '.join(missing)}")


def _rows(
    lines: _CountedLines, name: str, separator: str, header: list[str], wanted: Collection[str]
) -> Iterator[SheetRow]:
    width = max(place for place, column in enumerate(header, 1) if column)
    places = {column: header.index(column) for column in wanted if column in header}
    for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        lines.row_length = 0
        if not any(map(str.strip, cells)):
            continue
        if len(cells) < width or any(map(str.strip, cells[len(header) :])):
            problem = f"the header has {width} cells and this {len(cells)}; is it cut short, or a comma not quoted?"
            raise InputError(f"{name}, line {lines.number}", problem)
        found = {column: _GUARDED.sub(r"\1", cells[place].strip()) for column, place in places.items()}
        if not all(_column(cell) == column for column, cell in found.items()):  # as in files that were joined
            yield SheetRow(lines.number, found)


def _number(cell: str, mark: str) -> float | None:
    digits = _GROUPING.sub("", cell.removesuffix("%").strip().lower())
    if not _NUMBERS[mark].fullmatch(digits):
        return None
    return float(digits.replace("," if mark == "." else ".", "").replace(mark, ".")) / (100 if "%" in cell else 1)


def _decimal_mark(rows: list[SheetRow], columns: Sequence[str], separator: str, name: str) -> str:
    """One for the whole file: `1,024` alone could be either number."""
    votes, doubtful = {".": 0, ",": 0}, None
    for line, cell in chain.from_iterable(((row.line, row.cells.get(c, "")) for c in columns) for row in rows):
        if "." in cell or "," in cell:
            fitting = [mark for mark in votes if _number(cell, mark) is not None]
            if len(fitting) == 1:
                votes[fitting[0]] += 1
            elif fitting and ("," in cell or separator != ","):
                doubtful = doubtful or (line, cell)
    if doubtful and not any(votes.values()):
        problem = f"{quoted(doubtful[1])} could hold a decimal mark or a thousands separator; write one more decimal"
        raise InputError(f"{name}, line {doubtful[0]}", problem)
    return max(votes, key=votes.__getitem__)
