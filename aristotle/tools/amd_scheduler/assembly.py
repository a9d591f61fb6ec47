"""The modelled length of finished assembly: the cycles that one wave alone is expected to take.

It reads nothing but the text, so LLVM's results and ours are measured alike, after register allocation and with
the waits that LLVM put in. Blocks count by how often they are expected to run, which no layout changes.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scipy.sparse import csc_array, identity
from scipy.sparse.linalg import spsolve

from aristotle.tools.amd_scheduler.latencies import latency

# The chance of leaving a loop, as LLVM guesses it. Also taken for that of finding no lane active.
UNLIKELY = 1 / 32
_BLOCK = re.compile(r"^(?:\.L(BB\d+_\d+):|; %bb\.\d+:)", re.MULTILINE)
_REGISTERS = re.compile(r"\b([vsa])(?:(\d+)\b|\[(\d+):(\d+)\])|\b(vcc|exec)")
_NO_RESULT = re.compile(r"s_(cmp|bitcmp|cbranch|setpc)")
_TWO_RESULTS = re.compile(r"v_(\w+_co_|mad_[iu]64|div_scale)")
_HINTS = ("s_delay_alu", "s_clause", "s_waitcnt_depctr", "s_inst_prefetch", "s_set_inst_prefetch_distance")
_SWEEPS = 3


class _Issue(NamedTuple):
    slots: int
    cycles: int
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    counters: tuple[str, ...] = ()  # that count it until it is done
    waits: tuple[tuple[str, int], ...] = ()  # a counter, and what it must fall to


class _Pending(NamedTuple):
    """In cycles from now."""

    results: dict[str, int]
    counters: dict[str, list[int]]


def modelled_length(assembly: str, symbol: str, arch: str) -> float:
    """Functions that the kernel calls count nothing, and neither does waiting for other waves at a barrier."""
    body = assembly.partition(f"\n{symbol}:")[2].partition("\n.Lfunc_end")[0]
    parts = _BLOCK.split(body)
    names, texts = parts[1::2], parts[2::2]
    steps = [list(_steps(text, arch)) for text in texts]
    edges = [(block, *edge) for block in range(len(texts)) for edge in _exits(block, names, texts)]
    # A loop with no way out would otherwise have no solution.
    shape, leak = (len(texts), len(texts)), 1 - 1e-12
    chances = csc_array(
        ([edge[2] * leak for edge in edges], ([edge[1] for edge in edges], [edge[0] for edge in edges])), shape
    )
    runs = spsolve(identity(len(texts), format="csc") - chances, [1.0] + [0.0] * (len(texts) - 1))
    flows = sorted((float(runs[source]) * chance, source, target) for source, target, chance in edges)
    likeliest = {target: source for _, source, target in flows}
    idle = _Pending({}, {})
    left: dict[int | None, _Pending] = {}
    for block in list(range(len(texts))) * _SWEEPS:
        left[block] = _run(steps[block], left.get(likeliest.get(block), idle))[1]
    cycles = sum(flow * _run(steps[target], left[source])[0] for flow, source, target in flows)
    return round(cycles + _run(steps[0], idle)[0], 1)


def _exits(block: int, names: list[str | None], texts: list[str]) -> Iterator[tuple[int, float]]:
    branches = re.findall(r"^\ts_(c?branch\w*) \.L(\w+)", texts[block], re.MULTILINE)
    # A jump too far for a branch computes its target.
    branches += [("branch", name) for name in re.findall(r"\(\.L(BB\w+)-\.Lpost_getpc\d+\)&", texts[block])]
    targets = [(kind, names.index(name)) for kind, name in branches]
    if block + 1 < len(texts) and "\ts_endpgm" not in texts[block]:
        targets.append(("branch", block + 1))
    share, loop = 1.0, _loops(names[block], texts[block])
    for number, (kind, target) in enumerate(targets):
        if kind == "branch":
            yield target, share
            return
        others = [target, *(other for _, other in targets[number + 1 : number + 2])]
        stays = [_is_within(loop, other, names, texts) for other in others]
        if stays[0] != stays[-1]:
            chance = 1 - UNLIKELY if stays[0] else UNLIKELY
        else:
            chance = {"cbranch_execz": UNLIKELY, "cbranch_execnz": 1 - UNLIKELY}.get(kind, 0.5)
        yield target, share * chance
        share *= 1 - chance


def _loops(name: str | None, text: str) -> str | None:
    """The header of the innermost loop around a block, from LLVM's comments."""
    found = re.search(r"in Loop: Header=(\w+)", text)
    return found[1] if found else name if "Loop Header: Depth" in text else None


