"""How a group shares out the cells of a tile when it fills it or writes it back."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

# Loads that are held back for a later store sit in registers; past this many, a fill goes in batches.
MOST_HELD_WORDS = 32
BATCH = 8


class CopyAxis(NamedTuple):
    axis: int
    extent: int
    patch: int  # the cells along this axis that the group covers in one turn

    @property
    def turns(self) -> int:
        return -(-self.extent // self.patch)


class Copy(NamedTuple):
    """The group moves a patch across the tile, so each turn is a constant offset from the first.

    Where a patch would leave too many work-items idle the copy is flat: turn `t` takes the next cells in
    address order, and pays for the divisions that find their coordinates.
    """

    spans: tuple[CopyAxis, ...]  # fastest first; an axis that continues the one below it is folded into that
    turns: int
    is_flat: bool


@lru_cache(maxsize=4096)
def share_out(order: tuple[int, ...], extents: tuple[int, ...], continues: tuple[bool, ...], group_items: int) -> Copy:
    """`continues` says of each axis whether it carries straight on from the one below, in both memories."""
    runs: list[list[int]] = []
    for axis in order:
        if runs and continues[axis]:
            runs[-1][1] *= extents[axis]
        else:
            runs.append([axis, extents[axis]])
    spans: list[CopyAxis] = []
    room = group_items
    for axis, extent in runs:
        most = CopyAxis(axis, extent, min(extent, room))
        # Rows are shared evenly among the turns, so that fewer turns need a test.
        spans.append(most._replace(patch=-(-extent // most.turns)) if spans else most)
        room //= spans[-1].patch
    turns, flat_turns = prod(span.turns for span in spans), -(-prod(extents) // group_items)
    is_flat = turns > max(1.5 * flat_turns, flat_turns + 1) or flat_turns <= MOST_HELD_WORDS < turns
    return Copy(tuple(spans), flat_turns if is_flat else turns, is_flat)
