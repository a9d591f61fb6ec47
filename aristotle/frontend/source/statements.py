"""Control flow: each statement is read once, under the conditions that lead to it."""

from dataclasses import dataclass, field

from aristotle.frontend.source.builtins import call_builtin
from aristotle.frontend.source.expressions import ExpressionEvaluator, UnreadableError
from aristotle.frontend.source.machine import State
from aristotle.frontend.source.values import (
    Address,
    Aggregate,
    Pointer,
    Value,
    address,
    expressions,
    is_aggregate,
    mapped,
    pointers,
)
from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir.banks import WARP, WAVE
from aristotle.ir.expr import ZERO, Expr, apply
from aristotle.ir.logic import conjunction, conjuncts, negate
from aristotle.ir.trace import LoopExit, MemoryAccess, Region, Size
from aristotle.ir.tree import Function, Node, TranslationUnit, Variable, switch_parts

_DEEPEST_CALL = 24
_CLAMPS = ("min", "max", "clamp", "abs", "umin", "umax")


@dataclass
class _Frame:
    """One call."""

    function: Function
    depth: int  # the loops around it
    returns: list[tuple[State, Value]] = field(default_factory=list)
    returns_in_loops: list[Expr] = field(default_factory=list)  # their conditions
    labels: dict[str, list[State]] = field(default_factory=dict)
    passed_labels: set[str] = field(default_factory=set)


@dataclass
class Exits:
    """Of one loop or switch."""

    is_loop: bool
    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)


