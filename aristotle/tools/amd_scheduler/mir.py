"""Reading a kernel from LLVM's machine IR, as it stands just after the scheduler.

That IR is not SSA: a register can be written many times, and lane by lane. A lane is 32 bits of a register.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from aristotle.errors import AristotleError

Lane = tuple[str, int]
OPERAND = re.compile(
    r"((?:(?:implicit-def|implicit|def|dead|killed|undef|early-clobber|internal|renamable|debug-use) )*)"
    r"(%\d+|\$\w+)(?:\.(\w+))?"
)
_OPCODE = re.compile(r"(?:^| )([A-Z]\w+)(?= |$)")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`')
_REGISTER = re.compile(r"^  - \{ id: (\d+), class: (\w+)", re.MULTILINE)
_CLASS = re.compile(r"(vgpr|vreg|av|vs|agpr|areg|sgpr|sreg)_(\d+)")
_BANKS = {"vgpr": "v", "vreg": "v", "av": "v", "vs": "v", "agpr": "a", "areg": "a", "sgpr": "s", "sreg": "s"}
_PAIRS = ("$vcc", "$exec", "$flat_scr", "$xnack_mask")


class UnknownCodeError(AristotleError):
    """Machine IR that cannot be reordered with confidence."""


class Operand(NamedTuple):
    register: str
    lanes: tuple[Lane, ...]
    is_written: bool
    is_partial: bool  # it names a sub-register
    flags: frozenset[str]


class Instruction(NamedTuple):
    line: int
    opcode: str
    operands: tuple[Operand, ...]
    memory: str  # what LLVM says of its accesses
    is_opaque: bool  # in a bundle, or on half a lane

    @property
    def reads(self) -> list[Lane]:
        read = (op for op in self.operands if self.is_opaque or not (op.is_written or "undef" in op.flags))
        return [lane for operand in read for lane in operand.lanes]

    @property
    def writes(self) -> list[Operand]:
        return [operand for operand in self.operands if operand.is_written]


class BasicBlock(NamedTuple):
    name: str
    successors: tuple[str, ...]
    instructions: tuple[Instruction, ...]


@dataclass(frozen=True)
class MachineFunction:
    lines: tuple[str, ...]  # of the whole file
    blocks: tuple[BasicBlock, ...]
    classes: dict[str, str]  # of virtual registers
    occupancy_line: int

    def lanes(self, register: str) -> tuple[Lane, ...]:
        return _lanes(register, self.classes.get(register, ""), "")

    def bank(self, lane: Lane) -> str:
        """`v`, `s` or `a`; empty for flags and other registers that no value competes for."""
        name = _class_of(self.classes[lane[0]])[0] if lane[0] in self.classes else lane[0][1:]
        return _BANKS.get(name, "")


def read_function(text: str, symbol: str) -> MachineFunction:
    lines = text.split("\n")
    start = next((n for n, line in enumerate(lines) if re.fullmatch(rf"name: +'?{re.escape(symbol)}'?", line)), None)
    if start is None:
        raise UnknownCodeError(f"LLVM's machine IR has no function {symbol}")
    end = lines.index("...", start)
    body = next(number for number in range(start, end) if lines[number].startswith("body:"))
    classes = {f"%{number}": name for number, name in _REGISTER.findall("\n".join(lines[start:body]))}
    starts = [number for number in range(body, end) if lines[number].startswith("  bb.")]
    blocks = tuple(_block(lines, *span, classes) for span in zip(starts, [*starts[1:], end], strict=True))
    occupancy_line = next(number for number in range(start, body) if lines[number].startswith("  occupancy:"))
    return MachineFunction(tuple(lines), blocks, classes, occupancy_line)


def _block(lines: list[str], start: int, end: int, classes: dict[str, str]) -> BasicBlock:
    successors: list[str] = []
    instructions = []
    for number in range(start + 1, end):
        line = lines[number].strip()
        if line.startswith("successors:"):
            successors = re.findall(r"%(bb\.\d+)", line)
        elif line and line != "}" and not line.startswith("liveins:"):
            is_bundled = line.endswith("{") or lines[number].startswith(" " * 6)
            instructions.append(_instruction(number, line, is_bundled, classes))
    return BasicBlock(".".join(re.split(r"[. :]", lines[start].strip())[:2]), tuple(successors), tuple(instructions))


def _instruction(number: int, line: str, is_bundled: bool, classes: dict[str, str]) -> Instruction:
    code, _, memory = _QUOTED.sub('""', line).partition(" :: ")
    opcode = _OPCODE.search(code)
    if not opcode:
        raise UnknownCodeError(f"this machine IR is not understood: {line[:80]}")
    operands, is_opaque = [], is_bundled
    for found in OPERAND.finditer(code):
        flags, register, part = frozenset(found[1].split()), found[2], found[3] or ""
        is_written = found.start() < opcode.start(1) or not flags.isdisjoint(("implicit-def", "def"))
        is_opaque |= (part or register).endswith(("lo16", "hi16"))
        lanes = _lanes(register, classes.get(register, ""), part)
        operands.append(Operand(register, lanes, is_written, bool(part), flags))
    return Instruction(number, opcode[1], tuple(operands), memory, is_opaque)


@cache
def _class_of(name: str) -> tuple[str, int]:
    found = _CLASS.search(name)
    if not found:
        raise UnknownCodeError(f"the register class {name} is not known")
    return found[1], -(-int(found[2]) // 32)


def _lanes(register: str, class_name: str, part: str) -> tuple[Lane, ...]:
    if class_name:
        numbers = [int(number) for number in re.findall(r"sub(\d+)", part)] or range(_class_of(class_name)[1])
        return tuple((register, number) for number in numbers)
    if numbered := re.findall(r"(vgpr|sgpr|agpr|ttmp)(\d+)", register):
        return tuple((f"${bank}", int(number)) for bank, number in numbered)
    if register in _PAIRS:
        return ((register, 0), (register, 1))
    return ((register[:-3], int(register.endswith("hi"))),) if register[:-3] in _PAIRS else ((register, 0),)
