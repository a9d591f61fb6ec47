import re
from pathlib import Path

import pytest

from aristotle.tools.amd_scheduler.assembly import modelled_length
from aristotle.tools.amd_scheduler.latencies import ARCHITECTURES, latency
from aristotle.tools.occupancy.amd_compiler import TRIPLE
from aristotle.tools.occupancy.amd_tools import program, run

LOAD, WAIT = "global_load_dword v0, v[2:3], off", "s_waitcnt vmcnt(0)"
SAMPLES = """s_add_u32 s0, s1, s2
s_load_dword s0, s[2:3], 0
ds_read_b32 v0, v1
global_load_dword v0, v[2:3], off
v_fma_f32 v0, v1, v2, v3
v_cvt_f32_i32 v0, v1
v_cvt_f64_f32 v[0:1], v2
v_rcp_f32 v0, v1
v_rcp_f64 v[0:1], v[2:3]
v_mul_lo_u32 v0, v1, v2
v_mul_u32_u24 v0, v1, v2
v_lshlrev_b64 v[0:1], 2, v[2:3]
v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]
"""


def length(*lines, arch="gfx908"):
    body = "\n".join(line if line[0] in ".;" else f"\t{line}" for line in lines)
    return modelled_length(f"\nk:\n; %bb.0:\n{body}\n.Lfunc_end0:\n", "k", arch)


def test_loads_overlap_only_if_no_wait_is_between():
    assert length(LOAD, WAIT, LOAD, WAIT, "s_endpgm") == 161
    assert length(LOAD, LOAD, WAIT, "s_endpgm") == 82
    assert length(LOAD, LOAD, "s_waitcnt vmcnt(1) lgkmcnt(0)", "s_endpgm") == 81


def test_only_a_reader_waits_for_slow_arithmetic():
    assert length("v_rcp_f32_e32 v1, v0", "v_add_f32_e32 v2, v0, v0", "s_nop 2", "s_endpgm") == 6
    assert length("v_rcp_f32_e32 v1, v0", "v_lshlrev_b64 v[2:3], 2, v[0:1]", "s_endpgm") == 6


def test_rdna_counts_stores_apart():
    store = "global_store_b32 v[0:1], v2, off"
    assert length(store, WAIT, "s_endpgm", arch="gfx1100") == 3
    assert length(store, "s_waitcnt_vscnt null, 0x0", "s_endpgm", arch="gfx1100") == 321


def test_a_load_is_waited_for_in_a_later_block():
    assert length(LOAD, "; %bb.1:", WAIT, "s_endpgm") == 81


def test_a_loop_counts_32_times_and_a_nest_its_square():
    inner = (".LBB0_2: ; Parent Loop BB0_1 Depth=1\n; => This Inner Loop Header: Depth=2", "s_cbranch_scc1 .LBB0_2")
    latch = ("; %bb.3: ; in Loop: Header=BB0_1 Depth=1", "s_cbranch_scc1 .LBB0_1")
    assert length(".LBB0_1: ; =>This Loop Header: Depth=1", *inner, *latch, "; %bb.4:", "s_endpgm") == 32 * 32 + 32 + 1


def test_duplicating_a_tail_changes_nothing():
    shared = length("s_cbranch_scc0 .LBB0_2", "; %bb.1:", "s_nop 9", ".LBB0_2:", "s_nop 4", "s_endpgm")
    doubled = length(
        "s_cbranch_scc0 .LBB0_2", "; %bb.1:", "s_nop 9", "s_nop 4", "s_endpgm", ".LBB0_2:", "s_nop 4", "s_endpgm"
    )
    assert shared == doubled == 12


def test_an_endless_loop_has_a_finite_length():
    assert 1000 < length(".LBB0_1: ; =>This Inner Loop Header: Depth=1", "s_branch .LBB0_1") < 1e15


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_latencies_are_those_of_llvm(arch):
    mca = Path(program("llc")).resolve().with_name("llvm-mca")
    table = run(
        [str(mca), f"-mtriple={TRIPLE}", f"-mcpu={arch}", "-instruction-tables", "-resource-pressure=0"], SAMPLES
    )
    rows = re.findall(r"^ 1 +(\d+) .*? ([a-z]+_\w+)", table, re.MULTILINE)
    assert len(rows) == SAMPLES.count("\n")
    assert [(opcode, latency(arch, opcode)) for _, opcode in rows] == [(opcode, int(own)) for own, opcode in rows]
