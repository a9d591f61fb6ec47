import json
import shutil
from itertools import islice

import pytest

from aristotle.advisor.prediction.outside import catalogue_kernel
from aristotle.costmodel.model.features import staging_inputs
from aristotle.costmodel.model.storage import load_model
from aristotle.costmodel.variants.stored import measured_tunings, timed_tuning
from aristotle.device.measure.lock import lock_folder
from aristotle.device.measure.scale import scale_for
from aristotle.ir.catalogue import CATALOGUE
from aristotle.ir.tuning import Tuning
from aristotle.store import reading
from aristotle.store.checksums import DamagedError, seal_all
from aristotle.store.connection import connect, refuse_damaged
from aristotle.store.places import shipped_place, shipped_places
from aristotle.store.probes import read_probes
from aristotle.store.records import MAIN_RUN
from aristotle.store.repair import repair
from aristotle.store.writing import Recorder, device_identity
from aristotle.tools.exchange.extracting import extract
from aristotle.tools.exchange.table import SIZES
from aristotle.tools.ship import __main__ as ship
from aristotle.tools.ship import applications
from aristotle.tools.ship.training_kernels import TrainingKernel, development_launches, training_kernels
from tests.applications.suite import FOLDER, MANIFEST, suite_cases
from tests.store.homes import DATABASE, OLD, fresh
from tests.support import kernel_of

XEON = next(place for place in shipped_places() if place.platform.name == "xeon-pocl")


def step(*arguments):
    ship.main(list(map(str, arguments)))


def totals(database):
    with connect(database) as connection:
        refuse_damaged(connection)
        return reading.totals(connection, shipped_place(database).id)


@pytest.fixture
def database(tmp_path, cpu):
    """A copy of the shipped CPU's, as if it had been collected on this one."""
    path = shutil.copy(XEON.database, tmp_path / "xeon-pocl.sqlite")
    with connect(path, create=True) as connection, connection:
        columns = "device, compute_units, driver, runtime, processor, facts"
        values = (*device_identity(cpu.device), json.dumps(cpu.device._asdict()))
        connection.execute(f"UPDATE platforms SET ({columns}) = (?, ?, ?, ?, ?, ?)", values)
        seal_all(connection)
    return path


@pytest.mark.parametrize("kind", ["gpu", "cpu"])
def test_no_test_family_is_trained_on(kind):
    held_out = {name for name, entry in MANIFEST["kernels"].items() if entry["family"] in MANIFEST["test"]["families"]}
    assert held_out
    assert {name for name, *_ in development_launches(kind)} == MANIFEST["kernels"].keys() - held_out
    scale = scale_for(XEON.platform.device, XEON.platform.rates)
    drawn = {kernel.name for kernel in islice(training_kernels(scale, kind, 0), 40)}
    assert len(drawn) > 3 and drawn.isdisjoint(held_out)


def test_rewritten_pairs_are_stored(database, cpu_number, monkeypatch, capsys):
    case = next(case for case in suite_cases("tiny") if case.name == "transpose")
    sound = TrainingKernel(case.name, (FOLDER / "transpose.cl").read_text(), case.launch)

    def while_locked(*_):
        assert any(lock_folder().glob("*.holder"))
        yield sound

    monkeypatch.setattr(applications, "training_kernels", while_locked)
    before = totals(database)
    step("applications", database, "--seconds", 600, "--device", cpu_number)
    assert capsys.readouterr().out == f"Pairs for {database}: 1 measured, 0 failed\n"
    assert totals(database).pairs == before.pairs + 1


def test_adding_times_needs_the_databases_own_device_and_a_model(database, tmp_path, cpu_number):
    other = shutil.copy(next(place for place in shipped_places() if place != XEON).database, tmp_path / "gpu.sqlite")
    with pytest.raises(SystemExit, match="was not collected on"):
        step("applications", other, "--seconds", 1, "--device", cpu_number)
    step("database", database, tmp_path / "novel.sqlite")
    with pytest.raises(SystemExit, match="run the step `model novel` first"):
        step("variants", tmp_path / "novel.sqlite", "--seconds", 1, "--device", cpu_number)


def test_a_collected_platform_becomes_a_database_and_a_model(home, tmp_path, monkeypatch):
    source, target = fresh(home) / DATABASE, tmp_path / "novel.sqlite"
    with pytest.raises(SystemExit, match="the source itself"):
        step("database", source, source)
    step("database", source, target)
    place = shipped_place(target)._replace(model=tmp_path / "novel.npz")
    assert (place.platform.name, totals(target)) == ("novel", totals(source))
    collected, shipped = extract(source, OLD), extract(target, "novel")
    assert [pair[:-1] for pair in shipped.pairs] == [pair[:-1] for pair in collected.pairs]
    catalogue = {catalogue_kernel(number, n)[1] for number in CATALOGUE for n in SIZES}
    samples = [pair.samples_us if collected.kernels[pair.kernel].key in catalogue else b"" for pair in collected.pairs]
    assert [pair.samples_us for pair in shipped.pairs] == samples and any(samples) and not all(samples)
    monkeypatch.setattr(ship, "shipped_places", lambda: [place])
    with pytest.raises(SystemExit, match="choose from novel"):
        step("model", "nove")
    step("model", "novel")
    assert load_model(staging_inputs(place.platform), place.model).provenance


def add_tuning(database, kernel):
    with connect(database, create=True) as connection:
        timed = timed_tuning(Tuning((32, 8, 1), (4, 1, 1)), "cuda", "blur", 30, 10, 40)
        Recorder(connection, "xeon-pocl", is_collecting=False).add(kernel, MAIN_RUN, [timed], [])


def test_shrinking_packs_steps_and_figures_and_loses_nothing(database):
    def contents():
        with connect(database) as connection:
            refuse_damaged(connection)
            pairs = connection.execute("SELECT * FROM pairs").fetchall()
            done = Recorder(connection, "xeon-pocl", is_collecting=False).done()
            found = list(measured_tunings(connection, XEON.id)), read_probes(connection, "xeon-pocl")
        return *found, sorted(pairs), done, totals(database), extract(database, "xeon-pocl")

    # The second list of steps is written as text beside the first, which is packed by then.
    for count, kernel in enumerate((kernel_of("408"), kernel_of("205")), 1):
        add_tuning(database, kernel)
        before = contents()
        step("shrink", database)
        assert contents() == before and len(before[0]) == count
    with connect(database) as connection:
        packed = "SELECT count(*) FROM step_lists JOIN times ON id = step_list WHERE typeof(steps) = 'blob'"
        assert connection.execute(f"{packed} GROUP BY id").fetchall() == [(2,)]
        assert connection.execute("SELECT DISTINCT typeof(figures) FROM probes").fetchall() == [("blob",)]


@pytest.mark.parametrize(
    "change", ["step_lists SET steps = x'ff' WHERE typeof(steps) = 'blob'", "probes SET figures = x'0300'"]
)
def test_damage_to_a_packed_value_is_noticed_and_never_shipped(database, change):
    add_tuning(database, kernel_of("408"))
    step("shrink", database)
    with connect(database) as connection:
        with connection:
            connection.execute(f"UPDATE {change}")
        with pytest.raises(DamagedError):
            refuse_damaged(connection)
    with pytest.raises(SystemExit, match="is damaged"):
        step("shrink", database)
    assert repair(database).lost
