"""Source kernels for a model to learn from, which cover what real code costs and the microbenchmarks lack.

About a quarter are the application suite's development kernels at random launches; its test families never appear.
The rest are `collect`'s random kernels, with more thin launches, written as applications are: with a bounds check,
mostly with run-time sizes and aliasing pointers, and with no unrolling pragmas.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from math import log2, prod
from random import Random
from typing import Any, NamedTuple

from aristotle.codegen.generate.opencl import kernel_source, preamble
from aristotle.device.collect.spread import GROUPS, RUNTIME_SIZES, bounds_check, spread, thin
from aristotle.device.measure.scale import Scale
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels
from aristotle.ir.description import read_description
from aristotle.transform.plan.plan import NAIVE

_LEAST_EXTENT = 200  # a smaller argument is taken for a radius or a count
_MOST_ARRAY_BYTES = 2**27


class TrainingKernel(NamedTuple):
    name: str
    text: str
    launch: Launch

    def analysis(self) -> Analysis:
        return chosen_kernels(sent_source(self.text, Settings(launch=self.launch, kernel=self.name)))[0]


def development_launches(device_kind: str) -> list[tuple[str, str, dict[str, Any]]]:
    """Each kernel's name and text, with each of its launches in the manifest."""
    folder = files("aristotle.kernels.applications")
    manifest = tomllib.loads((folder / "manifest.toml").read_text(encoding="utf-8"))
    return [
        (name, (folder / f"{name}.cl").read_text(encoding="utf-8"), launch)
        for name, entry in manifest["kernels"].items()
        if entry["family"] not in manifest["test"]["families"]
        for launch in entry["gpu" if device_kind == "gpu" else "cpu"]
    ]


def training_kernels(scale: Scale, device_kind: str, seed: int) -> Iterator[TrainingKernel]:
    random, development = Random(seed), development_launches(device_kind)
    scale = scale._replace(array_bytes=min(scale.array_bytes, _MOST_ARRAY_BYTES))
    for number, description in enumerate(spread(scale, seed)):
        with suppress(AristotleError):
            yield _as_application(description, random)
        if thin_description := thin(scale, random):
            with suppress(AristotleError):
                yield _as_application(thin_description, random)
        if number % 2:
            with suppress(AristotleError):
                yield _relaunched(*random.choice(development), random)


def _as_application(description: dict[str, Any], random: Random) -> TrainingKernel:
    description["guard"] = description.get("guard") or bounds_check(len(description["group"]))
    description["runtime_args"] = random.random() < 0.9 and list(RUNTIME_SIZES)
    description["may_alias"] = random.random() < 0.7
    kernel = read_description(description).kernel
    text = preamble([kernel]) + kernel_source(kernel, NAIVE, "naive")
    launch = Launch(kernel.launch_grid, kernel.group, {arg: kernel.sizes[arg] for arg in kernel.runtime_args})
    return TrainingKernel("naive", re.sub(r" *#pragma unroll\n(?! *for \(int op)", "", text), launch)


def _relaunched(name: str, text: str, launch: dict[str, Any], random: Random) -> TrainingKernel:
    """With other sizes and another group. Sizes that were equal stay equal."""
    groups = GROUPS[len(launch["group"])]
    (group,) = random.choices(list(groups), list(groups.values()))
    multiple, log_factor = random.choice((0, 0, 32, 8, 1)), random.uniform(-1.3, 0.3)

    def resized(value: int) -> int:
        if value < _LEAST_EXTENT:
            return max(min(value, 3), round(value * random.choice((0.5, 1, 1, 1.5))))
        side = value * 2 ** (log_factor + random.uniform(-0.4, 0.4))
        return round(side / multiple) * multiple if multiple else 1 << round(log2(side))

    sizes = {value: resized(value) for value in sorted(set(launch["args"].values()))}
    args = {arg: sizes[value] for arg, value in launch["args"].items()}
    needed = TrainingKernel(name, text, Launch(None, group, args)).analysis().facts.grid
    grid = tuple(-(-items // side) * side for items, side in zip(needed, group, strict=False))
    if prod(grid) > 4 * prod(launch["grid"]):
        raise AristotleError("the grid does not follow from the sizes")
    return TrainingKernel(name, text, Launch(grid, group, args))
