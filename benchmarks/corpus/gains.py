"""The kernels of the five projects whose verdict on h100 is `gain`, with a cache of which they are."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from aristotle.advisor.prediction.answer import Prediction
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.syntax.parser import parse
from aristotle.ir.tree import Input
from benchmarks.corpus.projects import fresh_kernels, inputs
from tests.oclgrind import as_source

PLATFORM = "h100"


class CorpusKernel(NamedTuple):
    project: str
    file: str  # from the corpus's folder
    analysis: Analysis

    @property
    def label(self) -> str:
        return f"{self.file}:{self.analysis.entry.function.name_span.line} {self.analysis.name}"


def corpus_kernels(
    root: Path, projects: Collection[str], is_wanted: Callable[[str, Input], bool]
) -> Iterator[CorpusKernel]:
    """Only the wanted files are parsed."""
    seen: set[tuple[str, int, str]] = set()
    for project, path, given in inputs(root, projects):
        file = (project / path.relative_to((root / project).resolve())).as_posix()
        if is_wanted(file, given):
            unit = parse(given)
            for entry in fresh_kernels(given, unit, seen):
                yield CorpusKernel(project, file, Analysis(as_source(given), unit, entry, Launch()))


def gain_kernels(
    root: Path, projects: Collection[str], platform_model: PlatformModel, cache: Path | None
) -> Iterator[tuple[CorpusKernel, Prediction]]:
    """For a project that is in the cache, only the kernels listed there are predicted."""
    cached = json.loads(cache.read_text(encoding="utf-8")) if cache and cache.exists() else {}
    for project in projects:
        labels, found = cached.get(project), []

        def is_wanted(file: str, _: Input, labels: list[str] | None = labels) -> bool:
            return labels is None or any(label.startswith(f"{file}:") for label in labels)

        for kernel in corpus_kernels(root, [project], is_wanted):
            if labels is None or kernel.label in labels:
                prediction = analyse(kernel.analysis, platform_model).prediction
                if prediction.verdict == "gain":
                    found.append(kernel.label)
                    yield kernel._replace(analysis=kernel.analysis.in_own_file or kernel.analysis), prediction
                elif labels is not None:
                    print(f"no longer a gain: {kernel.label}")
        if cache and labels is None:
            cached[project] = found
            cache.write_text(json.dumps(cached, indent=1), encoding="utf-8")
