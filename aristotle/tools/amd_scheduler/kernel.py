"""Scheduling one kernel: search, check, recompile, and keep the better of that and LLVM's own."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.errors import AristotleError, InputError
from aristotle.tools.amd_scheduler.checking import faults
from aristotle.tools.amd_scheduler.compiled import Compiled, measured, with_arguments_of
from aristotle.tools.amd_scheduler.graph import Pressure, counts, fits, highest, pressure
from aristotle.tools.amd_scheduler.mir import UnknownCodeError, read_function
from aristotle.tools.amd_scheduler.passes import Passes
from aristotle.tools.amd_scheduler.regions import SchedulingRegion, regions
from aristotle.tools.amd_scheduler.reordering import reordered
from aristotle.tools.amd_scheduler.second_pass import ShortestOrder
from aristotle.tools.amd_scheduler.targets import OccupancyTarget, ceiling_cause, targets, usage
from aristotle.tools.occupancy.amd_compiler import llc
from aristotle.tools.occupancy.amd_tools import CompileError

# LLVM's other schedulers, by the name that `-misched` takes.
RIVALS = ("gcn-max-ilp", "gcn-iterative-minreg", "gcn-iterative-max-occupancy-experimental")
# `-stop-after` and `-start-after=machine-scheduler` both count the next three passes as part of the scheduler, so
# memory clauses would be formed for LLVM's order and never for ours.
AFTER_SCHEDULER = "-stop-before=si-wqm"
_RESUME = ("-x", "mir", "-start-before=machine-scheduler", "-enable-misched=false")
_ROUNDS_FOR_A_TARGET = 3
_MOST_ROUNDS = 8  # after which only LLVM's own occupancy is still sought


class Options(NamedTuple):
    seconds: float = 1.0  # of processor time, for all the searches
    launch_local_bytes: int = 0
    most_waves: int | None = None
    rivals: tuple[str, ...] = RIVALS


class ScheduleAttempt(NamedTuple):
    limit: Pressure
    peak: Pressure
    orders: list[ShortestOrder]  # for each region
    compiled: Compiled


class Search(NamedTuple):
    regions: list[SchedulingRegion]
    ceiling_waves: int  # the most that are worth seeking
    ceiling: str  # what sets that
    reachable_waves: int  # the most that the first pass found orders for
    is_reach_proved: bool  # no orders allow more
    attempts: list[ScheduleAttempt]
    best: ScheduleAttempt
    is_better: bool  # than LLVM's


class ScheduleResult(NamedTuple):
    default: Compiled
    rivals: dict[str, Compiled | None]  # None where LLVM fails
    search: Search | None
    refusal: str | None  # why there is no search

    @property
    def kept(self) -> Compiled:
        return self.search.best.compiled if self.search and self.search.is_better else self.default


class WrongOrderError(AristotleError):
    """A fault of Aristotle's own."""


def schedule(ir: str, arch: Architecture, options: Options) -> ScheduleResult:
    """`ir` holds one kernel."""

    def compiled(*flags: str) -> Compiled:
        return measured(llc(ir, arch.name, *flags), arch, options.launch_local_bytes)

    def rival(name: str) -> Compiled | None:
        with suppress(CompileError):
            return compiled(f"-misched={name}")
        return None

    with ThreadPoolExecutor(2) as pool:
        machine_ir = pool.submit(llc, ir, arch.name, AFTER_SCHEDULER)
        rivals = pool.map(rival, options.rivals)
        default, search, refusal = compiled(), None, None
        if (local_bytes := usage(default.resources, options.launch_local_bytes).local_bytes) > arch.group_local_bytes:
            raise InputError(
                "--local-bytes", f"{arch.name} allows {arch.group_local_bytes:,} bytes in all, not {local_bytes:,}"
            )
        try:
            search = _Scheduler(machine_ir.result(), default, arch, options).search()
        except (CompileError, UnknownCodeError, WrongOrderError) as error:
            refusal = str(error)
        return ScheduleResult(default, dict(zip(options.rivals, rivals, strict=True)), search, refusal)


def resumed(machine_ir: str, arch: Architecture, *flags: str) -> str:
    """Assembly, by all of LLVM's passes after its scheduler."""
    if arch.wave_items == 32:
        # LLVM prints `$vcc_lo` here, but reads only `$vcc`, which it then narrows again.
        machine_ir = re.sub(r"(implicit(?:-def)? (?:[a-z]+ )*\$vcc)_lo\b", r"\1", machine_ir)
    return llc(machine_ir, arch.name, *_RESUME, *flags)


