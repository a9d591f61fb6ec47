import sqlite3
from contextlib import closing

import numpy as np
import pytest

from aristotle import AristotleError
from aristotle.ir.identity import kernel_key
from aristotle.ir.steps import KernelVariant, LaunchShape, Step
from aristotle.store import packing, reading
from aristotle.store.connection import connect
from aristotle.store.places import shipped_places
from aristotle.store.records import MAIN_RUN, Failure, Pair, TimedVariant, Timing
from aristotle.store.staging import staged_variant
from aristotle.store.writing import Recorder, add_platform, find_platform, name_stem
from aristotle.transform.plan.recipe import Recipe
from tests.support import kernel_of, plan_of

KERNEL = kernel_of("205", "302")
NAME = "nvidia-h100-80gb-hbm3"


def pair(*stage, recipe=Recipe()):  # noqa: B008
    return Pair(stage, recipe, plan_of(KERNEL, *stage).summary(), Timing(3.0, 2.0, 0.01, ((3000, 2000), (3100, 1900))))


@pytest.fixture
def h100():
    return next(place.platform for place in shipped_places() if place.platform.name == "h100")


@pytest.fixture
def connection(tmp_path, h100):
    with connect(tmp_path / "my data?#.sqlite", create=True) as connection:
        add_platform(connection, h100.device, h100.rates, [])
        Recorder(connection, NAME).set_recipe(Recipe())
        yield connection


def test_pairs_samples_and_failures_are_kept(connection):
    recorder = Recorder(connection, NAME)
    recorder.add(KERNEL, MAIN_RUN, [pair("a")], [Failure("mismatch", "differs", ("b",))])
    (found,) = reading.pairs(connection, 1, Recipe())
    assert (found.stage, found.speedup, reading.stored_kernel(found.description)) == (("a",), 1.5, KERNEL)
    assert found.is_of(plan_of(KERNEL, "a")) and not found.is_of(plan_of(KERNEL, "a", recipe=Recipe(chunk=64)))
    samples = np.frombuffer(connection.execute("SELECT samples_us FROM pairs").fetchone()[0], "<f4")
    assert samples == pytest.approx([3, 2, 3.1, 1.9])
    assert reading.totals(connection, 1) == (1, 0, 1)
    assert recorder.done() == {(kernel_key(KERNEL), MAIN_RUN)}


def test_a_kernel_stored_under_other_names_keeps_its_arrays_apart(connection):
    recorder = Recorder(connection, NAME)
    recorder.add(KERNEL, MAIN_RUN, [pair("a")], [])
    recorder.add(kernel_of("302", "205"), MAIN_RUN, [pair("a")], [])
    assert [found.stage for found in reading.pairs(connection, 1, Recipe())] == [("a",), ("b",)]


def test_pairs_of_another_recipe_are_never_mixed_in(connection):
    Recorder(connection, NAME).add(KERNEL, MAIN_RUN, [pair("a", recipe=Recipe("loop"))], [])
    assert (reading.pairs(connection, 1, Recipe()), reading.totals(connection, 1)) == ([], (0, 0, 0))


OUTPUTS = Step.of("outputs", x=4, y=1)
STAGE = staged_variant(["a"], Recipe()).steps[0]
OTHER_VARIANTS = [
    KernelVariant(),
    KernelVariant((OUTPUTS,)),
    KernelVariant((OUTPUTS, STAGE)),
    KernelVariant((STAGE,), LaunchShape((2048, 2048, 1), (32, 8, 1))),
    KernelVariant((Step.of("stage", **STAGE.parameters, ahead=True),)),
]


def timed(variant, baseline_us=8.0):
    return TimedVariant(variant, {}, Timing(baseline_us, 2.0, 0.01, ()))


def test_each_variant_keeps_its_own_baseline_and_is_not_taken_for_a_pair(connection):
    recorder = Recorder(connection, NAME)
    recorder.add(KERNEL, MAIN_RUN, [timed(variant, 8 + n) for n, variant in enumerate(OTHER_VARIANTS)], [])
    found = reading.variant_times(connection, 1, kernel_key(KERNEL))
    assert [(time.variant, time.baseline_us, time.time_us) for time in found] == [
        (variant, 8 + n, 2) for n, variant in enumerate(OTHER_VARIANTS)
    ]
    assert not reading.pairs(connection, 1, Recipe()) and not connection.execute("SELECT * FROM pairs").fetchall()
    assert (reading.totals(connection, 1), recorder.done(), recorder.speedups(MAIN_RUN)) == ((0, 0, 0), set(), {})


def test_a_variant_is_stored_once_however_it_is_spelled(connection):
    recorder, own = Recorder(connection, NAME), LaunchShape(KERNEL.grid[:2], KERNEL.group[:2])
    recorder.add(KERNEL, MAIN_RUN, [timed(KernelVariant((Step.of("unstage", arrays=["a"]),)))], [])
    twin = KernelVariant((Step.of("unstage", arrays=["b"]),), own)
    recorder.add(kernel_of("302", "205"), MAIN_RUN, [timed(twin, 9)], [], replaces=True)
    (found,) = reading.variant_times(connection, 1, kernel_key(KERNEL))
    assert (found.variant, found.baseline_us) == (KernelVariant((Step.of("unstage", arrays=["a"]),)), 9)
    with pytest.raises(ValueError, match="is a pair"):
        recorder.add(KERNEL, MAIN_RUN, [timed(KernelVariant((STAGE,)))], [])


def test_a_changed_dictionary_is_noticed(monkeypatch):
    monkeypatch.setitem(packing._CRC32, "plans", 0)
    with pytest.raises(AristotleError, match=r"plans\.dict is damaged"):
        packing._dictionary.__wrapped__("plans")


@pytest.mark.parametrize(
    "change", [{"compute_units": 1}, {"driver": "2"}, {"runtime": "other"}, {"processor": "other"}]
)
def test_devices_of_one_name_can_be_different_platforms(connection, h100, change):
    other = h100.device._replace(**change)
    assert find_platform(connection, other) is None
    add_platform(connection, other, h100.rates, [])
    assert (find_platform(connection, h100.device)[0], find_platform(connection, other)[0]) == (
        NAME,
        f"{NAME}-2",
    )


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 99", "format 99"),
        ("PRAGMA application_id = 5", "not an Aristotle"),
        (None, "not a database"),
    ],
)
def test_a_newer_foreign_or_damaged_file_is_refused_and_left_alone(tmp_path, statement, message):
    path = tmp_path / "measurements.sqlite"
    if statement:
        with connect(path, create=True), closing(sqlite3.connect(path)) as other:
            other.execute(statement)
    else:
        path.write_text("not SQLite" * 50)
    before = path.read_bytes()
    with pytest.raises(AristotleError, match=message), connect(path, create=True):
        pass
    assert path.read_bytes() == before


@pytest.mark.parametrize("wish", ["Zo\u00eb's GPU", "Zoe\u0308's GPU"])
def test_a_name_keeps_its_accented_letters_however_they_are_saved(wish):
    assert name_stem(wish) == "zoe-s-gpu"
