"""What an editor shows for an array: its pattern, its counts, and each platform's prediction."""

from collections.abc import Iterator
from contextlib import suppress

from aristotle.advisor.lint.hint import Hover
from aristotle.advisor.lint.no_verdict import why_not_judged
from aristotle.advisor.lint.rule import LintContext
from aristotle.advisor.prediction.answer import Prediction
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import known_platforms
from aristotle.errors import AristotleError
from aristotle.frontend.project.places import place_of
from aristotle.ir.kernel import Access
from aristotle.ir.trace import Region

_MOST_ACCESSES = 6


def hovers(case: LintContext) -> Iterator[Hover]:
    analysis, predictions = case.analysis, []
    for known in dict.fromkeys((*case.platforms, *known_platforms())):
        with suppress(AristotleError):
            predictions.append(analyse(analysis, known).prediction)
    with suppress(AristotleError):
        for region in analysis.trace.regions:
            spans = [region.span, *(access.node.span for access in analysis.trace.accesses if access.region is region)]
            places = tuple(place_of(analysis.source, span) for span in dict.fromkeys(spans) if not span.path)
            yield Hover(places, "\n\n".join(filter(None, _paragraphs(case, region, predictions))))


def _paragraphs(case: LintContext, region: Region, predictions: list[Prediction]) -> Iterator[str]:
    analysis = case.analysis
    reading, source = analysis.reading, analysis.unstaged.sources.get(region)
    size = f", {analysis.local_bytes[region]:,} bytes" if region in analysis.local_bytes else ""
    yield f"**`{region.name}`**: {region.storage} memory{size}" + (f", a tile of `{source.name}`" if source else "")
    reasons = (why_not_judged(case, region, lost.reason) for lost in reading.unfollowed if lost.region is region)
    yield from (f"Not judged: {reason}." for reason in reasons if reason)
    names = [name for name, own in reading.regions.items() if own is (source or region)]
    accesses = [access for access in reading.accesses if access.array.name in names]
    more = [f"- and {len(accesses) - _MOST_ACCESSES} more"] * (len(accesses) > _MOST_ACCESSES)
    yield "\n".join([*map(_pattern, accesses[:_MOST_ACCESSES]), *more])
    rows = [
        f"| {own.platform} | {array.verdict} | {f'{array.speedup:.2f}x' if array.speedup else ''} | {array.reason} |"
        for own in predictions
        for array in own.maps
        if array.name in names or (array.name == region.name and array.method == "gather")
    ]
    if rows:
        yield "\n".join(
            [f"| Platform | {'Staged' if names else 'Gathered'} alone | Speed-up | Why |", "|---|---|---|---|", *rows]
        )
        yield case.scope


def _pattern(access: Access) -> str:
    loops = "".join(f", `{loop.name}` from `{loop.start}` to `{loop.stop}`" for loop in access.loops)
    return f"- {access.mode} of `{access.array.element.name}` at `{access.index}`{loops}"
