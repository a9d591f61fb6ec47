"""This array is reused, but staging it will not pay.

The caches often serve that reuse as well as local memory would, without the copy and the barrier.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext

CODE = "LM102"
# Nobody would stage a few scalars.
_FEWEST_CELLS = 8


def check(case: LintContext) -> Iterator[Finding]:
    reading, staged = case.analysis.reading, case.analysis.already_staged
    for prediction, variants in case.predictions:
        for array in prediction.maps:
            is_advised = prediction.verdict == "gain" and array.name in prediction.stage
            if (
                variants is None
                or array.method != "stage"
                or array.verdict not in ("similar", "loss")
                or is_advised
                or array.name in staged
            ):
                continue
            tiles = [tile for tile in variants.options[array.name,].plan.tiles if not tile.is_written_back]
            items = variants.streams.kernel.group_items
            if any(tile.box.has_reuse(items) and tile.box.size >= _FEWEST_CELLS for tile in tiles):
                option = variants.options[array.name,]
                message = (
                    f"Staging `{reading.labels[array.name]}` in {case.words.local_memory} will not pay on"
                    f" {prediction.platform}: the predicted speed-up is {array.speedup:.2f}x"
                    f" (90% interval {option.interval[0]:.2f} to {option.interval[1]:.2f})."
                    f" {array.reason} {option.reason} {case.scope}"
                )
                yield Finding(case.busiest_use(reading.regions[array.name]), "information", message)
