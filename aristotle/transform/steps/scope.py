"""The variables that a step adds, under names that clash with nothing, and index expressions as typed code."""

import re
from collections.abc import Container
from itertools import chain, count

from aristotle.ir import build
from aristotle.ir.expr import Expr, substitute
from aristotle.ir.tree import INT, Node, Storage, Type, Variable

CONSTANT_INT = build.constant(INT)

_RESERVED = re.compile(
    r"""(u?(char|short|int|long)|float|double|half|bool|quad)(\d+(x\d+)?)?
    | auto|break|case|const|continue|default|do|else|enum|extern|for|goto|if|inline|register|restrict|return
    | signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while|true|false|asm|typeof
    | kernel|global|local|constant|private|generic|uniform|pipe|complex|imaginary|read_only|write_only|read_write
    | min|max|clamp|rsqrt|barrier|scramble|pick|main|defined|linux|unix|vec_step|kernel_exec|printf
    | (get|convert|as|cl|cles|image|atomic|memory)_(?!tile|held|first|last)\w*|\w+_t
    | [A-Z][A-Z0-9_]+|(CLK?|M|FP)_\w+  # these may be the compiler's macros
    """,
    re.VERBOSE,
)


class Scope:
    def __init__(self, taken: Container[str] = (), hidden: Container[str] = ()) -> None:
        """`hidden` has the built-in functions whose names mean something else in this kernel."""
        self.values: dict[str, Node] = {}  # names of expressions that stand for code of the user's
        self.definitions: dict[str, Expr] = {}  # and those that stand for other expressions
        self.used: set[str] = set()
        self._taken, self._hidden = taken, hidden
        self._variables: dict[str, Variable] = {}
        self._names: set[str] = set()

    def variable(self, key: str, type_: Type = CONSTANT_INT, storage: Storage = "private") -> Variable:
        """One for each key. A step's own keys have a `#`, which no user's name can; an `@` starts a suffix."""
        if key not in self._variables:
            wanted = re.sub(r"\W+", "_", key.partition("@")[0]).strip("_")
            wanted = f"c{wanted}" if wanted[0].isdigit() else wanted
            wanted = f"v_{wanted}_" if _RESERVED.fullmatch(wanted) else wanted
            options = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
            wanted = next(option for option in options if option not in self._taken and option not in self._names)
            self._names.add(wanted)
            self._variables[key] = Variable(-len(self._names), wanted, type_, storage, build.ADDED)
        return self._variables[key]._replace(type=type_, storage=storage)

    def declare(self, key: str, value: Expr | Node, type_: Type = CONSTANT_INT) -> Node:
        return build.declare(self.variable(key, type_), self.value(value) if isinstance(value, Expr) else value)

    def expanded(self, expr: Expr) -> Expr:
        while not expr.names.isdisjoint(self.definitions):
            expr = substitute(expr, self.definitions)
        return expr

    def value(self, expr: Expr) -> Node:
        return self._node(self.expanded(expr))

    def test(self, expr: Expr | None) -> Node | None:
        return None if expr is None or (expr.is_const and expr.value) else self.value(expr)

    def wide(self, expr: Expr) -> Node:
        """With its products in 64 bits."""
        if expr.op in ("+", "-"):
            return build.binary(expr.op, *map(self.wide, expr.operands))
        if expr.op != "*":
            return self.value(expr)
        left = self.wide(expr.operands[0])
        left = left if left.type.bytes == 8 else build.cast(left, build.LONG)
        return build.binary("*", left, self.wide(expr.operands[1]))

    def _node(self, expr: Expr) -> Node:
        if expr.is_const:
            return build.integer(expr.value)
        if expr.op == "name":
            self.used.add(expr.text)
            return self.values.get(expr.text) or build.use(self._variables.get(expr.text) or self.variable(expr.text))
        operands = [self._node(operand) for operand in expr.operands]
        if expr.op == "?:":
            return build.conditional(*operands)
        if expr.op == "random":
            return build.call("pick", INT, build.use(self.variable("#seed", build.UINT)), *operands)
        if expr.op not in ("min", "max"):
            is_negation = expr.op == "-" and expr.operands[0].text == "0"
            return build.unary("-", operands[1]) if is_negation else build.binary(expr.op, *operands)
        if expr.op in self._hidden:
            return build.conditional(build.binary("<" if expr.op == "min" else ">", *operands), *operands)
        return build.call(expr.op, INT, *operands)
