"""A cap on a child's processor time. A cap on wall time would refuse good input on a loaded machine."""

import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_FEWEST_CHECKS = 20
_LONGEST_INTERVAL_SECONDS = 1.0


class Watchdog:
    """Within its `with`, kills a process and its descendants once they have used `seconds` of processor time, or have
    used none for as long, as when they read a pipe that nobody writes. `cause` then says which."""

    def __init__(self, process: "subprocess.Popen[Any]", seconds: float) -> None:
        self.cause = ""
        self._process = process
        self._seconds = seconds
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "Watchdog":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._thread.join()

    def _watch(self) -> None:
        interval = min(_LONGEST_INTERVAL_SECONDS, self._seconds / _FEWEST_CHECKS)
        # Most work ends within the first interval, which is free, and so never pays for the import.
        if self._is_over.wait(interval):
            return
        import psutil

        # nvcc works through children, and so does the python.exe of a virtual environment.
        family: list[psutil.Process] = []
        used_by_pid: dict[int, float] = {}

        def used_seconds() -> float:
            with suppress(psutil.Error):
                root = psutil.Process(self._process.pid)
                family[:] = root, *root.children(recursive=True)
            for member in family:
                with suppress(psutil.Error):
                    times = member.cpu_times()
                    used_by_pid[member.pid] = times.user + times.system
            return sum(used_by_pid.values())

        first = last = used_seconds()
        idle_seconds = 0.0
        while not self.cause:
            if self._is_over.wait(interval):
                return
            now = used_seconds()
            # Counted in intervals and not by the clock, so that time suspended by Ctrl-Z does not count.
            idle_seconds = idle_seconds + interval if now == last else 0.0
            last = now
            if now - first > self._seconds:
                self.cause = f"took more than {self._seconds:g} s of processor time"
            elif idle_seconds > self._seconds:
                self.cause = f"was blocked for {self._seconds:g} s, as by an include of a pipe or from a stalled disk"
        self._process.kill()
        for member in family[1:]:
            with suppress(psutil.Error):
                member.kill()


class Overrun(Exception):
    """Its message is the watchdog's cause."""


def run_capped(
    command: Sequence[str], seconds: float, text: str = "", folder: str | None = None
) -> "subprocess.CompletedProcess[str]":
    """Runs a compiler with `text` as its input. Compilers read and quote source as UTF-8, whatever the locale."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8", errors="replace"
    ) as process:
        try:
            with Watchdog(process, seconds) as watchdog:
                output, errors = process.communicate(text)
        finally:
            process.kill()
    if watchdog.cause:
        raise Overrun(watchdog.cause)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)
