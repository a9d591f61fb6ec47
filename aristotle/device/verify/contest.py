"""Tasks for a `DeviceProcess` that set many variants against one original, whose buffers are made once."""

from aristotle.device.verify.backend import Backend
from aristotle.device.verify.child import RUNS_TO_TIME, Announce, compared
from aristotle.device.verify.job import Program, VerifyJob
from aristotle.device.verify.runner import Runner
from aristotle.errors import AristotleError
from aristotle.store.records import Timing

_RUNNERS: dict[Backend, Runner] = {}


def open_contest(backend: Backend, announce: Announce, job: VerifyJob) -> None:
    _RUNNERS.clear()
    runner = _RUNNERS[backend] = Runner(job, backend)
    announce("building the original", 0)
    runner.launcher(job.original)
    announce("running the original", 1)
    runner.run(job.original)


def timed_if_same(backend: Backend, announce: Announce, variant: Program) -> Timing | str:
    """Or why it is out of the contest."""
    runner = _RUNNERS[backend]
    announce("building a variant", 0)
    try:
        runner.launcher(variant)
    except AristotleError as error:
        return f"the device rejects it ({str(error).splitlines()[0]})"
    comparison = compared(runner, announce, variant, "a variant")
    if comparison.status == "unrepeatable":
        raise AristotleError(
            f"two runs of the original differ, so no variant can be checked: {comparison.differences[0]}"
        )
    if not comparison.is_same:
        return f"its output is different ({comparison.differences[0]})"
    announce("timing both", RUNS_TO_TIME)
    return runner.time(variant)
