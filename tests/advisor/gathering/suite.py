"""Histograms and reductions as applications write them, with their launches and data. None is used in fitting."""

from collections.abc import Callable, Iterator
from math import isqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import read_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels

FOLDER = Path(__file__).with_name("suite_kernels")
# Data between the ends. It is not scored, but should fall inside the interval.
TYPICAL = "typical"
_ELEMENTS = {"gpu": (1_000_000, 6_000_000, 20_000_000), "cpu": (60_000, 250_000, 900_000), "tiny": (700,)}
_FLAT = ((128, 1), (256, 8), (512, 64))  # a group, and the elements of a work-item that loops
_PLANAR = ((16, 16), (32, 8), (32, 16))
_REFERENCES, _CLUSTERS = 20, 24


class Draw:
    """`n` elements of one kind of data."""

    def __init__(self, n: int, data: str) -> None:
        self.n, self._data, self._random = n, data, np.random.default_rng(0)

    def bins(self, count: int, dtype: type = np.int32, each: int = 1) -> np.ndarray:
        if self._data == "hot":
            return np.full(self.n * each, count // 3, dtype)
        if self._data == TYPICAL:
            bell = self._random.standard_normal(self.n * each, np.float32) * (count / 12) + count / 2
            return np.clip(bell, 0, count - 1).astype(dtype)
        return self.any(count, dtype, each)

    def any(self, count: int, dtype: type = np.int32, each: int = 1) -> np.ndarray:
        return self._random.integers(0, count, self.n * each, np.uint32).astype(dtype)

    def passing(self, dtype: type) -> np.ndarray:
        return (self.any(100) < {"rare": 1, TYPICAL: 30}.get(self._data, 100)).astype(dtype)


def _zeros(count: int, dtype: type = np.uint32) -> np.ndarray:
    return np.zeros(count, dtype)


def _on_circle(turns: np.ndarray) -> np.ndarray:
    angles = (2 * np.pi * turns - np.pi).astype(np.float32)
    return np.column_stack([np.cos(angles), np.sin(angles)]).ravel()


# Arrays that are left out get `verify`'s seeded data.
_INPUTS: dict[str, Callable[[Draw], dict[str, np.ndarray]]] = {
    "grey_histogram": lambda d: {"image": d.bins(256, np.uint8)},
    "rgb_histogram": lambda d: {"pixels": d.bins(256, np.uint8, 4)},
    "exposure_meter": lambda d: {"frame": np.repeat(np.exp2((d.bins(128, np.float32) + 0.5) / 8 - 8), 4)},
    "colour_cube": lambda d: {"rgb": d.bins(256, np.uint8, 3)},
    "radix_counts": lambda d: {"keys": d.bins(32, np.uint32) << 8},
    "cooccurrence": lambda d: {"image": d.bins(256, np.uint8)},
    "correlogram": lambda d: {
        "spikes": d.bins(500, np.uint32) + 1000,
        "reference": d.bins(500, np.uint32)[:_REFERENCES],
    },
    "orientations": lambda d: {"gradient": _on_circle((d.bins(36) + 0.5) / 36)},
    "region_statistics": lambda d: {
        "labels": d.bins(200),
        "area": _zeros(200, np.int32),
        "total": _zeros(200, np.int32),
    },
    "cluster_sizes": lambda d: {
        "points": _on_circle(d.bins(_CLUSTERS) / _CLUSTERS),
        "centres": _on_circle(np.arange(_CLUSTERS) / _CLUSTERS),
        "members": _zeros(_CLUSTERS, np.int32),
    },
    "revenue_by_nation": lambda d: {
        "nation": d.bins(25),
        "day": 2000 - 1500 * d.passing(np.int32),
        "revenue": _zeros(25, np.uint64),
    },
    "confusion_matrix": lambda d: {
        "truth": d.bins(19),
        "predicted": d.bins(19),
        "is_labelled": d.passing(np.uint8),
        "matrix": _zeros(361),
    },
    "tile_histograms": lambda d: {"image": d.bins(256, np.uint8)},
    "count_unconverged": lambda d: {"before": _zeros(d.n, np.float32), "after": d.passing(np.float32)},
    "centroid": lambda d: {"mask": d.passing(np.uint8)},
    "detector_spectrum": lambda d: {"heights": d.bins(2**16, np.uint16)},
    "letter_counts": lambda d: {"text": d.bins(256, np.uint8)},
    "expert_load": lambda d: {"expert": d.bins(64), "load": _zeros(64, np.int32)},
    "count_positive": lambda d: {"activations": d.passing(np.float32)},
}


class Case(NamedTuple):
    path: Path
    launch: Launch
    elements: int

    @property
    def label(self) -> str:
        return f"{self.elements} in {'x'.join(map(str, self.launch.group))}"

    def analysis(self) -> Analysis:
        return chosen_kernels(read_source(self.path, Settings(launch=self.launch)))[0]

    def inputs(self, data: str) -> dict[str, np.ndarray]:
        return _INPUTS.get(self.path.stem, lambda _: {})(Draw(self.elements, data))


def cases(scale: str, suffix: str) -> Iterator[Case]:
    """`scale` is gpu, cpu or tiny. Each kernel meets each size once, and the groups go round."""
    for number, path in enumerate(sorted(FOLDER.glob(f"*{suffix}"))):
        for turn, elements in enumerate(_ELEMENTS[scale], number):
            yield _case(path, elements, turn % 3)


def _case(path: Path, elements: int, turn: int) -> Case:
    text = path.read_text(encoding="utf-8")
    if "int width" in text:
        width = isqrt(elements * 3 // 2) // 8 * 8
        sizes = {"width": width, "height": elements // width}
        return Case(path, Launch(tuple(sizes.values()), _PLANAR[turn], sizes), width * sizes["height"])
    group, each = _FLAT[turn]
    each = (
        min(each, max(1, elements // (16 * group)))
        if "+= get_global" in text or "gridDim" in text or "int each" in text
        else 1
    )
    elements = max(elements // _REFERENCES, 100) if "references" in text else elements
    known = {"n": elements, "each": each, "references": _REFERENCES, "clusters": _CLUSTERS}
    sizes = {name: value for name, value in known.items() if f"int {name}" in text}
    return Case(path, Launch((-(-elements // (each * group)) * group,), (group,), sizes), elements)
