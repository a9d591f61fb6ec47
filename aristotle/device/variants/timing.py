"""Batches of variants, which many processes print and compile while one at a time has the device.

The workers speak the protocol of `measure/worker.py`.
"""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from math import inf
from typing import Any, Literal, NamedTuple

from aristotle.codegen.drafts import Draft, tuning_draft
from aristotle.codegen.text import text_of
from aristotle.device.measure.busy import Waiting
from aristotle.device.measure.choosing import Address, FoundDevice, device_at
from aristotle.device.measure.cuda_devices import CudaDevice, find_cuda_devices
from aristotle.device.measure.pool import Pool
from aristotle.device.measure.timing import BRIEF_CPU_PRECISION, BRIEF_GPU_PRECISION, time_pair
from aristotle.device.measure.trial import PairResults
from aristotle.device.measure.watch import DriftMonitor
from aristotle.device.measure.worker import DONE, READY, TIMED, at_stake
from aristotle.device.variants.bench import Agreement, VariantBench, comparer
from aristotle.device.verify.backend import Backend
from aristotle.device.verify.cuda import CudaBackend
from aristotle.device.verify.job import Program, VerifyJob
from aristotle.device.verify.opencl import OpenCLBackend, nvidia_architecture
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.tree import Language
from aristotle.ir.tuning import Tuning
from aristotle.store.records import MAIN_RUN, Failure, Rates, Timing
from aristotle.store.writing import Recorder
from aristotle.supervised import ParentPipe
from aristotle.transform.refusals import RefusalError

# For kernels that are being built at the deadline. The variants of a large window take about as long.
GRACE_SECONDS = 10


class VariantBatch(NamedTuple):
    job: VerifyJob
    programs: dict[Any, Program]  # by a label, such as its tuning
    about: Any = None  # comes back with the times
    is_paired: bool = False  # each is also timed in turn with the original, as a pair is


class VariantTime(NamedTuple):
    label: Hashable  # None for the kernel as given
    status: Agreement | Literal["rejected"]  # by the compiler, or for its group's size
    us: float = 0
    registers: int = 0  # where the compiler tells
    spilled_bytes: int = 0
    detail: str = ""
    paired: Timing | None = None

    @property
    def is_right(self) -> bool:
        return self.status in ("identical", "close")

    def failure(self, mismatch: str) -> Failure:
        return Failure("launch", self.detail) if self.detail else Failure("mismatch", mismatch)


class TimedBatch(NamedTuple):
    task: Any
    about: Any
    times: tuple[VariantTime, ...]  # the kernel as given is the first; none if the batch failed
    failure: Failure | None = None

    def record_failure(self, recorder: Recorder) -> None:
        """One that does not build is tried again: that may be the installation's fault, and it ran nothing."""
        if self.failure and self.failure.kind != "build" and (kernel := self.task.source.analysis().reading.kernel):
            recorder.add(kernel, MAIN_RUN, [], [self.failure])


# It goes to a worker by pickling, and gives None if there is nothing to time.
BatchMaker = Callable[[], VariantBatch | None]


def tuned_programs(
    analysis: Analysis, original: Program, tunings: Iterable[Tuning], local_limit_bytes: int
) -> Iterator[tuple[Tuning, Program]]:
    """Of those that the steps accept. They are not proved, since their outputs are compared on the device."""
    for tuning in tunings:
        with suppress(RefusalError):
            yield tuning, drafted(original, tuning_draft(analysis, tuning, local_limit_bytes))


def drafted(original: Program, draft: Draft) -> Program:
    program = original.with_text(text_of(original.source.text).edited(draft.edits))
    return program.with_launch(draft.launch.shape if draft.launch else None)


def languages_of(found: FoundDevice) -> tuple[Language, ...]:
    if isinstance(found, CudaDevice):
        return ("cuda",)
    return ("opencl", "cuda") if nvidia_architecture(found.handle) and find_spec("cupy") else ("opencl",)


