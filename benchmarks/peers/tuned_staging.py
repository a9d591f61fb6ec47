"""Aristotle's rewrite against the best staging written for that kernel alone, and against loopy's.

python -m benchmarks.peers.tuned_staging loopy build/loopy   # needs loopy, and no GPU
python -m benchmarks.peers.tuned_staging run build/loopy     # needs no loopy

The kernels are of the development set, at their first GPU launch. Their tuned versions are model-written, in
tuned_kernels, and every combination of a file's `tune:` macros is timed.
"""

import csv
import re
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from statistics import geometric_mean
from time import monotonic

from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.device.measure.devices import choose_device, find_devices
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from benchmarks import script_parser
from benchmarks.accuracy.applications.check import shrunk
from benchmarks.accuracy.applications.pool import COLUMNS, Row, Task, platform_for, run_tasks
from tests.applications.suite import Case, suite_cases
from tests.applications.variants import Variant, rewrites

TUNED = Path(__file__).with_name("tuned_kernels")
_NEAR = 1.05
# For loopy alone, which has no `dot` and may round otherwise.
_TOLERANCE = 1e-3
_EXACT = ("identical", "contracted")


def cases(only: list[str]) -> list[Case]:
    found = [case for case in suite_cases("gpu") if case.label == "gpu0" and (TUNED / case.path.name).exists()]
    return [case for case in found if not only or case.name in only]


def write_loopy(options: Namespace) -> int:
    from benchmarks.peers.loopy_kernels import generated

    options.folder.mkdir(parents=True, exist_ok=True)
    for case in cases(options.only):
        for old in options.folder.glob(f"{case.name}.*.cl"):
            old.unlink()
        for settings, text in generated(case.name, case.launch.group).items():
            (options.folder / f"{case.name}.{settings}.cl").write_text(text, encoding="utf-8")
    return 0


def tuned(name: str, group: tuple[int, ...]) -> list[Variant]:
    common, text = ((TUNED / file).read_text(encoding="utf-8") for file in ("common.h", f"{name}.cl"))
    macros = {key: values.split(",") for key, values in re.findall(r"(\w+)=(\S+)", text.partition("\n")[0])}
    found = []
    for values in product(*macros.values()):
        chosen = dict(zip(macros, values, strict=True))
        defined = dict(zip(("GX", "GY", "GZ"), group, strict=True)) | chosen
        head = "".join(f"#define {key} {value}\n" for key, value in defined.items())
        label = ",".join(f"{key}={value}" for key, value in chosen.items())
        found.append(Variant(f"tuned {label}", head + common + text))
    return found


def contenders(folder: Path, planned: Case, analysis: Analysis, platform_model: PlatformModel) -> list[Variant]:
    own = [variant._replace(name=f"rewrite {variant.name}") for variant in rewrites(planned.analysis(), platform_model)]
    paths = sorted(folder.glob(f"{planned.name}.*.cl"))
    loopy = [Variant(f"loopy {path.name.split('.')[1]}", path.read_text(encoding="utf-8")) for path in paths]
    return [*own, *tuned(planned.name, analysis.facts.group), *loopy]


def run(options: Namespace) -> int:
    deadline = monotonic() + options.seconds
    chosen = cases(options.only)
    if not any(options.folder.glob("*.cl")):
        raise SystemExit(f"{options.folder} has no code; write it with the loopy command")
    number = choose_device(options.device)
    device = find_devices()[number].device
    platform = platform_for(device, options.platform).name
    small = {case.name: case for case in suite_cases("cpu")}
    tasks = [
        Task(shrunk(case, small[case.name]) if options.small else case, platform,
             partial(contenders, options.folder, case), _TOLERANCE)
        for case in chosen
    ]  # fmt: skip
    results = {case.name: rows for case, rows in run_tasks(tasks, number, deadline)}
    if options.csv:
        with options.csv.open("w", newline="", encoding="utf-8") as file:
            rows = ((name, *row[: len(COLUMNS)]) for name, own in results.items() for row in own)
            csv.writer(file, lineterminator="\n").writerows([("kernel", *COLUMNS), *rows])
    print(f"{device.name}, rewriting for {platform}")
    return report(dict(sorted(results.items())))


def report(results: dict[str, list[Row]]) -> int:
    print("Speed-ups over the naive kernel, then the rewrite's speed against the others'")
    print(f"{'':<18}{'naive us':>9}{'rewrite':>9}{'tuned':>9}{'loopy':>9}{'/tuned':>9}{'/loopy':>9}  the winners")
    ratios: dict[str, list[float]] = {"tuned": [], "loopy": []}
    dropped = []
    for name, rows in results.items():
        good = [row for row in rows if row.staged_us and (row.status in _EXACT or row.variant.startswith("loopy"))]
        dropped += [(name, row) for row in rows if row not in good]
        winners = {"rewrite": next((row for row in good if row.is_best), None)}
        for kind in ratios:
            winners[kind] = max((row for row in good if row.variant.startswith(kind)), key=_speedup, default=None)
        cells = [_speedup(row) if row else None for row in winners.values()]
        for kind, other in zip(ratios, cells[1:], strict=True):
            cells.append(cells[0] / other if cells[0] and other else None)
            ratios[kind] += filter(None, cells[-1:])
        numbers = "".join(f"{cell:9.3f}" if cell else f"{'-':>9}" for cell in cells)
        naive_us = good[0].naive_us if good else float("nan")
        print(f"{name:<18}{naive_us:9.1f}{numbers}  {'; '.join(row.variant for row in winners.values() if row)}")
    for kind, own in ratios.items():
        if own:
            near = sum(ratio * _NEAR >= 1 for ratio in own)
            print(f"against {kind}: geometric mean {geometric_mean(own):.3f}; {near} of {len(own)} within 5% or faster")
    for name, row in dropped:
        print(f"{row.status}: {name} [{row.variant}] {row.detail[:200]}")
    return int(any(row.status != "refused" for _, row in dropped))


def _speedup(row: Row) -> float:
    return row.naive_us / row.staged_us


def parser() -> ArgumentParser:
    top = script_parser(__doc__)
    commands = top.add_subparsers(required=True)
    writing = commands.add_parser("loopy", help="write loopy's OpenCL into FOLDER")
    running = commands.add_parser("run", help="check and time all versions, with loopy's from FOLDER")
    for own, action in ((writing, write_loopy), (running, run)):
        own.set_defaults(run=action)
        own.add_argument("folder", type=Path, metavar="FOLDER")
        own.add_argument("--only", action="append", default=[], metavar="KERNEL")
    running.add_argument("--device", help="a number, or part of a name")
    running.add_argument("--platform", help="to rewrite for; by default the device's own")
    running.add_argument("--csv", type=Path, metavar="FILE", help="write every variant's times")
    running.add_argument("--seconds", type=float, default=float("inf"), help="start no kernel after this long")
    running.add_argument("--small", action="store_true", help="run the same code at a small, ragged size")
    return top


if __name__ == "__main__":
    # By its name, since a worker cannot unpickle a function of this process's `__main__`.
    options = import_module(__spec__.name).parser().parse_args()
    try:
        sys.exit(options.run(options))
    except (AristotleError, OSError) as error:
        sys.exit(str(error))
