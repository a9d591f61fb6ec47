"""Staging this array in local memory is predicted to gain.

The figure is the time of the kernel as it stands over its time with the array staged as Aristotle would write it,
at this launch. The hint is only information when no platform was chosen or collected, or when the interval
allows a loss.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext, interval_text
from aristotle.advisor.prediction.answer import ArrayPrediction, Prediction
from aristotle.advisor.prediction.predictor import VariantPredictions
from aristotle.advisor.prediction.sensitivity import flips
from aristotle.costmodel.model.scores import THRESHOLD

CODE = "LM101"
_FIX = "Try the `rewrite` command to apply it."


def check(case: LintContext) -> Iterator[Finding]:
    analysis = case.analysis
    regions = analysis.reading.regions
    staged = analysis.already_staged
    for platform_model, (prediction, variants) in zip(case.platforms, case.predictions, strict=True):
        is_gain = (prediction.verdict, prediction.method) == ("gain", "stage")
        if not is_gain or variants is None or not _beats(prediction, variants, staged):
            continue
        caveats = flips(analysis, platform_model, prediction)
        for array in prediction.maps:
            is_advised = array.name in prediction.stage or (array.verdict == "gain" and not staged)
            if array.method == "stage" and array.name not in staged and is_advised:
                whole = prediction if array.name in prediction.stage else array
                is_sure = whole.interval is not None and whole.interval[0] > 1 / THRESHOLD
                message = " ".join((_gain(array, prediction, case), array.reason, _FIX, *caveats, case.scope))
                span = case.busiest_use(regions[array.name], is_store=array.name != regions[array.name].name)
                yield Finding(span, case.advice if is_sure else "information", message)


def _beats(prediction: Prediction, variants: VariantPredictions, staged: frozenset[str]) -> bool:
    """Whether the best plan is a gain over staging just what the kernel stages already."""
    existing = next((option.speedup for stage, option in variants.options.items() if set(stage) == staged), None)
    return not staged or (existing is not None and (prediction.speedup or 0) > THRESHOLD * existing)


def _gain(array: ArrayPrediction, prediction: Prediction, case: LintContext) -> str:
    labels = {name: f"`{label}`" for name, label in case.analysis.reading.labels.items()}
    staged = case.analysis.already_staged
    is_in_plan = array.name in prediction.stage
    whole = prediction if is_in_plan else array
    label, rest = labels[array.name], [name for name in prediction.stage if name != array.name]
    others = ", ".join(f"{labels[name]} (staged already)" if name in staged else labels[name] for name in rest)
    arrays = f"{label} together with {others}" if is_in_plan and others else label
    text = f"Staging {arrays} in {case.words.local_memory} gives a predicted speed-up of {whole.speedup:.2f}x"
    text += f" on {prediction.platform} {interval_text(whole.interval)}."
    if not is_in_plan:
        return f"{text} Staging {others} instead gives {prediction.speedup:.2f}x."
    return f"{text} Staging {label} alone gives {array.speedup:.2f}x." if others and array.speedup else text
