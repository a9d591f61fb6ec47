"""The probes, in the order run. Nothing here imports OpenCL.

A probe is a module with `run(found: Found, quick: bool) -> Iterator[Finding]`, which is called in a child
process. What it has yielded is kept if it then raises, crashes or hangs. Figures are plain Python values.
Raise a probe's version when its stored figures change meaning.
"""

from typing import NamedTuple


class Probe(NamedTuple):
    name: str
    module: str
    version: int
    summary: str
    plotted: tuple[str, ...]  # figures, each of which gets a panel; the first is the chief one


def _own(name: str, version: int, summary: str, *plotted: str, module: str | None = None) -> Probe:
    return Probe(name, f"aristotle.device.probing.{module or name}", version, summary, plotted)


PROBES = {
    probe.name: probe
    for probe in (
        _own("atomics", 1, "global atomic additions, by contention", "atomics_per_ns"),
        _own(
            "barriers",
            1,
            "one group's barrier and local atomics, and the device's rate when groups gather a sum",
            "barrier_ns",
            "local_atomics_ns",
            "gathered_items_per_ns",
        ),
        _own("sum", 1, "the integer sum, step by step and tuned", "bytes_per_ns", module="sums"),
        _own("launch", 1, "the host's time for each launch of a kernel that does next to nothing", "overhead_us"),
        _own("transfers", 1, "an array's trip to the device and back", "round_trip_us"),
        _own("orders", 1, "atomics by memory order and scope", "adds_per_ns", "stores_and_loads_per_ns"),
        _own("enqueue", 1, "launches by a kernel", "overhead_us"),
        _own("persistent", 1, "a running kernel in place of launches", "removed_share"),
        _own("ring", 1, "a producer and a consumer across host and device", "items_per_us"),
        _own("application", 1, "eight passes of a filter over a frame of 64 by 64, each way", "frame_us"),
        _own(
            "gathering",
            1,
            "histograms and sums by global atomics, against the same gathered in local memory",
            "speedup",
        ),
    )
}
