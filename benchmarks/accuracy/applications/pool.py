"""Checks and times variants of kernels. Many processes rewrite and compile, and one at a time has the device."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.platforms import PlatformModel, known_platforms
from aristotle.device.measure.devices import find_devices
from aristotle.device.measure.pool import Pool
from aristotle.device.measure.timing import BRIEF_GPU_PRECISION, CPU_PRECISION
from aristotle.device.measure.trial import PairResults
from aristotle.device.measure.worker import DONE, READY
from aristotle.device.verify.opencl import OpenCLBackend
from aristotle.device.verify.preparing import make_job
from aristotle.device.verify.runner import Runner
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from aristotle.store.records import Device
from aristotle.supervised import ParentPipe
from tests.applications.suite import Case
from tests.applications.variants import Variant, one_line

_HANG_SECONDS = {"gpu": 10.0}


class Task(NamedTuple):
    case: Case
    platform: str
    variants: Callable[[Analysis, PlatformModel], list[Variant]]  # a module's function, so that it can go to a worker
    tolerance: float = 0


class Row(NamedTuple):
    variant: str
    status: str  # a Variant's, a Comparison's, or failed
    detail: str = ""
    digest: str = ""
    is_best: bool = False
    naive_us: float | None = None
    staged_us: float | None = None
    uncertainty: float | None = None
    samples_ns: tuple[tuple[int, int], ...] = ()


COLUMNS = Row._fields[:-1]


def platform_for(device: Device, wanted: str | None) -> PlatformModel:
    """The one that is named, else the one measured on a device of this name, else the default."""
    same = (
        platform_model for platform_model in known_platforms() if platform_model.platform.device.name == device.name
    )
    return (None if wanted else next(same, None)) or choose_platform(wanted)[0]


def run_tasks(tasks: Iterable[Task], device_number: int, deadline: float) -> Iterator[tuple[Case, list[Row]]]:
    """As they finish. No task starts after the deadline, which is of `time.monotonic`."""
    device = find_devices()[device_number].device
    with Pool(device_number, device, _HANG_SECONDS.get(device.kind, 120.0), _work) as pool:
        for task, rows, failures in pool.run(tasks, 1, deadline):
            yield task.case, [*rows, *(Row("", "failed", f"{fault.kind}: {fault.message}") for fault in failures)]


def _is_alive(backend: OpenCLBackend) -> bool:
    with suppress(AristotleError):
        backend.write(backend.allocate(4), 0, np.zeros(4, np.uint8))
        return True
    return False


class _Trial:
    """Each step drops the variants that fail it, and leaves a row for them."""

    def __init__(self, task: Task, backend: OpenCLBackend) -> None:
        self.task, self.backend = task, backend
        self.rows: list[Row] = []
        self.variants: list[Variant] = []

    def build(self) -> None:
        analysis = self.task.case.analysis()
        variants = self.task.variants(analysis, choose_platform(self.task.platform)[0])
        for variant in variants:
            if not variant.text:
                self._note(variant, variant.status, variant.detail)
        if any(variant.text for variant in variants):
            self.job = make_job(analysis)
            self.backend.prebuild(self.job.original)
            self.variants = [variant for variant in variants if variant.text]
            self._each(lambda variant: self.backend.prebuild(self.job.original.with_text(variant.text)))

    def check(self) -> None:
        if self.variants:
            self.runner = Runner(self.job, self.backend)
            self._each(self._check)

    def time(self) -> None:
        self._each(self._time)

    def attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            self.rows.append(Row("", "failed", one_line(error)))
            self.variants = []

    def _check(self, variant: Variant) -> Variant | None:
        comparison = self.runner.compare(self.job.original.with_text(variant.text), self.task.tolerance)
        if not comparison.is_same:
            self._note(variant, comparison.status, "; ".join(map(str, comparison.differences)))
        return variant._replace(status=comparison.status)

    def _time(self, variant: Variant) -> None:
        precision = BRIEF_GPU_PRECISION if self.backend.device.kind == "gpu" else CPU_PRECISION
        timing = self.runner.time(self.job.original.with_text(variant.text), precision)
        self._note(variant, variant.status, "", *timing)

    def _each(self, step: Callable[[Variant], Variant | None]) -> None:
        kept = []
        for variant in self.variants:
            before = len(self.rows)
            try:
                variant = step(variant) or variant
            except AristotleError as error:
                self._note(variant, "failed", one_line(error))
            kept += [variant] * (len(self.rows) == before)
        self.variants = kept

    def _note(self, variant: Variant, status: str, detail: str, *times: float) -> None:
        self.rows.append(Row(variant.name, status, detail, variant.digest, variant.is_best, *times))


def _work(device_number: int, pipe: ParentPipe) -> None:
    """Speaks the protocol of aristotle.device.measure.worker, with batches of one."""
    # NVIDIA's cache makes parallel builds queue for its lock.
    os.environ.setdefault("CUDA_CACHE_DISABLE", "1")
    backend = OpenCLBackend(find_devices()[device_number])
    while True:
        pipe.send(DONE)
        (task,) = pipe.receive()
        rows = _measure(_Trial(task, backend), pipe)
        pipe.send(PairResults(task, tuple(rows), ()))
        # A fault can kill the context. The pool replaces a worker that ends.
        if any(row.status == "failed" for row in rows) and not _is_alive(backend):
            return


def _measure(trial: _Trial, pipe: ParentPipe) -> list[Row]:
    # A CPU runtime finishes compiling at a kernel's first launch, so there the check belongs with the build.
    steps, early = (trial.build, trial.check, trial.time), 2 if trial.backend.device.kind == "cpu" else 1
    for step in steps[:early]:
        trial.attempt(step)
    pipe.send(READY)
    pipe.receive()
    pipe.send(0)
    for step in steps[early:]:
        trial.attempt(step)
    # Freeing buffers uses the device too.
    trial.runner = None
    return trial.rows
