"""A process that has the device, so that a probe which crashes or hangs is a result like any other."""

import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from aristotle.children import follow_parent
from aristotle.device.measure.busy import BusyError, Waiting, WaitNotifier
from aristotle.device.measure.lock import device_lock
from aristotle.errors import AristotleError, InputError
from aristotle.store.probes import VariantResult
from aristotle.store.records import Device, Rates

if TYPE_CHECKING:
    from aristotle.device.measure.devices import OpenCLDevice
    from aristotle.device.measure.watch import DriftMonitor

_LEAST_SETUP_SECONDS = 180.0
_RATES, _WATCH, _AGAIN = "rates", "watch", "again"


class _Request(NamedTuple):
    task: str  # or a probe's module
    expected: Rates | None
    quick: bool = False


class Prober:
    """`seconds` is the cap for one finding. It holds the device's lock from the first use to its end."""

    def __init__(self, device: str | None, seconds: float) -> None:
        self._wanted, self._seconds = device, seconds
        self._folder = TemporaryDirectory(prefix="aristotle-")
        self._log = Path(self._folder.name, "log")
        self._is_running = False
        self._held, self._is_locked, self._notice = ExitStack(), False, WaitNotifier()
        self.expected: Rates | None = None  # of this hardware, to tell a throttled device by

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._held.close()
        self._folder.cleanup()

    def device(self) -> Device:
        if not self._is_running:
            # A child forked after OpenCL was used hangs.
            context = get_context("spawn")
            self._pipe, far_end = context.Pipe()
            self._log.write_bytes(b"")
            self._process = context.Process(target=_serve, args=(self._wanted, self._log, far_end), daemon=True)
            self._process.start()
            far_end.close()
            self._is_running = True
            self._device: Device
            self._device, slot = self._answer(max(self._seconds, _LEAST_SETUP_SECONDS))
            if not self._is_locked:
                self._held.enter_context(device_lock(slot, self._device.name, "probe"))
                self._is_locked = True
        return self._device

    def rates(self) -> Rates:
        self._ask(_Request(_RATES, self.expected))
        rates: Rates = self._answer(max(self._seconds, _LEAST_SETUP_SECONDS))
        return rates

    def findings(self, module: str, quick: bool) -> list[VariantResult]:
        """Of one run during which the device was quiet. Raises BusyError if there is none."""
        found: list[VariantResult] = []
        try:
            self._ask(_Request(_WATCH, self.expected))
            self._answer(max(self._seconds, _LEAST_SETUP_SECONDS))
            self._ask(_Request(module, self.expected, quick))
            while message := self._answer(self._seconds):
                found = [] if message == _AGAIN else [*found, message]
        except (BusyError, InputError):
            raise
        except AristotleError as error:
            found.append(VariantResult("the rest", "failed", {}, str(error)))
        if any(finding.status == "failed" for finding in found):
            self._stop()  # a fault can spoil the driver for the rest of its process
        return found

    def _ask(self, request: _Request) -> None:
        self.device()
        self._log.write_bytes(b"")
        # A child that has died shows as an end of file at the next read.
        with suppress(ConnectionError):
            self._pipe.send(request)

    def _answer(self, seconds: float) -> Any:
        try:
            while isinstance(message := self._received(seconds), Waiting):
                self._notice(message.cause)
                seconds = max(seconds, _LEAST_SETUP_SECONDS)
            return message
        except AristotleError:
            self._stop()
            raise

    def _received(self, seconds: float) -> Any:
        if not self._pipe.poll(seconds):
            raise AristotleError(f"the device gave no answer in {seconds:g} s; if it is only slow, raise --timeout")
        try:
            message = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join(10)
            status = self._process.exitcode or 0
            end = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended with status {status}"
            last_words = self._log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-1:]
            raise AristotleError(": ".join([f"the device's process {end}", *last_words])[:400]) from None
        if isinstance(message, AristotleError):
            raise message
        return message

    def _stop(self) -> None:
        if self._is_running:
            self._process.kill()
            self._process.join(10)
            self._pipe.close()
            self._is_running = False


def _serve(wanted: str | None, log: Path, pipe: Connection) -> None:
    follow_parent()
    # Compilers print errors that are expected here, and drivers their last words.
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    from aristotle.device.measure.devices import choose_device, find_devices, slot_of
    from aristotle.device.measure.probes import measure_rates
    from aristotle.device.measure.reference import reference_on
    from aristotle.device.measure.timing import profiling_queue
    from aristotle.device.measure.watch import DriftMonitor

    def on_wait(cause: str) -> None:
        pipe.send(Waiting(cause))

    try:
        number = choose_device(wanted)
        found, watch = find_devices()[number], None
        pipe.send((found.device, slot_of(found)))
        while True:
            task, expected, quick = pipe.recv()
            if task == _RATES:
                pipe.send(measure_rates(found, expected, on_wait))
            elif task == _WATCH:
                watch = watch or DriftMonitor(
                    found.device, reference_on(profiling_queue(found.handle)), expected, on_wait
                )
                watch.begin()
                pipe.send(None)
            else:
                assert watch
                while not _ran_quietly(task, found, quick, watch, pipe.send):
                    pipe.send(_AGAIN)
                    watch.wait()
                pipe.send(None)
    except AristotleError as error:
        pipe.send(error)
    except (EOFError, ConnectionError):
        pass
    except Exception as error:  # whatever a driver makes a probe raise is that probe's result
        pipe.send(AristotleError(f"{type(error).__name__}: {' '.join(str(error).split())}"[:400]))
    # Releasing a context that a kernel has wrecked can hang.
    os._exit(0)


def _ran_quietly(
    module: str, found: "OpenCLDevice", quick: bool, watch: "DriftMonitor", send: Callable[[VariantResult], None]
) -> bool:
    for finding in import_module(module).run(found, quick):
        if finding.status == "ok" and watch.has_drifted():
            return False
        send(finding)
    return True
