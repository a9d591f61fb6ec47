"""A process that has the device, so that a kernel which crashes or hangs takes nothing else with it."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from aristotle.children import Child, ChildEnded, Overrun
from aristotle.device.measure.busy import WaitNotifier
from aristotle.device.measure.lock import device_lock
from aristotle.device.measure.watch import DriftMonitor
from aristotle.device.verify.backend import Backend
from aristotle.device.verify.job import Program, VerifyJob
from aristotle.device.verify.runner import Comparison, Runner, open_backend
from aristotle.errors import AristotleError
from aristotle.ir.tree import Language
from aristotle.store.records import Device, Rates, Timing
from aristotle.supervised import ParentPipe

# Opening a device and building have caps of their own, since a short one for the kernels would not fit them.
_LEAST_BUILD_SECONDS = 120.0
_RUNS_TO_COMPARE = 4
RUNS_TO_TIME = 10

# How a task says what it does next, and how many runs of a kernel that takes at most.
Announce = Callable[[str, int], None]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class VerifyResult(NamedTuple):
    comparison: Comparison
    timing: Timing | None  # only of two that are the same
    is_telling: bool


class _Activity(NamedTuple):
    doing: str
    runs: int  # of a kernel, at most


class DeviceProcess(AbstractContextManager["DeviceProcess"]):
    """`seconds` is the cap for one run of a kernel. `command` holds the device's lock from its first use on."""

    def __init__(self, language: Language, device: str | None, seconds: float, command: str = "verify") -> None:
        self._child = Child(f"{__name__}:_serve", language, device)
        self._seconds, self._command, self._held = seconds, command, ExitStack()
        self._device: Device | None = None

    def __exit__(self, *_: object) -> None:
        self._child.stop()
        self._held.close()

    @property
    def device(self) -> Device:
        if not self._device:
            device, slot = self._answer(_Activity("opening the device", 0))
            self._held.enter_context(device_lock(slot, device.name, self._command))
            self._device = device
        assert self._device
        return self._device

    def ask(
        self,
        task: Callable[Concatenate[Backend, Announce, _Arguments], _Result],
        *arguments: _Arguments.args,
        **named: _Arguments.kwargs,
    ) -> _Result:
        """Runs a function of a module there. After an error, the process has ended."""
        assert self.device
        self._child.send((task, arguments, named))
        result: _Result = self._answer(_Activity("making the inputs", 0))
        return result

    def _answer(self, step: _Activity) -> Any:
        while True:
            cap = self._seconds * step.runs or max(self._seconds, _LEAST_BUILD_SECONDS)
            try:
                message = self._child.receive(cap)
            except Overrun:
                mend = "it may never end; if it is only slow, raise --timeout, or give smaller --arg and --grid"
                raise AristotleError(f"stopped after {cap:g} s of {step.doing}: {mend}") from None
            except ChildEnded as end:
                mend = "; check that the kernel stays within its arrays at these sizes" if step.runs else ""
                raise AristotleError(f"the device's process {end} while {step.doing}{mend}") from None
            except AristotleError as error:
                raise (AristotleError(f"{step.doing}: {error}") if self._device else error) from None
            if not isinstance(message, _Activity):
                return message
            step = message


def _serve(language: Language, device: str | None, pipe: ParentPipe) -> None:
    # NVIDIA's driver does not say what a program from its cache uses.
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    try:
        backend = open_backend(language, device)
        pipe.send((backend.device, backend.slot))
        while True:
            task, arguments, named = pipe.receive()
            pipe.send(task(backend, lambda doing, runs: pipe.send(_Activity(doing, runs)), *arguments, **named))
    except MemoryError:
        raise AristotleError("this machine is out of memory; give smaller sizes with --arg and --grid") from None


def verify_variant(
    backend: Backend,
    announce: Announce,
    job: VerifyJob,
    variant: Program,
    label: str,
    tolerance: float = 0,
    stored: Rates | None = None,
) -> VerifyResult:
    """`label` names the variant in messages. Given its platform's `stored` rates, it times only a quiet device."""
    runner = Runner(job, backend)
    announce("building the original", 0)
    runner.launcher(job.original)
    announce("running the original", 1)
    is_telling = runner.is_telling
    comparison = compared(runner, announce, variant, label, tolerance)
    if not comparison.is_same:
        return VerifyResult(comparison, None, is_telling)

    def timed() -> Timing:
        announce("timing both", RUNS_TO_TIME)
        timing = runner.time(variant)
        announce("timing a reference kernel", 0)
        return timing

    if not stored:
        return VerifyResult(comparison, timed(), is_telling)
    notice = WaitNotifier()

    def on_wait(cause: str) -> None:
        announce("waiting for the device", 0)
        notice(cause)

    announce("timing a reference kernel", 0)
    watch = DriftMonitor(backend.device, backend.reference(), stored, on_wait)
    return VerifyResult(comparison, watch.measured([timed], watch.is_even)[0], is_telling)


def compared(runner: Runner, announce: Announce, variant: Program, label: str, tolerance: float = 0) -> Comparison:
    announce(f"building {label}", 0)
    runner.launcher(variant)
    announce(f"running {label}", 1)
    return runner.compare(
        variant, tolerance, lambda: announce("running both again, to explain a difference", _RUNS_TO_COMPARE)
    )
