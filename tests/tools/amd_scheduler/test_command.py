import json
import re
from functools import cache
from pathlib import Path

import pytest

from aristotle.costmodel.occupancy.architectures import architecture
from aristotle.costmodel.occupancy.limits import Usage
from aristotle.ir.tree import Input
from aristotle.tools.amd_scheduler import kernel
from aristotle.tools.amd_scheduler.checking import faults
from aristotle.tools.amd_scheduler.kernel import AFTER_SCHEDULER, Options, resumed, schedule
from aristotle.tools.amd_scheduler.mir import read_function
from aristotle.tools.amd_scheduler.regions import regions
from aristotle.tools.amd_scheduler.reordering import reordered
from aristotle.tools.amd_scheduler.targets import ceiling_cause, targets
from aristotle.tools.occupancy.amd_compiler import check_assembly, kernel_ir, llc, read_resources
from tests import ROOT

GFX908 = architecture("gfx908")
TRIAD = "kernel void triad(global float *a, global const float *b) { a[get_local_id(0)] = 2 * b[get_local_id(0)]; }\n"
APPLICATIONS = ROOT / "kernels" / "applications"
# LLVM waits for its loads a few at a time.
FILTER = (APPLICATIONS / "decimate.cl").read_text()
ODD = {
    "empty": "kernel void k() {}",
    "a call": """__attribute__((noinline)) float f(float x) { return sin(x); }
        kernel void k(global float *a) { int i = get_global_id(0); a[i] = f(a[i + 9]) * a[3 * i] + a[7 * i]; }""",
    "scratch and atomics": """kernel void k(global int *a, local int *s) {
        int i = get_global_id(0), own[200];
        for (int n = 0; n < a[0]; n++) own[a[n]] = atomic_add(s + a[i], n);
        atomic_max(a, own[a[i]] * a[3 * i]); }""",
    "inline assembly": """kernel void k(global int *a) { int i = get_global_id(0), x;
        __asm volatile("v_add_u32 %0, %1, 1 ; a :: $$vgpr0" : "=v"(x) : "v"(a[i]));
        a[i] = x * a[3 * i] + a[5 * i]; }""",
}
TILES = """kernel void tiles(global const float *a, global const float *b, global float *c, int n) {
    local float left[16][16], right[16][16];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && column < n) c[row * n + column] = sum / n;
}
"""


@cache
def ir_of(text, arch="gfx908"):
    return kernel_ir(Input(text, "opencl"), re.search(r"kernel void (\w+)", text)[1], arch, 256)


def test_occupancy_is_gained_and_llvm_agrees(run, write):
    path = write("k.cl", (APPLICATIONS / "acoustic_wave.cl").read_text())
    status, out, _ = run("schedule", path, "--group", "32x8", "--format", "json", "-o", "k.s")
    (found,) = json.loads(out)["kernels"]
    assembly = Path("k.s").read_text()
    (used,) = read_resources(assembly)
    assert (status, found["kept"], found["assembly"]) == (0, "aristotle", assembly)
    assert used.occupancy == found["result"]["waves_per_simd"] > found["llvm"]["waves_per_simd"]
    assert used.vgprs == found["result"]["vgprs"] < found["llvm"]["vgprs"]
    assert all(own["bound"] <= own["cycles"] for own in found["search"]["regions"])
    check_assembly(assembly, "gfx908")


def test_local_memory_caps_what_is_sought_and_length_is_gained(run, write):
    status, out, _ = run("schedule", write("k.cl", FILTER), "--local-bytes", 16384)
    out = " ".join(out.split())
    assert status == 0
    assert re.search(r"Kept Aristotle's instruction order: the same occupancy, and [1-9]\d\.\d% fewer cycles", out)
    assert "local memory allows at most 4 waves" in out
    assert "2 of 2 scheduling regions are proved optimal" in out
    assert "a model's, not a measurement" in out


def test_llvm_s_own_assembly_is_kept_if_nothing_is_better(run, write):
    status, out, err = run("schedule", write("k.cl", TRIAD), "--group", 256, "-o", "-")
    assert status == 0
    assert "Kept LLVM's instruction order" in err
    assert out.partition("\ntriad:")[2] == llc(ir_of(TRIAD), "gfx908").partition("\ntriad:")[2] != ""


@pytest.mark.parametrize("text", ODD.values(), ids=ODD)
def test_odd_kernels_make_the_round_trip(text):
    outcome = schedule(ir_of(text), GFX908, Options(0.1, rivals=()))
    assert outcome.refusal is None
    check_assembly(outcome.search.best.compiled.assembly, "gfx908")


