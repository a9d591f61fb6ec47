"""A process that builds batches of kernels and, when given the device, measures them.

It is sent a list of jobs and answers READY; it is sent GO, answers with each job's Outcome, then DONE.
Before any step that could hang or crash the driver, it sends the number of the job at stake.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection

import pyopencl as cl

from aristotle.children import follow_parent
from aristotle.database.records import Failure, Pair
from aristotle.generate.opencl import preamble
from aristotle.measure.bench import Bench
from aristotle.measure.devices import find_devices
from aristotle.measure.trial import Job, Outcome, Trial

READY, GO, DONE = "ready", "go", "done"


def work(device_number: int, pipe: Connection) -> None:
    follow_parent()
    # No kernel is built twice, and NVIDIA's cache makes parallel builds queue for its lock.
    os.environ.setdefault("CUDA_CACHE_DISABLE", "1")
    bench = Bench(find_devices()[device_number])
    try:
        pipe.send(DONE)
        while True:
            _batch(bench, pipe.recv(), pipe)
    except (EOFError, ConnectionError):
        os._exit(0)


def _batch(bench: Bench, jobs: list[Job], pipe: Connection) -> None:
    trials = [Trial(job, bench, f"k{number}") for number, job in enumerate(jobs)]
    _build(bench, trials)
    # A CPU runtime finishes compiling at a kernel's first launch, so there the check belongs with the build.
    checks_early = bench.device.kind == "cpu"
    for number, trial in enumerate(trials if checks_early else ()):
        with _at_stake(pipe, number):
            trial.check()
    pipe.send(READY)
    pipe.recv()
    for number, trial in enumerate(trials):
        pairs: tuple[Pair, ...] = ()
        with _at_stake(pipe, number):
            if not checks_early:
                trial.check()
            pairs = trial.time()
        pipe.send(Outcome(trial.job, pairs, tuple(trial.failures)))
    pipe.send(DONE)


def _build(bench: Bench, trials: list[Trial]) -> None:
    source = "\n".join(trial.source() for trial in trials)
    if not source.strip():
        return
    try:
        functions = bench.build(preamble(trial.kernel for trial in trials) + source)
    except cl.Error as error:
        if len(trials) == 1:
            trials[0].fail(Failure("build", str(error)[:2000]))
        for trial in trials if len(trials) > 1 else ():
            _build(bench, [trial])
        return
    for trial in trials:
        trial.functions = functions


@contextmanager
def _at_stake(pipe: Connection, number: int) -> Iterator[None]:
    pipe.send(number)
    try:
        yield
    except cl.Error as error:
        # The context may be dead after this, so the parent records it and starts a new worker.
        pipe.send(Failure("launch", str(error)[:2000]))
        os._exit(1)
