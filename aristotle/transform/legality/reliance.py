"""What a proof takes from the build: a proof holds for the macros, constants and types that the file was parsed with.

What a compiler can check is listed, for `codegen/pins.py` to write. Anything else refuses the step.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.definitions import (
    COMMAND_LINE,
    DIRECTIVE,
    Conditional,
    Definition,
    definitions_of,
    file_of,
    names_in,
)
from aristotle.ir.trace import Region
from aristotle.ir.tree import Function, Span, walk
from aristotle.transform.legality.assertions import FIXED_TYPE, Assertion, Assertions
from aristotle.transform.legality.steering import Steering
from aristotle.transform.refusals import RefusalError

# Their values differ between devices and compilers, and between CUDA's passes for the host and for the device.
_OF_TARGETS = re.compile(
    r"__(CUDA_ARCH|CUDACC_|HIP_(ARCH|PLATFORM|DEVICE)|AMDGCN|gfx|GFX|OPENCL_|opencl_|ENDIAN|IMAGE_SUPPORT|NV_CL)"
    r"|cl_(khr|amd|nv|intel|arm|ext)_|FP_FAST_|(CUDA|CUDART|HIP)_VERSION"
)
_OF_LANGUAGES = re.compile(
    rb"defined\W*(__cplusplus|__OPENCL_(C_)?VERSION__)\b|\b(__CUDACC__|__HIPCC__|__HIP__|CL_VERSION_1_[012])\b"
)
_ON_DEVICE = re.compile(rb"defined\W*(__CUDA_ARCH__|__HIP_DEVICE_COMPILE__)\b")
_POLYNOMIAL = re.compile(rb"[-+*(),\w\s\\]+")
_EFFECT = re.compile(rb"\b(return|break|continue|goto|asm)\b|barrier|sync|fence|atom|#\s*include")


class Reliance(NamedTuple):
    macros: frozenset[str] = frozenset()  # whose values count
    switches: frozenset[str] = frozenset()  # that conditionals test
    assertions: tuple[Assertion, ...] = ()
    formulas: tuple[tuple[str, int | None], ...] = ()  # macros for sums and products of variables, and their arities


def reliance_of(analysis: Analysis, regions: Collection[Region] | None = None) -> Reliance:
    """Of a step that moves or reorders the accesses to these arrays. Raises RefusalError with the line.

    By default they are the kernel's tiles, or all its arrays if it has none or has atomics.
    """
    trace = analysis.trace
    if regions is None:
        tiles = [region for region in trace.regions if region.storage == "local"]
        regions = trace.regions if not tiles or any(access.mode == "atomic" for access in trace.accesses) else tiles
    nodes = [access.node for access in trace.accesses if access.region in regions]
    nodes += [lost.node for lost in trace.unanalysable if lost.region in regions]
    return _RelianceFinder(analysis, Steering(analysis, nodes)).reliance()


class _RelianceFinder:
    def __init__(self, analysis: Analysis, steering: Steering) -> None:
        self.analysis, self.steering, self.definitions = analysis, steering, definitions_of(analysis)
        self.kernel = analysis.entry.function
        self.used: dict[str, Function] = {}  # every name in the slice and in the definitions that it names
        self.switches: set[str] = set()
        self.formulas: dict[str, int | None] = {}
        self.seen: set[tuple[int, bool]] = set()
        self.integers = {variable.name for variable in steering.variables.values() if variable.type.kind == "int"}
        parts = [part for code in steering.code for part in code.parts]
        fixed = {node.variable.key for node in steering.globals if node.variable and node.type.is_const}
        self.changing = {variable.name for key, variable in steering.variables.items() if key not in fixed}
        self.changing |= {part.text for part in parts if part.kind == "call"} | {"threadIdx", "blockIdx", "blockDim"}

    def reliance(self) -> Reliance:
        assertions = Assertions(self.analysis, self.steering)
        for function, span, code in self.stretches(assertions):
            for conditional in self.definitions.conditionals(file_of(span), span.start, span.end):
                self.choose(conditional, file_of(span), function)
            self.follow(names_in(DIRECTIVE.sub(b"", code)), span, function)
        for function in self.steering.functions:
            self.check_skipped_code(function)
        macros = (name for name in self.used if any(found.kind == "macro" for found in self.defined(name)))
        formulas = tuple(self.formulas.items())
        plain = frozenset(macros).difference(self.formulas)
        return Reliance(plain, frozenset(self.switches), assertions.all(self.used), formulas)

    def defined(self, name: str) -> list[Definition]:
        return self.definitions.by_name.get(name, [])

    def stretches(self, assertions: Assertions) -> Iterator[tuple[Function, Span, bytes]]:
        for function, (whole, *_), left_out in self.steering.code:
            span = whole.span
            code = bytearray(self.definitions.code_at(span))
            for part in (part.span for part in left_out):
                if span.start <= part.start and part.end <= span.end and part != span:
                    code[part.start - span.start : part.end - span.start] = b" " * (part.end - part.start)
            yield function, span, bytes(code)
        for function, span, _ in assertions.written_types:
            yield function, span, self.definitions.code_at(span)
        for function, span, _ in assertions.folded:
            yield function, span, self.definitions.code_at(span)

    def follow(self, names: Collection[str], use: Span, function: Function) -> None:
        waiting = sorted(names)
        while waiting:
            name = waiting.pop()
            if name in self.used or FIXED_TYPE.fullmatch(name):
                continue
            self.used[name] = function
            if self.is_of_target(name):
                raise RefusalError(f"{use.where}: `{name}` decides which elements are accessed, and differs by target")
            code = [found for found in self.defined(name) if not use.path and self.is_code(found)]
            if any(found.path or self.is_default(name, found) for found in code) and self.is_formula(name):
                self.add_formula(name, code[0], use, function)
                continue
            for found in self.defined(name):
                if found in code and found.path:
                    raise RefusalError(
                        f"{use.where}: the macro `{name}` decides which elements are accessed, and no compiler could"
                        f" check that it stays as it is in {found.path}; define it in this file, or write it out"
                    )
                self.choose_around(found, is_pinned=self.definitions.is_number(name))
                waiting += found.names

    def is_code(self, found: Definition) -> bool:
        """Whether it is a macro that has no constant value."""
        if found.kind != "macro":
            return found.kind == "function macro"
        return not self.changing.isdisjoint(self.definitions.expanded_names(found.names))

    def is_default(self, name: str, found: Definition) -> bool:
        around = self.definitions.conditionals(found.path, found.start, found.end)
        return any(name in names_in(conditional.tests) for conditional in around)

    def is_formula(self, name: str) -> bool:
        """Whether it only adds and multiplies integers. Its value at one large point then tells it from any other."""
        names = self.definitions.expanded_names([name])
        known = [found for other in names for found in self.defined(other) if found.kind != "enumerator"]
        is_plain = all(found.kind.endswith("macro") and _POLYNOMIAL.fullmatch(found.body) for found in known)
        has_others = "sizeof" in names or any(map(FIXED_TYPE.fullmatch, names)) or names & self.changing - self.integers
        return is_plain and not has_others and len({found.arity for found in self.defined(name)}) == 1

    def add_formula(self, name: str, found: Definition, use: Span, function: Function) -> None:
        """Its check covers the macros in it, so those are only searched for what differs by target."""
        inside = _RelianceFinder(self.analysis, self.steering)
        inside.follow([name], use._replace(path=use.path or self.analysis.source.name), function)
        self.formulas[name] = found.arity

    def is_of_target(self, name: str) -> bool:
        return bool(_OF_TARGETS.match(name)) and not any(found.path == COMMAND_LINE for found in self.defined(name))

    def choose_around(self, found: Definition, is_pinned: bool = False) -> None:
        end = found.start + 1 if found.kind == "record" and b"(" in found.body else found.end
        for conditional in self.definitions.conditionals(found.path, found.start, end):
            self.choose(conditional, found.path, None, is_pinned)

    def choose(self, conditional: Conditional, path: str, function: Function | None, is_pinned: bool = False) -> None:
        """The rewrite holds for the branch that was parsed. If what that gives is pinned, its tests need not be."""
        is_around_kernel = not path and conditional.start < self.kernel.body.span.start < conditional.end
        if (id(conditional), is_pinned) in self.seen or is_around_kernel:
            return
        self.seen.add((id(conditional), is_pinned))
        tests = _OF_LANGUAGES.sub(b"", conditional.tests)
        if (
            function
            and function is not self.kernel
            and function.body.span.start < conditional.start < function.span.end
        ):
            tests = _ON_DEVICE.sub(b"", tests)  # the other branch is the host's
        waiting, tested = sorted(names_in(tests) - {"defined"}), set()
        if not is_pinned:
            self.switches.update(name for name in waiting if all(found.arity is None for found in self.defined(name)))
        while waiting:
            if (name := waiting.pop()) in tested:
                continue
            tested.add(name)
            if self.is_of_target(name) or (name.startswith(("_", "CL_")) and not self.defined(name)):
                raise RefusalError(
                    f"{self.definitions.where(path, conditional.start)}: `{name}` chooses code that the rewrite"
                    " depends on, and it differs by target; Aristotle sees only one branch"
                )
            for found in self.defined(name):
                self.choose_around(found, is_pinned=True)
                waiting += found.names

    def check_skipped_code(self, function: Function) -> None:
        """Another branch may store, jump, or change an index. A declaration may be moved, without its other branch."""
        body, path = function.body.span, file_of(function.span)
        declared = [part for part in walk(function.body) if part.kind == "declare" and part.variable]
        variables = [*function.parameters, *(part.variable for part in walk(function.body) if part.variable)]
        shared = {v.name for v in variables if v.type.kind == "pointer" or v.storage != "private" or v.is_reference}
        steering = {v.name for v in variables if v.key in self.steering.variables}
        is_steering = any(code.function is function for code in self.steering.code)
        for conditional in self.definitions.conditionals(path, body.start, body.end):
            if conditional.start < body.start:
                continue
            code = self.definitions.code[path][conditional.start : conditional.end]
            names = names_in(DIRECTIVE.sub(b"", code))
            hides = any(_may_act(found) for name in names for found in self.defined(name))
            acts = hides or names & (shared | steering) or (_EFFECT.search(code) and (is_steering or b"sync" in code))
            declares = any(conditional.start < part.span.start < conditional.end for part in declared)
            if acts or (declares and function is self.kernel):
                self.choose(conditional, path, function)
        for name in names_in(self.definitions.code_at(body)) if function is self.kernel else ():
            if any(map(_may_act, self.defined(name))):
                for found in self.defined(name):
                    self.choose_around(found)


def _may_act(found: Definition) -> bool:
    return found.kind.endswith("macro") and bool(
        _EFFECT.search(found.body) or re.search(rb"\]\s*\W?=(?!=)", found.body)
    )
