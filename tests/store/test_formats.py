"""`tests/released/COMMIT` holds files as that release wrote them, and the answers that it gave from them."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

import aristotle
from aristotle.costmodel.model.features import staging_inputs
from aristotle.costmodel.model.storage import load_model
from aristotle.store import schema
from aristotle.store.checksums import LAYOUTS
from aristotle.store.connection import connect, refuse_damaged, uri_of
from aristotle.store.places import shipped_databases, shipped_places, user_places
from aristotle.tools.exchange.extracting import extract
from tests.store.homes import DATABASE, FORMAT_3_HOME, OLD, OLD_HOME, command, models, succeeds
from tests.store.writers import record

RELEASED = OLD_HOME.parent
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


@pytest.fixture
def old(home):
    return shutil.copytree(OLD_HOME, home) / DATABASE


def contents(path):
    """In plain SQL as far as possible, which the migration has no part in."""
    pairs = "platform, kernel, generator, run, stage, fill, pitch, chunk, reads, cache_policy, naive_us, staged_us"
    queries = [f"SELECT * FROM {table}" for table in LAYOUTS if table != "times"]
    queries += ["SELECT id, key FROM kernels ORDER BY id", f"SELECT {pairs}, uncertainty, samples_us FROM pairs"]
    with connect(path) as connection:
        return [connection.execute(query).fetchall() for query in queries], extract(path, OLD)


def layout(path):
    with connect(path) as connection:
        return connection.execute("SELECT sql, user_version FROM sqlite_master, pragma_user_version").fetchall()


def answers():
    return [json.loads(json.dumps(aristotle.predict(**own["request"]).to_dict())) for own in ANSWERS]


@pytest.fixture
def new_layout(tmp_path):
    with connect(tmp_path / "new.sqlite", create=True):
        pass
    return layout(tmp_path / "new.sqlite")


def assert_answers_hold():
    """A measured answer stays as it was. A rebuilt model's lies within the released one's interval."""
    for answer, released in zip(answers(), (own["answer"] for own in ANSWERS), strict=True):
        if released["basis"] == "measured":
            fields = ("verdict", "speedup", "basis", "stage", "local_bytes", "naive_us", "staged_us")
            assert [answer[field] for field in fields] == [released[field] for field in fields]
        elif released["speedup"]:
            assert answer["basis"] == "modelled"
            assert released["interval"][0] < answer["speedup"] < released["interval"][1]


def test_a_released_folder_that_cannot_be_written_answers_and_exports(old, home, tmp_path, monkeypatch):
    def refuse(*_):
        raise aristotle.AristotleError("read-only")

    monkeypatch.setattr("aristotle.costmodel.current.save_model", refuse)
    monkeypatch.setattr("aristotle.costmodel.current.connect", lambda path, create=False: connect(path))
    assert_answers_hold()
    monkeypatch.undo()
    succeeds(home, "export", tmp_path / "again.csv", "--platform", OLD)
    assert (tmp_path / "again.csv").read_bytes() == (RELEASED / "old-xeon.csv").read_bytes()
    assert "synchronous  28.6" in succeeds(home, "probe", "--platform", "pthread")
    for name in (DATABASE, f"models/{OLD}.npz"):
        assert (home / name).read_bytes() == (OLD_HOME / name).read_bytes()


def test_its_first_answer_gives_a_released_folder_checksums_and_a_model_that_knows_its_data(old, new_layout):
    assert_answers_hold()
    assert (contents(old), layout(old)) == (contents(OLD_HOME / DATABASE), new_layout)
    place = user_places()[0]
    assert load_model(staging_inputs(place.platform), place.model).provenance


@pytest.mark.parametrize("released", [OLD_HOME, FORMAT_3_HOME], ids=["format 2", "format 3"])
def test_a_migration_keeps_every_row_and_export(home, tmp_path, new_layout, released):
    path = shutil.copytree(released, home) / DATABASE
    before = succeeds(home, "platforms", "--format", "json"), succeeds(home, "table", "--platform", OLD)
    with connect(path, create=True) as connection:
        refuse_damaged(connection)
    assert (contents(path), layout(path)) == (contents(released / DATABASE), new_layout)
    assert (succeeds(home, "platforms", "--format", "json"), succeeds(home, "table", "--platform", OLD)) == before
    succeeds(home, "export", tmp_path / "again.csv", "--platform", OLD)
    assert (tmp_path / "again.csv").read_bytes() == (RELEASED / "old-xeon.csv").read_bytes()
    succeeds(home, "export", tmp_path / "again.aristotle", "--platform", OLD)
    exports = (
        gzip.decompress(file.read_bytes()) for file in (tmp_path / "again.aristotle", RELEASED / "old-xeon.aristotle")
    )
    (header, *ours), (_, *theirs) = map(bytes.splitlines, exports)
    assert (json.loads(header)["version"], ours) == (1, theirs)


def test_a_folder_in_format_3_answers_the_same_after_its_migration(home):
    path = shutil.copytree(FORMAT_3_HOME, home) / DATABASE
    requests = [("predict", *own, "--platform", OLD, "--format", "json") for own in ([408], [408, "--grid", "640,640"])]
    assert "built by an earlier Aristotle" in command(home, *requests[1])[2]
    rebuilt, before = models(home), [command(home, *request) for request in requests]
    assert [json.loads(out)["basis"] for _, out, _ in before] == ["measured", "modelled"]
    assert path.read_bytes() == (FORMAT_3_HOME / DATABASE).read_bytes()
    with connect(path, create=True):
        pass
    assert ([command(home, *request) for request in requests], models(home)) == (before, rebuilt)
    record(home, 0, 1)
    assert "the measurements have changed" in command(home, *requests[1])[2]


@pytest.mark.parametrize("name", ["old-xeon.aristotle", "old-xeon.csv"])
def test_a_released_export_arrives_whole(home, name):
    succeeds(home, "import", RELEASED / name)
    sent, arrived = (extract(folder / DATABASE, OLD) for folder in (OLD_HOME, home))
    assert (arrived.facts[:4], arrived.pairs) == (sent.facts[:4], sent.pairs)
    assert arrived.failures == (sent.failures if name.endswith(".aristotle") else [])


def test_a_released_recording_gives_the_same_report(home):
    report = succeeds(home, "profile", RELEASED / "blur.npz", "--format", "json")
    released = (RELEASED / "blur.json").read_text()
    reworded = {
        "Idle units:": "Partly idle:",
        "of 2 units": "of 2 compute units",
        "The probes change": "The instrumentation changes",
        "take this as rough": "this profile is rough",
        "a unit is a thread": "a compute unit is a host thread",
    }
    for before, after in reworded.items():
        released = released.replace(before, after)
    assert json.loads(report) == json.loads(released)


def test_a_migration_that_fails_at_its_last_step_changes_nothing(old, monkeypatch):
    monkeypatch.setattr(schema, "seal_all", lambda connection: connection.execute("SELECT no_such_function()"))
    with pytest.raises(aristotle.AristotleError, match="no_such_function"), connect(old, create=True):
        pass
    assert old.read_bytes() == (OLD_HOME / DATABASE).read_bytes()


@pytest.mark.parametrize("path", shipped_databases(), ids=lambda path: path.stem)
def test_shipped_databases_are_sound_and_have_tables_that_old_sqlite_can_parse(path, new_layout):
    def stored(parts):
        return sorted((part for part in parts if "CREATE VIEW" not in str(part)), key=str)

    assert stored(layout(path)) == stored(new_layout)
    assert "STRICT" not in str(new_layout)
    with connect(path) as connection:
        refuse_damaged(connection)
        assert connection.execute("SELECT count(stage) FROM pairs").fetchone()[0] >= 500


def test_the_shipped_data_is_small():
    models = shipped_places()[0].model.parent.glob("*.npz")
    assert sum(path.stat().st_size for path in (*shipped_databases(), *models)) < 21e6


def test_a_file_without_tables_is_an_empty_database(home):
    home.mkdir()
    (home / DATABASE).touch()
    assert aristotle.predict([408]).platform == "h100"


def test_a_windows_share_has_no_host_in_its_uri(old):
    assert uri_of(PureWindowsPath(r"\\nas\home\a b.sqlite")) == "file:////nas/home/a%20b.sqlite"
    assert uri_of(PureWindowsPath(r"C:\data\m.sqlite")) == "file:///C:/data/m.sqlite"
    # As a share, /tmp/x/y is \\tmp\x\y, which POSIX opens too.
    share = PureWindowsPath("/" + Path(old).as_posix())
    with closing(sqlite3.connect(f"{uri_of(share)}?mode=ro", uri=True)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)
