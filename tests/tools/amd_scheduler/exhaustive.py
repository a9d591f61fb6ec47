"""Seeded random regions of machine IR, and both passes of the scheduler against exhaustive search on them.

The exhaustive search tries every order of the dependence graph, and works out length and live registers from their
definitions. Each order that a pass returns also goes through the independent check.
"""

from collections import Counter
from functools import cache
from math import inf
from random import Random

from aristotle.costmodel.occupancy.architectures import architecture
from aristotle.tools.amd_scheduler.bounds import heads, least_pressure, relaxed_length, tails
from aristotle.tools.amd_scheduler.checking import faults
from aristotle.tools.amd_scheduler.first_pass import fitting_order, leanest
from aristotle.tools.amd_scheduler.graph import Graph, Order, counts, pressure
from aristotle.tools.amd_scheduler.mir import read_function
from aristotle.tools.amd_scheduler.regions import regions
from aristotle.tools.amd_scheduler.reordering import reordered
from aristotle.tools.amd_scheduler.second_pass import ShortestOrder, search, shortest

CLASSES = ["vgpr_32"] * 8 + ["vreg_64"] * 3 + ["sreg_32"] * 4 + ["sreg_64"]
_SPACES = (", addrspace 1", ", addrspace 1", ", addrspace 3", ", addrspace 3", "")


def machine_ir(lines: list[str], classes: list[str] = CLASSES, before: str = "", after: str = "") -> str:
    """A kernel `k` whose second block holds the lines."""
    registers = "".join(f"  - {{ id: {number}, class: {name} }}\n" for number, name in enumerate(classes))
    blocks = [before.splitlines(), lines, [*after.splitlines(), "S_ENDPGM 0"]]
    body = "".join(
        f"  bb.{number}:\n"
        + f"    successors: %bb.{number + 1}\n" * (number < 2)
        + "".join(f"    {own}\n" for own in block)
        for number, block in enumerate(blocks)
    )
    return f"---\nname: k\nregisters:\n{registers}machineFunctionInfo:\n  occupancy:       10\nbody: |\n{body}...\n"


def random_ir(seed: int) -> str:
    """With registers written twice, sub-registers, flags, early clobbers, three address spaces and barriers."""
    random = Random(seed)
    vectors, scalars = ["%0", "%1", "%2", "%8.sub0", "%8.sub1"], ["%11", "%12"]
    set_before = "\n".join(f"%{number} = IMPLICIT_DEF" for number in (0, 1, 2, 8, 11, 12))

    def result() -> str:
        number = random.randrange(11)
        name = f"%{number}" + f".sub{random.randrange(2)}" * (number >= 8)
        is_fresh = number >= 8 and not any(own.startswith(f"%{number}.") for own in vectors)
        vectors.append(name)
        return "undef " * is_fresh + name

    lines, has_flag = [], False
    for number in range(random.randint(4, 8)):
        one, other, scalar, space = *random.choices(vectors, k=2), random.choice(scalars), random.choice(_SPACES)
        family = {", addrspace 1": "GLOBAL", ", addrspace 3": "DS", "": "FLAT"}[space]
        match random.choices(("load", "store", "compute", "wide", "scalar", "flag", "barrier"), (8, 2, 8, 2, 3, 2, 1))[
            0
        ]:
            case "load":
                kind = random.choice(("load", "load", "invariant load", "volatile load"))
                lines.append(f"{result()} = {family}_LOAD {one}, {number}, implicit $exec :: ({kind} (s32){space})")
            case "store":
                lines.append(f"{family}_STORE {one}, {other}, {number}, implicit $exec :: (store (s32){space})")
            case "compute":
                opcode = random.choice(("V_ADD_U32_e32", "V_MUL_LO_U32_e64", "V_MUL_F64_e64"))
                lines.append(f"{result()} = {opcode} {one}, {random.choice((other, scalar))}, {number}, implicit $exec")
            case "wide":
                lines.append(f"early-clobber %9 = V_LSHLREV_B64_e64 {scalar}, %8, {number}, implicit $exec")
                vectors += ["%9.sub0", "%9.sub1"]
            case "barrier":
                lines.append("S_BARRIER")
            case "flag" if has_flag:
                lines.append(f"%14 = S_CSELECT_B32 {scalar}, {number}, implicit $scc")
                scalars.append("%14")
            case _:
                has_flag = random.random() < 0.5
                scalars.append(f"%{random.randrange(11, 15)}")
                lines.append(
                    f"{scalars[-1]} = S_ADD_I32 {scalar}, {number}, implicit-def {'dead ' * (not has_flag)}$scc"
                )
    read_after = ", ".join(random.sample(vectors + scalars, random.randint(1, 5)))
    return machine_ir(lines, before=set_before, after=f"KILL {read_after}")


