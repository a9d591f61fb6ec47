"""One kernel on its way through planning, checking and timing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import combinations, islice
from random import Random
from typing import Any, NamedTuple

from aristotle.codegen.generate.opencl import kernel_source
from aristotle.codegen.generate.reference import expected_outputs
from aristotle.device.measure.bench import Bench
from aristotle.device.measure.queues import Function
from aristotle.device.measure.timing import BRIEF_CPU_PRECISION, GPU_PRECISION, time_pair
from aristotle.ir.description import read_description
from aristotle.ir.identity import kernel_key
from aristotle.ir.kernel import Kernel
from aristotle.store.records import MAIN_RUN, Failure, Pair
from aristotle.transform.plan.plan import NAIVE, Plan, Planner
from aristotle.transform.plan.recipe import Recipe
from aristotle.transform.plan.view import UnstageableError


class PairJob(NamedTuple):
    description: dict[str, Any]
    recipes: tuple[Recipe, ...]
    subsets: int = 1  # of the arrays to stage: first all of them, then a seeded choice
    run: int = MAIN_RUN


class PairResults(NamedTuple):
    job: PairJob
    pairs: tuple[Pair, ...]
    failures: tuple[Failure, ...]


def staging_plans(kernel: Kernel, recipe: Recipe, local_limit_bytes: int, random: Random) -> Iterator[Plan]:
    """For all of its arrays, and then for fewer, in an order that owes nothing to a model."""
    planner = Planner(kernel, recipe, local_limit_bytes)
    arrays = planner.candidates()
    fewer = [subset for size in range(1, len(arrays)) for subset in combinations(arrays, size)]
    random.shuffle(fewer)
    for stage in [tuple(arrays), *fewer] if arrays else []:
        with suppress(UnstageableError):
            yield planner.plan(stage)


def plans_for(kernel: Kernel, job: PairJob, local_limit_bytes: int, seed: int) -> list[Plan]:
    each = (staging_plans(kernel, recipe, local_limit_bytes, Random(seed)) for recipe in job.recipes)
    return [plan for plans in each for plan in islice(plans, job.subsets)]


class PairTrial:
    def __init__(self, job: PairJob, bench: Bench, prefix: str) -> None:
        self.job = job
        self.bench = bench
        self.kernel = read_description(job.description).kernel
        seed = int(kernel_key(self.kernel), 16)
        plans = plans_for(self.kernel, job, bench.device.local_bytes, seed)
        self.naive_name = f"{prefix}_naive"
        self.plans = {f"{prefix}_staged{number}": plan for number, plan in enumerate(plans)}
        self.expected = expected_outputs(self.kernel, seed) if plans else []
        self.functions: Mapping[str, Function] = {}
        self.failures: list[Failure] = []

    def source(self) -> str:
        variants = {self.naive_name: NAIVE, **self.plans} if self.plans else {}
        is_cuda = self.bench.queue.is_cuda
        return "\n".join(kernel_source(self.kernel, plan, name, is_cuda) for name, plan in variants.items())

    def fail(self, failure: Failure) -> None:
        self.failures.append(failure)
        self.plans = {name: plan for name, plan in self.plans.items() if failure.stage not in ((), plan.stage)}

    def check(self) -> None:
        """Drops each plan whose outputs differ from the naive kernel's, and all if those differ from NumPy's."""
        self._drop_unlaunchable()
        if not self.plans:
            return
        bench, kernel = self.bench, self.kernel
        naive = bench.arguments(kernel, "naive")
        bench.launcher(self.functions[self.naive_name], kernel, naive)()
        for expected in self.expected:
            if wrong := bench.mismatches(kernel, naive, expected):
                self.fail(Failure("reference", f"{wrong} sampled elements of {expected.array.name} are wrong"))
        for name, plan in self.plans.items():
            staged = bench.arguments(kernel, "staged")
            bench.launcher(self.functions[name], kernel, staged)()
            if arrays := bench.differing(kernel, naive, staged):
                self.fail(Failure("mismatch", f"the two kernels differ in {', '.join(arrays)}", plan.stage))

    def time(self, name: str, hold: Callable[[], object] | None = None) -> Pair:
        """The plan of this name against the naive kernel."""
        bench, kernel, plan = self.bench, self.kernel, self.plans[name]
        precision = GPU_PRECISION if bench.device.kind == "gpu" else BRIEF_CPU_PRECISION
        arguments = bench.arguments(kernel, "naive")
        naive, staged = (bench.launcher(self.functions[each], kernel, arguments) for each in (self.naive_name, name))
        return Pair(plan.stage, plan.recipe, plan.summary(), time_pair(naive, staged, precision, hold))

    def _drop_unlaunchable(self) -> None:
        """A kernel's own limit is known only once it is built, and barriers or registers can lower it."""
        for name, plan in {self.naive_name: NAIVE, **self.plans}.items():
            is_wanted = name in self.plans or (plan is NAIVE and self.plans)
            if is_wanted and (problem := self.bench.queue.limits(self.functions[name]).problem(self.kernel.group)):
                self.fail(Failure("launch", problem, plan.stage))
