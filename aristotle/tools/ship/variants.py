"""Adding the times of tuned variants to a shipped platform's database."""

from pathlib import Path
from time import monotonic

from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.device.measure.devices import find_devices, slot_of
from aristotle.device.measure.lock import device_lock
from aristotle.device.variants.collecting import collect_variants
from aristotle.errors import AristotleError
from aristotle.store.connection import connect
from aristotle.store.writing import Recorder
from aristotle.tools.ship.applications import collected_on
from aristotle.tools.ship.databases import shrink


def add_variants(database: Path, seconds: float, seed: int = 0, device: str | None = None) -> str:
    number, place = collected_on(database, device)
    if not place.model.exists():
        raise AristotleError(f"{place.model} is missing; run the step `model {place.platform.name}` first")
    found, model = find_devices()[number], PlatformModel(place).variant_model
    with device_lock(slot_of(found), found.device.name, "ship variants"), connect(database, create=True) as connection:
        recorder = Recorder(connection, place.platform.name, is_collecting=False)
        counts = list(collect_variants(recorder, place.platform, model, number, monotonic() + seconds, seed))
    shrink(database)
    return f"Variants for {database}: {sum(counts):,} of {len(counts):,} kernels, of which {counts.count(0)} gave none"
