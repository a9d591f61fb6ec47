"""A stencil whose reads each handle the border in their own way, respelled so that they can share a tile."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from aristotle.ir.expr import ONE, ZERO, Expr, apply, substitute
from aristotle.ir.linear import Term, join, simplify, terms
from aristotle.ir.logic import negate, slack

# Whether an expression is zero or more wherever the access of that number runs.
Prover = Callable[[int, Expr], bool]


class _Clamped(NamedTuple):
    value: Expr
    low: Expr | None
    high: Expr | None


def with_one_border(indices: Sequence[Expr], sizes: frozenset[str], holds: Prover) -> list[Expr]:
    if len(indices) < 2 or not any(word in index.text for index in indices for word in ("min", "max", "?")):
        return list(indices)
    forms = [
        list(terms(_without_choices(index, sizes, partial(holds, number)), sizes))
        for number, index in enumerate(indices)
    ]
    axes: dict[tuple[int, Expr, Expr], list[tuple[int, int, _Clamped]]] = {}
    for number, form in enumerate(forms):
        for position, term in enumerate(form):
            clamped = _clamped(term.atom, sizes)
            moving = join(part for part in terms(clamped.value, sizes) if part.atom != ONE)
            if moving != ZERO:
                axes.setdefault((term.factor, term.scale, moving), []).append((number, position, clamped))
    changed = set()
    for members in axes.values():
        lows, highs = ({getattr(clamped, end) for *_, clamped in members} - {None} for end in ("low", "high"))
        if len(lows) > 1 or len(highs) > 1 or len({clamped[1:] for *_, clamped in members}) == 1:
            continue
        low, high = next(iter(lows), None), next(iter(highs), None)
        if all(_is_inside(clamped, low, high, partial(holds, number)) for number, _, clamped in members):
            for number, position, clamped in members:
                atom = apply("max", clamped.value, low) if low else clamped.value
                atom = apply("min", atom, high) if high else atom
                forms[number][position] = forms[number][position]._replace(atom=atom)
                changed.add(number)
    return [join(forms[number]) if number in changed else index for number, index in enumerate(indices)]


def _is_inside(clamped: _Clamped, low: Expr | None, high: Expr | None, holds: Callable[[Expr], bool]) -> bool:
    """Whether the clamps that it lacks would change nothing."""
    margins = [clamped.value - low] if low and not clamped.low else []
    margins += [high - clamped.value] if high and not clamped.high else []
    margins += [high - low] if low and high else []
    return all(holds(simplify(margin)) for margin in margins)


def _clamped(atom: Expr, sizes: frozenset[str]) -> _Clamped:
    if atom.op in ("min", "max"):
        for value, limit in (atom.operands, atom.operands[::-1]):
            inner, end = _clamped(value, sizes), "low" if atom.op == "max" else "high"
            if limit.names <= sizes and not getattr(inner, end):
                return inner._replace(**{end: simplify(limit)})
    return _Clamped(atom, None, None)


def _without_choices(index: Expr, sizes: frozenset[str], holds: Callable[[Expr], bool]) -> Expr:
    """`x == 0 ? c : c - 1` steps to `max(x - 1, 0)`, and so on for the other border and for whole rows."""
    parts: list[Term] = []
    for term in terms(index, sizes):
        clamped = _as_clamp(term.atom, sizes, holds) if term.atom.op == "?:" else None
        parts += terms(clamped * term.scale * term.factor, sizes) if clamped else [term]
    return join(terms(join(parts), sizes))


def _as_clamp(choice: Expr, sizes: frozenset[str], holds: Callable[[Expr], bool]) -> Expr | None:
    test, then, other = choice.operands
    for at_border, stays, moves in ((test, then, other), (negate(test), other, then)):
        if at_border.op == "==" and at_border.operands[0].op == "name":
            # At the border, `0` and `y` are one value.
            stays = moves - simplify(substitute(moves - stays, {at_border.operands[0].text: at_border.operands[1]}))
        step = terms(moves - stays, sizes)
        if len(step) != 1 or step[0].atom != ONE or len(at_border.operands) != 2:
            continue
        sign = 1 if step[0].factor > 0 else -1
        for op in ("<=", ">=") if at_border.op == "==" else (at_border.op,):
            margin = slack(apply(op, *at_border.operands))
            found = terms(margin, sizes) if margin else ()
            moving = [term for term in found if term.atom != ONE]
            # At the border the margin is zero; elsewhere it must be below, so that one step is never too far.
            if margin and len(moving) == 1 and moving[0][:2] == (sign, ONE) and holds(simplify(ZERO - margin)):
                value, edge = moving[0].atom, simplify(moving[0].atom - margin * sign)
                stride = step[0].scale * abs(step[0].factor)
                return stays + (apply("min" if sign > 0 else "max", value + sign, edge) - value) * stride
    return None
