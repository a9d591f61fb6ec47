"""One collection: probe the device, choose its recipe, and measure pairs until the budget is spent."""

from collections.abc import Iterable, Iterator
from itertools import islice
from sqlite3 import Connection
from time import monotonic
from typing import Any, NamedTuple, NoReturn

from tqdm import tqdm

from aristotle.collect.scale import Scale, scale_for
from aristotle.collect.schedule import jobs
from aristotle.collect.tuning import FILL_RECIPES, best_recipe, chunk_recipes, tuning_kernels
from aristotle.database.connection import connect
from aristotle.database.places import shipped_databases, user_database
from aristotle.database.records import CHUNK_RUN, FILL_RUN, Rates
from aristotle.database.writing import Recorder, add_platform, find_platform
from aristotle.kernel.description import read_description
from aristotle.kernel.identity import kernel_key
from aristotle.measure.devices import Found, find_devices
from aristotle.measure.pool import Pool
from aristotle.measure.probes import measure_rates
from aristotle.measure.trial import Job
from aristotle.plan.recipe import Recipe

# A GPU's compiler is quickest on many kernels at once; a CPU's takes as long for each either way.
_BATCHES = {"gpu": 8, "cpu": 3, "other": 3}


class Effort(NamedTuple):
    seconds: float
    kernels: int | None  # the length of the schedule; None goes on until the time is spent


FULL = Effort(300, 13000)
QUICK = Effort(130, 1500)


def collect(device_number: int, effort: Effort, seed: int) -> str:
    """Returns the platform's name."""
    deadline = monotonic() + effort.seconds
    found = find_devices()[device_number]
    user_database().parent.mkdir(parents=True, exist_ok=True)
    bar_format = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with (
        connect(user_database(), create=True) as connection,
        tqdm(desc="probing", total=100, bar_format=bar_format, mininterval=1, miniters=0) as bar,
    ):
        name, rates = _platform(connection, found)
        with Pool(device_number, found.device) as pool:
            collection = _Collection(Recorder(connection, name), pool, bar, effort, deadline)
            scale = scale_for(found.device, rates)
            bar.set_description_str("tuning")
            recipe = collection.recipe(scale)
            bar.set_description_str("measuring")
            scheduled = islice(jobs(scale, recipe, seed), effort.kernels)
            collection.measure(scheduled, _BATCHES[found.device.kind], deadline)
        bar.update(100 - bar.n)
    return name


def _platform(connection: Connection, found: Found) -> tuple[str, Rates]:
    while not (known := find_platform(connection, found.device)):
        add_platform(connection, found.device, measure_rates(found), [path.stem for path in shipped_databases()])
    return known


class _Collection:
    def __init__(self, recorder: Recorder, pool: Pool, bar: "tqdm[NoReturn]", effort: Effort, deadline: float) -> None:
        self.recorder = recorder
        self.pool = pool
        self.bar = bar
        self.effort = effort
        self.deadline = deadline
        self.done = recorder.done()
        self.tally: dict[str, Any] = {"pairs": 0, "failed": 0}
        self.kernels_seen = 0

    def recipe(self, scale: Scale) -> Recipe:
        if recipe := self.recorder.recipe():
            return recipe
        recipe = self._contest(scale, FILL_RECIPES, FILL_RUN)
        recipe = self._contest(scale, chunk_recipes(recipe), CHUNK_RUN)
        self.recorder.set_recipe(recipe)
        return recipe

    def _contest(self, scale: Scale, recipes: tuple[Recipe, ...], run: int) -> Recipe:
        # No deadline: every later pair depends on this choice.
        kernels = tuning_kernels(scale, long_loops_only=run == CHUNK_RUN)
        self.measure((Job(description, recipes, run=run) for description in kernels), 1, float("inf"))
        return best_recipe(recipes, self.recorder.speedups(run))

    def measure(self, scheduled: Iterable[Job], batch: int, deadline: float) -> None:
        for job, pairs, failures in self.pool.run(self._new(scheduled), batch, deadline):
            self.recorder.add(read_description(job.description).kernel, job.run, pairs, failures)
            self.kernels_seen += 1
            self.tally["pairs"] += len(pairs)
            self.tally["failed"] += len(failures)
            by_time = 1 - (self.deadline - monotonic()) / self.effort.seconds
            by_count = self.kernels_seen / self.effort.kernels if self.effort.kernels else 0
            self.bar.set_postfix(self.tally, refresh=False)
            self.bar.update(min(99, int(100 * max(by_time, by_count))) - self.bar.n)

    def _new(self, scheduled: Iterable[Job]) -> Iterator[Job]:
        for job in scheduled:
            identity = (kernel_key(read_description(job.description).kernel), job.run)
            if identity in self.done:
                self.kernels_seen += 1
            else:
                self.done.add(identity)
                yield job
