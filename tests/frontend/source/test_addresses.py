"""The addresses that are read from source, against those of a run under Oclgrind."""

import pytest

from aristotle.ir.trace import MemoryAccess
from tests.device.verify.kernels import analysis_of, opencl
from tests.frontend.source.addresses import build_plugin, compare

PARAMETERS = "__global const float *a, __global float *out, int w, int h"
HELPERS = """#define AT(i, j) a[mad24(i, w, j)]
typedef struct { short tag; float weight[2]; } Cell;
float row_sum(__global const float *row, int n) { float s = 0; while (n-- > 0) s += *row++; return s; }
"""
INSIDE = "if (x >= w || y >= h) return; "
BODIES = {
    "clamped": INSIDE + "for (int k = -1; k < 2; k++) out[y*w + x] += AT(clamp(y + k, 0, h - 1), max(x - 1, 0));",
    "helper": INSIDE + "out[x*h + y] = row_sum(a + y*w, w);",
    "split": "int i = y*get_global_size(0) + x; if (i < w*h) out[i] = vload2(i % w * h + i / w, a).y;",
    "record": INSIDE + "out[y*w + x] = ((__global const Cell *)a)[x + y].weight[x & 1];",
    "unsigned": "uint u = x - 2; if (u < w) for (uint s = 4; s > 0; s >>= 1) out[y*w + u] = a[u + s];",
}
TILED = """__local float tile[3][4];
int lx = get_local_id(0), ly = get_local_id(1);
float sum = 0;
for (int t = 0; t < 8; t += 4) {
    tile[ly][lx] = a[y*w + t + lx];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 4; k++) { if (k > lx) break; sum += tile[ly][k]; }
    barrier(CLK_LOCAL_MEM_FENCE);
}
out[y*w + x] = sum;"""


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    return build_plugin(tmp_path_factory.mktemp("plugin"))


def small(body):
    return analysis_of(HELPERS + opencl(PARAMETERS, body), grid=(8, 6), group=(4, 3), w=7, h=5)


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_the_description_has_the_real_addresses(body, plugin):
    outcome, cause, accesses = compare(small(body), plugin)
    assert (outcome, cause) == ("description", "") and accesses > 200


def test_the_trace_has_those_of_local_memory_too(plugin):
    assert compare(small(TILED), plugin).outcome in ("trace", "description")


@pytest.mark.parametrize("storage", ["global", "local"])
def test_a_wrong_address_would_show(storage, plugin):
    analysis = small(TILED)
    events = list(analysis.trace.events)
    at = next(
        n for n, event in enumerate(events) if isinstance(event, MemoryAccess) and event.region.storage == storage
    )
    events[at] = events[at]._replace(offset=events[at].offset + 1)
    object.__setattr__(analysis.trace, "events", tuple(events))
    assert compare(analysis, plugin).outcome == "mismatch"
