"""For a random kernel: the large launches that its rewrites are planned for, and the tiny ones that they run at."""

from collections.abc import Iterator
from math import prod
from random import Random
from typing import NamedTuple

import numpy as np

from tests.random_kernels.kernels import DrawnKernel

INTEGERS = {
    "char": "i1",
    "short": "i2",
    "int": "i4",
    "long": "i8",
    "uchar": "u1",
    "ushort": "u2",
    "uint": "u4",
    "ulong": "u8",
    "size_t": "u8",
}
_GROUPS = {1: [(8,), (16,), (16,), (32,), (24,), (7,)], 2: [(8, 4), (4, 4), (4, 4), (16, 2), (6, 3), (4, 2), (2, 8)]}
_OTHER_GROUPS = {1: [(1,), (5,), (12,), (64,)], 2: [(1, 1), (3, 2), (4, 8), (8, 2), (16, 1)]}
_LIMITS = (2**31 - 1, 2**32 - 1, 2**31, -(2**31), 2**63 - 1)
# Of loop bodies, over all work-items. Oclgrind's time grows with them.
_MOST_TRIPS = 500


class PlannedLaunch(NamedTuple):
    platform: str
    grid: tuple[int, ...]
    group: tuple[int, ...]
    args: dict[str, int]


class TrialLaunch(NamedTuple):
    purpose: str
    grid: tuple[int, ...]
    group: tuple[int, ...]
    offset: tuple[int, ...]
    scalars: dict[str, int]
    overlap: tuple[str, str, int] | None = None  # the first array starts this many elements into the second


def _limits(kind: str) -> np.iinfo:
    return np.iinfo(INTEGERS[kind])


def _wrapped(value: int, kind: str) -> int:
    limits = _limits(kind)
    return (value - limits.min) % 2**limits.bits + limits.min


