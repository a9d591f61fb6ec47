"""Compares the addresses that Aristotle reads from a kernel's source with those of a run under Oclgrind.

For every array, the set of (work-item, byte, read or write) must equal the one enumerated from the kernel's trace,
which has local memory too. It is then held against the description that the predictor takes, which on purpose leaves
out a kernel's own staging and merges a work-item's reads and writes of one element.
"""

import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.device.verify.job import VerifyJob
from aristotle.device.verify.preparing import make_job
from aristotle.device.verify.values import Values
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr
from aristotle.ir.kernel import Kernel, Loop
from aristotle.ir.trace import Event, LoopExit, MemoryAccess, Region, SourceLoop
from aristotle.ir.unknowns import DATA
from tests.oclgrind import grind

READ, WRITE, ALLOCATE = range(3)
GLOBAL, LOCAL = 1, 3
_MOST_TURNS = 5000
_BYTE_BITS = 32

Keys = NDArray[np.int64]  # sorted and distinct; each packs a work-item, a byte and a mode
Names = dict[str, Any]


class Result(NamedTuple):
    outcome: str  # description (and trace), trace (alone), mismatch or skipped
    cause: str = ""
    accesses: int = 0


class Seen:
    def __init__(self) -> None:
        self._parts: defaultdict[object, list[Keys]] = defaultdict(list)

    def add(self, array: object, mode: Any, items: Any, starts: Any, size: int) -> None:
        firsts = np.unique(((items << _BYTE_BITS) + starts) * 2 + mode)
        self._parts[array].append((firsts[:, None] + 2 * np.arange(size)).ravel())

    def __getitem__(self, array: object) -> Keys:
        return np.unique(np.concatenate([np.zeros(0, np.int64), *self._parts.get(array, ())]))

    def __iter__(self) -> Iterator[object]:
        return iter(self._parts)


def build_plugin(folder: Path) -> Path:
    source, target = Path(__file__).with_name("addresses_plugin.cpp"), folder / "addresses.so"
    flags = ["-shared", "-fPIC", "-fno-rtti", "-DCL_TARGET_OPENCL_VERSION=120"]
    subprocess.run(["g++", *flags, source, "-o", target], check=True)
    return target


