"""A process that has the device, so that a kernel which crashes or hangs takes nothing else with it."""

import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self, TypeVar

from aristotle.children import follow_parent
from aristotle.device.measure.busy import WaitNotifier
from aristotle.device.measure.lock import device_lock
from aristotle.device.measure.watch import DriftMonitor
from aristotle.device.verify.backend import Backend
from aristotle.device.verify.job import Program, VerifyJob
from aristotle.device.verify.runner import Comparison, Runner, open_backend
from aristotle.errors import AristotleError
from aristotle.ir.tree import Language
from aristotle.store.records import Device, Rates, Timing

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


class DeviceProcess:
    """`seconds` is the cap for one run of a kernel. `command` holds the device's lock from its first use on."""

    def __init__(self, language: Language, device: str | None, seconds: float, command: str = "verify") -> None:
        # A child forked after OpenCL was used hangs.
        context = get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(language, device, far_end), daemon=True)
        self._process.start()
        far_end.close()
        self._seconds, self._command, self._held = seconds, command, ExitStack()
        self._device: Device | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join(10)
        self._pipe.close()
        self._held.close()

    @property
    def device(self) -> Device:
        if not self._device:
            device, slot = self._answer(_Activity("opening the device", 0))
            self._held.enter_context(device_lock(slot, device.name, self._command))
            self._device = device
        assert self._device
        return self._device

    def check(
        self, job: VerifyJob, variant: Program, label: str, tolerance: float = 0, stored: Rates | None = None
    ) -> VerifyResult:
        """`label` names the variant in messages. Given its platform's `stored` rates, it times only a quiet device."""
        return self.ask(_check, job, variant, label, tolerance, stored)

    def ask(
        self,
        task: Callable[Concatenate[Backend, Announce, _Arguments], _Result],
        *arguments: _Arguments.args,
        **named: _Arguments.kwargs,
    ) -> _Result:
        """Runs a function of a module there. After an error, the process has ended."""
        assert self.device
        # A child that has died shows as an end of file at the next read.
        with suppress(ConnectionError):
            self._pipe.send((task, arguments, named))
        result: _Result = self._answer(_Activity("making the inputs", 0))
        return result

    def _answer(self, step: _Activity) -> Any:
        while True:
            cap = self._seconds * step.runs or max(self._seconds, _LEAST_BUILD_SECONDS)
            if not self._pipe.poll(cap):
                mend = "it may never end; else raise --timeout, or give smaller sizes with --arg and --grid"
                raise AristotleError(f"stopped after {cap:g} s of {step.doing}: {mend}")
            try:
                message = self._pipe.recv()
            except (EOFError, ConnectionError):
                self._process.join(10)
                cause = "; a kernel that reaches outside its arrays does that" * bool(step.runs)
                raise AristotleError(f"the device's process {self._end()} while {step.doing}{cause}") from None
            if isinstance(message, AristotleError):
                raise AristotleError(f"{step.doing}: {message}") if self._device else message
            if not isinstance(message, _Activity):
                return message
            step = message

    def _end(self) -> str:
        status = self._process.exitcode or 0
        return f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended with status {status}"


def _serve(language: Language, device: str | None, pipe: Connection) -> None:
    follow_parent()
    # What a kernel prints must not get into the results.
    os.dup2(2, 1)
    # NVIDIA's driver does not say what a program from its cache uses.
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    try:
        backend = open_backend(language, device)
        pipe.send((backend.device, backend.slot))
        while True:
            task, arguments, named = pipe.recv()
            pipe.send(task(backend, lambda doing, runs: pipe.send(_Activity(doing, runs)), *arguments, **named))
    except AristotleError as error:
        pipe.send(error)
    except MemoryError:
        pipe.send(AristotleError("this machine is out of memory; give smaller sizes with --arg and --grid"))
    except (EOFError, ConnectionError):
        pass
    # Releasing a context that a kernel has wrecked can hang.
    os._exit(0)


def _check(
    backend: Backend,
    announce: Announce,
    job: VerifyJob,
    variant: Program,
    label: str,
    tolerance: float,
    stored: Rates | None,
) -> VerifyResult:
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
