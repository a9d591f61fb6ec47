"""A rewrite holds for the macros, constants and types that it was proved for, so no other build may compile."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache

from aristotle.codegen.dialects import DIALECTS
from aristotle.codegen.expressions import ExpressionPrinter
from aristotle.codegen.text import Edit, text_of
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.definitions import definitions_of, names_in
from aristotle.frontend.syntax.expansions import expansions
from aristotle.ir import build
from aristotle.ir.tree import Input
from aristotle.transform.legality.assertions import FIXED_TYPE, Assertion
from aristotle.transform.legality.reliance import Reliance
from aristotle.transform.refusals import refuse

_INTEGER = re.compile(r"\b(?:0[xX][0-9a-fA-F]+|[0-9]+)[uUlL]*\b")
_CAST = re.compile(rf"(sizeof\s*)?\((?:\s*(?:{FIXED_TYPE.pattern})\b)+\s*\)")
_LONGEST_LINE = 110


def with_assertions(analysis: Analysis, edits: Sequence[Edit], assertions: Sequence[Assertion]) -> list[Edit]:
    """Raises RefusalError if the edits leave no place for one."""
    text, changed, added = text_of(analysis.source.input.text), list(edits), []
    for assertion in assertions:
        node, lines = assertion.after, _lines(analysis, assertion)
        is_top = node.kind == "block"
        end = text.after_comment(node.span.start + 1 if is_top else text.end_of(node))
        indent = text.indent_at(node.span.start)
        if is_top:
            first = text.indent_at(node.children[0].span.start) if node.children else ""
            indent = first if len(first) > len(indent) else indent + "    "
        inserted = "".join(text.newline + indent + line for line in lines)
        if is_top and inserted.encode() in text.data[end : node.span.end]:
            continue  # from the rewrite of another kernel that calls this function
        around = [number for number, edit in enumerate(changed) if edit.start < end <= edit.end]
        if not around:
            added.append(Edit(end, end, inserted, is_closing=True))
            continue
        # The step has moved or copied the declaration.
        declaration = r"\s+".join(map(re.escape, text(node.span.start, text.end_of(node)).split()))
        edit = changed[around[0]]
        new_text, count = re.subn(
            rf"(?<![^\r\n])([ \t]*)[^\r\n]*?{declaration}(?:[ \t]*//[^\r\n]*)?",
            _follower(lines, text.newline),
            edit.text,
        )
        if not count:
            refuse(node, f"this declaration has to change, which leaves no place to check for {assertion.fact}")
        changed[around[0]] = edit._replace(text=new_text)
    return [*added, *changed]


def _follower(lines: Sequence[str], newline: str) -> Callable[[re.Match[str]], str]:
    return lambda found: found[0] + "".join(newline + found[1] + line for line in lines)


def _lines(analysis: Analysis, assertion: Assertion) -> list[str]:
    dialect, test = DIALECTS[analysis.unit.language], assertion.test
    if assertion.instance:
        instance = ExpressionPrinter(dialect, text_of(analysis.source.input.text), None)
        test = f"!({instance.expression(build.every(assertion.instance))}) || {f'({test})' if '&&' in test else test}"
    first, *others = re.split(r" (?=&& |\|\| )", dialect.assertion(test, f"rewritten for {assertion.fact}"))
    lines = [first]
    for other in others:
        is_full = len(lines[-1]) + len(other) > _LONGEST_LINE
        lines[-1:] = [lines[-1], f"    {other}"] if is_full else [f"{lines[-1]} {other}"]
    # NVRTC, up to 13.0 at least, cannot give a field's offset.
    is_optional = analysis.unit.language == "cuda" and "__builtin_offsetof" in test
    return ["#ifndef __CUDACC_RTC__", *lines, "#endif"] if is_optional else lines


@lru_cache(maxsize=2)
def given_macros(given: Input) -> tuple[Edit, ...]:
    """The values from -D that the file names, so that it stands alone."""
    lines = []
    for name, equals, value in (define.partition("=") for define in given.defines):
        if name.isidentifier() and re.search(rf"\b{name}\b", given.text):
            lines += [f"#ifndef {name}", f"#define {name} {value if equals else 1}", "#endif"]
    if not lines or re.search(r'^R"\($', given.text, re.MULTILINE):
        return ()
    return (Edit(0, 0, "".join(line + text_of(given.text).newline for line in lines)),)


def macro_checks(kernels: Sequence[tuple[Analysis, Reliance]]) -> list[list[Edit]]:
    """For kernels of one file. Each check follows its kernel, where the macros that its body defines are known too."""
    given, definitions = kernels[0][0].source.input, definitions_of(kernels[0][0])
    text = text_of(given.text)
    ends = [text.after_comment(analysis.entry.function.span.end) for analysis, _ in kernels]
    alike = {definitions.directives_before(end): end for end in ends}
    places = [alike[definitions.directives_before(end)] for end in ends]
    asked: dict[int, set[str]] = {}
    for place, (_, reliance) in zip(places, kernels, strict=True):
        asked.setdefault(place, set()).update(reliance.macros, reliance.switches, _formulas(reliance))
    found, checks = expansions(given, asked), []
    for place, end, (analysis, reliance) in zip(places, ends, kernels, strict=True):
        values = {name: found.get((place, name)) for name in sorted(reliance.macros | reliance.switches)}
        # The others are the language's own.
        own = {name: value for name, value in values.items() if value is None or name in definitions.by_name}
        formulas = {use: found[place, use] for use in _formulas(reliance) if (place, use) in found}
        lines = [*_macro_check(analysis, reliance, own), *_formula_check(analysis, formulas)]
        ending = "" if text.data[end : end + 1] in (b"\r", b"\n") else text.newline
        inserted = "".join(text.newline + line for line in lines) + ending
        checks.append([Edit(end, end, inserted, is_closing=True)] if lines else [])
    return checks


def _formulas(reliance: Reliance) -> Iterator[str]:
    for name, arity in reliance.formulas:
        yield name if arity is None else f"{name}({','.join(map(_probe, range(arity)))})"


def _probe(number: int) -> str:
    """Large and unlike, while a product of three still fits the preprocessor's 64 bits."""
    return str(1_000_003 + 7919 * number**2 + 104 * number)


