"""Printing expressions. One that a step left alone keeps its text, and one that it changed keeps the rest of it."""

from collections.abc import Iterator
from typing import NoReturn

from aristotle.codegen.dialects import OpenCLDialect
from aristotle.codegen.text import Edit, Text
from aristotle.ir.build import is_added, parsed
from aristotle.ir.expr import PRECEDENCE
from aristotle.ir.tree import Node, walk
from aristotle.transform.refusals import refuse

# Below and above the binary operators' own levels.
COMMA, ASSIGNMENT, CONDITIONAL, PREFIX, POSTFIX = -2, -1, 0, 11, 12
_OPERATORS = ("cast", "unary", "binary", "assign", "conditional", "index", "member", "lanes")
_UNCLEAR = ("||", "|", "^", "&", "<<", ">>")  # few readers know where C ranks these, and compilers warn


class ExpressionPrinter:
    def __init__(self, dialect: OpenCLDialect, text: Text, original: Node | None) -> None:
        self.dialect, self.text = dialect, text
        self._owners = {id(node) for node in _owners_of_text(original)} if original else set()

    def owns_text(self, node: Node) -> bool:
        """Whether the text at its span is this node and no more. The parts of a macro's body have no such text."""
        return not is_added(node) and id(parsed(node)) in self._owners

    def expression(self, node: Node, least: int = ASSIGNMENT) -> str:
        """In parentheses, unless it binds at least as tightly as `least`."""
        edits = self.edits(node) if self.owns_text(node) else None
        text = self._built(node) if edits is None else self.text.of(parsed(node), edits)
        return f"({text})" if self._level(node, is_built=edits is None) < least else text

    def edits(self, node: Node) -> list[Edit] | None:
        """From its source's text to its own. None if a changed part has no text of its own."""
        edits: list[Edit] = []
        pairs = zip(node.source.children, node.children, strict=True) if node.source else ()
        for number, (old, new) in enumerate(pairs):
            is_operand = node.kind in _OPERATORS and not (number and node.kind in ("index", "assign"))
            found = [] if new is old else self.replacement(old, new, is_operand)
            if found is None:
                return None
            edits += found
        # A macro that uses its argument twice has one text for both uses, so they must change alike.
        edits = list(dict.fromkeys(edits))
        replaced = [(edit.start, edit.end) for edit in edits if edit.start < edit.end]
        return edits if len(set(replaced)) == len(replaced) else None

    def replacement(self, old: Node, new: Node, is_operand: bool = False) -> list[Edit] | None:
        edits = self.edits(new) if new.source is old and not is_added(new) else None
        if edits is None and self.owns_text(old):
            # The text around it binds no more tightly than what was there.
            least = self._level(old, is_built=False) if is_operand else ASSIGNMENT
            return [Edit(old.span.start, self.text.end(old), self.expression(new, least))]
        return edits

    def _level(self, node: Node, is_built: bool) -> int:
        if node.kind == "cast" and _is_unwritten(node, is_built):
            return self._level(node.children[0], is_built)
        if node.kind == "binary":
            return PRECEDENCE.get(node.text, COMMA)
        if node.kind in ("cast", "list") or (node.kind == "unary" and node.text[0] != "x") or node.value < 0:
            return PREFIX if node.children or node.kind != "list" else POSTFIX
        return {"assign": ASSIGNMENT, "conditional": CONDITIONAL}.get(node.kind, POSTFIX)

    def _built(self, node: Node) -> str:
        kind, parts, dialect = node.kind, node.children, self.dialect
        if kind == "variable" and node.variable:
            return node.variable.name
        if kind == "int":
            return _integer(node)
        if kind == "float":
            return node.text + ("f" if node.type.bytes == 4 else "")
        if kind == "launch":
            return dialect.launch(node.text, node.value)
        if kind == "cast":
            operand = self.expression(parts[0], PREFIX)
            return operand if _is_unwritten(node, is_built=True) else f"({dialect.type_name(node.type)}){operand}"
        if kind == "unary":
            if node.text[0] == "x":
                return self.expression(parts[0], POSTFIX) + node.text[1:]
            return node.text.removesuffix("x") + self.expression(parts[0], POSTFIX)
        if kind == "binary":
            return self._binary(node)
        if kind == "assign":
            return f"{self.expression(parts[0], PREFIX)} {node.text} {self.expression(parts[1])}"
        if kind == "conditional":
            return "{} ? {} : {}".format(*(self.expression(part, CONDITIONAL + 1) for part in parts))
        if kind == "index":
            return f"{self.expression(parts[0], POSTFIX)}[{self.expression(parts[1])}]"
        if kind == "member":
            return f"{self.expression(parts[0], POSTFIX)}.{node.text}"
        if kind == "lanes":
            is_short = parts[0].type.length <= 4 and not is_added(node)
            letters = ("xyzw"[lane] if is_short else f"{lane:x}" for lane in node.lanes)
            return f"{self.expression(parts[0], POSTFIX)}.{'' if is_short else 's'}{''.join(letters)}"
        listed = ", ".join(map(self.expression, parts))
        if kind == "list":
            return dialect.composed(node.type, listed)
        return f"{node.text}({listed})" if kind == "call" else refuse_macro(node)

    def _binary(self, node: Node) -> str:
        op, level = node.text, PRECEDENCE.get(node.text, COMMA)
        sides = []
        for side, least in zip(node.children, (level, level + 1), strict=True):
            is_unclear = op in _UNCLEAR and side.kind == "binary" and side.text != op
            is_plain = op == "||" and side.text not in ("&&", *_UNCLEAR)
            sides.append(self.expression(side, PREFIX if is_unclear and not is_plain else least))
        # `a*-1` and `a**p` are hard to read.
        is_tight = op == "*" and sides[1][0] not in "-*"
        return (op if is_tight else ", " if op == "," else f" {op} ").join(sides)


