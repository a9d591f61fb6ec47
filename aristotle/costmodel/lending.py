"""The shipped model that a device of the same maker starts from, while it has few pairs of its own."""

from aristotle.costmodel.model.features import staging_inputs
from aristotle.costmodel.model.model import Model
from aristotle.costmodel.model.storage import load_model
from aristotle.store.places import PlatformFiles, shipped_places
from aristotle.store.records import Device

FALLBACK = "h100"
_ENOUGH_PAIRS = 20_000


def lent_model(device: Device, pairs: int) -> Model | None:
    if pairs >= _ENOUGH_PAIRS or not device.is_nvidia_gpu:
        return None
    files = lender()
    return load_model(staging_inputs(files.platform), files.model).model


def lender() -> PlatformFiles:
    return next(place for place in shipped_places() if place.platform.name == FALLBACK)
