"""From an input to its unit, in as few parses as it takes."""

from ctypes import c_void_p
from functools import partial

from aristotle.frontend.syntax import kinds, libclang, templates
from aristotle.frontend.syntax.compiling import Compiler, main_name
from aristotle.frontend.syntax.constants import constants_of
from aristotle.frontend.syntax.declarations import Declarations, scope_of
from aristotle.frontend.syntax.diagnostics import (
    STRAY_BRACE,
    Diagnostics,
    WatchedName,
    contains,
    missing_headers,
    watching,
)
from aristotle.frontend.syntax.functions import lower_function, lower_global
from aristotle.frontend.syntax.kernels import entry, is_kernel, lost_kernel, outermost_declarations, unreadable
from aristotle.frontend.syntax.libclang import Cursor
from aristotle.frontend.syntax.missing_macros import with_missing_macros
from aristotle.frontend.syntax.places import Places
from aristotle.frontend.syntax.raw_strings import unwrapped
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.frontend.syntax.templates import TemplateInstance
from aristotle.ir.tree import Function, Input, KernelEntry, Node, Problem, TranslationUnit

UNDECLARED = ("use of undeclared", "unknown type name")
# The starts of errors that OpenCL 2.0 may not have.
NEWER_OPENCL = (*UNDECLARED, "no matching function", "program scope", "variables in func")


