import json
import subprocess
import sys
from math import log

import pytest
from hypothesis import given, settings

import aristotle
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.platforms import shipped
from aristotle.advisor.prediction.reasons import bottleneck
from aristotle.costmodel.model.features import FACTS
from aristotle.ir.catalogue import CATALOGUE
from aristotle.ir.describe import describe
from aristotle.store import reading
from aristotle.store.connection import connect
from aristotle.store.records import MAIN_RUN
from aristotle.transform.plan.plan import Planner
from tests.store.homes import OLD, edited, fresh
from tests.support import descriptions

UNMEASURED = {"grid": [3008, 3008], "platform": "h100"}


def test_matrix_multiply_is_a_measured_gain():
    answer = aristotle.predict(["MAP-205", "MAP-302"])
    assert (answer.platform, answer.verdict, answer.basis) == ("h100", "gain", "measured")
    assert answer.interval[0] < answer.speedup < answer.interval[1]
    assert answer.naive_us / answer.staged_us == pytest.approx(answer.speedup, rel=0.002)
    assert [(array.name, array.map) for array in answer.maps] == [("a", "MAP-205"), ("b", "MAP-302")]
    assert all(array.speedup <= answer.speedup for array in answer.maps)


def test_the_order_of_maps_changes_only_the_names():
    one, other = (aristotle.predict(maps) for maps in (["205", "302"], ["302", "205"]))
    assert [array.speedup for array in one.maps] == [array.speedup for array in reversed(other.maps)]


@pytest.mark.parametrize("platform", ["h100", "h200"])
def test_all_33_maps_are_measured(platform):
    for number in CATALOGUE:
        assert aristotle.predict([number], platform=platform, grid=(4096, 4096), group=(16, 16)).basis == "measured"


@pytest.mark.parametrize("known", shipped(), ids=lambda known: known.name)
def test_shipped_pairs_are_of_todays_plans_and_answer_as_measured(known):
    with connect(known.place.database) as connection:
        pairs = [p for p in reading.pairs(connection, known.place.id, known.platform.recipe) if p.run == MAIN_RUN]
    assert len(pairs) >= (3000 if known.platform.device.kind == "gpu" else 500)
    for pair in pairs[:: len(pairs) // 150]:
        kernel = reading.stored_kernel(pair.description)
        assert pair.is_of(Planner(kernel, known.platform.recipe, known.platform.device.local_bytes).plan(pair.stage))
        if len(pair.stage) == 1 and not pair.is_interior:  # which only source has
            arrays = aristotle.predict(**describe(kernel), platform=known.name).maps
            (array,) = [array for array in arrays if (array.name,) == pair.stage]
            assert (array.basis, array.speedup) == ("measured", pytest.approx(pair.speedup, rel=0.001))


def test_a_nearby_size_is_modelled_close_to_the_measurement():
    measured, modelled = (
        aristotle.predict(["408"], grid=(4096, 4096)),
        aristotle.predict(["408"], **UNMEASURED),
    )
    assert modelled.basis == "modelled"
    assert modelled.speedup == pytest.approx(measured.speedup, rel=0.1)


def test_the_reason_names_the_scattered_store():
    answer = aristotle.predict(["108", {"name": "t", "index": "x*n + y", "mode": "write"}], group=(32, 8), **UNMEASURED)
    assert answer.verdict == "gain" and "t" in answer.stage
    assert "32 sectors of 32 bytes, where a coalesced one would touch 4" in answer.maps[1].reason


def test_far_from_the_measurements_the_interval_widens_and_then_the_verdict_is_unknown():
    near, far, farthest = (aristotle.predict(["204"], args={"n": n}, **UNMEASURED) for n in (2048, 2**17, 2**28))
    assert far.interval[1] / far.interval[0] > near.interval[1] / near.interval[0]
    assert (farthest.verdict, farthest.speedup) == ("unknown", None)
    assert aristotle.predict(["408"], group=(1, 1)).verdict == "unknown"


def test_a_guard_that_turns_most_groups_away_is_unknown_where_no_such_launch_was_measured(monkeypatch):
    known = choose_platform("h100")[0]
    envelope = known.model.envelope._replace(most=known.model.envelope.most.copy())
    envelope.most[FACTS.index("launch_items_per_active")] = log(2)
    monkeypatch.setattr(known, "model", known.model._replace(envelope=envelope))
    assert aristotle.predict(["408"], guard="x < 16", platform="h100").verdict == "unknown"
    assert aristotle.predict(["408"], guard="x < 3000", platform="h100").verdict != "unknown"


def test_a_guard_that_turns_most_groups_away_makes_their_fills_a_loss():
    assert aristotle.predict(["408"], guard="x < 16", platform="h100").verdict == "loss"


def test_staging_is_never_said_to_relieve_the_launch():
    assert bottleneck("gain", "launch", "launch", is_cpu=False).endswith("Staging shortens the rest of its time.")


def test_an_array_that_cannot_be_staged_is_unknown_and_the_others_are_judged():
    answer = aristotle.predict(["408", {"name": "big", "index": "random", "extent": 10**5}], **UNMEASURED)
    assert answer.stage == ("a",)
    assert (answer.maps[1].verdict, answer.maps[1].speedup) == ("unknown", None)
    assert "local memory" in answer.maps[1].reason


@settings(max_examples=80)
@given(descriptions())
def test_any_description_gets_a_whole_answer(description):
    answer = aristotle.predict(**description)
    json.dumps(answer.to_dict(), allow_nan=False)
    assert answer.reason and (answer.verdict == "unknown") == (answer.speedup is None)


@pytest.mark.parametrize(
    ("platform", "message"), [("h10O", "did you mean h100"), ("00", "h100 or h200"), (7, "must be a name")]
)
def test_unknown_platforms(platform, message):
    with pytest.raises(aristotle.InputError, match=message):
        aristotle.predict(["108"], platform=platform)


def test_which_platform_answers(home, monkeypatch):
    with edited(fresh(home)) as connection:
        connection.execute("UPDATE platforms SET name = 'my-h100'")
    (home / "models" / f"{OLD}.npz").rename(home / "models" / "my-h100.npz")
    assert aristotle.predict(["108"]).platform == "my-h100"
    assert aristotle.predict(["108"], platform="MY-H").platform == "my-h100"
    assert aristotle.predict(["108"], platform="H100").platform == "h100"
    monkeypatch.setenv("ARISTOTLE_PLATFORM", "h200")
    assert aristotle.predict(["108"]).platform == "h200"


@pytest.mark.parametrize(
    ("code", "barred"),
    [
        ("import aristotle; aristotle.predict(['408'])", {"pyopencl", "pandas", "sklearn", "scipy", "flask"}),
        ("import aristotle.app.cli.measuring, aristotle.app.cli.learning", {"flask"}),
    ],
)
def test_imports_point_one_way(code, barred):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert barred.isdisjoint(subprocess.check_output(command, text=True).split())
