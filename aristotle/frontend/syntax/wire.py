"""Messages between the parser's process and its parent."""

from __future__ import annotations

import io
import pickle
from functools import partial
from typing import IO

from aristotle.ir.tree import Node, Span, TranslationUnit

SIZE_BYTES = 8
STEP = 50  # levels of the tree that pickle descends at once


def send(pipe: IO[bytes], message: bytes) -> None:
    rest = memoryview(len(message).to_bytes(SIZE_BYTES) + message)
    while rest:
        rest = rest[pipe.write(rest) :]


def receive(pipe: IO[bytes]) -> bytes:
    """Empty if the other end has gone."""
    return read(pipe, int.from_bytes(read(pipe, SIZE_BYTES)))


def read(pipe: IO[bytes], size: int) -> bytes:
    parts = []
    while size:
        if not (part := pipe.read(size)):
            return b""
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def pickled(value: object) -> bytes:
    """A named tuple's own way through pickle runs Python code at both ends, and takes twice as long."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    make_node, make_span = partial(tuple.__new__, Node), partial(tuple.__new__, Span)
    pickler.dispatch_table = {Node: lambda node: (make_node, (node[:],)), Span: lambda span: (make_span, (span[:],))}
    pickler.dump(value)
    return buffer.getvalue()


def packed(unit: TranslationUnit) -> bytes:
    """The pickle of a list that ends with the unit."""
    try:
        return pickled([unit])
    except RecursionError:
        # Newer Pythons fix the depth that pickle can reach, but it does not descend into what it has seen.
        functions = (*(kernel.function for kernel in unit.kernels), *unit.functions.values())
        level: list[Node] = [*(function.body for function in functions), *unit.globals]
        levels = []
        while level:
            levels.append(level)
            level = [child for node in level for child in node.children]
        return pickled([*reversed(levels[::STEP]), unit])
