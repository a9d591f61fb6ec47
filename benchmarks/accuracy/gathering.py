"""How well gathering is predicted on a device, for kernels that no model has seen.

    python -m benchmarks.accuracy.gathering FOLDER

runs the `gathering` probe unless this device has its rows, times each held-out kernel against its rewrite, checks
that the outputs are the same bit for bit, and scores the predictions. The rows go to $ARISTOTLE_HOME, or else to
FOLDER. With `--score`, what FOLDER holds is scored again and no device is needed. With `--platform`, the predictions
are that platform's and nothing is probed:

    python -m benchmarks.accuracy.gathering benchmarks/accuracy/gathering_times/h100 --score --platform h100
"""

import csv
import json
import os
import subprocess
import sys
from argparse import Namespace
from collections import Counter
from importlib.util import find_spec
from itertools import chain, groupby
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from aristotle.advisor.prediction.atomics import forecast_gathering
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.codegen.drafts import gathering_draft
from aristotle.codegen.text import Text
from aristotle.costmodel.gathering.analysis import AtomicsAnalysis
from aristotle.costmodel.gathering.stored import GatheringPair, pairs_from
from aristotle.costmodel.gathering.training import gathering_table
from aristotle.costmodel.model.model import Model
from aristotle.costmodel.model.scores import score
from aristotle.costmodel.model.train import train
from aristotle.store.connection import connect
from aristotle.store.places import user_database
from aristotle.store.probes import read_probes
from aristotle.store.reading import stored_platforms
from aristotle.store.records import Device, Platform, Rates
from aristotle.transform.plan.recipe import Recipe
from benchmarks import script_parser
from tests.advisor.gathering.suite import TYPICAL, Case, cases
from tests.applications.suite import held_out

_SUFFIXES = {"opencl": ".cl", "cuda": ".cu"}
_COLUMNS = ("kernel", "launch", "data", "status", "direct_us", "gathered_us")
_PART_SECONDS = 240


def main() -> int:
    parser = script_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", help="a number or part of a name (default: the first GPU)")
    parser.add_argument("--quick", action="store_true", help="the quick probe, and one launch of each kernel")
    parser.add_argument("--score", action="store_true", help="only score what the folder holds")
    parser.add_argument("--platform", help="predict from its stored probe, not from one of this run")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("ARISTOTLE_HOME", str(options.folder))
    parts = [] if options.platform else [(probe,)]
    parts.append((measure, "opencl"))
    if find_spec("cupy"):
        parts.append((measure, "cuda"))
    # A process for each part, since a fault ends a device's context.
    for part, *arguments in () if options.score else parts:
        process = get_context("spawn").Process(target=part, args=(options, *arguments))
        process.start()
        process.join(_PART_SECONDS * 5 if options.device == "cpu" else _PART_SECONDS)
        process.kill()
        process.join()
        if process.exitcode:
            print(f"FAILED: {part.__name__} {' '.join(arguments)} ended with {process.exitcode}", flush=True)
    return report(options.folder, options.platform)


def probe(options: Namespace) -> None:
    from aristotle.device.measure.devices import choose_device, find_devices

    number = choose_device(options.device)
    device = find_devices()[number].device
    if not _stored(device):
        command = [sys.executable, "-m", "aristotle", "probe", "--only", "gathering", "--device", str(number)]
        subprocess.run(command + ["--quick"] * options.quick, stdout=subprocess.DEVNULL, check=False)
    found = _stored(device)
    if not found:
        sys.exit("The probe stored nothing.")
    (options.folder / "gathering_probe.json").write_text(json.dumps(found), encoding="utf-8")
    print(f"probe on {device.name}: {dict(Counter(row['status'] for row in found['rows']))}", flush=True)


def _stored(device: Device) -> dict | None:
    if not user_database().exists():
        return None
    with connect(user_database()) as connection:
        for _, name, own, rates, *_ in stored_platforms(connection)[0]:
            if own == device and (rows := read_probes(connection, name, "gathering")):
                return {"device": own._asdict(), "rates": rates._asdict(), "rows": [row._asdict() for row in rows]}
    return None


