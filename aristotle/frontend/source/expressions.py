"""The value of each kind of expression."""

from abc import ABC, abstractmethod
from re import search

from aristotle.errors import AristotleError
from aristotle.frontend.source.arithmetic import OperatorEvaluator, target_bytes
from aristotle.frontend.source.builtins import CUDA_IDS, ids_bundle
from aristotle.frontend.source.memory import at_bytes
from aristotle.frontend.source.values import (
    Address,
    Aggregate,
    Pointer,
    Value,
    address,
    is_aggregate,
    lane_type,
    pointers,
    type_range,
)
from aristotle.ir.expr import ONE, ZERO, Expr, const, name
from aristotle.ir.kernel import GRID_SIZES, GROUP_SIZES
from aristotle.ir.logic import OPPOSITES, both, either, negate
from aristotle.ir.trace import GROUP_COUNTS, Region
from aristotle.ir.tree import LAMBDA, Node, Span, TranslationUnit, Type

MAX_STEPS = 150_000
_WHOLE_GRID = {
    frozenset((name(count), name(side))): name(size)
    for count, side, size in zip(GROUP_COUNTS, GROUP_SIZES, GRID_SIZES, strict=True)
}


class UnreadableError(AristotleError):
    """The kernel cannot be read at all."""

    def __init__(self, reason: str, span: Span | None = None, is_parse_error: bool = False) -> None:
        super().__init__(reason)
        self.span = span
        self.is_parse_error = is_parse_error


