"""The interval code against brute force. `w` and `s` are sizes; `s` and `k` can be negative."""

from contextlib import suppress
from math import prod
from random import Random

import numpy as np

from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import ONE, ZERO, apply, const, name, nodes
from aristotle.ir.kernel import Loop
from aristotle.ir.linear import join
from aristotle.ir.parse import parse
from aristotle.transform.legality.extremes import alternatives, domain
from aristotle.transform.legality.forms import by_pitch, collected, factored, inequalities
from aristotle.transform.legality.intervals import Prover
from aristotle.transform.legality.magnitudes import PRODUCTS_LIMIT, Magnitudes, constant
from aristotle.transform.refusals import RefusalError
from tests.ir.brute_force import draw_expression, draw_test, holds_at, points, values_of

AT = points({"lx": (0, 5), "k": (-5, 5), "w": (0, 5), "s": (-3, 3)})
NAMES, SIZES = ["lx", "k", "w", "s"], frozenset("ws")
PROVER = Prover(SIZES, frozenset("ks"))
PIECEWISE = (*"++--*", "min", "max")


def cases(count):
    """Seeded generators, each with an expression. Half are like indices, and the others have any operator."""
    for seed in range(count):
        random = Random(seed)
        yield random, draw_expression(random, NAMES, 3, PIECEWISE) if seed % 2 else draw_expression(random, NAMES)


def assert_same(expr, other, where=True):
    values = values_of(expr, AT)
    assert not np.any(where & (np.abs(values - values_of(other, AT)) > 0)), (expr, other)


def test_forms_keep_the_value():
    for _, expr in cases(600):
        assert_same(expr, factored(expr, SIZES))
        assert_same(expr, join(collected(expr, SIZES)))
        assert_same(expr, sum((join(row) * pitch for pitch, row in by_pitch(expr, SIZES).items()), ZERO))


def test_inequalities_and_alternatives_hold_exactly_when_their_tests_do():
    for random, _ in cases(150):
        a, b, c = (draw_test(random, NAMES, 2, PIECEWISE) for _ in range(3))
        assert np.array_equal(holds_at([a, b], AT), holds_at(inequalities(apply("&&", a, b), SIZES), AT)), (a, b)
        guard = [apply("||", a, apply("&&", b, c)), apply("||", c, a)]
        assert np.array_equal(holds_at(guard, AT), np.any([holds_at(way, AT) for way in alternatives(guard)], axis=0))


def test_what_is_proved_holds():
    proved = 0
    for random, expr in cases(600):
        given = [draw_test(random, NAMES) for _ in range(random.randint(0, 2))]
        prover, where, test = PROVER.given(given), holds_at(given, AT), draw_test(random, NAMES, 2)
        assert_same(expr, prover.simplified(expr), where)
        for claim in (apply(">=", expr, 0), test):
            if prover.holds(claim):
                proved += 1
                assert not np.any(where & (values_of(claim, AT) == 0)), (claim, given)
    assert proved > 150


def test_ends_are_never_too_narrow():
    options = [tuple(map(parse, pair)) for pair in (("0", "3"), ("-4", "-1"), ("-2", "w"), ("s", "w + 1"), ("2", "2"))]
    found = 0
    for random, expr in cases(800):
        variables = {"lx": random.choice([(ZERO, const(5)), (ONE, name("w"))]), "k": random.choice(options)}
        inside = [
            apply(op, name(key), end) for key in variables for op, end in zip((">=", "<="), variables[key], strict=True)
        ]
        where, values = holds_at(inside, AT), values_of(expr, AT)
        for sign, end in zip((-1, 1), PROVER.ends(expr, variables), strict=True):
            if end:
                found += 1
                assert not np.any(where & (sign * (values - values_of(end, AT)) > 0)), (expr, variables, end)
    assert found > 800


def test_a_remainder_of_negatives():
    assert PROVER.ends(parse("(k - 8) % 3"), {"k": (ZERO, const(5))}) == (const(-2), const(2))


def test_a_domain_has_just_the_points_where_its_access_runs():
    narrowed = 0
    for random, _ in cases(400):
        loop = Loop("k", *map(parse, random.choice((("0", "w"), ("-2", "3"), ("lx", "w"), ("s", "lx + 1")))), ONE)
        guard = [draw_test(random, NAMES, random.randint(1, 2), "++-*") for _ in range(random.randint(1, 3))]
        # In the prover's eyes, only a loop that may start below zero is signed.
        prover = PROVER if loop.start.text in ("-2", "s") else Prover(SIZES, frozenset("s"))
        found = domain((6, 1, 1), [loop], guard, prover, is_box=random.random() < 0.3)
        inside = [
            apply(op, name(key), end)
            for key, ends in found.ends.items()
            for op, end in zip((">=", "<="), ends, strict=True)
        ]
        runs = holds_at([apply(">=", name("k"), loop.start), apply("<", name("k"), loop.stop), *guard], AT)
        assert np.array_equal(runs, holds_at([*inside, *found.tests], AT)), (loop, guard, found)
        narrowed += len(found.tests) < len(guard)
    assert narrowed > 100


def test_a_negative_divisor_turns_the_sign():
    below, _ = Magnitudes(SIZES, frozenset()).add(parse("w / -3"), {})
    assert at_sizes(below, {"w": 9}) >= 3


def at_sizes(polynomial, sizes):
    return sum(factor * prod(sizes[symbol] for symbol in key) for key, factor in polynomial.items())


def test_magnitudes_bound_every_value_and_their_limits_keep_it_in_32_bits():
    at, bounded = points({"lx": (0, 5), "k": (-5, 5), "w": (0, 5), "s": (0, 4)}), 0
    for _, expr in cases(2000):
        magnitudes, variables = Magnitudes(SIZES, frozenset()), {"lx": constant(0, 5), "k": constant(-5, 5)}
        try:
            below, above = magnitudes.add(expr, variables)
            limits, products = magnitudes.limits()
        except RefusalError:
            continue
        bounded += 1
        values = values_of(expr, at)
        assert not np.any((-values > at_sizes(below, at)) | (values > at_sizes(above, at))), expr
        is_plain = not any(part.op == ">>" and not part.operands[1].is_const for part in nodes(expr))
        for shift in range(0, 32, 4):
            sizes = {size: max(0, limits.get(size, 1) - 1) >> shift for size in SIZES}
            if not products or evaluate(products, sizes) <= PRODUCTS_LIMIT:
                for lx, k in ((0, -5), (5, -5), (0, 5), (5, 5)):
                    with suppress(ZeroDivisionError):
                        reached = [evaluate(part, sizes | {"lx": lx, "k": k}) for part in nodes(expr) if is_plain]
                        assert all(abs(value) < 2**31 for value in reached), (expr, sizes)
    assert bounded > 1000
