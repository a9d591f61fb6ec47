"""The bank conflicts of a kernel's own local array, and the pitch that has the fewest."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from aristotle.frontend.source.facts import LaunchFacts
from aristotle.frontend.source.interpreter import LocalAccess
from aristotle.frontend.source.sharing import Sharing
from aristotle.ir.banks import WARP, Integers, conflict_degrees
from aristotle.ir.evaluate import evaluate
from aristotle.ir.linear import terms
from aristotle.ir.trace import MemoryAccess

_LEAST_PITCH = 2
_MOST_REQUESTS = 64


class Conflicts(NamedTuple):
    source_access: MemoryAccess  # the worst
    degree: int
    pitch: int | None
    best_pitch: int | None  # None if no pitch does better
    best_degree: int


class _Requests(NamedTuple):
    source_access: MemoryAccess
    addresses: Integers  # by request and lane, with -1 for a lane that takes no part
    weight: float


def conflicts(sharing: Sharing, facts: LaunchFacts) -> Conflicts | None:
    found = [_requests(step, step.addresses) for step in sharing.steps if step.is_sure and step.addresses is not None]
    degrees = [int(conflict_degrees(request.addresses, request.source_access.alignment).max()) for request in found]
    if max(degrees, default=1) < 2:
        return None
    worst = found[degrees.index(max(degrees))].source_access
    pitch, element_bytes = _pitch(sharing, facts), max(1, sharing.region.element.bytes)
    if pitch is None:
        return Conflicts(worst, max(degrees), None, None, max(degrees))
    # Rows must stay aligned for the widest access.
    unit = max(1, max(request.source_access.alignment for request in found) // element_bytes)
    pads = np.arange(WARP + 1) * max(unit, 4 // element_bytes)
    costs, most = np.zeros(len(pads)), np.ones(len(pads), dtype=np.int64)
    for access, addresses, weight in found:
        sampled = addresses[:: -(-len(addresses) // _MOST_REQUESTS)]
        moved = sampled + np.maximum(sampled, 0) // (pitch * element_bytes) * element_bytes * pads[:, None, None]
        each = conflict_degrees(moved.reshape(-1, WARP), access.alignment).reshape(len(pads), -1)
        costs, most = costs + weight * each.mean(axis=1), np.maximum(most, each.max(axis=1))
    best = int(np.argmax(costs <= costs.min() * 1.0001))
    return Conflicts(worst, max(degrees), pitch, pitch + int(pads[best]) if best else None, int(most[best]))


def _requests(step: LocalAccess, addresses: Integers) -> _Requests:
    lanes = np.where(step.active, addresses, -1)
    requests = np.pad(lanes, ((0, 0), (0, -lanes.shape[1] % WARP)), constant_values=-1).reshape(-1, WARP)
    requests = requests[(requests >= 0).any(axis=1)]
    idle = np.zeros((1, WARP), dtype=np.int64)
    return _Requests(step.source_access, requests if len(requests) else idle, len(requests))


def _pitch(sharing: Sharing, facts: LaunchFacts) -> int | None:
    """The length of a row: as declared, or the stride that a flat array's accesses have in common."""
    row = sharing.region.type
    while row.inner and row.inner.kind == "array":
        row = row.inner
    if row is not sharing.region.type:
        return row.length
    sizes, element_bytes = facts.sizes, max(1, sharing.region.element.bytes)
    strides: Counter[int] = Counter()
    for _, _, offset, unit in dict.fromkeys(step.source_access[2:6] for step in sharing.steps):
        moving = [term for term in terms(offset, frozenset(sizes)) if term.atom.names]
        factors = {abs(term.factor * evaluate(term.scale, sizes)) * unit // element_bytes for term in moving}
        strides.update(stride for stride in factors if stride >= _LEAST_PITCH and 1 in factors)
    return max(strides, key=lambda stride: (strides[stride], -stride), default=None)
