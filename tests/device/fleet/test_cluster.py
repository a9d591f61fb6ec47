"""Real Dask clusters on loopback, measuring on PoCL."""

import gc
import sqlite3
from contextlib import ExitStack, closing

import pytest

from tests.device.fleet.cluster import Cluster, collecting, finish, stored, wait_for, worker_at_work
from tests.device.measure.platforms import UNREACHABLE_RATE, store_platform


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


def on_host(cluster, name, **variables):
    """A worker that takes itself for one on another machine."""
    (cluster.folder / name).mkdir(exist_ok=True)
    preload = cluster.folder / f"{name}.py"
    preload.write_text(f"from aristotle.device.fleet import relay\nrelay.host_name = lambda: {name!r}\n")
    cluster.add_worker("--preload", str(preload), ARISTOTLE_LOCKS=str(cluster.folder / name), **variables)


def rows(home, query):
    with closing(sqlite3.connect(home / "measurements.sqlite")) as connection:
        return connection.execute(query).fetchall()


def test_killing_a_worker_and_then_the_client_loses_and_repeats_nothing(home, cluster, cpu):
    store_platform(cpu.device)
    for _ in range(3):
        cluster.add_worker()
    with collecting(home, 22, cluster) as client:

        def until(condition):
            wait_for(lambda: condition() or client.poll() is not None, 300)
            assert condition(), (home / "log").read_text()

        until(lambda: stored(home))
        assert (home / "log").read_text().count("Measuring") == 1
        worker_at_work(cluster).kill()
        until(lambda: (home / "log").read_text().count("Measuring") == 2)
        count = len(stored(home))
        until(lambda: len(stored(home)) > count)
    before = stored(home)
    finish(home, 22, cluster)
    after = stored(home)
    assert after[: len(before)] == before
    assert len({row[:3] for row in after}) == len(after) > len(before)
    assert rows(home, "SELECT * FROM failures") == []
    # A plain collection finds nothing missing.
    finish(home, 22, None)
    assert stored(home) == after


def test_like_devices_share_a_platform_and_another_is_collected_beside_it(home, cluster, cpu):
    units = cpu.device.compute_units
    store_platform(cpu.device)
    store_platform(cpu.device._replace(compute_units=units + 1))
    on_host(cluster, "first")
    on_host(cluster, "second")
    on_host(cluster, "third", POCL_MAX_PTHREAD_COUNT=str(units + 1), POCL_CPU_MAX_CU_COUNT=str(units + 1))
    on_host(cluster, "bare", OCL_ICD_VENDORS=str(cluster.folder / "bare"))
    finish(home, 8, cluster)
    log = (home / "log").read_text()
    assert [f" on {host}," in log for host in ("first", "second", "third", "bare")] == [True, True, True, False]
    assert "no such OpenCL device" in log
    counts = rows(home, "SELECT count(*), count(DISTINCT kernel) FROM pairs GROUP BY platform")
    assert len(counts) == 2
    assert counts[0] == counts[1]


def test_a_fleet_whose_device_is_throttled_stops_with_the_cause(home, cluster, cpu):
    store_platform(cpu.device, plain_ops_per_ns=UNREACHABLE_RATE)
    cluster.add_worker(ARISTOTLE_WAIT="0")
    with pytest.raises(SystemExit, match=r"BusyError: on .* is busy or throttled"):
        finish(home, 3, cluster)
    assert stored(home) == []


@pytest.mark.parametrize("address", ["nowhere", "bogus://x:1", "empty.json"])
def test_a_bad_address(run, write, address):
    write("empty.json", "{}")
    status, _, err = run("collect", "--scheduler", address)
    assert status == 2
    assert err.startswith("aristotle: --scheduler")
    gc.collect()  # a client that was left open warns here


def test_without_dask_it_says_what_to_install(run, monkeypatch):
    monkeypatch.setattr("aristotle.app.cli.measuring.find_spec", lambda _: None)
    assert "pip install distributed" in run("collect", "--scheduler", "tcp://127.0.0.1:1")[2]
