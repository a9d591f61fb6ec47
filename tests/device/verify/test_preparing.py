import pickle

import numpy as np
import pytest

from aristotle.device.verify.preparing import make_job
from aristotle.errors import AristotleError
from tests.device.verify.kernels import analysis_of, buffers_of, opencl

ARRAYS = "__global const float *a, __global float *out, int n"
GATHER = opencl("__global const int *at, __global const float *a, __global float *out", "out[x] = a[at[x]];")


@pytest.mark.parametrize(
    ("body", "before", "elements"),
    [
        ("out[x] = a[x];", 0, 64),
        ("if (x < n) out[x] = a[x];", 0, 50),
        ("if (x >= n) return; out[x] = a[x - 2] + a[x + 2];", 2, 52),
        ("for (int k = -2; k < 3; k++) if (x + k >= 0 && x + k < n) out[x] += a[x + k];", 0, 50),
        ("out[x] = a[clamp(x - 3, 0, n - 1)] + a[x > 0 ? x - 1 : 0] * (x < n);", 0, 63),
        ("if (x < n) for (int k = 0; k <= x; k++) out[x] += a[x * n + k];", 0, 2500),
        ("for (int k = x; k < 4 * n; k += get_global_size(0)) out[x] += a[k];", 0, 200),
        ("for (int s = 1; s < n; s *= 2) out[x] += a[s];", 0, 50),
        ("uint u = x - 1; if (u < n) out[x] = a[u];", 0, 50),
        ("out[x] = vload4(x, a).w;", 0, 256),
        ("if (n < 0) out[x] = a[1 << 30];", 0, 1),
    ],
)
def test_a_buffer_is_as_large_as_its_accesses(body, before, elements):
    buffer = buffers_of(opencl(ARRAYS, body), n=50)["a"]
    assert (buffer.bytes_before, buffer.bytes) == (4 * before, 4 * elements)


def test_an_unguarded_kernel_runs_on_the_rounded_grid():
    assert buffers_of(opencl(ARRAYS, "out[x] = a[x];"), grid=(50,))["out"].bytes == 4 * 64


def test_an_index_that_only_data_bounds_needs_a_file():
    with pytest.raises(AristotleError, match=r"size of a: on line 3 .* data in at .* --input a=FILE\.npy"):
        buffers_of(GATHER)
    assert buffers_of(GATHER, {"at": np.arange(64, dtype=np.int32) * 3})["a"].bytes == 4 * 190
    at = buffers_of(GATHER, {"a": np.ones(10, np.float32)})["at"].period(0).view(np.int32)
    assert (at.min(), at.max()) == (0, 9)


def test_data_that_feeds_indices_stays_inside_its_table():
    body = "out[x] = table[at[x] + 1] + a[bytes[x]] + a[at[x] % 300];"
    text = "__constant float table[12] = {1};" + opencl(f"__global int *at, __global uchar *bytes, {ARRAYS}", body)
    assert buffers_of(text)["at"].period(0).view(np.int32).max() == 10
    assert buffers_of(text.replace("table[at[x] + 1]", "0"))["a"].bytes == 4 * 300


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"a": np.ones(64)}, "takes float32, and its file holds float64"),
        ({"a": np.ones(10, np.float32)}, "has 10 elements, and the kernel can reach 64"),
        ({"aa": np.ones(64, np.float32)}, "did you mean a"),
    ],
)
def test_a_file_must_fit(inputs, message):
    with pytest.raises(AristotleError, match=message):
        buffers_of(opencl(ARRAYS, "out[x] = a[x];"), inputs)


def test_records_are_filled_field_by_field():
    text = "typedef struct { char tag; double mass; float3 at; } Body;"
    buffer = buffers_of(text + opencl("__global Body *b", "b[x].mass += b[x].at.z;"))["b"]
    records = buffer.period(0).view(buffer.dtype)
    assert buffer.dtype.names == ("tag", "mass", "at.x", "at.y", "at.z")
    assert all(0 < records[field].min() < records[field].max() <= 1 for field in buffer.dtype.names[1:])
    assert not np.array_equal(buffer.period(0), buffer.period(1))


def test_numbers_local_arrays_and_loaded_sizes():
    parameters = "Box box, float alpha, float beta, __local float *tile, __global int *shape, __global float *out"
    body = "tile[get_local_id(0) + 2] = alpha + beta; out[x * shape[1] + box.left] = tile[2];"
    text = "typedef struct { float scale; int left; } Box;" + opencl(parameters, body)
    job = pickle.loads(pickle.dumps(make_job(analysis_of(text, box_left=5, shape_1=7), values={"alpha": 1.5})))
    box, alpha, beta, tile, *_ = job.original.arguments
    assert np.frombuffer(box.data, np.int32)[1] == 5 and np.frombuffer(alpha.data, np.float32) == 1.5
    assert f"beta={np.frombuffer(beta.data, np.float32)[0]:g}" in " ".join(job.assumed)
    assert tile.local_bytes == 4 * 18
    shape, out = job.buffers
    assert [(offset, data.view(np.int32)[0]) for offset, data in shape.pins] == [(4, 7)]
    assert out.bytes == 4 * (63 * 7 + 6)


@pytest.mark.parametrize(
    ("text", "language", "message"),
    [
        ("__global__ void k(float *a) { a[threadIdx.x] = 1; }", "hip", "not HIP"),
        ("__global__ void k(float **a) { a[threadIdx.x][0] = 1; }", "cuda", "pointer"),
        (opencl("read_only image2d_t picture", ""), "opencl", "picture is an image"),
        (opencl("__global float *a, float f", "int r = 3 * f; a[x + r] = 1;"), "opencl", "depends on r, which"),
        (opencl("__global float *a", "a[x * 100000000L] = 1;"), "opencl", r"can exceed 2\^31"),
        (opencl("__global float *a", "a[x] = missing;"), "opencl", "cannot be read"),
    ],
)
def test_refusals_name_their_cause(text, language, message):
    with pytest.raises(AristotleError, match=message):
        make_job(analysis_of(text, language=language))
