from itertools import product
from random import Random

import numpy as np
import pytest

from aristotle.ir.bounds import UnboundedError, bounds
from aristotle.ir.expr import OPERATIONS, apply, name
from tests.ir.brute_force import draw_expression, points, values_of

RANGES = [(low, high) for low in (-9, -4, -1, 0, 1, 3, 8) for high in (-5, -1, 0, 1, 3, 8) if low <= high]


def is_bounded(expr, ranges):
    try:
        low, high = bounds(expr, ranges)
    except UnboundedError:
        return False
    values = values_of(expr, points(ranges))
    assert not np.any((values < low) | (values > high)), (expr, ranges)
    return True


@pytest.mark.parametrize("op", sorted(OPERATIONS.keys() - {"?:"}))
def test_each_operator_at_ranges_of_every_sign(op):
    expr = apply(op, name("a"), name("b"))
    assert sum(is_bounded(expr, {"a": a, "b": b}) for a, b in product(RANGES, repeat=2)) > 100


def test_random_expressions():
    random = Random(0)
    cases = ((draw_expression(random, "abc"), {key: random.choice(RANGES) for key in "abc"}) for _ in range(1000))
    assert sum(is_bounded(*case) for case in cases) > 500
