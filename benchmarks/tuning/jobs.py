"""Packs a kernel and the texts of its variants into a file, which `runner.py` takes to a machine without a parser."""

import gzip
import pickle
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from aristotle.device.verify.device_code import device_code
from aristotle.device.verify.job import Program, VerifyJob
from aristotle.device.verify.opencl import whole_text
from aristotle.device.verify.preparing import make_job
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.steps import LaunchShape
from aristotle.ir.tree import Input

GIVEN = "given"  # the label of the kernel as it was given

# A label, the whole file's text, and the launch unless it is the original's.
PackedVariant = tuple[str, str, LaunchShape | None]


class TimingJob(NamedTuple):
    name: str
    job: VerifyJob
    variants: dict[str, Program]  # by label; the first is GIVEN


def pack(analysis: Analysis, variants: Iterable[PackedVariant], name: str | None = None) -> TimingJob:
    """Buffers and arguments are those of `aristotle verify`. Put the variants that matter most first.

    `name` is the job's in the results, by default the kernel's. Raises AristotleError if the kernel cannot be run.
    """
    job = make_job(analysis, invents_indices=True)
    programs = {GIVEN: _self_contained(job.original)}
    for label, text, launch in variants:
        if label in programs:
            raise ValueError(f"two variants of {analysis.name} have the label {label}")
        program = _self_contained(job.original.with_text(text))
        programs[label] = program._replace(grid=tuple(launch.grid), group=tuple(launch.group)) if launch else program
    return TimingJob(name or analysis.name, job._replace(original=programs[GIVEN]), programs)


def _self_contained(program: Program) -> Program:
    source = program.source
    text = whole_text(source) if source.language == "opencl" else device_code(source, program.kernel)
    return program._replace(source=Input(text, source.language))


def write_jobs(jobs: Iterable[TimingJob], path: Path) -> None:
    jobs = list(jobs)
    if len({job.name for job in jobs}) < len(jobs):
        raise ValueError("two jobs have the same name; give `pack` a name for each")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(pickle.dumps(jobs), 6))


def read_jobs(path: Path) -> list[TimingJob]:
    """It is a pickle: read only your own."""
    return pickle.loads(gzip.decompress(path.read_bytes()))
