"""Timing source kernels against what `rewrite` writes for them, from which a model learns what real code costs."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from random import Random
from typing import Protocol

from aristotle.codegen.drafts import staging_draft
from aristotle.device.measure.choosing import Address
from aristotle.device.measure.scale import Scale, fits
from aristotle.device.measure.trial import staging_plans
from aristotle.device.variants.kernels import FAMILIES, IRREGULAR_FAMILIES, generated_kernel
from aristotle.device.variants.kernels.writing import GeneratedKernel
from aristotle.device.variants.timing import GRACE_SECONDS, TimedBatch, VariantBatch, drafted, timed_batches
from aristotle.device.verify.job import Program
from aristotle.device.verify.preparing import make_job
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.identity import kernel_key
from aristotle.ir.tree import Language
from aristotle.store.records import MAIN_RUN, Failure, Pair, Platform
from aristotle.store.writing import Recorder
from aristotle.transform.plan.interior import as_rewritten
from aristotle.transform.plan.plan import Plan
from aristotle.transform.refusals import RefusalError

_PLANS = 3
_LEEWAY = 2  # over the device's usual work for one kernel
# Compiled kernels of this family vary the most, so it has several turns in each round.
_ROUND = (*IRREGULAR_FAMILIES, *["unrolled_outputs"] * 3)
_TUNED_PER_ROUND = 6


class SourceKernel(Protocol):
    def analysis(self) -> Analysis: ...


@dataclass(frozen=True)
class Rewrites:
    source: SourceKernel
    platform: Platform
    scale: Scale
    done: frozenset[str] = field(default=frozenset(), repr=False)

    def __call__(self) -> VariantBatch | None:
        """None for a kernel that is done or too long, or of which a model would learn something false."""
        analysis, (_, device, _, recipe) = self.source.analysis(), self.platform
        kernel = analysis.reading.kernel
        if kernel is None or analysis.reading.unfollowed or analysis.unstaged.sources:
            return None
        if (key := kernel_key(kernel)) in self.done or not fits(kernel, self.scale, _LEEWAY * self.scale.work):
            return None
        job, plans, programs = make_job(analysis), dict[tuple[str, ...], Plan](), dict[tuple[str, ...], Program]()
        for plan in staging_plans(kernel, recipe, device.local_bytes, Random(key)):
            # They are not proved, since their outputs are compared on the device.
            with suppress(RefusalError):
                programs[plan.stage] = drafted(job.original, staging_draft(analysis, plan, device.local_bytes))
                plans[plan.stage] = as_rewritten(kernel, plan)
            if len(plans) == _PLANS:
                break
        return VariantBatch(job, programs, (kernel, plans), is_paired=True) if plans else None


def generated_sources(languages: tuple[Language, ...], scale: Scale, seed: int) -> Iterator[GeneratedKernel]:
    """Endless. The families take turns, so any first part is balanced."""
    tuned = cycle(FAMILIES)
    for turn in count():
        for number, family in enumerate((*_ROUND, *islice(tuned, _TUNED_PER_ROUND))):
            # An odd step, so that a family's languages alternate.
            yield generated_kernel(family, seed * 10**6 + 101 * turn + number, languages, scale.work)


def collect_rewrites(
    recorder: Recorder,
    platform: Platform,
    scale: Scale,
    sources: Iterable[SourceKernel],
    address: Address,
    deadline: float,
) -> Generator[tuple[int, list[Failure]], None, None]:
    """Yields each new kernel's number of pairs, and its failures."""
    done = frozenset(key for key, run in recorder.done() if run == MAIN_RUN)
    makers = (Rewrites(source, platform, scale, done) for source in sources)
    for batch in timed_batches(makers, address, deadline, platform.rates, GRACE_SECONDS):
        if batch.times:
            pairs, failures = _outcome(batch)
            recorder.add(batch.about[0], MAIN_RUN, pairs, failures, replaces=True)
            yield len(pairs), failures
        elif batch.failure:
            batch.record_failure(recorder)
            yield 0, [batch.failure]


def _outcome(batch: TimedBatch) -> tuple[list[Pair], list[Failure]]:
    (_, plans), (given, *times) = batch.about, batch.times
    if not given.is_right:
        return [], [given.failure("two runs of the kernel differ")]
    pairs, failures = [], []
    for time in times:
        plan = plans[time.label]
        if time.is_right and time.paired:
            pairs.append(Pair(plan.stage, plan.recipe, plan.summary(), time.paired))
        else:
            failures.append(
                time.failure(f"staging {', '.join(plan.stage)} changes the output")._replace(stage=plan.stage)
            )
    return pairs, failures