def _is_within(loop: str | None, block: int, names: list[str | None], texts: list[str]) -> bool:
    inner = _loops(names[block], texts[block])
    return loop is None or inner == loop or (inner is not None and f"Parent Loop {loop} " in texts[names.index(inner)])


def _steps(text: str, arch: str) -> Iterator[_Issue]:
    for opcode, rest in re.findall(r"^\t([a-z]\w+)([^;\n]*)", text, re.MULTILINE):
        if opcode in _HINTS:
            continue
        cycles = latency(arch, opcode)
        if opcode == "s_nop":
            yield _Issue(int(rest, 0) + 1, 0)
        elif opcode.startswith("s_waitcnt"):
            waits = re.findall(r"(\w+cnt)(?:\(| null, )(\w+)", opcode.removeprefix("s_waitcnt_") + rest)
            yield _Issue(1, 0, waits=tuple((counter, int(most, 0)) for counter, most in waits))
        elif counters := _counters(opcode, rest, arch):
            yield _Issue(1, cycles, _registers(rest), counters=counters)
        else:
            results = 0 if _NO_RESULT.match(opcode) else 2 if _TWO_RESULTS.match(opcode) else 1
            # RDNA 3 issues two instructions as one.
            written = " ".join(operand for half in rest.split("::") for operand in half.split(",")[:results])
            yield _Issue(1, cycles, _registers(rest), _registers(written))


def _counters(opcode: str, operands: str, arch: str) -> tuple[str, ...]:
    if re.match(r"ds_|s_(buffer_)?load", opcode):
        return ("lgkmcnt",)
    if not re.match(r"(global|flat|t?buffer|scratch|image)_(?!.*(inv|wb))", opcode):
        return ()
    is_store = "store" in opcode or ("atomic" in opcode and " glc" not in operands)
    # RDNA counts stores apart.
    vector = "vscnt" if is_store and arch.startswith("gfx1") else "vmcnt"
    return (vector, "lgkmcnt") if opcode.startswith("flat") else (vector,)


def _registers(operands: str) -> tuple[str, ...]:
    found = []
    for bank, only, first, last, special in _REGISTERS.findall(operands):
        found += [special] if special else [f"{bank}{n}" for n in range(int(only or first), int(only or last) + 1)]
    return tuple(found)


def _run(steps: list[_Issue], before: _Pending) -> tuple[int, _Pending]:
    results, counters = dict(before.results), {name: list(ends) for name, ends in before.counters.items()}
    now = 0
    for step in steps:
        start = max([now, *(results.get(register, 0) for register in step.reads)])
        for counter, most in step.waits:
            ends = counters.get(counter, [])
            # The wait itself takes a slot, which the stall hides.
            start = max([start, *(end - 1 for end in ends[: max(0, len(ends) - most)])])
            del ends[: max(0, len(ends) - most)]
        results.update(dict.fromkeys(step.writes, start + step.cycles))
        for counter in step.counters:
            counters.setdefault(counter, []).append(start + step.cycles)
        now = start + step.slots
    return now, _Pending(
        {register: end - now for register, end in results.items() if end > now},
        {name: [end - now for end in ends if end > now] for name, ends in counters.items()},
    )
