"""The choices in a staging plan that depend on the platform."""

from typing import Literal, NamedTuple

Fill = Literal["unrolled", "pipelined", "loop", "leader"]
Pitch = Literal["counted", "tight"]


class Recipe(NamedTuple):
    """`unrolled` issues all of a fill's loads before its first store, and `pipelined` also issues them a
    chunk ahead. `loop` copies one element at a time. `leader` has one work-item copy everything, which a
    CPU turns into vector moves.
    `counted` pads a tile's rows against bank conflicts. `chunk` is the iterations of a long loop per fill.
    """

    fill: Fill = "unrolled"
    pitch: Pitch = "counted"
    chunk: int = 32

    def __str__(self) -> str:
        return f"{self.fill} fill, {self.pitch} pitch, chunk {self.chunk}"
