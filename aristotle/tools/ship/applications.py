"""Adding pairs that `rewrite` wrote to a platform's database."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from time import monotonic

from aristotle.device.measure.devices import choose_device, find_devices, slot_of
from aristotle.device.measure.lock import device_lock
from aristotle.device.measure.scale import Scale, scale_for
from aristotle.device.variants.rewrites import SourceKernel, collect_rewrites, generated_sources
from aristotle.device.variants.timing import languages_of
from aristotle.errors import AristotleError
from aristotle.store.connection import connect
from aristotle.store.places import PlatformFiles, shipped_place
from aristotle.store.records import Device
from aristotle.store.writing import Recorder, device_identity
from aristotle.tools.ship.databases import shrink
from aristotle.tools.ship.training_kernels import training_kernels


def collected_on(database: Path, device: str | None) -> tuple[int, PlatformFiles]:
    """The device's number, and the platform's files, if that is where it was collected."""
    number, place = choose_device(device), shipped_place(database)
    found = find_devices()[number]
    if not place or _identity(place.platform.device) != _identity(found.device):
        raise AristotleError(f"{database} was not collected on {found.device.name} with this driver; collect it again")
    return number, place


def _identity(device: Device) -> tuple[object, ...]:
    """The releases of one branch of NVIDIA's driver count as one."""
    branch = device._replace(driver=device.driver.partition(".")[0], runtime="")
    return device_identity(branch if device.is_nvidia_gpu else device)


def add_applications(database: Path, seconds: float, seed: int = 0, device: str | None = None) -> str:
    kind = find_devices()[choose_device(device)].device.kind
    return _add(database, seconds, device, lambda scale: training_kernels(scale, kind, seed))


def add_sources(database: Path, seconds: float, seed: int = 0, device: str | None = None) -> str:
    languages = languages_of(find_devices()[choose_device(device)])
    return _add(database, seconds, device, lambda scale: generated_sources(languages, scale, seed))


def _add(database: Path, seconds: float, device: str | None, sources: Callable[[Scale], Iterable[SourceKernel]]) -> str:
    number, place = collected_on(database, device)
    found, platform = find_devices()[number], place.platform
    scale, pairs, failed = scale_for(found.device, platform.rates), 0, 0
    with device_lock(slot_of(found), found.device.name, "ship"), connect(database, create=True) as connection:
        recorder, deadline = Recorder(connection, platform.name, is_collecting=False), monotonic() + seconds
        for count, failures in collect_rewrites(recorder, platform, scale, sources(scale), number, deadline):
            for kind, message, _ in failures:
                print(f"A kernel is left out ({kind}): {message}", file=sys.stderr)
            pairs, failed = pairs + count, failed + len(failures)
    shrink(database)
    return f"Pairs for {database}: {pairs:,} measured, {failed:,} failed"
