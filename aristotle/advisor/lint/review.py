"""One file's hints as its user sees them, at the command line or in an editor."""

from collections.abc import Callable
from typing import NamedTuple

from aristotle.advisor.lint.check import CheckedFile, check
from aristotle.advisor.lint.hint import Hint, SourceRange
from aristotle.advisor.lint.rules import RULES, cannot_analyse
from aristotle.advisor.lint.suppression import unsuppressed
from aristotle.errors import AristotleError, InputError, quoted, suggestion
from aristotle.frontend.project.comments import CommentError
from aristotle.frontend.project.files import absolute
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import Source


class Review(NamedTuple):
    hints: list[Hint]
    checked: CheckedFile | None = None  # None if the whole file was refused


def review(name: str, read: Callable[[], Source]) -> Review:
    source = None
    try:
        source = read()
        refuse_unknown_codes(source.settings)
        checked = check(source)
    except AristotleError as error:
        if isinstance(error, CommentError):
            hint = failure(name, error.problem, error.line)
        elif isinstance(error, InputError) and error.field in (name, absolute(name)):
            hint = failure(name, f"This file cannot be analysed: {error.problem}.")
        else:
            hint = failure(name, str(error))
        return Review(unsuppressed([hint], source) if source else [hint])
    return Review(unsuppressed(checked.hints, source), checked)


def failure(name: str, message: str, line: int = 1) -> Hint:
    return Hint(SourceRange(name, line, 1, line, 1), cannot_analyse.CODE, "error", None, message)


def refuse_unknown_codes(settings: Settings, prefix: str = "") -> None:
    for field, codes in (("select", settings.select or ()), ("ignore", settings.ignore)):
        for code in codes:
            if not any(rule_code.startswith(code) for rule_code in RULES):
                named = [rule.code for rule in RULES.values() if rule.name.upper() == code]
                fix = f"write its code, {named[0]}" if named else suggestion(code, RULES)
                raise InputError(prefix + field, f"no rule's code starts with {quoted(code)}; {fix}")
