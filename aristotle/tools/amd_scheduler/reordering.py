"""Writing new orders back into machine IR."""

import re
from collections.abc import Iterable, Iterator

from aristotle.tools.amd_scheduler.graph import Order
from aristotle.tools.amd_scheduler.liveness import written
from aristotle.tools.amd_scheduler.mir import OPERAND, Instruction, Lane, MachineFunction
from aristotle.tools.amd_scheduler.regions import SchedulingRegion


def reordered(function: MachineFunction, orders: Iterable[tuple[SchedulingRegion, Order]], waves: int) -> str:
    """Later passes spend registers up to the occupancy that the scheduler recorded, so `waves` replaces that."""
    lines = list(function.lines)
    lines[function.occupancy_line] = f"  occupancy:       {waves}"
    for region, order in orders:
        if order != region.graph.given:
            for slot, line in zip(reversed(region.instructions), _backwards(function, region, order), strict=True):
                lines[slot.line] = line
    return "\n".join(lines)


def _backwards(function: MachineFunction, region: SchedulingRegion, order: Order) -> Iterator[str]:
    live = set(region.live_out)
    for node in reversed(order):
        instruction = region.instructions[node]
        live.difference_update(written(instruction))
        yield _flagged(function, instruction, live)
        live.update(lane for lane in instruction.reads if (node, lane) not in region.void_reads)


def _flagged(function: MachineFunction, instruction: Instruction, live_across: set[Lane]) -> str:
    """`undef` belongs on the write of a sub-register exactly if nothing else in the register is live across it."""
    operands = iter(instruction.operands)

    def with_flags(found: re.Match[str]) -> str:
        operand = next(operands, None)
        # `killed` is only a hint, and another reader may now be the last.
        flags = [flag for flag in found[1].split() if flag != "killed"]
        if operand and operand.is_written and operand.is_partial:
            flags = [flag for flag in flags if flag not in ("undef", "dead")]
            flags += ["undef"] if live_across.isdisjoint(function.lanes(operand.register)) else []
        return "".join(f"{flag} " for flag in flags) + found[0][len(found[1]) :]

    code, separator, memory = function.lines[instruction.line].partition(" :: ")
    return OPERAND.sub(with_flags, code) + separator + memory
