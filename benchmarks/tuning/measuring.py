"""`aristotle tune --measure --free-launch` against Kernel Tuner's full search of the same candidates.

pip install kernel_tuner
python -m benchmarks.tuning.measuring run OUT.csv [--only KERNEL] [--seconds 60] [--shares 3]
python -m benchmarks.tuning.measuring score OUT.csv [--candidates CANDIDATES.csv]

The command's time is by the clock, from its start to its end. Kernel Tuner's searches, which are bound by one core's
compiling, then run side by side for what is left of `--seconds`. Each takes its candidates in a seeded order, as its
brute force does and at its defaults, and checks no output. Unless it covers them all, its full time is extrapolated.
Its start, its first candidate's warm-up and the printing of the candidates are not counted. With `--shares`, so many
processes each take a share of a kernel's candidates, and their times add up. CANDIDATES.csv is from
benchmarks.tuning.candidates, and gives the winner's time over the best candidate's.
"""

import json
import os
import re
import subprocess
import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import chdir
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.search import search
from aristotle.device.measure.devices import choose_device, find_devices
from aristotle.device.variants.timing import tuned_programs
from aristotle.device.verify import cuda
from aristotle.device.verify.device_code import device_code
from aristotle.device.verify.job import Program, VerifyJob
from aristotle.device.verify.preparing import make_job
from aristotle.ir.steps import Step
from aristotle.ir.tuning import Tuning
from benchmarks import script_parser
from benchmarks.tuning.candidates import REWRITE
from benchmarks.tuning.running import add_run_options, chosen_cases, compact, is_right, read_rows, row_writer
from benchmarks.tuning.suite import tuning_cases
from tests.applications.suite import Case

KERNELS = ("distances.cl", "fir.cl", "matmul_transposed.cu")
OURS, THEIRS = "tune --measure", "Kernel Tuner"
_LEAST_SECONDS = 3  # so that there is something to extrapolate
_BLOCK_SIZES = ("block_size_x", "block_size_y", "block_size_z")


class SearchResult(NamedTuple):
    timings: int
    seconds: float
    us: float  # of the winner
    tuning: str  # as benchmarks.tuning.candidates writes it
    candidates: int | None = None  # that the steps accept, estimated from those that were drawn
    full_seconds: float | None = None


class _Strategy(NamedTuple):
    """What Kernel Tuner takes as a user's own."""

    tune: Callable[..., list[dict[str, Any]]]


def with_aristotle(case: Case, options: Namespace) -> SearchResult:
    launch = case.launch
    words = [f"--{name}={','.join(map(str, getattr(launch, name)))}" for name in ("grid", "group")]
    words += [f"--arg={name}={value}" for name, value in launch.args.items()]
    words += [f"--{name}={value}" for name in ("platform", "device") if (value := getattr(options, name))]
    command = [sys.executable, "-m", "aristotle", "tune", case.path, "--measure", "--free-launch", "--format=json"]
    start = monotonic()
    limit = min(options.seconds, 3600)
    done = subprocess.run([*command, *words], capture_output=True, text=True, timeout=limit, check=False)
    seconds = monotonic() - start
    if done.returncode:
        raise RuntimeError(done.stderr[-500:])
    answer, timings = json.loads(done.stdout), re.findall(r"(?m)^  .*: [\d.]+x$", done.stderr)
    return SearchResult(len(timings), seconds, answer["us"], compact(_tuning_of(answer, case)))


def _tuning_of(answer: dict[str, Any], case: Case) -> Tuning | str | None:
    steps = [Step.from_dict(step) for step in answer["steps"]]
    is_free = any(note.startswith("Launch ") for note in answer["notes"])
    tuning = Tuning.from_steps([Step.of("group", **dict(zip("xyz", case.launch.group, strict=False))), *steps], is_free)
    # What `rewrite` writes has steps that no tuning has.
    if set(steps) - set(tuning.steps()):
        return REWRITE
    return tuning if steps or is_free else None


def with_kernel_tuner(case: Case, options: Namespace, seconds: float, share: int) -> SearchResult:
    from kernel_tuner import tune_kernel

    deadline, analysis, platform_model = monotonic() + seconds, case.analysis(), choose_platform(options.platform)[0]
    job, limit = make_job(analysis), platform_model.platform.device.local_bytes
    tunings = [candidate.tuning for candidate in search(analysis, platform_model).modelled]
    Random(0).shuffle(tunings)
    tunings = tunings[share :: options.shares]
    programs: dict[int, Program] = {}
    costs, times, drawn = [], {}, 0

    def in_order(_: object, runner: Any, tuning_options: Any) -> list[dict[str, Any]]:
        nonlocal drawn
        for number, tuning in enumerate(tunings):
            if len(costs) > 1 and monotonic() > deadline:
                break
            drawn += 1
            for _, program in tuned_programs(analysis, job.original, [tuning], limit):
                programs[number], start = program, monotonic()
                try:
                    (result,) = runner.run([(number, *program.group)], tuning_options)
                    times[tuning] = float("inf") if "__error__" in result else 1000 * float(result["time"])
                except Exception as error:  # its backends' errors share no other base
                    print(f"{case.name}: {compact(tuning)}: {str(error)[:200]}", flush=True)
                costs.append(monotonic() - start)
        return []

    def source(parameters: dict[str, int]) -> str:
        program = programs[parameters["candidate"]]
        return device_code(program.source, program.kernel) if program.source.language == "cuda" else program.source.text

    groups = {job.original.group, *(tuning.launched_group for tuning in tunings)}
    sides = {name: sorted({group[axis] for group in groups}) for axis, name in enumerate(_BLOCK_SIZES)}
    # It leaves the source of a kernel that fails in the current folder.
    with TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        tune_kernel(
            case.kernel,
            source,
            lambda parameters: tuple(map(int, programs[parameters["candidate"]].grid)),
            _arguments(job),
            {"candidate": list(range(len(tunings))), **sides},
            strategy=_Strategy(in_order),
            quiet=True,
            **_backend(job, options.device),
        )
    winner, accepted = min(times, key=times.get), round(len(tunings) * len(costs) / drawn)
    each = mean(costs[1:])
    return SearchResult(len(costs), each * len(costs), times[winner], compact(winner), accepted, each * accepted)


