"""Keep or remove, against the measured times of public kernels with and without their tiles.

python -m benchmarks.corpus.keep_or_remove FOLDER TIMES.csv [--score]

It takes each kernel under FOLDER whose tiles get a figure, and which `rewrite --unstage` can write without them, at
the launch that Aristotle reads or assumes. Copies of one kernel count once. The advice is right if following it costs
at most 5%. It needs an OpenCL device, and for CUDA the `cuda` extra; `--score` reads TIMES.csv instead.
"""

import re
from collections import ChainMap
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from aristotle.advisor.lint.folders import kernel_files
from aristotle.advisor.prediction.answer import TileAdvice
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.from_source import SourceSubject
from aristotle.children import usable_cores
from aristotle.costmodel.model.scores import THRESHOLD
from aristotle.device.measure.devices import choose_device
from aristotle.device.variants.timing import VariantBatch
from aristotle.device.verify.preparing import make_job
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import read_source
from aristotle.frontend.source.analysis import Analysis, chosen_kernels
from benchmarks import script_parser
from benchmarks.corpus.gains import PLATFORM
from benchmarks.corpus.unstaging import tokens, unstaged
from benchmarks.tuning.running import read_rows, row_writer, times_of

_LONGEST_US = 200_000  # a guessed grid can make a kernel run for seconds


class TiledKernel(NamedTuple):
    name: str
    path: Path
    advice: TileAdvice
    without: str  # the file's text

    @property
    def label(self) -> str:
        return f"{self.path.name} {self.name}"

    def __call__(self) -> VariantBatch:
        analysis = next(found for found in _kernels(self.path) if found.name == self.name)
        job = make_job(analysis, invents_indices=True)
        return VariantBatch(job, {"without": job.original.with_text(self.without)})


def _kernels(path: Path) -> list[Analysis]:
    with suppress(AristotleError):
        return [found for found in chosen_kernels(read_source(path, Settings())) if not found.entry.function.span.path]
    return []


def tiled_in(path: Path) -> dict[tuple, TiledKernel]:
    """By what tells copies apart."""
    found = {}
    for analysis in (each for each in _kernels(path) if each.is_readable and each.tiles):
        with suppress(AristotleError):
            answer = SourceSubject(analysis).predict(choose_platform(PLATFORM)[0], is_whole=False)
            advice = next((tile for tile in answer.tiles if tile.speedup), None)
            if advice and (answer.given_us or 0) < _LONGEST_US:
                key = *tokens(analysis), analysis.facts.group
                found[key] = TiledKernel(analysis.name, path, advice, unstaged(analysis))
    return found


def tiled_kernels(folder: Path) -> list[TiledKernel]:
    paths = (path for path in kernel_files(folder, print) if re.search(rb"__shared__|\b_*local\b", path.read_bytes()))
    return list(ChainMap(*Parallel(usable_cores())(map(delayed(tiled_in), paths))).values())


def measure(kernels: list[TiledKernel], out: Path, device: str | None) -> None:
    with row_writer(out, ("kernel", "given_us", "without_us")) as write:
        for kernel, _, (given, *others), _ in times_of(kernels, choose_device(device), inf):
            for without in (time for time in others if time.is_right):
                write((kernel.label, round(given.us, 2), round(without.us, 2)))


def main(options) -> None:
    kernels, right = {kernel.label: kernel for kernel in tiled_kernels(options.folder)}, []
    figures = []
    if not options.score:
        measure(list(kernels.values()), options.times, options.device)
    for row in read_rows(options.times):
        measured, kernel = float(row["without_us"]) / float(row["given_us"]), kernels.get(row["kernel"])
        advice = kernel and kernel.advice
        right.append(bool(advice) and (1 / measured if advice.advice == "keep" else measured) <= THRESHOLD)
        if advice:
            figures.append((abs(advice.speedup / measured - 1), advice.interval[0] <= measured <= advice.interval[1]))
        said = f"{advice.advice}, {advice.speedup:.2f}x" if advice else "no advice"
        print(f"{row['kernel']}: {said}; measured {measured:.2f}x at {row['given_us']} us{' WRONG' * (not right[-1])}")
    print(f"{len(kernels)} kernels. Of the {len(right)} that ran, the advice is right for {sum(right)}.")
    errors, held = np.array(figures).T
    print(f"The factor's median error is {np.median(errors):.0%}, and its interval holds {held.mean():.0%}.")


if __name__ == "__main__":
    from benchmarks.corpus import keep_or_remove  # so that what goes to a worker is pickled under this module's name

    parser = script_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("times", type=Path)
    parser.add_argument("--score", action="store_true")
    parser.add_argument("--device", help="its number, or part of its name")
    keep_or_remove.main(parser.parse_args())
