"""Launches whose times are known, from a model of a GPU that gives each group the first free slot."""

import heapq

import numpy as np

from aristotle.costmodel.occupancy.limits import Usage
from aristotle.tools.profiling.recording import Recording, Run, Variant

UNITS, TICK_NS = 132, 32
# On sm_90, by how many groups fit a unit.
USAGES = {1: Usage(1024, 40), 4: Usage(256, 64), 8: Usage(256, 32), 32: Usage(32, 32)}


def dispatched(durations_ns, fitting, units=UNITS, gap_ns=0.6):
    free = [(0.0, slot) for slot in range(units * fitting)]
    rows, now = [], -gap_ns
    for duration_ns in durations_ns:
        time, slot = heapq.heappop(free)
        now = max(now + gap_ns, time)
        rows.append((now, now + duration_ns, slot % units))
        heapq.heappush(free, (now + duration_ns, slot))
    starts, ends, unit = np.array(rows).T
    return Run(*((times // TICK_NS * TICK_NS).astype(np.int64) for times in (starts, ends)), unit.astype(np.int16))


def noisy_runs(durations_ns, fitting, **options):
    random = np.random.default_rng(0)
    return [dispatched(durations_ns * random.uniform(0.97, 1.03, len(durations_ns)), fitting, **options) for _ in "abc"]


def recording_of(runs, fitting=None, units=UNITS, **facts):
    usage = USAGES.get(fitting)
    items = usage.group_items if usage else 1
    facts = {"time_us": 100.0, "instrumented_us": 101.0, "usage": usage, "instrumented_usage": usage} | facts
    variant = Variant("original", tuple(runs), uncertainty=0.001, outputs="identical", **facts)
    launch = (len(runs[0].unit) * items, 1, 1), (items, 1, 1)
    return Recording("k", "a model", usage and "sm_90", units, TICK_NS, *launch, (variant,))
