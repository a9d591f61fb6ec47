"""The functions that order work-items: barriers, and the fences of asynchronous copies."""

from collections.abc import Sequence
from re import fullmatch, search

from aristotle.frontend.source.arithmetic import OperatorEvaluator
from aristotle.frontend.source.values import Value, pointers, type_range
from aristotle.ir.expr import ZERO, const
from aristotle.ir.trace import BulkAccess, CopyFence, Region
from aristotle.ir.tree import Node

CUB_CLASS = r"(Block|Warp)(?:Reduce|Scan|Load|Store|RadixSort|Exchange)"
CUB_COLLECTIVE = rf"cub::{CUB_CLASS}::(?!{CUB_CLASS}$)\w+"
_GROUP_BARRIER = (
    r"(work_group_)?barrier|__syncthreads(_count|_and|_or)?|work_group_(all|any|broadcast|reduce.*|scan.*)"
    r"|__builtin_amdgcn_s_barrier"
)
_WARP_BARRIER = r"__syncwarp|sub_group_barrier|__builtin_amdgcn_wave_barrier"
_OTHER_BARRIER = r"(?!__builtin_amdgcn).*(wait|arrive|acquire).*|__barrier_sync.*"
_LOCAL_FENCE = 1  # CLK_LOCAL_MEM_FENCE


def synchronise(machine: OperatorEvaluator, function: str, node: Node, given: Sequence[Value]) -> Value | None:
    """None for a call that does more than that, or something else."""
    team = node.children[0].type.name if node.children and "cooperative_groups" in node.text else ""
    tile = fullmatch(r".*thread_block_tile<(\d+).*", team)
    is_block = "thread_block" in team and not tile
    is_sync = function in ("sync", "synchronize")
    if function == "__pipeline_commit":
        machine.events.append(CopyFence(machine.context, node, "commit"))
    elif function == "__pipeline_wait_prior":
        machine.events.append(CopyFence(machine.context, node, "wait", machine.folded(machine.number(given[0])).value))
    elif function == "wait_group_events":
        machine.events.append(CopyFence(machine.context, node, "wait for all"))
    elif fullmatch(_GROUP_BARRIER, function) or (is_sync and is_block):
        flags = machine.folded(machine.number(given[0])) if function.endswith("barrier") and given else None
        machine.record_barrier(
            node, "group", fences_local=not (flags and flags.is_const and ~flags.value & _LOCAL_FENCE)
        )
        return machine.unknown([], type_range(node.type), "exchanged" if "scan" in function else "computed")
    elif is_sync and (wider := search(r"(grid|cluster)_group", team)):
        machine.record_barrier(node, "group", "grid" if wider[1] == "grid" else "cluster")
    else:
        is_warp = (tile and int(tile[1]) <= machine.warp_size) or "coalesced_group" in team
        if (collective := fullmatch(CUB_COLLECTIVE, node.text)) and not _is_direct(node):
            _collective(machine, node, given[0], is_warp=collective[1] == "Warp")
        elif fullmatch(_WARP_BARRIER, function) or (is_warp and (is_sync or function == "reduce")):
            machine.record_barrier(node, "warp")
        elif fullmatch(_OTHER_BARRIER, function) or (team and (is_sync or function == "reduce")):
            machine.record_barrier(node, "unknown")
        return None
    return ZERO


def _is_direct(collective: Node) -> bool:
    """A load or store that does not transpose leaves its storage alone, and waits for nobody."""
    holder = collective.children[0].type
    return collective.text.endswith(("::Load", "::Store")) and "TRANSPOSE" not in (holder.inner or holder).name


def _collective(machine: OperatorEvaluator, node: Node, holder: Value, is_warp: bool) -> None:
    """A block's collective writes its storage, waits, and reads it. Its last reads have no barrier behind them."""
    held = (
        machine.variables.get(each.target, each) if isinstance(each.target, int) else each for each in pointers(holder)
    )
    storage = next((each for value in held for each in pointers(value) if isinstance(each.target, Region)), None)
    for mode in ("write", "read"):
        if storage and isinstance(storage.target, Region):
            # A warp's collective shuffles. The size of a block's storage is not known, but it has a start.
            bulk = BulkAccess("collective", mode, "group", storage.offset_in(1), const(not is_warp))
            machine.record_unanalysable(node, storage.target, "it is CUB's storage", mode == "write", bulk)
        if mode == "write":
            machine.record_barrier(node, "warp" if is_warp else "unknown")
