"""The devices that one worker can measure."""

import pickle
from typing import NamedTuple

from aristotle.device.measure.devices import build_problem, find_devices, is_named, slot_of
from aristotle.device.measure.groups import GroupLimits, device_limits
from aristotle.store.records import Device
from aristotle.supervised import ParentPipe


class WorkerDevice(NamedTuple):
    number: int  # among this worker's devices
    device: Device
    slot: str  # the same for every worker of the host that sees this very device
    limits: GroupLimits


def report(wanted: str, pipe: ParentPipe) -> None:
    """`wanted` is a position or a part of a name, and the empty text is part of all."""
    is_number = wanted.isdecimal() and len(wanted) < 3
    devices = [
        WorkerDevice(number, found.device, slot_of(found), device_limits(found.handle))
        for number, found in enumerate(find_devices())
        if (wanted == str(number) if is_number else is_named(found.device, wanted))
        if build_problem(found.handle) is None
    ]
    # Pickled once more, so that the Dask worker passes it on without importing OpenCL.
    pipe.send(pickle.dumps(devices))
