"""Kernels to stage, each with launches that are small enough for Oclgrind."""

import re
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from aristotle.device.verify.job import VerifyJob
from aristotle.device.verify.preparing import make_job
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels
from tests.applications.suite import Case
from tests.random_kernels.buffers import ELEMENTS_BEFORE, KernelData, RunInputs
from tests.random_kernels.kernels import KERNEL, DrawnArray, DrawnKernel, draw_kernel
from tests.random_kernels.launches import Launches, TrialLaunch


class FaultSubject(NamedTuple):
    name: str
    analysis: Analysis
    data: KernelData
    trials: list[TrialLaunch]


def random_subject(seed: int) -> FaultSubject:
    kernel = draw_kernel(seed)
    launches = Launches(kernel, seed)
    _, grid, group, args = Random(seed).choice(launches.planned)
    (analysis,) = chosen_kernels(sent_source(kernel.source, Settings(launch=Launch(grid, group, args))))
    trials = [*launches.trials_of(group), *launches.trials_of(group), launches.trials[-1]]
    return FaultSubject(f"random kernel {seed}", analysis, KernelData(kernel, seed), trials)


def application_subject(case: Case, seed: int) -> FaultSubject | None:
    """None if it has an argument that the drivers cannot pass. They pass arrays first, and then numbers."""

    def signature(old: re.Match) -> str:
        return f"void {KERNEL}({','.join(sorted(old[1].split(','), key=lambda part: '*' not in part))})"

    text = re.sub(rf"\bvoid\s+{case.kernel}\s*\(([^()]*)\)", signature, case.path.read_text(encoding="utf-8"))
    (analysis,) = chosen_kernels(sent_source(text, Settings(launch=case.launch, kernel=KERNEL)))
    job = make_job(analysis)
    arrays, others = job.original.arguments[: len(job.buffers)], job.original.arguments[len(job.buffers) :]
    if [part.name for part in arrays] != [part.name for part in job.buffers] or not all(part.data for part in others):
        return None
    trials = list(_trials(case.launch, job, Random(seed)))
    return FaultSubject(f"{case.name} {case.label}", analysis, _ApplicationData(job, analysis), trials)


def _trials(launch: Launch, job: VerifyJob, random: Random) -> Iterator[TrialLaunch]:
    sizes = {part.name: launch.args[part.name] for part in job.original.arguments if part.name in launch.args}
    sizes = {name: value for name, value in sizes.items() if isinstance(value, int)}
    group = tuple(launch.group)
    planned = TrialLaunch("planned", tuple(launch.grid), group, (0,) * len(group), sizes)
    # Two groups along each axis show most faults, and take less time.
    small = planned._replace(grid=tuple(min(items, 2 * side) for items, side in zip(launch.grid, group, strict=True)))
    yield planned
    for _ in range(4):
        shrunk = {name: random.randint(1, max(1, value)) for name, value in sizes.items()}
        yield small._replace(purpose="other sizes", scalars=shrunk)
    for name in random.sample(sorted(sizes), min(3, len(sizes))):
        for value in random.sample((0, 1, -1, group[0], group[0] + 1, 2**31 - 1, -(2**31)), 2):
            yield small._replace(purpose="boundary", scalars=sizes | {name: value})
    yield small._replace(purpose="offset", offset=(3, 1, 1)[: len(group)])
    yield small._replace(purpose="another group", group=(max(1, group[0] // 2), *group[1:]))
    yield small._replace(purpose="another group", group=(*group[:-1], small.grid[-1]))
    for written in (buffer for buffer in job.buffers if buffer.is_written):
        for other in job.buffers:
            if other is not written and other.dtype == written.dtype and not other.is_constant:
                for scalars in (sizes, dict.fromkeys(sizes, 1)):
                    yield small._replace(purpose="overlap", scalars=scalars, overlap=(written.name, other.name, 0))


class _ApplicationData(KernelData):
    def __init__(self, job: VerifyJob, analysis: Analysis) -> None:
        self.element_bytes = {buffer.name: buffer.dtype.itemsize for buffer in job.buffers}
        self.contents = {
            buffer.name: np.resize(
                buffer.period(0), buffer.bytes + 2 * ELEMENTS_BEFORE * buffer.dtype.itemsize
            ).tobytes()
            for buffer in job.buffers
        }
        lengths = analysis.facts.lengths
        arrays = tuple(DrawnArray(name, "", False, True, lengths.get(name), True) for name in self.contents)
        self.kernel = DrawnKernel(analysis.source.input.text, arrays, {}, (), 0, False, False, "", ())
        self.numbers = job.original.arguments[len(job.buffers) :]

    def inputs(self, trial: TrialLaunch) -> RunInputs:
        scalars = (
            trial.scalars[name].to_bytes(8, "little", signed=True)[: len(data)] if name in trial.scalars else data
            for name, data, *_ in self.numbers
        )
        return super().inputs(trial)._replace(scalars=tuple(scalars))
