"""What `tune` writes and what `best` says, with no measuring, against the times of the candidates.

python -m benchmarks.tuning.choices benchmarks/tuning/times/candidates.csv.gz [--polybench FOLDER] [--blind] [--each]

The file is from benchmarks.tuning.candidates. Regret is the time of what `tune` writes or leaves, over that of the
fastest candidate timed. `best`'s times are set against the fastest timed of their side. Families weigh the same.
`--blind` first trains the model again, without the generated families that have a test family's access structure.
"""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from aristotle.advisor.prediction.best import best_of
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.proving import result_of
from aristotle.advisor.rewriting.tuning import Tuned, Tuner
from aristotle.costmodel.model.scores import THRESHOLD, quantile, score
from aristotle.costmodel.variants.stored import measured_tunings
from aristotle.costmodel.variants.training import timed_kernels, train_variants
from aristotle.ir.tuning import Tuning
from aristotle.store.connection import connect
from benchmarks import script_parser
from benchmarks.tuning.candidates import REWRITE
from benchmarks.tuning.running import is_right
from benchmarks.tuning.suite import tuning_cases
from tests.applications.suite import Case

_LIKE_TEST_FAMILIES = (
    "column_loop", "few_columns", "line_filter", "channel_window", "product_nt", "other_product", "product_in_memory",
    "batched_product", "listed_points", "scattering_transpose", "permuted_volume", "flipped_map", "volume_box",
)  # fmt: skip
_SHORT_US = 20

# By a tuning, or by None for the kernel as given, or by REWRITE.
Times = dict[Tuning | str | None, float]


class KernelScore(NamedTuple):
    """Ratios of times. NaN where something was not timed, or not said."""

    case: Case
    timed: int
    candidates: int
    regrets: tuple[float, ...]  # at the caller's launch, and with a free one
    speedups: tuple[float, ...]
    said: float  # the best without local memory over the best with it
    measured: float
    time_errors: tuple[float, ...]
    fastest_us: float


def read_times(path: Path) -> dict[str, Times]:
    def label(text: str) -> Tuning | str | None:
        value = json.loads(text)
        return (
            Tuning(*(tuple(at) if isinstance(at, list) else at for at in value)) if isinstance(value, list) else value
        )

    rows = pd.read_csv(path, keep_default_na=False)
    print("Variants:", rows["status"].value_counts().to_dict())
    return {
        kernel: dict(zip(map(label, own["tuning"]), own["us"], strict=True)) | {None: own["given_us"].median()}
        for kernel, own in rows[rows["status"].map(is_right)].groupby("kernel")
    }


def _time_of(tuned: Tuned, times: Times, group: tuple[int, ...]) -> float:
    steps = list(tuned.variant.steps)
    if not tuned.edits or any(step["step"] == "stage" and "chunk" not in step for step in steps):
        return times.get(REWRITE if tuned.edits else None, np.nan)
    alike = (each for each in times if isinstance(each, Tuning) and each.is_free == bool(tuned.launch))
    return next((times[each] for each in alike if [step.to_dict() for step in each.steps(group)] == steps), np.nan)


def scored(case: Case, times: Times, platform_model: PlatformModel) -> KernelScore:
    analysis, regrets, speedups = case.analysis(), [], []
    for is_free in (False, True):
        tuner = Tuner(analysis, platform_model, is_free)
        us = _time_of(result_of(tuner.tuned()), times, analysis.facts.group)
        regrets.append(us / min(time for each, time in times.items() if is_free or not getattr(each, "is_free", 0)))
        speedups.append(times[None] / us)
    staged = {each for each in times if each == REWRITE or getattr(each, "stage", ())}
    sides = [min((times[each] for each in side), default=np.nan) for side in (times.keys() - staged, staged)]
    best = best_of(analysis, platform_model, tuner.prediction)
    said = zip((best.without_local, best.with_local), sides, strict=True)
    errors = tuple(abs(variant.us / us - 1) if variant and variant.us else np.nan for variant, us in said)
    counts = len(times) - 1, sum(1 for _ in tuner.ranking.modelled) + 1 if tuner.ranking else 1
    return KernelScore(
        case,
        *counts,
        tuple(regrets),
        tuple(speedups),
        best.speedup or np.nan,
        sides[0] / sides[1],
        errors,
        min(times.values()),
    )


def report(title: str, scores: list[KernelScore]) -> None:
    families = Counter(each.case.family for each in scores)
    weights = np.array([1 / families[each.case.family] for each in scores])
    timed, candidates, regrets, speedups, said, measured, errors = map(np.array, list(zip(*scores, strict=True))[1:-1])
    print(
        f"{title}: {len(scores)} kernels in {len(families)} families, {timed.sum():.0f} of {candidates.sum():.0f} timed"
    )
    for mode, regret, speedup in zip(("caller's launch", "free launch"), regrets.T, speedups.T, strict=True):
        known = ~np.isnan(regret)
        means = (np.exp(np.average(np.log(each[known]), weights=weights[known])) for each in (regret, speedup))
        slower = [each.case.name for each, gain in zip(scores, speedup, strict=True) if gain < 1 / THRESHOLD]
        print(
            "  {}: regret {:.3f}, speed-up {:.2f}x,".format(mode, *means),
            f"least {np.nanmin(speedup):.2f}x; over 5% slower: {slower}; choice not timed: {np.sum(~known)}",
        )
    known = ~np.isnan(measured)
    found = score(np.log(np.nan_to_num(said, nan=1))[known], np.log(measured[known]), weights[known], said[known] > 0)
    print(
        f"  best.verdict, of {known.sum()} with both sides timed: right {found.verdicts_right:.1%},"
        f" strictly {found.verdicts_strictly_right:.1%}; unknown: {np.isnan(said[known]).sum()}"
    )
    known, both = ~np.isnan(errors), np.broadcast_to(weights[:, None], errors.shape)
    middle, far = (quantile(errors[known], both[known], share) for share in (0.5, 0.9))
    print(f"  error of best's times: median {middle:.1%}, 90th percentile {far:.1%}")
    known &= np.array([[each.fastest_us > _SHORT_US] for each in scores])
    print(f"  the median for kernels over {_SHORT_US} us: {quantile(errors[known], both[known], 0.5):.1%}")


def blinded(platform_model: PlatformModel) -> None:
    with connect(platform_model.place.database) as connection:
        measured = measured_tunings(connection, platform_model.place.id)
        unlike = [time for time in measured if time.family not in _LIKE_TEST_FAMILIES]
    platform_model.variant_model = train_variants(timed_kernels(unlike, platform_model.platform))


def main(options) -> None:
    platform_model, times = choose_platform(options.platform)[0], read_times(options.times)
    if options.blind:
        blinded(platform_model)
    cases = [case for case in tuning_cases(options.polybench) if case.name in times]
    scores = [scored(case, times[case.name], platform_model) for case in cases]
    for each in scores if options.each else ():
        figures = *each.regrets, *each.speedups, each.said, each.measured, *each.time_errors
        print(f"{each.case.name:36}{each.timed:5}/{each.candidates:<5}", *(f"{figure:6.2f}" for figure in figures))
    for name in dict.fromkeys(case.set for case in cases):
        report(name, [each for each in scores if each.case.set == name])


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("times", type=Path)
    parser.add_argument("--polybench", type=Path, metavar="FOLDER", help="a checkout of PolyBench-ACC")
    parser.add_argument("--platform", default="h100")
    parser.add_argument("--blind", action="store_true")
    parser.add_argument("--each", action="store_true", help="a row for each kernel, with the fields of KernelScore")
    main(parser.parse_args())