def measure(options: Namespace, language: str) -> None:
    from aristotle.device.verify.runner import open_backend

    backend = open_backend(language, options.device if language == "opencl" else None)
    chosen = list(cases("cpu" if backend.device.kind == "cpu" else "gpu", _SUFFIXES[language]))
    with (options.folder / f"gathering_{language}.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(_COLUMNS)
        # By size, so that a run which is cut short still has every kernel.
        for case in chosen[1::3] + ([] if options.quick else chosen[::3] + chosen[2::3]):
            for row in _measured(case, backend):
                table.writerow(row)
                file.flush()
                print(*row, flush=True)


def _measured(case: Case, backend):
    from aristotle.device.verify.preparing import make_job
    from aristotle.device.verify.runner import Runner

    survey = AtomicsAnalysis(case.analysis())
    kinds = list(survey.kinds_of_data(survey.windows))
    for data in [*kinds, TYPICAL] if kinds else ["uniform"]:
        try:
            draft = gathering_draft(survey.analysis, list(survey.windows.values()))
            text = Text(survey.analysis.source.input.text).edited(draft.edits)
            runner = Runner(make_job(survey.analysis, case.inputs(data)), backend)
            variant = runner.job.original.with_text(text)
            status = runner.compare(variant).status if runner.is_telling else "stores nothing"
            times = [round(time, 2) for time in runner.time(variant)[:2]]
        except Exception as error:
            status, times = f"failed: {' '.join(str(error).split())[:200]}", ["", ""]
        yield case.path.name, case.label, data, status, *times


def _probed(folder: Path) -> tuple[Platform, list[GatheringPair], int]:
    """With the number of pairs that failed."""
    if not (folder / "gathering_probe.json").exists():
        sys.exit(f"{folder} has no results of the probe, so nothing can be scored.")
    stored = json.loads((folder / "gathering_probe.json").read_text(encoding="utf-8"))
    platform = Platform("measured", Device(**stored["device"]), Rates(**stored["rates"]), Recipe())
    pairs = list(pairs_from(row["figures"] for row in stored["rows"] if row["status"] == "ok"))
    return platform, pairs, sum(row["status"] == "failed" for row in stored["rows"])


def _of_platform(name: str) -> tuple[Platform, list[GatheringPair], int]:
    platform_model = choose_platform(name)[0]
    if not platform_model.probed.gathering:
        sys.exit(f"{platform_model.name} has no results of the probe, so nothing can be scored.")
    return platform_model.platform, platform_model.probed.gathering_pairs, 0


def report(folder: Path, platform_name: str | None) -> int:
    platform, pairs, faults = _of_platform(platform_name) if platform_name else _probed(folder)
    trained = train(gathering_table(pairs, platform))
    model = choose_platform(platform_name)[0].probed.gathering if platform_name else trained.model
    print(f"\n{platform.device.name}: {len(pairs)} pairs" + f", {faults} failed" * bool(faults))
    print("cross-validated on those: median error {:.1%}, 90th percentile {:.1%}".format(*trained.held_out[2:]))
    scored = {}
    for language, suffix in _SUFFIXES.items():
        if (path := folder / f"gathering_{language}.csv").exists():
            rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
            same = sum(row["status"] == "identical" for row in rows)
            faults += len(rows) - same
            print(f"\n{language}: {same} of {len(rows)} rewrites give the same output, bit for bit")
            known = {
                (c.path.name, c.label): c for c in cases("cpu" if platform.device.kind == "cpu" else "gpu", suffix)
            }
            scored[language] = list(_compared([row for row in rows if row["direct_us"]], known, model, platform))
    print()
    every = list(chain(*scored.values()))
    aside = held_out((Path(row[0]).stem for row in every), "gathering")
    parts = {"all": every, "not set aside": [row for row in every if Path(row[0]).stem not in aside]}
    parts["set aside"] = [row for row in every if Path(row[0]).stem in aside]
    for title, own in (scored | parts).items():
        _summarise(title, own)
    return int(faults > 0)


def _compared(rows: list[dict], known: dict[tuple[str, str], Case], model: Model, platform: Platform):
    rows.sort(key=lambda row: (row["kernel"], row["launch"]))
    for key, own in groupby(rows, key=lambda row: (row["kernel"], row["launch"])):
        survey = AtomicsAnalysis(known[key].analysis())
        gathered = forecast_gathering(survey, tuple(survey.windows), model, platform)
        for row in own:
            speedup, forecast = float(row["direct_us"]) / float(row["gathered_us"]), gathered.forecasts.get(row["data"])
            interval = gathered.interval if row["data"] == TYPICAL else forecast and forecast.interval
            is_inside = bool(interval) and interval[0] <= speedup <= interval[1]
            said = "unknown" if gathered.doubt else f"{forecast.speedup:.2f}x" if forecast else ""
            print(f"  {key[0]:22} {key[1]:18} {row['data']:8} measured {speedup:7.2f}x  predicted {said:>8} {interval}")
            yield key[0], row["data"], speedup, forecast and forecast.speedup, is_inside


def _summarise(title: str, rows: list[tuple]) -> None:
    """Kernels weigh equally. `unknown` counts as a wrong verdict, and as the largest error."""
    ends, typical = ([row for row in rows if (row[1] == TYPICAL) == wanted] for wanted in (False, True))
    if not ends:
        return
    kernels, _, measured, predicted, inside = zip(*ends, strict=True)
    weights = np.array([1 / kernels.count(kernel) for kernel in kernels])
    answered = np.array([own is not None for own in predicted])
    found = score(np.log([own or 1e9 for own in predicted]), np.log(measured), weights, answered)
    median, p90 = (f"{error:.1%}" if error < 1e4 else "unknown" for error in (found.median_error, found.p90_error))
    print(
        f"{title}: {len(set(kernels))} kernels, {len(ends)} pairs, {int((~answered).sum())} unknown."
        f" Verdict right {found.verdicts_right:.1%} (strictly {found.verdicts_strictly_right:.1%}),"
        f" median error {median}, 90th percentile {p90},"
        f" inside the 90% interval {np.average(inside, weights=weights):.1%};"
        f" on data between the ends, {sum(row[4] for row in typical)} of {len(typical)} inside the whole interval."
    )


if __name__ == "__main__":
    sys.exit(main())
