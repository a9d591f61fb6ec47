"""Rewrites that PoCL gets wrong without a barrier before their chunks. Each guard stops a group's first work-item."""

import pytest

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.device.verify.runner import open_backend
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import chosen_kernels
from tests.applications.checks import on_device
from tests.applications.variants import Variant

COLUMN = "for (int i = -40; i < 41; i++) s += a[(y + i + 40)*(w + 48) + x + 24];"
ROWS = "for (int o = 0; o < 2; o++) { s += b[y*w + x + o]; for (int i = 0; i < n; i++) s += a[(o*h + y)*n + i]; }"


def analysis(guard, body, group):
    text = f"""__kernel void k(__global const uint *a, __global const uint *b, __global uint *out, int w, int h, int n)
{{
    const int x = get_global_id(0), y = get_global_id(1);
    uint s = 0;
    if ({guard}) {{
        {body}
        out[y*w + x] = s;
    }}
}}"""
    return chosen_kernels(sent_source(text, Settings(launch=Launch((64, 64), group, {"w": 64, "h": 64, "n": 200}))))[0]


@pytest.mark.parametrize(
    ("guard", "loop", "group"),
    [
        ("x >= y", COLUMN, (32, 4)),
        ("x >= 1 && x < w - 1", COLUMN, (16, 16)),
        ("x > 2 && x < w - 2 && y > 0 && y < h - 1", ROWS, (8, 8)),
    ],
)
def test_a_tile_read_before_the_chunks_counts_for_every_work_item(guard, loop, group):
    kernel = analysis(guard, f"s += b[y*w + x]; {loop}", group)
    text = rewrite(kernel, choose_platform("xeon-pocl")[0], ["a", "b"]).text
    assert on_device(kernel, [Variant("rewrite", text)], open_backend("opencl", "cpu")) == []


def test_a_plain_guard_costs_no_barrier():
    kernel = analysis("x >= y", f"s = b[y*w + x]; {COLUMN}", (32, 4))
    text = rewrite(kernel, choose_platform("xeon-pocl")[0], ["a"]).text
    assert "barrier" not in text.partition("for (; staged")[0]
