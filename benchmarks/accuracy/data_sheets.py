"""How well a device is predicted from its data sheet and the H100's measurements alone.

python -m benchmarks.accuracy.data_sheets h200
python -m benchmarks.accuracy.data_sheets gemm HUB
python -m benchmarks.accuracy.data_sheets convolution PAIRS.csv
python -m benchmarks.accuracy.data_sheets calibration

`h200` scores the H200's shipped pairs, and `gemm` a seeded sample of CLBlast's matrix multiply on three cards. Those
two set the width of the intervals. HUB is a checkout of AutoTuningAssociation/benchmark_hub. `convolution` scores that
hub's times of a 15x15 convolution on an A100, to which nothing is fitted. PAIRS.csv has the columns device,
block_size_x, block_size_y, tile_size_x, tile_size_y, read_only, time_without_ms, time_with_ms and time_with_padded_ms.
`calibration` trains on what `collect --quick` stored on an H200, and scores shipped pairs of other families.
"""

import gzip
import json
from argparse import Namespace
from math import exp, log
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from aristotle.advisor.prediction.answer import Prediction
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.from_source import sent, source_subjects
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.unmeasured import from_sheet
from aristotle.costmodel.lending import FALLBACK
from aristotle.costmodel.model.model import Forecast
from aristotle.costmodel.model.scores import THRESHOLD, quantile, score
from aristotle.costmodel.model.table import Table, load_table, read_table
from aristotle.costmodel.model.train import train
from aristotle.costmodel.sheets.reading import shipped_sheets
from aristotle.store.connection import connect
from aristotle.store.places import shipped_place
from benchmarks import script_parser
from benchmarks.tuning.convolution import Setting
from benchmarks.tuning.running import read_rows

_CARDS = {"rtx2080ti": "RTX_2080_Ti", "titanrtx": "RTX_Titan", "rtx3090": "RTX_3090"}
_GEMM_FILES = ("common", "xgemm_part1", "xgemm_part2", "xgemm_part3")
_QUICK = Path(__file__).parent / "collections/h200-quick.sqlite"
_SIDE = 4096
_PROMISE = 1.2


class Case(NamedTuple):
    """In logarithms. A speed-up that has no verdict is NaN."""

    naive: float
    speedup: float
    margin: float
    measured_naive: float
    measured_speedup: float
    weight: float = 1


def report(title: str, cases: list[Case], platform_model: PlatformModel) -> None:
    naive, speedup, margin, measured_naive, measured, weights = np.array(cases).T
    known, timed = ~np.isnan(speedup), ~np.isnan(naive)
    errors = np.abs(speedup - measured)
    figures = score(speedup[known], measured[known], weights[known])
    own_margin = np.sqrt(np.maximum(0, margin**2 - platform_model.added_margin**2))
    needed = quantile(np.sqrt(np.maximum(0, errors**2 - own_margin**2))[known], weights[known], 0.9)
    false_promises = (speedup > log(_PROMISE)) & (measured < -log(THRESHOLD))
    lines = {
        "unknown": np.average(~known, weights=weights),
        "verdict right": figures.verdicts_right * np.average(known, weights=weights),
        "median error": figures.median_error,
        "90th percentile": figures.p90_error,
        "coverage": np.average(errors <= margin, weights=weights),
        "median half-width": exp(quantile(margin[known], weights[known], 0.5)) - 1,
        "promised a gain and lost": np.average(false_promises, weights=weights),
        "plain time's median error": quantile(np.abs(np.exp(naive - measured_naive) - 1)[timed], weights[timed], 0.5),
        "widening for 90%": exp(needed) - 1,
    }
    print(f"{title}, {len(cases):,} pairs: " + ", ".join(f"{name} {value:.1%}" for name, value in lines.items()))


def h200(_: Namespace) -> None:
    estimated = from_sheet(shipped_sheets()["h200"])
    with connect(choose_platform("h200")[0].place.database) as connection:
        table = read_table(connection, estimated.platform)
    _report_table("h200", estimated.forecast(table.counted), table, estimated)


def _report_table(title: str, found: Forecast, table: Table, platform_model: PlatformModel) -> None:
    measured = table.log_times[:, 0], table.log_speedups, table.weights
    report(title, list(map(Case, found.log_naive_ns, found.log_speedups, found.margins, *measured)), platform_model)


def _logs(us: float | None, speedup: float | None, interval: tuple[float, float] | None) -> tuple[float, float, float]:
    ratio = (log(speedup), log(interval[1] / interval[0]) / 2) if speedup and interval else (np.nan, np.nan)
    return log(us) if us else np.nan, *ratio


