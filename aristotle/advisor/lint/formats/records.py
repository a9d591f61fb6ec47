"""Hints as JSON objects."""

from aristotle.advisor.lint.hint import Hint


def record(hint: Hint) -> dict[str, object]:
    members = hint._asdict()
    return {**members.pop("place")._asdict(), **members}
