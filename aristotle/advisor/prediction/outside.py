"""Answers for a platform that other people measured with another recipe."""

from dataclasses import replace
from functools import lru_cache
from math import exp, hypot, log

from aristotle.advisor.prediction.answer import ArrayPrediction, Basis, Prediction, unknown_answer
from aristotle.advisor.prediction.platforms import ExternalPlatform
from aristotle.costmodel.model.outside import estimate
from aristotle.costmodel.model.scores import THRESHOLD, rounded, verdict
from aristotle.ir.catalogue import CATALOGUE, EMAPS, PAPER_RADIUS
from aristotle.ir.description import DescribedKernel, read_description
from aristotle.ir.identity import kernel_key
from aristotle.ir.kernel import Kernel
from aristotle.store.records import OutsidePair

GROUP = (16, 16)
ONLY_THE_CATALOGUE = (
    "this platform was measured by others with another recipe, and only on the catalogue's MAPs, each alone,"
    " on floats, for a square grid in groups of 16x16"
)
_CAVEAT = "the kernels were staged with another recipe, so what `rewrite` writes may gain more or less"
_LEAST_ACCURACY = 0.8
# From an interquartile range to half of a 90% interval, for normal noise.
_MARGIN_PER_SPREAD = 1.645 / 1.349
_FLOAT_BYTES = 4


@lru_cache(maxsize=1024)
def catalogue_kernel(number: int, n: int) -> tuple[Kernel, str]:
    """The kernel and its key."""
    kernel = read_description({"maps": [number], "grid": [n, n], "group": GROUP}).kernel
    return kernel, kernel_key(kernel)


def outside_answer(described: DescribedKernel, platform_model: ExternalPlatform) -> Prediction:
    kernel = described.kernel
    described = described._replace(assumed=(*described.assumed, _CAVEAT))
    number = _catalogue_number(kernel)
    if number is None:
        why = ONLY_THE_CATALOGUE + _each_alone(described, platform_model)
        return unknown_answer(described, platform_model.name, why)
    outcome = _outcome(number, kernel.grid[0], platform_model)
    if isinstance(outcome, str):
        return unknown_answer(described, platform_model.name, outcome)
    pair, margin, basis, reason = outcome
    array = next(access.array.name for access in kernel.accesses if access.mode == "read")
    speedup = rounded(pair.speedup)
    alone = ArrayPrediction(
        name=array,
        map=described.map_ids.get(array),
        verdict=verdict(speedup),
        speedup=speedup,
        interval=(rounded(pair.speedup / exp(margin)), rounded(pair.speedup * exp(margin))),
        basis=basis,
        reason=reason,
    )
    return replace(
        unknown_answer(described, platform_model.name, ""),
        **{field: getattr(alone, field) for field in ("verdict", "speedup", "interval", "basis", "reason")},
        stage=(array,),
        local_bytes=tile_bytes(pair.map),
        naive_us=rounded(pair.naive_us),
        staged_us=rounded(pair.staged_us),
        maps=(alone,),
    )


def tile_bytes(number: int) -> int:
    """The paper's tile: the unpadded bounding box, as wide as the group even where nothing moves."""
    entry = CATALOGUE[number]
    border = 2 * {"block": PAPER_RADIUS, "neighbor": 1}.get(entry.imap, 0)
    height, width = (GROUP[0] * (1 + (base == "x+y")) + border for base in EMAPS[entry.emap - 1])
    return height * width * _FLOAT_BYTES


def _catalogue_number(kernel: Kernel) -> int | None:
    width, *rest = kernel.grid
    if kernel.group != (*GROUP, 1) or rest != [width, 1]:
        return None
    key = kernel_key(kernel)
    return next((number for number in CATALOGUE if catalogue_kernel(number, width)[1] == key), None)


def _outcome(number: int, n: int, platform_model: ExternalPlatform) -> tuple[OutsidePair, float, Basis, str] | str:
    """A pair with its margin, basis and reason, or why there is none."""
    of_map = [pair for pair in platform_model.pairs if pair.map == number]
    for pair in (pair for pair in of_map if pair.n == n):
        if pair.naive_spread is None or pair.staged_spread is None:
            why = "Measured with another recipe. No spread was given, so the interval is a nominal 5%."
            return pair, log(THRESHOLD), "measured", why
        margin = log(1 + _MARGIN_PER_SPREAD * hypot(pair.naive_spread, pair.staged_spread))
        return pair, margin, "measured", "Measured with another recipe. The interval is the spread of its samples."
    missing = f"this platform was measured with another recipe, and not on MAP-{number} at n = {n}"
    modelled, accuracy = estimate(platform_model.pairs, number, n), platform_model.accuracy
    if not modelled or not accuracy:
        # Not interpolated: a pitch that is no power of two meets other cache sets and memory channels.
        nearest = sorted(of_map, key=lambda pair: abs(log(pair.n / n)))[:2]
        quoted = " and ".join(f"{pair.speedup:.2f}x at n = {pair.n}" for pair in sorted(nearest))
        return f"{missing}; it gave {quoted}" if nearest else missing
    right = f"{accuracy.model.verdicts_strictly_right:.0%} of verdicts on MAPs that it has not seen"
    if accuracy.model.verdicts_strictly_right < _LEAST_ACCURACY:
        return f"{missing}, and its model gets only {right}"
    if accuracy.margin - abs(log(modelled.speedup)) > log(THRESHOLD):
        return f"{missing}, and its model's interval holds both a gain and a loss"
    return modelled, accuracy.margin, "modelled", f"From other MAPs, measured with another recipe; that gets {right}."


def _each_alone(described: DescribedKernel, platform_model: ExternalPlatform) -> str:
    ids, n = set(described.map_ids.values()), described.kernel.grid[0]
    alone = [f"MAP-{p.map} gave {p.speedup:.2f}x" for p in platform_model.pairs if p.n == n and f"MAP-{p.map}" in ids]
    return f"; like that, at n = {n}, {' and '.join(alone)}" if alone else ""
