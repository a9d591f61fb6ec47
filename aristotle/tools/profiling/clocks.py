"""The clock that a device's kernels can read, found by trying it."""

from importlib.resources import files
from time import perf_counter_ns, sleep
from typing import NamedTuple

import numpy as np

from aristotle.device.verify.backend import Backend, BufferSlice
from aristotle.device.verify.job import Argument, Program
from aristotle.errors import AristotleError
from aristotle.ir.tree import Input, Language

# It gives one reading, and the least step between two.
_TRIAL = """
{kernel} void trial({space} {word} *out) {{
    {word} now, before, step = 0;
    ARISTOTLE_READ_CLOCK(now);
    out[0] = now;
    for (int reads = 0, steps = 0; reads < 100000 && steps < 8; reads++) {{
        before = now;
        ARISTOTLE_READ_CLOCK(now);
        if (now != before && (steps++ == 0 || now - before < step)) step = now - before;
    }}
    out[1] = step;
}}
"""
_TRIES = 12
_WAITS_SECONDS = (0.02, 0.1, 0.5, 2)
_RATE_ERROR = 0.005


class Clock(NamedTuple):
    definitions: str  # of the probes that read it
    ns_per_count: float
    tick_ns: float  # the least step seen


class _Reading(NamedTuple):
    slack_ns: int  # how long the launch took, by the host's clock
    host_ns: int  # in its middle
    now: int  # by the device's
    step: int


def probe_definitions(is_nvidia: bool) -> str:
    return files("aristotle.kernels").joinpath(f"profiling_{'nvidia' if is_nvidia else 'cpu'}.cl").read_text("utf-8")


def trial_program(language: Language, definitions: str) -> Program:
    spelled = ("__kernel", "__global", "ulong") if language == "opencl" else ("__global__", "", "unsigned long long")
    text = definitions + _TRIAL.format_map(dict(zip(("kernel", "space", "word"), spelled, strict=True)))
    return Program(Input(text, language), "trial", (1, 1, 1), (1, 1, 1), (Argument("out", pointers=((0, "out"),)),))


def find_clock(backend: Backend, language: Language) -> Clock:
    """Raises AristotleError if there is none."""
    is_nvidia = backend.architecture is not None
    try:
        return _tried(backend, language, is_nvidia)
    except AristotleError as error:
        works = "profile runs on NVIDIA's GPUs, and with PoCL on x86-64 and Arm CPUs under Linux"
        cause = " ".join(str(error).split())[:300]
        raise AristotleError(f"{backend.device.name} has no clock that a kernel can use ({cause}); {works}") from None


def _tried(backend: Backend, language: Language, is_nvidia: bool) -> Clock:
    definitions, buffer = probe_definitions(is_nvidia), BufferSlice(backend.allocate(16), 0, 16)
    launch = backend.launcher(trial_program(language, definitions), {"out": buffer}, True)

    def reading() -> _Reading:
        before = perf_counter_ns()
        backend.run(launch)
        after = perf_counter_ns()
        return _Reading(after - before, (before + after) // 2, *backend.read(*buffer).view(np.uint64).tolist())

    first = min(reading() for _ in range(_TRIES))
    for seconds in _WAITS_SECONDS:
        sleep(seconds)
        last = min(reading() for _ in range(_TRIES))
        if not first.step or last.now <= first.now:
            raise AristotleError("the clock does not advance")
        passed_ns = last.host_ns - first.host_ns
        # NVIDIA's counts nanoseconds. A CPU's has a rate of its own.
        if is_nvidia or (first.slack_ns + last.slack_ns) / 2 <= _RATE_ERROR * passed_ns:
            rate = 1 if is_nvidia else passed_ns / (last.now - first.now)
            return Clock(definitions, rate, rate * min(first.step, last.step))
    raise AristotleError("its rate cannot be measured, as launches take too long; is the machine overloaded?")
