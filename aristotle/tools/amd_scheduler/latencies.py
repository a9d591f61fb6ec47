"""Cycles from an instruction's issue to its result, as in LLVM 19's machine models.

On GCN and CDNA a cycle is one issue slot of a wave, which is four clocks.
"""

import re
from functools import cache

# The first that matches counts. Machine IR spells opcodes as assembly does, but in capitals.
_KINDS = (
    ("global", r"(global|flat|t?buffer|scratch|image)_"),
    ("local", r"ds_|s_(buffer_)?load"),
    ("scalar", r"s_"),
    ("convert_double", r"v_cvt_.*f64"),
    ("special_double", r"v_(rcp|rsq|sqrt)_f64"),
    ("double", r"v_(?!cmp).*_f64"),
    ("special", r"v_(rcp|rsq|sqrt|exp|log|sin|cos)_"),
    ("convert", r"v_cvt_(?!pk)"),
    ("multiply", r"v_mul_(lo|hi)_[iu]32(?!_[iu]24)|v_mad_[iu]64"),
    ("wide", r"v_(lshl|lshr|ashr)rev_[bi]64"),
    ("vector", r""),
)
_GCN = (80, 5, 1, 4, 16, 8, 4, 4, 4, 2, 1)
_CDNA2 = (80, 5, 1, 1, 4, 1, 4, 4, 1, 1, 1)
_CYCLES = {
    "gfx900": _GCN,
    "gfx908": _GCN,
    "gfx90a": _CDNA2,
    "gfx942": _CDNA2,
    "gfx1030": (320, 20, 2, 22, 24, 22, 10, 5, 8, 6, 5),
    "gfx1100": (320, 20, 2, 38, 40, 38, 10, 5, 8, 6, 5),
}
ARCHITECTURES = tuple(_CYCLES)


@cache
def latency(arch: str, opcode: str) -> int:
    kinds = zip(_KINDS, _CYCLES[arch], strict=True)
    return next(cycles for (_, pattern), cycles in kinds if re.match(pattern, opcode.lower()))