class ExpressionEvaluator(OperatorEvaluator, ABC):
    def __init__(self, unit: TranslationUnit) -> None:
        super().__init__(unit)
        # Variables that name a place outside the private ones: references, and arrays in other memories.
        self.places: dict[int, Address] = {}
        self.this: Address = Pointer(None)
        self._steps = 0

    @abstractmethod
    def referenced(self, node: Node) -> Address | None:
        """The place that a call returns a reference to, if it does."""

    def value(self, node: Node) -> Value:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise UnreadableError(
                f"it is too large, with more than {MAX_STEPS:,} expressions once its calls are inlined"
            )
        result: Value | None = getattr(self, f"_{node.kind}")(node)
        return ZERO if result is None else result  # a statement has no value

    def place(self, node: Node) -> Address:
        """Where an expression's value is kept. One that is kept nowhere gets a temporary."""
        kind, children = node.kind, node.children
        if kind == "variable" and node.variable:
            if node.variable.key in self.places:
                return self.places[node.variable.key]
            if node.variable.key in self.variables:
                return Pointer(node.variable.key)
        elif kind == "index":
            base = children[0]
            start = address(self.value(base)) if base.type.kind == "pointer" else self.place(base)
            return start.moved(self.number(self.value(children[1])), max(1, node.type.bytes))
        elif kind == "member":
            return at_bytes(self.place(children[0]), node.value, node.type)
        elif kind == "lanes" and node.lanes == tuple(range(node.lanes[0], node.lanes[0] + len(node.lanes))):
            return self.place(children[0]).moved(const(node.lanes[0]), lane_type(node.type).bytes)
        elif kind == "unary" and node.text == "*":
            return address(self.value(children[0]))
        elif kind == "cast" and node.type.kind == children[0].type.kind == "record":
            return self.place(children[0])
        elif kind == "call" and (found := self.referenced(node)) is not None:
            return found
        return self.temporary(node.type, self.value(node))

    def _int(self, node: Node) -> Value:
        return const(node.value)

    def _float(self, node: Node) -> Value:
        return self.literal(node.text)

    def _this(self, node: Node) -> Value:
        return self.this

    def _opaque(self, node: Node) -> Value:
        operands = [] if node.text == LAMBDA else [self.value(child) for child in node.children]
        for target in dict.fromkeys(pointer.target for operand in operands for pointer in pointers(operand)):
            if isinstance(target, Region):
                self.record_unanalysable(node, target, "it is used in an expression that Aristotle cannot analyse")
        return Pointer(None) if node.type.kind == "pointer" else self.unknown(operands)

    def _variable(self, node: Node) -> Value:
        variable = node.variable
        assert variable
        if variable.key in self.places or node.type.kind == "array":
            return self._loaded(node)
        if variable.key in self.variables:
            return self.variables[variable.key]
        if variable.name in CUDA_IDS:
            return ids_bundle(CUDA_IDS[variable.name])
        return const(self.warp_size) if variable.name == "warpSize" else self.unknown([], how=variable.key)

    def _loaded(self, node: Node) -> Value:
        where = self.place(node)
        return where if node.type.kind == "array" else self.load(where, node, node.type)

    _index = _member = _loaded

    def _lanes(self, node: Node) -> Value:
        vector, lane = node.children[0], lane_type(node.type)
        # Compilers join the lanes that are read from global memory into one load.
        if len(node.lanes) == 1 and vector.kind in ("index", "member", "unary"):
            where = self.place(vector)
            if any(isinstance(p.target, Region) and p.target.storage == "local" for p in pointers(where)):
                return self.load(where.moved(const(node.lanes[0]), lane.bytes), node, lane)
            whole = self.load(where, vector, vector.type)
        else:
            whole = self.value(vector)
        if lane.kind == "float" and isinstance(whole, Expr):
            part = self.unknown([whole], how=node.lanes)
            return self.part_of(part, node.lanes[0] * lane.bytes) if len(node.lanes) == 1 else part
        parts = [self.part(whole, const(number * lane.bytes), lane) for number in node.lanes]
        return parts[0] if len(parts) == 1 else Aggregate({n * lane.bytes: self.number(p) for n, p in enumerate(parts)})

    def _cast(self, node: Node) -> Value:
        operand = node.children[0]
        if operand.type.kind == "array":
            return self.place(operand)
        value = self.value(operand)
        if node.type.kind == "int" and operand.type.kind == "pointer":
            return self.unknown([value])
        return self.convert(value, operand.type, node.type)

    def _unary(self, node: Node) -> Value:
        op, operand = node.text, node.children[0]
        if op == "*":
            return self._loaded(node)
        if op == "&":
            return self.place(operand)
        if len(op) == 3:
            where = self.place(operand)
            before = self.load(where, operand, operand.type)
            after = self.store(where, operand, operand.type, self.step(before, op[1], operand.type))
            return before if op[0] == "x" else after
        value, lane = self.value(operand), lane_type(operand.type)
        if op == "+":
            return value
        if op == "!" and operand.type.kind != "vector":
            return negate(self.condition_of(value, operand.type))
        if lane.kind == "float" or op == "!":
            return self.literal(f"-{value}") if self._is_literal(value) else self.unknown([value], how=op)
        return self.lanewise(node.type, [value], lambda part: const(-(op == "~")) - part)

    def condition_of(self, value: Value, type_: Type) -> Expr:
        return self.folded(self.number(self.convert(value, type_, Type("bool", 1))))

    def condition(self, node: Node) -> Expr:
        return self.condition_of(self.value(node), node.type)

    def _binary(self, node: Node) -> Value:
        op, (left, right) = node.text, node.children
        if op == ",":
            self.value(left)
            return self.value(right)
        if op in ("&&", "||") and node.type.kind != "vector":
            first, seconds = self.condition(left), [const(op == "||")]

            def second() -> Value:
                seconds.append(self.condition(right))
                return ZERO

            self.branch(first if op == "&&" else negate(first), second, lambda: ZERO)
            return self.bounded((both if op == "&&" else either)(first, seconds[-1]))
        return self._operated(op, self.value(left), self.value(right), left.type, right.type, node.type)

    def _operated(self, op: str, left: Value, right: Value, left_type: Type, right_type: Type, type_: Type) -> Value:
        if left_type.kind == right_type.kind == "pointer":
            return self.compare_pointers(op, left, right, target_bytes(left_type))
        if type_.kind == "pointer":
            pointer, count = (left, right) if left_type.kind == "pointer" else (right, left)
            elements = self.number(count)
            return address(pointer).moved(ZERO - elements if op == "-" else elements, target_bytes(type_))
        if isinstance(left, Expr) and isinstance(right, Expr):
            if op == "*" and frozenset((left, right)) in _WHOLE_GRID:
                return _WHOLE_GRID[frozenset((left, right))]
            if op in ("&", "|") and all(side.op in (*OPPOSITES, "&&", "||") for side in (left, right)):
                return self.bounded((both if op == "&" else either)(left, right))
        common = right_type if right_type.kind == "vector" else left_type
        if common.kind == "vector":
            if op in (*OPPOSITES, "&&", "||"):
                return self.count(self.unknown([left, right], how=op), common.length)
            left, right = self.convert(left, left_type, common), self.convert(right, right_type, common)
        return self.operate(op, left, right, common, type_)

    def _assign(self, node: Node) -> Value:
        target, source = node.children
        value = self.value(source)
        if target.kind == "lanes" and (len(target.lanes) > 1 or lane_type(target.type).kind == "float"):
            return self._assign_lanes(node, value)
        where = self.place(target)
        return self.store(where, target, target.type, self._assigned(node, where, value))

    def _assigned(self, node: Node, where: Address, value: Value) -> Value:
        target, source = node.children
        if node.text == "=":
            return value
        before, type_ = self.load(where, target, target.type), target.type
        if any(isinstance(pointer.target, Region) for pointer in pointers(where)) and isinstance(before, Expr):
            # The element changes with every update, so no compiler can hoist this one.
            before = self.unknown([before, *self.counters], type_range(type_)) if self.counters else before
        # The sum is worked out in the wider type, and converted back.
        wide = source.type if lane_type(source.type).kind == "float" and type_.kind in ("int", "bool") else type_
        wide = wide._replace(bytes=4, is_signed=True) if wide.kind == "int" and wide.bytes < 4 else wide
        result = self._operated(node.text[:-1], before, value, wide, source.type, wide)
        return result if wide is type_ else self.convert(result, wide, type_)

    def _assign_lanes(self, node: Node, value: Value) -> Value:
        target = node.children[0]
        where, lane = self.place(target.children[0]), lane_type(target.type)
        for number, at in enumerate(target.lanes):
            part = value if len(target.lanes) == 1 else self.part(value, const(number * lane.bytes), lane)
            lane_place = where.moved(const(at), lane.bytes)
            if node.text != "=":
                part = self.operate(node.text[:-1], self.load(lane_place, target, lane), part, lane, lane)
            self.store(lane_place, target, lane, part)
        return value

    def _conditional(self, node: Node) -> Value:
        test, then, otherwise = node.children
        if test.type.kind == "vector":
            return self.count(self.unknown([self.value(child) for child in node.children]), test.type.length)
        self.decided(node, condition := self.condition(test))
        return self.branch(condition, lambda: self.value(then), lambda: self.value(otherwise))

    def _list(self, node: Node) -> Value:
        parts, type_ = [self.value(child) for child in node.children], node.type
        if not is_aggregate(type_):
            return parts[0] if parts else ZERO
        if lane_type(type_).kind == "float":
            return self.unknown(parts, how="list")
        if type_.kind == "vector" and len(parts) == 1:
            return self.convert(parts[0], node.children[0].type, type_)
        whole: Value = Aggregate({})
        at = 0
        for number, (child, part) in enumerate(zip(node.children, parts, strict=True)):
            at = type_.fields[number].offset_bytes if number < len(type_.fields) else at
            if isinstance(whole, Aggregate) and not isinstance(part, Aggregate) and not is_aggregate(child.type):
                whole.cells[at] = part
            else:
                whole = self.with_part(whole, const(at), child.type, part)
            at += child.type.bytes
        return whole

    def _asm(self, node: Node) -> Value:
        operands = [self.value(child) for child in node.children[node.value :]]
        if "bar" in node.text:
            self.record_barrier(node, "unknown")
        elif any(word in node.text for word in ("ld.", "st.", "cp.", "atom.", "red.", "_load", "_store")):
            self.record_unanalysable(node, None, "assembly code reads or writes memory")
        is_pure = operands and not search(r"%%|shfl|vote|match|red|ld|atom|mma|dpp|ds_|lane|elect", node.text)
        for output in node.children[: node.value]:
            result = self.unknown(operands, kind="computed" if is_pure else "exchanged")
            self.store(self.place(output), output, output.type, result)
        return ONE
