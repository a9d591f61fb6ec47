"""A rewrite holds for the macros and types that the kernel had, so a build with others must not compile."""

import ast
import re
from collections.abc import Collection, Iterator

from aristotle.codegen.rewriting.dialect import DIALECTS
from aristotle.codegen.rewriting.macros import expansions, reliance
from aristotle.codegen.text import Edit, Text, text_of
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.trace import Region
from aristotle.ir.tree import Input

_INTEGER = re.compile(r"\b(?:0[xX][0-9a-fA-F]+|[0-9]+)[uUlL]*\b")
# Their values differ between compilers, and between CUDA's passes for the host and for the device.
_OF_COMPILERS = re.compile(r"_|cl_|CL_|FP_FAST_|(?:CUDA|CUDART|HIP)_VERSION")
_BUILT_IN_TYPE = re.compile(
    rb"\b(?:(?:u?(?:char|short|int|long)|half|float|double)[0-9]*|u?int[0-9]+_t|unsigned|bool)\b"
)


def given_macros(analysis: Analysis) -> Iterator[Edit]:
    """The values from -D, so that the file stands alone."""
    given, lines = analysis.source.input, []
    for name, value in _named_defines(given):
        lines += [f"#ifndef {name}", f"#define {name} {value}", "#endif"]
    if lines and not re.search(r'^R"\($', given.text, re.MULTILINE):
        newline = Text(given.text).newline
        yield Edit(0, 0, "".join(line + newline for line in lines))


def _named_defines(given: Input) -> Iterator[tuple[str, str]]:
    """Those from -D that the file names anywhere, with their values."""
    for name, equals, value in (define.partition("=") for define in given.defines):
        if name.isidentifier() and re.search(rf"\b{name}\b", given.text):
            yield name, value if equals else "1"


def macro_check(analysis: Analysis) -> Iterator[Edit]:
    """It follows the kernel, where the macros that its body defines are known too."""
    given, text = analysis.source.input, Text(analysis.source.input.text)
    if not (given.defines or given.forced_includes or b"#" in text.data):
        return
    end = text.after_comment(analysis.entry.function.span.end)
    used, tested = reliance(analysis)
    names = {name for name in used | tested if not _OF_COMPILERS.match(name)}
    # These can also reach the kernel in ways that its text does not show, as through an enum.
    found = expansions(given, end, sorted(names.union(name for name, _ in _named_defines(given))))
    changes, facts = [], []
    for name, value in found.items():
        is_switch = name in tested and name not in used
        if value is None and name in tested:
            changes.append(f"defined({name})")
            facts.append(f"no {name}")
        elif value is not None and _is_whole_number(value):
            is_token = value.isalnum()
            changes += [f"!defined({name})"] * (is_switch and value == "0")
            changes.append(f"{name} != {value}" if is_token else f"({name}) != ({value})")
            facts.append(f"{name}={value}")
        elif value is not None and is_switch:
            changes.append(f"!defined({name})")
            facts.append(name)
    if changes:
        lines = ["", f"#if {' || '.join(changes)}", f'#error "{analysis.name} was rewritten for {", ".join(facts)}"']
        lines += ["#endif", *[""] * (text.data[end : end + 1] not in (b"\r", b"\n"))]
        yield Edit(end, end, text.newline.join(lines), is_closing=True)


def _is_whole_number(expansion: str) -> bool:
    """Whether the preprocessor can work it out."""
    skeleton = _INTEGER.sub("1", expansion)
    if not re.fullmatch(r"[-+*/%<>&|^~() 1]{1,200}", skeleton):
        return False
    try:
        return not any(isinstance(node, ast.Call | ast.Tuple) for node in ast.walk(ast.parse(skeleton, mode="eval")))
    except SyntaxError:
        return False


def type_checks(analysis: Analysis, regions: Collection[Region]) -> Iterator[str]:
    """Statements for the top of the kernel. A tile's type is spelled out, where an array's can be a build's choice."""
    code, dialect = text_of(analysis.source.input.text).code, DIALECTS[analysis.unit.language]
    spans = {region.span for region in regions}
    for own in analysis.entry.function.parameters:
        if own.span in spans and own.type.inner and not own.span.path:
            start = max(code.rfind(mark, 0, own.span.start) for mark in (b"(", b","))
            if not _BUILT_IN_TYPE.search(code, start + 1, own.span.start):
                yield dialect.size_check(own.name, own.type.inner.bytes)
