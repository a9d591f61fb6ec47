"""Timing tuned variants of generated kernels, from which a platform's model of variants learns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random

import numpy as np

from aristotle.costmodel.variants.model import VariantModel
from aristotle.costmodel.variants.outline import outline_of
from aristotle.costmodel.variants.ranking import estimated
from aristotle.costmodel.variants.stored import timed_tuning
from aristotle.device.measure.devices import find_devices
from aristotle.device.measure.pool import largest_array_bytes
from aristotle.device.variants.kernels import FAMILIES, generated_kernel
from aristotle.device.variants.timing import TimedBatch, VariantBatch, has_cuda, timed_batches, tuned_programs
from aristotle.device.verify.preparing import make_job
from aristotle.errors import AristotleError
from aristotle.ir.tuning import Tuning
from aristotle.store.records import MAIN_RUN, Failure, Platform
from aristotle.store.writing import Recorder

_VARIANTS_PER_KERNEL = 10
_ARBITRARY_SHARE = 0.2
_NOISE = 0.12  # in a time's logarithm; about the model's error


@dataclass(frozen=True)
class GeneratedVariants:
    family: str
    seed: int
    has_cuda: bool
    platform: Platform
    model: VariantModel

    def __call__(self) -> VariantBatch:
        generated = generated_kernel(self.family, self.seed, self.has_cuda)
        analysis, device = generated.analysis(), self.platform.device
        job, kernel = make_job(analysis), analysis.reading.kernel
        if kernel is None or any(buffer.bytes > 2 * largest_array_bytes(device) for buffer in job.buffers):
            raise AristotleError(f"{self.family} does not fit {device.name}")
        estimates = estimated(outline_of(kernel), generated.language, self.platform, self.model)
        chosen = _worth_timing(estimates.tunings, estimates.us, Random(generated.text))
        programs = islice(tuned_programs(analysis, job.original, chosen, device.local_bytes), _VARIANTS_PER_KERNEL)
        return VariantBatch(job, dict(programs), (kernel, generated.language))


def _worth_timing(tunings: list[Tuning], us: np.ndarray, random: Random) -> Iterator[Tuning]:
    """Mostly those that might be the fastest of their kind, since only those are ever advised."""
    kinds: dict[tuple[bool, bool], list[Tuning]] = {}
    noisy = np.log(us) + [random.gauss(0, _NOISE) for _ in tunings]
    for place in np.argsort(-noisy).tolist():
        kinds.setdefault(tunings[place].kind, []).append(tunings[place])
    while waiting := [kind for kind in kinds.values() if kind]:
        for kind in random.sample(waiting, len(waiting)):
            yield kind.pop(random.randrange(len(kind)) if random.random() < _ARBITRARY_SHARE else -1)


def collect_variants(
    recorder: Recorder, platform: Platform, model: VariantModel, device_number: int, deadline: float, seed: int
) -> Iterator[int]:
    """Yields the number of times that each kernel adds. The families take turns, so any first part is balanced."""
    is_cuda = has_cuda(find_devices()[device_number])
    seeds = range(seed * 1000, (seed + 1) * 1000)
    makers = (GeneratedVariants(family, each, is_cuda, platform, model) for each in seeds for family in FAMILIES)
    for batch in timed_batches(makers, device_number, deadline, platform.rates):
        yield record(recorder, batch, batch.task.family) if batch.times else 0


def record(recorder: Recorder, batch: TimedBatch, family: str) -> int:
    (kernel, language), (given, *times) = batch.about, batch.times
    if not given.is_right:
        return 0
    timed = [
        timed_tuning(time.label, language, family, given.us, time.us, time.registers, time.spilled_bytes)
        for time in times
        if time.is_right and isinstance(time.label, Tuning)
    ]
    wrong = [Failure("mismatch", f"{time.label} changes the output") for time in times if time.status == "wrong"]
    recorder.add(kernel, MAIN_RUN, timed, wrong)
    return len(timed)
