"""How added code names the user's arguments and arrays, and their types."""

import re
from collections import Counter

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.definitions import definitions_of
from aristotle.ir import build
from aristotle.ir.element import Element
from aristotle.ir.trace import Region
from aristotle.ir.tree import INT, Language, Node, Type, walk
from aristotle.transform.refusals import RefusalError
from aristotle.transform.steps.effects import assigned_in
from aristotle.transform.steps.scope import Scope

_WORD = re.compile(rb"[A-Za-z_]\w*")
_QUALIFIER = re.compile(rb"_*(const|volatile|restrict|global|constant|read_only|grid_constant)_*")
_TYPE_WORDS = {b"signed", b"unsigned", b"char", b"short", b"int", b"long", b"float", b"double", b"struct"}
_C_NAMES = {
    "char": "signed char",
    "uchar": "unsigned char",
    "ushort": "unsigned short",
    "uint": "",
    "long": "",
    "ulong": "",
}


class Arguments:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.function = analysis, analysis.entry.function
        variables = [part.variable for part in walk(self.function.body) if part.kind == "declare" and part.variable]
        self._declared = Counter(variable.name for variable in variables)
        changed = assigned_in(self.function.body)
        self._changed = {parameter.name for parameter in self.function.parameters if parameter.key in changed}
        hidden = {*self._declared, *(parameter.name for parameter in self.function.parameters)}
        self.scope = Scope(definitions_of(analysis).words, hidden)
        self.captures: dict[str, Node] = {}  # declarations for the top of the kernel

    def is_lasting(self, label: str) -> bool:
        """Whether an argument's name means the same everywhere in the kernel."""
        root = re.split(r"[.\[]", label)[0]
        return root not in self._changed and root not in self._declared

    def size(self, label: str, type_: Type) -> Node:
        """As an int."""
        given = build.spelled(label, type_)
        is_int = type_[:4] == INT[:4] and ("<" not in self.analysis.name or self.written_type(label) == "int")
        if is_int and self.is_lasting(label):
            return given
        key = f"{label}#{'given' if is_int else 'int'}"
        self.captures[label] = self.scope.declare(key, given)
        return build.use(self.scope.variable(key))

    def start(self, region: Region) -> Node:
        """The array's address, at the top of the kernel."""
        if region.type.kind == "pointer" and not region.is_argument:
            raise RefusalError(f"`{region.name}` is a pointer that is loaded from memory")
        span = self.function.span
        if not region.is_argument and not region.span.path and span.start <= region.span.start < span.end:
            raise RefusalError(f"`{region.name}` is declared inside the kernel; move it before the kernel")
        given = build.spelled(region.name, region.type)
        return given if region.type.kind in ("pointer", "array") else build.unary("&", given)

    def array(self, region: Region, element: Type, is_read_only: bool) -> Node:
        """A pointer to its elements that means the same all through the kernel."""
        start, inner = self.start(region), region.type.inner
        is_flat = inner is not None and is_same_type(inner, element) and not self._may_be_class(region)
        if is_flat and self.is_lasting(region.name):
            return start
        type_ = build.pointer(element._replace(storage=region.storage, is_const=is_read_only))
        variable = self.scope.variable(f"{region.name}#flat", type_)
        self.captures[variable.name] = build.declare(variable, start if is_flat else build.cast(start, type_))
        return build.use(variable)

    def as_written(self, region: Region, tile: Node) -> Node:
        """The tile as the user's statements must see it, to compile in a template's other instances too."""
        if not (self._may_be_class(region) and tile.type.inner):
            return tile
        element = tile.type.inner._replace(name=self.written_type(region.name) or "")
        return build.cast(tile, build.pointer(element))

    def _may_be_class(self, region: Region) -> bool:
        """Shared memory cannot hold one that has a constructor, so the tile then has this instance's type."""
        is_named = self.written_type(region.name) not in (None, region.element.name)
        is_number = region.type.inner == region.element and region.element.kind != "record"
        return "<" in self.analysis.name and is_named and is_number and definitions_of(self.analysis).has_constructors

    def written_type(self, label: str) -> str | None:
        """A parameter's type, or that of its elements, as its declaration spells it."""
        parameter = next((other for other in self.function.parameters if other.name == label), None)
        if parameter is None or parameter.span.path:
            return None
        head = definitions_of(self.analysis).code[""][self.function.name_span.end : parameter.span.start]
        written = re.split(rb"[(,]", head)[-1]
        words = [word for word in _WORD.findall(written) if not _QUALIFIER.fullmatch(word)]
        is_plain = len(set(words) - _TYPE_WORDS) <= (len(words) == 1 or b"struct" in words)
        is_plain &= written.count(b"*") == (parameter.type.kind == "pointer")  # or else the name is the pointer's
        return b" ".join(words).decode() if words and is_plain and re.fullmatch(rb"[\w\s*]*", written) else None

    def element_type(self, region: Region, element: Element) -> Type:
        """The array's own, in the user's spelling, so that the tile follows a build that changes it."""
        language, own = self.analysis.unit.language, region.element
        is_declarable = own.kind in ("int", "float", "vector", "bool") and not (
            language == "opencl" and own.name == "half"
        )
        if own.bytes == element.bytes and is_declarable:
            bare = own._replace(storage=None, is_const=False, is_volatile=False, is_restrict=False)
            is_direct = region.type.inner == own and not self._may_be_class(region)
            return bare._replace(name=(self.written_type(region.name) if is_direct else None) or own.name)
        if "<" in self.analysis.name:
            raise RefusalError(f"`{region.name}` is read in parts, whose types could differ in other instances")
        return plain_type(element, language)


def plain_type(element: Element, language: Language) -> Type:
    size = element.bytes // element.lanes
    name = element.scalar if language == "opencl" else _C_NAMES.get(element.scalar, element.scalar)
    lane = Type("float" if element.is_float else "int", size, name, is_signed=element.scalar[0] != "u")
    if element.lanes == 1:
        return lane
    if language != "opencl" and element.lanes > 4:
        return Type("vector", element.bytes, f"uint{element.bytes // 4}", inner=build.UINT, length=element.bytes // 4)
    scalar = element.scalar if language == "opencl" else element.scalar.replace("long", "longlong")
    return Type("vector", element.bytes, f"{scalar}{element.lanes}", inner=lane, length=element.lanes)


def is_same_type(one: Type, other: Type) -> bool:
    """But for names and qualifiers. Records are never taken to be."""
    is_alike = (one.kind, one.bytes, one.is_signed, one.length) == (
        other.kind,
        other.bytes,
        other.is_signed,
        other.length,
    )
    if one.kind == "vector" and one.inner and other.inner:
        return is_alike and is_same_type(one.inner, other.inner)
    return is_alike and one.kind in ("int", "float", "bool")
