import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from aristotle.frontend.ranges import RangeAnalysis
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import apply, const, name

RANGES = {"i": (-3, 9), "j": (0, 7), "k": (0, 12)}
POINTS = dict(zip(RANGES, np.meshgrid(*(np.arange(low, high + 1) for low, high in RANGES.values())), strict=True))
i, j, k = map(name, RANGES)


def grown(parts):
    tests = st.builds(apply, st.sampled_from(["<", "<=", ">", "==", "!="]), parts, parts)
    return st.one_of(
        st.builds(apply, st.sampled_from(["+", "+", "-", "-", "*", "min", "max", "&", "^"]), parts, parts),
        st.builds(apply, st.sampled_from(["*", "/", "%", ">>", "<<"]), parts, st.integers(1, 4)),
        st.builds(apply, st.just("?:"), tests, parts, parts),
    )


numbers = st.recursive(st.sampled_from([i, j, k]) | st.integers(-4, 12).map(const), grown, max_leaves=5)
comparisons = st.builds(apply, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), numbers, numbers)
conditions = comparisons | st.builds(apply, st.sampled_from(["&&", "||"]), comparisons, comparisons)


@settings(max_examples=150)
@given(numbers, st.lists(conditions, max_size=3))
def test_no_value_lies_outside_the_range(expr, tests):
    holds = np.ones(POINTS["i"].shape, dtype=bool)
    for test in tests:
        holds &= evaluate(test, POINTS) != 0
    if holds.any():
        reach, values = RangeAnalysis(RANGES, tests), np.broadcast_to(evaluate(expr, POINTS), holds.shape)[holds]
        low, high = reach(expr)
        assert reach.is_possible and low <= values.min() and values.max() <= high


def test_conditions_on_sums_narrow_a_sum():
    inside = [apply(">=", i + j, 0), apply("<", i + j, 10), apply("<", k, 5)]
    assert RangeAnalysis(RANGES, inside)(k * 10 + i + j) == (0, 49)
    assert RangeAnalysis(RANGES, [apply("!=", j, 0)])(j - 1) == (0, 6)
    assert RangeAnalysis(RANGES, [])(apply("?:", apply(">", j, 0), j - 1, j)) == (0, 6)
    assert not RangeAnalysis(RANGES, [apply(">", j, 7)]).is_possible
