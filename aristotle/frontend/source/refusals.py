"""A refused description, explained in terms of the source that it was made from.

The description's reader names fields, generated loops and rewritten indices. None of those may reach the user.
"""

import re
from collections.abc import Sequence

from aristotle.errors import InputError
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.ir.entries import MAX_ACCESSES, MAX_ARRAYS, MAX_LOOPS, MAX_NESTING
from aristotle.ir.trace import Event
from aristotle.ir.vocabulary import Vocabulary

_GIVE_SIZES = "check the sizes, and give the real ones with --arg NAME=VALUE"
# By a pattern for the reader's message. The first that matches counts.
_REASONS = {
    "never runs": "{loop} never runs at these sizes; " + _GIVE_SIZES,
    "step must be positive": "the step of {loop} is not one positive number at these sizes; " + _GIVE_SIZES,
    r"2\^32 times": "the loops around {access} run more than 2^32 times in one {words.item}; " + _GIVE_SIZES,
    "; bound it": "the arithmetic for {access} can overflow or divide by zero at these sizes; " + _GIVE_SIZES,
    "constant memory holds": "{access} reaches over more than the 64 KiB of constant memory; use global memory",
    r"more than \d+ accesses": f"it has more than {MAX_ACCESSES} distinct accesses; write repeated ones as a loop",
    r"more than \d+ arrays": f"it uses more than {MAX_ARRAYS} arrays, which is the most that Aristotle models",
    r"at most \d+ loops": f"it has more than {MAX_LOOPS} loops, which is the most that Aristotle models",
    "nest at most": f"the loops around {{access}} nest more than {MAX_NESTING} deep, the most that Aristotle models",
    "too long|longer than|nests deeper": "the index or condition of {access} is too complex; simplify it",
    "^grid:": "the grid is too large; give a smaller --grid, which counts {words.item}s and not {words.group}s",
    "^group:": "no device runs a {words.group} with so many {words.item}s; give a smaller --group",
    "": "Aristotle cannot model {access} at these sizes; " + _GIVE_SIZES,
}


def source_refusal(error: InputError, events: Sequence[Event], words: Vocabulary) -> UnreadableError:
    """`events` has the source of each of the description's `maps`."""
    access, loop = "one of its accesses", "one of its loops"
    if place := re.match(r"maps\[(\d+)\](?:\.loops\.(\w+))?", error.field):
        event = events[int(place[1])]
        access = f"the access on {event.node.span.where}"
        loops = (f"the loop on {outer.node.span.where}" for outer in event.context.loops if outer.name == place[2])
        loop = next(loops, loop)
    reason = next(reason for pattern, reason in _REASONS.items() if re.search(pattern, str(error)))
    return UnreadableError(reason.format(access=access, loop=loop, words=words))
