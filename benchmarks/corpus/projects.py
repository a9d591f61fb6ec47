"""The kernel files of five public projects, each with its own build options, and how many of their kernels parse.

python -m benchmarks.corpus.projects FOLDER [PROJECT ...]

benchmarks/README.md says what FOLDER holds.

A kernel parses if neither it nor any function that it reaches has a problem.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

from aristotle.errors import InputError
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.ir.tree import Input, KernelEntry, Language, TranslationUnit
from benchmarks import script_parser

# What Rodinia's host programs and makefiles pass, by the folder that they run in.
RODINIA_DEFINES = {
    "opencl/b+tree": ("DEFAULT_ORDER=256", "DEFAULT_ORDER_2=256"),
    "opencl/hotspot": ("BLOCK_SIZE=16",),
    "opencl/lud": ("BLOCK_SIZE=16",),
    "opencl/nw": ("BLOCK_SIZE=16",),
    "cuda/mummergpu": ("UNIX",),
}
# CLBlast defines the name of the routine that it builds for. Most of its files need none.
CLBLAST_ROUTINES = {
    "convert_hermitian": "HEMM",
    "convert_symmetric": "SYMM",
    "convert_triangular": "TRMM",
    "xher": "SYR",
    "xher2": "SYR2",
    "xtrsv": "TRSV",
}


def read(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig", errors="replace")


def source(path: Path, defines: Iterable[str] = (), folders: Iterable[Path] = (), before: Iterable[Path] = ()) -> Input:
    language: Language = "cuda" if path.suffix in (".cu", ".cuh") else "opencl"
    return Input(read(path), language, str(path), tuple(defines), tuple(map(str, folders)), tuple(map(str, before)))


def included(path: Path) -> list[Path]:
    """The files beside it that it includes."""
    lines = (line.strip() for line in read(path).splitlines())
    words = (line[1:].lstrip().removeprefix("include").split() for line in lines if line.startswith("#"))
    names = (word[0][1:-1] for word in words if word and word[0][0] in '"<')
    return [found for name in names if (found := Path(os.path.normpath(path.parent / name))).is_file()]


def files(folder: Path) -> list[Path]:
    """Kernel files, but for those that come through another."""
    found = sorted(path for path in folder.rglob("*") if path.suffix in (".cl", ".cu", ".cuh"))
    inner: set[Path] = set()
    waiting = list(found)
    while waiting:
        fresh = set(included(waiting.pop())) - inner
        inner |= fresh
        waiting += fresh
    return [path for path in found if path not in inner]


def polybench(root: Path) -> Iterator[Input]:
    return (source(path, folders=[root / "CUDA/utilities"]) for path in files(root))


def rodinia(root: Path) -> Iterator[Input]:
    for path in (*files(root / "cuda"), *files(root / "opencl")):
        api, program = path.relative_to(root).parts[:2]
        home = root / api / program
        folders = [
            home,
            home.parent / "util",
            *(home / name for name in ("common", "AVI", "meschach_lib") if (home / name).is_dir()),
        ]
        yield source(path, RODINIA_DEFINES.get(f"{api}/{program}", ()), folders)


def clblast(root: Path) -> Iterator[Input]:
    """Each routine's host code strings several files together. A file comes with those before it in the plainest
    routine that has it.
    """
    common = root / "src/kernels/common.opencl"
    settings: dict[Path, tuple[str, list[Path]]] = {}
    for host in sorted((root / "src/routines").rglob("*.cpp"), key=lambda path: (len(path.stem), path)):
        parts = [path for path in included(host) if path.suffix == ".opencl"]
        for index, path in enumerate(parts):
            settings.setdefault(path, (host.stem[1:].upper(), parts[:index]))
    for path, (routine, before) in sorted(settings.items()):
        defines = ("PRECISION=32", "ROUTINE_" + CLBLAST_ROUTINES.get(path.stem, routine))
        yield source(path, defines, before=[common, *before])


def darktable(root: Path) -> Iterator[Input]:
    return (source(path, folders=[root]) for path in files(root))


def samples(root: Path) -> Iterator[Input]:
    for path in files(root / "Samples"):
        home = next(folder for folder in path.parents if (folder / "CMakeLists.txt").is_file())
        own = [home / name for name in ("inc", "include") if (home / name).is_dir()]
        yield source(path, folders=[root / "Common", home, *own])


PROJECTS: dict[str, Callable[[Path], Iterator[Input]]] = {
    project.__name__: project for project in (polybench, rodinia, clblast, darktable, samples)
}


def inputs(root: Path, projects: Collection[str] = PROJECTS) -> Iterator[tuple[str, Path, Input]]:
    for project in projects:
        for given in PROJECTS[project]((root / project).resolve()):
            yield project, Path(given.path), given


def fresh_kernels(given: Input, unit: TranslationUnit, seen: set[tuple[str, int, str]]) -> Iterator[KernelEntry]:
    """Each kernel once, though several files include it or are strung after it. Keep `seen` between calls."""
    for kernel in unit.kernels:
        place = kernel.function.name_span
        identity = (os.path.normpath(place.path or given.path), place.start, kernel.function.name)
        if place.path not in given.forced_includes and identity not in seen:
            seen.add(identity)
            yield kernel


def main(root: str, *projects: str) -> None:
    seen: set[tuple[str, int, str]] = set()
    totals: Counter[str] = Counter()
    causes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    times_ms: defaultdict[str, list[float]] = defaultdict(list)
    for language in ("opencl", "cuda"):
        parse(Input("", language))
    for project, _, given in inputs(Path(root), projects or PROJECTS):
        start = perf_counter()
        try:
            unit = parse(given)
        except InputError as error:
            print("refused:", error)
            continue
        times_ms[project].append((perf_counter() - start) * 1000)
        for kernel in fresh_kernels(given, unit, seen):
            totals[project] += 1
            if problem := first_problem(kernel, unit):
                causes[project][problem.message] += 1

    print("| Project | Files | Kernels | Parse | Median ms a file | Most ms |\n|---|---|---|---|---|---|")
    times_ms["all"] = [time for times in times_ms.values() for time in times]
    totals["all"] = totals.total()
    for project, times in times_ms.items():
        failed = sum(counts.total() for name, counts in causes.items() if project in (name, "all"))
        share = f"{totals[project] - failed} ({1 - failed / max(1, totals[project]):.1%})"
        print(f"| {project} | {len(times)} | {totals[project]} | {share} | {median(times):.0f} | {max(times):.0f} |")
    for project, counts in causes.items():
        print(f"\n{project}:", *(f"{count:4} {cause}" for cause, count in counts.most_common(8)), sep="\n")


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("folder")
    parser.add_argument("projects", nargs="*")
    options = parser.parse_args()
    main(options.folder, *options.projects)
