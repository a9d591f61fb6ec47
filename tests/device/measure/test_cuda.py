"""Measuring through CUDA. The kernels really run, on the host through `tests/host_cuda`."""

import json
import re
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest

from aristotle.codegen.generate.opencl import kernel_source
from aristotle.device.collect.collection import Budget, collect
from aristotle.device.collect.spread import spread
from aristotle.device.measure import choosing, cuda_queue, probes
from aristotle.device.measure.bench import Bench
from aristotle.device.measure.choosing import choose_address, device_at
from aristotle.device.measure.cuda_devices import CudaError
from aristotle.device.measure.cuda_queue import CudaQueue, cuda_source
from aristotle.device.measure.devices import kernel_files
from aristotle.device.measure.groups import GroupLimits
from aristotle.device.measure.queues import InConstant
from aristotle.device.measure.scale import Scale
from aristotle.device.measure.trial import PairJob, PairTrial
from aristotle.device.measure.worker import _build
from aristotle.device.probing import barriers, gathering, sum_trials
from aristotle.device.probing.gathering_pairs import CORE, points
from aristotle.device.probing.harness import ProbeHarness, expect, kernel_text
from aristotle.device.probing.sum_family import ReductionVariant
from aristotle.device.variants.kernels import FAMILIES, generated_kernel
from aristotle.device.variants.timing import VariantBatch, languages_of, timed_batches
from aristotle.device.verify.preparing import make_job
from aristotle.errors import InputError
from aristotle.ir.element import ELEMENTS
from aristotle.transform.plan.plan import NAIVE
from aristotle.transform.plan.recipe import Recipe
from tests.device.measure.platforms import store_platform
from tests.device.verify.kernels import analysis_of
from tests.support import kernel_of

HOST_CUDA = Path(__file__).parents[2] / "host_cuda"
CONSTANTS = {
    "maps": [
        {"name": "a", "index": "x + i", "loops": {"i": 5}},
        {"name": "w", "index": "i - 2", "loops": {"i": 5}, "space": "constant"},
        {"name": "v", "index": "x % 8", "space": "constant", "type": "int"},
    ],
    "grid": [128],
    "group": [32],
}


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setenv("HOST_CUDA_WHOLE", "1")
    monkeypatch.syspath_prepend(HOST_CUDA)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(**runpy.run_path(str(HOST_CUDA / "cupy.py"))))
    return device_at("cuda:0")


def checked(gpu, descriptions):
    bench = Bench(gpu)
    trials = [PairTrial(PairJob(each, (Recipe(),)), bench, f"k{number}") for number, each in enumerate(descriptions)]
    _build(bench, trials)
    for trial in trials:
        trial.check()
    return trials


def test_generated_pairs_agree_with_numpy_and_each_other(gpu):
    drawn = islice(spread(Scale(2**18, 0, 2**12, 2**20, GroupLimits(256), True), seed=3), 16)
    typed = [{"maps": [{"index": "x + i", "loops": {"i": 3}, "type": name}], "grid": [64]} for name in ELEMENTS]
    trials = checked(gpu, [*drawn, *typed, CONSTANTS])
    assert [trial.failures for trial in trials] == [[]] * len(trials)
    assert all(trial.plans for trial in trials)


def test_constants_that_never_reach_the_bank_are_caught(gpu, monkeypatch):
    monkeypatch.setattr(CudaQueue, "_copy_constant", lambda *_: None)
    assert [failure.kind for failure in checked(gpu, [CONSTANTS])[0].failures] == ["reference"]


def test_too_many_constants_are_refused(gpu):
    queue = CudaQueue(gpu)
    source = "__kernel void k(__constant int *a, __constant int *b) { a = in_constant_memory(a); }"
    with pytest.raises(CudaError, match="64 KiB"):
        queue.launcher(queue.build(source)["k"], [1], [1], *(InConstant(queue.allocate(2**15 + 4)) for _ in "ab"))


def test_a_kernel_that_does_not_build_fails_alone(gpu, monkeypatch):
    source = PairTrial.source
    monkeypatch.setattr(PairTrial, "source", lambda trial: source(trial) + "nonsense" * (trial.naive_name < "k1"))
    assert [[failure.kind for failure in each.failures] for each in checked(gpu, [CONSTANTS] * 2)] == [["build"], []]


def test_the_rates_are_measured(gpu, monkeypatch):
    monkeypatch.setattr(
        probes._Probes, "resident", lambda own, group, held=4: bool(own.chase_ns(8, 2**12, 2, group, held))
    )
    monkeypatch.setattr(probes, "_REPEATS", 1)
    assert min(probes.measure_rates(gpu)) > 0