def _formula_check(analysis: Analysis, formulas: Mapping[str, str]) -> list[str]:
    """The variables in them stand for numbers meanwhile."""
    if not formulas:
        return []
    names = sorted(names_in(" ".join(formulas.values()).encode()))
    first = max(use.count(",") + 1 if "(" in use else 0 for use in formulas)
    tests = (f"({use.replace(',', ', ')}) != ({value})" for use, value in formulas.items())
    listed = ", ".join(use.partition("(")[0] for use in formulas)
    return [
        *(f"#define {name} {_probe(number)}" for number, name in enumerate(names, first)),
        f"#if {' || '.join(tests)}",
        f'#error "{analysis.name} was rewritten for another definition of {listed}"',
        "#endif",
        *(f"#undef {name}" for name in names),
    ]


def _macro_check(analysis: Analysis, reliance: Reliance, values: Mapping[str, str | None]) -> list[str]:
    changes, facts, lines = [], [], []
    constants = {
        assertion.fact.partition("=")[0]
        for assertion in reliance.assertions
        if assertion.after.kind == "block" and "=" in assertion.fact and not assertion.instance
    }
    for name, value in values.items():
        is_switch = name not in reliance.macros
        if value is None:
            if name in reliance.switches:
                changes.append(f"defined({name})")
                facts.append(f"no {name}")
        elif _is_arithmetic(_INTEGER.sub("1", value)):
            if is_switch and value == "0":
                changes.append(f"!defined({name})")
            changes.append(f"{name} != {value}" if value.isalnum() else f"({name}) != ({value})")
            facts.append(f"{name}={value}")
        elif is_switch:
            changes.append(f"!defined({name})")
            facts.append(name)
        elif _is_constant(value, constants):
            dialect = DIALECTS[analysis.unit.language]
            lines.append(
                dialect.assertion(f"({name}) == ({value})", f"{analysis.name} was rewritten for {name}={value}")
            )
    if changes:
        lines += [
            f"#if {' || '.join(changes)}",
            f'#error "{analysis.name} was rewritten for {", ".join(facts)}"',
            "#endif",
        ]
    return lines


def _is_constant(expansion: str, constants: set[str]) -> bool:
    """Whether the compiler can work it out at file scope, though the preprocessor cannot."""
    plain = _CAST.sub(lambda cast: "1" if cast[1] else "+", _INTEGER.sub("1", expansion))
    known = constants | {"true", "false"}
    return _is_arithmetic(re.sub(r"[A-Za-z_][\w:]*", lambda name: "1" if name[0] in known else name[0], plain))


def _is_arithmetic(skeleton: str) -> bool:
    """Whether it is one expression, given 1 for each number."""
    if not re.fullmatch(r"[-+*/%<>&|^~()?:=! 1]{1,200}", skeleton):
        return False
    try:
        tree = ast.parse(re.sub(r"&&|\|\||[=!]=|[?:]", "*", skeleton).replace("!", "-"), mode="eval")
    except SyntaxError:
        return False
    return not any(isinstance(node, ast.Call | ast.Tuple) for node in ast.walk(tree))
