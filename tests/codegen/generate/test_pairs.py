"""Generated pairs really run, on PoCL."""

import subprocess
import sys
from itertools import islice

import pytest
from hypothesis import Phase, assume, given, settings

from aristotle import InputError
from aristotle.codegen.generate.opencl import kernel_source, preamble
from aristotle.device.collect.spread import spread
from aristotle.device.measure.groups import GroupLimits
from aristotle.device.measure.scale import Scale
from aristotle.device.measure.trial import PairJob, PairTrial
from aristotle.transform.plan.plan import NAIVE
from aristotle.transform.plan.recipe import Recipe
from tests.support import descriptions, kernel_of, plan_of, recipes


def checked(bench, description, recipe=Recipe(), edit=str):  # noqa: B008
    trial = PairTrial(PairJob(description, (recipe,)), bench, "pair")
    if trial.plans:
        trial.functions = bench.build(preamble([trial.kernel]) + edit(trial.source()))
        trial.check()
    return trial


@settings(max_examples=40, phases=[Phase.generate])
@given(descriptions(), recipes)
def test_random_descriptions_give_pairs_with_equal_outputs(bench, description, recipe):
    trial = checked(bench, description, recipe)
    assert trial.failures == []
    assume(trial.plans)


@pytest.mark.parametrize(
    "description", list(islice(spread(Scale(2**19, 0, 2**14, 2**22, GroupLimits(256), True), seed=3), 6))
)
def test_kernels_of_the_spread_are_right(bench, description):
    trial = checked(bench, description)
    assert trial.plans and trial.failures == []


def test_users_names_cannot_clash_with_opencls_or_the_generators(bench):
    maps = [
        {"name": "kernel", "index": "x*half + min", "loops": {"min": "half"}},
        {"name": "sum", "index": "item + M_PI", "loops": {"item": 3}},
        {"name": "kernel_tile", "index": "x + c0"},
        {"name": "x", "index": "x"},
    ]
    trial = checked(bench, {"maps": maps, "grid": [64], "group": [32], "args": {"half": 70, "M_PI": 1, "c0": 2}})
    assert trial.plans and trial.failures == []


def test_a_wrong_staged_kernel_is_caught(bench):
    trial = checked(bench, {"maps": ["508"], "grid": [32, 32]}, edit=lambda text: text.replace("(lx + 2)", "(lx + 1)"))
    assert [(failure.kind, failure.stage) for failure in trial.failures] == [("mismatch", ("a",))]
    assert not trial.plans


def test_a_fault_in_both_kernels_is_caught_by_numpy(bench):
    trial = checked(bench, {"maps": ["408"], "grid": [32, 32]}, edit=lambda text: text.replace("j3 < 7", "j3 < 6"))
    assert [failure.kind for failure in trial.failures] == ["reference"]


def test_the_naive_kernel_has_no_trace_of_staging():
    kernel = kernel_of("205", "302")
    naive, staged = kernel_source(kernel, NAIVE, "f"), kernel_source(kernel, plan_of(kernel), "f")
    assert "barrier" not in naive and "__local" not in naive
    assert staged.count("barrier(") == 2
    assert naive.splitlines()[:2] == staged.splitlines()[:2]


def test_generating_loads_neither_the_solver_nor_the_parser():
    script = (
        "import sys, aristotle.device.collect.collection, aristotle.device.measure.worker\n"
        "from aristotle.codegen.generate.opencl import kernel_source\n"
        "from tests.support import kernel_of, plan_of\n"
        "kernel = kernel_of('205', '302')\n"
        "kernel_source(kernel, plan_of(kernel), 'f')\n"
        "print([name for name in sys.modules if 'z3' in name or 'clang' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_indices_past_32_bits_are_refused():
    with pytest.raises(InputError, match="smaller"):
        kernel_source(kernel_of("108", grid=[65536, 65536]), NAIVE, "f")
