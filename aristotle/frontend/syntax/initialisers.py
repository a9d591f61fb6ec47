"""Initialiser lists, which libclang shows as they are written."""

from collections import deque
from itertools import repeat

from aristotle.frontend.syntax.datatypes import is_same
from aristotle.ir.tree import Node, Type


def braced(written: Node) -> Node:
    """With the inner braces that C lets one leave out, and without those around a single whole value."""
    whole, parts = written.type, written.children
    if len(parts) == 1 and (is_same(parts[0].type, whole) or whole.kind in ("bool", "int", "float", "pointer")):
        return parts[0]
    if whole.kind not in ("array", "record") or not parts:
        return written
    waiting = deque(parts)
    grouped = take(whole, waiting)
    return written if waiting else written._replace(children=grouped)


def take(whole: Type, waiting: deque[Node]) -> tuple[Node, ...]:
    taken = []
    for wanted in repeat(whole.inner, whole.length) if whole.inner else (field.type for field in whole.fields):
        if not waiting:
            break
        first = waiting[0]
        is_aggregate = (wanted.kind == "array" and wanted.length) or (wanted.kind == "record" and wanted.fields)
        is_split = is_aggregate or (wanted.kind == "vector" and first.type.kind != "vector")
        if is_split and not is_same(first.type, wanted) and first.kind != "list" and first.type.kind != "array":
            parts = take(wanted, waiting)
            taken.append(Node("list", first.span._replace(end=max(first.span.end, parts[-1].span.end)), wanted, parts))
        else:
            taken.append(waiting.popleft())
    return tuple(taken)
