"""Findings kept by what a kernel is, not where it stands, so that an edit costs only the kernels that it changes."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any

from aristotle.advisor.lint.rule import Finding, LintContext
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.ir.tree import Function, Node, Span, TranslationUnit, Variable

_KEPT_KERNELS = 512

Findings = list[tuple[str, Finding]]
# Each finding's code, and its two spans as indexes into the kernel's. The latest used comes last.
_kept: dict[tuple[bytes, tuple[PlatformModel, ...]], list[tuple[str, Finding, int, int | None]]] = {}


def remembered(case: LintContext, codes: list[str], find: Callable[[], Findings]) -> Findings:
    analysis = case.analysis
    shape = _Shape(analysis.unit, analysis.entry.function)
    setting = (analysis.unit.language, analysis.entry[1:], analysis.launch, case.advice, codes)
    # Platforms count by identity, as one that is collected again is another object.
    key = blake2b(repr((shape.parts, list(shape.types), setting)).encode()).digest(), case.platforms
    spans = list(shape.spans)
    if key in _kept:
        _kept[key] = _kept.pop(key)
        return [
            (code, finding._replace(span=spans[place], related=None if related is None else spans[related]))
            for code, finding, place, related in _kept[key]
        ]
    findings, index = find(), shape.spans
    if all(span in index for _, finding in findings for span in (finding.span, finding.related) if span):
        _kept[key] = [(code, f, index[f.span], index[f.related] if f.related else None) for code, f in findings]
        if len(_kept) > _KEPT_KERNELS:
            del _kept[next(iter(_kept))]
    return findings


class _Shape:
    """All the code that a kernel reaches, with spans, lines and keys numbered in the order that they are met."""

    def __init__(self, unit: TranslationUnit, kernel: Function) -> None:
        self.parts: list[Any] = []
        self.spans: dict[Span, int] = {}
        self.types: dict[Any, int] = {}
        self._lines: dict[tuple[str, int], int] = {}
        self._variables: dict[int, int] = {}
        self._functions: dict[int, int] = {}
        self._unit = unit
        self._globals = {node.variable.key: node for node in unit.globals if node.variable}
        self._waiting: list[Function | Node] = [kernel]
        while self._waiting:
            part = self._waiting.pop()
            self.parts.append(self._node(part) if isinstance(part, Node) else self._function(part))

    def _function(self, function: Function) -> tuple[Any, ...]:
        name, span, name_span, parameters, body, *traits = function
        self._waiting.append(body)
        return name, self._span(span), self._span(name_span), [*map(self._variable, parameters)], traits

    def _node(self, node: Node) -> tuple[Any, ...]:
        kind, span, type_, children, text, value, variable, *rest = node
        self._waiting += children
        if kind in ("call", "construct") and value in self._unit.functions:
            if value not in self._functions:
                self._waiting.append(self._unit.functions[value])
            value = self._functions.setdefault(value, len(self._functions) + 1)
        named = variable and self._variable(variable)
        return kind, self._span(span), self._type(type_), len(children), text, value, named, rest

    def _variable(self, variable: Variable) -> Any:
        key, name, type_, storage, span, *traits = variable
        if key in self._variables:
            return self._variables[key]
        self._variables[key] = len(self._variables)
        if key in self._globals:
            self._waiting.append(self._globals[key])
        return name, self._type(type_), storage, self._span(span), traits

    def _span(self, span: Span) -> tuple[int, int, bool]:
        line = self._lines.setdefault((span.path, span.line), len(self._lines))
        return self.spans.setdefault(span, len(self.spans)), line, bool(span.path)

    def _type(self, type_: Any) -> int:
        return self.types.setdefault(type_, len(self.types))
