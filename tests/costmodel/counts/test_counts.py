"""Counts against plain loops over every lane."""

from collections import Counter
from itertools import product
from statistics import mean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aristotle.costmodel.counts.requests import SAMPLES, count_requests, sample_values
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.tally import tally
from aristotle.ir.banks import wavefronts
from aristotle.ir.description import read_description
from aristotle.ir.evaluate import evaluate
from aristotle.transform.plan.plan import NAIVE
from tests.support import descriptions, kernel_of, plan_of

requests = st.lists(st.lists(st.integers(0, 300), min_size=32, max_size=32), min_size=1, max_size=3)


def blocks(lanes, element_bytes, block_bytes):
    return {(index * element_bytes + byte) // block_bytes for index in lanes for byte in range(element_bytes)}


def passes(lanes, element_bytes, part=None):
    part = part or min(32, 128 // element_bytes)
    parts = [lanes[start : start + part] for start in range(0, len(lanes), part)]
    return sum(max(Counter(word % 32 for word in blocks(own, element_bytes, 4)).values()) for own in parts)


def brute_force(rows, element_bytes):
    return (
        mean(len(set(lanes)) for lanes in rows),
        mean(len(blocks(lanes, element_bytes, 32)) for lanes in rows),
        mean(len(blocks(lanes, element_bytes, 128)) for lanes in rows),
        mean(passes(lanes, element_bytes) for lanes in rows),
    )


@given(requests, st.sampled_from([1, 2, 4, 8, 16]))
def test_requests(rows, element_bytes):
    assert count_requests(np.array(rows), element_bytes)[:4] == pytest.approx(brute_force(rows, element_bytes))


@given(requests, st.sampled_from([8, 16]))
def test_wide_local_reads_go_faster_when_neighbours_share(rows, element_bytes):
    paired = np.array(rows)[:, np.arange(32) & ~1]
    expected = [passes(lanes, element_bytes, 256 // element_bytes) for lanes in paired.tolist()]
    assert wavefronts(paired, element_bytes).tolist() == expected


@settings(max_examples=60)
@given(descriptions())
def test_the_requests_of_random_kernels(description):
    kernel = read_description({**description, "guard": None}).kernel
    shape = (SAMPLES, min(32, kernel.group_items))
    values = {name: np.broadcast_to(value, shape) for name, value in sample_values(kernel).items()}
    lanes = [
        [{name: int(v[row, lane]) for name, v in values.items()} for lane in range(shape[1])] for row in range(SAMPLES)
    ]
    for stream in (stream for block in Streams(kernel).streams for stream in block):
        if not stream.accesses[0].guard:
            rows = [[int(evaluate(access.index, lane)) for lane in row] for access in stream.accesses for row in lanes]
            assert stream.request[:4] == pytest.approx(brute_force(rows, stream.accesses[0].array.element.bytes))


@given(
    st.sampled_from([(32, 4), (64, 1), (32, 8)]),
    st.integers(1, 9),
    st.integers(1, 9),
    st.integers(1, 3),
    st.sampled_from(["float", "double"]),
)
def test_the_sectors_that_a_group_touches(group, rows, columns, stride, element):
    index = f"(y + i)*n + x*{stride} + j"
    kernel = kernel_of({"index": index, "loops": {"i": rows, "j": columns}, "type": element}, group=group)
    array = kernel.accesses[0].array
    indices = [(y + i) * 2048 + x * stride + j for x, y, i, j in product(*map(range, (*group, rows, columns)))]
    assert Streams(kernel).footprints[array].group.sectors == len(blocks(indices, array.element.bytes, 32))


def test_matrix_multiply():
    kernel = kernel_of("205", "302")
    streams = Streams(kernel)
    naive, staged = tally(streams, NAIVE), tally(streams, plan_of(kernel))
    # The two rows of a warp share a bank, so a takes two passes and b one.
    assert (naive.loads, naive.load_wavefronts, naive.barriers) == (2 * 2048, 3 * 2048, 0)
    assert (staged.loads, staged.barriers) == (2 * 2048 / 16, 2 * 2048 / 32)
    assert staged.fetched_sectors == naive.fetched_sectors == 2 * 16 * 2048 / 8


def test_a_sum_in_memory_is_stored_every_iteration_only_if_it_may_alias():
    maps = ("205", {"index": "y*n + x", "loops": {"k": "n"}, "mode": "update"})
    stores = [tally(Streams(kernel_of(*maps, may_alias=alias)), NAIVE).stores for alias in (False, True)]
    assert stores == [1, 2048]
