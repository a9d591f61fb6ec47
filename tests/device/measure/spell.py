"""A device on which a load begins when it is told, and ends after some runs of the reference kernel."""

from types import SimpleNamespace

from aristotle.device.measure import worker
from aristotle.device.measure.trial import PairTrial
from aristotle.device.measure.watch import DriftMonitor
from aristotle.store.probes import VariantResult

BEGINS_AT_WIDTH = 192
state = SimpleNamespace(spells=0, runs_left=0)


def begin_once():
    if not state.spells:
        timed, state.spells, state.runs_left = DriftMonitor._timed, 1, 5

        def slowed(watch, rounds):
            state.runs_left -= 1
            return (10**20, 10**20) if state.runs_left >= 0 else timed(watch, rounds)

        DriftMonitor._timed = slowed


def work(device_number, pipe):
    """Each pair's plan says whether it was timed after the load."""
    time = PairTrial.time

    def noted(trial, name, hold):
        if trial.kernel.grid[0] == BEGINS_AT_WIDTH:
            begin_once()
        return time(trial, name, hold)._replace(plan={"after_load": state.runs_left < 0})

    PairTrial.time = noted
    worker.work(device_number, pipe)


def run(found, quick):
    """The same as a probe."""
    yield VariantResult("first", "ok", {"after_load": state.runs_left < 0})
    begin_once()
    yield VariantResult("second", "ok", {"after_load": state.runs_left < 0})
