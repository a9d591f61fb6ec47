"""What a kernel's own local arrays are for, and whether its tiles pay."""

from dataclasses import replace

from aristotle.advisor.prediction.advice import interval_text, staged_arrays
from aristotle.advisor.prediction.answer import Best, Prediction, TileAdvice, cannot_tell
from aristotle.advisor.prediction.as_written import OwnTilesEffect, own_tiles_effect
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.costmodel.model.scores import THRESHOLD, rounded
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.tile_fills import Fills
from aristotle.frontend.source.versions import interior_version
from aristotle.ir.description import duration_text
from aristotle.ir.trace import Region
from aristotle.ir.unknowns import LOCAL
from aristotle.ir.vocabulary import as_code
from aristotle.transform.refusals import RefusalError

_UNFITTED = "Aristotle cannot work out which element each read of it stands for"


def with_tiles(prediction: Prediction, analysis: Analysis, platform_model: PlatformModel) -> Prediction:
    """The tiles that are copies are weighed together, since they share their barriers."""
    left = analysis.unstaged.trace
    # Tiles that only a fallback uses are no longer in question.
    used = {*analysis.unstaged.sources, *(each.region for each in left.accesses)}
    used |= {lost.region for lost in left.unanalysable if lost.region}
    local = [region for region in analysis.trace.regions if region.storage == "local" and region in used]
    effect: OwnTilesEffect | str = _UNFITTED
    given_us = prediction.naive_us if interior_version(left, analysis.facts) else None
    if analysis.unstaged.sources:
        try:
            effect = own_tiles_effect(analysis, platform_model)
            # One kernel without its tiles has one time.
            given_us = rounded((prediction.naive_us or effect.plain_us) / effect.speedup)
        except RefusalError as error:
            effect, given_us = str(error), None
    return replace(prediction, tiles=tuple(_advice(analysis, region, effect) for region in local), given_us=given_us)


def _advice(analysis: Analysis, region: Region, effect: OwnTilesEffect | str) -> TileAdvice:
    fills, item = Fills(analysis.trace), analysis.words.item
    removed = analysis.unstaged.sources.get(region)
    arrays = tuple(each.name for each in removed or fills.arrays(region))
    found = TileAdvice(name=region.name, line=region.span.line, role="copy", copies=arrays, advice="keep", reason="")
    sharing = analysis.tiles.get(region)
    if not removed and sharing and sharing.is_unshared and analysis.sees_all(sharing):
        reason = f"Each {item} uses only its own part, so private variables may do."
        return replace(found, role="private", advice="unknown", reason=reason)
    if not arrays:
        return replace(found, role="communication", reason=_purpose(analysis, region))
    if not removed and (stored := as_code(array.name for array in fills.overwritten(region))):
        return replace(found, reason=f"The kernel stores to {stored}, and other {item}s may still need the old values.")
    if not removed or isinstance(effect, str):
        return replace(found, advice="unknown", reason=cannot_tell(str(effect) if removed else _UNFITTED))
    speedup, other = rounded(effect.speedup), effect.on_regular_data
    if other and min(speedup, other.speedup) < 1 / THRESHOLD and max(speedup, other.speedup) > THRESHOLD:
        why = (
            f"that depends on the data. Without its tiles the kernel takes {other.speedup:.2f}x as long for short loops"
            f" and regular data, and {speedup:.2f}x for long loops and scattered data; time both on yours"
        )
        return replace(found, advice="unknown", reason=cannot_tell(why))
    reason = f"The kernel takes {speedup:.2f}x as long without its tiles."
    advice = replace(found, advice="keep" if speedup > THRESHOLD else "remove", reason=reason)
    return replace(advice, speedup=speedup, interval=effect.interval)


def _purpose(analysis: Analysis, region: Region) -> str:
    trace, items = analysis.trace, f"{analysis.words.item.capitalize()}s"
    stores = [access for access in trace.accesses if access.region is region and access.mode != "read"]
    if any(each.mode == "atomic" or LOCAL in trace.unknowns.sources(filter(None, [each.value])) for each in stores):
        return f"{items} combine values there, as in a sum, a scan or a queue. No cache replaces that communication."
    return f"{items} pass values there that are no plain copy of an array, so it counts as communication."


def with_changes(tiles: tuple[TileAdvice, ...], best: Best) -> tuple[TileAdvice, ...]:
    """What `tune` would do comes before the tile against no tile."""
    steps = [step["step"] for step in best.drop_in.steps] if best.drop_in else []
    changing = {tile for tile in tiles if (tile.role, tile.advice) == ("copy", "keep") and "unstage" in steps}
    return tuple(replace(tile, advice="change") if tile in changing else tile for tile in tiles)


def tiles_text(prediction: Prediction) -> str:
    """The paragraph that an answer starts with."""
    alike: dict[tuple[str, str], list[TileAdvice]] = {}
    for tile in prediction.tiles:
        alike.setdefault((tile.role, tile.reason), []).append(tile)
    ordered = sorted(alike.values(), key=lambda same: same[0].role != "copy")
    return " ".join(_sentences(same, prediction) for same in ordered)


def _sentences(same: list[TileAdvice], prediction: Prediction) -> str:
    first, names, kernel = same[0], as_code(tile.name for tile in same), prediction.kernel
    tiles, them = (f"the tiles {names}", "them") if same[1:] else (f"the tile {names}", "it")
    reason = f"{first.reason[0].lower()}{first.reason[1:]}"
    if first.advice == "unknown":
        return f"Does {kernel} need {tiles if first.role == 'copy' else names}? {first.reason}"
    if not (first.speedup and first.interval and prediction.given_us):
        return f"Keep {names}: {reason}"
    low, high = first.interval
    times = f"{duration_text(prediction.given_us)} -> {duration_text(prediction.given_us * first.speedup)}"
    if first.advice == "remove":
        is_slower = first.speedup < 1 / THRESHOLD
        effect = f"{1 / first.speedup:.2f}x as fast" if is_slower else "about as fast"
        figures = f"{times}; {interval_text((1 / high, 1 / low))}"
        verb = "Remove" if high < THRESHOLD else "You can probably remove"
        return f"{verb} {tiles}: without {them} {kernel} is {effect} on {prediction.platform} ({figures})."
    slower = f"{kernel} takes {first.speedup:.2f}x as long on {prediction.platform}"
    slower += f" ({times}; {interval_text(first.interval)})"
    if first.advice == "change":
        other = (
            "other tiles do" if prediction.best and staged_arrays(prediction.best.drop_in) else "another change does"
        )
        return f"Keep {tiles}, unless you tune the kernel: without {them} {slower}, but {other} better."
    return f"Keep {tiles}: without {them} {slower}."
