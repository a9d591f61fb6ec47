"""Times every accepted rewrite of every launch into a CSV file. It prints no times, since some are held out."""

import csv
from argparse import Namespace
from collections import Counter
from pathlib import Path
from time import monotonic

from aristotle.device.measure.devices import choose_device, find_devices
from benchmarks.accuracy.applications.cases import all_cases
from benchmarks.accuracy.applications.pool import COLUMNS, Task, platform_for, run_tasks
from tests.applications.variants import rewrites

_COLUMNS = ("device", "platform", "scale", "set", "family", "kernel", "launch", *COLUMNS)
_FAULTS = ("different", "unrepeatable", "failed", "error")


def measure(options: Namespace) -> int:
    started = monotonic()
    number = choose_device(options.device)
    device = find_devices()[number].device
    platform = platform_for(device, options.platform).name
    scale = options.scale or ("gpu" if device.kind == "gpu" else "cpu")
    done = _launches_in(options.out) if options.resume and options.out.exists() else set()
    cases = [case for case in all_cases(scale, options.polybench, options.only) if (case.name, case.label) not in done]
    # Each kernel's first launch comes before any second one, so that a run that is cut short covers them all.
    cases.sort(key=lambda case: case.label)
    print(f"{device.name}, rewriting for {platform}: {len(cases)} launches", flush=True)

    statuses: Counter[str] = Counter()
    finished = 0
    with options.out.open("a" if done else "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([] if done else [_COLUMNS])
        tasks = [Task(case, platform, rewrites) for case in cases]
        for case, rows in run_tasks(tasks, number, started + options.seconds):
            where = device.name, platform, scale, case.set, case.family, case.name, case.label
            writer.writerows((*where, *row[: len(COLUMNS)]) for row in rows)
            file.flush()
            statuses.update(row.status for row in rows)
            finished += 1
            for row in rows:
                if row.status in _FAULTS:
                    print(f"{row.status}: {case.name} {case.label} [{row.variant}] {row.detail[:200]}", flush=True)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    print(f"{finished} of {len(cases)} launches: {counts}")
    return int(any(statuses[fault] for fault in _FAULTS))


def _launches_in(path: Path) -> set[tuple[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return {(row["kernel"], row["launch"]) for row in csv.DictReader(file)}
