"""How a step says no."""

from typing import NoReturn

from aristotle.errors import AristotleError
from aristotle.ir.tree import Node


class RefusalError(AristotleError):
    """A step does not apply to this kernel; the message says why."""


def refuse(node: Node, why: str) -> NoReturn:
    raise RefusalError(f"{node.span.where}: {why}" if node.span.line else why)
