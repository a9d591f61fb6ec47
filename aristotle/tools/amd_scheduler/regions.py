"""Cutting a kernel's blocks into regions, and building each region's graph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.tools.amd_scheduler.effects import Effect, effect
from aristotle.tools.amd_scheduler.graph import ACCUMULATOR, SCALAR, VECTOR, Graph, Value
from aristotle.tools.amd_scheduler.latencies import latency
from aristotle.tools.amd_scheduler.liveness import live_lanes, wiped, written
from aristotle.tools.amd_scheduler.mir import Instruction, Lane, MachineFunction

# Longer runs are cut, since sets of instructions cost their square.
MOST_INSTRUCTIONS = 4000


class SchedulingRegion(NamedTuple):
    block: str
    instructions: tuple[Instruction, ...]
    graph: Graph
    live_out: frozenset[Lane]
    void_reads: frozenset[tuple[int, Lane]]  # an instruction, and a lane that holds nothing when it reads it


@dataclass
class _Life:
    lane: Lane
    writer: int | None
    readers: int = 0


@dataclass
class _Place:
    """A lane or an address space, since it was last written."""

    writer: int | None = None
    readers: list[int] = field(default_factory=list)
    clobbers: list[int] = field(default_factory=list)  # later writes that nothing reads


def regions(function: MachineFunction, arch: Architecture) -> Iterator[SchedulingRegion]:
    for block, held, wanted in live_lanes(function):
        runs: list[list[Instruction]] = []
        for is_fixed, group in groupby(block.instructions, lambda instruction: effect(instruction) is None):
            run, size = list(group), 1 if is_fixed else MOST_INSTRUCTIONS
            runs += [run[start : start + size] for start in range(0, len(run), size)]
        wanted_after = []
        for run in reversed(runs):
            wanted_after.append(frozenset(wanted))
            wanted = set(wanted)
            for instruction in reversed(run):
                wanted.difference_update(wiped(function, instruction), written(instruction))
                wanted.update(instruction.reads)
        live_in = frozenset(held)
        for run in runs:
            region = _region(function, arch, block.name, run, live_in, wanted_after.pop())
            live_in = region.live_out
            yield region


def _region(
    function: MachineFunction,
    arch: Architecture,
    block: str,
    run: list[Instruction],
    live_in: frozenset[Lane],
    wanted: frozenset[Lane],
) -> SchedulingRegion:
    current = {lane: _Life(lane, None) for lane in sorted(live_in)}
    lives, void_reads = list(current.values()), set()
    for node, instruction in enumerate(run):
        for lane in instruction.reads:
            if lane in current:
                current[lane].readers |= 1 << node
            else:
                void_reads.add((node, lane))
        for lane in wiped(function, instruction):
            current.pop(lane, None)
        for lane in dict.fromkeys(written(instruction)):
            current[lane] = _Life(lane, node)
            lives.append(current[lane])
    live_out = frozenset(current.keys() & wanted)
    # From gfx90a on, accumulation registers come out of the same file as the others.
    weights = {"v": VECTOR, "s": SCALAR, "a": VECTOR if arch.most_registers > 256 else ACCUMULATOR, "": 0}
    merged: Counter[tuple[int | None, int, bool]] = Counter()
    for life in lives:
        is_live_out = life.lane in live_out and current[life.lane] is life
        merged[life.writer, life.readers, is_live_out] += weights[function.bank(life.lane)]
    values = tuple(Value(weight, *rest) for rest, weight in merged.items() if weight)
    cycles = [latency(arch.name, instruction.opcode) for instruction in run]
    graph = Graph(
        _needs(function, run, cycles),
        tuple(latency if instruction.writes else 1 for latency, instruction in zip(cycles, run, strict=True)),
        values,
        sum(any("early-clobber" in operand.flags for operand in one.writes) << node for node, one in enumerate(run)),
    )
    return SchedulingRegion(block, tuple(run), graph, live_out, frozenset(void_reads))


def _needs(
    function: MachineFunction, run: Sequence[Instruction], cycles: list[int]
) -> tuple[tuple[tuple[int, int], ...], ...]:
    places: dict[Lane | str, _Place] = {}
    effects = [effect(instruction) or Effect() for instruction in run]
    found = []
    for node, (instruction, memory) in enumerate(zip(run, effects, strict=True)):
        needs: dict[int, int] = {}
        name: Lane | str
        for name in (*instruction.reads, *memory.loads):
            place = places.setdefault(name, _Place())
            if place.writer is not None:
                # The hardware keeps a wave's accesses in order, so only a register is waited for.
                delay = 1 if isinstance(name, str) else cycles[place.writer]
                needs[place.writer] = max(needs.get(place.writer, 1), delay)
            place.readers.append(node)
        writes: list[tuple[Lane | str, bool]] = [(space, False) for space in memory.stores]
        for operand in instruction.writes:
            is_clobber = "dead" in operand.flags and operand.register not in function.classes
            writes += [(lane, is_clobber) for lane in operand.lanes]
        for name, is_clobber in writes:
            place = places.setdefault(name, _Place())
            # Nearly every scalar instruction clobbers `$scc`. They may pass one another, but not a value in use.
            for other in (*place.readers, place.writer, *([] if is_clobber else place.clobbers)):
                if other is not None and other != node:
                    is_awaited = memory.is_fence and name == "local" and not effects[other].is_fence
                    needs[other] = max(needs.get(other, 1), cycles[other] if is_awaited else 1)
            if is_clobber:
                place.clobbers.append(node)
            else:
                places[name] = _Place(node)
        found.append(tuple(needs.items()))
    return tuple(found)
