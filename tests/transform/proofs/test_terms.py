"""The proof's terms, facts, lemmas and C arithmetic, against evaluation over small integers."""

import operator
from itertools import product
from random import Random

import numpy as np
import pytest

from aristotle.ir.expr import OPERATIONS
from aristotle.ir.tree import BOOL, Type
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.arithmetic import Arithmetic, comparison
from aristotle.transform.proofs.facts import Facts
from aristotle.transform.proofs.lemmas import Lifting, lemmas
from aristotle.transform.proofs.solver import Solver
from aristotle.transform.proofs.terms import Substitution, constant
from tests.ir.brute_force import COMPARISONS, points

RANGES = {"a": (-5, 5), "b": (0, 6), "c": (1, 4)}
SYMBOLS = [terms.symbol(key, ends) for key, ends in RANGES.items()]
GRID = dict(zip(SYMBOLS, points(RANGES).values(), strict=True))
ROWS = len(GRID[SYMBOLS[0]])
C = Arithmetic("opencl")
TYPES = [Type("int", size, is_signed=sign) for size in (1, 2, 4, 8) for sign in (True, False)]


def floored(how):
    # Any value would do where the divisor is not positive.
    return lambda a, b: np.where(b > 0, how(a, np.where(b > 0, b, 1)), 77)


MEANINGS = {
    ">=0": lambda a: a >= 0,
    "==0": lambda a: a == 0,
    "not": np.logical_not,
    "and": lambda *parts: np.all(parts, axis=0),
    "choose": np.where,
    "min": np.minimum,
    "max": np.maximum,
    "div": floored(operator.floordiv),
    "mod": floored(operator.mod),
    "product": operator.mul,
    "bits&": operator.and_,
    "bits|": operator.or_,
    "bits^": operator.xor,
}


def value(term, at=GRID):
    """At each point. It is NaN where it rests on a function whose meaning is left open."""
    known, column = dict(at), next(iter(at.values()))
    for part in (part for part in terms.subterms([term]) if part not in at):
        operands = [known[operand] for operand in part.operands]
        if part.op in ("true", "false"):
            known[part] = np.full(len(column), part is terms.TRUE)
        elif part.op in ("constant", "sum"):
            known[part] = column * 0
            for atoms, factor in terms.monomials(part):
                known[part] = known[part] + np.prod([column * 0 + factor, *(known[atom] for atom in atoms)], axis=0)
        elif part.op == "wrap":
            known[part] = (operands[0] - part.value[0]) % part.value[1] + part.value[0]
        elif meaning := MEANINGS.get(part.value[0] if part.op == "function" else part.op):
            known[part] = meaning(*operands)
        else:
            known[part] = np.full(len(column), np.nan, object)
    return known[term]


