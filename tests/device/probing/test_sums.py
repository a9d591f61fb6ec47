import ctypes
import subprocess
import sys
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from aristotle.device.probing import energy, sum_trials, sums
from aristotle.device.probing.harness import ProbeHarness, attempt
from aristotle.device.probing.sum_family import ReductionVariant, member_of
from aristotle.device.probing.sum_source import sum_source
from aristotle.device.probing.sum_trials import Trials

MEMBERS = [
    ReductionVariant("global", 16, 1, 3, "blocked"),
    ReductionVariant("local", 1, 16, 4, "blocked", finish="counted"),
    ReductionVariant("tree", 64, 2, 2, finish="counted"),
]


@pytest.mark.parametrize("elements", [1, 4096, 200_001])
def test_members_sum_any_length_on_any_grid(cpu, elements):
    trials = Trials(ProbeHarness(cpu, profiles=True), elements)
    members = [member._replace(unit_items=items) for member in MEMBERS for items in (0, 1, 700)]
    assert list(trials.times_us(members, 1)) == members


def test_a_wrong_member_and_one_that_does_not_build_get_no_time(cpu, monkeypatch):
    def without_the_tail(member, language, name):
        text = sum_source(member, language, name)
        return {MEMBERS[0]: text.replace("own += in[i]", ""), MEMBERS[2]: "nonsense"}.get(member, text)

    monkeypatch.setattr(sum_trials, "sum_source", without_the_tail)
    trials = Trials(ProbeHarness(cpu, profiles=True), 48 * 4096)
    assert list(trials.times_us(MEMBERS, 1)) == [MEMBERS[1]]
    assert (trials.wrong, list(trials.refused)) == ([MEMBERS[0]], [MEMBERS[2]])


def test_the_search_of_a_gpu_ends_with_a_checked_winner(cpu, monkeypatch):
    monkeypatch.setattr(sums, "_steps", lambda group: {"first": MEMBERS[2]})
    monkeypatch.setattr(sums, "_choices", lambda rig, quick: {"width": [4], "finish": ["cleared", "counted"]})
    monkeypatch.setitem(sys.modules, "pynvml", None)
    small_gpu = cpu._replace(device=cpu.device._replace(kind="gpu", buffer_bytes=2**16))
    first, best, power = sums.run(small_gpu, quick=True)
    assert (first.status, best.status, best.figures["elements"], best.note) == ("ok", "ok", 2**14, "the best of 11")
    assert member_of(best.figures).is_sound()
    assert power.status == "unsupported" and "pip install nvidia-ml-py" in power.note


def test_energy_is_power_times_the_time_of_a_run(cpu, monkeypatch):
    names, readings = ["another device", cpu.device.name], iter([50_000, 60_000])
    nvml = SimpleNamespace(
        NVMLError=LookupError,
        nvmlInit=lambda: None,
        nvmlDeviceGetCount=lambda: 2,
        nvmlDeviceGetHandleByIndex=lambda number: number,
        nvmlDeviceGetName=names.__getitem__,
        nvmlDeviceGetPowerUsage=lambda gpu: gpu * next(readings, 300_000),
    )
    monkeypatch.setitem(sys.modules, "pynvml", nvml)
    monkeypatch.setattr(energy, "SETTLING_SECONDS", 0)
    # The clock is read at a spell's start, after its one reading, and at its end: two batches in two seconds.
    monkeypatch.setattr(energy, "perf_counter", iter(range(100)).__next__)
    trials = Trials(ProbeHarness(cpu, profiles=True), 4096)
    trials.times_us(MEMBERS[1:2], 1)
    figures = attempt("energy", energy.energy_figures, trials, MEMBERS[1], True).figures
    assert (figures["watts"], figures["idle_watts"], figures["run_millijoules"]) == (300, 60, 300_000 / 32)


def test_cuda_and_hip_sources_sum_rightly_on_host_threads(tmp_path):
    readings = ((1, "striped", "counted"), (2, "blocked", "cleared"), (16, "striped", "cleared"))
    ways = product(("global", "local", "tree", "warp"), readings)
    members = [
        ReductionVariant(combine, 64, width, 3, order, "none", finish) for combine, (width, order, finish) in ways
    ]
    cases = list(product(filter(ReductionVariant.is_sound, members), ("cuda", "hip")))
    text = "".join(sum_source(*case, f"sum{number}") for number, case in enumerate(cases))
    (tmp_path / "sums.cpp").write_text(text.replace("#include <hip/hip_runtime.h>", ""))
    shim = Path(__file__).with_name("cuda_on_threads.h")
    command = ["g++", "-std=c++20", "-shared", "-fPIC", "-pthread", "-include", shim, "sums.cpp", "-o", "sums.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    library = ctypes.CDLL(str(tmp_path / "sums.so"))
    values = np.random.default_rng(0).integers(2**32, size=16_001, dtype=np.uint32)
    for number, (member, language) in enumerate(cases):
        total, state = ctypes.c_uint(7 * (member.finish == "counted")), ctypes.c_ulonglong()
        arguments = (ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(len(values)))
        library.launch(library[f"sum{number}"], 3, *arguments, ctypes.byref(total), ctypes.byref(state))
        assert (total.value, state.value) == (values.sum(dtype=np.uint32), 0), (member, language)
