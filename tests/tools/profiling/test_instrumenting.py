from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from aristotle.costmodel.occupancy.architectures import architecture
from aristotle.costmodel.occupancy.limits import Usage
from aristotle.device.verify.device_code import device_code
from aristotle.device.verify.opencl import OpenCLBackend
from aristotle.device.verify.preparing import make_job
from aristotle.device.verify.runner import Runner
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import read_source
from aristotle.frontend.source.analysis import chosen_kernels
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.ir.tree import Input, walk
from aristotle.store.records import Timing
from aristotle.tools.occupancy.nvidia_compiler import NoCompilerError, compile_for_nvidia
from aristotle.tools.profiling import clocks, measuring
from aristotle.tools.profiling.builds import least_slowed, with_same_occupancy
from aristotle.tools.profiling.clocks import Clock, find_clock, probe_definitions
from aristotle.tools.profiling.instrumenting import RECORDS, instrumented, with_definitions
from aristotle.tools.profiling.measuring import ProfiledKernel, decoded, ratio_uncertainty, record
from tests.device.verify.kernels import analysis_of, opencl

# Every way out of a kernel, and a signature that is hard to add to.
EXITS = """// caf\u00e9 :)
#define LEAVE_IF(test) if (test) return
__kernel void exits(__global int *out, int n);
int twice(int x) { if (x < 0) return 0; return 2 * x; }
void store(__global int *at, int x) { *at = x; }
#ifdef NEVER
__kernel
#else
__kernel __attribute__((reqd_work_group_size(4, 2, 2)))
#endif
void exits(__global int *out, int n /* (at most) */) __attribute__((vec_type_hint(int))) {
    int x = get_global_id(0) + 20 * (get_global_id(1) + 4 * get_global_id(2)), group = get_group_id(0);
    if (group == 0) return; else out[x] = __LINE__;
    LEAVE_IF(group == 1);
    if (group == 2) return store(out + x, twice(x)); else out[x] += n;
#ifdef __x86_64__
    if (group == 3) return;
#endif
    out[x] += __LINE__;
}
__kernel void caller(__global int *out) { exits(out, __LINE__); }
"""
TILED = opencl(
    "__global const float *a, __global float *out, __local float *tile",
    """__local float first;
    int own = get_local_id(0);
    if (own == 0) first = a[x];
    tile[own] = a[x];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own > 9) return;
    out[x] = tile[15 - own] + first;""",
)
TEMPLATE = """namespace n {
template <int N> __global__ void k(float *a);
template <int N> __global__ void k(float *a) {
    if (threadIdx.x > N) return;
    a[threadIdx.x] = 1;
}
template __global__ void k<4>(float *a);
}"""


@pytest.fixture(scope="module")
def backend(cpu):
    return OpenCLBackend(cpu)


def recorded(backend, job, staged=None):
    return record(backend, lambda *_: None, job, ProfiledKernel.of(job.original), staged)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_way_out_is_recorded_and_no_output_changes(backend, write, line_end):
    path = write("exits.cl", EXITS.replace("\n", line_end))
    (analysis,) = chosen_kernels(read_source(path, Settings(Launch((20, 4, 6), (4, 2, 2), {}), kernel="exits")))
    (variant,) = recorded(backend, make_job(analysis)).variants
    assert variant.outputs == "identical"
    assert [len(run.unit) for run in variant.runs] == [30] * 5


def test_barriers_and_local_memory_stay_as_they_are(backend):
    job = make_job(analysis_of(TILED))
    assert instrumented(job.original).source.text.count("barrier") == 1
    recording = recorded(backend, job)
    assert recording.is_telling and recording.variants[0].outputs == "identical"


def test_a_kernel_in_a_raw_string_is_instrumented(backend):
    assert recorded(backend, make_job(analysis_of(f'R"(\n{TILED}\n)"\n'))).variants[0].outputs == "identical"


def test_times_are_nanoseconds_of_the_right_groups(backend):
    body = (
        "float v = a[x]; if (get_group_id(1) == 1 && x < 4) for (int i = 0; i < n; i++) v = v * v + 0.1f; a[x+8*y]=v;"
    )
    job = make_job(
        analysis_of(opencl("__global float *a, int n", body.replace("a[x];", "0.3f;")), (8, 3), (4, 1), n=10**6)
    )
    (variant,) = recorded(backend, job).variants
    least_ns = np.min([run.end_ns - run.start_ns for run in variant.runs], axis=0)
    assert least_ns.argmax() == 2 and least_ns[2] > 100 * np.median(least_ns)
    # A million dependent steps take from one to a hundred cycles each, for one lane or for four.
    assert 2e5 < least_ns[2] < 4e8


