"""The macros that a kernel relies on, and what they stand for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from aristotle.codegen.text import text_of
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir.tree import Input, Language

_DIRECTIVE = re.compile(rb"(?<![^\r\n])[ \t]*#[ \t]*(\w+)((?:\\\r\n|\\[\r\n]|[^\r\n])*)")
_NAME = re.compile(rb"\b[A-Za-z_]\w*")
_MARK = "aristotle macro "
_QUOTING = """
#define ARISTOTLE_QUOTED(...) #__VA_ARGS__
#define ARISTOTLE_EXPANDED(...) ARISTOTLE_QUOTED(__VA_ARGS__)
"""
_QUESTION = f"""#ifdef {{0}}
#pragma GCC error "{_MARK}{{0}}=" ARISTOTLE_EXPANDED({{0}})
#else
#pragma GCC error "{_MARK}{{0}}"
#endif
"""


class Reliance(NamedTuple):
    used: set[str]  # every name in its code, and in the macros that those name
    tested: set[str]  # by the conditionals that choose any of that


class _Stretch(NamedTuple):
    start: int
    end: int
    names: set[str]


def reliance(analysis: Analysis) -> Reliance:
    """As far as the kernel's own file shows. Branches that the preprocessor skips count too."""
    code = text_of(analysis.source.input.text).code
    definitions, conditionals = _directives(code)
    kernel = analysis.entry.function
    reached = reached_from(kernel, analysis.unit)
    stretches = [
        _Stretch(span.start, span.end, _names(_DIRECTIVE.sub(b"", code[span.start : span.end])))
        for span in (kernel.span, *(own.span for own in reached.functions), *(own.span for own in reached.globals))
        if not span.path
    ]
    used: set[str] = set()
    for stretch in stretches:
        used |= stretch.names
        for name in stretch.names:
            stretches += definitions.pop(name, ())
    body = kernel.body.span
    choosing = (
        own.names
        for own in conditionals
        if not own.start < body.start < own.end and any(own.start < s.end and s.start < own.end for s in stretches)
    )
    return Reliance(used, set().union(*choosing) - {"defined"})


def _names(code: bytes) -> set[str]:
    return {name.decode() for name in _NAME.findall(code)}


def _directives(code: bytes) -> tuple[dict[str, list[_Stretch]], list[_Stretch]]:
    """Each macro's definitions, and each conditional from its `#if` to its `#endif`."""
    definitions: dict[str, list[_Stretch]] = defaultdict(list)
    closed, unclosed = [], []
    for directive in _DIRECTIVE.finditer(code):
        word, rest = directive.groups()
        own = _Stretch(*directive.span(), _names(rest))
        if word == b"define" and (name := _NAME.search(rest)):
            definitions[name[0].decode()].append(own)
        elif word.startswith(b"if"):
            unclosed.append(own)
        elif word.startswith(b"elif") and unclosed:
            unclosed[-1].names.update(own.names)
        elif word == b"endif" and unclosed:
            closed.append(unclosed.pop()._replace(end=own.end))
    return definitions, closed


def expansions(given: Input, offset: int, names: Sequence[str]) -> dict[str, str | None]:
    """At that offset, with None for a name that is no macro. The language's own macros are left out."""
    found = _asked(given, offset, names)
    built_in = _built_in(given.language, tuple(name for name, value in found.items() if value is not None))
    return {name: value for name, value in found.items() if name not in built_in}


@lru_cache(maxsize=256)
def _built_in(language: Language, names: tuple[str, ...]) -> set[str]:
    return {name for name, value in _asked(Input("", language), 0, names).items() if value is not None}


def _asked(given: Input, offset: int, names: Sequence[str]) -> dict[str, str | None]:
    """The preprocessor answers through errors, which are all that the parser passes on."""
    if not names:
        return {}
    data = given.text.encode()
    text = data[:offset].decode() + _QUOTING + "".join(map(_QUESTION.format, names)) + data[offset:].decode()
    messages = (problem.message for problem in parse(given._replace(text=text)).problems)
    answers = (message.removeprefix(_MARK).partition("=") for message in messages if message.startswith(_MARK))
    return {name: value if is_macro else None for name, is_macro, value in answers}