def compare(analysis: Analysis, plugin: Path) -> Result:
    if not analysis.is_readable:
        return Result("skipped", "it cannot be read")
    trace, values = analysis.trace, Values(analysis, {}, {})
    sizes = {size: value for size, value in values.facts.sizes.items() if size not in values.trusted}
    if trace.unanalysable:
        return Result(
            "skipped", "it uses images" if "image" in trace.unanalysable[0].reason else "an access is not followed"
        )
    unknown = {access: _unknown_names(analysis, access, sizes) for access in trace.accesses}
    if names := [name for access, own in unknown.items() if access.region.storage != "local" for name in own]:
        is_data = trace.unknowns.sources(Expr("name", name=name) for name in names) & DATA
        return Result("skipped", "an access depends on " + ("data" if is_data else "a value with no closed form"))
    try:
        job = make_job(analysis, invents_indices=True)
        real, local = _real(job, analysis.facts.sizes, plugin)
    except AristotleError as error:
        return Result("skipped", "its buffers cannot be sized" if "the size of" in str(error) else str(error))
    hidden = {access.region for access, own in unknown.items() if own}
    traced = _traced(analysis, sizes, hidden)
    arrays = [region for region in trace.regions if region.is_argument and region.storage != "local"]
    count = sum(len(real[region.name]) for region in arrays)
    if not count:
        return Result("skipped", "it touches nothing at this launch")
    for buffer in job.buffers:
        if (real[buffer.name] // 2 % 2**_BYTE_BITS >= buffer.bytes).any():
            return Result("mismatch", f"the buffer that verify makes for {buffer.name} is too small", count)
    lanes = {access.region: size for access in trace.accesses if (size := _vector_bytes(access))}

    def differing(region: Region, ours: Keys, theirs: Keys) -> str:
        ours, theirs = (_by_vector(keys, lanes[region]) if region in lanes else keys for keys in (ours, theirs))
        return "" if np.array_equal(ours, theirs) else f"{region.name}: {_first_difference(ours, theirs)}"

    faults = [differing(region, traced[region], real[region.name]) for region in arrays]
    for region in (region for region in trace.regions if region.storage == "local" and region not in hidden):
        # Oclgrind's local buffers have no names, so each array must find one with its accesses.
        if len(traced[region]) and all(differing(region, traced[region], local[own]) for own in local):
            faults.append(f"no local buffer has the accesses of {region.name}")
    if any(faults):
        return Result("mismatch", "the trace; " + next(filter(None, faults)), count)
    try:
        described = _described(analysis)
    except AristotleError as error:
        return Result("trace", str(error), count)
    wrong = {own: fault for own in arrays if (fault := differing(own, described[own], real[own.name]))}
    if not wrong:
        return Result("description", "", count)
    if analysis.unstaged.sources:
        return Result("trace", "the description takes out the kernel's own staging", count)
    if all(not differing(own, _merged(described[own]), _merged(real[own.name])) for own in wrong):
        return Result("trace", "the description merges reads and writes of one element", count)
    return Result("mismatch", "the description; " + next(iter(wrong.values())), count)


def _unknown_names(analysis: Analysis, access: MemoryAccess, sizes: dict[str, int]) -> frozenset[str]:
    loops = access.context.loops
    leaves = [e for e in analysis.trace.events if isinstance(e, LoopExit) and e.context.loops[e.depth] in loops]
    parts = [access.offset]
    for event in (access, *leaves):
        parts += [*event.context.guard, *(part for o in event.context.loops for part in (o.start, o.step, o.test))]
    known = {*sizes, *GLOBAL_IDS, *LOCAL_IDS, *GROUP_IDS, *(loop.name for loop in analysis.trace.loops)}
    return frozenset().union(*(part.names for part in parts)) - known


def _real(job: VerifyJob, sizes: dict[str, int], plugin: Path) -> tuple[Seen, Seen]:
    """By argument name, and local memory by number."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "addresses")
        report = grind(job, "--plugins", str(plugin), environment={"ADDRESSES_FILE": str(path)})
        rows = np.fromfile(path, np.int64).reshape(-1, 8)
    kind, space, buffer, offset, size, x, y, z = rows.T
    if (offset >= 2**_BYTE_BITS).any():
        raise AristotleError("it reaches below an array at this launch")
    if "Invalid" in report and "local memory" in report:
        raise AristotleError("it reaches outside a local array at this launch")
    names = [argument.pointers[0][1] for argument in job.original.arguments if argument.pointers]
    numbers = buffer[(kind == ALLOCATE) & (space == GLOBAL)].tolist()
    names_by_number = dict(zip(numbers[len(numbers) - len(names) :], names, strict=True))
    items, outer, local = (z * sizes["grid_y"] + y) * sizes["grid_x"] + x, Seen(), Seen()
    for own_space, number, own_size in np.unique(rows[kind != ALLOCATE][:, [1, 2, 4]], axis=0).tolist():
        at = (kind != ALLOCATE) & (space == own_space) & (buffer == number) & (size == own_size)
        seen, array = (local, number) if own_space == LOCAL else (outer, names_by_number.get(number))
        seen.add(array, kind[at], items[at], offset[at], own_size)
    return outer, local


def _ids(grid: Sequence[int], group: Sequence[int], sizes: dict[str, int]) -> Names:
    items = np.arange(np.prod(grid))
    values = {size: np.int64(value) for size, value in sizes.items()}
    for axis, ids in enumerate(np.unravel_index(items, grid, order="F")):
        values |= {GLOBAL_IDS[axis]: ids, LOCAL_IDS[axis]: ids % group[axis], GROUP_IDS[axis]: ids // group[axis]}
    return values


def _traced(analysis: Analysis, sizes: dict[str, int], hidden: set[Region]) -> Seen:
    """All work-items in step, one iteration at a time."""
    seen, left = Seen(), {}
    accesses = [access for access in analysis.trace.accesses if access.region not in hidden]
    loops = {loop for access in accesses for loop in access.context.loops}
    events = [
        event
        for event in analysis.trace.events
        if (isinstance(event, MemoryAccess) and event.region not in hidden)
        or (isinstance(event, LoopExit) and event.context.loops[event.depth] in loops)
    ]

    def present(active: Any) -> Any:
        return active & ~np.any([np.zeros_like(active), *left.values()], axis=0)

    def run(events: list[Event], depth: int, active: Any, values: Names) -> None:
        def inner(event: Event) -> SourceLoop | None:
            return event.context.loops[depth] if len(event.context.loops) > depth else None

        for loop, own in ((loop, list(own)) for loop, own in groupby(events, key=inner)):
            if loop is None:
                for event in own:
                    happen(event, present(active), values)
                continue
            going, start, step = active, evaluate(loop.start, values), evaluate(loop.step, values)
            for turn in range(_MOST_TURNS):
                inside = {**values, loop.name: start + turn * step}
                going = present(going) & (evaluate(loop.test, inside) != 0)
                if not going.any():
                    break
                run(own, depth + 1, going, inside)
            left.pop(depth, None)

    def happen(event: Event, active: Any, values: Names) -> None:
        for test in event.context.guard:
            active = active & (evaluate(test, values) != 0)
        if isinstance(event, LoopExit):
            left[event.depth] = left.get(event.depth, False) | active
        elif isinstance(event, MemoryAccess):
            starts = np.broadcast_to(evaluate(event.offset, values), active.shape)[active] * event.unit
            for mode in {"read": [READ], "write": [WRITE], "atomic": [READ, WRITE]}[event.mode]:
                seen.add(event.region, mode, np.flatnonzero(active), starts, event.type.bytes)

    values = _ids([sizes[f"grid_{axis}"] for axis in "xyz"], analysis.facts.group, sizes)
    with np.errstate(all="ignore"):
        run(events, 0, np.ones(len(values["x"]), dtype=bool), values)
    return seen


def _described(analysis: Analysis) -> Seen:
    kernel, seen = analysis.reading.kernel, Seen()
    if kernel is None:
        return seen
    values = _ids(kernel.launch_grid, kernel.group, kernel.sizes)
    # A flat launch that is read as rows keeps its work-items' numbers.
    is_unfolded = kernel.group != analysis.facts.group or kernel.groups != analysis.facts.groups
    width, height, _ = kernel.grid if is_unfolded else kernel.launch_grid
    items = (values["z"] * height + values["y"]) * width + values["x"]
    with np.errstate(all="ignore"):
        for access, accesses in analysis.reading.accesses.items():
            for inside, active in _iterations(kernel, access.loops, values, np.ones(len(items), dtype=bool)):
                for test in filter(None, (kernel.active, access.guard)):
                    active = active & (evaluate(test, inside) != 0)
                size = access.array.element.bytes
                starts = np.broadcast_to(evaluate(access.index, inside), active.shape)[active] * size
                for mode in {"read": [READ], "write": [WRITE], "update": [READ, WRITE]}[access.mode]:
                    seen.add(accesses[0].region, mode, items[active], starts, size)
    return seen


def _iterations(kernel: Kernel, loops: Sequence[Loop], values: Names, active: Any) -> Iterator[tuple[Names, Any]]:
    if not loops:
        yield values, active
        return
    at, stop, step = (evaluate(part, values) for part in loops[0][1:])
    while (active := active & (at < stop)).any():
        yield from _iterations(kernel, loops[1:], {**values, loops[0].name: at}, active)
        at = at + step


def _vector_bytes(access: MemoryAccess) -> int:
    """Of the vector that this is a lane of, if it is."""
    node = access.node.children[0] if access.node.kind in ("assign", "unary") and access.node.children else access.node
    whole = node.children[0].type if node.kind in ("lanes", "index") else None
    return whole.bytes if whole and whole.kind == "vector" else 0


def _by_vector(keys: Keys, size: int) -> Keys:
    """For one lane, clang loads the whole vector, and stores it back if the lane is written."""
    whole = keys // (2 * size) * (2 * size) + keys % 2
    return _merged(np.unique(whole))


def _merged(keys: Keys) -> Keys:
    """Without the reads of what the same work-item writes."""
    return keys[(keys % 2 == WRITE) | ~np.isin(keys + 1, keys)]


def _first_difference(ours: Keys, theirs: Keys) -> str:
    extra, missing = np.setdiff1d(ours, theirs), np.setdiff1d(theirs, ours)
    place, mode = divmod(int((missing if len(missing) else extra)[0]), 2)
    item, byte = divmod(place, 2**_BYTE_BITS)
    example = f"{'write' if mode else 'read'} of byte {byte} by work-item {item}"
    return f"{len(missing)} missing and {len(extra)} extra, such as a {example}"
