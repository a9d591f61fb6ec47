"""OpenCL text: indented lines, and identifiers that cannot clash whatever users call things."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from aristotle.ir.expr import ONE, Expr, name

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
