"""Answers and hints, without measurements and with those of an invented GPU."""

import json
import subprocess
import sys
from functools import cache
from itertools import islice
from math import log
from random import Random

import numpy as np
import pytest

import aristotle
from aristotle.advisor.lint.check import check
from aristotle.advisor.prediction import probe_figures
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.rewriting.fixes import NoGainError
from aristotle.app.lsp.actions import _fix
from aristotle.costmodel.gathering import current
from aristotle.costmodel.gathering.analysis import UNIFORM, AtomicsAnalysis
from aristotle.costmodel.gathering.current import gathering_model
from aristotle.costmodel.gathering.features import count_gatherings
from aristotle.costmodel.gathering.stored import pairs_from
from aristotle.costmodel.gathering.training import gathering_table
from aristotle.device.probing.gathering import PairBench, effort_for
from aristotle.device.probing.gathering_pairs import CORE, Shape, points
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import sent_source
from tests.advisor.gathering import invented
from tests.advisor.gathering.suite import cases
from tests.advisor.gathering.support import kernel

HISTOGRAM = kernel("if (i < n) atomic_inc(&h[bytes[i]]);")
UNBOUNDED = kernel("if (i < n) atomic_inc(&h[keys[i]]);")
trained_once = cache(current.trained_gathering)


@pytest.fixture
def h100(monkeypatch):
    """Without any rows that it ships with."""
    real = probe_figures.read_figures
    monkeypatch.setattr(
        probe_figures, "read_figures", lambda db, name, *rest: {} if name == "h100" else real(db, name, *rest)
    )
    known = type(choose_platform("h100")[0])(choose_platform("h100")[0].place)
    monkeypatch.setattr(
        "aristotle.advisor.prediction.platforms._shipped_in", lambda path: known if path.stem == "h100" else None
    )
    return known


@pytest.fixture
def measured(h100, monkeypatch):
    monkeypatch.setattr(current, "trained_gathering", lambda pairs, platform, _: trained_once(tuple(pairs), platform))
    invented.store(h100, "gathering", invented.gathering_rows())


def predict(source, **fields):
    return aristotle.predict(source=source, platform="h100", **fields)


def hints(source, code="LM205"):
    return [hint for hint in check(sent_source(source, Settings(platforms=("h100",)))).hints if hint.code == code]


def test_without_measurements_there_are_counts_and_no_gain(h100):
    answer = predict(HISTOGRAM)
    assert (answer.verdict, answer.speedup, answer.by_data) == ("unknown", None, ())
    assert "run `aristotle probe`" in answer.reason
    (hint,) = hints(HISTOGRAM)
    assert hint.severity == "information"
    assert "There is no prediction" in hint.message
    assert "256 global atomic updates to `h`" in hint.message
    assert "it would make 162 on uniform data and 1 if all hit one bin" in hint.message
    assert not hints(HISTOGRAM, "LM001")


def test_a_histogram_gets_a_range_from_uniform_data_to_one_hot_bin(measured):
    answer = predict(HISTOGRAM)
    uniform, hot = answer.by_data
    assert (answer.method, answer.stage, answer.local_bytes, answer.verdict) == ("gather", ("h",), 1024, "gain")
    assert answer.speedup == uniform.speedup < hot.speedup
    assert answer.interval == (uniform.interval[0], hot.interval[1])
    assert json.loads(json.dumps(answer.to_dict()))["maps"][-1]["by_data"][1]["data"] == "hot"
    (hint,) = hints(HISTOGRAM)
    assert hint.severity == "warning"
    assert f"{hot.speedup:.2f}x if all updates hit one bin" in hint.message


def test_the_hint_fires_when_only_a_part_of_the_range_gains():
    source = "// aristotle: bins=4096 group=64\n" + UNBOUNDED
    assert [own.verdict for own in predict(source).by_data] == ["loss", "gain"]
    assert [hint.severity for hint in hints(source)] == ["information"]


