"""A measured device's own waves, cache lines and banks."""

from functools import cache

from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS, Widths
from aristotle.store.records import Device


@cache
def widths_of(device: Device) -> Widths:
    """NVIDIA's also serve for a CPU, for a GPU that no sheet names, and for one that borrows the H100's model."""
    if device.kind != "gpu" or not device.runtime or device.is_nvidia_gpu:
        return NVIDIA_WIDTHS
    from aristotle.costmodel.sheets.reading import counting_sheet_named  # most answers have no need of the sheets

    sheet = counting_sheet_named(device.name)
    return sheet.widths if sheet else NVIDIA_WIDTHS
