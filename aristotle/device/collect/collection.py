"""One collection: probe the device, choose its recipe, and measure pairs and variants until the budget is spent."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing
from functools import cached_property
from itertools import islice
from math import inf
from sqlite3 import Connection
from time import monotonic
from typing import NamedTuple

from tqdm import tqdm

from aristotle.costmodel.variants.model import VariantModel
from aristotle.device.collect.schedule import jobs
from aristotle.device.collect.tuning import FILL_RECIPES, best_recipe, chunk_recipes, tuning_kernels
from aristotle.device.measure.busy import WaitNotifier, shipped_rates
from aristotle.device.measure.choosing import Address, device_at, lock_slot, open_queue
from aristotle.device.measure.groups import GroupLimits
from aristotle.device.measure.lock import device_lock
from aristotle.device.measure.pool import Pool
from aristotle.device.measure.probes import measure_rates
from aristotle.device.measure.scale import Scale, scale_for
from aristotle.device.measure.trial import PairJob, PairResults
from aristotle.errors import InputError
from aristotle.frontend.syntax.parser import parse
from aristotle.ir.description import read_description
from aristotle.ir.identity import kernel_key
from aristotle.ir.tree import Input
from aristotle.store.connection import connect
from aristotle.store.places import shipped_databases, user_database
from aristotle.store.records import CHUNK_RUN, FILL_RUN, Device, Platform, Rates
from aristotle.store.writing import Recorder, add_platform, find_platform
from aristotle.transform.plan.recipe import Recipe

# A GPU's compiler is quickest on many kernels at once. On a CPU all workers wait for the slowest batch, and long ones
# differ less.
_BATCH = 8
_VARIANTS_SHARE, _SOURCES_SHARE = 1 / 3, 1 / 6  # of the time
_BAR_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"


class Budget(NamedTuple):
    seconds: float
    kernels: int | None  # the length of the schedule; None goes on until the time is spent
    tuned_kernels: int | None = None  # the same for the kernels whose variants are timed
    source_kernels: int | None = 0  # and for those that are timed as `rewrite` writes them


FULL = Budget(300, 13000, 600, 1000)
QUICK = Budget(130, 1500, 80)
CALIBRATION = Budget(60, 1500, 0)  # for a GPU whose model starts from a shipped one


class Round(NamedTuple):
    """Its jobs can be measured in any order, but all come back before the next round is drawn."""

    jobs: Iterator[PairJob]
    batch: int
    deadline: float  # of `time.monotonic`; no job starts after it


def collect(address: Address, effort: Budget, seed: int, variant_model: VariantModel | None = None) -> str:
    """Returns the platform's name. Tuned variants are timed only with a model, which chooses them."""
    found = device_at(address)
    with (
        device_lock(lock_slot(found), found.device.name, "collect"),
        connect(user_database(), create=True) as connection,
    ):
        can_parse = (variant_model is not None or effort.source_kernels != 0) and _can_parse()
        wanted = _variants_wanted(connection, found.device, effort) if variant_model and can_parse else 0
        for_variants = effort.seconds * _VARIANTS_SHARE * bool(wanted)
        for_sources = effort.seconds * _SOURCES_SHARE * (can_parse and effort.source_kernels != 0)
        deadline, limits = monotonic() + effort.seconds, open_queue(found).limits()
        for_pairs = effort._replace(seconds=effort.seconds - for_variants - for_sources)
        with Collection(connection, found.device, limits, for_pairs) as collection:
            if not collection.is_probed:
                collection.add(measure_rates(found, shipped_rates(found.device), WaitNotifier()))
            with Pool(address, found.device, expected=collection.rates) as pool:
                for round_ in collection.rounds(seed):
                    for outcome in pool.run(*round_):
                        collection.record(outcome)
        if for_sources and monotonic() < deadline - for_variants:
            _time_sources(collection, address, effort.source_kernels, seed, deadline - for_variants)
        if variant_model and wanted and monotonic() < deadline:
            from aristotle.device.variants.collecting import collect_variants  # which loads libclang

            counts = collect_variants(collection.recorder, collection.platform, variant_model, address, deadline, seed)
            with closing(counts):
                _follow(counts, "variants", wanted, deadline)
    return collection.name


def _can_parse() -> bool:
    try:
        parse(Input("", "opencl"))
    except InputError as error:
        print(f"Rewrites and tuned variants are skipped, since they must be parsed: {error.problem}.", file=sys.stderr)
        return False
    return True


def _time_sources(collection: "Collection", address: Address, kernels: int | None, seed: int, deadline: float) -> None:
    from aristotle.device.variants.rewrites import collect_rewrites, generated_sources  # which loads libclang
    from aristotle.device.variants.timing import languages_of

    scale = collection.scale
    sources = islice(generated_sources(languages_of(device_at(address)), scale, seed), kernels)
    with closing(collect_rewrites(collection.recorder, collection.platform, scale, sources, address, deadline)) as each:
        _follow((pairs for pairs, _ in each), "rewrites", kernels or inf, deadline)


