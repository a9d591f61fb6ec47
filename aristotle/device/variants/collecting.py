"""Timing tuned variants of generated kernels, from which a platform's model of variants learns."""

from collections.abc import Generator
from dataclasses import dataclass, field
from itertools import islice
from random import Random
from typing import get_args

from aristotle.costmodel.variants.model import VariantModel
from aristotle.costmodel.variants.outline import outline_of
from aristotle.costmodel.variants.ranking import estimated
from aristotle.costmodel.variants.stored import measured_tunings, timed_tuning
from aristotle.device.measure.choosing import Address, device_at
from aristotle.device.measure.pool import largest_array_bytes
from aristotle.device.variants.kernels import FAMILIES, generated_kernel
from aristotle.device.variants.kernels.writing import GeneratedKernel
from aristotle.device.variants.sampling import VARIANTS_PER_KERNEL, worth_timing
from aristotle.device.variants.timing import (
    GRACE_SECONDS,
    TimedBatch,
    VariantBatch,
    languages_of,
    timed_batches,
    tuned_programs,
)
from aristotle.device.verify.preparing import make_job
from aristotle.errors import AristotleError
from aristotle.ir.identity import kernel_key
from aristotle.ir.tree import Language
from aristotle.ir.tuning import Tuning
from aristotle.store.checksums import read_sound
from aristotle.store.reading import stored_kernel
from aristotle.store.records import MAIN_RUN, Failure, Platform
from aristotle.store.writing import Recorder

# The kernels are sized for a large GPU. On a small one, a display's watchdog ends a launch after about 2 s.
_LONGEST_US = 200_000

KernelIdentity = tuple[str, Language]  # its key is that of its description, which is the same in every language


@dataclass(frozen=True)
class GeneratedVariants:
    family: str
    seed: int
    languages: tuple[Language, ...]
    platform: Platform
    model: VariantModel
    done: frozenset[KernelIdentity] = field(default=frozenset(), repr=False)

    @property
    def source(self) -> GeneratedKernel:
        return generated_kernel(self.family, self.seed, self.languages)

    def __call__(self) -> VariantBatch | None:
        """None for a kernel that is done. Only parsing tells that, so it is left to a worker."""
        generated = self.source
        analysis, device = generated.analysis(), self.platform.device
        kernel = analysis.reading.kernel
        if kernel and (kernel_key(kernel), generated.language) in self.done:
            return None
        job = make_job(analysis)
        if kernel is None or any(buffer.bytes > 2 * largest_array_bytes(device) for buffer in job.buffers):
            raise AristotleError(f"{self.family} does not fit {device.name}")
        estimates = estimated(outline_of(kernel), generated.language, self.platform, self.model)
        if estimates.given_us > _LONGEST_US:
            raise AristotleError(f"{self.family} would run too long on {device.name}")
        chosen = worth_timing(estimates.tunings, estimates.us, Random(generated.text))
        programs = islice(tuned_programs(analysis, job.original, chosen, device.local_bytes), VARIANTS_PER_KERNEL)
        return VariantBatch(job, dict(programs), (kernel, generated.language))


def collect_variants(
    recorder: Recorder, platform: Platform, model: VariantModel, address: Address, deadline: float, seed: int
) -> Generator[int, None, None]:
    """Yields the number of times that each new kernel adds. The families take turns, so any first part is balanced."""
    languages = languages_of(device_at(address))
    failures = read_sound(recorder.connection, "failures", recorder.platform_id)
    done = tuned_kernels(recorder) | {(row["key"], language) for row in failures for language in get_args(Language)}
    makers = (
        GeneratedVariants(family, each, languages, platform, model, frozenset(done))
        for each in range(seed * 1000, (seed + 1) * 1000)
        for family in FAMILIES
    )
    for batch in timed_batches(makers, address, deadline, platform.rates, GRACE_SECONDS):
        if batch.times:
            kernel, language = batch.about
            done.add((kernel_key(kernel), language))
            yield record(recorder, batch, batch.task.family)
        elif batch.failure:
            batch.record_failure(recorder)
            yield 0


def tuned_kernels(recorder: Recorder) -> set[KernelIdentity]:
    """Those of which the platform has variants."""
    stored = {(time.description, time.language) for time in measured_tunings(recorder.connection, recorder.platform_id)}
    return {(kernel_key(stored_kernel(description)), language) for description, language in stored}


def record(recorder: Recorder, batch: TimedBatch, family: str) -> int:
    """A kernel that adds no time adds a failure, so that it is not measured again."""
    (kernel, language), (given, *times) = batch.about, batch.times
    if not given.is_right:
        recorder.add(kernel, MAIN_RUN, [], [given.failure("two runs of the kernel differ")])
        return 0
    timed = [
        timed_tuning(time.label, language, family, given.us, time.us, time.registers, time.spilled_bytes)
        for time in times
        if time.is_right and isinstance(time.label, Tuning)
    ]
    failures = [Failure("mismatch", f"{time.label} changes the output") for time in times if time.status == "wrong"]
    if not (timed or failures):
        failures = [Failure("build", "no variant of it could be built")]
    recorder.add(kernel, MAIN_RUN, timed, failures)
    return len(timed)
