"""What macros stand for at places in a file."""

from collections.abc import Collection, Mapping

from aristotle.frontend.syntax.parser import parse
from aristotle.ir.tree import Input

_MARK = "aristotle macro "
_QUOTING = """
#define ARISTOTLE_QUOTED(...) #__VA_ARGS__
#define ARISTOTLE_EXPANDED(...) ARISTOTLE_QUOTED(__VA_ARGS__)
"""
_QUESTION = f"""#ifdef {{name}}
#pragma GCC error "{_MARK}{{offset}} {{use}} " ARISTOTLE_EXPANDED({{use}})
#endif
"""


def expansions(given: Input, names: Mapping[int, Collection[str]]) -> dict[tuple[int, str], str]:
    """By offset and name, for those that are macros there. All take one parse.

    A name may have arguments after it, with no blanks. The
    preprocessor answers through errors, which are all that the parser passes on.
    """
    if not any(names.values()):
        return {}
    data, pieces, start = given.text.encode(), [], 0
    for offset in sorted(names):
        questions = (_QUESTION.format(offset=offset, name=use.partition("(")[0], use=use) for use in names[offset])
        pieces += [data[start:offset].decode(), _QUOTING, *questions]
        start = offset
    unit = parse(given._replace(text="".join([*pieces, data[start:].decode()]), wants_only_problems=True))
    answers = (problem.message.split(" ", 4)[2:] for problem in unit.problems if problem.message.startswith(_MARK))
    return {(int(offset), name): "".join(value) for offset, name, *value in answers}