def _variants_wanted(connection: Connection, device: Device, effort: Budget) -> float:
    """The number of kernels whose variants are yet to be timed."""
    from aristotle.device.variants.collecting import tuned_kernels  # not at the top, since it loads libclang

    if effort.tuned_kernels is None:
        return inf
    stored = find_platform(connection, device)
    done = tuned_kernels(Recorder(connection, stored[0], is_collecting=False)) if stored else ()
    return max(0, effort.tuned_kernels - len(done))


def _follow(counts: Iterable[int], noun: str, wanted: float, deadline: float) -> None:
    """Until so many kernels have given some."""
    start, tally = monotonic(), {"kernels": 0, noun: 0, "left out": 0}
    with tqdm(desc=f"timing {noun}", total=100, bar_format=_BAR_FORMAT, mininterval=1, miniters=0) as bar:
        for count in counts:
            tally["kernels" if count else "left out"] += 1
            tally[noun] += count
            bar.set_postfix(tally, refresh=False)
            share = max((monotonic() - start) / (deadline - start), tally["kernels"] / wanted)
            bar.update(min(99, int(100 * share)) - bar.n)
            if tally["kernels"] >= wanted:
                break
        bar.update(100 - bar.n)


class Collection(AbstractContextManager["Collection"]):
    """What one platform has yet to measure, and the keeping of what comes back. The budget runs from its making."""

    def __init__(self, connection: Connection, device: Device, limits: GroupLimits, effort: Budget) -> None:
        self.device = device
        self._limits = limits
        self.deadline = monotonic() + effort.seconds
        self._connection = connection
        self._effort = effort
        self._platform = find_platform(connection, device)
        self._tally = {"pairs": 0, "failed": 0}
        self._kernels_seen = 0
        self._bar = tqdm(desc="probing", total=100, bar_format=_BAR_FORMAT, mininterval=1, miniters=0)

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    @property
    def is_probed(self) -> bool:
        return self._platform is not None

    @property
    def name(self) -> str:
        assert self._platform
        return self._platform[0]

    @property
    def rates(self) -> Rates:
        assert self._platform
        return self._platform[1]

    @property
    def platform(self) -> Platform:
        """Once it has a recipe."""
        recipe = self.recorder.recipe()
        assert recipe
        return Platform(self.name, self.device, self.rates, recipe)

    @property
    def scale(self) -> Scale:
        return scale_for(self.device, self.rates, self._limits)

    def add(self, rates: Rates) -> None:
        while not self._platform:
            add_platform(self._connection, self.device, rates, [path.stem for path in shipped_databases()])
            self._platform = find_platform(self._connection, self.device)

    def rounds(self, seed: int) -> Iterator[Round]:
        scale, recorder = self.scale, self.recorder
        done = recorder.done()
        if not recorder.recipe():
            self._bar.set_description_str("tuning")
            yield self._contest(scale, FILL_RECIPES, FILL_RUN, done)
            candidates = chunk_recipes(best_recipe(FILL_RECIPES, recorder.speedups(FILL_RUN)))
            yield self._contest(scale, candidates, CHUNK_RUN, done)
            recorder.set_recipe(best_recipe(candidates, recorder.speedups(CHUNK_RUN)))
        # Read back, since a collection beside this one may have stored its choice first.
        recipe = self.platform.recipe
        self._bar.set_description_str("measuring")
        scheduled = islice(jobs(scale, recipe, seed), self._effort.kernels)
        yield Round(self._new(scheduled, done), _BATCH, self.deadline)
        self._bar.update(100 - self._bar.n)

    def record(self, outcome: PairResults) -> None:
        job, pairs, failures = outcome
        self.recorder.add(read_description(job.description).kernel, job.run, pairs, failures)
        self._kernels_seen += 1
        self._tally["pairs"] += len(pairs)
        self._tally["failed"] += len(failures)
        by_time = 1 - (self.deadline - monotonic()) / self._effort.seconds
        by_count = self._kernels_seen / self._effort.kernels if self._effort.kernels else 0
        self._bar.set_postfix(self._tally, refresh=False)
        self._bar.update(min(99, int(100 * max(by_time, by_count))) - self._bar.n)

    @cached_property
    def recorder(self) -> Recorder:
        return Recorder(self._connection, self.name)

    def _contest(self, scale: Scale, recipes: tuple[Recipe, ...], run: int, done: set[tuple[str, int]]) -> Round:
        kernels = tuning_kernels(scale, long_loops_only=run == CHUNK_RUN)
        contest = (PairJob(description, recipes, run=run) for description in kernels)
        # No deadline: every later pair depends on this choice.
        return Round(self._new(contest, done), 1, float("inf"))

    def _new(self, scheduled: Iterable[PairJob], done: set[tuple[str, int]]) -> Iterator[PairJob]:
        for job in scheduled:
            identity = (kernel_key(read_description(job.description).kernel), job.run)
            if identity in done:
                self._kernels_seen += 1
            else:
                done.add(identity)
                yield job
