"""The tuned variants of a collection, with PoCL in a GPU's place."""

from math import inf
from time import monotonic, sleep
from typing import NamedTuple

import pytest

from aristotle.costmodel import current
from aristotle.costmodel.variants.model import VariantModel
from aristotle.costmodel.variants.stored import measured_tunings
from aristotle.device.collect import collection
from aristotle.device.collect.collection import Budget, collect
from aristotle.device.variants import collecting
from aristotle.device.variants.collecting import GeneratedVariants, collect_variants, tuned_kernels
from aristotle.device.variants.kernels import FAMILIES
from aristotle.device.variants.kernels.writing import GeneratedKernel
from aristotle.device.variants.timing import TimedBatch, timed_batches
from aristotle.errors import AristotleError
from aristotle.frontend.syntax.parser import PARSER
from aristotle.store.connection import connect
from aristotle.store.places import user_database, user_places
from aristotle.store.records import Failure
from aristotle.store.writing import Recorder
from tests.device.measure.platforms import store_platform

SCALE = """__kernel void scale(__global const float *a, __global float *b, int n) {
    int i = get_global_id(0);
    if (i < n) b[i] = a[i] * 2;
}"""


class SmallVariants(GeneratedVariants):
    """Of a kernel that a CPU builds and runs quickly. There are three, whatever the family."""

    @property
    def source(self):
        items = 4096 << min(self.seed, 2)
        return GeneratedKernel(self.family, self.seed, "opencl", SCALE, (items,), (256,), {"n": items})

    def __call__(self):
        batch = super().__call__()
        return batch and batch._replace(programs=dict(list(batch.programs.items())[:2]))


class SlowToBuild(NamedTuple):
    def __call__(self):
        sleep(100)


@pytest.fixture
def recorder(cpu, monkeypatch):
    store_platform(cpu.device)
    monkeypatch.setattr(collecting, "GeneratedVariants", SmallVariants)
    monkeypatch.setattr(collecting, "FAMILIES", ["scale"])
    monkeypatch.setattr("aristotle.device.measure.pool.worker_count", lambda _: 1)
    with connect(user_database(), create=True) as connection:
        yield Recorder(connection, user_places()[0].platform.name)


@pytest.fixture
def timed(monkeypatch):
    """The seeds of the kernels that reach the device."""
    seeds = []

    def watched(*arguments):
        for batch in timed_batches(*arguments):
            seeds.extend([batch.task.seed] if batch.times else [])
            yield batch

    monkeypatch.setattr(collecting, "timed_batches", watched)
    return seeds


def test_a_collection_times_variants_after_its_pairs_and_resumes(recorder, timed, cpu_number, monkeypatch):
    for kernels in (1, 2, 2):
        collect(cpu_number, Budget(3600, 1, kernels), 0, VariantModel())
        assert len(tuned_kernels(recorder)) == kernels
    assert timed == [0, 1]
    assert len(list(measured_tunings(recorder.connection, recorder.platform_id))) == 4
    assert recorder.connection.execute("SELECT count(*) FROM pairs").fetchone()[0]

    monkeypatch.setattr("aristotle.costmodel.variants.training.timed_kernels", None)
    assert current.trained_variants(user_places()[0]) == {}, "they are too few, which is seen before any counting"


def test_pairs_leave_a_third_of_the_time_only_while_variants_are_wanted(recorder, cpu_number, monkeypatch, capsys):
    shares = []

    def no_rounds(self, seed):
        shares.append(round((self.deadline - monotonic()) / 3000, 2))
        return ()

    def no_variants(recorder, platform, model, number, deadline, seed):
        shares.append(round((deadline - monotonic()) / 3000, 2))
        yield from ()

    monkeypatch.setattr(collection.Collection, "rounds", no_rounds)
    monkeypatch.setattr(collecting, "collect_variants", no_variants)
    collect(cpu_number, Budget(3000, None), 0, VariantModel())
    collect(cpu_number, Budget(3000, None, 0), 0, VariantModel())
    collect(cpu_number, Budget(3000, None), 0)
    monkeypatch.setattr(PARSER, "parse", lambda _: "libclang could not be loaded")
    collect(cpu_number, Budget(3000, None), 0, VariantModel())
    assert shares == [0.67, 1, 1, 1, 1]
    assert "tuned variants are skipped, since they must be parsed: libclang" in capsys.readouterr().err


@pytest.mark.parametrize(("kind", "is_tried_again"), [("hang", False), ("build", True)])
def test_a_kernel_that_failed_on_the_device_is_not_tried_again(recorder, cpu_number, monkeypatch, kind, is_tried_again):
    def failing(makers, *_):
        maker = next(makers)
        yield TimedBatch(maker, None, (), maker() and Failure(kind, "scripted"))

    monkeypatch.setattr(collecting, "timed_batches", failing)
    runs = [
        list(collect_variants(recorder, user_places()[0].platform, VariantModel(), cpu_number, inf, 0)) for _ in "12"
    ]
    assert runs == [[0], [0] if is_tried_again else []]


def test_a_kernel_that_would_run_for_seconds_is_left_out(cpu):
    store_platform(cpu.device, plain_ops_per_ns=1e-3)
    platform = user_places()[0].platform
    roomy = platform._replace(device=platform.device._replace(kind="gpu", memory_bytes=2**37, buffer_bytes=2**35))
    with pytest.raises(AristotleError, match="would run too long"):
        GeneratedVariants(next(iter(FAMILIES)), 0, ("opencl",), roomy, VariantModel())()


def test_a_batch_that_is_still_building_does_not_hold_up_the_end(cpu_number):
    def makers():
        asked.append(monotonic())
        yield SlowToBuild()

    asked = []
    assert list(timed_batches(makers(), cpu_number, monotonic() + 12, grace_seconds=1)) == []
    assert monotonic() - asked[0] < 50


@pytest.mark.parametrize(("kind", "has_variants"), [("gpu", True), ("cpu", False)])
def test_the_command_asks_for_variants_only_on_a_gpu(run, cpu, monkeypatch, kind, has_variants):
    def stopped(number, effort, seed, variant_model):
        raise AristotleError(
            f"{effort.tuned_kernels} kernels, with rules: {bool(variant_model and variant_model.rules)}"
        )

    monkeypatch.setattr(collection, "collect", stopped)
    monkeypatch.setattr("aristotle.app.cli.measuring.choose_address", lambda _: 0)
    found = cpu._replace(device=cpu.device._replace(kind=kind))
    monkeypatch.setattr("aristotle.app.cli.measuring.device_at", lambda _: found)
    assert f"80 kernels, with rules: {has_variants}" in run("collect", "--quick", "--budget", "9")[2]