def timed_batches(
    makers: Iterable[BatchMaker],
    address: Address,
    deadline: float,
    expected: Rates | None = None,
    grace_seconds: float = inf,
) -> Iterator[TimedBatch]:
    """As they come. `Pool.run` explains the deadline and its grace."""
    # The pool is typed for pairs, but only hands its jobs and results on.
    jobs: Any = makers
    with Pool(address, device_at(address).device, target=work, expected=expected) as pool:
        for results in pool.run(jobs, 1, deadline, grace_seconds):
            task, rows = results.job, list[Any](results.pairs)
            yield TimedBatch(task, rows[0] if rows else None, tuple(rows[1:]), next(iter(results.failures), None))


def work(address: Address, pipe: ParentPipe) -> None:
    # No kernel is built twice. NVIDIA's cache makes parallel builds queue for its lock, and hides their reports.
    os.environ |= {"CUDA_CACHE_DISABLE": "1", "CUPY_CACHE_IN_MEMORY": "1"}
    found = device_at(address)
    own: Backend = CudaBackend(found.address) if isinstance(found, CudaDevice) else OpenCLBackend(found)
    cuda, references = cache(partial(_through_cuda, own)), own.reference()
    while True:
        pipe.send(DONE)
        (maker,) = pipe.receive()
        try:
            if (batch := maker()) is None:
                pipe.send(PairResults(maker, (), ()))
                continue
            backend = own if batch.job.original.source.language == "opencl" else cuda()
            rejected = _prebuilt(batch, backend)
        except AristotleError as error:
            pipe.send(PairResults(maker, (), (Failure("build", str(error)),)))
            continue
        pipe.send(READY)
        expected, baseline = pipe.receive()
        watch = DriftMonitor(own.device, references, expected, lambda cause: pipe.send(Waiting(cause)), baseline)
        rows: Any = (batch.about, *_measured(batch, backend, watch, pipe, rejected), *rejected.values())
        if watch.baseline and not baseline:
            pipe.send(watch.baseline)
        pipe.send(TIMED)
        pipe.send(PairResults(maker, rows, ()))


def _through_cuda(backend: Backend) -> Backend:
    if isinstance(backend, CudaBackend):
        return backend
    for found in find_cuda_devices():
        if found.slot == backend.slot:
            return CudaBackend(found.address)
    raise AristotleError(f"CUDA does not find {backend.device.name}")


def _prebuilt(batch: VariantBatch, backend: Backend) -> dict[Hashable, VariantTime]:
    original, rejected = batch.job.original, {}
    backend.prebuild(original)
    for buffer in (buffer for buffer in batch.job.buffers if not buffer.is_const):
        backend.prebuild(comparer(original.source.language, buffer))
    for label, program in batch.programs.items():
        try:
            backend.prebuild(program)
        except AristotleError as error:
            rejected[label] = VariantTime(label, "rejected", detail=str(error))
    return rejected


def _measured(
    batch: VariantBatch, backend: Backend, watch: DriftMonitor, pipe: ParentPipe, rejected: dict[Hashable, VariantTime]
) -> list[VariantTime]:
    with at_stake(pipe, 0, AristotleError):
        bench = VariantBench(batch.job, backend)
        original = bench.launcher(batch.job.original)
    precision = BRIEF_GPU_PRECISION if backend.device.kind == "gpu" else BRIEF_CPU_PRECISION
    # CUDA's launches hold the device themselves.
    hold = watch.hold if isinstance(backend, OpenCLBackend) else lambda: None

    def timed(label: Hashable, program: Program) -> VariantTime:
        try:
            launch = bench.launcher(program)
        except AristotleError as error:
            return VariantTime(label, "rejected", detail=str(error))
        with at_stake(pipe, 0, AristotleError):
            time = VariantTime(label, *bench.measure(launch, hold))
            if batch.is_paired and label is not None and time.is_right:
                time = time._replace(paired=time_pair(original, launch, precision, hold))
        report = backend.resources(launch)
        return time._replace(registers=report.registers, spilled_bytes=report.spilled_bytes) if report else time

    programs = {None: batch.job.original, **batch.programs}
    pipe.send(None)
    steps = [partial(timed, *pair) for pair in programs.items() if pair[0] not in rejected]
    return watch.measured(steps, lambda time: not time.paired or watch.is_even(time.paired))
