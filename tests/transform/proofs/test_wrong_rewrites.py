"""Wrong rewrites that were made by hand, from right ones. No single seeded fault gives these."""

from functools import cache

import pytest

from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import chosen_kernels
from aristotle.transform.plan.recipe import Recipe
from tests.support import plan_of
from tests.transform.proofs.seeding import ProvedDraft
from tests.transform.proofs.subjects import FaultSubject

HEAD = (
    "__kernel void f(__global const int *restrict a, __global int *restrict out, int n) {\nint x = get_global_id(0);\n"
)
BODIES = {
    "window": "int s = 0;\nfor (int i = 0; i < 3; i++) {\ns += a[x + i];\n}\nout[x] = n > 0 ? n - 2 : s;",
    "chunks": "int s = 0;\nfor (int k = 0; k < n - 2; k++) {\ns += a[k];\n}\nout[x] = s;",
    "records": "for (int i = 0; i < 3; i++) {\nout[3*x + i] += i;\n}",
}


@cache
def draft_of(name):
    settings = Settings(launch=Launch((64,), (8,), {"n": 1026}))
    (analysis,) = chosen_kernels(sent_source(f"{HEAD}{BODIES[name]}\n}}\n", settings))
    plan = plan_of(analysis.reading.kernel, "out" if name == "records" else "a", recipe=Recipe(chunk=16))
    return ProvedDraft(FaultSubject(name, analysis, None, []), plan)


BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
USE = "s += a_tile[lx + i];"
COPY = "const int c0 = {0}; if (c0 < 10) a_tile[c0] = a[{1}];"
FILL = "if (staged) for (int turn = 0; turn < 2; turn++) {{ " + COPY + " }}"
RIGHT_FILL, WRONG_FILL = FILL.format("lx + turn*8", "x0 + c0"), FILL.format("7 - lx + turn*8", "x0 + 9 - c0")
RECORDS_FILL = (
    "if (staged) for (int turn = 0; turn < 3; turn++) "
    "{ const int c0 = turn; const int c1 = lx; out_tile[c1*4 + c0] = out[x0*3 + c0 + c1*3]; }"
)


def refusal(name, *changes):
    """Each change is a piece of the draft, and what takes the place of its last occurrence."""
    draft = draft_of(name)
    text = draft.text
    for old, new in changes:
        assert old in text
        text = new.join(text.rsplit(old, 1))
    return draft.refusal(draft.compiled(text))


def refilled(fill):
    """With a second fill, after the window's own."""
    return BARRIER, f"{BARRIER} {fill} {BARRIER}"


def test_a_fill_that_is_made_by_hand_can_be_proved():
    assert refusal("window", refilled(RIGHT_FILL)) is None


WRONG = {
    "two fills race": ("window", (BARRIER, f"{BARRIER} {WRONG_FILL} {RIGHT_FILL} {BARRIER}"), "no barrier separates"),
    "a later fill serves the next iteration": (
        "window",
        (USE, f"{USE} {BARRIER} {WRONG_FILL} {BARRIER}"),
        "filled again",
    ),
    "a fill undoes the stores": ("records", refilled(RECORDS_FILL), "filled again"),
    "registers are declared anew": ("chunks", ("k_first += 16) {", "k_first += 16) { int a_held[2];"), "registers"),
    "a register is overwritten before its turn": (
        "window",
        ("a_tile[c0] = a_held[turn];", "a_tile[c0] = a_held[turn]; a_held[1] = 0;"),
        "goes to no tile",
    ),
    "a register that does not exist is stored": (
        "window",
        refilled("int spare[1]; if (staged) { const int c0 = 0; spare[5] = 1; }"),
        "goes to no tile",
    ),
    "part of a register is loaded": (
        "window",
        ("a_held[turn] = a[x0 + c0];", "*(char *)&a_held[turn] = *(__global const char *)&a[x0 + c0];"),
        "another type",
    ),
    "the flag is declared twice": (
        "window",
        ("const bool staged =", "const bool staged = true; { const bool staged ="),
        ("const uint item", "} const uint item"),
        "declared twice",
    ),
    "a coordinate is hidden by another": (
        "window",
        refilled(
            FILL.format("lx + turn*8", "x0 + old").replace("const int c0", "const int c0 = 0, old = c0; { const int c0")
            + "}"
        ),
        "declared twice",
    ),
    "a coordinate outlives its copy": (
        "window",
        refilled("int old; { const int c0 = 0; old = c0; }" + FILL.format("lx + turn*8", "x0 + old")),
        "coordinate",
    ),
    "a copy's last turn leaves the loop": (
        "window",
        refilled(
            "if (staged && lx == 0) for (int turn = 0; ; turn++) "
            "{ const int c0 = turn; a_tile[c0] = a[x0 + c0]; if (turn >= 10) break; }"
        ),
        "cells of this copy",
    ),
    "a fill overflows as the user's guarded code would": (
        "window",
        refilled(FILL.format("lx + turn*8", "x0 + c0 + (n - 2)*0")),
        "overflow",
    ),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_rewrite_is_refused(fault):
    *arguments, reason = WRONG[fault]
    assert reason in (refusal(*arguments) or "")