def draw_number(random, depth):
    """A term, and the values that its constructors were asked for."""
    if not depth or random.random() < 0.15:
        leaf = random.choice(SYMBOLS) if random.random() < 0.7 else constant(random.randint(-4, 8))
        return leaf, value(leaf)
    (a, first), (b, second) = draw_number(random, depth - 1), draw_number(random, depth - 1)
    match op := random.choice((*"++--**", "min", "max", "div", "mod", "wrap", "choose", "truth", "bits")):
        case "+" | "-" | "*":
            return OPERATIONS[op](a, b), OPERATIONS[op](first, second)
        case "min" | "max":
            return terms.extreme(op, a, b), MEANINGS[op](first, second)
        case "div" | "mod":
            b = random.choice((*map(constant, (1, 2, 3, 4)), *SYMBOLS[1:], SYMBOLS[2] + 1))
            return terms.floor_division(op, a, b), MEANINGS[op](first, value(b))
        case "wrap":
            size = random.choice((4, 8, 16))
            low = random.choice((0, -size // 2))
            return terms.wrap(a, low, size), (first - low) % size + low
        case "bits":
            op = random.choice("&|^")
            return C.integer(op, a, b, TYPES[6]), OPERATIONS[op](first, second)
    test, holds = draw_condition(random, depth - 1)
    if op == "truth":
        return terms.as_number(test), holds * 1
    return terms.choose(test, a, b), np.where(holds, first, second)


def draw_condition(random, depth):
    if not depth or random.random() < 0.7:
        (a, first), (b, second), op = draw_number(random, depth), draw_number(random, depth), random.choice(COMPARISONS)
        return comparison(op, a, b), OPERATIONS[op](first, second) == 1
    (a, first), (b, second) = draw_condition(random, depth - 1), draw_condition(random, depth - 1)
    options = [
        (terms.every(a, b), first & second),
        (terms.either(a, b), first | second),
        (terms.either(terms.every(a, b), terms.every(a, terms.negation(b))), first),
        (terms.some([a, b]), first | second),
        (terms.implies(a, b), ~first | second),
        (terms.negation(a), ~first),
    ]
    return random.choice(options)


def draw_facts(random):
    """With the points where they hold."""
    facts, where = Facts(), np.ones(ROWS, bool)
    for _ in range(random.randint(0, 3)):
        test, holds = draw_condition(random, random.randint(0, 2))
        facts, where = facts.given(test), where & holds
    return facts, where


def test_constructors_and_substitution_keep_the_value():
    for random in map(Random, range(400)):
        for term, expected in (draw_number(random, 3), draw_condition(random, 2)):
            assert np.array_equal(value(term), expected), term
            other = random.choice((constant(2), SYMBOLS[2], SYMBOLS[2] * 2 - 5))  # within the range of `a`
            moved = Substitution({SYMBOLS[0]: other})(term)
            assert np.array_equal(value(moved), value(term, GRID | {SYMBOLS[0]: value(other)})), (term, other)


def test_facts_give_true_premises_ranges_and_simplifications():
    for random in map(Random, range(700)):
        facts, where = draw_facts(random)
        (number, values), (test, holds) = draw_number(random, 3), draw_condition(random, 2)
        assert not (facts.is_contradictory and where.any())
        if where.any():
            low, high = facts.range(number)
            assert low <= values[where].min() and values[where].max() <= high, (number, facts.premises)
            assert all(value(premise)[where].all() for premise in facts.premises)
            for term, expected in ((number, values), (test, holds)):
                assert np.array_equal(value(facts.simplified(term))[where], expected[where]), (term, facts.premises)


def test_lemmas_are_true_and_lifting_keeps_the_value():
    count, exact = 0, {symbol: column.astype(object) for symbol, column in GRID.items()}
    for random in map(Random, range(250)):
        (facts, where), (test, holds) = draw_facts(random), draw_condition(random, 3)
        assert np.array_equal(value(Lifting()(test)), holds), test
        for lemma in lemmas([test], facts) if where.any() else ():
            count += 1
            assert value(lemma, exact)[where].all(), (lemma, facts.premises)
    assert count > 500


def test_the_solver_proves_only_what_holds():
    solver, proved = Solver(), 0
    for random in map(Random, range(250)):
        (facts, where), (test, holds) = draw_facts(random), draw_condition(random, 2)
        if where.any() and solver.holds(facts, test):
            proved += 1
            assert holds[where].all(), (test, facts.premises)
    assert proved > 20


def edges(type_):
    low, high = C.range(type_)
    return sorted(
        {n for n in (low, low + 1, -8, -7, -1, 0, 1, 2, 3, 7, 8, 31, high - 7, high - 1, high) if low <= n <= high}
    )


def in_type(number, type_):
    return int.from_bytes((number % 256**type_.bytes).to_bytes(type_.bytes, "little"), "little", signed=type_.is_signed)


def in_c(op, a, b, type_):
    """None where it is undefined, or where the proof leaves it open."""
    if (op in "/%" and b < 1) or (op in ("<<", ">>") and not 0 <= b < 8 * type_.bytes):
        return None
    exact = OPERATIONS[op](a, b)
    return None if type_.is_signed and op in "+-*" and exact != in_type(exact, type_) else in_type(exact, type_)


@pytest.mark.parametrize("type_", TYPES[4:])
@pytest.mark.parametrize("op", [*"+-*/%&|^", "<<", ">>"])
def test_operators_mean_what_they_do_in_c(op, type_):
    x, y = (terms.symbol(key, C.range(type_)) for key in "xy")
    for a, b in product(edges(type_), repeat=2):
        if (expected := in_c(op, a, b, type_)) is not None:
            at = {x: np.array([a], object), y: np.array([b], object)}
            for left, right in product((x, constant(a)), (constant(b),) if op in ("<<", ">>") else (y, constant(b))):
                term = C.integer(op, left, right, type_)
                low, high = Facts().range(term)
                assert value(term, at)[0] == expected and low <= expected <= high, (a, b, term)


def test_conversions_mean_what_they_do_in_c():
    for source, middle, target in product(TYPES, TYPES, (*TYPES, BOOL)):
        x, numbers = terms.symbol("x", C.range(source)), edges(source)
        term = C.converted(C.converted(x, source, middle), middle, target)
        halfway = [in_type(number, middle) for number in numbers]
        expected = [int(number != 0) if target is BOOL else in_type(number, target) for number in halfway]
        assert list(value(term, {x: np.array(numbers, object)})) == expected, (source, middle, target)
