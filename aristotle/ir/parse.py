"""Text to expression. The grammar is C's, and nothing in the text is ever run."""

import re
from functools import lru_cache

from aristotle.errors import InputError, quoted, suggestion
from aristotle.ir.expr import PRECEDENCE, Expr, apply, const, name

MAX_CHARACTERS = 1000
MAX_DEPTH = 48
MAX_VALUE = 2**60

_TOKEN = re.compile(r"\w+|<<|>>|<=|>=|==|!=|&&|\|\||\S", re.ASCII)
_NUMBER = re.compile(r"(0x[0-9a-f]+|0|[1-9][0-9]*)u?l?", re.IGNORECASE)
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")
_ARITIES = {
    "min": (2,), "max": (2,), "clamp": (3,), "abs": (1,), "mul24": (2,), "mad24": (3,), "random": (1, 2),
}  # fmt: skip

# What a bare `random` leaves open; the description's reader fills them in.
OPEN_EXTENT = "#extent"
OPEN_DRAW = "#draw"


class _MalformedError(Exception):
    pass


def parse(text: str, field: str = "expression") -> Expr:
    if len(text) > MAX_CHARACTERS:
        raise InputError(field, f"is longer than {MAX_CHARACTERS} characters; shorten it")
    try:
        return _parse(text)
    except _MalformedError as error:
        raise InputError(field, f"cannot read {quoted(text)}: {error}") from None


@lru_cache(maxsize=4096)
def _parse(text: str) -> Expr:
    parser = _Parser(_TOKEN.findall(text))
    expr = parser.conditional(0)
    if parser.tokens:
        raise _MalformedError(f"expected an operator before {quoted(parser.tokens[-1])}")
    return expr


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens[::-1]

    def accept(self, token: str) -> bool:
        found = self.tokens[-1:] == [token]
        if found:
            self.tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            place = f"before {quoted(self.tokens[-1])}" if self.tokens else "at the end"
            raise _MalformedError(f"expected '{token}' {place}")

    def conditional(self, depth: int) -> Expr:
        test = self.binary(1, depth)
        if not self.accept("?"):
            return test
        chosen = self.conditional(depth + 1)
        self.expect(":")
        return _limited(apply("?:", test, chosen, self.conditional(depth + 1)))

    def binary(self, least: int, depth: int) -> Expr:
        left = _limited(self.unary(depth))
        while self.tokens and PRECEDENCE.get(self.tokens[-1], 0) >= least:
            op = self.tokens.pop()
            left = _limited(apply(op, left, self.binary(PRECEDENCE[op] + 1, depth + 1)))
        return left

    def unary(self, depth: int) -> Expr:
        if depth > MAX_DEPTH:
            raise _MalformedError(f"it nests deeper than {MAX_DEPTH} levels")
        if not self.tokens:
            raise _MalformedError("expected a number or a name at the end")
        token = self.tokens.pop()
        if token == "(":
            inner = self.conditional(depth + 1)
            self.expect(")")
            return inner
        if token in ("+", "-", "!", "~"):
            operand = self.unary(depth + 1)
            if token == "!":
                return apply("==", operand, 0)
            return apply("-", -1, operand) if token == "~" else apply(token, 0, operand)
        if number := _NUMBER.fullmatch(token):
            return const(int(number[1], 0))
        if not NAME.fullmatch(token):
            raise _MalformedError(f"expected a whole number or a name, not {quoted(token)}")
        if self.accept("("):
            return self.call(token, depth + 1)
        return apply("random", name(OPEN_EXTENT), name(OPEN_DRAW)) if token == "random" else name(token)

    def call(self, function: str, depth: int) -> Expr:
        if function not in _ARITIES:
            raise _MalformedError(f"unknown function {function}; {suggestion(function, _ARITIES)}")
        given = [self.conditional(depth)]
        while self.accept(","):
            given.append(self.conditional(depth))
        self.expect(")")
        if len(given) not in _ARITIES[function]:
            raise _MalformedError(f"{function} takes {' or '.join(map(str, _ARITIES[function]))} arguments")
        match function, given:
            case "clamp", [value, low, high]:
                return apply("min", apply("max", value, low), high)
            case "abs", [value]:
                return apply("max", value, apply("-", 0, value))
            case "mul24" | "mad24", [a, b, *addend]:
                return sum(addend, a * b)
            case "random", [extent]:
                return apply("random", extent, name(OPEN_DRAW))
        return apply(function, *given)


def _limited(expr: Expr) -> Expr:
    if expr.depth > MAX_DEPTH:
        raise _MalformedError(f"it nests deeper than {MAX_DEPTH} levels")
    if abs(expr.value) > MAX_VALUE:
        raise _MalformedError("a number in it is above 2^60")
    return expr
