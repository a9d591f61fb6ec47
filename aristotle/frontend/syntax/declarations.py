"""The variables and functions of a unit: their names, their keys, and whether they can be trusted."""

from aristotle.frontend.syntax import kinds, libclang
from aristotle.frontend.syntax.datatypes import BOOL_TYPE, Types, is_reference
from aristotle.frontend.syntax.diagnostics import Diagnostics
from aristotle.frontend.syntax.libclang import Cursor
from aristotle.ir.tree import Problem, Span, Storage, Type, Variable

CUDA_STORAGE: dict[int, Storage] = {
    kinds.CUDA_SHARED: "local",
    kinds.CUDA_CONSTANT: "constant",
    kinds.CUDA_DEVICE: "global",
}
TYPE_ARGUMENT, INTEGER_ARGUMENT = 1, 4
REFERRING = frozenset({kinds.TYPE_REFERENCE, kinds.TEMPLATE_REFERENCE, kinds.BASE, kinds.NAME})


def scope_of(declaration: Cursor, with_arguments: bool = True) -> str:
    """What qualifies its name: `a::b::`."""
    owner = libclang.parent(declaration)
    if owner.kind in kinds.RECORDS and with_arguments:
        return libclang.type_spelling(libclang.cursor_type(owner)) + "::"
    if owner.kind in kinds.RECORDS or owner.kind == kinds.NAMESPACE:
        name = "" if libclang.is_inline_namespace(owner) else libclang.spelling(owner)
        return scope_of(owner, with_arguments) + (name and name + "::")
    return scope_of(owner, with_arguments) if owner.kind in (kinds.LINKAGE, kinds.UNEXPOSED_DECLARATION) else ""


def enumerator_name(enumerator: Cursor) -> str:
    enum = libclang.parent(enumerator)
    own = f"{libclang.spelling(enum)}::" if libclang.is_scoped_enum(enum) else ""
    return scope_of(enum) + own + libclang.spelling(enumerator)


def template_parameters(template: Cursor) -> list[Cursor]:
    return [c for c in libclang.children(template) if kinds.TYPE_PARAMETER <= c.kind <= kinds.TEMPLATE_PARAMETER]


def function_name(function: Cursor) -> str:
    name = scope_of(function) + libclang.spelling(function)
    count = libclang.count_template_arguments(function) if function.kind == kinds.FUNCTION else 0
    if count <= 0:
        return name
    parameters = template_parameters(libclang.template_of(function))
    arguments = []
    for index, parameter in enumerate(parameters[:count]):
        kind = libclang.template_argument_kind(function, index)
        if kind == TYPE_ARGUMENT:
            arguments.append(libclang.type_spelling(libclang.template_argument_type(function, index)))
        elif kind == INTEGER_ARGUMENT:
            arguments.append(_spelled(libclang.template_argument_value(function, index), parameter))
        else:
            arguments.append("...")
    return f"{name}<{', '.join(arguments)}>"


def _spelled(value: int, parameter: Cursor) -> str:
    """As a compiler takes it, since an instance is asked for by its name."""
    its_type = libclang.canonical_type(libclang.cursor_type(parameter))
    if (enum := libclang.type_declaration(its_type)).kind != kinds.ENUM:
        return str(bool(value)).lower() if its_type.kind == BOOL_TYPE else str(value)
    enumerators = (each for each in libclang.children(enum) if each.kind == kinds.ENUMERATOR)
    named = next((each for each in enumerators if libclang.enumerator_value(each) == value), None)
    return f"({libclang.type_spelling(its_type)}){value}" if named is None else enumerator_name(named)


def storage_of(variable: Cursor, its_type: Type) -> Storage:
    if its_type.storage:
        return its_type.storage
    if variable.kind != kinds.VARIABLE or libclang.has_global_storage(variable) != 1:
        return "private"
    # clang adds attributes of its own to constants, and those have no place in the text.
    written = {c.kind for c in libclang.children(variable) if c.kind in CUDA_STORAGE and libclang.location(c).raw}
    default: Storage = "private" if its_type.is_const else "global"
    return next((storage for kind, storage in CUDA_STORAGE.items() if kind in written), default)


