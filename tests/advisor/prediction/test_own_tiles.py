"""Keep it or remove it, and the time of a kernel with its tiles as they are written."""

import json
from importlib.resources import files

import pytest

import aristotle
from tests.frontend.source.test_reading import analysis

HEAD = "__global__ void k(const float *__restrict__ a, float *__restrict__ o, int n)"
IDS = "int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x*32 + tx, y = blockIdx.y*32 + ty;"
LAUNCH = {"group": (32, 32), "grid": (4096, 4096), "args": {"n": 4096}}
FILLS = {
    "plain": "for (int c = 0; c < n; c += 32) { t[ty][tx] = a[(blockIdx.x*32 + ty)*n + c + tx];",
    "ahead in a variable": "float next = a[(blockIdx.x*32 + ty)*n + tx];\n"
    "for (int c = 0; c < n; c += 32) { t[ty][tx] = next;\n"
    "if (c + 32 < n) next = a[(blockIdx.x*32 + ty)*n + c + 32 + tx];",
    "through an array": "for (int c = 0; c < n; c += 32) { float held[2];\n"
    "for (int i = 0; i < 2; i++) held[i] = a[(blockIdx.x*32 + ty % 16 + i*16)*n + c + tx];\n"
    "for (int j = 0; j < 2; j++) if (ty < 16) t[ty + j*16][tx] = held[j];",
    "by lanes": "for (int c = 0; c < n; c += 32) { if (tx < 8) {\n"
    "float4 v = *(const float4 *)&a[(blockIdx.x*32 + ty)*n + c + tx*4];\n"
    "t[ty][tx*4] = v.x; t[ty][tx*4 + 1] = v.y; t[ty][tx*4 + 2] = v.z; t[ty][tx*4 + 3] = v.w; }",
}


def rows(fill, pitch=33):
    """Each thread sums one row of `a`, which is not coalesced without the tile."""
    return f"""{HEAD} {{ {IDS} __shared__ float t[32][{pitch}]; float s = 0;
        {FILLS[fill]} __syncthreads(); for (int i = 0; i < 32; i++) s += t[tx][i]; __syncthreads(); }}
        o[y*n + x] = s; }}"""


def predict(text, **launch):
    return aristotle.predict(source=text, platform="h100", **(launch or LAUNCH))


@pytest.mark.parametrize("fill", FILLS)
def test_a_copy_is_known_for_one_however_it_is_filled(fill):
    (tile,) = predict(rows(fill)).tiles
    assert (tile.role, tile.copies, tile.advice in ("keep", "change")) == ("copy", ("a",), True)
    assert tile.speedup > 5


def test_a_read_that_starts_at_another_column_in_each_thread_is_traced_back():
    text = rows("plain").replace(
        "int i = 0; i < 32; i++) s += t[tx][i]", "int i = ty; i < ty + 32; i++) s += t[tx][i % 32]"
    )
    assert analysis(text, **LAUNCH).already_staged == {"a"}


def test_the_time_has_the_tiles_own_bank_conflicts():
    assert predict(rows("plain", pitch=32)).given_us > 4 * predict(rows("plain")).given_us


def test_requests_wavefronts_and_barriers_are_counted():
    own = analysis(rows("plain"), **LAUNCH).as_written.own_local
    assert (own.bytes, own.barriers, own.requests, own.wavefronts) == (32 * 33 * 4, 256, 128 * 33, 128 * 33)
    # With rows that stay aligned, four reads become one. Its quarter warps each meet in the same banks.
    own = analysis(rows("plain", pitch=32), **LAUNCH).as_written.own_local
    assert (own.requests, own.wavefronts) == (128 * 9, 128 * (1 + 8 * 32))


def test_a_tile_with_no_reuse_is_to_be_removed():
    body = "__shared__ float t[32][32]; t[tx][ty] = a[y*n + x]; __syncthreads(); o[y*n + x] = t[31 - tx][ty];"
    text = f"{HEAD} {{ {IDS} {body} }}"
    (tile,) = predict(text).tiles
    assert (tile.advice, tile.interval[1] < 1) == ("remove", True)


def test_a_tile_of_an_array_that_is_overwritten_is_kept():
    text = """__global__ void k(float *a) { __shared__ float t[256]; int i = threadIdx.x;
        float *row = a + blockIdx.x*256;
        t[i] = row[i]; __syncthreads(); row[i] = t[(i + 1) % 256]; }"""
    (tile,) = predict(text, group=256).tiles
    assert (tile.advice, tile.speedup, "stores to `a`" in tile.reason) == ("keep", None, True)


def test_a_sum_is_communication_and_its_barriers_cost_time():
    text = """__global__ void k(const float *a, float *o) { __shared__ float t[256]; int i = threadIdx.x;
        t[i] = a[blockIdx.x*256 + i];
        for (int s = 128; s > 0; s >>= 1) { BARRIERS if (i < s) t[i] += t[i + s]; }
        if (i == 0) o[blockIdx.x] = t[0]; }"""
    few, many = (predict(text.replace("BARRIERS", "__syncthreads();" * count), group=256) for count in (1, 16))
    assert [(tile.role, tile.advice) for tile in few.tiles] == [("communication", "keep")]
    assert many.given_us > 1.5 * few.given_us


