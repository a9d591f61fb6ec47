"""The graph and the independent check must agree on what may be swapped."""

from itertools import permutations

import pytest

from aristotle.costmodel.occupancy.architectures import architecture
from aristotle.tools.amd_scheduler.checking import faults
from aristotle.tools.amd_scheduler.graph import counts
from aristotle.tools.amd_scheduler.mir import read_function
from aristotle.tools.amd_scheduler.regions import regions
from aristotle.tools.amd_scheduler.reordering import reordered
from tests.tools.amd_scheduler.exhaustive import all_costs, machine_ir, random_ir

BEFORE = "\n".join(f"%{number} = IMPLICIT_DEF" for number in (0, 1, 8, 11))
ADD = "%2 = V_ADD_U32_e32 %0, %0, implicit $exec"
CLOBBER = "%13 = S_ADD_I32 %11, 1, implicit-def dead $scc"


def load(space, kind="load", family="GLOBAL"):
    return f"%3 = {family}_LOAD %0, implicit $exec :: ({kind} (s32) from %ir.store, addrspace {space})"


def store(space, data="%1"):
    return f"GLOBAL_STORE %0, {data}, implicit $exec :: (store (s32) into %ir.invariant, addrspace {space})"


def middle(text, arch="gfx908"):
    function = read_function(text, "k")
    return function, [own for own in regions(function, architecture(arch)) if own.block == "bb.1"]


BOUND = {
    "read after write": (ADD, "%3 = V_MOV_B32_e32 %2, implicit $exec"),
    "write after read": (ADD, "%0 = V_MOV_B32_e32 1, implicit $exec"),
    "write after write": (ADD, "%2 = V_MOV_B32_e32 1, implicit $exec"),
    "a lane, then the whole": ("%8.sub1 = COPY %0", "%9 = COPY %8"),
    "the whole, then a lane": ("%9 = COPY %8", "%8.sub0 = COPY %0"),
    "a flag": ("S_CMP_EQ_U32 %11, 0, implicit-def $scc", "%12 = S_CSELECT_B32 1, 0, implicit killed $scc"),
    "a clobber after a flag's use": ("%12 = S_CSELECT_B32 1, 0, implicit $scc", CLOBBER),
    "a clobber before a flag is set": (CLOBBER, "S_CMP_EQ_U32 %11, 0, implicit-def $scc"),
    "half of vcc": ("$vcc = S_MOV_B64 0", "%12 = COPY $vcc_hi"),
    "physical tuples": ("%15 = COPY $sgpr4_sgpr5", "$sgpr5 = S_MOV_B32 0"),
    "m0": ("$m0 = S_MOV_B32 -1", "%3 = DS_READ_B32 %0, implicit $m0 :: (load (s32), addrspace 3)"),
    "exec": ("%2 = COPY %0", "$exec = S_OR_B64 $exec, %15, implicit-def dead $scc"),
    "the rounding mode": ("S_DENORM_MODE 15, implicit-def $mode, implicit $mode", ADD),
    "store, load": (store(1), load(1)),
    "an array with a flag's name": (store(1), load(1).replace("%ir.store", "@invariant + 4")),
    "load, store": (load(3), store(3)),
    "store, store": (store(1), store(1, "%0")),
    "constant is global": (store(1), load(4)),
    "flat reaches local": (store(3), "%3 = FLAT_LOAD %0, implicit $exec :: (load (s32) from %ir.p)"),
    "volatile": (load(1, "volatile load"), "%4 = DS_READ_B32 %1 :: (volatile load (s32), addrspace 3)"),
    "atomic": (load(1, 'load store syncscope("agent") monotonic'), store(3)),
    "an undescribed access": ("%3 = DS_BPERMUTE_B32 %0, %1, 0, implicit $exec", store(3)),
    "a barrier": (store(3), "S_BARRIER"),
    "a fence": ("ATOMIC_FENCE 4, 2", load(3)),
    "a fence and a barrier": ("ATOMIC_FENCE 5, 2", "S_BARRIER"),
    "inline assembly": (ADD, 'INLINEASM &"s_nop 0 ; %2 = A", 1 /* sideeffect attdialect */'),
    "a clock": ("%15 = S_MEMTIME", ADD),
    "the user's own barrier": (ADD, "SCHED_BARRIER 0"),
}
FREE = {
    "two readers": (ADD, "%3 = V_MOV_B32_e32 %0, implicit $exec"),
    "two lanes": ("undef %9.sub0 = COPY %0", "%9.sub1 = COPY %1"),
    "two clobbers": (CLOBBER, "%12 = S_ADD_I32 %11, 2, implicit-def dead $scc"),
    "two loads": (load(1), "%4 = GLOBAL_LOAD %1, implicit $exec :: (load (s32), addrspace 1)"),
    "two address spaces": (store(3), load(1)),
    "an invariant load": (store(1), load(1, "invariant load")),
    "arithmetic and a barrier": (ADD, "S_BARRIER"),
}


