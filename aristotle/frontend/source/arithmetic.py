"""C's operators and conversions on values. Integers stay exact; all else becomes an unknown, and is counted."""

from collections.abc import Callable, Sequence

from aristotle.frontend.source.memory import MemoryEvaluator
from aristotle.frontend.source.values import Aggregate, Pointer, PointerChoice, Value, address, lane_type, type_range
from aristotle.ir.bounds import Range
from aristotle.ir.expr import ONE, ZERO, Expr, apply, const
from aristotle.ir.logic import OPPOSITES, WRAP, truth
from aristotle.ir.tree import TranslationUnit, Type
from aristotle.ir.unknowns import has_unknown

_WRAP_MATTERS = frozenset((*OPPOSITES, "/", "%", ">>", "min", "max"))
# Multiplying by a larger odd number overflows on purpose.
_LEAST_HASH_FACTOR = 2**22
_PLAIN_IN_EXACT_DIVISION = 10


class OperatorEvaluator(MemoryEvaluator):
    def __init__(self, unit: TranslationUnit) -> None:
        super().__init__()
        self.unit = unit
        self._products: set[Expr] = set()
        self._literals: set[Expr] = set()

    def number(self, value: Value) -> Expr:
        return value if isinstance(value, Expr) else self.unknown([value], how="number")

    def test(self, value: Value) -> Expr:
        if isinstance(value, Pointer) and value.target is not None:
            # An optional array is assumed to be present, but nothing may be proved from that.
            return truth(self.unknown([], (0, 1), how=("given", value.target)))
        return truth(self.number(value))

    def lanewise(self, type_: Type, operands: Sequence[Value], act: Callable[..., Value]) -> Value:
        """`act` on each lane of integer vectors, or once on scalars. A scalar stands for all lanes."""
        if type_.kind != "vector":
            return act(*map(self.number, operands))
        lane = lane_type(type_)
        places = [number * lane.bytes for number in range(type_.length)]
        lanes = ([self.number(self.part(operand, const(at), lane)) for operand in operands] for at in places)
        return Aggregate({at: self.number(act(*parts)) for at, parts in zip(places, lanes, strict=True)})

    def operate(self, op: str, left: Value, right: Value, operand_type: Type, result_type: Type) -> Value:
        lane = lane_type(operand_type)
        if lane.kind not in ("int", "bool"):
            reach = (0, 1) if op in OPPOSITES else type_range(result_type)
            result = self.unknown([left, right], reach, how=op)
            if self._is_literal(left) and self._is_literal(right):
                self._literals.add(result)
                return result
            lanes = max(1, operand_type.length)
            is_division = op == "/" and not self._is_literal(right)
            # CUDA's division is rounded exactly, and OpenCL's need not be.
            plain = _PLAIN_IN_EXACT_DIVISION * (self.unit.language != "opencl") if is_division else 1
            self.count(result, lanes * plain, lanes * is_division)
            return self._fuse(op, result, left, right)
        return self.lanewise(operand_type, (left, right), lambda a, b: self.integer(op, a, b, lane))

    def literal(self, text: str) -> Expr:
        value = self.unknown([], how=text) if text.strip("0.") else ZERO
        self._literals.add(value)
        return value

    def _is_literal(self, value: Value) -> bool:
        return isinstance(value, Expr) and (value.is_const or value in self._literals)

    def _fuse(self, op: str, result: Expr, left: Value, right: Value) -> Expr:
        """A product and the sum that takes it are one instruction."""
        if op == "*":
            self._products.add(result)
        elif op in ("+", "-"):
            for operand in (side for side in (right, left) if isinstance(side, Expr) and side in self._products):
                if self.operations[operand].context.loops == self.loops:
                    self._products.remove(operand)
                    self.operations[operand] = self.operations[operand]._replace(plain=0)
                    break
        return result

    def integer(self, op: str, left: Expr, right: Expr, type_: Type) -> Expr:
        if not type_.is_signed and op in _WRAP_MATTERS and op not in ("==", "!="):
            left, right = self._wrapped(left), self._wrapped(right)
        is_hash = op == "*" and any(abs(side.value) > _LEAST_HASH_FACTOR and side.value % 2 for side in (left, right))
        if left.is_const and right.is_const:
            result = apply(op, left, right)
            return const(_in_range(result.value, type_)) if result.is_const else self.unknown([])
        if is_hash or (op in ("<<", ">>") and right.is_const and not 0 <= right.value < 63):
            result = self.unknown([left, right], type_range(type_), how=op)
        else:
            result = self.bounded(apply(op, left, right))
        if has_unknown(result) and result not in (left, right):
            self._fuse(op, self.count(result, 1, is_integer=True), left, right)
        elif has_unknown(result) and op == "+":
            # The first addition to a sum counts, as it does for floats.
            self._fuse(op, self.count(self.unknown([result]), 1, is_integer=True), left, right)
        return result

    def _wrapped(self, operand: Expr) -> Expr:
        return operand if operand.names <= self.sizes.keys() else apply("&", operand, WRAP)

    def compare_pointers(self, op: str, left: Value, right: Value, element_bytes: int) -> Expr:
        if isinstance(left, Pointer) and isinstance(right, Pointer) and left.target == right.target:
            sides = (left, right)
            if left.target is not None and all(s.offset == ZERO or s.unit % element_bytes == 0 for s in sides):
                return apply(op, *(side.offset * (side.unit // element_bytes) for side in sides))
        for pointer, other in ((left, right), (right, left)):
            is_null = other == ZERO or (isinstance(other, Pointer) and other.target is None)
            if op in ("==", "!=") and is_null and isinstance(pointer, Pointer | PointerChoice):
                return apply(op, self.test(pointer), 0) if op == "==" else self.test(pointer)
        return self.unknown([left, right])

    def convert(self, value: Value, source: Type, target: Type) -> Value:
        if target.kind == "pointer":
            return address(value)
        if target.kind == "bool":
            return self.test(value) if source.kind != "float" else truth(self.unknown([value], (0, 1), how="test"))
        if target.kind not in ("int", "float", "vector") or source.kind == "image":
            return value
        before, after = lane_type(source), lane_type(target)
        if after.kind == "float":
            # A converted load is still a copy of what was loaded.
            is_copy = before.kind == "float" or (isinstance(value, Expr) and value.op == "name" and has_unknown(value))
            if isinstance(value, Expr) and value.is_const:
                return self.literal(value.text)
            return value if is_copy else self.unknown([value], how="float")
        if before.kind not in ("int", "bool"):
            return self.unknown([value], type_range(after), how=("int", after.bytes))
        if target.kind != "vector":
            return self._narrowed(self.number(value), before, after)
        lanes = range(target.length)
        parts = [self.part(value, const(n * before.bytes), before) if source.kind == "vector" else value for n in lanes]
        return Aggregate({n * after.bytes: self._narrowed(self.number(parts[n]), before, after) for n in lanes})

    def _narrowed(self, value: Expr, source: Type, target: Type) -> Expr:
        if value.is_const:
            return const(_in_range(value.value, target))
        (low, high), (least, most) = type_range(source), type_range(target)
        if target.bytes >= 4 or least <= low <= high <= most:
            return value
        if not target.is_signed:
            return apply("&", value, most)
        # A signed number that does not fit is a fault, unless it is data.
        is_data = any(symbol[0] == "?" and self.unknowns[symbol].kind != "carried" for symbol in value.names)
        return (
            self.unknown([value], (least, most), how=("int", target.bytes))
            if is_data
            else self.fitting(value, (least, most))
        )

    def fitting(self, value: Expr, within: Range) -> Expr:
        self.narrowed[value, within] = None
        return value

    def step(self, value: Value, op: str, type_: Type) -> Value:
        """`++` or `--`."""
        if type_.kind == "pointer":
            return address(value).moved(ONE if op == "+" else const(-1), target_bytes(type_))
        wide = type_._replace(is_signed=True, bytes=max(4, type_.bytes)) if type_.kind == "int" else type_
        result = self.operate(op, value, ONE, wide, wide)
        return self.convert(result, wide, type_) if type_.kind == "int" else result


def target_bytes(pointer: Type) -> int:
    return max(1, pointer.inner.bytes if pointer.inner else 1)


def _in_range(number: int, type_: Type) -> int:
    """Wrapped as the type would. Whole words keep small negative numbers, which wrap back when added."""
    if type_.kind != "int" or type_.bytes <= 0 or (type_.bytes >= 4 and abs(number) < 2**31):
        return number
    values = 1 << 8 * min(type_.bytes, 7)
    is_signed = type_.is_signed or type_.bytes > 4
    return (number + is_signed * values // 2) % values - is_signed * values // 2
