import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from aristotle import InputError
from aristotle.ir.bounds import UnboundedError, bounds
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import OPERATIONS, apply, const, name
from aristotle.ir.linear import join, terms
from aristotle.ir.parse import parse

RANGES = {"x": (0, 9), "k": (-4, 3), "n": (6, 6)}
VALUES = {"x": np.arange(10)[:, None], "k": np.arange(-4, 4), "n": 6}

leaves = st.one_of(st.sampled_from("xkn").map(name), st.integers(-5, 9).map(const))
binary = st.sampled_from([op for op in OPERATIONS if op != "?:"] + ["+", "-", "*"] * 3)
expressions = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.builds(apply, binary, inner, inner), st.builds(apply, st.just("?:"), inner, inner, inner)
    ),
    max_leaves=8,
)


def defined(expr):
    try:
        return bounds(expr, RANGES)
    except UnboundedError:
        assume(False)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2*3", 7),
        ("-7/2", -3),
        ("-7 % 3", -1),
        ("7 % -3", 1),
        ("1 << 2 + 1", 8),
        ("6 & 3 == 3", 0),
        ("10 - 4 - 3", 3),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("!0 + ~0", 0),
        ("clamp(12, 0, 9) + abs(-2) + mad24(2, 3, 4)", 21),
        ("0x10u", 16),
    ],
)
def test_expressions_mean_what_they_do_in_c(text, value):
    assert evaluate(parse(text), {}) == value


@given(expressions)
def test_printed_text_reads_back_the_same(expr):
    assert parse(expr.text) == expr


@given(expressions)
def test_bounds_hold_every_value(expr):
    low, high = defined(expr)
    values = evaluate(expr, VALUES)
    assert low <= np.min(values) and np.max(values) <= high


@given(expressions)
def test_terms_add_up_to_the_expression(expr):
    defined(expr)
    assert np.all(evaluate(join(terms(expr, frozenset("n"))), VALUES) == evaluate(expr, VALUES))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "x +",
        "(x",
        "x y",
        "1.5",
        "010",
        "a[0]",
        "x; barrier()",
        "__import__('os').getcwd()",
        "x.__class__",
        "2**64",
        "pow(x, 2)",
        "min(x)",
        "9" * 30,
        "(" * 200 + "x" + ")" * 200,
        "-" * 500 + "x",
        "x" + "+x" * 400,
        "x" * 2000,
        "\u0663",
    ],
)
def test_malformed_text_is_refused_by_field(text):
    with pytest.raises(InputError) as refusal:
        parse(text, "maps[0].index")
    assert refusal.value.field == "maps[0].index"