class UnitParse:
    """One parse of the text."""

    def __init__(self, handle: c_void_p, given: Input, watched: dict[str, WatchedName]) -> None:
        self.language = given.language
        self.places = Places(handle, main_name(given))
        self.diagnostics = Diagnostics(self.places, watched)
        self.outermost = list(outermost_declarations(libclang.unit_cursor(handle)))
        self.declarations = Declarations(self.diagnostics, self.outermost)
        self.kernels = list(filter(is_kernel, self.outermost))
        self.templates = [kernel for kernel in self.kernels if kernel.kind == kinds.FUNCTION_TEMPLATE]
        self.instances: list[KernelEntry | None] = []

    def watches(self) -> dict[str, WatchedName]:
        """In C++, clang can drop the whole of a statement that names an invalid function or class template."""
        found = {}
        for cursor in self.outermost if self.kernels and self.language != "opencl" else ():
            is_function = cursor.kind == kinds.FUNCTION and libclang.is_invalid(cursor) and not is_kernel(cursor)
            if (is_function or cursor.kind == kinds.CLASS_TEMPLATE) and (fault := self.declarations.fault(cursor)):
                found[libclang.spelling(cursor)] = WatchedName(fault, b"(" if is_function else b"<")
        # A kernel often shares its name with the host function that launches it.
        kernels = set(map(libclang.spelling, self.kernels))
        return {name: watch for name, watch in found.items() if name.isidentifier() and name not in kernels}

    def unit(self, text_bytes: int, requests: list[tuple[int, TemplateInstance]]) -> TranslationUnit:
        """Each request is for the template of that number."""
        requesters = {libclang.spelling(c): c for c in self.outermost if requests and c.kind == kinds.VARIABLE}
        by_template: dict[int, list[KernelEntry]] = {}
        for number, (index, choice) in enumerate(requests):
            template = self.templates[index]
            instance = self.instance(template, requesters.get(f"{templates.PREFIX}{number}"), choice)
            self.instances.append(instance)
            by_template.setdefault(template.declaration, []).append(instance or self.failed(template, choice))
        entries: list[KernelEntry] = []
        for kernel in self.kernels:
            if kernel.kind == kinds.FUNCTION:
                entries.append(entry(kernel, self.with_stray_brace(lower_function(kernel, self.declarations))))
            entries += by_template.get(kernel.declaration, ())
        # The instance that is asked for can be a specialisation, which is a kernel already.
        distinct = {(kernel.function.name, kernel.function.name_span): kernel for kernel in entries}
        entries = self.with_lost_kernels(list(distinct.values()))
        functions, variables = self.reached()
        spans = [function.span for function in (*(kernel.function for kernel in entries), *functions.values())]
        inside = {error for span in spans for place, error in self.diagnostics.within(span) if place == error.span}
        problems = [
            error
            for error in dict.fromkeys(self.diagnostics.errors)
            if error.span.path or error.span.start <= text_bytes
            if error.is_missing_include or error not in inside
        ]
        problems.sort(key=lambda problem: not problem.is_missing_include)
        if missing := missing_headers(problems):
            entries = [kernel._replace(assumed=(*kernel.assumed, missing)) for kernel in entries]
        entries = [self.with_error_directives(kernel) for kernel in entries]
        undeclared = tuple(sorted({error.message for error in inside if error.message.startswith(UNDECLARED)}))
        includes = self.places.includes()
        return TranslationUnit(
            self.language, tuple(entries), functions, variables, tuple(problems), includes, undeclared
        )

    def with_error_directives(self, kernel: KernelEntry) -> KernelEntry:
        """One in a header may only miss a macro of the host's compiler."""
        for error in self.diagnostics.directives:
            if not error.span.path:
                return kernel._replace(function=kernel.function._replace(problem=error))
            assumed = f"the {error.message} on {error.span.where} does not stop your build"
            kernel = kernel._replace(assumed=(*kernel.assumed, assumed))
        return kernel

    def instance(self, template: Cursor, requester: Cursor | None, choice: TemplateInstance) -> KernelEntry | None:
        cursor = None if requester is None else templates.instance_in(requester)
        if cursor is None:
            return None
        function = lower_function(cursor, self.declarations)
        whole = self.places.of(template)
        if contains(whole, function.name_span) and whole.start < function.span.start:
            function = function._replace(span=whole)
        return entry(cursor, function, (f"{function.name}, {choice.origin}",) if choice.origin else ())

    def failed(self, template: Cursor, choice: TemplateInstance) -> KernelEntry:
        span, name = self.places.of(template), libclang.spelling(template)
        name_span = self.places.name(template, name)
        reason = "has no arguments that could be guessed" if choice.origin else f"cannot take {choice.arguments}"
        problem = self.diagnostics.first_within(span) or Problem(f"the template '{name}' {reason}", name_span)
        assumed = (f"{name}{choice.arguments}, {choice.origin}",) if choice.origin else ()
        return unreadable(scope_of(template) + name, span, name_span, problem)._replace(assumed=assumed)

    def reached(self) -> tuple[dict[int, Function], tuple[Node, ...]]:
        """Lowering a function or a variable can bring more of both to light."""
        known = self.declarations
        functions: dict[int, Function] = {}
        variables: dict[int, Node] = {}
        while len(functions) < len(known.definitions) or len(variables) < len(known.statics):
            for key, cursor in list(known.definitions.items())[len(functions) :]:
                functions[key] = self.with_stray_brace(lower_function(cursor, known))
            for key, cursor in list(known.statics.items())[len(variables) :]:
                variables[key] = lower_global(cursor, known)
        return functions, in_order(variables)

    def with_stray_brace(self, function: Function) -> Function:
        """One `}` too many ends a function early, and leaves all the errors outside it."""
        span = function.span
        for error in () if function.problem else self.diagnostics.errors:
            if error.message.startswith(STRAY_BRACE) and error.span.path == span.path and error.span.start >= span.end:
                between = span._replace(start=span.end, end=error.span.start)
                defined = (c for c in self.outermost if c.kind != kinds.VARIABLE and libclang.is_definition(c))
                if not any(contains(between, self.places.of(cursor)) for cursor in defined):
                    return function._replace(problem=self.diagnostics.first_within(between) or error)
        return function

    def with_lost_kernels(self, entries: list[KernelEntry]) -> list[KernelEntry]:
        if not self.diagnostics.errors:
            return entries
        heads = [
            k.function.span._replace(end=max(k.function.name_span.end, k.function.body.span.start)) for k in entries
        ]
        for mark in dict.fromkeys(self.diagnostics.kernel_marks):
            lost = None if any(contains(head, mark) for head in heads) else lost_kernel(mark, self.diagnostics)
            if lost and all(kernel.function.name_span != lost.function.name_span for kernel in entries):
                is_later = [k.function.span.path == mark.path and k.function.span.start > mark.start for k in entries]
                entries.insert([*is_later, True].index(True), lost)
        return entries


