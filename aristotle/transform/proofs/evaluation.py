"""The exact value of each kind of expression. What has no rule here refuses the proof."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise

from aristotle.frontend.source.values import is_aggregate, lane_type
from aristotle.ir.logic import OPPOSITES
from aristotle.ir.tree import BOOL, INT, Node, Type
from aristotle.transform.proofs import terms
from aristotle.transform.proofs.arithmetic import NOTHING, comparison, is_integer, tag
from aristotle.transform.proofs.state import ItemState, Location
from aristotle.transform.proofs.terms import FALSE, ONE, ZERO, Term, as_number, at_most, constant, every, negation


class Evaluation(ItemState, ABC):
    @abstractmethod
    def variable(self, node: Node) -> Location: ...

    @abstractmethod
    def called(self, node: Node) -> Term | Location: ...

    @abstractmethod
    def temporary(self, type_: Type, value: Term) -> Location: ...

    def value(self, node: Node) -> Term:
        rule: Callable[[Node], Term | None] = getattr(self, f"_{node.kind}")
        return (None if self.condition is FALSE else rule(node)) or ZERO

    def test(self, node: Node) -> Term:
        return terms.as_test(self.converted(self.value(node), node.type, BOOL))

    def location(self, node: Node) -> Location:
        kind, parts = node.kind, node.children
        if kind == "variable":
            return self.variable(node)
        if kind == "index":
            base = (
                parts[0].children[0]
                if parts[0].kind == "cast" and parts[0].children[0].type.kind == "array"
                else parts[0]
            )
            start = Location(None, self.value(base)) if base.type.kind == "pointer" else self.location(base)
            return start.moved(self.value(parts[1]) * node.type.bytes)
        if kind == "member":
            return self.location(parts[0]).moved(node.value)
        if kind == "lanes" and len(node.lanes) == 1:
            return self.location(parts[0]).moved(node.lanes[0] * node.type.bytes)
        if (kind, node.text) == ("unary", "*"):
            return self.variable(parts[0]) if parts[0].kind == "this" else Location(None, self.value(parts[0]))
        if kind == "cast" and node.type.kind == parts[0].type.kind == "record":
            return self.location(parts[0])
        found = self.called(node) if kind == "call" else self.value(node)
        return found if isinstance(found, Location) else self.temporary(node.type, found)

    def _loaded(self, node: Node) -> Term:
        return self.load(self.location(node), node, node.type)

    _variable = _index = _loaded

    def _member(self, node: Node) -> Term:
        value, fields = self._loaded(node), sorted(node.children[0].type.fields, key=lambda field: field.offset_bytes)
        is_overlaid = any(a.offset_bytes + a.type.bytes > b.offset_bytes for a, b in pairwise(fields))
        return self.opaque(f"field {node.text}", node.type, value) if is_overlaid else value  # it may be a bit-field

    def _this(self, node: Node) -> Term:
        return self.address(self.variable(node))

    def _int(self, node: Node) -> Term:
        return constant(node.value)

    def _float(self, node: Node) -> Term:
        return self.opaque(node.text, node.type)

    def _opaque(self, node: Node) -> Term:
        operands = [self.value(part) for part in node.children]
        return self.effect(node, "opaque", operands, node.type) if operands else self.opaque("literal", node.type)

    def _call(self, node: Node) -> Term:
        found = self.called(node)
        return self.load(found, node, node.type) if isinstance(found, Location) else found

    _construct = _call

    def _lanes(self, node: Node) -> Term:
        whole, lane = self.value(node.children[0]), lane_type(node.type)
        parts = [self.part(whole, constant(number * lane.bytes), lane) for number in node.lanes]
        return parts[0] if len(parts) == 1 else self.composed([(n * lane.bytes, lane, p) for n, p in enumerate(parts)])

    def _cast(self, node: Node) -> Term:
        (operand,) = node.children
        if operand.type.kind == "array":
            return self.address(self.location(operand))
        return self.converted(self.value(operand), operand.type, node.type)

    def _list(self, node: Node) -> Term:
        values, type_ = [self.value(part) for part in node.children], node.type
        if not is_aggregate(type_):
            return values[0] if values else self.converted(ZERO, INT, type_)
        if type_.kind == "vector" and len(values) == 1:
            return self.opaque("spread", type_, values[0])
        parts, at = [], 0
        for number, (child, value) in enumerate(zip(node.children, values, strict=True)):
            at = type_.fields[number].offset_bytes if number < len(type_.fields) else at
            parts.append((at, child.type, value))
            at += child.type.bytes
        return self.composed(parts, NOTHING)

    def _unary(self, node: Node) -> Term:
        op, (operand,) = node.text, node.children
        if op in "*&":
            return self._loaded(node) if op == "*" else self.address(self.location(operand))
        if node.is_assignment:
            where = self.location(operand)
            before = self.load(where, operand, operand.type)
            after = self.store(where, operand, operand.type, self.updated(node, op[1], before, ONE, INT))
            return before if op[0] == "x" else after
        if op == "!" and operand.type.kind != "vector":
            return as_number(negation(self.test(operand)))
        value = self.value(operand)
        if op == "+" or not is_integer(node.type):
            return value if op == "+" else self.opaque(op, node.type, value)
        return self.operated(node, "-", ZERO if op == "-" else constant(-1), value, node.type)

    def _binary(self, node: Node) -> Term:
        op, (left, right) = node.text, node.children
        if op == ",":
            self.value(left)
            return self.value(right)
        if op in ("&&", "||") and node.type.kind != "vector":
            first = self.test(left) if op == "&&" else negation(self.test(left))
            around, self.condition = self.condition, every(self.condition, first)
            second = self.test(right) if op == "&&" else negation(self.test(right))
            self.condition = around
            return as_number(every(first, second) if op == "&&" else negation(every(first, second)))
        a, b = self.value(left), self.value(right)
        if not (is_integer(left.type) and is_integer(right.type)):
            return self.opaque(f"{tag(left.type)} {op} {tag(right.type)}", node.type, a, b)
        if op in OPPOSITES:
            return as_number(comparison(op, a, b))
        if node.type.kind == "pointer":
            pointer, count = (a, b) if left.type.kind == "pointer" else (b, a)
            return pointer + count * _stride(node.type, op)
        if left.type.kind == "pointer":
            return terms.floor_division("div", a - b, constant(_stride(left.type, "+")))
        return self.operated(node, op, a, b, node.type)

    def operated(self, node: Node, op: str, left: Term, right: Term, type_: Type) -> Term:
        result = self.integer(op, left, right, type_)
        is_added = id(node) in self.additions.arithmetic or bool(self.coordinates)
        if op in ("/", "%"):
            self.demand(node, at_most(1, right) if is_added else terms.as_test(right), is_division=True)
        elif is_added and type_.is_signed and op in ("+", "-", "*"):
            low, high = map(int, self.range(type_))
            fits = every(at_most(low, result), at_most(result, high))
            # A loop resumes at `start + first`. Where no chunk has run, that is the user's own value.
            is_resumed = op == "+" and node.kind == "binary" and id(node.children[0]) not in self.additions.arithmetic
            is_resumed = is_resumed and not self.coordinates and bool(node.children[0].children)
            self.demand(node, terms.either(terms.equal(right, 0), fits) if is_resumed else fits)
        return result

    def updated(self, node: Node, op: str, before: Term, operand: Term, operand_type: Type) -> Term:
        """The new value of the target of `+=`, `++` or the like."""
        type_ = node.children[0].type
        if not (is_integer(type_) and is_integer(operand_type)):
            return self.opaque(f"{op}= {tag(operand_type)}", type_, before, operand)
        if type_.kind == "pointer":
            return before + operand * _stride(type_, op)
        options = (INT, type_) if op in ("<<", ">>") else (INT, type_, operand_type)
        common = max(options, key=lambda option: (option.bytes, not option.is_signed))
        operand = operand if op in ("<<", ">>") else self.converted(operand, operand_type, common)
        result = self.operated(node, op, self.converted(before, type_, common), operand, common)
        return self.converted(result, common, type_)

    def _assign(self, node: Node) -> Term:
        target, source = node.children
        value = self.value(source)
        is_swizzle = target.kind == "lanes" and len(target.lanes) > 1
        whole = target.children[0] if is_swizzle else target
        where = self.location(whole)
        if is_swizzle:
            value = self.opaque(f"{target.lanes} {node.text}", whole.type, self.load(where, whole, whole.type), value)
        elif node.text != "=":
            value = self.updated(node, node.text[:-1], self.load(where, target, target.type), value, source.type)
        self.store(where, whole, whole.type, value)
        return self.opaque(f"{target.lanes}", target.type, value) if is_swizzle else value

    def _conditional(self, node: Node) -> Term:
        test, *sides = node.children
        if test.type.kind == "vector":
            return self.opaque("select", node.type, *map(self.value, node.children))
        is_then, around, values = self.test(test), self.condition, []
        for side, taken in zip(sides, (is_then, negation(is_then)), strict=True):
            self.condition = every(around, taken)
            values.append(None if self.condition is FALSE else self.value(side))
        self.condition = around
        return terms.choose(is_then, values[0] or values[1] or ZERO, values[1] or values[0] or ZERO)

    def _asm(self, node: Node) -> Term:
        outputs = [self.location(part) for part in node.children[: node.value]]
        operands = [self.load(where, part, part.type) for where, part in zip(outputs, node.children, strict=False)]
        result = self.effect(
            node, f"asm {node.text}", [*operands, *map(self.value, node.children[node.value :])], node.type
        )
        for number, (where, part) in enumerate(zip(outputs, node.children, strict=False)):
            self.store(where, part, part.type, self.opaque(f"output {number}", part.type, result))
        return ZERO


def _stride(pointer: Type, op: str) -> int:
    return max(1, pointer.inner.bytes if pointer.inner else 1) * (-1 if op == "-" else 1)
