"""The AMD instruction scheduler against LLVM's own, on real kernels.

python -m benchmarks.peers.amd_scheduler [--corpus FOLDER] [--most N] [--arch gfx908]

benchmarks/README.md says what FOLDER holds.

Times cover all that `schedule` does for a kernel after reading the file: clang,
the four LLVM schedulers, the searches and each recompilation. Afterwards each kept result is assembled, and LLVM's
own figure for its occupancy is compared with that of the default.
"""

import os
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter
from typing import NamedTuple

from aristotle.costmodel.occupancy.architectures import architecture
from aristotle.tools.amd_scheduler.kernel import RIVALS, Options, ScheduleResult, schedule
from aristotle.tools.amd_scheduler.report import open_regions, verdict
from aristotle.tools.occupancy.amd_compiler import check_assembly, kernel_ir
from aristotle.tools.occupancy.amd_tools import CompileError
from benchmarks import script_parser
from benchmarks.peers.amd_scheduler_kernels import SETS, Subject, subjects

COLUMNS = ("Kernels", "Could gain", "Gain occupancy", "Shorter", "By 5% or more", "Worse", "Regions", "Proved")


class Result(NamedTuple):
    subject: Subject
    outcome: ScheduleResult
    wall_s: float
    cpu_s: float

    @property
    def ratio(self) -> float:
        return self.outcome.kept.length / self.outcome.default.length


def scheduled(subject: Subject, options: Namespace) -> Result:
    wall, cpu = perf_counter(), sum(os.times()[:4])
    ir = kernel_ir(subject.source, subject.name, options.arch, subject.group_items)
    outcome = schedule(ir, architecture(options.arch), Options(options.time_limit))
    return Result(subject, outcome, perf_counter() - wall, sum(os.times()[:4]) - cpu)


def tally(result: Result) -> Counter[str]:
    old, new, search = result.outcome.default, result.outcome.kept, result.outcome.search
    found = open_regions(search) if search else []
    gains = new.groups > old.groups
    is_worse = (
        new.resources.occupancy < old.resources.occupancy
        or new.resources.scratch_bytes > old.resources.scratch_bytes
        or new.length * old.groups > old.length * new.groups
    )
    values = (
        *(1, bool(search and search.ceiling_waves > old.waves), gains),
        *(not gains and result.ratio < 1, not gains and result.ratio <= 0.95, is_worse),
        *(len(found), sum(own.is_proved for _, own in found)),
    )
    return Counter(dict(zip(COLUMNS, map(int, values), strict=True)))


def summarise(results: list[Result]) -> None:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        totals[result.subject.set] += tally(result)
        totals["all"] += tally(result)
    print(f"\n| Set | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 1)}")
    for name in (name for name in (*SETS, "all") if name in totals):
        print(f"| {name} | {' | '.join(str(totals[name][column]) for column in COLUMNS)} |")
    outcomes = [result.outcome for result in results]
    searches = [outcome.search for outcome in outcomes if outcome.search]
    print(f"\nNo search: {len(results) - len(searches)}.", end=" ")
    print(f"Highest occupancy proved: {sum(search.is_reach_proved for search in searches)} kernels.")
    large = [own.is_proved for search in searches for region, own in open_regions(search) if len(region.graph) >= 50]
    print(f"Regions of 50 instructions or more: {sum(large)} of {len(large)} proved.")
    for name, gains in (("gain occupancy", True), ("are shorter", False)):
        ratios = [own.ratio for own in results if (own.outcome.kept.groups > own.outcome.default.groups) == gains]
        if ratios := [ratio for ratio in ratios if gains or ratio < 1]:
            spread = f"median {median(ratios):.3f}, from {min(ratios):.3f} to {max(ratios):.3f}"
            print(f"Length over LLVM's, of those that {name}: {spread}; {sum(own > 1 for own in ratios)} are longer.")
    for name in RIVALS:
        pairs = [(outcome, own) for outcome in outcomes if (own := outcome.rivals[name])]
        print(
            f"{name}: fails on {len(outcomes) - len(pairs)}; better than the default on",
            f"{sum(own.is_better_than(outcome.default) for outcome, own in pairs)} and worse on",
            f"{sum(outcome.default.is_better_than(own) for outcome, own in pairs)}; better than Aristotle on",
            f"{sum(own.is_better_than(outcome.kept) for outcome, own in pairs)} and worse on",
            f"{sum(outcome.kept.is_better_than(own) for outcome, own in pairs)}.",
        )
    for name, times in (("Wall", [own.wall_s for own in results]), ("CPU", [own.cpu_s for own in results])):
        print(
            f"{name} seconds: median {median(times):.2f}, 90% {quantiles(times, n=10)[-1]:.2f}, most {max(times):.1f}"
        )


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--most", type=int, default=20, help="kernels of each set")
    parser.add_argument("--arch", default="gfx908")
    parser.add_argument("--time-limit", type=float, default=Options().seconds)
    parser.add_argument("--development", action="store_true", help="the kernels that the heuristics were made on")
    options = parser.parse_args()
    results = []
    for subject in subjects(options.corpus, options.most, options.development):
        try:
            result = scheduled(subject, options)
        except CompileError as error:
            print(f"{subject.set} {subject.name}: left out: {' '.join(str(error).split())[:200]}", flush=True)
            continue
        check_assembly(result.outcome.kept.assembly, options.arch)
        results.append(result)
        print(f"{subject.set} {subject.name} ({result.cpu_s:.1f} s): {verdict(result.outcome)}", flush=True)
    summarise(results)


if __name__ == "__main__":
    main()