def in_order(variables: dict[int, Node]) -> tuple[Node, ...]:
    """That of the text within a file, but each after those that its initialiser uses."""
    ordered: dict[int, Node] = {}
    seen: set[int] = set()

    def visit(node: Node) -> None:
        key = node.variable.key if node.variable else 0
        if key in variables and key not in seen:
            seen.add(key)
            for part in variables[key].children:
                visit(part)
            ordered[key] = variables[key]
        elif node.kind != "declare":
            for part in node.children:
                visit(part)

    for declare in sorted(variables.values(), key=lambda node: (not node.span.path, node.span)):
        visit(declare)
    return tuple(ordered.values())


def read_unit(compiler: Compiler, given: Input) -> TranslationUnit:
    read = partial(read_as_given, compiler)
    return with_missing_macros(given, read) if given.guesses_macros else read(given)


def read_as_given(compiler: Compiler, given: Input) -> TranslationUnit:
    text = unwrapped(given.text.encode(errors="surrogateescape"))
    with compiler.parsed(given, text) as handle:
        if given.wants_only_problems:
            errors = Diagnostics(Places(handle, main_name(given)), {}).errors
            return TranslationUnit(given.language, (), {}, (), tuple(errors), constants=constants_of(handle, errors))
        reading = UnitParse(handle, given, {})
        errors = reading.diagnostics.errors
        if given.language == "opencl" and any(error.message.startswith(NEWER_OPENCL) for error in errors):
            with compiler.parsed(given, text, opencl_version="2.0") as newer_handle:
                newer = UnitParse(newer_handle, given, {})
                if len(newer.diagnostics.errors) < len(errors):
                    return newer.unit(len(text), [])
        watched = reading.watches()
        if not reading.templates and not watched:
            return reading.unit(len(text), [])
        return read_again(compiler, given, text, reading, watched)


def read_again(
    compiler: Compiler, given: Input, text: bytes, first: UnitParse, watched: dict[str, WatchedName]
) -> TranslationUnit:
    """With templates instantiated and names watched. Each round tries the next choice where the last one failed."""
    given = given._replace(defines=(*map(watching, watched), *given.defines))
    queues: list[tuple[int, list[TemplateInstance]]] = []
    for index, template in enumerate(first.templates):
        chosen = templates.given_choices(template, given.instances)
        queues += [(index, [choice]) for choice in chosen]
        if not chosen:
            queues.append((index, templates.guessed_choices(template, first.diagnostics, given.launched)))
    fallbacks: dict[int, TemplateInstance] = {}  # the first that named an instance, should none be sound
    settled: set[int] = set()
    while True:
        requests = [(index, choices[0]) for index, choices in queues]
        lines = [templates.request(n, first.templates[index], choice) for n, (index, choice) in enumerate(requests)]
        with compiler.parsed(given, text + "".join(f"\n\n{line}" for line in lines).encode()) as handle:
            reading = UnitParse(handle, given, watched)
            unit = reading.unit(len(text), requests)
        for number, ((_, choices), instance) in enumerate(zip(queues, reading.instances, strict=True)):
            if number in settled or (instance and not first_problem(instance, unit)):
                continue
            if instance:
                fallbacks.setdefault(number, choices[0])
            if len(choices) > 1:
                del choices[0]
            else:
                choices[0] = fallbacks.get(number, choices[0])
                settled.add(number)
        if requests == [(index, choices[0]) for index, choices in queues]:
            return unit
