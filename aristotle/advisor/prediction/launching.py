"""What is left of a speed-up once the cost of launching the kernel is counted."""

from dataclasses import replace

from aristotle.advisor.prediction.answer import LaunchGain, Prediction
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.costmodel.model.scores import rounded, verdict


def with_launch_cost(prediction: Prediction, platform_model: PlatformModel) -> Prediction:
    naive_us, staged_us, speedup = prediction.naive_us, prediction.staged_us, prediction.speedup
    if naive_us is None or staged_us is None or speedup is None:
        return prediction
    # A kernel's time by the device's clock already holds that of an empty one, and so does the host's overhead.
    empty_us = platform_model.platform.rates.launch_us
    gains = []
    for launch, overhead_us in platform_model.probed.launch_overheads_us.items():
        added_us = max(0, overhead_us - empty_us)
        gains.append(LaunchGain(launch, rounded(overhead_us), rounded((naive_us + added_us) / (staged_us + added_us))))
    waited = next((gain for gain in gains if gain.launch == "synchronous"), LaunchGain("", empty_us, speedup))
    is_too_short = naive_us - empty_us <= max(empty_us, waited.overhead_us) and verdict(waited.speedup) == "similar"
    # Other data can make the kernel much longer.
    can_gain = any(by_data.verdict == "gain" for by_data in prediction.by_data[1:])
    return replace(prediction, per_launch=tuple(gains), too_short=is_too_short and not can_gain)


def launch_sentences(prediction: Prediction) -> str:
    """Empty where there is nothing to say."""
    ways = {"synchronous": "if the host waits for each launch", "queued": "if launches are queued"}
    gains = [f"{g.speedup:.2f}x {ways[g.launch]} ({g.overhead_us:.3g} us of overhead)" for g in prediction.per_launch]
    sentences = [f"Including launch overhead, the speed-up is {', and '.join(gains)}."] if gains else []
    if prediction.too_short:
        doing = "gathering" if prediction.method == "gather" else "staging"
        sentences.append(
            f"The kernel is too short for {doing} to matter: much of its time is launch overhead."
            " Give each launch more to do."
        )
    return " ".join(sentences)
