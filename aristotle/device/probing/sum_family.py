"""The family of kernels that sum 32-bit integers. Sums wrap, so every member gives exactly the same."""

from typing import Any, Literal, NamedTuple, get_args

from aristotle.errors import AristotleError, quoted

# Half the registers of a compute unit of NVIDIA's; more would spill.
_LARGEST_TILE = 2**15


class ReductionVariant(NamedTuple):
    # How a group's work-items reach the total: each by a global atomic, or as one after local atomics,
    # a tree in local memory, or a reduction in each warp.
    combine: Literal["global", "local", "tree", "warp"] = "tree"
    group: int = 256
    width: int = 1  # integers in one load
    loads: int = 1  # that a work-item has in flight. A group's loads make a tile.
    # Whether groups take tiles in turn, or each a run of neighbouring ones.
    order: Literal["striped", "blocked"] = "striped"
    # NVIDIA's loads that bypass L1 and fetch 256 bytes at once, or that are evicted first.
    hint: Literal["none", "bypass", "stream"] = "none"
    # Whether the total is cleared before each launch, or the group that finds itself last writes it.
    finish: Literal["cleared", "counted"] = "cleared"
    unit_items: int = 0  # work-items launched for each compute unit; 0 launches a group for each tile

    @property
    def tile(self) -> int:
        return self.group * self.width * self.loads

    @property
    def kernel(self) -> "ReductionVariant":
        """What decides the source."""
        return self._replace(unit_items=0)

    def groups(self, elements: int, compute_units: int) -> int:
        tiles = max(1, elements // self.tile)
        return min(tiles, compute_units * max(1, self.unit_items // self.group)) if self.unit_items else tiles

    def is_sound(self) -> bool:
        return (
            self.tile <= _LARGEST_TILE
            and (self.finish == "cleared" or self.combine != "global")
            and (self.hint == "none" or self.width == 4)
        )


def member_of(figures: dict[str, Any]) -> ReductionVariant:
    """Stored figures can come from another machine's file, and these go into source."""
    for name, kind in ReductionVariant.__annotations__.items():
        value = figures.get(name)
        if not (type(value) is int and value >= (name != "unit_items") if kind is int else value in get_args(kind)):
            raise AristotleError(f"the stored sum has {quoted(value)} for its {name}; run `aristotle probe --only sum`")
    return ReductionVariant(**{name: figures[name] for name in ReductionVariant._fields})
