"""Generated source kernels are staged, checked, timed and stored as what they are."""

from dataclasses import replace
from itertools import islice
from math import inf
from time import monotonic
from typing import NamedTuple

import pytest

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.device.collect import collection
from aristotle.device.collect.collection import Budget, collect
from aristotle.device.measure.scale import scale_for
from aristotle.device.variants import rewrites
from aristotle.device.variants.kernels import IRREGULAR_FAMILIES, generated_kernel
from aristotle.device.variants.kernels.writing import GeneratedKernel
from aristotle.device.variants.rewrites import Rewrites, collect_rewrites, generated_sources
from aristotle.device.variants.timing import timed_batches
from aristotle.errors import InputError
from aristotle.ir.describe import describe
from aristotle.ir.description import read_description
from aristotle.ir.identity import kernel_key
from aristotle.ir.kernel import Scratch
from aristotle.store import reading
from aristotle.store.connection import connect
from aristotle.store.places import user_database, user_places
from aristotle.store.writing import Recorder
from tests.device.measure.platforms import store_platform

NUMBERED = """__kernel void numbered(__global const float *a, __global float *out) {
    int x = get_global_id(0);
    out[x] = a[x] + a[x + 1] + a[x + 2] + 1234;
}"""


def numbered(items):
    return GeneratedKernel("numbered", 0, "opencl", NUMBERED, (items,), (64,), {})


class Faulty(NamedTuple):
    """Gets a number wrong, so that only running the kernel shows it."""

    sound: Rewrites

    def __call__(self):
        batch = self.sound()
        wrong = {key: each.with_text(each.source.text.replace("1234", "4321")) for key, each in batch.programs.items()}
        return batch._replace(programs=wrong)


@pytest.fixture
def recorder(cpu, monkeypatch):
    store_platform(cpu.device)
    monkeypatch.setattr("aristotle.device.measure.pool.worker_count", lambda _: 1)
    with connect(user_database(), create=True) as connection:
        yield Recorder(connection, user_places()[0].platform.name)


def timed(recorder, number, *sources):
    platform = user_places()[0].platform
    return list(collect_rewrites(recorder, platform, scale_for(platform.device, platform.rates), sources, number, inf))


def test_a_pair_is_stored_once(recorder, cpu_number):
    assert [timed(recorder, cpu_number, numbered(4096)) for _ in "12"] == [[(1, [])], []]
    assert reading.totals(recorder.connection, recorder.platform_id).pairs == 1


def test_a_rewrite_that_changes_the_output_is_a_failure(recorder, cpu_number, monkeypatch):
    monkeypatch.setattr(rewrites, "timed_batches", lambda makers, *rest: timed_batches(map(Faulty, makers), *rest))
    ((pairs, (failure,)),) = timed(recorder, cpu_number, numbered(4096))
    assert (pairs, failure.kind, failure.stage) == (0, "mismatch", ("a",))


def test_a_collection_gives_source_kernels_the_last_sixth_of_its_time(recorder, cpu_number, monkeypatch):
    shares = []

    def no_rounds(self, seed):
        shares.append(round((self.deadline - monotonic()) / 3000, 2))
        return ()

    monkeypatch.setattr(collection.Collection, "rounds", no_rounds)
    monkeypatch.setattr(rewrites, "generated_sources", lambda *_: map(numbered, (4096, 8192, 16384)))
    collect(cpu_number, Budget(3000, None, 0, 2), 0)
    assert (shares, reading.totals(recorder.connection, recorder.platform_id).pairs) == ([0.83], 2)


@pytest.mark.parametrize("family", IRREGULAR_FAMILIES)
def test_each_kind_can_be_staged_and_keeps_its_key_when_stored(family):
    platform = choose_platform("h100")[0].platform
    scale = scale_for(platform.device, platform.rates)
    batches = (Rewrites(generated_kernel(family, seed), platform, scale)() for seed in range(12))
    kernel, _ = next(filter(None, batches)).about
    assert kernel_key(read_description(describe(kernel)).kernel) == kernel_key(kernel)


def test_both_languages_get_each_kind():
    platform = choose_platform("h100")[0].platform
    drawn = islice(generated_sources(("opencl", "cuda"), scale_for(platform.device, platform.rates), 0), 50)
    assert len({each[:3:2] for each in drawn if each.family in IRREGULAR_FAMILIES}) == 2 * len(IRREGULAR_FAMILIES)


@pytest.mark.parametrize("family", ["private_counts", "private_lags", "constant_by_data", "constant_by_id"])
def test_its_storage_is_in_its_key(family):
    kernel = generated_kernel(family, 0).analysis().reading.kernel
    assert kernel_key(kernel) != kernel_key(replace(kernel, scratch=Scratch(), operands=frozenset()))


@pytest.mark.parametrize(
    ("scratch", "field"),
    [
        ({}, "scratch.bytes"),
        ({"bytes": 64, "accesses": {"k": -1}}, "scratch.accesses.k"),
        ({"bytes": 64, "scattered_stores": "x"}, "scratch.scattered_stores"),
        (7, "scratch"),
    ],
)
def test_a_bad_scratch_is_named(scratch, field):
    with pytest.raises(InputError) as caught:
        read_description({"maps": ["MAP-205"], "scratch": scratch})
    assert caught.value.field == field
