"""Neighbouring work-items touch distant addresses, so a warp's request moves more sectors than it uses.

A sector is 32 bytes. Swapping the ids, or changing the array's layout, often fixes it; LM101 says when staging
does. The count is for the worst access to each array, as the kernel stands.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext
from aristotle.advisor.prediction.reasons import scatter
from aristotle.costmodel.counts.streams import Streams
from aristotle.frontend.source.describing import describe_trace
from aristotle.ir.expr import contains
from aristotle.ir.trace import span_in_kernel

CODE = "LM201"
# An access that only straddles a boundary takes up to twice the ideal.
_LEAST_EXCESS = 1.9


def check(case: LintContext) -> Iterator[Finding]:
    analysis = case.analysis
    reading = describe_trace(analysis.trace, analysis.facts) if analysis.unstaged.sources else analysis.reading
    if not case.gpus or reading.kernel is None:
        return
    variants = None if analysis.unstaged.sources else case.predictions[0].variants
    streams = variants.streams if variants else Streams(reading.kernel)
    for array, accesses in reading.kernel.arrays.items():
        together = streams.of_array(array.name)
        if array.name not in reading.regions or all(s.request.sectors <= s.ideal_sectors + 1 for s in together):
            continue
        alone = [streams.stream((access,)) for access in accesses if not contains(access.index, "random")]
        scattered = [s for s in alone if s.is_scattered and s.request.sectors >= _LEAST_EXCESS * s.ideal_sectors]
        if scattered and array.space == "global":
            worst = max(scattered, key=lambda stream: (stream.request.sectors, stream.repeats))
            platforms = ", ".join(platform_model.name for platform_model in case.gpus)
            message = (
                f"This access to `{reading.regions[array.name].name}` is not coalesced on {platforms}. {scatter(worst)}"
                f" Have neighbouring {case.words.item}s access neighbouring elements. {case.scope}"
            )
            yield Finding(span_in_kernel(reading.accesses[worst.accesses[0]][0]), "warning", message)
