"""This array has reuse and looks tempting, but staging it will not pay.

The caches often serve that reuse as well as local memory would, without the copy and the barrier.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext

CODE = "LM102"
# Nobody is tempted to stage a few scalars.
_FEWEST_CELLS = 8


def check(case: LintContext) -> Iterator[Finding]:
    regions, staged = case.analysis.reading.regions, case.analysis.unstaged.sources.values()
    for prediction, variants in case.judged:
        for array in prediction.maps:
            is_advised = prediction.verdict == "gain" and array.name in prediction.stage
            if (
                variants is None
                or array.method != "stage"
                or array.verdict not in ("similar", "loss")
                or is_advised
                or regions[array.name] in staged
            ):
                continue
            tiles = [tile for tile in variants.options[array.name,].plan.tiles if not tile.is_written_back]
            items = variants.streams.kernel.group_items
            if any(tile.box.has_reuse(items) and tile.box.size >= _FEWEST_CELLS for tile in tiles):
                verdict = f"Staging {array.name} will not pay on {prediction.platform}: {array.speedup:.2f}x"
                interval = "(90% interval {:.2f} to {:.2f}).".format(*array.interval or ())
                message = " ".join((verdict, interval, array.reason, variants.options[array.name,].reason, case.scope))
                yield Finding(case.busiest_use(regions[array.name]), "information", message)
