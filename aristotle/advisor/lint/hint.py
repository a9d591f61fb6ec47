"""The one kind of thing that rules produce and renderers print."""

from typing import Literal, NamedTuple

from aristotle.frontend.project.places import SourceRange

__all__ = ["Hint", "Hover", "Severity", "SourceRange"]

Severity = Literal["error", "warning", "information"]


class Hint(NamedTuple):
    place: SourceRange
    code: str
    severity: Severity
    kernel: str | None
    message: str


class Hover(NamedTuple):
    places: tuple[SourceRange, ...]  # an array's declaration and its accesses
    markdown: str
