"""Printing results."""

import json
from collections.abc import Sequence
from textwrap import fill
from typing import Any

_WIDTH = 100


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    """Aligned columns, of which the last wraps."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for *fixed, last in cells:
        start = indent + "".join(cell.ljust(width + 2) for cell, width in zip(fixed, widths, strict=False))
        width = max(_WIDTH, len(start) + 40)
        wrapped = fill(last, width, initial_indent=start, subsequent_indent=" " * len(start), break_on_hyphens=False)
        print(wrapped or start.rstrip())


def print_paragraph(text: str, indent: str = "") -> None:
    print(fill(text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False))


def print_assumed(assumed: Sequence[str], indent: str = "") -> None:
    if assumed:
        print_paragraph(f"Assumed: {'; '.join(assumed)}.", indent)


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"