class StatementEvaluator(ExpressionEvaluator):
    def __init__(self, unit: TranslationUnit) -> None:
        super().__init__(unit)
        self.frames: list[_Frame] = []
        self.exits: list[Exits] = []
        self.warp_size = WAVE if unit.language == "hip" else WARP
        self._dynamic_local: Region | None = None

    def run(self, node: Node) -> Value:
        if self.is_reached or node.kind in ("label", "block"):
            self.value(node)
        return ZERO

    def declare_globals(self, kernel: Function) -> None:
        """Those that this kernel uses. Another kernel's local arrays would count against it."""
        for node in reached_from(kernel, self.unit).globals if self.unit.globals else ():
            self.run(node)

    def enter(self, function: Function) -> Value:
        """Run a function whose parameters are set."""
        if function.problem:
            raise UnreadableError(*function.problem, is_parse_error=True)
        frame, guard = _Frame(function, len(self.loops)), self.guard
        self.frames.append(frame)
        self.run(function.body)
        self.frames.pop()
        ways = [*frame.returns, *([(self.state(), ZERO)] if self.is_reached else [])]
        result = ways[-1][1] if ways else ZERO
        for state, value in reversed(ways[:-1]):
            result = self.select(self.bounded(conjunction(t for t in state.guard if t not in guard)), value, result)
        if frame.returns_in_loops:
            result = mapped(result, lambda part: self.unknown([part, *frame.returns_in_loops], kind="carried"))
        if self.frames:
            self.join([state for state, _ in ways])
        self.guard, self.is_reached = guard, True
        return result

    def _call(self, node: Node) -> Value:
        function = self.unit.functions.get(node.value)
        if function is None:
            result = call_builtin(self, node, given := [self.value(child) for child in node.children])
            if node.type.kind == "int" and node.text.rpartition("::")[2].partition("<")[0] in _CLAMPS:
                self.decided(node, result, given)
            return result
        first, before = len(self.events), dict(self.variables)
        result = self._inline(function, node)
        access = self.events[-1] if len(self.events) == first + 1 and before == self.variables else None
        is_fetch = isinstance(access, MemoryAccess) and (access.mode, access.value) == ("read", result)
        if access and is_fetch and access.context[:2] == self.context[:2]:
            # A helper that only fetches an element is that access, which a hint or a rewrite can then point at.
            self.events[-1] = access._replace(node=node, context=self.context)
        return self.load(address(result), node, node.type) if function.returns_reference else result

    _construct = _call

    def referenced(self, node: Node) -> Address | None:
        function = self.unit.functions.get(node.value)
        return address(self._inline(function, node)) if function and function.returns_reference else None

    def _inline(self, function: Function, node: Node) -> Value:
        if len(self.frames) > _DEEPEST_CALL or any(frame.function is function for frame in self.frames):
            raise UnreadableError(f"{function.name} calls itself, or calls nest deeper than {_DEEPEST_CALL}", node.span)
        children, this = list(node.children), self.this
        if node.kind == "construct":
            this = self.temporary(node.type, Aggregate({}))
        elif function.is_method and children:
            holder = children.pop(0)
            this = address(self.value(holder)) if holder.type.kind == "pointer" else self.place(holder)
        given = [
            self.place(child) if parameter.is_reference else self.value(child)
            for parameter, child in zip(function.parameters, children, strict=False)
        ]
        known, events = set(self.variables), len(self.events)
        for number, parameter in enumerate(function.parameters):
            self.bind(parameter, given[number] if number < len(given) else self.unknown([]))
        outer = self.this, self.calls, self.exits
        self.this, self.calls, self.exits = this, (*self.calls, node.span), []
        result = self.enter(function)
        self.this, self.calls, self.exits = outer
        is_plain = not function.is_method and all(part.type.kind == "int" for part in (node, *children))
        if is_plain and given and events == len(self.events):
            self.decided(node, result, given)
        kept = known | {pointer.target for pointer in pointers(result)}
        self.variables = {key: value for key, value in self.variables.items() if key in kept}
        return self.load(this, node, node.type) if node.kind == "construct" else result

    def bind(self, variable: Variable, value: Value) -> None:
        if variable.is_reference:
            self.places[variable.key] = address(value)
        else:
            self.private_types[variable.key], self.variables[variable.key] = variable.type, value

    def _block(self, node: Node) -> None:
        for child in node.children:
            self.run(child)

    _declarations = _empty = _block

    def _declare(self, node: Node) -> None:
        variable, given = node.variable, node.children[0] if node.children else None
        assert variable
        type_ = variable.type
        if variable.storage != "private" and not (type_.is_const and given and not is_aggregate(type_)):
            self._declare_outside(variable)
        elif given is None:
            self.bind(variable, Pointer(None) if type_.kind == "pointer" else self.unknown([], how="unset"))
        elif variable.is_reference:
            self.bind(variable, self.place(given))
        elif type_.is_const and type_.kind == "int" and given.kind == "int" and len(self.frames) == 1:
            self.bind(variable, self.size(Size(variable.name, constant=given.value)))
        else:
            value = self.value(given)
            if isinstance(value, Expr) and type_.kind == "int":
                self.unknowns.call(value, variable.name)
            self.bind(variable, value)

    def _declare_outside(self, variable: Variable) -> None:
        type_ = variable.type
        if variable.key in self.places or variable.key in self.variables:
            return
        if type_.kind == "image" or (variable.storage == "constant" and type_.kind != "array"):
            # The host sets these as it does arguments, and the compiler treats them alike.
            self.bind(variable, self.argument(variable.name, type_, variable.span))
        elif variable.storage == "local" and type_.kind == "array" and not type_.length:
            # All of CUDA's `extern __shared__` arrays start at one address.
            region = Region(variable.name, "local", type_, variable.span, view_of=self._dynamic_local)
            self.places[variable.key] = Pointer(region) if self._dynamic_local else self.region(region)
            self._dynamic_local = self._dynamic_local or region
        else:
            region = Region(variable.name, variable.storage, type_, variable.span, is_aligned=variable.is_aligned)
            self.places[variable.key] = self.region(region)

    def _if(self, node: Node) -> Value:
        test, then, otherwise = node.children
        self.decided(node, condition := self.condition(test))
        return self.branch(condition, lambda: self.run(then), lambda: self.run(otherwise))

    def _return(self, node: Node) -> None:
        frame = self.frames[-1]
        read = self.place if frame.function.returns_reference else self.value
        value = read(node.children[0]) if node.children else ZERO
        if len(self.loops) > frame.depth:
            self.events.append(LoopExit(self.context, node, frame.depth))
            frame.returns_in_loops += (*self.guard, *expressions(value))
        else:
            frame.returns.append((self.state(), value))
            if len(self.frames) == 1:
                self.returns.append(self.context)
        self.is_reached = False

    def _break(self, node: Node) -> None:
        if self.exits[-1].is_loop:
            self.events.append(LoopExit(self.context, node, len(self.loops) - 1))
        self.exits[-1].breaks.append(self.state())
        self.is_reached = False

    def _continue(self, node: Node) -> None:
        next(exits for exits in reversed(self.exits) if exits.is_loop).continues.append(self.state())
        self.is_reached = False

    def _goto(self, node: Node) -> None:
        frame = self.frames[-1]
        if node.text in frame.passed_labels or len(self.loops) > frame.depth:
            raise UnreadableError("a goto that jumps backwards or out of a loop is not supported", node.span)
        frame.labels.setdefault(node.text, []).append(self.state())
        self.is_reached = False

    def _label(self, node: Node) -> Value:
        self.frames[-1].passed_labels.add(node.text)
        self._arrive(self.frames[-1].labels.pop(node.text, []))
        return self.run(node.children[0])

    def _arrive(self, states: list[State]) -> None:
        self.join([*states, *([self.state()] if self.is_reached else [])])

    def _switch(self, node: Node) -> None:
        value, body = self.folded(self.number(self.value(node.children[0]))), node.children[1]
        start, exits, jumps = self.state(), Exits(is_loop=False), self._jumps()
        statements = list(switch_parts(body))
        others = [negate(apply("==", value, part.value)) for part in statements if part.kind == "case"]

        def entered(tests: list[Expr]) -> list[State]:
            parts = tuple(part for test in tests for part in conjuncts(test))
            return [] if ZERO in parts else [State(start.guard + parts, dict(start.variables))]

        self.exits.append(exits)
        self.is_reached = False
        for part in statements:
            if part.kind in ("case", "default"):
                self._arrive(entered([apply("==", value, part.value)] if part.kind == "case" else others))
            else:
                self.run(part)
        self.exits.pop()
        self._arrive(exits.breaks + ([] if any(part.kind == "default" for part in statements) else entered(others)))
        if jumps == self._jumps():
            self.guard = start.guard

    def _case(self, node: Node) -> Value:
        raise UnreadableError("a case label inside another statement is not supported", node.span)

    _default = _case

    def _jumps(self) -> tuple[int, ...]:
        frame = self.frames[-1]
        waiting = sum(map(len, frame.labels.values())) + sum(len(exits.continues) for exits in self.exits)
        return len(frame.returns), len(frame.returns_in_loops), waiting
