"""A file's host functions as the preprocessor leaves them, and the launches in them."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from aristotle.errors import InputError
from aristotle.frontend.host.launches import WrittenLaunch, launches_in
from aristotle.frontend.host.tokens import inside, is_name, tokens_of
from aristotle.frontend.host.values import HostValue
from aristotle.frontend.project.lexing import blanked
from aristotle.frontend.project.settings import HostLaunch
from aristotle.frontend.syntax.parser import parse
from aristotle.ir.expr import Expr, apply, const, name
from aristotle.ir.tree import Input

MAY_LAUNCH = re.compile(rb"<<\s*<|[Ll]aunch(?!_bounds)|LAUNCH")
_MARK = "aristotle host "
# The preprocessor answers through errors, which are all that the parser passes on.
_SHOWING = f"""#define ARISTOTLE_QUOTED(...) #__VA_ARGS__
#define ARISTOTLE_SHOWN(...) _Pragma(ARISTOTLE_QUOTED(GCC error "{_MARK}" #__VA_ARGS__))
#define ARISTOTLE_SHOW(...) ARISTOTLE_SHOWN(__VA_ARGS__)
""".encode()
_DIRECTIVE = re.compile(rb"(?m)^[ \t]*#(?:\\\r?\n|[^\n])*")
_NOT_IN_ARGUMENTS = re.compile(rb"(?m)^[ \t]*#[ \t]*(?:pragma|include)\b(?:\\\r?\n|[^\n])*")
_SCOPE = re.compile(rb"\b(?:namespace|extern|class|struct)\b")
_NOT_HOST = re.compile(rb"\b(?:__global__|__device__|constexpr|consteval)\b")


def host_launches(given: Input, is_elsewhere: bool = False) -> list[HostLaunch]:
    """In the order of the text. There are none in a file that the parser refuses."""
    with_directives = blanked(given.text)
    code = _DIRECTIVE.sub(lambda line: b";" * len(line[0]), with_directives)
    if not MAY_LAUNCH.search(with_directives) or not (functions := list(_functions(code))):
        return []
    data, pieces, done = given.text.encode(), [_SHOWING], 0
    for start, end in functions:
        pieces += [data[done:start], b"\nARISTOTLE_SHOW(\n", _NOT_IN_ARGUMENTS.sub(b"", data[start:end]), b"\n)\n"]
        done = end
    try:
        unit = parse(given._replace(text=b"".join([*pieces, data[done:]]).decode(), wants_only_problems=True))
    except InputError:
        return []
    constants: dict[str, HostValue] = {
        key: (const(x), *map(const, rest)) if rest else const(x)  # type: ignore[misc]
        for key, (x, *rest) in unit.constants.items()
    }
    file = f" of {os.path.basename(given.path)}" * is_elsewhere
    found: list[HostLaunch] = []
    for text in (problem.message.removeprefix(_MARK) for problem in unit.problems if problem.message.startswith(_MARK)):
        if MAY_LAUNCH.search(text.encode()) and (tokens := tokens_of(re.sub(r"<< <(.*?)>> >", r"<<<\1>>>", text))):
            calls = (word for word, after in pairwise(tokens) if inside(after, "(") is not None)
            where = f"in `{next(filter(is_name, calls), 'host code')}`{file}"
            found += (in_arguments(launch, where) for launch in launches_in(tokens, constants))
    opting = {kernel: _may_opt_in(with_directives, kernel) for kernel in {launch.kernel for launch in found}}
    return [launch._replace(may_opt_in=opting[launch.kernel]) for launch in found]


def _may_opt_in(code: bytes, kernel: str) -> bool:
    """Whether anything but a launch is given the kernel, or the file opts in for a kernel that it does not name."""
    # Possessive, since a blanked comment is a long run of spaces.
    passed = (
        rb"(?:\b(\w++)\s*+)?[(,=&]\s*+(?:\([\w\s*]*\)\s*+)?&?\s*+(?:\w+::)*%b\b(?!\s*(?:<[^;()<>]*>\s*)?<<)"
        % re.escape(kernel).encode()
    )
    if any(b"Launch" not in taker for taker in re.findall(passed, code)):
        return True
    named = re.findall(rb"FuncSetAttribute\s*\(\s*(?:\([^()]*\))?[\s&]*(?:\w+::)*(\w*)", code)
    return any(not re.search(rb"\b%b\s*(?:<[^;()]*>\s*)?<<\s*<" % each, code) for each in named)


def _functions(code: bytes) -> Iterator[tuple[int, int]]:
    """The start and the end of each host function's definition."""
    start, depth, is_wanted = 0, 0, False
    for mark in re.finditer(rb";+|[{}]", code):
        if depth:
            depth += (mark[0] == b"{") - (mark[0] == b"}")
            if not depth and is_wanted:
                yield start, mark.end()
        elif mark[0] == b"{":
            head = code[start : mark.start()]
            depth = int(b"(" in head or not _SCOPE.search(head))
            is_wanted = b"(" in head and head.count(b"(") == head.count(b")") and not _NOT_HOST.search(head)
        start = start if depth else mark.end()


def in_arguments(launch: WrittenLaunch, where: str) -> HostLaunch:
    numbers = [(at, value) for at, value in enumerate(launch.arguments) if isinstance(value, Expr)]
    passed = {value: name(f"#{at}") for at, value in reversed(numbers) if not value.is_const}

    def replaced(expr: Expr) -> Expr:
        return passed.get(expr) or (apply(expr.op, *map(replaced, expr.operands)) if expr.operands else expr)

    return HostLaunch(
        launch.kernel,
        where,
        tuple(map(replaced, launch.blocks)),
        tuple(map(replaced, launch.block)),
        tuple((at, value.value) for at, value in numbers if value.is_const),
        tuple(part.value if isinstance(part, Expr) else part for part in launch.instance),
        launch.dynamic_bytes and replaced(launch.dynamic_bytes),
    )