def gemm(options: Namespace) -> None:
    """The kernel with both tiles against the same with neither, as `predict` weighs a kernel's own tiles."""
    folder = options.hub / "currently_unused"
    source = "".join((folder / f"kernels/gemm/{name}.opencl").read_text(encoding="utf-8") for name in _GEMM_FILES)
    times = {}
    for card, file in _CARDS.items():
        with gzip.open(folder / f"cachefiles/KernelTuner data/gemm/{file}.json.gz") as opened:
            cache = json.load(opened)
        rows = (row for row in cache["cache"].values() if isinstance(row["time"], float))
        keys = [key for key in cache["tune_params_keys"] if key not in ("SA", "SB")]
        times[card] = {(tuple((key, row[key]) for key in keys), row["SA"], row["SB"]): row["time"] for row in rows}
    common = sorted(
        {key for key, *_ in times["rtx3090"] if all((key, s, s) in t for s in (0, 1) for t in times.values())}
    )
    cases: dict[str, list[Case]] = {card: [] for card in _CARDS}
    for key in Random(0).sample(common, options.launches):
        at = dict(key)
        request = {"source": source, "language": "opencl", "kernel": "Xgemm"}
        request |= {"blocks": [_SIDE // at["MWG"], _SIDE // at["NWG"]], "args": {f"kSize{n}": _SIDE for n in "MNK"}}
        defines = [f"{name}={value}" for name, value in (*key, ("SA", 1), ("SB", 1))]
        (subject,) = source_subjects(sent(request | {"defines": defines}))
        for card, found in cases.items():
            answer: Prediction = subject.predict(choose_platform(card)[0], is_whole=False)
            tile, (plain, tiled) = answer.tiles[0], (times[card][key, s, s] for s in (0, 1))
            us = answer.given_us and tile.speedup and answer.given_us * tile.speedup
            found.append(Case(*_logs(us, tile.speedup, tile.interval), log(1000 * plain), log(plain / tiled)))
    for card, found in cases.items():
        report(card, found, choose_platform(card)[0])
    report("all three", [case for found in cases.values() for case in found], choose_platform(card)[0])


def convolution(options: Namespace) -> None:
    sheet = shipped_sheets()["a100"]
    platform_model = from_sheet(sheet._replace(clock_mhz=options.clock_mhz or sheet.clock_mhz))
    rows = [row for row in read_rows(options.pairs) if "A100" in row["device"] and row["read_only"] == "0"]
    answers = [analyse(Setting.of(row).analysis(), platform_model).prediction for row in rows]
    for title, columns in (
        ("as tiled", ["time_with_ms"]),
        ("with the better pitch", ["time_with_ms", "time_with_padded_ms"]),
    ):
        cases = []
        for row, answer in zip(rows, answers, strict=True):
            plain, tiled = float(row["time_without_ms"]), min(float(row[column] or "inf") for column in columns)
            figures = _logs(answer.naive_us, answer.speedup, answer.interval)
            cases.append(Case(*figures, log(1000 * plain), log(plain / tiled)))
        report(f"a100, {title}", cases, platform_model)


def calibration(options: Namespace) -> None:
    platform_model, quick = choose_platform("h200")[0], load_table(shipped_place(options.collection))
    whole = load_table(platform_model.place)
    with connect(platform_model.place.database) as connection:
        # The same pairs, counted at the rates that the short collection probed.
        recounted = read_table(connection, platform_model.platform._replace(rates=quick.platform.rates))
    is_test = whole.folds(5, 1) == 0
    few = quick.take(~quick.pairs["family"].isin(whole.pairs["family"][is_test]).to_numpy())
    for title, training, start, test in (
        ("alone", few, None, recounted),
        ("from the H100's model", few, choose_platform(FALLBACK)[0].model, recounted),
        ("alone", whole.take(~is_test), None, whole),
    ):
        test = test.take(is_test)
        forecast = train(training, start).model.forecast(test.counted)
        _report_table(f"trained on {len(training.pairs):,} pairs {title}", forecast, test, platform_model)


if __name__ == "__main__":
    parser = script_parser(__doc__)
    commands = parser.add_subparsers(required=True)
    steps = {run: commands.add_parser(run.__name__) for run in (h200, gemm, convolution, calibration)}
    for run, step in steps.items():
        step.set_defaults(run=run)
    steps[gemm].add_argument("hub", type=Path, metavar="HUB")
    steps[gemm].add_argument("--launches", type=int, default=150)
    steps[convolution].add_argument("pairs", type=Path, metavar="PAIRS.csv")
    steps[convolution].add_argument("--clock-mhz", type=int, help="in place of the sheet's boost clock")
    steps[calibration].add_argument("--collection", type=Path, default=_QUICK)
    given = parser.parse_args()
    given.run(given)