class Declarations:
    def __init__(self, diagnostics: Diagnostics, outermost: list[Cursor]) -> None:
        self.outermost = outermost
        self.diagnostics = diagnostics
        self.places = diagnostics.places
        self.types = Types()
        self.last_key = 0
        self.variables: dict[int, Variable] = {}
        self.bindings: dict[int, tuple[Variable, int]] = {}  # what each structured binding is a part of
        self.statics: dict[int, Cursor] = {}  # by key, those that belong in `Unit.globals`
        self.callees: dict[int, tuple[str, int]] = {}
        self.definitions: dict[int, Cursor] = {}  # of functions, by key
        self.faults: dict[int, Problem | None] = {}

    def new_key(self) -> int:
        self.last_key += 1
        return self.last_key

    def variable(self, cursor: Cursor) -> Variable:
        if known := self.variables.get(cursor.declaration):
            return known
        is_static = cursor.kind == kinds.VARIABLE and libclang.has_global_storage(cursor) == 1
        if is_static:
            defined = libclang.definition(cursor)
            chosen = libclang.canonical(cursor) if defined.kind in kinds.NONE else defined
            if chosen.declaration != cursor.declaration and not self.is_local(cursor):
                self.variables[cursor.declaration] = self.variable(chosen)
                return self.variables[cursor.declaration]
        name, its_type = libclang.spelling(cursor), self.types.of(cursor)
        storage = storage_of(cursor, its_type)
        if its_type.storage == "constant" and its_type.kind in ("int", "bool"):  # unlike CUDA's, no host can set it
            its_type = its_type._replace(is_const=True)
        span = self.places.name(cursor, name)
        variable = Variable(self.new_key(), name, its_type, storage, span, is_reference(libclang.cursor_type(cursor)))
        if storage == "local" and any(child.kind == kinds.ALIGNED_ATTRIBUTE for child in libclang.children(cursor)):
            variable = variable._replace(is_aligned=True)
        self.variables[cursor.declaration] = variable
        if is_static and not (storage == "local" and self.is_local(cursor)) and not libclang.is_built_in(cursor):
            self.statics[variable.key] = cursor
        return variable

    def is_local(self, variable: Cursor) -> bool:
        return libclang.lexical_parent(variable).kind in kinds.FUNCTIONS

    def callee(self, function: Cursor) -> tuple[str, int]:
        """Its name, and its key or 0."""
        if known := self.callees.get(function.declaration):
            return known
        defined = libclang.definition(function)
        if defined.kind not in kinds.FUNCTIONS or libclang.is_built_in(defined):
            callee = scope_of(function, with_arguments=False) + libclang.spelling(function), 0
        elif defined.declaration != function.declaration:
            callee = self.callee(defined)
        else:
            callee = function_name(defined), self.new_key()
            self.definitions[callee[1]] = defined
        self.callees[function.declaration] = callee
        return callee

    def fault(self, declaration: Cursor) -> Problem | None:
        """The error in a declaration or in one that it rests on. clang reports none where it is used, and
        carries on with `int` for a type that it does not know.
        """
        if not self.diagnostics.errors or declaration.kind in kinds.NONE:
            return None
        if declaration.declaration not in self.faults:
            self.faults[declaration.declaration] = None  # for one that refers to itself
            # clang's own types, such as `event_t`, are declared nowhere.
            if libclang.location(declaration).raw and not libclang.is_built_in(declaration):
                self.faults[declaration.declaration] = self.find_fault(declaration)
        return self.faults[declaration.declaration]

    def find_fault(self, declaration: Cursor) -> Problem | None:
        span = self.places.of(declaration)
        is_record = declaration.kind in kinds.RECORDS or declaration.kind == kinds.CLASS_TEMPLATE
        found = (self.record_fault if is_record else self.plain_fault)(declaration, span)
        if not found and libclang.is_invalid(declaration):
            return Problem(f"the declaration of '{libclang.spelling(declaration)}' is not valid", span)
        return found

    def record_fault(self, record: Cursor, span: Span) -> Problem | None:
        """An error in a method spoils only that method."""
        members = libclang.children(record)
        parts = [member for member in members if member.kind in (kinds.BASE, kinds.FIELD)]
        found = self.first_fault(parts or libclang.fields(libclang.cursor_type(record)))
        has_methods = any(member.kind in (*kinds.FUNCTIONS, kinds.FUNCTION_TEMPLATE) for member in members)
        if not found and (libclang.is_invalid(record) or (members and not has_methods)):
            return self.diagnostics.first_within(span)
        return found

    def plain_fault(self, declaration: Cursor, span: Span) -> Problem | None:
        kind, parts = declaration.kind, libclang.children(declaration)
        found = None
        if kind in kinds.FUNCTIONS:
            if parts and parts[-1].kind == kinds.BLOCK:
                span = span._replace(end=self.places.of(parts.pop()).start)
            found = self.diagnostics.first_within(span)
        elif kind == kinds.VARIABLE and libclang.has_global_storage(declaration) != 1:
            start = libclang.initialiser(declaration).node  # which is checked as it is lowered
            parts = [part for part in parts if part.node != start]
        elif kind == kinds.ENUMERATOR:  # its value can follow from those before it
            earlier = span._replace(start=self.places.of(libclang.parent(declaration)).start)
            found = self.diagnostics.first_in_declaration(declaration, earlier)
        elif kind in (kinds.VARIABLE, kinds.FIELD, kinds.TYPEDEF, kinds.TYPE_ALIAS):
            found = self.diagnostics.first_in_declaration(declaration, span)
        else:
            found = self.diagnostics.first_within(span)
        return found or self.first_fault(parts)

    def first_fault(self, parts: list[Cursor]) -> Problem | None:
        """An error in a class does not spoil a type that is only nested in it."""
        types = [libclang.referenced(part) for part in parts if part.kind == kinds.TYPE_REFERENCE]
        scopes = {libclang.parent(each).declaration for each in types if each.kind in (*kinds.RECORDS, kinds.ENUM)}
        own = (p for p in parts if p.kind != kinds.TYPE_REFERENCE or libclang.referenced(p).declaration not in scopes)
        return next(filter(None, map(self.fault_below, own)), None)

    def fault_below(self, part: Cursor) -> Problem | None:
        if part.kind < kinds.TYPE_REFERENCE:
            return self.fault(part)
        if part.kind in REFERRING:
            return self.fault(libclang.referenced(part))
        return self.first_fault(libclang.children(part))

    def fault_named(self, unresolved: Cursor) -> Problem:
        """Why clang gave up on an expression without saying so: most often it names an invalid declaration."""
        span = self.places.of(unresolved)
        file = self.places.point(libclang.extent(unresolved).start).file
        names = {text.decode(errors="replace") for _, _, text in self.places.tokens(file, span.start, span.end)}
        for declaration in self.outermost:
            if libclang.spelling(declaration) in names and (fault := self.fault(declaration)):
                return fault
        return Problem("this expression rests on a declaration that has an error", span)
