"""A template is rewritten for the instance that was analysed. Its other instances run the original code."""

import re

from aristotle.frontend.project.lexing import blanked
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir import build
from aristotle.ir.tree import BOOL, INT, Node
from aristotle.transform.refusals import RefusalError


def instance_tests(analysis: Analysis) -> list[Node]:
    """The compiler settles them."""
    function = analysis.entry.function
    if not function.name.endswith(">"):
        return []
    code = blanked(analysis.source.input.text.encode()[function.span.start : function.span.end].decode()).decode()
    if re.search(r"\bif\s+constexpr\b", code):
        raise RefusalError("the template has an `if constexpr`, whose other branch Aristotle cannot see")
    head = re.search(r"\btemplate\s*<", code)
    parameters = _listed(code, head.end()) if head else []
    arguments = _listed(function.name, function.name.index("<") + 1)
    if head and parameters == [""]:  # a specialisation
        return []
    names = [re.fullmatch(r"(.*\W)(\w+)", parameter.partition("=")[0].strip(), re.DOTALL) for parameter in parameters]
    if len(parameters) != len(arguments) or any("..." in part for part in (*parameters, *arguments)) or not all(names):
        raise RefusalError("the template's parameters come from a macro, have no names, or are a pack")
    tests = []
    for found, argument in zip(filter(None, names), arguments, strict=True):
        sides = build.spelled(found[2], INT), build.spelled(argument, INT)
        if found[1].split() in (["class"], ["typename"]):
            tests.append(build.call("__is_same", BOOL, *sides))
        else:
            tests.append(build.binary("==", build.cast(sides[0], INT) if "int" not in found[1] else sides[0], sides[1]))
    return tests


def _listed(text: str, start: int) -> list[str]:
    """What commas divide the inside of the angle brackets into."""
    parts, depth = [""], 0
    for letter in text[start:]:
        depth += (letter in "<([") - (letter in ">)]")
        if depth < 0:
            break
        parts[-1:] = [parts[-1], ""] if (letter, depth) == (",", 0) else [parts[-1] + letter]
    return [part.strip() for part in parts]