def refuse_macro(node: Node) -> NoReturn:
    refuse(parsed(node), "this code comes from a macro or another file, so it cannot be changed; write it out")


def _is_unwritten(cast: Node, is_built: bool) -> bool:
    """In a macro's body, casts that are implied cannot be told from the others, so all are printed."""
    operand = cast.children[0]
    if is_added(cast):
        return False
    return operand.type.kind == "array" or (not is_built and parsed(cast).children[0].span == cast.span)


def _integer(node: Node) -> str:
    value, type_ = node.value, node.type
    if type_.kind == "bool":
        return "true" if value else "false"
    is_round = is_added(node) and value >= 1 << 16 and value % (1 << 12) == 0
    suffix = ("" if type_.is_signed or type_.bytes < 4 else "u") + ("L" if type_.bytes == 8 else "")
    return f"{value:#x}{suffix}" if is_round else f"{value}{suffix}"


def _owners_of_text(body: Node) -> Iterator[Node]:
    waiting = [(body, not body.span.path)]
    while waiting:
        node, owns = waiting.pop()
        if owns:
            yield node
        parts = [part for part in node.children if part.span.end > part.span.start]
        for number, part in enumerate(parts):
            if part.span == node.span:
                is_own = owns and node.kind == "cast" and not _is_macro_use(node)
            else:
                neighbours = (other for other in parts[max(0, number - 1) : number + 2] if other is not part)
                is_own = not part.span.path and not any(_clashes(part, other) for other in neighbours)
            waiting.append((part, is_own))


def _clashes(one: Node, other: Node) -> bool:
    """A macro's argument that it uses twice is still that argument's text."""
    return one.span.start <= other.span.start and other.span.end <= one.span.end and one != other


def _is_macro_use(node: Node) -> bool:
    while node.kind == "cast":
        node = node.children[0]
    return any(not part.children and part.span == node.span for child in node.children for part in walk(child))
