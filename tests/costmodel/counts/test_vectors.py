"""The kind of code that PoCL makes of each part of a kernel."""

import pytest

from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.vectors import item_work
from aristotle.transform.plan.plan import NAIVE
from tests.support import kernel_of, plan_of

WINDOW = {"name": "a", "index": "x + k", "loops": {"k": 8}}
LONG = {"name": "a", "index": "x + k", "loops": {"k": 100}}
CLAMPED = {"name": "a", "index": "min(x + k, grid_x - 1)", "loops": {"k": 8}}


@pytest.mark.parametrize(
    ("access", "fields", "stage", "expected"),
    [
        (WINDOW, {}, (), ("vector", "unit_loads")),
        (WINDOW | {"type": "float4"}, {}, (), ("scalar", "unit_loads")),
        (WINDOW | {"index": "3*x + k"}, {}, (), ("vector", "strided_loads")),
        (CLAMPED, {}, (), ("scalar", "gather_loads")),
        (CLAMPED, {}, ("a",), ("vector", "unit_locals")),
        (LONG, {}, (), ("loop", "unit_loads")),
        (LONG | {"type": "int"}, {}, (), ("reduction", "unit_loads")),
        (LONG, {}, ("a",), ("split", "unit_locals")),
        (LONG, {"guard": "x < 4000"}, ("a",), ("loop", "unit_locals")),
    ],
)
def test_the_style_and_stride_of_a_read(access, fields, stage, expected):
    kernel = kernel_of(access, grid=[4096], group=[256], **fields)
    counts = item_work(Streams(kernel), plan_of(kernel, *stage) if stage else NAIVE).counts
    assert counts[expected] == access["loops"]["k"]


def test_behind_a_barrier_a_store_by_the_global_id_is_scattered():
    kernel = kernel_of(WINDOW, grid=[4096], group=[256])
    naive, staged = (item_work(Streams(kernel), plan).counts for plan in (NAIVE, plan_of(kernel, "a")))
    assert (naive["vector", "unit_stores"], staged["vector", "gather_stores"]) == (1, 1)
