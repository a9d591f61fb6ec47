"""The platform that a device is, and adding a kernel's measured times to it."""

from collections.abc import Mapping, Sequence

from aristotle.advisor.prediction.platforms import PlatformModel, collected, shipped
from aristotle.advisor.prediction.predictor import planner_for
from aristotle.advisor.prediction.probe_figures import hardware
from aristotle.costmodel.current import keeping_model
from aristotle.costmodel.variants.stored import timed_tuning
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.kernel import Kernel
from aristotle.ir.tuning import Tuning
from aristotle.store.connection import connect
from aristotle.store.records import CUDA_RUNTIME, MAIN_RUN, Device, Pair, TimedVariant, Timing
from aristotle.store.writing import Recorder
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.view import UnstageableError

_OWN_FAMILY = "measured by tune"


def platform_of(device: Device) -> PlatformModel | None:
    """The one collected with this very driver, or else any of the same hardware."""
    same = [stored for stored in (*collected(), *shipped()) if hardware(stored.platform.device) == hardware(device)]
    return next((stored for stored in same if is_collected(stored, device)), same[0] if same else None)


def is_collected(platform_model: PlatformModel, device: Device) -> bool:
    """OpenCL and CUDA name one driver in different ways, so between them only the hardware can be compared."""
    stored = platform_model.platform.device
    is_other_api = (stored.runtime == CUDA_RUNTIME) != (device.runtime == CUDA_RUNTIME)
    is_same_driver = is_other_api or (stored.driver, stored.runtime) == (device.driver, device.runtime)
    return not platform_model.place.is_shipped and hardware(stored) == hardware(device) and is_same_driver


def recordable(analysis: Analysis, plan: Plan, platform_model: PlatformModel) -> Kernel:
    """The description that the pair belongs to. Raises AristotleError if a model would learn something false."""
    kernel = analysis.reading.kernel
    if not plan.stage:
        raise AristotleError("cannot record a gathering, whose model learns from `probe`; leave out --record")
    if kernel is None or analysis.reading.unfollowed:
        raise AristotleError("cannot record a kernel with accesses that cannot be analysed; leave out --record")
    if analysis.unstaged.sources:
        raise AristotleError("cannot record a kernel that has staging of its own; leave out --record")
    try:
        modelled = planner_for(kernel, platform_model.platform).plan(plan.stage)
        is_modelled = modelled._replace(is_interior=plan.is_interior).summary() == plan.summary()
    except (UnstageableError, KeyError):
        is_modelled = False
    if not is_modelled:
        raise AristotleError("cannot record a rewrite whose tiles are not those that are modelled; leave out --record")
    return kernel


def record(kernel: Kernel, plan: Plan, timing: Timing, platform_model: PlatformModel) -> None:
    _add(kernel, [Pair(plan.stage, platform_model.platform.recipe, plan.summary(), timing)], platform_model)


def record_tunings(analysis: Analysis, timings: Mapping[Tuning, Timing], platform_model: PlatformModel) -> None:
    """Unless the description leaves out something on which the times depend."""
    reading, language = analysis.reading, analysis.unit.language
    if reading.kernel and not (reading.unfollowed or reading.is_ranged):
        timed = [timed_tuning(each, language, _OWN_FAMILY, at.naive_us, at.staged_us) for each, at in timings.items()]
        _add(reading.kernel, timed, platform_model)


def _add(kernel: Kernel, timed: Sequence[Pair | TimedVariant], platform_model: PlatformModel) -> None:
    with keeping_model(platform_model.place), connect(platform_model.place.database, create=True) as connection:
        Recorder(connection, platform_model.name, is_collecting=False).add(kernel, MAIN_RUN, timed, [], replaces=True)
