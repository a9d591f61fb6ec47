import pytest

from aristotle.device.probing.child import Prober
from aristotle.errors import AristotleError


@pytest.mark.parametrize(
    ("fault", "said"),
    [("crash", "crashed (Killed): the driver's last words"), ("hang", "no answer in 2 s"), ("raise", "KeyError")],
)
def test_a_fault_is_a_result_and_the_next_probe_gets_a_new_process(monkeypatch, fault, said):
    monkeypatch.setenv("PROBE_FAULT", fault)
    with Prober("cpu", 2) as prober:
        first, rest = prober.findings("tests.device.probing.faulty", quick=True)
        (after,) = prober.findings("tests.device.probing.faulty", quick=False)
    assert (first.status, rest.status, after.status) == ("ok", "failed", "ok")
    assert said in rest.note
    assert first.figures != after.figures


def test_an_unknown_device_is_refused():
    with Prober("no such device", 2) as prober, pytest.raises(AristotleError, match="does not name one device"):
        prober.device()
