"""The one kind of thing that rules produce and renderers print."""

from typing import Literal, NamedTuple

from aristotle.frontend.project.places import Place

__all__ = ["Hint", "Hover", "Place", "Severity"]

Severity = Literal["error", "warning", "information"]


class Hint(NamedTuple):
    place: Place
    code: str
    severity: Severity
    kernel: str | None
    message: str


class Hover(NamedTuple):
    places: tuple[Place, ...]  # an array's declaration and its accesses
    markdown: str