def test_hip_keeps_its_hidden_argument_for_dynamic_local_memory(run, write):
    text = """__global__ void k(float *a, int n) { extern __shared__ float s[];
        int t = threadIdx.x + blockIdx.x * blockDim.x;
        s[threadIdx.x] = a[t] * a[t + n] + a[t * n]; __syncthreads(); a[t] = s[n]; }"""
    (found,) = json.loads(run("schedule", write("k.hip", text), "--format", "json")[1])["kernels"]
    assert found["search"]["regions"]
    assert "hidden_dynamic_lds_size" in found["assembly"]
    assert found["assumed"] == ["blocks of 1024 (--group)", "the launch adds no shared memory (--local-bytes)"]


def test_a_wrong_order_is_never_emitted(monkeypatch):
    def backwards(function, pairs, waves):
        return reordered(function, [(region, order[::-1]) for region, order in pairs], waves)

    monkeypatch.setattr(kernel, "reordered", backwards)
    outcome = schedule(ir_of(FILTER), GFX908, Options(0.1, rivals=()))
    assert outcome.kept is outcome.default
    assert "failed its check" in outcome.refusal


def test_more_waves_must_repay_their_length_and_spill_nothing():
    old = schedule(ir_of(TRIAD), GFX908, Options(0, rivals=())).default._replace(waves=8, groups=8, length=100)
    assert old._replace(waves=10, groups=10, length=125).is_better_than(old)
    assert not old._replace(waves=10, groups=10, length=126).is_better_than(old)
    assert not old._replace(waves=7, groups=7, length=10).is_better_than(old)
    assert not old._replace(length=99.5).is_better_than(old)
    spilling = type(old.resources)(**{**vars(old.resources), "spills": 1})
    assert not old._replace(length=50, resources=spilling).is_better_than(old)


def test_only_occupancies_that_let_in_a_group_are_sought():
    def sought(*usage, most=None):
        return [own.waves for own in targets(GFX908, Usage(*usage), most)], ceiling_cause(GFX908, Usage(*usage), most)

    assert sought(256, 40) == ([6, 7, 8, 9, 10], "the hardware")
    assert sought(1024, 64) == ([4, 8], "the hardware")
    assert sought(256, 64, 12_000) == ([4, 5], "local memory")
    assert sought(256, 40, most=7) == ([6, 7], "--waves")


@pytest.mark.parametrize("arch", ["gfx908", "gfx90a", "gfx1030"])
def test_llvm_s_own_order_is_written_back_as_llvm_writes_it(arch):
    """An outside judge of the graph, of the flags on sub-registers, and of the check."""
    before, after = (
        llc(ir_of(TILES, arch), arch, stop) for stop in ("-stop-before=machine-scheduler", AFTER_SCHEDULER)
    )
    function, scheduled = read_function(before, "tiles"), read_function(after, "tiles")

    def bare(line):
        return re.sub(r"undef |killed |dead ", "", line)

    places = {bare(line): number for number, line in enumerate(scheduled.lines)}
    pairs = []
    for region in regions(function, architecture(arch)):
        lines = [bare(function.lines[own.line]) for own in region.instructions]
        if len(set(lines)) == len(lines):
            pairs.append((region, tuple(sorted(region.graph.given, key=lambda node: places[lines[node]]))))
    assert any(order != region.graph.given for region, order in pairs)
    ours = reordered(function, pairs, 4)
    assert faults(before, ours) == []
    moved = [own.line for region, order in pairs if order != region.graph.given for own in region.instructions]
    lines = ours.split("\n")
    assert any("undef" in lines[number] for number in moved)
    assert ["undef" in lines[number] for number in moved] == ["undef" in scheduled.lines[number] for number in moved]
    check_assembly(resumed(ours, architecture(arch), "-verify-machineinstrs"), arch)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--arch", "sm_90"], "only AMD's machine code"),
        (["--arch", "gfx9"], "is not known"),
        (["-o", "k.s"], "choose with --kernel from triad, decimate"),
        (["--kernel", "triad", "-o", "k.cl"], "this command reads that file"),
        (["--kernel", "triad", "-o", "absent/k.s"], "there is no folder absent"),
        (["--group", "64x32"], "at most 1024"),
        (["--local-bytes", "70000"], "65,536 bytes in all"),
        (["--time-limit", "nan"], "must be from"),
    ],
)
def test_bad_input_is_refused(run, write, arguments, said):
    path = write("k.cl", TRIAD + FILTER)
    status, out, err = run("schedule", path, *arguments)
    assert (status, out, path.read_text()) == (2, "", TRIAD + FILTER)
    assert said in err