def all_costs(graph: Graph) -> dict[Order, tuple[int, int, int]]:
    """For every order: its length, and the most vector and scalar registers that it needs."""

    @cache
    def needed(before: int, node: int) -> tuple[int, int, int]:
        # A result may take the register of an operand's last use, unless it is an early clobber.
        finished = before if graph.early_clobbers >> node & 1 else before | 1 << node
        live = (
            weight
            for weight, writer, readers, is_live_out in graph.values
            if writer == node or ((writer is None or before >> writer & 1) and (is_live_out or readers & ~finished))
        )
        return counts(sum(live))

    def extend(issued: dict[int, int], before: int, cycle: int, vectors: int, scalars: int) -> None:
        if len(issued) == len(graph):
            costs[tuple(issued)] = max(issued[node] + graph.latencies[node] for node in issued), vectors, scalars
        for node, needs in enumerate(graph.needs):
            if node not in issued and all(earlier in issued for earlier, _ in needs):
                own, now = max([cycle, *(issued[earlier] + delay for earlier, delay in needs)]), needed(before, node)
                extend({**issued, node: own}, before | 1 << node, own + 1, max(vectors, now[0]), max(scalars, now[1]))

    costs: dict[Order, tuple[int, int, int]] = {}
    extend({}, 0, 0, *counts(sum(value.weight for value in graph.values if value.writer is None))[:2])
    return costs


def compare(seed: int) -> Counter[str]:
    """Raises AssertionError at any difference, and counts what the region put to the test."""
    text = random_ir(seed)
    function = read_function(text, "k")
    (region,) = (own for own in regions(function, architecture("gfx908")) if own.block == "bb.1")
    graph = region.graph
    costs = all_costs(graph)
    seen = Counter(regions=1, orders=len(costs), with_a_choice=len(costs) > 1)
    assert graph.has_choice == (len(costs) > 1)
    scalars = min(cost[2] for cost in costs.values()) + seed % 2
    needed = {cost[1] for cost in costs.values() if cost[2] <= scalars}
    limits = [pressure(vectors, scalars) for vectors in range(max(needed), -1, -1)]
    lean = leanest(graph, limits, inf)
    assert lean.is_proved and costs[lean.order][1] == min(needed) == max(needed) + 1 - lean.met
    assert counts(least_pressure(graph))[0] <= min(needed)
    seen["leaner_than_given"] += min(needed) < costs[graph.given][1]
    emitted = {lean.order}
    for vectors in range(min(needed), max(needed) + 1):
        limit = pressure(vectors, scalars)
        lengths = {order: cost[0] for order, cost in costs.items() if cost[1] <= vectors and cost[2] <= scalars}
        best = shortest(graph, limit, [lean.order], inf)
        # The greedy orders are often optimal. So both searches also run without them, and from the worst order.
        worst, early, late = max(lengths, key=lengths.__getitem__), heads(graph), tails(graph)
        bare = search(graph, limit, ShortestOrder(worst, lengths[worst], 0), early, late, inf)
        assert best.is_proved and bare.is_proved
        assert best.length == bare.length == lengths[best.order] == lengths[bare.order] == min(lengths.values())
        assert relaxed_length(zip(early, late, strict=True)) <= best.length
        assert fitting_order(graph, limit, graph.given, set(), inf) in lengths
        seen["limits"] += 1
        seen["limits_that_cost_length"] += best.length > min(cost[0] for cost in costs.values())
        emitted |= {best.order, bare.order}
    for order in emitted:
        assert faults(text, reordered(function, [(region, order)], 10)) == []
    return seen + Counter(orders_checked=len(emitted))
