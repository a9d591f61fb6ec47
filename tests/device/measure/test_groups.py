"""Devices and kernels that allow only small groups."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import pyopencl as cl
import pytest

from aristotle.device.collect.schedule import jobs
from aristotle.device.collect.tuning import tuning_kernels
from aristotle.device.measure import groups
from aristotle.device.measure.bench import Bench
from aristotle.device.measure.groups import GroupLimits, kernel_limits
from aristotle.device.measure.probes import _Probes, measure_rates
from aristotle.device.measure.scale import Scale
from aristotle.device.measure.trial import PairJob, PairTrial
from aristotle.device.measure.worker import _build
from aristotle.device.probing import atomics, barriers, transfers
from aristotle.ir.description import read_description
from aristotle.transform.plan.recipe import Recipe
from tests.device.measure.platforms import store_platform

COLLECT = """
from aristotle.device.collect.collection import Budget, collect
from aristotle.device.measure.devices import choose_device
collect(choose_device("cpu"), Budget(3600, 4), 0)
"""
KERNEL = """// aristotle: grid=1024 group=256
__kernel void pair(__global const float *a, __global float *out) {
    int x = get_global_id(0);
    out[x] = a[x] + a[x + 1];
}"""


@pytest.fixture
def limit(monkeypatch):
    """Gives kernels limits below the device's, by their names, and refuses launches as a driver would."""

    def limited(limit_of):
        info, enqueue = cl.Kernel.get_work_group_info, cl.enqueue_nd_range_kernel

        def answer(kernel, what, device):
            is_limit = what == cl.kernel_work_group_info.WORK_GROUP_SIZE
            return limit_of(kernel.function_name) if is_limit else info(kernel, what, device)

        def launch(queue, kernel, grid, group):
            assert group[0] <= limit_of(kernel.function_name)
            return enqueue(queue, kernel, grid, group)

        monkeypatch.setattr(cl.Kernel, "get_work_group_info", answer)
        monkeypatch.setattr(cl, "enqueue_nd_range_kernel", launch)

    groups.device_limits.cache_clear()
    yield limited
    groups.device_limits.cache_clear()


@pytest.mark.parametrize("limits", [GroupLimits(128, (1024, 1, 1)), GroupLimits(16, (16, 16, 2))])
def test_what_is_collected_keeps_to_the_limits(limits):
    scale = Scale(2**24, 2**28, 2**20, 2**24, limits, False)
    tuning = list(tuning_kernels(scale, long_loops_only=False))
    assert len(tuning) >= 4
    for description in [*tuning, *(job.description for job in islice(jobs(scale, Recipe(), 0), 40))]:
        kernel = read_description(description).kernel
        assert kernel.group_items <= limits.items and all(map(int.__le__, kernel.group, limits.sides))


def test_a_collection_on_a_device_of_small_groups(home, cpu):
    store_platform(cpu.device)
    environment = os.environ | {"POCL_MAX_WORK_GROUP_SIZE": "16"}
    subprocess.run([sys.executable, "-c", COLLECT], env=environment, check=True, stderr=subprocess.DEVNULL)
    with closing(sqlite3.connect(home / "measurements.sqlite")) as connection:
        assert connection.execute("SELECT * FROM pairs").fetchall()
        assert connection.execute("SELECT * FROM failures").fetchall() == []


def test_the_rates_keep_to_each_kernels_limit(cpu, limit, monkeypatch):
    limit(lambda name: 64 if name == "barriers" else 128)
    run_ns, largest = _Probes.run_ns, {}

    def noted(probes, name, count, group, *arguments):
        largest[name] = max(group, largest.get(name, 0))
        return run_ns(probes, name, count, group, *arguments)

    monkeypatch.setattr(_Probes, "run_ns", noted)
    assert min(measure_rates(cpu)) > 0
    assert (largest["barriers"], max(largest.values())) == (64, 128)


def test_a_staged_kernel_over_its_own_limit_is_a_failure_and_the_harness_keeps_to_its_own(cpu, limit):
    limit(lambda name: 32 if "staged" in name else 128)
    bench = Bench(cpu)
    trials = [
        PairTrial(PairJob({"maps": [{"index": "x"}], "grid": [512], "group": [group]}, (Recipe(),)), bench, f"k{group}")
        for group in (32, 64, 256)
    ]
    _build(bench, trials)
    for trial in trials:
        trial.check()
    assert [(len(trial.plans), [failure.message[-20:] for failure in trial.failures]) for trial in trials] == [
        (1, []),
        (0, ["f at most 32, not 64"]),
        (0, ["at most 128, not 256"]),
    ]


def test_probes_shrink_their_groups_or_say_unsupported(cpu, limit):
    limit(lambda name: 16 if name == "gather" else 128)
    assert next(atomics.run(cpu, True)).status == next(transfers.run(cpu, True)).status == "ok"
    assert [(finding.variant, finding.status) for finding in barriers.run(cpu, True)] == [
        ("group 16", "ok"),
        ("group 128", "unsupported"),
        ("fastest", "ok"),
    ]


def test_nvidias_answer_of_256_is_not_believed():
    facts = {"max_work_group_size": 1024, "max_work_item_sizes": [1024, 1024, 64]}
    kernel = SimpleNamespace(get_work_group_info=lambda *_: 256)
    assert kernel_limits(kernel, SimpleNamespace(extensions="", **facts)).items == 256
    limits = kernel_limits(kernel, SimpleNamespace(extensions="cl_nv_device_attribute_query", **facts))
    assert limits.problem([1024]) is None and "at most 64 along z" in limits.problem([1, 1, 128])


@pytest.mark.parametrize("command", ["verify", "profile"])
def test_a_users_group_over_the_limit_is_named(run, write, monkeypatch, command):
    monkeypatch.setenv("POCL_MAX_WORK_GROUP_SIZE", "128")
    status, _, err = run(command, write("pair.cl", KERNEL), "--device", "cpu", "--stage", "a")
    assert status == 2 and "groups of 256x1x1: the device allows at most 128" in err and "--group" in err