class Launches:
    def __init__(self, kernel: DrawnKernel, seed: int) -> None:
        self.kernel, self.random = kernel, Random(f"launches {seed}")
        self.pick = self.random.choice
        self.groups = self.random.sample(sorted(set(_GROUPS[kernel.dimensions])), 2)
        # A rewrite may hold only at the planned values of these, so most runs keep them.
        self.usual = {"n": self.pick((4, 8, 12, 12, 16)), "r": self.pick((1, 2, 2)), "step": 1, "shift": 0}
        self.usual["limit"] = 2**20
        self.planned = [
            self._planned(platform, group, n)
            for platforms, n in ((("h100", "xeon-pocl"), self.usual["n"]), (("xeon-pocl", "h100"), None))
            for platform, group in zip(platforms, self.groups, strict=True)
        ]
        self.trials = [trial for group in self.groups for trial in self.trials_of(group)]
        self.trials.append(self.trial("another group", self.pick(_OTHER_GROUPS[kernel.dimensions])))

    def _planned(self, platform, group, n):
        kernel = self.kernel
        most = min(_limits(kernel.id_type).max, _limits(kernel.scalars["w"]).max)
        # In a large launch, only the interior groups are staged.
        sizes = self.pick(((1024, 512), (4096, 4096) if kernel.has_rows else (2**21, 1)))
        w, h = min(sizes[0], most // 32 * 32), min(sizes[1], most // 32 * 32) if kernel.has_rows else 1
        if kernel.has_rows and kernel.dimensions == 1:
            h = max(1, min(h, _limits(kernel.id_type).max // w))
        n = n or min(self.pick((64, 512)), _limits(kernel.scalars["n"]).max)
        lengths = {array.name: array.length for array in kernel.arrays if array.length}
        return PlannedLaunch(platform, self._grid(w, h, group), group, self.usual | {"w": w, "h": h, "n": n} | lengths)

    def _grid(self, w, h, group):
        sizes = (w, h) if self.kernel.dimensions == 2 else (w * h,)
        return tuple(max(1, -(-items // side)) * side for items, side in zip(sizes, group, strict=True))

    def trials_of(self, group) -> Iterator[TrialLaunch]:
        pick, kernel = self.pick, self.kernel
        yield self.trial("ragged", group)
        others = {"n": pick((1, 3, 5, 17, 33, 33, 70, 135)), "r": pick((0, 1, 2, 2, 3))}
        yield self.trial("other sizes", group, **others, step=pick((1, 1, 2, -1, 0)), shift=pick((0, 0, 3, -2)))
        for _ in range(2):
            yield self._boundary(group)
        pairs = [
            (written.name, other.name)
            for written in kernel.arrays
            for other in kernel.arrays
            if written.is_written and written != other and written.element == other.element
            if written.may_overlap and other.may_overlap
        ]
        if pairs:
            # Most kernels race when their arrays overlap, unless one work-item is active.
            for sizes in ({}, {"w": 1, "h": 1}):
                overlap = (*pick(pairs), pick((0, 0, 0, 1, 2, -1, self.usual["n"])))
                yield self.trial("overlap", group, **sizes)._replace(overlap=overlap)
        yield self._offset(group)

    def trial(self, purpose, group, **given):
        pick, kernel, scalars = self.pick, self.kernel, self.usual | given
        side, rows = (*group, 1)[:2]
        w = pick((side + 1, side + 3, 2 * side - 1, 2 * side, 2 * side + 1, 3 * side, max(1, side - 1)))
        h = pick((rows, rows + 1, rows + 1, 2 * rows, 2 * rows + 2, max(1, rows - 1))) if kernel.has_rows else 1
        if kernel.has_rows and kernel.dimensions == 1:
            w, h = pick((3, 5, side, side + 1)), pick((2, 3, 4))
        factors = {"n": max(1, scalars["n"]), "r": 2 * max(0, scalars["r"]) + 1}
        trips = 2 + sum(prod(map(factors.get, part)) for part in kernel.trips)
        while w * h * trips > _MOST_TRIPS and w * h > 3:
            w, h = (w, h - 1) if h > 1 and (w <= side + 1 or h > rows + 1 or pick((0, 1))) else (w - 1, h)
        w, h = given.get("w", w), given.get("h", h)
        grid = self._grid(w, h, group)
        if not kernel.is_guarded and kernel.dimensions == 2:
            w, h = grid
        elif not kernel.is_guarded:
            w, h = grid[0] // h, h
        elif self.random.random() < 0.1:
            grid = (grid[0] + side, *grid[1:])
        return self._with(TrialLaunch(purpose, grid, group, (0,) * len(group), scalars), w=w, h=h)

    def _with(self, trial, **values):
        scalars = trial.scalars | values
        return trial._replace(scalars={name: _wrapped(scalars[name], t) for name, t in self.kernel.scalars.items()})

    def _boundary(self, group):
        pick, kernel = self.pick, self.kernel
        body = kernel.source.rpartition("limit)\n{")[2]
        names = ["w", "w", "h", "n", "n", "r", *(name for name in ("limit", "shift", "step") * 3 if name in body)]
        name = pick(names)
        limits = _limits(kernel.scalars[name])
        if name in ("n", "r"):
            # A loop to the largest value would not end quickly.
            return self.trial("boundary", group, **{name: pick((0, 1, -1, -3, limits.min) if limits.min else (0, 1))})
        value = pick((0, 1, 2, -1, -5, limits.min, limits.max, limits.max, limits.max - 1, pick(_LIMITS)))
        # In one row, a huge width leaves the indices small.
        trial = self.trial("boundary", group, **{"h": 1} if name == "w" else {})
        return self._with(trial, **{name: value})

    def _offset(self, group):
        pick, trial = self.pick, self.trial("offset", group)
        offset = (pick((1, 3, group[0], group[0] + 2)), pick((0, 1, 2)))[: len(group)]
        if self.random.random() < 0.15:
            return trial._replace(offset=(pick((2**31 - 4, 2**32 - 4, 2**32)), *offset[1:]))
        sizes = {name: trial.scalars[name] + by for name, by in zip("wh", offset, strict=False)}
        return self._with(trial._replace(offset=offset), **sizes)
