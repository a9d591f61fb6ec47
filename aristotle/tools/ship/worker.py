"""A worker of the pool that rewrites, verifies and times source kernels. See `measure/worker.py` for the protocol."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from random import Random

import pyopencl as cl

from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.recording import recordable
from aristotle.advisor.rewriting.rewrite import Rewritten, rewrite
from aristotle.device.measure.busy import Waiting
from aristotle.device.measure.devices import find_devices
from aristotle.device.measure.timing import CPU_PRECISION, GPU_PRECISION
from aristotle.device.measure.trial import PairResults
from aristotle.device.measure.watch import DriftMonitor, Reference
from aristotle.device.measure.worker import DONE, READY, TIMED, at_stake
from aristotle.device.verify.job import Program
from aristotle.device.verify.opencl import OpenCLBackend
from aristotle.device.verify.preparing import make_job
from aristotle.device.verify.runner import Runner
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from aristotle.store.records import Failure, Pair
from aristotle.supervised import ParentPipe
from aristotle.transform.plan.plan import Plan

BRIEF_GPU_PRECISION = GPU_PRECISION._replace(cap_ns=1.5e7)
_LONGEST_GPU_US, _LONGEST_CPU_US = 4000, 40000
_OTHER_PLANS = 2


def work(device_number: int, pipe: ParentPipe) -> None:
    # No kernel is built twice, and NVIDIA's cache makes parallel builds queue for its lock.
    os.environ.setdefault("CUDA_CACHE_DISABLE", "1")
    backend, platform_at = OpenCLBackend(find_devices()[device_number]), cache(PlatformModel)
    reference = backend.reference()
    while True:
        pipe.send(DONE)
        (job,) = pipe.receive()
        place, kernel = job
        pairs, failures = _measure(kernel.analysis(), platform_at(place), backend, reference, pipe)
        pipe.send(TIMED)
        pipe.send(PairResults(job, tuple(pairs), tuple(failures)))


def _rewrites(analysis: Analysis, platform_model: PlatformModel) -> Iterator[Rewritten]:
    """Of the largest plan and a few random others, so that the choice owes nothing to today's model."""
    variants = analyse(analysis, platform_model).variants
    longest_us = _LONGEST_GPU_US if platform_model.platform.device.kind == "gpu" else _LONGEST_CPU_US
    if variants and variants.best and variants.best.naive_us <= longest_us:
        *others, largest = variants.options
        for stage in (largest, *Random(str(analysis.launch)).sample(others, min(len(others), _OTHER_PLANS))):
            with suppress(AristotleError):
                rewritten = rewrite(analysis, platform_model, stage)
                recordable(analysis, rewritten.plan, platform_model)
                yield rewritten


def _measure(
    analysis: Analysis,
    platform_model: PlatformModel,
    backend: OpenCLBackend,
    reference: Reference,
    pipe: ParentPipe,
) -> tuple[list[Pair], list[Failure]]:
    try:
        if not (rewrites := list(_rewrites(analysis, platform_model))):
            return [], []
        job = make_job(analysis)
        plans = {job.original.with_text(rewritten.text): rewritten.plan for rewritten in rewrites}
        for program in (job.original, *plans):
            backend.prebuild(program)
    except AristotleError as error:
        return [], [Failure("build", str(error))]
    # A CPU runtime finishes compiling at a kernel's first launch, so there the check belongs with the build.
    checks_early = backend.device.kind == "cpu"
    if not checks_early:
        pipe.send(READY)
        expected, baseline = pipe.receive()
    with at_stake(pipe, 0, AristotleError, cl.Error):
        runner = Runner(job, backend)
        wrong = [program for program in plans if not runner.compare(program).is_same]
    if checks_early:
        pipe.send(READY)
        expected, baseline = pipe.receive()

    def timed(program: Program, plan: Plan) -> Pair:
        with at_stake(pipe, 0, AristotleError, cl.Error):
            timing = runner.time(program, BRIEF_GPU_PRECISION if backend.device.kind == "gpu" else CPU_PRECISION)
        return Pair(plan.stage, plan.recipe, plan.summary(), timing)

    pipe.send(None)
    watch = DriftMonitor(backend.device, reference, expected, lambda cause: pipe.send(Waiting(cause)), baseline)
    steps = [partial(timed, program, plan) for program, plan in plans.items() if program not in wrong]
    pairs = watch.measured(steps, lambda pair: watch.is_even(pair.timing))
    if not baseline:
        pipe.send(watch.baseline)
    return pairs, [Failure("mismatch", f"staging {', '.join(plans[own].stage)} changes the output") for own in wrong]
