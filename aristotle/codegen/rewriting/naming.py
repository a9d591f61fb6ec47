"""Added code in the user's language: names that clash with nothing in the file, and the user's own sizes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from aristotle.codegen.rewriting.dialect import OpenCLDialect
from aristotle.ir.expr import ONE, Expr, const, name, substitute
from aristotle.ir.trace import Trace
from aristotle.ir.tree import Node, walk
from aristotle.transform.plan.view import UnstageableError


def assigned_in(node: Node) -> set[int]:
    """The keys of the variables that it may change."""
    changed = set()
    for part in walk(node):
        is_change = part.is_assignment or (part.kind, part.text) == ("unary", "&")
        is_call = part.kind in ("call", "construct") and part.value
        for target in part.children[:1] if is_change else part.children if is_call or part.kind == "asm" else ():
            while target.kind in ("member", "lanes", "index", "cast") and target.children[0].type.kind != "pointer":
                target = target.children[0]
            if target.variable and not (is_call and target.type.is_const):
                changed.add(target.variable.key)
    return changed


_RESERVED = re.compile(
    r"""(u?(char|short|int|long)|float|double|half|bool|quad)(\d+(x\d+)?)?
    | auto|break|case|const|continue|default|do|else|enum|extern|for|goto|if|inline|register|restrict|return
    | signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while|true|false|asm|typeof
    | kernel|global|local|constant|private|generic|uniform|pipe|complex|imaginary|read_only|write_only|read_write
    | min|max|clamp|rsqrt|barrier|scramble|pick|main|defined|linux|unix|vec_step|kernel_exec|printf
    | (get|convert|as|cl|cles|image|atomic|memory)_\w*|\w+_t|[A-Z]\w+""",
    re.VERBOSE,
)


class Writer:
    def __init__(self, indent: str = "    ", taken: Iterable[str] = ()) -> None:
        self._indent = indent
        self._taken = set(taken)
        self._lines: list[str] = []
        self._depth = 0
        self._identifiers: dict[str, str] = {}

    def line(self, text: str) -> None:
        self._lines.append(self._indent * self._depth + text if text else "")

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    @contextmanager
    def block_if(self, condition: Expr | None) -> Iterator[None]:
        if condition is None or condition == ONE:
            yield
        else:
            with self.block(f"if ({self.expression(condition)})"):
                yield

    def identifier(self, key: str) -> str:
        """The C name for `key`. The generator's own keys have a `#`, which no user's name can."""
        if key not in self._identifiers:
            wanted = key.partition("@")[0].replace("#", "_").lstrip("_")
            wanted = f"c{wanted}" if wanted[0].isdigit() else wanted
            # Capitalised names may be the compiler's macros.
            wanted = f"v_{wanted}_" if _RESERVED.fullmatch(wanted) else wanted
            while wanted in self._taken:
                wanted += "_"
            self._taken.add(wanted)
            self._identifiers[key] = wanted
        return self._identifiers[key]

    def expression(self, expr: Expr) -> str:
        return self._renamed(expr).text

    def _renamed(self, expr: Expr) -> Expr:
        if expr.op == "name":
            return name(self.identifier(expr.text))
        operands = tuple(self._renamed(operand) for operand in expr.operands)
        if expr.op == "random":
            return Expr("pick", (name(self.identifier("#seed")), *operands))
        return Expr(expr.op, operands) if operands else expr

    def text(self) -> str:
        return "\n".join(self._lines) + "\n"

    def take(self) -> list[str]:
        """The lines so far, after which it starts afresh with the same names."""
        lines, self._lines = self._lines, []
        return lines


class Names(Writer):
    def __init__(self, trace: Trace, file_text: str, dialect: OpenCLDialect, indent: str) -> None:
        super().__init__(indent, taken=re.findall(r"\w+", file_text))
        self.trace, self.dialect = trace, dialect
        self.used: set[str] = set()
        self.spelled: dict[str, str] = {}  # names that stand for text of the user's
        self.definitions: dict[str, Expr] = {
            s: const(k.constant) for s, k in trace.sizes.items() if k.constant is not None
        }
        self.captures: dict[str, None] = {}  # declarations for the top of the kernel
        self.is_wide = False
        function = trace.entry.function
        declared = [part.variable for part in walk(function.body) if part.kind == "declare" and part.variable]
        self._declared = Counter(variable.name for variable in declared)
        changed = assigned_in(function.body) if function.parameters else set()
        self._changed = {parameter.name for parameter in function.parameters if parameter.key in changed}

    def is_lasting(self, label: str) -> bool:
        """Whether an argument's name means the same everywhere in the kernel."""
        root = re.split(r"[.\[]", label)[0]
        return root not in self._changed and root not in self._declared

    def lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.line(line)

    def declare_used(self) -> None:
        """The captured arguments, and the ids and sizes of the launch that the lines so far have named."""
        self.lines(self.captures)
        for key, call in self.dialect.launch_values().items():
            if key in self.used:
                self.line(f"const int {self.identifier(key)} = {call};")

    def expression(self, expr: Expr) -> str:
        while not expr.names.isdisjoint(self.definitions):
            expr = substitute(expr, self.definitions)
        return super().expression(expr)

    def address(self, expr: Expr) -> str:
        """An index into global memory, in 64 bits if the original's is."""
        was_wide, self._in_address = self._in_address, self.is_wide
        text = self.expression(expr)
        self._in_address = was_wide
        return text

    _in_address = False

    def _renamed(self, expr: Expr) -> Expr:
        if expr.op == "name":
            self.used.add(expr.text)
            return name(self.spelled.get(expr.text) or self._size(expr.text) or self.identifier(expr.text))
        renamed = super()._renamed(expr)
        if self._in_address and expr.op in ("*", "min", "max"):
            wide = [
                name(f"({self.dialect.wide})" + (f"({side})" if side.operands else side.text))
                for side in renamed.operands
            ]
            return Expr(expr.op, (wide[0], renamed.operands[1] if expr.op == "*" else wide[1]))
        return renamed

    def _size(self, size: str) -> str | None:
        known = self.trace.sizes.get(size)
        if known is None:
            return None
        if known.type is None:
            raise UnstageableError(f"the tile depends on {known.label}, which is not a kernel argument")
        if self.is_lasting(known.label) and known.type.bytes == 4 and known.type.is_signed:
            return known.label
        type_name = self.dialect.wide if known.type.bytes > 4 and self._in_address else "int"
        if self.is_lasting(known.label):
            return f"({type_name}){known.label}"
        captured = self.identifier(f"{size}#given@{type_name}")
        self.captures[f"const {type_name} {captured} = {known.label};"] = None
        return captured
