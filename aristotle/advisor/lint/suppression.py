"""Hints that a comment silences."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from aristotle.advisor.lint.hint import Hint
from aristotle.errors import InputError
from aristotle.frontend.project.comments import Directive, read_directives
from aristotle.frontend.project.files import read_text, until_changed
from aristotle.frontend.project.sources import Source

_WHOLE_FILE = 0


def unsuppressed(hints: Iterable[Hint], source: Source) -> list[Hint]:
    """A hint in an included file answers to the comments of that file."""

    @cache
    def ignored_in(path: str) -> dict[int, tuple[str, ...]]:
        if path == source.name:
            return _by_line(source.directives)
        return _by_line((source.input.path and _included_directives(Path(path))) or ())

    def is_ignored(hint: Hint) -> bool:
        ignored = ignored_in(hint.place.path)
        return hint.code.startswith(ignored[_WHOLE_FILE] + ignored[hint.place.line])

    return [hint for hint in hints if not is_ignored(hint)]


def _by_line(directives: Iterable[Directive]) -> dict[int, tuple[str, ...]]:
    ignored: dict[int, tuple[str, ...]] = defaultdict(tuple)
    for directive in directives:
        ignored[_WHOLE_FILE] += directive.ignore_in_file
        ignored[directive.target_line] += directive.ignore
    return ignored


@until_changed
def _included_directives(path: Path) -> tuple[Directive, ...]:
    try:
        return read_directives(read_text(path), str(path))
    except InputError:
        return ()
