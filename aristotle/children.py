"""The one supervisor of child processes: the parser, the processes that have a device, and the server's workers.

Whatever can crash, hang or eat memory runs in a `Child`: a new interpreter that calls one function, exchanges pickles
with its parent over private pipes, and ends when those close (`supervised.py`). It is not forked, since a fork after
OpenCL was used hangs. Nor is it `multiprocessing`'s, which Dask's workers may not use, and which would run a user's
script again unless it had a `__main__` guard.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from aristotle import supervised
from aristotle.errors import AristotleError

# Imported, since a script is compiled anew at every start.
_START = "import sys; sys.path.insert(0, sys.argv[1]); import supervised; supervised.main(*sys.argv[2:])"
_END_SECONDS = 10.0  # a process that is stuck in a driver can outlive being killed
_LAST_OUTPUT_BYTES = 4096
_FEWEST_CHECKS = 20
_LONGEST_INTERVAL_SECONDS = 1.0


class Overrun(Exception):
    """A child met a cap on its time. The message lacks a subject: "gave no answer in 2 s"."""


class ChildEnded(Exception):
    """The message lacks a subject: "crashed (Killed)". `output` is the last that a quiet child printed."""

    def __init__(self, status: int, output: str) -> None:
        super().__init__(status, output)
        self.status, self.output = status, output

    def __str__(self) -> str:
        return f"crashed ({signal.strsignal(-self.status)})" if self.status < 0 else f"ended with status {self.status}"


def child_command(task: str, is_bare: bool = False) -> list[str]:
    """The program reads its task's arguments as the first message. It encodes file names as this process does."""
    flags = ["-P", "-X", f"utf8={sys.flags.utf8_mode}", *(["-S"] if is_bare else [])]
    arguments = [os.path.dirname(__file__), *task.split(":"), *map(os.path.abspath, sys.path)]
    return [sys.executable, *flags, "-c", _START, *arguments]


class Child:
    """Calls `task`, which is "module:function", with the arguments and a `ParentPipe`. It does not wait for the start.

    A child prints to standard error, unless it is quiet. A bare one starts without `site` and NumPy.
    """

    def __init__(
        self,
        task: str,
        *arguments: object,
        is_quiet: bool = False,
        is_bare: bool = False,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._log = tempfile.TemporaryFile() if is_quiet else None  # noqa: SIM115
        command, pipe = child_command(task, is_bare), subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._log, bufsize=0, env=environment)
        self._outgoing, self._incoming = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self.send(arguments)

    def send(self, message: object) -> None:
        self._log_start = os.fstat(self._log.fileno()).st_size if self._log else 0
        supervised.write_message(self._outgoing, pickle.dumps(message))

    def receive(self, seconds: float | None = None) -> Any:
        """Raises ChildEnded, Overrun after `seconds` by the clock, or an AristotleError that the child raised."""
        if seconds is not None and not answering([self], seconds):
            raise Overrun(f"gave no answer in {seconds:g} s")
        try:
            pickled = supervised.read_message(self._incoming)
        except EOFError:
            self._wait(_END_SECONDS)
            raise ChildEnded(self.process.returncode or 0, self._last_output()) from None
        if isinstance(message := pickle.loads(pickled), AristotleError):
            raise message
        return message

    def fileno(self) -> int:
        return self._incoming.fileno()

    def stop(self, seconds: float | None = _END_SECONDS) -> None:
        self.process.kill()
        self._wait(seconds)
        for file in filter(None, (self._outgoing, self._incoming, self._log)):
            file.close()

    def disown(self) -> None:
        """After a fork: the new process must neither kill its parent's child nor keep it alive."""
        self.process.returncode = 0
        self.stop()

    def _wait(self, seconds: float | None) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)

    def _last_output(self) -> str:
        """Since the last message to it."""
        if not self._log:
            return ""
        self._log.seek(max(self._log_start, self._log.seek(0, os.SEEK_END) - _LAST_OUTPUT_BYTES))
        return self._log.read().decode(errors="replace").strip()


def answering(children: Sequence[Child], seconds: float) -> list[Child]:
    """Those that have sent a message or have ended. It waits up to `seconds` for the first."""
    if sys.platform != "win32":
        from multiprocessing.connection import wait

        ready = wait([child.fileno() for child in children], seconds)
        return [child for child in children if child.fileno() in ready]
    import _winapi
    import msvcrt

    def has_answered(child: Child) -> bool:
        with suppress(BrokenPipeError):
            return _winapi.PeekNamedPipe(msvcrt.get_osfhandle(child.fileno()))[0] > 0
        return True

    # Windows cannot wait for an anonymous pipe.
    deadline = time.monotonic() + seconds
    while not (ready := list(filter(has_answered, children))) and time.monotonic() < deadline:
        time.sleep(0.001)
    return ready


@contextmanager
def cpu_cap(process: "subprocess.Popen[Any]", seconds: float) -> Iterator[None]:
    """Kills a process and its descendants, and raises Overrun, once they have used `seconds` of processor time, or have
    used none for as long, as when they read a pipe that nobody writes. A cap by the clock would refuse good input on a
    loaded machine."""
    is_over, causes = threading.Event(), list[str]()
    watchdog = threading.Thread(target=lambda: causes.append(_watch(process, seconds, is_over)), daemon=True)
    watchdog.start()
    try:
        yield
    finally:
        is_over.set()
        watchdog.join()
        if any(causes):
            raise Overrun(causes[0]) from None


def _watch(process: "subprocess.Popen[Any]", seconds: float, is_over: threading.Event) -> str:
    """Why it killed the process, if it did."""
    interval = min(_LONGEST_INTERVAL_SECONDS, seconds / _FEWEST_CHECKS)
    # Most work ends within the first interval, which is free, and so never pays for the import.
    if is_over.wait(interval):
        return ""
    import psutil

    # nvcc works through children, and so does the python.exe of a virtual environment.
    family: list[psutil.Process] = []
    used_by_pid: dict[int, float] = {}

    def used_seconds() -> float:
        with suppress(psutil.Error):
            root = psutil.Process(process.pid)
            family[:] = root, *root.children(recursive=True)
        for member in family:
            with suppress(psutil.Error):
                times = member.cpu_times()
                used_by_pid[member.pid] = times.user + times.system
        return sum(used_by_pid.values())

    first = last = used_seconds()
    idle_seconds = 0.0
    while last - first <= seconds and idle_seconds <= seconds:
        if is_over.wait(interval):
            return ""
        now = used_seconds()
        # Counted in intervals and not by the clock, so that time suspended by Ctrl-Z does not count.
        idle_seconds = idle_seconds + interval if now == last else 0.0
        last = now
    process.kill()
    for member in family[1:]:
        with suppress(psutil.Error):
            member.kill()
    if idle_seconds:
        return f"was blocked for {seconds:g} s, as by an include of a pipe or from a stalled disk"
    return f"took more than {seconds:g} s of processor time"


def run_capped(
    command: Sequence[str], seconds: float, text: str = "", folder: str | None = None
) -> "subprocess.CompletedProcess[str]":
    """Runs a compiler with `text` as its input. Compilers read and quote source as UTF-8, whatever the locale."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
    ) as process:
        try:
            with cpu_cap(process, seconds):
                output, errors = process.communicate(text)
        finally:
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
