"""The 33 MAPs of Fang, Sips and Varbanescu, as named points among general accesses."""

from functools import lru_cache
from typing import Any, NamedTuple

IMAPS = ("single", "row", "column", "block", "neighbor")
PAPER_RADIUS = 3

# The base (row, column) of work-item (x, y), for eMAPs 1 to 16.
EMAPS = (
    ("0", "0"), ("0", "x"), ("0", "y"), ("x", "0"), ("y", "0"), ("0", "x+y"), ("x", "x"), ("y", "x"),
    ("y", "y"), ("x", "y"), ("x+y", "0"), ("x+y", "y"), ("x+y", "x"), ("y", "x+y"), ("x", "x+y"),
    ("x+y", "x+y"),
)  # fmt: skip
_COLUMNS = {"0": "1", "x": "grid_x", "y": "grid_y", "x+y": "grid_x + grid_y"}
_PLANAR = (7, 8, 9, 10, 12, 13, 14, 15, 16)
_KNOWN_AS = {
    108: "copy", 110: "transpose", 205: "matrix multiply, left", 302: "matrix multiply, right",
    408: "convolution", 508: "five-point stencil",
}  # fmt: skip


class Map(NamedTuple):
    imap: str
    emap: int

    @property
    def number(self) -> int:
        return 100 * (IMAPS.index(self.imap) + 1) + self.emap

    @property
    def id(self) -> str:
        return f"MAP-{self.number}"

    def summary(self) -> dict[str, Any]:
        row, column = EMAPS[self.emap - 1]
        return {
            "id": self.id,
            "imap": self.imap,
            "emap": self.emap,
            "row": row,
            "column": column,
            "known_as": _KNOWN_AS.get(self.number),
        }


CATALOGUE = {
    entry.number: entry
    for imap, emaps in zip(IMAPS, (_PLANAR, (4, 5, 11), (2, 3, 6), _PLANAR, _PLANAR), strict=True)
    for entry in (Map(imap, emap) for emap in emaps)
}


@lru_cache(maxsize=512)
def general_form(entry: Map, radius: int | None = None) -> tuple[dict[str, Any], ...]:
    """The MAP's reads, as general accesses. The array has a border as wide as the radius."""
    row, column = EMAPS[entry.emap - 1]
    pitch = _COLUMNS[column]
    if entry.imap == "row":
        return ({"index": f"({row})*n + k", "loops": {"k": "n"}},)
    if entry.imap == "column":
        return ({"index": f"k*({pitch}) + {column}", "loops": {"k": "n"}},)
    if entry.imap == "single":
        return ({"index": f"({row})*({pitch}) + {column}"},)
    if entry.imap == "block":
        reach = PAPER_RADIUS if radius is None else radius
        # Blocks of one radius share their loops, as a window and its weights would.
        i, j, side = f"i{reach}", f"j{reach}", 2 * reach + 1
        index = f"({row} + {i})*({pitch} + {2 * reach}) + {column} + {j}"
        return ({"index": index, "loops": {i: side, j: side}},)
    reach = 1 if radius is None else radius
    return tuple(
        {"index": f"({row} + {reach + down})*({pitch} + {2 * reach}) + {column} + {reach + right}"}
        for down in range(-reach, reach + 1)
        for right in range(-reach, reach + 1)
        if not (down and right)
    )
