"""Pairs for a model to learn from, measured on what `rewrite` really writes.

A quarter are the suite's development kernels at random launches. The rest are the spread's, with more of its thin
launches, spelled as applications are: with a bounds check, mostly with run-time sizes and aliasing pointers, and with
no unrolling pragmas.
No test family of the suite, and nothing of PolyBench-ACC, is run here.
"""

import re
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from math import log2, prod
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import monotonic

from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.predictor import planner_for
from aristotle.advisor.prediction.recording import recordable
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.codegen.generate.opencl import kernel_source, preamble
from aristotle.device.collect.scale import Scale, scale_for
from aristotle.device.collect.spread import GROUPS, RUNTIME_SIZES, bounds_check, spread, thin
from aristotle.device.measure.devices import choose_device, find_devices
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.description import read_description
from aristotle.store.connection import connect
from aristotle.store.records import MAIN_RUN, Pair, Timing
from aristotle.store.writing import Recorder
from aristotle.transform.plan.plan import NAIVE
from benchmarks.accuracy.applications.pool import Task, platform_for, run_tasks
from tests.applications.suite import Case, suite_cases
from tests.applications.variants import Variant, stage_name

_ARRAY_BYTES = 2**27
_LONGEST_US = {"gpu": 4000, "cpu": 40000}
_OTHER_SUBSETS = 2
_LEAST_SIDE = 200


def learn(options: Namespace) -> int:
    deadline = monotonic() + options.seconds
    number = choose_device(options.device)
    device = find_devices()[number].device
    platform_model = platform_for(device, None)
    if (
        platform_model.platform.device._replace(memory_bytes=device.memory_bytes, buffer_bytes=device.buffer_bytes)
        != device
    ):
        raise AristotleError(f"{platform_model.name} was collected on another device or driver")
    scale = scale_for(device, platform_model.platform.rates)
    scale = scale._replace(array_bytes=min(scale.array_bytes, _ARRAY_BYTES))
    statuses: Counter[str] = Counter()
    with TemporaryDirectory() as folder, connect(options.database) as connection:
        recorder = Recorder(connection, platform_model.name, is_collecting=False)
        cases = _cases(scale, device.kind, options.seed, Path(folder))
        for case, rows in run_tasks((Task(case, platform_model.name, subsets) for case in cases), number, deadline):
            statuses.update(row.status for row in rows)
            for row in (row for row in rows if row.status in ("different", "failed")):
                print(f"{row.status}: {case.name} {case.launch} [{row.variant}] {row.detail[:200]}", flush=True)
            if timed := [row for row in rows if row.naive_us]:
                kernel = case.analysis().reading.kernel
                planner = planner_for(kernel, platform_model.platform)
                plans = (planner.plan(row.variant.split("+")) for row in timed)
                pairs = [
                    Pair(plan.stage, plan.recipe, plan.summary(), Timing(*row[-len(Timing._fields) :]))
                    for plan, row in zip(plans, timed, strict=True)
                ]
                recorder.add(kernel, MAIN_RUN, pairs, [])
    print(", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    return 0


def subsets(analysis: Analysis, platform_model: PlatformModel) -> list[Variant]:
    """The largest plan and a few others, so that the choice owes nothing to today's model."""
    weighed = analyse(analysis, platform_model).variants
    if not weighed or not weighed.best or weighed.best.naive_us > _LONGEST_US[platform_model.platform.device.kind]:
        return []
    *others, largest = weighed.options
    variants = []
    for stage in (largest, *Random(str(analysis.launch)).sample(others, min(len(others), _OTHER_SUBSETS))):
        with suppress(AristotleError):
            rewritten = rewrite(analysis, platform_model, stage)
            recordable(analysis, rewritten.plan, platform_model)
            variants.append(Variant(stage_name(stage), rewritten.text))
    return variants


def _cases(scale: Scale, kind: str, seed: int, folder: Path) -> Iterator[Case]:
    random = Random(seed)
    development = [case for case in suite_cases(kind) if case.set == "development"]
    for number, description in enumerate(spread(scale, seed)):
        with suppress(AristotleError):
            yield _as_application(description, random, folder / f"{number}.cl")
        if sparse := thin(scale, random):
            with suppress(AristotleError):
                yield _as_application(sparse, random, folder / f"{number}_thin.cl")
        if number % 2:
            with suppress(AristotleError):
                yield _relaunched(random.choice(development), random)


def _as_application(description: dict, random: Random, path: Path) -> Case:
    description["guard"] = description.get("guard") or bounds_check(len(description["group"]))
    description["runtime_args"] = random.random() < 0.9 and list(RUNTIME_SIZES)
    description["may_alias"] = random.random() < 0.7
    kernel = read_description(description).kernel
    text = preamble([kernel]) + kernel_source(kernel, NAIVE, "naive")
    path.write_text(re.sub(r" *#pragma unroll\n(?! *for \(int op)", "", text), encoding="utf-8")
    launch = Launch(kernel.launch_grid, kernel.group, {arg: kernel.sizes[arg] for arg in kernel.runtime_args})
    return Case(f"spread {path.stem}", "", "development", path, "naive", "", launch)


def _relaunched(case: Case, random: Random) -> Case:
    """Other sizes and another group. Sizes that were equal stay equal."""
    groups = GROUPS[len(case.launch.group)]
    (group,) = random.choices(list(groups), list(groups.values()))
    unit, shared = random.choice((0, 0, 32, 8, 1)), random.uniform(-1.3, 0.3)

    def resized(value: int) -> int:
        if value < _LEAST_SIDE:
            return max(min(value, 3), round(value * random.choice((0.5, 1, 1, 1.5))))
        side = value * 2 ** (shared + random.uniform(-0.4, 0.4))
        return round(side / unit) * unit if unit else 2 ** round(log2(side))

    sizes = {value: resized(value) for value in sorted(set(case.launch.args.values()))}
    args = {name: sizes[value] for name, value in case.launch.args.items()}
    needed = case._replace(launch=Launch(None, group, args)).analysis().facts.grid
    grid = tuple(-(-items // side) * side for items, side in zip(needed, group, strict=False))
    if prod(grid) > 4 * prod(case.launch.grid):
        raise AristotleError("the grid does not follow from the sizes")
    return case._replace(launch=Launch(grid, group, args))
