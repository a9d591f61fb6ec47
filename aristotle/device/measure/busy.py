"""Handles reports of a busy device in the parent of the measuring process. Nothing here imports OpenCL."""

import sys
from time import monotonic
from typing import NamedTuple

from tqdm import tqdm

from aristotle.errors import AristotleError
from aristotle.store.places import shipped_places
from aristotle.store.records import Device, Rates

_NOTICE_SECONDS = 30.0


class BusyError(AristotleError):
    """The device stayed busy or throttled."""


class Waiting(NamedTuple):
    """What a child process sends its parent, which would otherwise take it for hung."""

    cause: str


class WaitNotifier:
    """Tells the user of a wait at once, and then seldom."""

    def __init__(self) -> None:
        self._told_at = -float("inf")

    def __call__(self, cause: str) -> None:
        if monotonic() > self._told_at + _NOTICE_SECONDS:
            self._told_at = monotonic()
            tqdm.write(f"{cause}. Waiting, to measure again.", file=sys.stderr)


def shipped_rates(device: Device) -> Rates | None:
    """Of the same hardware, for a device that is new here. A CPU's rates also depend on its compiler."""

    def hardware(each: Device) -> tuple[object, ...]:
        compiler = () if each.kind == "gpu" else (each.runtime, each.driver)
        return each.name, each.compute_units, each.processor, each.group_items, *compiler

    platforms = (files.platform for files in shipped_places())
    return next((platform.rates for platform in platforms if hardware(platform.device) == hardware(device)), None)
