"""A template is rewritten for the instance that was analysed. Its other instances run the original code."""

import re

from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.definitions import definitions_of
from aristotle.ir import build
from aristotle.ir.tree import BOOL, INT, Function, Node
from aristotle.transform.refusals import refuse

_MOST_HEAD_BYTES = 1000  # the span of a helper leaves out its template parameters
_PLAIN_NUMBER = re.compile(r"(const |std::|unsigned|signed|int|long|short|char|bool|size_t|u?int\d+_t|\s)+")


def instance_tests(analysis: Analysis) -> list[Node]:
    """The compiler settles them."""
    function = analysis.entry.function
    if function.name.endswith(">") and re.search(
        rb"\bif\s+constexpr\b", definitions_of(analysis).code_at(function.span)
    ):
        refuse(function.body, "the template has an `if constexpr`, whose other branch Aristotle cannot see")
    return tests_for(function, analysis)


def tests_for(function: Function, analysis: Analysis) -> list[Node]:
    """They hold in this instance of a function alone."""
    if "<" not in function.name:
        return []
    before = function.span._replace(start=max(0, function.span.start - _MOST_HEAD_BYTES), end=function.name_span.start)
    head = re.split(r"[;{}]", definitions_of(analysis).code_at(before).decode())[-1]
    opening = re.search(r"\btemplate\s*<", head) if ">::" not in function.name else None
    parameters = listed(head, opening.end()) if opening else []
    arguments = listed(function.name, function.name.index("<") + 1)
    if parameters == [""]:  # a specialisation
        return []
    names = [re.fullmatch(r"(.*\W)(\w+)", parameter.partition("=")[0].strip(), re.DOTALL) for parameter in parameters]
    if len(parameters) != len(arguments) or any("..." in part for part in (*parameters, *arguments)) or not all(names):
        refuse(function.body, "the template's parameters come from a macro or a class, have no names, or are a pack")
    tests = []
    for found, argument in zip(filter(None, names), arguments, strict=True):
        parameter, value = build.spelled(found[2], INT), build.spelled(nameable(argument), INT)
        if found[1].split() in (["class"], ["typename"]):
            tests.append(build.call("__is_same", BOOL, parameter, value))
        else:
            parameter = parameter if _PLAIN_NUMBER.fullmatch(found[1]) else build.cast(parameter, build.LONG)
            is_literal = re.fullmatch(r"-?\d+|true|false", argument)
            tests.append(build.binary("==", parameter, value if is_literal else build.cast(value, build.LONG)))
    return tests


def nameable(name: str) -> str:
    """As source can write what clang printed."""
    return name.replace("(anonymous namespace)::", "")


def listed(text: str, start: int) -> list[str]:
    """What commas divide the inside of the angle brackets into."""
    parts, depth = [""], 0
    for letter in text[start:]:
        depth += (letter in "<([") - (letter in ">)]")
        if depth < 0:
            break
        parts[-1:] = [parts[-1], ""] if (letter, depth) == (",", 0) else [parts[-1] + letter]
    return [part.strip() for part in parts]
