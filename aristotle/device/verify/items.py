"""Splits a C++ file into its top-level declarations, by brackets alone, so its host code need not parse."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from aristotle.frontend.project.lexing import comments

_TOKEN = re.compile(
    r"""(?P<directive>^[ \t]*\#(?:\\\n|[^\n])*)
    | \b(?:u8|[uUL])?R"(?P<fence>[^\s()\\"]{0,16})\(.*?\)(?P=fence)"
    | "(?:\\.|[^"\\\n])*" | \d[\w.']* | '(?:\\.|[^'\\\n])*' | \w+ | :: | \S""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_KERNEL_ATTRIBUTES = ("__launch_bounds__", "__cluster_dims__", "__maxnreg__")
_ATTRIBUTES = frozenset((*_KERNEL_ATTRIBUTES, "__attribute__", "__align__", "alignas", "__declspec", "decltype"))
_NOT_NAMES = _ATTRIBUTES | {"template", "operator", "struct", "class", "union", "enum", "const", "void", "final"}
_AFTER_NAME = frozenset("(;,=[{:<")


class TopLevelDeclaration(NamedTuple):
    pieces: tuple[tuple[int, int], ...]  # where its text is, between any directives
    words: frozenset[str]
    head: frozenset[str]  # the words outside its brackets and before any initialiser
    declared: frozenset[str]  # the names that it may declare
    is_function: bool


def without_comments(text: str) -> str:
    """With plain line ends. Every line keeps its number."""
    text, parts, done = text.replace("\r\n", "\n").replace("\r", "\n"), [], 0
    for start, end in comments(text):
        parts += [text[done:start], " " + "\\\n" * text.count("\n", start, end) + " "]
        done = end
    return "".join([*parts, text[done:]])


def directives(text: str) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(text) if token["directive"])


def items(text: str) -> Iterator[TopLevelDeclaration]:
    """Of a text without comments. Namespaces and `extern "C"` blocks are looked into, and are no items."""
    words: list[str] = []
    pieces: list[tuple[int, int]] = []
    depth, is_joined = 0, False
    for token in _TOKEN.finditer(text):
        word = token[0]
        if token["directive"] or word == "\\":
            is_joined &= word == "\\"
            continue
        opens_scope = word == "{" and ("namespace" in words[:2] or (len(words) == 2 and words[0] == "extern"))
        if not depth and (opens_scope or word == "}"):
            words, pieces, is_joined = [], [], False
            continue
        words.append(word)
        pieces.append((pieces.pop()[0] if is_joined else token.start(), token.end()))
        depth, is_joined = max(0, depth + (word in ("(", "[", "{")) - (word in (")", "]", "}"))), True
        if not depth and word in (";", "}"):
            item = _item(words, tuple(pieces))
            if word == ";" or item.is_function:
                yield item
                words, pieces, is_joined = [], [], False


def _item(words: list[str], pieces: tuple[tuple[int, int], ...]) -> TopLevelDeclaration:
    head, declared = set(), set()
    depth = angles = 0
    is_function = is_value = False
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if not depth and (angles or before == "template"):
            angles += (word == "<") - (word == ">")
        elif not depth and not is_function:
            is_value = (is_value or word == "=") and word != ","
            is_function = word == "operator" or (word == "(" and not is_value and before not in _ATTRIBUTES)
            if not is_value:
                head.add(word)
                declared |= {word} if after in _AFTER_NAME and word not in _NOT_NAMES else set()
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
    names = frozenset(filter(str.isidentifier, words))
    if "typedef" in head and is_function:
        declared = {word for word, after in pairwise(words) if after in ("(", ")")}
    return TopLevelDeclaration(
        pieces, names, frozenset(head), names if "enum" in head else names & declared, is_function
    )
