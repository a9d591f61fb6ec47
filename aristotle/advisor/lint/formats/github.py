"""Hints as the workflow commands that GitHub Actions turns into annotations."""

from pathlib import Path

from aristotle.advisor.lint.formats.repository import path_from
from aristotle.advisor.lint.formats.text import printable
from aristotle.advisor.lint.hint import Hint
from aristotle.advisor.lint.rules import RULES
from aristotle.frontend.project.files import absolute

_COMMANDS = {"error": "error", "warning": "warning", "information": "notice"}
_IN_MESSAGE = {ord("%"): "%25", ord("\r"): "%0D", ord("\n"): "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {ord(":"): "%3A", ord(","): "%2C"}


def annotation(hint: Hint, root: Path) -> str:
    place = hint.place
    path = path_from(root, place.path) or Path(absolute(place.path)).as_posix()
    properties = {"file": path, "line": place.line, "endLine": place.end_line}
    # GitHub refuses columns on more than one line.
    if place.line == place.end_line:
        properties |= {"col": place.column, "endColumn": place.end_column}
    properties["title"] = f"{hint.code} {RULES[hint.code].name}"
    listed = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items())
    return printable(f"::{_COMMANDS[hint.severity]} {listed}::{hint.message.translate(_IN_MESSAGE)}")
