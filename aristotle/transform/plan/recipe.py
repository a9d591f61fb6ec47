"""The choices in a staging plan that depend on the platform."""

from typing import Literal, NamedTuple

Fill = Literal["unrolled", "pipelined", "loop", "leader"]
Pitch = Literal["counted", "tight"]
Reads = Literal["paced", "wide"]


class Recipe(NamedTuple):
    """`unrolled` issues all of a fill's loads before its first store, and `pipelined` also issues them a
    chunk ahead. `loop` copies one element at a time. `leader` has one work-item copy everything, which a
    CPU turns into vector moves.
    `counted` pads a tile's rows against bank conflicts. `chunk` is the iterations of a long loop per fill.
    `paced` reads a window two rows at a time, for a GPU. `wide` indexes tiles with `size_t` ids straight
    from the runtime, which a CPU's compiler can turn into vector loads instead of gathers.
    """

    fill: Fill = "pipelined"
    pitch: Pitch = "counted"
    chunk: int = 32
    reads: Reads = "paced"

    def __str__(self) -> str:
        return f"{self.fill} fill, {self.pitch} pitch, chunk {self.chunk}, {self.reads} reads"
