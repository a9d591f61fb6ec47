"""Comments told apart from code, for what must be known before the parser runs."""

import re
from collections.abc import Iterator
from functools import lru_cache

LINE_END = re.compile(r"\r\n|\r|\n")

# Every alternative matches once it has begun, if need be up to the end of the line or text, so time is linear.
_TOKEN = re.compile(
    r"""
    (?=[/"'RuUL])  # so that the search skips plain code quickly
    (?: (?P<comment> //(?:\\(?:\r\n|\r|\n)|[^\r\n])* | /\*.*?(?:\*/|\Z) )
    | \b(?:u8|[uUL])?R"(?P<fence>[^\s()\\"]{0,16})\(.*?(?:\)(?P=fence)"|\Z)
    | "(?:\\\r\n|\\.|[^"\\\r\n])*"?
    | (?:(?<![0-9a-fA-F])|(?<=u8))'(?:\\.|[^'\\\r\n])*'?  # after a digit, it is the separator of 1'000
    )
    """,
    re.VERBOSE | re.DOTALL,
)


def comments(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each."""
    return (token.span() for token in _TOKEN.finditer(text) if token["comment"])


@lru_cache(maxsize=1)
def code_only(text: str) -> str:
    """The same lines without their comments and literals."""
    return _TOKEN.sub(lambda token: " " + " ".join(LINE_END.findall(token[0])) + " ", text)


def blanked(text: str) -> bytes:
    """As UTF-8, with spaces for its comments and literals, so that the parser's offsets hold."""
    return _TOKEN.sub(lambda token: " " * len(token[0].encode()), text).encode()
