"""The typed statement IR: what the parser gives, what steps change, and what the printer prints.

It is plain data, so it outlives the parser and can leave its process. Integers have their C width and sign, every
conversion in parsed code is a cast, and variables are resolved over the whole unit.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

Language = Literal["opencl", "cuda", "hip"]
TypeKind = Literal["void", "bool", "int", "float", "vector", "pointer", "array", "record", "image", "other"]
Storage = Literal["private", "global", "constant", "local"]


class Span(NamedTuple):
    """Where text stands in a file. What a macro's body supplies has the span of the macro's whole use;
    what its arguments supply has their own.
    """

    path: str  # empty for the main file
    start: int  # bytes into the UTF-8 text
    end: int
    line: int  # of the start, from 1
    column: int  # in bytes, from 1

    @property
    def where(self) -> str:
        return f"line {self.line} of {self.path}" if self.path else f"line {self.line}"


class Field(NamedTuple):
    name: str
    offset_bytes: int
    type: Type


class Type(NamedTuple):
    """With typedefs resolved. Enums are `int`, and `half` is a `float` of two bytes. CUDA's `float4` and its
    kind are vectors. Images, textures and surfaces are `image`. A reference is its target's type.
    """

    kind: TypeKind
    bytes: int = 0
    name: str = ""  # as the language spells it, without qualifiers
    is_signed: bool = False
    inner: Type | None = None  # a pointer's target, an array's element or a vector's lane
    length: int = 0  # of an array or a vector; 0 if it is not known
    fields: tuple[Field, ...] = ()  # with those of base classes; empty where a record points back at itself
    storage: Storage | None = None  # the address space, where the type has one (OpenCL)
    is_const: bool = False
    is_volatile: bool = False
    is_restrict: bool = False
    align_bytes: int = 0  # of a record


VOID = Type("void", name="void")
BOOL = Type("bool", 1, "bool")
INT = Type("int", 4, "int", is_signed=True)


class Variable(NamedTuple):
    key: int  # unique in the unit
    name: str
    type: Type
    storage: Storage  # of the variable itself, not of what it points at
    span: Span  # of its name
    is_reference: bool = False
    is_aligned: bool = False  # a local array that an attribute aligns


Kind = Literal[
    # Expressions. Parentheses are gone, and so are casts that change nothing.
    "int",  # `value`: a literal or a template's argument; or `sizeof` or an enumerator, which `text` then names
    "float",  # `text`: the literal's value
    "opaque",  # a string, a null pointer, or anything with no node of its own; the children are its operands
    "variable",  # `variable`; `text` is what qualifies one at file scope, such as `tile::`
    "this",
    "cast",  # (operand), written or implied; an array's decay to a pointer is one
    "unary",  # `text` is one of - + ! ~ * & ++x --x x++ x--; (operand)
    "binary",  # `text` is the operator, which may be && || or the comma; (left, right)
    "assign",  # `text` is = or += and so on; (target, value). Trivial `operator=` is this too
    "conditional",  # (test, then, otherwise)
    "index",  # (base, index), the base being a pointer, an array or a vector
    "member",  # `text` and `value` are the field's name and offset in bytes; (record). `p->f` is `(*p).f`
    "lanes",  # `lanes` of (vector): `.x`, `.s01`, `.hi`
    "list",  # (parts) of an initialiser list or a vector literal
    "call",  # `text` is the qualified name, `value` its key in the unit's functions or 0; (object if any, arguments)
    # With no body, an argument that the function can change through a reference is given as its address.
    "construct",  # a constructor with a body: `text` and `value` as for a call; (arguments)
    # Statements. An expression can stand for one.
    "empty",
    "block",  # (statements)
    "declarations",  # (declare, ...)
    "declare",  # `variable`; () or (initialiser)
    "if",  # (test, then, otherwise or empty)
    "loop",  # `text` is for, while or do; (start, test, step, body), each `empty` if missing
    # A loop's `value` is 1 if a pragma asks to unroll it whole.
    "switch",  # (value, body)
    "case",  # `value`; (statement)
    "default",  # (statement)
    "break",
    "continue",
    "return",  # () or (value)
    "goto",  # `text`
    "label",  # `text`; (statement)
    "asm",  # `text` is its template; (operands), of which the first `value` are outputs
    # Only steps make these.
    "launch",  # `text` is a `LaunchValue`, and `value` its axis
    "barrier",  # `value` is 1 if it also orders global memory
    "sequence",  # (statements), with no scope of their own
    "collective",  # a sequence that the whole group runs, whichever work-items have work
    "comment",  # `text`; a blank line if that is empty
    "pragma",  # `text`
    "lengthened",  # its source, the `declare` of an array, with (elements) more in the last dimension
    "assertion",  # (test), checked by the compiler; `text` is its message
]
LAMBDA = "lambda"  # the text of an `opaque` that makes one. Its children are the variables that it copies.
LaunchValue = Literal["local_id", "group_id", "global_id", "group_size", "group_count", "grid_size", "offset"]


class Node(NamedTuple):
    kind: Kind
    span: Span
    type: Type
    children: tuple[Node, ...] = ()
    text: str = ""
    value: int = 0
    variable: Variable | None = None
    lanes: tuple[int, ...] = ()
    source: Node | None = None  # the parsed node that a step changed into this one, or replaced with it

    @property
    def is_assignment(self) -> bool:
        """Increments and decrements count too."""
        return self.kind == "assign" or (self.kind == "unary" and self.text in ("++x", "--x", "x++", "x--"))


class Problem(NamedTuple):
    """A compiler's error."""

    message: str
    span: Span

    @property
    def is_missing_include(self) -> bool:
        return NOT_FOUND in self.message


