"""Checks and times packed variants of CUDA and OpenCL kernels, as many as the time allows.

python -m benchmarks.tuning.runner JOBS OUT.csv [--seconds 240]

`benchmarks.tuning.jobs` writes JOBS, which is a pickle: run only your own. This needs NumPy and pyopencl, and for CUDA
jobs CuPy, but no parser and no solver.

Many processes compile, and one at a time has the device. Every job's first variants run before any job's later ones.
A variant runs once on fresh inputs, and its arrays and their guard zones are compared with the original's on the
device. It is then timed by the device's events, up to 7 times, with a warm cache. OUT.csv gets a row for each:

  status     identical; close (floats within 0.01%); wrong; rejected (it does not compile, or its group is too large);
             or launch, crash or hang, after which a new process takes the rest
  us         the median time, and `spread`, the slowest sample over the fastest
  given_us   the original's time just before. The original also has a row, with the label `given`.
  registers, spilled_bytes, local_bytes   from NVIDIA's compiler; local is CUDA's shared memory
"""

import csv
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from aristotle.costmodel.occupancy.ptxas import PtxasReport
from aristotle.device.measure.pool import Pool
from aristotle.device.measure.trial import PairResults
from aristotle.device.measure.worker import DONE, READY, TIMED
from aristotle.device.verify.job import Program, VerifyJob
from aristotle.device.verify.runner import open_backend
from aristotle.errors import AristotleError
from aristotle.store.records import Failure
from aristotle.supervised import ParentPipe
from benchmarks import script_parser
from benchmarks.tuning.bench import VariantBench, comparer
from benchmarks.tuning.builders import Builder, open_builder
from benchmarks.tuning.jobs import TimingJob, read_jobs

_BATCH = 10
_MOST_FAULTS_OF_A_JOB = 4  # each costs a process


class VariantTask(NamedTuple):
    name: str
    label: str
    job: VerifyJob
    program: Program


class TimedRow(NamedTuple):
    job: str
    label: str
    status: str
    us: float | None = None
    given_us: float | None = None
    spread: float | None = None
    registers: int | None = None
    spilled_bytes: int | None = None
    local_bytes: int | None = None
    detail: str = ""


def work(setting: tuple[list[str], str | None], pipe: ParentPipe) -> None:
    """A worker of `Pool`. Its results carry a TimedRow in the place of the job."""
    # NVIDIA's cache makes parallel builds queue for its lock, and hides the compiler's report.
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    languages, wanted = setting
    builders = {language: open_builder(language, wanted) for language in languages}
    while True:
        pipe.send(DONE)
        tasks = pipe.receive()
        built = [_built(builders[task.program.source.language], task) for task in tasks]
        pipe.send(READY)
        pipe.receive()
        _measure(builders, tasks, built, pipe)
        for builder in builders.values():
            builder.release()
        pipe.send(TIMED)


def _built(builder: Builder, task: VariantTask) -> PtxasReport | AristotleError | None:
    try:
        builder.prebuild(task.job.original)
        for buffer in (buffer for buffer in task.job.buffers if not buffer.is_const):
            builder.prebuild(comparer(task.program.source.language, buffer))
        return builder.prebuild(task.program)
    except AristotleError as error:
        return error


def _measure(builders: dict[str, Builder], tasks: list[VariantTask], built: list, pipe: ParentPipe) -> None:
    bench, name = None, None
    for number, (task, report) in enumerate(zip(tasks, built, strict=True)):
        pipe.send(number)
        try:
            if isinstance(report, AristotleError):
                row = _failed(task, "rejected", report)
            else:
                if task.name != name:
                    bench = None  # frees its buffers
                    bench, name = VariantBench(task.job, builders[task.program.source.language]), task.name
                row = _row(bench, task, report)
        except Exception as error:  # the context may be dead, so the pool starts another process
            pipe.send(Failure("launch", str(error)))
            os._exit(1)
        pipe.send(PairResults(row, (), ()))


def _row(bench: VariantBench, task: VariantTask, report: PtxasReport | None) -> TimedRow:
    try:
        launch = bench.launcher(task.program)
    except AristotleError as error:
        row = _failed(task, "rejected", error)
    else:
        status, us, spread = bench.measure(launch)
        row = TimedRow(task.name, task.label, status, round(us, 2), round(bench.given_us, 2), round(spread, 3))
    if not report:
        return row
    return row._replace(registers=report.registers, spilled_bytes=report.spilled_bytes, local_bytes=report.local_bytes)


def _failed(task: VariantTask, status: str, why: object) -> TimedRow:
    return TimedRow(task.name, task.label, status, detail=" ".join(str(why).split())[:300])


def _tasks(jobs: list[TimingJob]) -> list[VariantTask]:
    turns = [
        (number // _BATCH, VariantTask(job.name, label, job.job, program))
        for job in jobs
        for number, (label, program) in enumerate(job.variants.items())
    ]
    return [task for _, task in sorted(turns, key=lambda turn: turn[0])]


def timed_rows(jobs: list[TimingJob], wanted: str | None, deadline: float, hang_seconds: float) -> Iterator[TimedRow]:
    """As they come, until the deadline, which is of `time.monotonic`."""
    languages = sorted({job.job.original.source.language for job in jobs})
    device = open_backend(languages[0], wanted).device
    faults: Counter[str] = Counter()
    tasks = (task for task in _tasks(jobs) if faults[task.name] < _MOST_FAULTS_OF_A_JOB)
    with Pool((languages, wanted), device, hang_seconds, work) as pool:
        for found, _, failures in pool.run(tasks, _BATCH, deadline):
            if failures:
                faults[found.name] += 1
                found = _failed(found, *failures[0][:2])
            yield found
            if monotonic() > deadline:
                return


def main(path: Path, out: Path, seconds: float, wanted: str | None, hang_seconds: float) -> None:
    start, jobs, statuses = monotonic(), read_jobs(path), Counter()
    with out.open("w", newline="", encoding="utf-8", buffering=1) as file, suppress(KeyboardInterrupt):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(TimedRow._fields)
        for row in timed_rows(jobs, wanted, start + seconds, hang_seconds):
            writer.writerow(row)
            statuses[row.status] += 1
            if row.status not in ("identical", "close") and statuses[row.status] <= 10:
                print(f"{row.status}: {row.job} {row.label[:120]} {row.detail[:200]}", flush=True)
            if statuses.total() % 500 == 1:
                print(f"{statuses.total()} variants after {monotonic() - start:.0f} s", flush=True)
    total = sum(len(job.variants) for job in jobs)
    print(f"{statuses.total()} of {total} variants in {monotonic() - start:.0f} s: {dict(statuses)}")


if __name__ == "__main__":
    from benchmarks.tuning import runner  # so that what goes to a worker is pickled under this module's name

    parser = script_parser(__doc__)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seconds", type=float, default=240, help="stop after this long")
    parser.add_argument("--device", help="its number, or part of its name")
    parser.add_argument("--hang-seconds", type=float, default=6, help="give up on a variant after this long")
    options = parser.parse_args()
    runner.main(options.jobs, options.out, options.seconds, options.device, options.hang_seconds)
