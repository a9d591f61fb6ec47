"""Looking in the project for the headers that a file's include folders lack."""

import filecmp
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import NamedTuple

from aristotle.errors import InputError
from aristotle.frontend.project.files import read_text, until_changed
from aristotle.frontend.project.lexing import code_only
from aristotle.frontend.project.tree import closeness, project_of
from aristotle.frontend.syntax.headers import is_stood_in_for, is_vendors
from aristotle.ir.tree import Input

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?:"([^"\r\n]+)"|<([^>\r\n]+)>)', re.MULTILINE)
_CPP20 = re.compile(r"\bconcept\s+\w+\s*=|\b(?:consteval|constinit|requires)\b|<=>|\]\s*<\s*(?:class|typename|int)\b")
_MOST_FILES = 2000


class IncludeSearch(NamedTuple):
    folders: tuple[str, ...]  # to add
    reached: frozenset[str]  # the real path of each file that may be included, whatever the conditions around it


def search_includes(given: Input) -> IncludeSearch:
    """Of several headers of one name it takes the nearest, or none if they are as near and differ."""
    added: list[str] = []
    reached: set[str] = set()
    waiting = [(given.path, _includes(given.text))]
    while waiting and len(reached) < _MOST_FILES:
        includer, names = waiting.pop()
        for quoted, bracketed in names:
            name = quoted or bracketed
            if bracketed and is_stood_in_for(name):
                continue
            folders = [os.path.dirname(includer)] * bool(quoted) + [*given.include_folders, *added]
            home = next((folder for folder in folders if os.path.isfile(os.path.join(folder, name))), None)
            if home is None and (home := _folder_with(name, includer, given.path)):
                added.append(home)
            if home and not is_vendors(home) and (real := os.path.realpath(os.path.join(home, name))) not in reached:
                reached.add(real)
                waiting.append((os.path.join(home, name), _includes_of(Path(real)) or []))
    return IncludeSearch(tuple(added), frozenset(reached))


def pyopencl_folders(given: Input) -> tuple[str, ...]:
    """PyOpenCL adds its own headers' folder to every build."""
    is_wanted = given.path and any("".join(names).startswith("pyopencl-") for names in _includes(given.text))
    package = find_spec("pyopencl") if is_wanted else None
    return (str(Path(package.origin).with_name("cl")),) if package and package.origin else ()


def _folder_with(name: str, includer: str, main: str) -> str | None:
    parts = PurePath(name).parts
    if not parts or is_stood_in_for(name) or os.path.isabs(name) or os.pardir in parts:
        return None
    named = project_of(main).by_name.get(parts[-1], ())
    found = [path for path in named if PurePath(path).parts[-len(parts) :] == parts]
    most = max((closeness(path, includer) for path in found), default=0)
    nearest = [path for path in found if closeness(path, includer) == most]
    try:
        if not nearest or not all(filecmp.cmp(nearest[0], other, shallow=False) for other in nearest[1:]):
            return None
    except OSError:
        return None
    return str(PurePath(nearest[0]).parents[len(parts) - 1])


def needs_cpp20(text: str, headers: Iterable[str]) -> bool:
    return _has_cpp20(text) or any(_header_has_cpp20(Path(path)) for path in headers)


def _has_cpp20(text: str) -> bool:
    return bool(_CPP20.search(text) and _CPP20.search(code_only(text)))


@until_changed
def _header_has_cpp20(path: Path) -> bool:
    with suppress(InputError):
        return _has_cpp20(read_text(path))
    return False


def _includes(text: str) -> list[tuple[str, str]]:
    return _INCLUDE.findall(text.replace("\r", "\n"))


@until_changed
def _includes_of(path: Path) -> list[tuple[str, str]]:
    try:
        return _includes(read_text(path))
    except InputError:  # the parser says what is wrong with it
        return []
