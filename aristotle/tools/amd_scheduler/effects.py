"""What an instruction does beyond its registers. What is not known to be harmless stays where it is."""

import re
from functools import cache
from typing import Literal, NamedTuple

from aristotle.tools.amd_scheduler.mir import Instruction

Space = Literal["global", "local", "private"]
SPACES: tuple[Space, ...] = ("global", "local", "private")
# By LLVM's numbers. Constant memory and buffers are global memory under other names. Flat addresses reach all.
_SPACE_OF: dict[str, Space] = {"3": "local", "5": "private", **dict.fromkeys("146789", SPACES[0])}

_COMPUTES = re.compile(
    r"(COPY|IMPLICIT_DEF|KILL)$|V_(?!NOP|PIPEFLUSH|CLREXCP|ILLEGAL|SET_INACTIVE|INDIRECT|MOVREL|SWAPREL|INTERP)"
    r"|S_(MOVK?|CMOVK?|CSELECT|ADD[CK]?|SUBB?|MULK?|ABS|ABSDIFF|MIN|MAX|N?AND|N?OR|XN?OR|ANDN2|ORN2|NOT|LSH[LR]|ASHR"
    r"|LSHL\d|BF[EM]|BREV|BCNT[01]|FF[01]|FLBIT|SEXT|PACK|BITSET[01]|BITCMP[01]|CMPK?)_"
)
_ACCESSES = re.compile(r"(DS_(?!GWS|ORDERED)|GLOBAL_|FLAT_|T?BUFFER_|SCRATCH_|IMAGE_|S_LOAD|S_BUFFER_LOAD)")
_FENCES = ("ATOMIC_FENCE", "S_BARRIER", "WAVE_BARRIER")
_CONTROLS = ("$exec", "$mode")
_ORDERED = re.compile(r"\b(volatile|unordered|monotonic|acquire|release|acq_rel|seq_cst)\b")


class Effect(NamedTuple):
    loads: tuple[Space, ...] = ()
    stores: tuple[Space, ...] = ()  # an access that must keep its place among all others stores everywhere
    is_fence: bool = False  # it waits for the accesses before it


def effect(instruction: Instruction) -> Effect | None:
    """None for an instruction that ends a region."""
    if instruction.is_opaque or any(lane[0] in _CONTROLS for operand in instruction.writes for lane in operand.lanes):
        return None
    # The user's names are left out, as one can be `invariant`.
    return _effect(instruction.opcode, re.sub(r"[%@][\w.$-]+", "", instruction.memory))


@cache
def _effect(opcode: str, memory: str) -> Effect | None:
    if opcode in _FENCES:
        return Effect((), SPACES, is_fence=True)
    if not _ACCESSES.match(opcode):
        return Effect() if _COMPUTES.match(opcode) and not memory and not opcode.endswith("_term") else None
    if not memory or _ORDERED.search(memory) or "_LDS" in opcode:
        return Effect((), SPACES)
    loads: list[Space] = []
    stores: list[Space] = []
    for access in memory.split("), ("):
        found = re.search(r"addrspace (\d+)", access)
        spaces = [_SPACE_OF[found[1]]] if found and found[1] in _SPACE_OF else SPACES
        if re.search(r"\bstore\b", access):
            stores += spaces
        elif not re.search(r"\binvariant\b", access):
            loads += spaces
    return Effect(tuple(loads), tuple(stores))
