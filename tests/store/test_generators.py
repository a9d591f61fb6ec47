"""A later version of the generator strands nothing that an earlier one measured."""

import json
import shutil
import subprocess
import sys

import pytest

from aristotle.codegen.generate import GENERATOR_VERSION
from aristotle.ir.identity import kernel_key
from aristotle.store import reading, writing
from aristotle.store.connection import connect
from aristotle.store.records import MAIN_RUN, REPEAT_RUN, Failure, Pair, Timing
from aristotle.store.writing import Recorder
from aristotle.transform.plan.recipe import Recipe
from tests.store.homes import DATABASE, OLD, OLD_HOME, fresh, models, succeeds

# In another process, so that every module imports the raised version. It may not write, so the released model answers.
LATER = """
import json, os, sys
import aristotle.codegen.generate
aristotle.codegen.generate.GENERATOR_VERSION += int(sys.argv[1])
os.access = lambda *_: False
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.app.server import browsing
from aristotle.costmodel.model.table import load_table
from aristotle.ir.catalogue import CATALOGUE
old = choose_platform("old-xeon")[0]
answers = [aristotle.predict([408], grid=grid, platform=name).to_dict()
           for name in (old.name, "h100") for grid in ([2048, 2048], [640, 640])]
shown = [old.totals, browsing.column(old), browsing.pairs(old, CATALOGUE[408]), len(load_table(old.place).pairs)]
print(json.dumps([answers, *shown]))
"""


def test_a_released_platform_and_a_shipped_one_answer_show_and_train_under_a_later_generator(home):
    shutil.copytree(OLD_HOME, home)
    today, rebuilt = json.loads(subprocess.check_output([sys.executable, "-c", LATER, "0"])), models(home)
    later = json.loads(subprocess.check_output([sys.executable, "-c", LATER, "1"]))
    answers, totals, _, pairs, trained_on = later
    assert later == today and models(home) == rebuilt
    assert [answer["basis"] for answer in answers] == ["measured", "modelled"] * 2
    assert (totals, trained_on) == ([91, 0, 1], 91) and pairs[0]["samples_us"]["naive"]


@pytest.fixture
def connection(home, monkeypatch):
    with connect(fresh(home) / DATABASE, create=True) as connection:
        monkeypatch.setattr(writing, "GENERATOR_VERSION", GENERATOR_VERSION + 1)
        yield connection


def test_a_later_generator_measures_everything_again_with_the_same_recipe(connection):
    recorder = Recorder(connection, OLD)
    assert recorder.done() == set()
    assert recorder.recipe() == recorder.set_recipe(Recipe()) == Recipe("leader", "tight", 16, "wide")


def test_a_kernels_later_pairs_replace_its_earlier_ones_and_no_others(connection, home, tmp_path):
    recorder = Recorder(connection, OLD)
    recipe = recorder.recipe()
    before = reading.pairs(connection, 1, recipe)
    chosen = next(pair for pair in before if pair.run == MAIN_RUN and len(pair.stage) > 1)
    kernel, replaced = reading.stored_kernel(chosen.description), [pair for pair in before if pair.key == chosen.key]
    again = Pair(chosen.stage, recipe, json.loads(chosen.plan), Timing(7.0, 2.0, 0.01, ()))

    recorder.add(kernel, REPEAT_RUN, [again], [])
    recorder.add(kernel, MAIN_RUN, [again._replace(recipe=Recipe())], [Failure("hang", "made up")])
    assert reading.pairs(connection, 1, recipe) == before

    recorder.add(kernel, MAIN_RUN, [again], [])
    assert [pair.speedup for pair in reading.pairs(connection, 1, recipe, kernel_key(kernel))] == [3.5, 3.5]
    assert reading.pairs(connection, 1, recipe)[:-2] == [pair for pair in before if pair not in replaced]
    outdated = sum(pair.run == MAIN_RUN for pair in replaced)
    assert outdated > 1 and reading.totals(connection, 1) == (92 - outdated, outdated, 2)
    (tmp_path / "kernel.json").write_text(chosen.description)
    answer = ("predict", tmp_path / "kernel.json", "--platform", OLD, "--format", "json")
    assert json.loads(succeeds(home, *answer))["speedup"] == 3.5