def test_two_versions_side_by_side(run, write):
    write("plain.cu", f"{HEAD} {{ {IDS} float s = 0; for (int i = 0; i < n; i++) s += a[x*n + i]; o[y*n + x] = s; }}")
    write("tiled.cu", rows("plain"))
    command = (
        "predict",
        "plain.cu",
        "--against",
        "tiled.cu",
        "--group",
        "32x32",
        "--arg",
        "n=4096",
        "--platform",
        "h100",
    )
    report = json.loads(run(*command, "--format", "json")[1])
    assert (report["verdict"], report["against"]["grid"]) == ("gain", report["original"]["grid"])
    assert report["speedup"] == pytest.approx(report["original"]["us"] / report["against"]["us"], rel=0.01)
    assert report["against"]["us"] == predict(rows("plain")).given_us
    assert run(*command)[1].startswith("k in tiled.cu is ")


def test_a_kernel_with_several_versions_has_no_time(run, write):
    body = "for (int i = 0; i < n; i++) s += a[x*n + i]; o[y*n + x] = s;"
    write("one.cu", f"{HEAD} {{ {IDS} float s = 0; {body} }}")
    write("two.cu", f"{HEAD} {{ {IDS} float s = 0; if ((size_t)a % 16 == 0) {{ {body} }} else {{ {body} }} }}")
    report = json.loads(run("predict", "one.cu", "--against", "two.cu", "--group", "32x32", "--format", "json")[1])
    assert (report["verdict"], "several versions" in report["reason"]) == ("unknown", True)


@pytest.mark.parametrize("arguments", [("MAP-205", "--against", "a.cu"), ("a.cu", "--against-grid", "64")])
def test_against_needs_two_source_files(run, write, arguments):
    write("a.cu", rows("plain"))
    status, _, error = run("predict", *arguments)
    assert (status, "--against" in error) == (2, True)


def test_a_hash_with_a_64_bit_constant_can_index_a_tile():
    text = """__global__ void k(const unsigned long long *keys, float *o) {
        __shared__ float t[256];
        t[threadIdx.x] = o[threadIdx.x];
        __syncthreads();
        o[blockIdx.x*256 + threadIdx.x] = t[(keys[0] + (threadIdx.x & 0xffffffffffffff00ull)) % 256];
    }"""
    assert [tile.name for tile in predict(text, group=256).tiles] == ["t"]


def test_pyopencls_headers_need_no_folder(run, write):
    body = "{ a[get_global_id(0)] = cfloat_conj(a[get_global_id(0)]); }"
    write("k.cl", f"#include <pyopencl-complex.h>\n__kernel void k(__global cfloat_t *a) {body}")
    assert json.loads(run("predict", "k.cl", "--platform", "h100", "--format", "json")[1])["verdict"] == "similar"


@pytest.mark.parametrize(("turns", "is_judged"), [(8, True), (4096, False)])
def test_a_long_loop_of_one_thread_leaves_no_time(turns, is_judged):
    text = """__global__ void k(const float *w, float *c, float *o, int n) {
        int i = blockIdx.x*256 + threadIdx.x;
        o[i] = w[i]*2;
        if (i == 0) for (int x = 1; x < n; x++) c[x] = w[x] + c[x - 1];
    }"""
    answer = predict(text, grid=4096, group=256, args={"n": turns})
    assert ("long loop alone" not in answer.reason, bool(answer.naive_us)) == (is_judged, is_judged)
    assert is_judged or answer.best.verdict == "unknown"


def test_a_long_loop_of_one_thread_leaves_a_tile_no_factor():
    text = """__global__ void k(double *w, double *c, const double *total, int n) {
        __shared__ double sum;
        int i = blockIdx.x*512 + threadIdx.x;
        if (threadIdx.x == 0) sum = total[0];
        __syncthreads();
        if (i < n) w[i] /= sum;
        __syncthreads();
        if (i == 0) for (int x = 1; x < n; x++) c[x] = w[x] + c[x - 1];
    }"""
    answer = predict(text, grid=4096, group=512, args={"n": 4096})
    assert (answer.tiles[0].advice, answer.tiles[0].speedup, answer.given_us) == ("unknown", None, None)
    assert "long loop alone" in answer.tiles[0].reason


def test_a_pair_that_opencl_measured_is_less_sure_for_cuda():
    texts = (files("aristotle.kernels.applications").joinpath(f"transpose.{end}").read_text() for end in ("cl", "cu"))
    opencl, cuda = (predict(text, group=(16, 16)) for text in texts)
    assert (opencl.basis, cuda.basis, cuda.speedup) == ("measured", "measured", opencl.speedup)
    assert opencl.interval[1] / opencl.speedup < 1.04 <= cuda.interval[1] / cuda.speedup


NEIGHBOURS = """__global__ void k(const float3 *a, const int *first, const int *around, float *o) {
    __shared__ float3 t[64];
    int x = blockIdx.x*64 + threadIdx.x;
    float3 own = a[x];
    float s = 0;
    for (int c = 0; c < 27; c++) {
        int cell = around[blockIdx.x*27 + c], start = first[cell], count = first[cell + 1] - start;
        if (threadIdx.x < count) t[threadIdx.x] = a[start + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < count; j++) s += fmaxf(own.x*t[j].x + own.y*t[j].y + own.z*t[j].z, 0.f);
        __syncthreads();
    }
    o[x] = s;
}"""
CELLS = {"group": (64,), "grid": (2**21,)}


def test_without_its_tile_a_kernel_keeps_the_base_that_data_gives():
    kernel = analysis(NEIGHBOURS, **CELLS).reading.kernel
    looped = [access.index.names for access in kernel.accesses if len(access.loops) == 2]
    assert looped and all({"c", "j"} <= names for names in looped)


def test_a_tile_that_pays_on_some_data_only_is_not_to_be_removed():
    """On an H100, such a kernel takes 0.91x as long without its tile at 4 points to a cell, and 1.36x at 60."""
    (tile,) = predict(NEIGHBOURS, **CELLS).tiles
    assert tile.advice == "unknown" and "depends on the data" in tile.reason
