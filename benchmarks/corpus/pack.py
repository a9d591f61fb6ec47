"""Packs CUDA rewrites of the public projects into one file, for `benchmarks.corpus.sanitize` to run on a GPU.

python -m benchmarks.corpus.pack FOLDER JOBS.gz [--sample 80] [--cache GAINS.json]

benchmarks/README.md says what FOLDER holds. The best rewrite of every kernel with the verdict `gain` is packed. Other
subsets of those kernels' arrays, and then of other kernels', fill the sample. Each kernel gets two launches of two
blocks along each axis, in the planned block: one with sizes that fit the grid, and one ragged. Arguments and buffer
sizes are those of `aristotle verify`. A launch at which the original's stores race is left out.
"""

import gzip
import pickle
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.device.verify.device_code import device_code
from aristotle.device.verify.job import BufferArgument, VerifyJob
from aristotle.device.verify.preparing import make_job
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.source.analysis import Analysis
from aristotle.garbage import collect_rarely
from aristotle.ir.evaluate import evaluate
from aristotle.ir.kernel import Access, Kernel, Loop
from aristotle.transform.gathering.targets import has_atomics
from benchmarks import script_parser
from benchmarks.corpus.gains import PLATFORM, CorpusKernel, corpus_kernels, gain_kernels
from tests.oclgrind import tiny

_CUDA_PROJECTS = ("polybench", "rodinia", "samples")
_MOST_BYTES = 2**26
# A prime, so that no pitch and no tile lines up with the data's period.
_PERIOD_ELEMENTS = 1021


def packed_buffer(buffer: BufferArgument, is_summed: bool) -> dict:
    period = buffer.period(0)
    return {
        "name": buffer.name,
        "bytes": buffer.bytes,
        "bytes_before": buffer.bytes_before,
        "period": (
            period if buffer.given is not None else period[: _PERIOD_ELEMENTS * buffer.dtype.itemsize]
        ).tobytes(),
        "pins": [(offset, data.tobytes()) for offset, data in buffer.pins],
        "is_symbol": buffer.is_symbol,
        "is_const": buffer.is_const,
        # Atomics add floats in any order.
        "rounded_as": buffer.dtype.str if is_summed and buffer.dtype.kind == "f" else None,
    }


def raced_for(analysis: Analysis) -> str | None:
    """A kernel without bounds checks can race at ragged sizes, and yet give the same result in every run."""
    kernel = analysis.reading.kernel
    if kernel is None or analysis.reading.is_ranged or has_atomics(analysis.trace):
        return None
    items = np.indices(kernel.grid).reshape(3, -1)
    for array, accesses in kernel.arrays.items():
        stored = set()
        for access in (access for access in accesses if access.mode != "read"):
            stored.update(
                *_stores(kernel, access, access.loops, kernel.values_for(items), np.full(items[0].size, True))
            )
        if len({index for index, _ in stored}) < len(stored):
            return array.name
    return None


def _stores(kernel: Kernel, access: Access, loops: tuple[Loop, ...], values: dict, runs: np.ndarray) -> Iterator[zip]:
    """Each element's index, with the number of the work-item that stores to it."""
    if not loops:
        for test in filter(None, (kernel.active, access.guard)):
            runs = runs & (evaluate(test, values) != 0)
        indices = np.broadcast_to(evaluate(access.index, values), runs.shape)
        yield zip(indices[runs].tolist(), np.flatnonzero(runs).tolist(), strict=True)
        return
    at, stop, step = (evaluate(part, values) for part in loops[0][1:])
    while (runs := runs & (at < stop)).any():
        yield from _stores(kernel, access, loops[1:], values | {loops[0].name: at}, runs)
        at = at + step


def packed_launch(analysis: Analysis, is_ragged: bool) -> dict:
    small = tiny(analysis.at(Launch(group=analysis.facts.group)), is_ragged)
    if array := raced_for(small):
        raise AristotleError(f"two threads of the original store to one element of {array}")
    return packed_job(make_job(small, invents_indices=True), has_atomics(analysis.trace))


def packed_job(job: VerifyJob, is_summed: bool) -> dict:
    if sum(buffer.bytes + buffer.bytes_before for buffer in job.buffers) > _MOST_BYTES:
        raise AristotleError("its buffers are too large")
    program = job.original
    return {
        "blocks": tuple(map(int, program.groups)),
        "block": tuple(map(int, program.group)),
        "shared_bytes": int(program.dynamic_local_bytes),
        "arguments": [(bytes(argument.data), argument.pointers) for argument in program.arguments],
        "buffers": [packed_buffer(buffer, is_summed) for buffer in job.buffers],
    }


def candidates(
    root: Path, platform_model: PlatformModel, cache: Path | None
) -> Iterator[tuple[CorpusKernel, tuple[str, ...] | None]]:
    """Each kernel with the arrays to stage. Those with None, for the best plan of a gain, come first."""
    found = gain_kernels(root, _CUDA_PROJECTS, platform_model, cache)
    gains = [kernel for kernel, _ in found if kernel.analysis.unit.language == "cuda"]
    yield from ((kernel, None) for kernel in gains)
    labels = {kernel.label for kernel in gains}
    others = corpus_kernels(root, _CUDA_PROJECTS, lambda _, given: given.language == "cuda")
    for kernels in (gains, (kernel for kernel in others if kernel.label not in labels)):
        for kernel in kernels:
            variants = analyse(kernel.analysis, platform_model).variants
            yield from ((kernel, tuple(stage)) for stage in (variants.options if variants else ()))


def main(root: Path, target: Path, sample: int, cache: Path | None) -> None:
    collect_rarely()
    platform_model, jobs, texts, counts = choose_platform(PLATFORM)[0], {}, set(), Counter()
    for kernel, stage in candidates(root, platform_model, cache):
        if stage and counts.total() >= sample:
            break
        analysis, source = kernel.analysis, kernel.analysis.source.input
        try:
            result = rewrite(analysis, platform_model, stage)
        except AristotleError:
            continue
        if result.text in texts:
            continue
        texts.add(result.text)
        if kernel.label not in jobs:
            launches = []
            for is_ragged in (False, True):
                try:
                    launches.append(packed_launch(analysis, is_ragged))
                except AristotleError as error:
                    print(f"no {'ragged' if is_ragged else 'even'} launch: {kernel.label}: {error}")
            codes = {"original": device_code(source, analysis.name)}
            jobs[kernel.label] = {"label": kernel.label, "kernel": analysis.name, "launches": launches, "codes": codes}
        if jobs[kernel.label]["launches"]:
            code = device_code(source._replace(text=result.text), analysis.name)
            jobs[kernel.label]["codes"][f"staging {'+'.join(result.stage)}"] = code
            counts["others" if stage else "gains"] += 1
    packed = [job for job in jobs.values() if job["launches"]]
    target.write_bytes(gzip.compress(pickle.dumps(packed)))
    print(f"{counts.total()} rewrites of {len(packed)} kernels, of which {counts['gains']} are a gain's best plan")


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("--sample", type=int, default=80, help="the fewest rewrites to pack")
    parser.add_argument("--cache", type=Path, help="as for benchmarks.corpus.rewrites")
    options = parser.parse_args()
    main(options.folder, options.jobs, options.sample, options.cache)
