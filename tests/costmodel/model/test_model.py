import numpy as np
import pytest
from joblib import parallel_config
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor

import aristotle
from aristotle import AristotleError
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.platforms import shipped
from aristotle.costmodel.lending import lent_model
from aristotle.costmodel.model import evaluate as evaluation
from aristotle.costmodel.model.learning import fit_network
from aristotle.costmodel.model.scores import score, verdict
from aristotle.costmodel.model.storage import (
    MODEL_VERSION,
    OutdatedModelError,
    Provenance,
    StoredModel,
    load_model,
    save_model,
)
from aristotle.costmodel.model.table import load_table
from aristotle.costmodel.model.train import train
from aristotle.costmodel.model.trees import export_forest, export_trees
from aristotle.costmodel.model.trust import doubt


@pytest.fixture(scope="module")
def table():
    """The smallest shipped platform's real pairs."""
    return load_table(min(shipped(), key=lambda known: known.totals.pairs).place)


def test_exported_trees_predict_what_scikit_learn_does():
    random = np.random.default_rng(0)
    rows, unseen = random.normal(size=(2, 900, 6))
    regressor = HistGradientBoostingRegressor(max_iter=30).fit(rows, np.sin(rows[:, 0]) * rows[:, 1])
    assert export_trees(regressor).predict(unseen) == pytest.approx(regressor.predict(unseen), abs=1e-5)


def test_an_exported_forest_has_scikit_learns_leaves():
    rows, unseen = np.random.default_rng(0).normal(size=(2, 900, 6))
    regressor = ExtraTreesRegressor(5, min_samples_leaf=3, random_state=0).fit(rows, wave(rows))
    theirs = np.transpose([tree.predict(unseen) for tree in regressor.estimators_])
    # A row within the rounding of a threshold may take the other branch.
    assert np.mean(np.abs(export_forest(regressor).leaves(unseen) - theirs) < 1e-3) > 0.99


def wave(rows):
    return 0.3 * np.sin(rows[:, 0]) * rows[:, 1]


def test_a_network_learns_a_curve_and_holds_its_ends_beyond_what_it_saw():
    rows, unseen = np.random.default_rng(0).uniform(-2, 2, size=(2, 1500, 4))
    network = fit_network(rows, wave(rows), members=1)
    assert np.median(np.abs(network.predict(unseen) - wave(unseen))) < 0.02
    assert network.predict(np.full((1, 4), 1e6)) == network.predict(rows.max(axis=0)[None])


def test_a_few_rows_do_better_from_a_lent_network():
    rows, unseen = np.random.default_rng(0).uniform(-2, 2, size=(2, 1500, 8))
    lent = fit_network(rows, wave(rows), members=1)
    alone, helped = (fit_network(rows[:60], 1.1 * wave(rows[:60]), start, members=1) for start in (None, lent))
    errors = [np.median(np.abs(network.predict(unseen) - 1.1 * wave(unseen))) for network in (alone, helped)]
    assert errors[1] < 0.5 * errors[0]


@pytest.mark.parametrize("maps", [["408"], ["205", "302"]])
def test_near_launches_get_near_answers(maps):
    """Odd multiples of the group, so that no alignment changes."""
    grids = ([side, 3000] for side in range(3024, 3500, 32))
    logs = np.log([aristotle.predict(maps, grid=grid, args={"n": 1008}, platform="h100").speedup for grid in grids])
    assert np.abs(np.diff(logs)).max() < 0.02


@pytest.mark.parametrize(
    ("margin", "extrapolation", "agreement", "is_given"),
    [(1, 0, 0.8, True), (1, 0, 0.4, False), (1, 1.5, 0.8, False), (1, 0, 0, False), (0.3, 0, 0, True)],
)
def test_a_wide_interval_keeps_only_a_verdict_that_most_trees_share(margin, extrapolation, agreement, is_given):
    assert (doubt(np.log(0.6), margin, extrapolation, agreement) is None) == is_given


def test_only_an_nvidia_gpu_with_few_pairs_borrows():
    gpu = choose_platform("h200")[0].platform.device
    amd = gpu._replace(name="gfx90a", runtime="AMD Accelerated Parallel Processing")
    assert [bool(lent_model(*asked)) for asked in ((gpu, 900), (gpu, 30_000), (amd, 900))] == [True, False, False]


def test_the_rules_slopes_match_finite_differences(table):
    rules = choose_platform(table.platform.name)[0].model.core.rules
    costs = table.counted.costs[:20]
    base = rules.estimate(costs)
    for number, nudge in enumerate(np.exp(1e-6 * np.eye(len(rules.multiples) + 1))):
        nudged = rules._replace(multiples=rules.multiples * nudge[:-1], overlap=rules.overlap * nudge[-1])
        expected = (nudged.estimate(costs).log_times - base.log_times) / 1e-6
        assert rules.slopes(base)[..., number] == pytest.approx(expected, abs=1e-4)


def test_training_counts_an_unknown_as_wrong_as_evaluation_does(table, monkeypatch):
    monkeypatch.setattr("aristotle.costmodel.model.train.doubt", lambda *_: "far from anything measured")
    trained = train(table.take(np.arange(len(table.pairs)) % 8 == 0))
    assert (trained.held_out.verdicts_right, trained.unknown) == (0, 1)


def test_verdict_thresholds():
    assert [verdict(speedup) for speedup in (1.051, 1.05, 0.953, 0.952)] == [
        "gain",
        "similar",
        "similar",
        "loss",
    ]


def test_scoring():
    predicted, measured = np.log([[1.06, 2.0, 1.2, 1.0], [1.04, 1.5, 0.8, 1.0]])
    found = score(predicted, measured, np.array([1, 1, 1, 2.0]), answered=np.array([1, 1, 1, 0]))
    assert found == pytest.approx((2 / 5, 1 / 5, 1.06 / 1.04 - 1, 0.5))


def test_evaluation_holds_out_whole_families_and_beats_a_constant(table, monkeypatch):
    predict_fold, held_out = evaluation._predict_fold, []

    def watched(whole, chosen, lent):
        families = whole.pairs["family"]
        assert set(families[chosen]).isdisjoint(families[~chosen])
        held_out.append(chosen)
        return predict_fold(whole, chosen, lent)

    monkeypatch.setattr(evaluation, "_predict_fold", watched)
    with parallel_config(backend="sequential"):
        predictors = evaluation.evaluate(table)["subsets"]["all kernels"]["predictors"]
    assert (np.sum(held_out, axis=0) == 1).all()
    assert predictors["rules and regressor"]["median_error"] < predictors["constant"]["median_error"]


def test_a_saved_model_forecasts_the_same(table, tmp_path):
    model = choose_platform(table.platform.name)[0].model
    save_model(StoredModel(model, Provenance("", True)), table.inputs, tmp_path / "model.npz")
    again = load_model(table.inputs, tmp_path / "model.npz").model
    assert np.array_equal(again.forecast(table.counted)[:4], model.forecast(table.counted)[:4])


@pytest.mark.parametrize(
    ("arrays", "error", "message"),
    [
        ({"version": np.array(object())}, AristotleError, "damaged"),
        ({"version": MODEL_VERSION + 1}, AristotleError, "later Aristotle"),
        ({"version": MODEL_VERSION, "inputs": ["other"]}, OutdatedModelError, "earlier Aristotle"),
    ],
)
def test_pickled_newer_and_outdated_models_are_not_loaded(table, tmp_path, arrays, error, message):
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(error, match=message):
        load_model(table.inputs, tmp_path / "model.npz")