class _Scheduler:
    def __init__(self, machine_ir: str, default: Compiled, arch: Architecture, options: Options) -> None:
        self.machine_ir, self.default, self.arch, self.options = machine_ir, default, arch, options
        self.function = read_function(machine_ir, default.resources.symbol)
        self.regions = list(regions(self.function, arch))
        self.passes = Passes([region.graph for region in self.regions], options.seconds)
        self.recompiled: dict[str, Compiled] = {}

    def search(self) -> Search:
        given = usage(self.default.resources, self.options.launch_local_bytes)
        current, *higher = targets(self.arch, given, self.options.most_waves)
        met, is_proved = self.passes.first([target.limit for target in higher])
        attempts: list[ScheduleAttempt] = []
        better: list[ScheduleAttempt] = []
        for target in reversed([current, *higher[:met]]):
            if any(attempt.compiled.groups > target.groups for attempt in better):
                break
            if target is current or (len(attempts) < _MOST_ROUNDS and not _is_hopeless(target, attempts)):
                fresh = list(self._rounds(target))
                attempts += fresh
                better += [attempt for attempt in fresh if self._is_better(attempt.compiled)]
        best = max(better or attempts[-1:], key=lambda attempt: (attempt.compiled.groups, -attempt.compiled.length))
        ceiling, reachable = ([current, *higher][number].waves for number in (-1, met))
        cause = ceiling_cause(self.arch, given, self.options.most_waves)
        return Search(self.regions, ceiling, cause, reachable, is_proved, attempts, best, bool(better))

    def _rounds(self, target: OccupancyTarget) -> Iterator[ScheduleAttempt]:
        """The allocator can need more registers than are ever live. Each round leaves it what it lacked in the last."""
        limit = target.limit
        for _ in range(_ROUNDS_FOR_A_TARGET):
            found = self.passes.second(limit)
            pairs = [(region, best.order) for region, best in zip(self.regions, found, strict=True)]
            peak = highest(0, *(region.graph.peak(order) for region, order in pairs))
            if target.waves <= self.default.waves and all(order == region.graph.given for region, order in pairs):
                yield ScheduleAttempt(limit, peak, found, self.default)
                return
            compiled = self._recompile(reordered(self.function, pairs, target.waves))
            yield ScheduleAttempt(limit, peak, found, compiled)
            used = compiled.resources
            spilled = max(0, used.spills - self.default.resources.spills)
            excess = used.total_vgprs + spilled - target.vectors, used.sgprs + spilled - target.scalars, 0
            # Fewer registers would only make it longer.
            is_too_long = compiled.length > self.default.break_even_length(target.groups)
            if max(excess) <= 0 or is_too_long or not fits(peak, limit):
                return
            rows = zip(counts(limit), counts(peak), excess, strict=True)
            limit = pressure(*(max(0, live - over) if over > 0 else most for most, live, over in rows))

    def _is_better(self, compiled: Compiled) -> bool:
        """Reading its own machine IR back can change LLVM's result a little, which is no merit of an order."""
        return compiled.is_better_than(self.default) and compiled.is_better_than(self._recompile(self.machine_ir))

    def _recompile(self, machine_ir: str) -> Compiled:
        if machine_ir not in self.recompiled:
            if found := faults(self.machine_ir, machine_ir):
                raise WrongOrderError(f"a schedule failed its check, which is a bug in Aristotle: {found[0]}")
            assembly = with_arguments_of(self.default.assembly, resumed(machine_ir, self.arch))
            compiled = measured(assembly, self.arch, self.options.launch_local_bytes)
            if compiled.interface != self.default.interface:
                raise UnknownCodeError("LLVM's machine IR does not carry all of this kernel's launch interface")
            self.recompiled[machine_ir] = compiled
        return self.recompiled[machine_ir]


def _is_hopeless(target: OccupancyTarget, attempts: list[ScheduleAttempt]) -> bool:
    """Whether the leanest orders have been compiled already, and they too need more registers."""
    is_at_leanest = any(counts(attempt.peak)[0] > counts(attempt.limit)[0] for attempt in attempts)
    return is_at_leanest and all(attempt.compiled.resources.total_vgprs > target.vectors for attempt in attempts)