def test_probes_that_change_an_output_are_refused(backend):
    job = make_job(analysis_of(opencl("__global int *a", "#ifdef ARISTOTLE_END\nx /= 2;\n#endif\na[x] = 300;")))
    with pytest.raises(AristotleError, match=r"instrumented original kernel gives a different output.*a\[32\]"):
        recorded(backend, job)


def test_a_wrong_rewrite_is_left_out_with_the_reason(backend):
    job = make_job(analysis_of(TILED))
    recording = recorded(backend, job, ProfiledKernel.of(job.original.with_text(TILED.replace("15 -", "14 -"))))
    assert len(recording.variants) == 1 and "the rewrite's output differs" in recording.not_staged


def test_a_cuda_template_keeps_its_signature_and_has_one_probe_at_each_end():
    program = make_job(analysis_of(TEMPLATE, language="cuda")).original
    probed = with_definitions(instrumented(program), probe_definitions(is_nvidia=True))
    assert (probed.kernel, probed.arguments, probed.symbols) == (program.kernel, program.arguments, (RECORDS,))
    code = "#define __cvta_generic_to_global (size_t)\n" + device_code(probed.source, probed.kernel)
    unit = parse(Input(code, "cuda", instances=(probed.kernel,)))
    assert first_problem(unit.kernels[0], unit) is None and f"{RECORDS}[12]" in code
    start, *ends = (node.text for node in walk(unit.kernels[0].function.body) if node.kind == "asm")
    assert "smid" in start and len(set(ends)) == 2


@pytest.mark.parametrize(("language", "text"), [("cuda", TEMPLATE), ("opencl", TILED)], ids=["cuda", "opencl"])
@pytest.mark.parametrize("form", ["GIVEN_IDS", "HARDWARE_IDS", "FIRST_END"])
def test_nvidias_probes_assemble_with_no_local_memory_and_no_barrier(language, text, form):
    plain = make_job(analysis_of(text, language=language)).original
    probed = with_definitions(instrumented(plain), f"#define ARISTOTLE_{form}\n" + probe_definitions(is_nvidia=True))
    try:
        before, after = (compile_for_nvidia(own.source, own.kernel, "sm_90")[0] for own in (plain, probed))
    except NoCompilerError as error:
        pytest.skip(str(error))
    assert before._replace(registers=0) == after._replace(registers=0) and after.registers <= 24


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#define BODY { a[0] = 1; }\n__kernel void k(__global int *a) BODY", "a macro generates the body"),
        ("#define HEAD __kernel void k(__global int *a)\nHEAD { a[0] = 1; }", "it has no parameters"),
        ('#include "other.cl"', "profile that file"),
    ],
)
def test_what_cannot_be_instrumented_is_named(write, text, message):
    write("other.cl", "__kernel void k(__global int *a) { a[0] = 1; }")
    (analysis,) = chosen_kernels(read_source(Path(write("k.cl", text)), Settings()))
    with pytest.raises(AristotleError, match=message):
        instrumented(make_job(analysis).original)


def test_a_clock_that_stands_still_is_refused(backend, monkeypatch):
    monkeypatch.setattr(clocks, "probe_definitions", lambda _: "#define ARISTOTLE_READ_CLOCK(now) now = 7\n")
    with pytest.raises(AristotleError, match=r"has no clock that a kernel can use \(the clock does not advance\)"):
        find_clock(backend, "opencl")


def test_a_slow_counter_gets_its_rate(backend, monkeypatch):
    real = find_clock(backend, "opencl")
    slowed = "#define SLOW(now) (now) >>= 10\n" + real.definitions
    monkeypatch.setattr(clocks, "_TRIAL", clocks._TRIAL.replace("CLOCK(now);", "CLOCK(now); SLOW(now);"))
    monkeypatch.setattr(clocks, "probe_definitions", lambda _: slowed)
    slow = find_clock(backend, "opencl")
    assert slow.ns_per_count == slow.tick_ns == pytest.approx(1024 * real.ns_per_count, rel=0.02)


