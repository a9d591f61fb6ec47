"""Kernel files that are C++ raw strings, so that host code can `#include` them."""

OPEN, CLOSE = b'R"(', b')"'


def unwrapped(text: bytes) -> bytes:
    """With the delimiters blanked out, which moves nothing. Other text comes back as it is."""
    if OPEN not in text or not after_comments(text).startswith(OPEN):
        return text
    lines = text.splitlines(keepends=True)
    for index, line in enumerate(lines):
        if line.strip() in (OPEN, CLOSE, CLOSE + b";", CLOSE + b","):
            lines[index] = line.replace(line.strip(), b" " * len(line.strip()))
    return b"".join(lines)


def after_comments(text: bytes) -> bytes:
    is_in_comment = False
    for line in text.removeprefix(b"\xef\xbb\xbf").splitlines():
        rest = line.strip()
        if not is_in_comment and rest.startswith(b"/*"):
            is_in_comment, rest = True, rest[2:]
        if is_in_comment:
            _, end, rest = rest.partition(b"*/")
            is_in_comment, rest = not end, rest.strip()
        if rest and not rest.startswith(b"//"):
            return rest
    return b""