def _summed(shares: list[Future[SearchResult]]) -> SearchResult:
    results = [share.result() for share in shares]
    added = ("timings", "seconds", "candidates", "full_seconds")
    best = min(results, key=lambda result: result.us)
    return best._replace(**{field: sum(getattr(result, field) for result in results) for field in added})


def _arguments(job: VerifyJob) -> list[Any]:
    """With the bits that Aristotle gives them."""
    arrays = {buffer.name: np.resize(buffer.period(job.seed), buffer.bytes) for buffer in job.buffers}
    return [
        arrays[each.pointers[0][1]] if each.pointers else np.frombuffer(each.data, f"u{len(each.data)}")[0]
        for each in job.original.arguments
    ]


def _backend(job: VerifyJob, device: str | None) -> dict[str, Any]:
    if job.original.source.language == "cuda":
        return {"lang": "CUPY", "compiler_options": ["--std=c++17", *cuda.options(fuses=True)]}
    import pyopencl as cl

    handle = find_devices()[choose_device(device)].handle
    numbers = cl.get_platforms().index(handle.platform), handle.platform.get_devices().index(handle)
    return {"lang": "OpenCL", "platform": numbers[0], "device": numbers[1]}


def run(options: Namespace) -> None:
    os.environ |= dict.fromkeys(("CUDA_CACHE_DISABLE", "CUPY_CACHE_IN_MEMORY", "PYOPENCL_NO_CACHE"), "1")
    deadline, cases = monotonic() + options.seconds, chosen_cases(tuning_cases(), options.only or KERNELS)
    with row_writer(options.out, ("kernel", "tool", *SearchResult._fields)) as write:

        def attempt(case: Case, tool: str, searched: Callable[[], SearchResult]) -> bool:
            try:
                result = searched()
            except Exception as error:  # the other kernels still count
                print(f"{case.name}: {tool} failed: {error!r}"[:800], flush=True)
                return False
            write((case.name, tool, *(round(each, 2) if isinstance(each, float) else each for each in result)))
            return True

        cases = [case for case in cases if attempt(case, OURS, partial(with_aristotle, case, options))]
        seconds = max(_LEAST_SECONDS, deadline - monotonic())
        with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
            start = partial(pool.submit, with_kernel_tuner)
            started = [[start(case, options, seconds, share) for share in range(options.shares)] for case in cases]
            for case, shares in zip(cases, started, strict=True):
                attempt(case, THEIRS, partial(_summed, shares))
    score(options)


def score(options: Namespace) -> None:
    rows = {(row["kernel"], row["tool"]): row for row in read_rows(options.out)}
    timed = [row for row in (read_rows(options.candidates) if options.candidates else ()) if is_right(row["status"])]
    for (kernel, _), ours in (pair for pair in rows.items() if pair[0][1] == OURS):
        print(
            f"{kernel}\n  {OURS}: {ours['timings']} timings in {ours['seconds']} s, {ours['us']} us: {ours['tuning']}"
        )
        if theirs := rows.get((kernel, THEIRS)):
            full, is_whole = float(theirs["full_seconds"]), theirs["timings"] == theirs["candidates"]
            print(
                f"  {THEIRS}: {theirs['timings']} of {'' if is_whole else 'about '}{theirs['candidates']} candidates"
                f" in {theirs['seconds']} s, the best {theirs['us']} us. The full search"
                f"{'' if is_whole else ', extrapolated,'} takes {full:.0f} s: {full / float(ours['seconds']):.1f}"
                " times as long"
            )
        if times := {row["tuning"]: float(row["us"]) for row in timed if row["kernel"] == kernel}:
            is_listed = ours["tuning"] in times
            ratio = times.get(ours["tuning"], float(ours["us"])) / min(times.values())
            source = "in the same run" if is_listed else "by its own time, since it is not among them"
            print(f"  the winner over the best of {len(times)} candidates: {ratio:.3f}, {source}")


def parser() -> ArgumentParser:
    top = script_parser(__doc__)
    commands = top.add_subparsers(required=True)
    running, scoring = commands.add_parser("run"), commands.add_parser("score")
    for own, action in ((running, run), (scoring, score)):
        own.set_defaults(run=action)
        own.add_argument("out", type=Path, metavar="OUT.csv")
        own.add_argument("--candidates", type=Path, metavar="CANDIDATES.csv")
    add_run_options(running)
    running.add_argument("--shares", type=int, default=1, help="processes for each of Kernel Tuner's searches")
    return top


if __name__ == "__main__":
    from benchmarks.tuning import measuring  # so that what goes to a worker is pickled under this module's name

    options = measuring.parser().parse_args()
    options.run(options)
