"""Everything that stores timings, on PoCL. The tests' own tolerance is so wide that only a made-up load passes it."""

import sqlite3
from contextlib import closing

import pytest

from aristotle.device.measure.pool import Pool
from aristotle.device.measure.trial import PairJob
from aristotle.device.probing.child import Prober
from aristotle.store.places import shipped_places
from aristotle.transform.plan.recipe import Recipe
from tests.device.measure import spell
from tests.device.measure.platforms import UNREACHABLE_RATE, store_platform


def test_a_batch_that_met_a_load_is_measured_again(cpu_number, cpu, capsys):
    widths = [32, spell.BEGINS_AT_WIDTH, 224]
    jobs = [PairJob({"maps": [{"index": "x"}], "grid": [width], "group": [32]}, (Recipe(),)) for width in widths]
    with Pool(cpu_number, cpu.device, target=spell.work) as pool:
        outcomes = list(pool.run(jobs, batch=3))
    assert [(job, [pair.plan for pair in pairs]) for job, pairs, _ in outcomes] == [
        (job, [{"after_load": True}]) for job in jobs
    ]
    assert "is busy or throttled" in capsys.readouterr().err


def test_a_probe_that_met_a_load_is_run_again():
    with Prober("cpu", 60) as prober:
        found = [(finding.variant, finding.figures) for finding in prober.findings("tests.device.measure.spell", True)]
    assert found == [("first", {"after_load": True}), ("second", {"after_load": True})]


@pytest.mark.parametrize("command", [("collect", "--budget", 5), ("probe", "--only", "launch")])
def test_a_device_slower_than_its_stored_rates_stores_nothing(run, home, cpu, monkeypatch, command):
    store_platform(cpu.device, plain_ops_per_ns=UNREACHABLE_RATE)
    monkeypatch.setenv("ARISTOTLE_WAIT", "0")
    status, _, err = run(*command, "--device", "cpu")
    assert status == 2 and "is busy or throttled" in err and "stored rates" in err
    with closing(sqlite3.connect(home / "measurements.sqlite")) as connection:
        assert [connection.execute(f"SELECT * FROM {t}").fetchall() for t in ("pairs", "probes")] == [[], []]


@pytest.mark.parametrize(
    ("module", "command"),
    [("device.collect.collection", ("collect",)), ("device.probing.session", ("probe", "--only", "launch"))],
)
def test_a_new_device_slower_than_its_shipped_twin_gets_no_rates(run, home, monkeypatch, module, command):
    twin = shipped_places()[0].platform.rates._replace(plain_ops_per_ns=UNREACHABLE_RATE)
    monkeypatch.setattr(f"aristotle.{module}.shipped_rates", lambda _: twin)
    monkeypatch.setenv("ARISTOTLE_WAIT", "0")
    status, _, err = run(*command, "--device", "cpu")
    assert status == 2 and "is busy or throttled" in err
    with closing(sqlite3.connect(home / "measurements.sqlite")) as connection:
        assert connection.execute("SELECT * FROM platforms").fetchall() == []
