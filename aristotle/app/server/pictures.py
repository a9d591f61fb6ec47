"""What the page draws of a kernel. It is counted from the same indices and plans as the prediction."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from aristotle.advisor.prediction.from_source import SourceSubject
from aristotle.advisor.prediction.platforms import ExternalPlatform, PlatformModel
from aristotle.advisor.prediction.predictor import planner_for, predict_variants
from aristotle.advisor.prediction.subjects import Subject
from aristotle.app.server.banks import planned_banks, written_banks
from aristotle.app.server.touches import touched
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.ir.description import shape_sides
from aristotle.ir.kernel import Kernel
from aristotle.ir.vocabulary import OPENCL_WORDS, Vocabulary
from aristotle.transform.plan.view import UnstageableError


def picture(subject: Subject, platform_model: PlatformModel) -> dict[str, Any]:
    """A kernel that cannot be read has no arrays to draw; its prediction says why."""
    if not isinstance(subject, SourceSubject):
        kernel = subject.kernel
        return _picture(kernel, platform_model, {array.name: array.name for array in kernel.arrays}, None)
    with suppress(UnreadableError):
        reading = subject.untiled.reading
        if reading.kernel:
            names = {name: region.name for name, region in reading.regions.items()}
            return _picture(reading.kernel, platform_model, names, subject.untiled)
    return {"platform": platform_model.name, "group": [], "arrays": [], "tiles": []}


def _picture(
    kernel: Kernel, platform_model: PlatformModel, names: dict[str, str], analysis: Analysis | None
) -> dict[str, Any]:
    arrays = [
        {
            "name": names[array.name],
            "type": array.element.name,
            "is_written": all(access.mode != "read" for access in accesses),
            "depends_on_data": any(access.index.is_drawn for access in accesses),
            **found,
        }
        for array, accesses in kernel.arrays.items()
        if array.name in names and (found := touched(kernel, array))
    ]
    tiles: list[dict[str, Any]] = []
    if not isinstance(platform_model, ExternalPlatform) and platform_model.platform.device.kind == "gpu":
        words = analysis.words if analysis else OPENCL_WORDS
        tiles += _written(analysis) if analysis and analysis.tiles else _planned(kernel, platform_model, names, words)
    return {"platform": platform_model.name, "group": shape_sides(kernel.group), "arrays": arrays, "tiles": tiles}


def _planned(
    kernel: Kernel, platform_model: PlatformModel, names: dict[str, str], words: Vocabulary
) -> Iterator[dict[str, Any]]:
    """An array's tiles are those of the best plan, or else those that it would have alone."""
    variants = predict_variants(kernel, platform_model, names, words)
    for array in variants.arrays:
        with suppress(UnstageableError):
            if variants.best and array in variants.best.plan.stage:
                plan = variants.best.plan
            else:
                plan = planner_for(kernel, platform_model.platform).plan([array])
            for tile in (tile for tile in plan.tiles if tile.array.name == array):
                yield {"name": names[array], "bytes": tile.local_bytes, "layouts": planned_banks(kernel, tile)}


def _written(analysis: Analysis) -> Iterator[dict[str, Any]]:
    for region, sharing in analysis.tiles.items():
        if analysis.fits(sharing) and (layouts := written_banks(sharing, analysis.facts, analysis.trace)):
            yield {"name": region.name, "bytes": analysis.local_bytes.get(region), "layouts": layouts}
