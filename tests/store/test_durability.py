"""Short runs of benchmarks/tools/durability.py, and collections' writes without a device."""

import json
import shutil
from random import Random
from time import sleep

import pytest

from aristotle.app.server.app import create_app
from aristotle.store.activity import collecting
from aristotle.store.connection import connect
from aristotle.store.writing import Recorder
from aristotle.transform.plan.recipe import Recipe
from tests.store.homes import (
    DATABASE,
    OLD,
    OLD_HOME,
    another_export,
    command,
    fresh,
    models,
    rows,
    succeeds,
    whole_kernels,
)
from tests.store.mishaps import damage, forked, full_disk, kill_import, kill_train, killed
from tests.store.writers import record


def test_killing_an_import_in_its_write(tmp_path):
    assert kill_import(tmp_path, 1)["kills"] == 1


def test_killing_training_in_its_write(tmp_path):
    assert kill_train(tmp_path, 1)["kills"] == 1


def test_killing_a_collections_writer_loses_no_row(home):
    kept, random = rows(fresh(home)), Random(0)

    def under_way():
        pid, is_alive = forked(record, home, len(kept), 10**6)
        while is_alive() and not any(row[0] == "times" for row in rows(home) - kept):
            sleep(0.05)
        return pid, is_alive

    for _ in range(4):
        assert killed(under_way, home, random.uniform(0, 0.004), True)
        earlier, kept = kept, rows(home)
        assert earlier < kept and whole_kernels(kept)


def test_no_room_to_write(tmp_path):
    assert full_disk(tmp_path, None, {"import": (16,), "export": (4,)}) == {"refused": 2}


def test_two_writers_and_a_server_at_once(home):
    client = create_app().test_client()
    before = rows(fresh(home))
    writers = [forked(record, home, 0, 40) for _ in range(2)]
    while any(is_alive() for _, is_alive in writers):
        with collecting():
            assert client.post("/predict", json={"maps": [408], "platform": OLD}).json["basis"] == "measured"
        sleep(0.1)
    added = [row[0] for row in rows(home) - before]
    assert [added.count(table) for table in ("kernels", "times", "failures")] == [40, 40, 40]
    assert client.get("/platforms").json[-1]["pairs"] == 91 + 40


def test_a_running_server_picks_up_what_another_process_imports(home, tmp_path):
    client = create_app().test_client()
    fresh(home)
    assert client.post("/predict", json={"maps": [408], "platform": "novel"}).status_code == 400
    (tmp_path / "x.csv").write_text("device,pattern,n,time_without_ms,time_with_ms\nNovel,408,2048,3,2\n")
    killed(lambda: forked(command, home, "import", tmp_path / "x.csv"), home, 600, False)
    assert client.post("/predict", json={"maps": [408], "platform": "novel"}).json["speedup"] == 1.5


def test_the_first_recipe_chosen_holds_for_both_collections(home):
    with connect(fresh(home) / DATABASE, create=True) as connection:
        assert Recorder(connection, OLD).set_recipe(Recipe()) == Recipe("leader", "tight", 16, "wide")


def test_damaged_databases_models_and_exports(tmp_path):
    tally = damage(tmp_path, 6)
    assert tally["sqlite_noticed"] and tally["npz_noticed"] and tally["aristotle_noticed"]


@pytest.mark.parametrize("fault", ["PRAGMA user_version = 5", "DELETE FROM kernels WHERE id = 7"])
def test_nothing_is_written_to_a_newer_or_damaged_database(home, tmp_path, fault):
    export, path = another_export(tmp_path), fresh(home) / DATABASE
    with connect(path) as connection:
        connection.executescript(fault)
    before = path.read_bytes()
    status, _, err = command(home, "import", export)
    assert (status, path.read_bytes()) == (2, before) and str(path) in err


def test_an_old_folder_answers_though_its_outdated_model_cannot_be_replaced(home, monkeypatch):
    def refuse(_):
        raise OSError(30, "Read-only file system")

    before = models(shutil.copytree(OLD_HOME, home))
    monkeypatch.setattr("aristotle.costmodel.model.storage.MODEL_VERSION", 99)
    monkeypatch.setattr("aristotle.outputs.os.fsync", refuse)
    answer = json.loads(succeeds(home, "predict", 408, "--platform", OLD, "--format", "json"))
    assert (answer["platform"], models(home)) == (OLD, before)
