"""The sizes by which a GPU's requests to memory are counted."""

from typing import NamedTuple

from aristotle.ir.banks import LINE_BYTES, WARP

SECTOR_BYTES = 32


class Widths(NamedTuple):
    """Each is a power of two. A cache that does not cut its lines into sectors has one to a line."""

    lanes: int = WARP
    sector_bytes: int = SECTOR_BYTES
    line_bytes: int = LINE_BYTES
    banks: int = WARP

    def waves(self, items: int) -> int:
        return -(-items // self.lanes)


NVIDIA_WIDTHS = Widths()