def test_a_short_histogram_that_hot_data_lengthens_is_not_called_too_short():
    answer = predict(HISTOGRAM, args={"n": 4096})
    assert (answer.by_data[1].verdict, answer.too_short) == ("gain", False)


@pytest.mark.parametrize("platform", ["h100", "h200"])
def test_the_shipped_pairs_judge_a_histogram(platform):
    answer = aristotle.predict(source=HISTOGRAM, platform=platform, args={"n": 2**22})
    assert (answer.verdict, answer.method) == ("gain", "gather") and answer.by_data[1].speedup > 20
    assert [own.launch for own in answer.per_launch] == ["synchronous", "queued"]


def test_the_retries_of_a_64_bit_sum_are_not_charged_to_a_32_bit_array_beside_it():
    body = "atom_add(total, keys[i]); for (int c = 0; c < 4; c++) atomic_inc(&h[bytes[4*i + c] & 3]);"
    answer = predict(kernel(body, more=", __global ulong *total"), grid=(2**22,))
    assert set(answer.stage) == {"h", "total"}
    assert answer.speedup > 2 * max(own.speedup for own in answer.maps if own.method == "gather")


def test_a_short_sum_gets_no_hint(measured):
    assert not hints("// aristotle: n=32768 group=64\n" + kernel("if (i < n && i % 64 < 2) atomic_inc(h);"))


def test_assumed_bins_are_named_and_can_be_given_in_four_ways(h100, run, write):
    assert "256 bins in `h`, as nothing bounds its index (give --bins)" in predict(UNBOUNDED).assumed
    assert predict(UNBOUNDED, bins=11).maps[-1].bins == 11

    def bins(*arguments):
        return json.loads(run("predict", *arguments, "--format", "json")[1])["maps"][-1]["bins"]

    write("aristotle.toml", "[kernels.k]\nbins = 12")
    assert bins(write("a.cl", UNBOUNDED)) == 12
    assert bins(write("b.cl", "// aristotle: Bins = 13\n" + UNBOUNDED)) == 13
    assert bins("b.cl", "--bins", 14) == 14
    swept = json.loads(run("predict", "b.cl", "--sweep", "bins=2,64", "--format", "json")[1])
    assert [row["maps"][-1]["bins"] for row in swept] == [2, 64]


@pytest.mark.parametrize("arguments", [("a.cl", "--bins", "0"), ("a.cl", "--bins", "many"), ("408", "--bins", "8")])
def test_bad_bins_are_refused(run, write, arguments):
    write("a.cl", UNBOUNDED)
    status, _, err = run("predict", *arguments)
    assert (status, "bins" in err) == (2, True)


def test_contended_atomics_that_cannot_be_gathered_leave_no_verdict(measured):
    source = "__global__ void k(const float *a, float *sum) { atomicExch(sum, a[blockIdx.x*256 + threadIdx.x]); }"
    assert (predict(source).verdict, hints(source)) == ("unknown", [])
    assert "not a plain addition" in hints(source, "LM001")[0].message


def test_the_hint_has_a_quick_fix(measured):
    checked = check(sent_source(HISTOGRAM, Settings(platforms=("h100",))))
    assert _fix(hints(HISTOGRAM)[0], checked.cases[0]).title.startswith("Gather `h` in 1,024 bytes of local memory (")


def test_there_is_no_quick_fix_without_a_predicted_gain(h100):
    checked = check(sent_source(HISTOGRAM, Settings(platforms=("h100",))))
    with pytest.raises(NoGainError, match="not measured on h100"):
        _fix(hints(HISTOGRAM)[0], checked.cases[0])


def test_the_model_recovers_a_device_that_follows_other_formulas(measured, h100):
    surveys = (AtomicsAnalysis(case.analysis()) for case in list(cases("gpu", ".cl"))[1::3])
    works = [
        survey.work(survey.windows, data)
        for survey in surveys
        for data in (survey.kinds_of_data(survey.windows) or {"": UNIFORM}).values()
    ]
    forecast = h100.probed.gathering.forecast(count_gatherings(works, h100.platform))
    truth = [log(invented.time_us(work, False) / invented.time_us(work, True)) for work in works]
    errors = np.abs(forecast.log_speedups - truth)
    assert np.median(errors) < 0.1
    assert np.mean(errors <= forecast.margins) >= 0.75