@pytest.mark.parametrize(
    ("before", "free", "capped", "cap"), [(20, 24, 0, 0), (29, 34, 32, 32), (41, 40, 48, 48), (41, 40, 40, 0)]
)
def test_registers_are_capped_where_that_keeps_the_occupancy(before, free, capped, cap):
    plain = make_job(analysis_of(TILED)).original

    def usage_of(program):
        return Usage(256, before if program == plain else capped if program.most_registers else free)

    assert next(with_same_occupancy(architecture("sm_90"), plain, plain.with_text(""), usage_of)).most_registers == cap


@pytest.mark.parametrize(
    ("overheads", "chosen", "tried"), [((0.01, 0), 0, 1), ((0.24, 0.002, 0), 1, 2), ((0.2, 0.3, 0.08, 0.1), 2, 4)]
)
def test_other_builds_are_tried_while_the_probes_slow_the_kernel(overheads, chosen, tried):
    plain, timed = make_job(analysis_of(TILED)).original, []

    def overhead_of(build):
        timed.append(build)
        return overheads[len(timed) - 1]

    builds = with_same_occupancy(architecture("sm_90"), plain, plain.with_text(""), lambda _: Usage(256, 20))
    assert least_slowed(builds, overhead_of) == timed[chosen] and len(set(timed)) == tried


def test_a_build_is_timed_again_once_it_is_chosen(backend, monkeypatch):
    """Or its overhead would be the least of several noisy ones."""
    timed, time = [], Runner.time
    monkeypatch.setattr(Runner, "time", lambda runner, build: timed.append(build) or time(runner, build))
    monkeypatch.setattr(measuring, "_whole_peak", lambda *_: None)  # only NVIDIA's probes count them
    monkeypatch.setattr(measuring, "architectures", lambda: {"": architecture("sm_90")})
    (variant,) = recorded(backend, make_job(analysis_of(TILED))).variants
    assert variant.outputs == "identical" and timed == [timed[0]] * 2


def test_three_samples_that_disagree_leave_the_overhead_uncertain():
    assert ratio_uncertainty(Timing(100, 148, 0.006, ((100, 148), (100, 149), (100, 101)))) > 0.1


def test_records_are_decoded_and_checked():
    clock, now = Clock("", 1, 32), 1_790_000_000_000_000_001
    words = np.array([[now + 32, now + 96, 143], [now, now + 32, 5]], np.uint64)
    words[:, 0] = ~words[:, 0]
    assert [part.tolist() for part in decoded(words, clock, 144, 1000)] == [[32, 0], [96, 32], [143, 5]]
    assert decoded(words, clock, 132, 1000).unit.tolist() == [1, 0]
    with pytest.raises(AristotleError, match="differs across the device"):
        decoded(words, clock, 132, 10)
    words[1, 1] = 0
    with pytest.raises(AristotleError, match="1 of 2 timing records have no start or no end"):
        decoded(words, clock, 132, 1000)


def test_a_first_end_is_never_before_its_start():
    words = ~np.array([[1000, 1064, 0], [1032, 968, 0]], np.uint64)
    run = decoded(words, Clock("", 1, 32), 132, 1000, has_first_ends=True)
    assert (run.start_ns.tolist(), run.end_ns.tolist()) == ([0, 32], [64, 32])


def test_registers_come_from_nvidias_log(backend):
    log = "ptxas info : Compiling entry function 'k' for 'sm_90'\nptxas info : Used 40 registers, 64 bytes smem"
    built = SimpleNamespace(get_build_info=lambda *_: log)
    assert backend.resources(SimpleNamespace(built=built, program=SimpleNamespace(kernel="k")))[:2] == (40, 64)


@pytest.mark.parametrize(
    ("groups", "is_tried"),
    [((2**20, 1, 1), True), ((1, 65535, 2), True), ((1, 65536, 1), False), ((1, 1, 65536), False)],
)
def test_the_hardwares_ids_are_not_used_for_a_grid_that_runs_in_pieces(groups, is_tried):
    plain = make_job(analysis_of(TILED)).original._replace(grid=groups, group=(1, 1, 1))
    builds = with_same_occupancy(architecture("sm_90"), plain, plain.with_text(""), lambda _: Usage(256, 20))
    assert any("HARDWARE_IDS" in build.source.text for build in builds) == is_tried
