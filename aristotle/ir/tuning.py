"""A tuned variant of a kernel: which of the original's work-items each new one stands for, and what it stages."""

from collections.abc import Mapping, Sequence
from math import lcm, prod
from typing import NamedTuple

from aristotle.ir.kernel import Shape
from aristotle.ir.steps import Step

ONES = (1, 1, 1)
LARGEST_ROOMY_GROUP = 512  # in a larger one, a work-item has fewer than 128 registers
MANY_OUTPUTS = 32  # from which on a CUDA kernel is held to 128 registers
MOST_UNROLLED = 4096  # iterations times outputs, of loops that are unrolled whole
USUAL_UNROLL = 4  # what NVIDIA's compilers do to an innermost loop that they cannot unroll whole
WIDEST_BYTES = 16  # of one load or store


class Tuning(NamedTuple):
    """The shapes are along the ids of the kernel as given, also where they are swapped."""

    group: Shape  # the work-items of a new group. At the caller's launch, they are as many as the caller's.
    outputs: Shape = ONES  # the original's work-items that each of them stands for
    runs: Shape = ONES  # of those, the neighbours. A work-item's runs are a whole group of runs apart.
    is_swapped: bool = False  # neighbouring lanes differ in y, not in x
    is_wide: bool = False  # the compiler is told that pointers and pitches are multiples of 16 bytes
    stage: tuple[str, ...] = ()  # arrays that are only read
    chunk: int = 0  # the iterations of their long loop for each fill; 0 fills once
    is_free: bool = False  # the launch shrinks. Otherwise the caller's spare groups return at once.
    is_held: bool = False  # elements that a loop sums into stay in registers
    shifted: tuple[int, ...] = ()  # the axes along which a free launch's last patch moves back inside the bounds
    unrolled: int = USUAL_UNROLL  # the iterations of a long loop whose loads go out together
    jams_edges: bool = False  # also the patches in which an index is clamped

    @property
    def kind(self) -> tuple[bool, bool]:
        """Whether the launch is free, and whether it has tiles."""
        return self.is_free, bool(self.stage)

    @property
    def launched_group(self) -> Shape:
        """The new group along the ids of a free launch."""
        x, y, z = self.group
        return (y, x, z) if self.is_swapped else self.group

    @property
    def items(self) -> int:
        return prod(self.group)

    @property
    def output_count(self) -> int:
        return prod(self.outputs)

    @property
    def covered(self) -> Shape:
        """The original's work-items that one new group stands for."""
        x, y, z = (side * each for side, each in zip(self.group, self.outputs, strict=True))
        return x, y, z

    def patch(self, given_group: Shape) -> Shape:
        """The work-items that are tested together. A patch at the border runs the original code."""
        x, y, z = self.covered if self.is_free else map(lcm, self.covered, given_group)
        return x, y, z

    def steps(self, given_group: Shape | None = None) -> tuple[Step, ...]:
        found = [Step.of("swap")] if self.is_swapped else []
        if self.group != given_group:
            found.append(Step.of("group", **_by_axis(self.group)))
        if self.output_count > 1:
            apart = {} if self.runs == self.outputs else {"runs": list(self.runs)}
            found.append(Step.of("outputs", **_by_axis(self.outputs), **apart))
        found += [Step.of("hold")] if self.is_held else []
        found += [Step.of("shift", axes="".join("xyz"[axis] for axis in self.shifted))] if self.shifted else []
        found += [Step.of("unroll", by=self.unrolled)] if self.unrolled != USUAL_UNROLL else []
        found += [Step.of("edges")] if self.jams_edges else []
        found += [Step.of("wide")] if self.is_wide else []
        found += [Step.of("stage", arrays=list(self.stage), chunk=self.chunk)] if self.stage else []
        return tuple(found)

    @classmethod
    def from_steps(cls, steps: Sequence[Step], is_free: bool) -> "Tuning":
        given = {step.name: step.parameters for step in steps}
        outputs, stage = shape_of(given.get("outputs", {})), given.get("stage", {})
        x, y, z = given.get("outputs", {}).get("runs", outputs)
        group = shape_of(given["group"])
        arrays, chunk = tuple(stage.get("arrays", ())), stage.get("chunk", 0)
        shifted = tuple(map("xyz".index, given.get("shift", {}).get("axes", "")))
        unrolled = given.get("unroll", {}).get("by", USUAL_UNROLL)
        is_swapped, is_wide, is_held, edges = (name in given for name in ("swap", "wide", "hold", "edges"))
        return cls(
            group, outputs, (x, y, z), is_swapped, is_wide, arrays, chunk, is_free, is_held, shifted, unrolled, edges
        )


def _by_axis(shape: Shape) -> dict[str, int]:
    return dict(zip("xyz" if shape[2] > 1 else "xy", shape, strict=False))


def shape_of(by_axis: Mapping[str, int]) -> Shape:
    return by_axis.get("x", 1), by_axis.get("y", 1), by_axis.get("z", 1)
