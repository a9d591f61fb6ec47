"""Whether the rewrites of seeded random kernels do what the originals do, on PoCL and under Oclgrind.

python -m benchmarks.tools.random_rewrites RESULTS.jsonl [--seeds 0 100000] [--rewrites 10000] [--workers 2] [--tune]
python -m benchmarks.tools.random_rewrites --show SEED [--tune]

It needs Linux, PoCL, g++, and Debian's oclgrind and liboclgrind-dev. tests/random_kernels says what is drawn and what
is compared. Each seed's result is added to RESULTS.jsonl, and a later run skips the seeds that are there. The summary
is of the whole file, so start a new one when the rewriter changes. The exit status is 1 if any rewrite failed.

A failure is "PoCL only" if Oclgrind finds nothing wrong at the same launch. PoCL 3.1 miscompiles some barriers.
"""

import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from aristotle.children import Child, ChildEnded, answering, usable_cores
from aristotle.garbage import collect_rarely
from benchmarks import script_parser
from tests.random_kernels import tunings
from tests.random_kernels.checking import RewriteChecker, RewriteFailure, SeedReport, describe_failures
from tests.random_kernels.drivers import build_watch_plugin

_SECONDS_PER_SEED = 900
_TALLIES = ("counts", "seconds", "compared", "skipped", "refusals")


def checked_seed(checker: RewriteChecker, seed: int, tunes: bool) -> SeedReport:
    return tunings.check_seed(checker, seed) if tunes else checker.check_seed(seed)


def work(folder: Path, plugin: Path, tunes: bool, parent) -> None:
    collect_rarely()
    checker = RewriteChecker(folder, plugin)
    while True:
        parent.send(checked_seed(checker, parent.receive(), tunes))


def reports(seeds: Iterator[int], workers: int, folder: Path, tunes: bool) -> Iterator[SeedReport]:
    plugin, busy = build_watch_plugin(folder), {}

    def assign(child: Child | None) -> None:
        if (seed := next(seeds, None)) is not None:
            environment = os.environ | {"OMP_NUM_THREADS": "1"}
            child = child or Child(
                "benchmarks.tools.random_rewrites:work", folder, plugin, tunes, environment=environment
            )
            child.send(seed)
            busy[child] = seed, monotonic() + _SECONDS_PER_SEED
        elif child:
            child.stop()

    try:
        for _ in range(workers):
            assign(None)
        while busy:
            ready = answering(list(busy), 5)
            for child in [child for child in busy if child in ready or monotonic() > busy[child][1]]:
                seed, _ = busy[child]
                try:
                    report, problem = (child.receive(), "") if child in ready else (None, "hung")
                except ChildEnded as error:
                    report, problem = None, str(error)
                yield report or SeedReport(seed, failures=[RewriteFailure(f"the worker {problem}", "")])
                del busy[child]
                if problem:
                    child.stop()
                assign(None if problem else child)
    finally:
        for child in busy:
            child.stop()


def as_row(report: SeedReport) -> dict:
    failures = [failure.kind for failure in report.failures]
    return {"seed": report.seed, **{name: getattr(report, name) for name in _TALLIES}, "failures": failures}


def summarise(rows: list[dict]) -> None:
    totals, seeds = {name: Counter() for name in _TALLIES}, defaultdict(list)
    for row in rows:
        for name, total in totals.items():
            total.update(row[name])
        for kind in row["failures"]:
            seeds[kind].append(row["seed"])
    titles = {
        "counts": "Totals",
        "compared": "Runs under Oclgrind, by purpose",
        "skipped": "Launches skipped, by the original's fault",
        "refusals": f"Refusals, the commonest of {totals['refusals'].total()}",
    }
    for name, title in titles.items():
        print(f"\n{title}:", *(f"{count:11,} {what}" for what, count in totals[name].most_common(20)), sep="\n")
    checked = max(1, totals["counts"]["rewrites checked"])
    print("\nSeconds of one worker for each rewrite checked:")
    print(*(f"{seconds / checked:11.3f} {part}" for part, seconds in totals["seconds"].most_common()), sep="\n")
    print(f"\nFailures: {sum(map(len, seeds.values()))}")
    for kind, found in sorted(seeds.items()):
        print(f"{len(found):11,} {kind}; seeds", *sorted(set(found))[:12])


def main(options, folder: Path) -> bool:
    """Whether nothing failed."""
    if options.show is not None:
        with closing(RewriteChecker(folder, build_watch_plugin(folder))) as checker:
            report = checked_seed(checker, options.show, options.tune)
        print(describe_failures(report))
        summarise([as_row(report)])
        return not report.failures
    lines = options.results.read_text(encoding="utf-8").splitlines() if options.results.exists() else []
    rows, deadline = list(map(json.loads, lines)), monotonic() + 60 * options.minutes
    done = {row["seed"] for row in rows}

    def checked() -> int:
        return sum(row["counts"].get("rewrites checked", 0) for row in rows)

    def seeds() -> Iterator[int]:
        for seed in (seed for seed in range(*options.seeds) if seed not in done):
            if monotonic() >= deadline or checked() >= options.rewrites:
                return
            yield seed

    with options.results.open("a", encoding="utf-8") as file:
        for report in reports(seeds(), options.workers, folder, options.tune):
            rows.append(as_row(report))
            print(json.dumps(rows[-1]), file=file, flush=True)
            if report.failures:
                print(f"seed {report.seed}:", "; ".join(sorted(set(rows[-1]["failures"]))), flush=True)
    summarise(rows)
    return not any(row["failures"] for row in rows)


if __name__ == "__main__":
    parser = script_parser(__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("results", type=Path, nargs="?")
    what.add_argument("--show", type=int, metavar="SEED", help="print its kernel, and each failing rewrite and launch")
    parser.add_argument("--tune", action="store_true", help="the steps of `tune`, in place of those of `rewrite`")
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 100_000), metavar=("FIRST", "END"))
    parser.add_argument("--rewrites", type=int, default=10_000, help="stop once the file has this many")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no seed after this long")
    parser.add_argument("--workers", type=int, default=usable_cores())
    arguments = parser.parse_args()
    # PoCL syncs each file that it writes, which costs nothing in memory.
    with TemporaryDirectory(dir="/dev/shm", ignore_cleanup_errors=True) as scratch:
        is_clean = main(arguments, Path(scratch))
    sys.exit(not is_clean)
