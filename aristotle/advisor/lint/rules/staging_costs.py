"""This tile is predicted to slow the kernel down.

Aristotle works out the kernel without the tile, and predicts its own staging of that. The rule only looks at
tiles that hold nothing but copies of one array, so never at local memory that work-items communicate through.
The hint is only information when no platform was chosen or collected, or when the interval allows a gain.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext
from aristotle.advisor.prediction.advice import interval_text
from aristotle.advisor.prediction.sensitivity import flips
from aristotle.costmodel.model.scores import THRESHOLD

CODE = "LM103"


def check(case: LintContext) -> Iterator[Finding]:
    analysis = case.analysis
    sources = analysis.unstaged.sources
    # Beside other local memory, a tile shares barriers that the prediction would charge it for.
    if not sources or any(access.region.storage == "local" for access in analysis.unstaged.trace.accesses):
        return
    names = {region: name for name, region in analysis.reading.regions.items()}
    staged = {names[region] for region in sources.values() if region in names}
    for platform_model, (prediction, variants) in zip(case.platforms, case.predictions, strict=True):
        options = variants.options if variants and prediction.verdict != "unknown" else {}
        subsets = [option for stage, option in options.items() if staged.issuperset(stage) and not option.doubt]
        whole = next((option for option in subsets if len(option.plan.stage) == len(staged)), None)
        # If some of the tiles would gain by themselves, removing them all is the wrong advice.
        if whole is None or whole.verdict != "loss" or any(option.verdict == "gain" for option in subsets):
            continue
        severity = case.advice if whole.interval[1] < THRESHOLD else "information"
        background = " ".join((whole.reason, *flips(analysis, platform_model, prediction), case.scope))
        for tile, region in sources.items():
            message = (
                f"Staging `{region.name}` in `{tile.name}` is predicted to slow the kernel on {platform_model.name}, to"
                f" {whole.speedup:.2f}x of its speed without the tile ({interval_text(whole.interval)})."
                f" Try reading `{region.name}` directly. {background}"
            )
            yield Finding(tile.span, severity, message)
