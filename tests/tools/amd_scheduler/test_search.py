from collections import Counter
from math import inf

from aristotle.tools.amd_scheduler.first_pass import leanest
from aristotle.tools.amd_scheduler.graph import Graph, Value, counts, fits, highest, pressure
from aristotle.tools.amd_scheduler.second_pass import shortest
from tests.tools.amd_scheduler.exhaustive import compare


def sum_of_loads(count):
    """All the loads, of 80 cycles each, and then a chain that adds them to a running sum."""
    needs = [()] * count + [((n, 80), *[(count + n - 1, 1)] * (n > 0)) for n in range(count)]
    values = [Value(1, n, 1 << count + n, False) for n in range(count)]
    values += [Value(1, count + n - 1 if n else None, 1 << count + n, False) for n in range(count)]
    return Graph(tuple(needs), (80,) * count + (1,) * count, (*values, Value(1, 2 * count - 1, 0, True)))


def test_both_passes_equal_exhaustive_search():
    seen = sum(map(compare, range(1100)), Counter())
    assert seen["with_a_choice"] >= 1000
    assert seen["leaner_than_given"] > 200
    assert seen["limits_that_cost_length"] > 200


def test_each_kind_of_register_is_compared_apart():
    assert fits(pressure(3, 9, 0), pressure(3, 9, 0))
    assert not fits(pressure(4, 0, 0), pressure(3, 9, 9))
    assert not fits(pressure(0, 0, 1), pressure(3, 9, 0))
    assert counts(highest(pressure(4, 1, 0), pressure(2, 7, 3))) == (4, 7, 3)


def test_registers_are_traded_for_length():
    graph = sum_of_loads(4)
    lean = leanest(graph, [pressure(vectors) for vectors in (5, 4, 3, 2, 1)], inf)
    assert (graph.peak(lean.order), lean.met, lean.is_proved) == (2, 4, True)
    found = [shortest(graph, pressure(vectors), [lean.order], inf) for vectors in (2, 3, 5)]
    assert [own.length for own in found] == [4 * 81, 2 * 81 + 2, 84]
    assert all(own.is_proved for own in found)


def test_with_no_time_the_order_is_valid_and_not_called_optimal():
    graph = sum_of_loads(60)
    lean = leanest(graph, [pressure(7)], 0)
    found = shortest(graph, pressure(7), [lean.order], 0)
    assert sorted(found.order) == list(graph.given)
    assert all(found.order.index(one) < found.order.index(n) for n in graph.given for one, _ in graph.needs[n])
    assert graph.peak(found.order) <= 7
    assert found.bound < found.length < graph.length(lean.order)
    assert not found.is_proved


def test_the_given_order_stays_on_a_tie():
    graph = sum_of_loads(5)
    assert shortest(graph, pressure(9), [graph.given], inf).order == graph.given
