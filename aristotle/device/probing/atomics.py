"""Global atomic additions, by how many addresses the whole device spreads them over."""

from collections.abc import Iterator

import numpy as np
import pyopencl as cl

from aristotle.device.measure.devices import OpenCLDevice
from aristotle.device.measure.timing import duration_ns
from aristotle.device.probing.harness import Figures, ProbeHarness, added, attempt, expect, kernel_text, round_ns
from aristotle.store.probes import VariantResult

_LINE_WORDS = 32


def run(found: OpenCLDevice, quick: bool) -> Iterator[VariantResult]:
    rig = ProbeHarness(found, profiles=True)
    kernel = rig.build(kernel_text("atomics"))["contend"]
    for addresses in (1, 32, 2**15) if quick else (1, 2, 8, 32, 256, 2**12, 2**15):
        yield attempt(f"{addresses} address{'es' * (addresses > 1)}", _contended, rig, kernel, addresses)


def _contended(rig: ProbeHarness, kernel: cl.Kernel, addresses: int) -> Figures:
    items = 2**19 if rig.device.kind == "gpu" else 2**16

    def time_ns(rounds: int) -> int:
        counters = rig.zeros(addresses * _LINE_WORDS)
        group = [rig.limits(kernel).line(256)]
        spent = duration_ns(rig.launcher(kernel, [items], group, counters, rounds, addresses - 1)())
        wanted = added(np.arange(addresses), items // addresses, addresses, rounds)
        expect(rig.read(counters)[::_LINE_WORDS], wanted, "counters")
        return spent

    return {"addresses": addresses, "atomics_per_ns": items / round_ns(time_ns)}
