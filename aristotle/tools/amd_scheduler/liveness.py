"""Liveness analysis, by register lane."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from aristotle.tools.amd_scheduler.mir import BasicBlock, Instruction, Lane, MachineFunction


def wiped(function: MachineFunction, instruction: Instruction) -> list[Lane]:
    """`undef` on a written sub-register says that the rest of the register holds nothing."""
    fresh = (operand for operand in instruction.writes if operand.is_partial and "undef" in operand.flags)
    return [lane for operand in fresh for lane in function.lanes(operand.register)]


def written(instruction: Instruction) -> list[Lane]:
    return [lane for operand in instruction.writes for lane in operand.lanes]


def live_lanes(function: MachineFunction) -> Iterator[tuple[BasicBlock, set[Lane], set[Lane]]]:
    """Each block, with the lanes that are live and set on entry to it, and those that may be read after it."""
    exposed: dict[str, set[Lane]] = {}
    ended: dict[str, set[Lane]] = {}
    filled: dict[str, set[Lane]] = {}
    predecessors: dict[str, list[str]] = {block.name: [] for block in function.blocks}
    for block in function.blocks:
        reads, ends, fills = (table.setdefault(block.name, set()) for table in (exposed, ended, filled))
        for instruction in block.instructions:
            reads.update(lane for lane in instruction.reads if lane not in ends)
            fills.difference_update(wiped(function, instruction))
            fills.update(written(instruction))
            ends.update(wiped(function, instruction), written(instruction))
        for successor in block.successors:
            predecessors[successor].append(block.name)
    successors = {block.name: block.successors for block in reversed(function.blocks)}
    wanted = _settled(successors, lambda name, after: exposed[name] | after - ended[name])
    after = {name: set().union(*(wanted[other] for other in others)) for name, others in successors.items()}
    # An instruction may read a whole register of which some lanes were never set. Those take no room.
    held = _settled(predecessors, lambda name, before: (filled[name] | before - ended[name]) & after[name])
    for block in function.blocks:
        given = {lane for lane in wanted[block.name] if lane[0] not in function.classes}
        before = given.union(*(held[other] for other in predecessors[block.name]))
        yield block, wanted[block.name] & before, after[block.name]


def _settled(
    inputs: Mapping[str, Sequence[str]], transfer: Callable[[str, set[Lane]], set[Lane]]
) -> dict[str, set[Lane]]:
    found: dict[str, set[Lane]] = {name: set() for name in inputs}
    is_changing = True
    while is_changing:
        is_changing = False
        for name, others in inputs.items():
            lanes = transfer(name, set().union(*(found[other] for other in others)))
            is_changing |= len(lanes) > len(found[name])
            found[name] = lanes
    return found
