"""A collection's writes, with made-up times. In a module of its own, for a child process to import."""

from aristotle.ir.description import read_description
from aristotle.store.connection import connect
from aristotle.store.records import MAIN_RUN, Failure, Pair, Timing
from aristotle.store.writing import Recorder
from aristotle.transform.plan.plan import Planner
from tests.store.homes import DATABASE, OLD


def record(home, first, count):
    with connect(home / DATABASE, create=True) as connection:
        recorder = Recorder(connection, OLD)
        for ops in range(first, first + count):
            kernel = read_description({"maps": [110], "grid": [48, 48], "ops": ops}).kernel
            plan = Planner(kernel, recorder.recipe(), 2**15).plan(["a"])
            pair = Pair(plan.stage, plan.recipe, plan.summary(), Timing(3.0, 2.0, 0.01, ((3000, 2000),)))
            recorder.add(kernel, MAIN_RUN, [pair], [Failure("hang", "made up")])