def test_a_short_probe_of_an_nvidia_gpu_starts_from_the_h100s_model():
    h200 = choose_platform("h200")[0]
    pairs = h200.probed.gathering_pairs
    rest = gathering_table(pairs[1::10], h200.platform)
    started, alone, lent = (
        model.forecast(rest.counted).log_speedups
        for model in (
            gathering_model(h200.place, pairs[::10], lambda: None),
            current.trained_gathering(pairs[::10], h200.platform).model,
            choose_platform("h100")[0].probed.gathering,
        )
    )
    assert np.mean(np.abs(started - lent)) < np.mean(np.abs(alone - lent))
    assert np.median(np.abs(started - rest.log_speedups)) < 0.07


def test_a_model_is_kept_until_the_rows_change(measured, h100):
    def refuse():
        raise RuntimeError("it would train")

    pairs, model = h100.probed.gathering_pairs, h100.probed.gathering
    assert gathering_model(h100.place, pairs, refuse).margin_scale == model.margin_scale
    with pytest.raises(RuntimeError, match="it would train"):
        gathering_model(h100.place, pairs[1:], refuse)


def test_rows_that_are_not_whole_are_passed_over(h100):
    good = invented.gathering_rows()["0"]
    bad = [{}, {**good, "direct_us": 0}, {**good, "counts": [[1]]}, {**good, "counts": 7}, {**good, "gathered_us": "x"}]
    assert len(list(pairs_from([good, *bad]))) == 1
    invented.store(h100, "gathering", dict(zip("abcdef", [good, *bad], strict=True)))
    assert predict(HISTOGRAM).verdict == "unknown"


def test_the_probe_checks_and_times_a_pair_that_the_rewriter_made(cpu):
    bench = PairBench(cpu)
    for point in islice(points(CORE[1], (12, 15), 1024, Random(0)), 3):
        finding = bench.measure(point, effort_for("cpu", quick=True).precision)
        (pair,) = pairs_from([json.loads(json.dumps(finding.figures))])
        assert (finding.status, pair.work.gathered[0].local.cells) == ("ok", 16)


@pytest.mark.parametrize("form", ["plane", "window", "run", "column_loop", "query_loop", "search"])
def test_each_form_of_the_probe_gives_the_same_sums_when_gathered(cpu, form):
    point = next(points(Shape("count", form, 64, 64), (14, 15), 1024, Random(1)))
    assert PairBench(cpu).measure(point, effort_for("cpu", quick=True).precision).status == "ok"


def test_the_gain_per_launch_counts_the_launch(h100, run):
    assert aristotle.predict([408], platform="h100").per_launch == ()
    invented.store(h100, "launch", {"synchronous": {"overhead_us": 500.0}, "queued": {"overhead_us": 2.0}})
    short, long = (aristotle.predict([205, 302], platform="h100", grid=[side, side]) for side in (256, 4096))
    added_us = 500 - h100.platform.rates.launch_us
    waited, queued = short.per_launch
    assert waited.speedup == pytest.approx((short.naive_us + added_us) / (short.staged_us + added_us), rel=1e-3)
    assert queued.speedup == pytest.approx(short.speedup, rel=2e-3)
    assert (short.verdict, short.too_short, long.too_short) == ("gain", True, False)
    out = " ".join(run("predict", "205", "302", "--grid", "256,256", "--platform", "h100")[1].split())
    assert "if the host waits for each launch (500 us of overhead)" in out
    assert "too short for staging to matter" in out


def test_predicting_loads_no_heavy_library(measured):
    code = f"import sys, aristotle; print(aristotle.predict(source={HISTOGRAM!r}).verdict, *sys.modules)"
    verdict, *loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert verdict != "unknown"
    assert not {"sklearn", "scipy", "pandas", "pyopencl", "flask"}.intersection(loaded)