class Function(NamedTuple):
    name: str  # qualified, and with a template's arguments: `tile::sum<float, 16>`
    span: Span  # of the whole definition, attributes included
    name_span: Span
    parameters: tuple[Variable, ...]
    body: Node  # a constructor's starts with assignments for its member initialisers
    is_method: bool = False  # a call's first child is then the object
    returns_reference: bool = False
    problem: Problem | None = None  # if set, the body cannot be trusted to be whole
    approximation: Problem | None = None  # what was read closely enough to predict, and not to prove


NOT_FOUND = "' file not found"
NOT_SUPPORTED = "is not supported"  # ends the problem of code that compiles, and that Aristotle cannot read
BY_DEFAULT = "by default"  # ends the assumption for a template that the file never uses


class KernelEntry(NamedTuple):
    """A kernel."""

    function: Function
    required_group: tuple[int, int, int] | None = None  # reqd_work_group_size
    hinted_group: tuple[int, int, int] | None = None  # work_group_size_hint
    most_group_items: int | None = None  # __launch_bounds__
    assumed: tuple[str, ...] = ()  # such as the arguments chosen for a template
    least_groups: int | None = None  # the second argument of the __launch_bounds__ that a step adds
    guessed_macros: tuple[str, ...] = ()  # as NAME=VALUE; nothing defines them, and it does not compile without


class TranslationUnit(NamedTuple):
    language: Language
    kernels: tuple[KernelEntry, ...]  # in the order of the text, those of included files too
    functions: dict[int, Function]  # every function with a body that a kernel can reach
    globals: tuple[Node, ...]  # a `declare` for each file-scope or static variable that those use, in order
    problems: tuple[Problem, ...]  # errors outside those functions; a missing include comes first
    includes: tuple[str, ...] = ()  # the paths of the user's other files that were read
    undeclared: tuple[str, ...] = ()  # the errors, inside those functions, that a missing macro could explain
    constants: Mapping[str, tuple[int, ...]] = {}  # at file scope: a whole number, or the three of a `dim3`


class Input(NamedTuple):
    """What the parser is given."""

    text: str  # without a byte-order mark
    language: Language
    path: str = ""  # where the text's own includes are looked for; empty if it may read no file at all
    defines: tuple[str, ...] = ()  # NAME or NAME=VALUE
    include_folders: tuple[str, ...] = ()
    forced_includes: tuple[str, ...] = ()  # files read before the text, as by `-include`
    instances: tuple[str, ...] = ()  # templates with their arguments, such as `multiply<16>`
    wants_only_problems: bool = False  # and `constants`. That is quicker, since no function is read.
    launched: tuple[str, ...] = ()  # templates with the arguments that host code seems to give them
    standard: int | None = None  # of C++, such as 17
    architecture: int | None = None  # the value of __CUDA_ARCH__
    placeholders: tuple[str, ...] = ()  # names that the host puts text in place of
    guesses_macros: bool = False  # whether plain values are tried for those that nothing defines


def walk(node: Node) -> Iterator[Node]:
    """A node and all below it, in the order of the text."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += node.children[::-1]


def switch_parts(body: Node) -> Iterator[Node]:
    """The statements of a switch, each after its labels."""
    for node in body.children if body.kind == "block" else (body,):
        yield node
        while node.kind in ("case", "default"):
            node = node.children[0]
            yield node