def in_block(lines):
    return machine_ir(list(lines), before=BEFORE, after="KILL %0, %2, %3, %4, %8, %9, %12, %13")


@pytest.mark.parametrize("lines", BOUND.values(), ids=BOUND)
def test_a_dependence_is_kept_by_both(lines):
    _, found = middle(in_block(lines))
    assert not any(region.graph.has_choice for region in found)
    assert faults(in_block(lines), in_block(reversed(lines)))


@pytest.mark.parametrize("lines", FREE.values(), ids=FREE)
def test_independent_instructions_may_be_swapped(lines):
    function, (region,) = middle(in_block(lines))
    assert region.graph.has_choice
    swapped = reordered(function, [(region, (1, 0))], 10)
    assert swapped != in_block(lines)
    assert faults(in_block(lines), swapped) == []


def test_undef_moves_to_the_first_lane_written():
    lines = FREE["two lanes"]
    function, (region,) = middle(in_block(lines))
    assert reordered(function, [(region, (1, 0))], 10) == in_block(["undef %9.sub1 = COPY %1", "%9.sub0 = COPY %0"])
    assert faults(in_block(lines), in_block(reversed(lines))) == ["bb.1: it leaves another value in %9.sub1"]


def test_a_lost_changed_or_doubled_instruction_is_a_fault():
    before = in_block([ADD, CLOBBER])
    for lines in ([ADD], [ADD, ADD, CLOBBER], [ADD.replace("%0,", "%1,"), CLOBBER]):
        assert faults(before, in_block(lines)) == ["bb.1: its instructions are not the same ones"]
    assert faults(before, before.replace("vreg_64", "vreg_96")) == ["something other than instructions differs"]


def test_the_check_accepts_every_order_of_the_graph_and_few_others():
    """It may accept more: the graph also orders writes that nothing reads."""
    allowed = others = accepted_others = 0
    for seed in range(120):
        function, (region,) = middle(text := random_ir(seed))
        valid = all_costs(region.graph) if len(region.graph) <= 5 else {}
        for order in permutations(region.graph.given) if len(region.graph) == 4 else valid:
            is_accepted = not faults(text, reordered(function, [(region, order)], 10))
            assert is_accepted or order not in valid
            allowed += order in valid
            others += order not in valid
            accepted_others += is_accepted and order not in valid
    assert allowed > 300
    assert accepted_others < others / 3


def test_only_lanes_that_hold_a_value_take_registers():
    lines = ["undef %9.sub0 = COPY %0", "%10 = V_MAD_U64_U32_e64 %11, 9, %9, implicit $exec", "%2 = COPY %10.sub1"]
    _, (region,) = middle(machine_ir(lines, before=BEFORE, after="KILL %2"))
    assert [counts(needed)[:2] for needed in region.graph.profile((0, 1, 2))] == [(1, 1), (2, 0), (1, 0)]


def test_a_value_stays_live_around_a_loop():
    text = machine_ir([ADD], before=BEFORE).replace("successors: %bb.2", "successors: %bb.1, %bb.2")
    _, (region,) = middle(text)
    assert {lane for lane in region.live_out if lane[0] != "$exec"} == {("%0", 0)}


@pytest.mark.parametrize(("arch", "expected"), [("gfx908", (1, 0, 4)), ("gfx90a", (5, 0, 0))])
def test_accumulators_share_the_file_from_gfx90a_on(arch, expected):
    lines = ["%0 = IMPLICIT_DEF", "%1 = IMPLICIT_DEF"]
    _, (region,) = middle(machine_ir(lines, ["vgpr_32", "areg_128"], after="KILL %0, %1"), arch)
    assert counts(region.graph.peak((0, 1))) == expected