def test_the_probes_kernels_give_what_the_host_expects(gpu):
    harness = ProbeHarness(gpu._replace(device=gpu.device._replace(kind="other")), profiles=True)
    kernels, counters = harness.build(kernel_text("atomics")), harness.zeros(64)
    harness.launcher(kernels["contend"], [4], [2], counters, 1, 1)()
    expect(harness.read(counters)[::32], [2, 4], "counters")
    assert barriers._costs(harness, kernels, 16)["barrier_ns"] > 0
    members = [ReductionVariant("tree", 64, 4, 2, finish="counted"), ReductionVariant("local", 32, 16)]
    assert list(sum_trials.Trials(harness, 5001).times_us(members, 1)) == members


def test_gathered_kernels_give_the_direct_sums(gpu):
    bench, precision = gathering.PairBench(gpu), gathering.Precision(1, 0)
    drawn = [next(points(shape, (12, 12), 64, gathering.Random(0))) for shape in CORE[:4]]
    assert [bench.measure(point, precision).status for point in drawn] == ["ok"] * 4


def test_a_collection_stores_pairs_under_its_own_platform(gpu, home):
    store_platform(gpu.device)
    collect("cuda:0", Budget(3600, 3), 0)
    with closing(sqlite3.connect(home / "measurements.sqlite")) as connection:
        assert connection.execute("SELECT * FROM pairs").fetchall()
        assert connection.execute("SELECT * FROM failures").fetchall() == []
        assert connection.execute("SELECT runtime FROM platforms").fetchall() == [("CUDA",)]
    assert gpu.device.is_nvidia_gpu


def test_probe_names_what_only_opencl_has(gpu, run):
    store_platform(gpu.device)
    status, out, _ = run("probe", "--only", "launch,ring", "--quick", "--format", "json")
    found = [(result["probe"], result["status"]) for result in json.loads(out)["results"]]
    assert (status, found) == (0, [("launch", "ok"), ("launch", "ok"), ("ring", "unsupported")])


def test_a_gpu_that_only_cuda_reaches_is_listed_and_comes_before_the_cpu(gpu, run, cpu_number):
    assert re.search(r"cuda:0 +gpu +1 +Tesla Paper +yes", run("devices")[1])
    assert {choose_address(wanted) for wanted in (None, "gpu", "tesla", "CUDA:0")} == {"cuda:0"}
    assert choose_address("cpu") == choose_address(str(cpu_number)) == cpu_number
    for wrong in ("cuda:1", "radeon", "9"):
        with pytest.raises(InputError, match="does not name one"):
            choose_address(wrong)


def test_opencl_keeps_a_gpu_that_both_reach(gpu, run, cpu, monkeypatch):
    monkeypatch.setattr(choosing, "find_devices", lambda: [cpu._replace(device=gpu.device)] * 9)
    monkeypatch.setattr(choosing, "slot_of", lambda found: gpu.slot)
    assert "cuda:0" not in run("devices")[1]
    assert isinstance(choose_address(None), int) and choose_address("cuda:0") == "cuda:0"


def doubling():
    text = "__global__ void k(float *a, float *b) { b[threadIdx.x] = a[threadIdx.x] * 2; }"
    job = make_job(analysis_of(text, (64,), (64,), "cuda"))
    return VariantBatch(job, {"tripled": job.original.with_text(text.replace("2", "3"))})


def test_without_opencl_every_variant_is_in_cuda(gpu):
    assert {generated_kernel(family, 0, languages_of(gpu)).language for family in FAMILIES} == {"cuda"}
    (batch,) = timed_batches([doubling], "cuda:0", float("inf"))
    assert [(time.label, time.status) for time in batch.times] == [(None, "identical"), ("tripled", "wrong")]


def test_built_modules_are_not_kept_for_ever(gpu, monkeypatch):
    queue, cleared = CudaQueue(gpu), []
    monkeypatch.setattr(cuda_queue, "_MODULES_KEPT", 2)
    queue.cupy.clear_memo = lambda: cleared.append(True)
    assert all(queue.build("__kernel void k() {}")["k"] for _ in range(3))
    assert len(cleared) == 1


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvidias_compiler_reads_each_memory_by_its_own_instruction(tmp_path):
    text = cuda_source(kernel_files("probes.cl") + kernel_source(kernel_of(**CONSTANTS), NAIVE, "k", True))
    (tmp_path / "k.cu").write_text(text)
    ptx = subprocess.check_output(["nvcc", "-ptx", "-w", "k.cu", "-o", "-"], cwd=tmp_path, text=True)
    assert set(re.findall(r"\b(?:ld|st)\.([a-z]+)", ptx)) == {"param", "global", "shared", "const"}
