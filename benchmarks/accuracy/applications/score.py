"""Today's predictions, from source alone, against the times that `measure` wrote. Families weigh the same."""

import csv
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aristotle.advisor.prediction.answer import Prediction
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.predictor import VariantPrediction
from aristotle.costmodel.model.scores import THRESHOLD, quantile, score, verdict
from benchmarks.accuracy.applications.cases import all_cases
from tests.applications.suite import Case
from tests.applications.variants import rewritten, stage_name

_CLEAR_GAIN = 1.2

Rows = dict[str, dict[str, str]]  # of one launch, by variant


class Scored(NamedTuple):
    case: Case
    prediction: Prediction
    option: VariantPrediction  # the best plan, which has a speed-up even where the prediction is unknown
    measured: float
    naive_us: float
    best_measured: float  # over all the plans
    is_stale: bool  # today's rewrite is not the text that was timed

    @property
    def is_answered(self) -> bool:
        return self.prediction.verdict != "unknown"


def score_file(options: Namespace) -> int:
    if options.worst and options.set != "development":
        raise SystemExit("--worst is for the development set alone: nothing may be tuned on the others")
    if options.set == "polybench" and not options.polybench:
        raise SystemExit("give PolyBench-ACC's folder with --polybench")
    platform_model = choose_platform(options.platform)[0]
    device, scale, launches = _read(options.csv)
    scored, apart = [], defaultdict(list)
    cases = all_cases(scale, options.polybench, [options.set])
    for case in cases:
        found = _scored(case, platform_model, launches.get((case.name, case.label), {}))
        if isinstance(found, Scored):
            scored.append(found)
        else:
            apart[found].append(case)

    families = {own.case.family for own in scored}
    print(f"{options.set} set, measured on {device}, predicted for {platform_model.name}")
    print(f"scored: {len(scored)} of {len(cases)} launches, in {len(families)} families")
    for why, left in apart.items():
        print(f"apart, {why}: {len(left)} ({', '.join(dict.fromkeys(case.name for case in left))})")
    if not scored:
        return 1
    for label, value in figures(scored).items():
        print(f"{label:<58}{value}")
    if options.worst:
        _print_worst(scored, options.worst)
    if options.plot:
        _plot(scored, f"{options.set} set on {device}", options.plot)
    return 0


def figures(scored: list[Scored]) -> dict[str, str]:
    sizes = Counter(own.case.family for own in scored)
    weights = np.array([1 / sizes[own.case.family] for own in scored])
    predicted, measured, best = np.log([(own.option.speedup, own.measured, own.best_measured) for own in scored]).T
    answered = np.array([own.is_answered for own in scored])
    found = score(predicted, measured, weights, answered)
    ends = [own.prediction.interval or (np.inf, np.inf) for own in scored]
    covered = [low <= own.measured <= high for own, (low, high) in zip(scored, ends, strict=True)]
    misled = answered & (predicted > np.log(_CLEAR_GAIN)) & (measured < -np.log(THRESHOLD))
    margins = np.array([own.option.margin for own in scored])
    advised = np.array([own.prediction.verdict == "gain" for own in scored])
    # The median of these very measurements is a stronger guess than any that could be made beforehand.
    constant = quantile(measured, weights, 0.5)
    guessed = score(np.full_like(measured, constant), measured, weights)

    def cost(stages: np.ndarray | bool, ideal: np.ndarray = measured) -> str:
        return f"{np.exp(np.average(np.maximum(ideal, 0) - measured * stages, weights=weights)):.3f}"

    return {
        "verdict right": f"{found.verdicts_right:.1%}",
        "verdict strictly right": f"{found.verdicts_strictly_right:.1%}",
        "unknown, which counts as wrong": str(np.sum(~answered)),
        "median error": f"{found.median_error:.1%}",
        "90th-percentile error": f"{found.p90_error:.1%}",
        "interval coverage": f"{np.average(covered, weights=weights):.1%}",
        "the interval's median half-width": f"{np.expm1(quantile(margins, weights, 0.5)):.1%}",
        f"predicted gains above {_CLEAR_GAIN}x that measured as a loss": str(np.sum(misled)),
        "time against always choosing right: following the advice": cost(advised),
        "  always staging": cost(True),
        "  never staging": cost(False),
        "  following the advice, against the best of all plans": cost(advised, best),
        f"median error of a constant guess ({np.exp(constant):.2f}x)": f"{guessed.median_error:.1%}",
        "launches whose rewrite has changed since it was timed": str(sum(own.is_stale for own in scored)),
    }


def _read(path: Path) -> tuple[str, str, dict[tuple[str, str], Rows]]:
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    runs = {(row["device"], row["scale"]) for row in rows}
    if len(runs) != 1:
        raise SystemExit(f"{path} must hold the rows of one device at one scale")
    launches: dict[tuple[str, str], Rows] = defaultdict(dict)
    for row in rows:
        launches[row["kernel"], row["launch"]][row["variant"]] = row
    return *runs.pop(), launches


def _scored(case: Case, platform_model: PlatformModel, rows: Rows) -> Scored | str:
    """Or why the launch cannot be scored."""
    if not rows:
        return "not measured"
    analysis = case.analysis()
    prediction, variants = analyse(analysis, platform_model)
    if not variants or not (option := variants.best):
        return "no plan to time"
    if option.basis != "modelled":
        return "in the model's own database"
    row = rows.get(stage_name(option.plan.stage))
    if not row or not row["staged_us"]:
        return f"best plan {row['status'] if row else 'not measured'}"
    speedups = {name: float(own["naive_us"]) / float(own["staged_us"]) for name, own in rows.items() if own["naive_us"]}
    is_stale = rewritten(analysis, platform_model, option.plan.stage).digest != row["digest"]
    measured, best = speedups[row["variant"]], max(speedups.values())
    return Scored(case, prediction, option, measured, float(row["naive_us"]), best, is_stale)


def _print_worst(scored: list[Scored], count: int) -> None:
    print(
        f"\n{'kernel':<22}{'launch':<7}{'group':<9}{'stage':<22}predicted measured     best  naive us: model, measured"
    )
    for own in sorted(scored, key=lambda own: -abs(np.log(own.option.speedup / own.measured)))[:count]:
        case, option = own.case, own.option
        print(
            f"{case.name:<22}{case.label:<7}{'x'.join(map(str, case.launch.group)):<9}"
            f"{stage_name(option.plan.stage):<22}{option.speedup:9.3f}{own.measured:9.3f}{own.best_measured:9.3f}"
            f"{option.naive_us:17.1f}{own.naive_us:10.1f}  {own.prediction.verdict}/{verdict(own.measured)}"
        )


def _plot(scored: list[Scored], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.subplots()
    points = np.array([(own.measured, own.option.speedup) for own in scored])
    answered = np.array([own.is_answered for own in scored])
    ends = np.array([min(points.min(), 1) / 1.2, max(points.max(), 1) * 1.2])
    axes.fill_between(ends, ends / THRESHOLD, ends * THRESHOLD, color="0.85", label="within 5%")
    axes.axhline(1, color="0.6", linewidth=0.5)
    axes.axvline(1, color="0.6", linewidth=0.5)
    axes.scatter(*points[answered].T, s=14, label="a launch's best plan")
    if not answered.all():
        axes.scatter(*points[~answered].T, s=18, marker="x", label="answered unknown")
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.set(xlim=ends, ylim=ends, xlabel="measured speed-up", ylabel="predicted speed-up")
    axes.set_title(title, fontsize="medium", wrap=True)
    axes.legend()
    figure.savefig(path)
