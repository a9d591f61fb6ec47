"""C's conversions and operators on terms, and the parts of records, arrays and vectors."""

from collections.abc import Sequence

from aristotle.ir.tree import Language, Type
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.terms import ANY, ZERO, Range, Term, at_most, choose, constant, function, is_natural

NOTHING = function("zeros", ANY)  # an aggregate of zeros
_LONGEST_TABLE = 32


def is_integer(type_: Type) -> bool:
    return type_.kind in ("int", "bool", "pointer") and type_.bytes > 0


def tag(type_: Type) -> str:
    """The same for types whose values are the same."""
    if type_.kind in ("vector", "array") and type_.inner:
        return f"{tag(type_.inner)}x{type_.length}"
    is_named = type_.kind == "record" or type_.name == "char" or (type_.kind, type_.bytes) == ("float", 2)
    return f"{type_.kind}{type_.bytes}{'s' if type_.is_signed else ''}{type_.name if is_named else ''}"


class Arithmetic:
    def __init__(self, language: Language) -> None:
        self.language = language

    def has_open_sign(self, type_: Type) -> bool:
        """In C++, the host decides whether a plain char is signed."""
        return type_.name == "char" and self.language != "opencl"

    def range(self, type_: Type) -> Range:
        if not is_integer(type_):
            return ANY
        size = 2 if type_.kind == "bool" else 256**type_.bytes
        low = -size // 2 if type_.is_signed else 0
        return low, size - 1 if self.has_open_sign(type_) else low + size - 1

    def opaque(self, name: str, type_: Type, *operands: Term) -> Term:
        return function(f"{name} {tag(type_)}", self.range(type_), *operands)

    def wrapped(self, value: Term, type_: Type) -> Term:
        if self.has_open_sign(type_):
            return choose(terms.every(is_natural(value), at_most(value, 127)), value, self.opaque("char", type_, value))
        return terms.wrap(value, int(self.range(type_)[0]), 256**type_.bytes)

    def converted(self, value: Term, source: Type, target: Type) -> Term:
        if tag(source) == tag(target) or target.kind == "void":
            return value
        if not (is_integer(source) and is_integer(target)):
            return self.opaque(f"from {tag(source)} to", target, value)
        if target.kind == "bool":
            return terms.as_number(terms.as_test(value))
        (low, high), (least, most) = self.range(source), self.range(target)
        is_kept = target.kind == "pointer" or (least <= low and high <= most and not self.has_open_sign(target))
        return value if is_kept else self.wrapped(value, target)

    def integer(self, op: str, left: Term, right: Term, type_: Type) -> Term:
        """In a type of at least four bytes. A signed result is as if nothing overflowed."""
        if op in ("+", "-", "*"):
            result = left + right if op == "+" else left - right if op == "-" else left * right
            return result if type_.is_signed else self.wrapped(result, type_)
        if op in ("/", "%"):
            return self.divided(op, left, right, type_)
        if op in ("<<", ">>") and right.op == "constant" and 0 <= right.value < 8 * type_.bytes:
            power = constant(1 << right.value)
            return self.wrapped(left * power, type_) if op == "<<" else terms.floor_division("div", left, power)
        if op in ("<<", ">>"):
            return self.opaque(op, type_, left, right)
        if left.op == right.op == "constant":
            return constant(
                {"&": left.value & right.value, "|": left.value | right.value, "^": left.value ^ right.value}[op]
            )
        if op != "^" and all(side.op == "choose" and side.operands[1:] in _TRUTHS for side in (left, right)):
            tests = map(terms.as_test, (left, right))
            return terms.as_number(terms.every(*tests) if op == "&" else terms.some(tests))
        for value, mask in ((left, right), (right, left)) if op == "&" else ():
            if mask.op == "constant" and mask.value >= 0 and (mask.value + 1).bit_count() == 1:
                return terms.floor_division("mod", value, mask + 1)
            if mask.op == "constant" and (cleared := -mask.value % 256**type_.bytes).bit_count() == 1:
                return value - terms.floor_division("mod", value, constant(cleared))
        return function(f"bits{op}", self.range(type_), left, right)

    def divided(self, op: str, dividend: Term, divisor: Term, type_: Type) -> Term:
        """C rounds towards zero."""
        name = "div" if op == "/" else "mod"
        result = terms.floor_division(name, dividend, divisor)
        if type_.is_signed:
            result = choose(is_natural(dividend), result, terms.floor_division(name, dividend * -1, divisor) * -1)
        return choose(at_most(1, divisor), result, self.opaque(op, type_, dividend, divisor))

    def with_part(self, whole: Term, offset: Term, type_: Type, value: Term) -> Term:
        return function(f"with {tag(type_)}", ANY, whole, offset, constant(type_.bytes), value)

    def composed(self, parts: Sequence[tuple[int, Type, Term]], rest: Term = NOTHING) -> Term:
        for offset, type_, value in parts:
            rest = self.with_part(rest, constant(offset), type_, value)
        return rest

    def part(self, whole: Term, offset: Term, type_: Type, depth: int = 0) -> Term:
        """What stands `offset` bytes into a value."""
        if whole is NOTHING and is_integer(type_):
            return ZERO
        if whole.op == "choose" and is_integer(type_):
            test, *sides = whole.operands
            return choose(test, *(self.part(side, offset, type_, depth) for side in sides))
        if whole.op == "function" and whole.value[0].startswith("with "):
            before, start, size, value = whole.operands
            gap, is_same_type = offset - start, whole.value[0] == f"with {tag(type_)}"
            if gap is ZERO and is_same_type:
                return value
            if gap.op == "constant" and (gap.value >= size.value or gap.value <= -type_.bytes):
                return self.part(before, offset, type_, depth)
            if gap.op == "constant" and 0 <= gap.value <= size.value - type_.bytes and value.op == "function":
                is_inner = value.value[0].startswith("with ") or value is NOTHING
                return self.part(value, gap, type_, depth) if is_inner else self.opaque("part", type_, whole, offset)
            is_aligned = is_same_type and all(factor % type_.bytes == 0 for _, factor in terms.monomials(gap))
            if is_aligned and is_integer(type_) and start.op == "constant" and depth < _LONGEST_TABLE:
                return choose(terms.equal(gap, 0), value, self.part(before, offset, type_, depth + 1))
        return self.opaque("part", type_, whole, offset)


_TRUTHS = ((terms.ONE, ZERO), (ZERO, terms.ONE))


def comparison(op: str, left: Term, right: Term) -> Term:
    if op in ("==", "!="):
        return terms.equal(left, right) if op == "==" else terms.negation(terms.equal(left, right))
    low, high = (left, right) if op[0] == "<" else (right, left)
    return at_most(low + (len(op) == 1), high)
