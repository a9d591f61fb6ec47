"""The kernels of a source file, each with all that can be worked out about it, when first asked for."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

from aristotle.errors import AristotleError, InputError, quoted, suggestion
from aristotle.frontend.project.files import read_text
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.project.sources import Source
from aristotle.frontend.source.describing import SourceDescription, describe_trace
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.frontend.source.facts import LaunchFacts, option_name
from aristotle.frontend.source.hazard_runs import HazardRun, suited, trials
from aristotle.frontend.source.interpreter import GroupExecution
from aristotle.frontend.source.reading import read_kernel
from aristotle.frontend.source.sharing import Sharing, sharing_of
from aristotle.frontend.source.unstaging import Unstaged, unstage
from aristotle.frontend.source.values import scalars
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir.description import shape_text
from aristotle.ir.expr import Expr
from aristotle.ir.trace import Barrier, LoopExit, Region, Trace
from aristotle.ir.tree import BY_DEFAULT, Input, KernelEntry, TranslationUnit
from aristotle.ir.unknowns import ITEM_SOURCES
from aristotle.ir.vocabulary import as_code, vocabulary


class Analysis:
    """One kernel at one launch. Most members raise UnreadableError if the kernel cannot be read."""

    def __init__(self, source: Source, unit: TranslationUnit, entry: KernelEntry, launch: Launch) -> None:
        self.source = source
        self.unit = unit
        self.entry = entry
        self.launch = launch
        self.name = entry.function.name
        self.words = vocabulary(unit.language)
        for name, length in launch.args.items():
            if length < 1 and name in self.array_names:
                raise InputError(name, f"is an array of {self.name}, so its length must be 1 or more, not {length}")

    def at(self, launch: Launch) -> "Analysis":
        """The same kernel, with these facts put over its own."""
        other = Analysis(self.source, self.unit, self.entry, launch.over(self.launch))
        other.trace = self.trace
        return other

    @cached_property
    def trace(self) -> Trace:
        try:
            return read_kernel(self.unit, self.entry)
        except InputError as error:
            raise UnreadableError(error.problem) from None

    @cached_property
    def in_own_file(self) -> "Analysis | None":
        """The same kernel with the file that defines it as the main one, if it reads the same there."""
        path, given = self.entry.function.span.path, self.source.input
        if not path:
            return self
        with suppress(AristotleError):
            folders = (*given.include_folders, os.path.dirname(given.path))
            alone = given._replace(text=read_text(Path(path)), path=os.path.abspath(path), include_folders=folders)
            unit = _parsed(alone)
            for entry in (entry for entry in unit.kernels if entry.function.name == self.name):
                other = Analysis(replace(self.source, input=alone, name=path), unit, entry, self.launch)
                return other if not entry.function.span.path and other.reading.kernel == self.reading.kernel else None
        return None

    @cached_property
    def is_readable(self) -> bool:
        try:
            return bool(self.trace)
        except UnreadableError:
            return False

    @property
    def size_names(self) -> list[str]:
        return [option_name(self.trace, name) for name, size in self.trace.sizes.items() if size.constant is None]

    @property
    def array_names(self) -> list[str]:
        """Of those whose length the source does not state, and the user can."""
        function = self.entry.function
        declared = (node.variable for node in reached_from(function, self.unit).globals if node.variable)
        names = [variable.name for variable in declared if variable.type.kind == "array" and not variable.type.length]
        for parameter in function.parameters:
            for _, field, type_ in scalars(parameter.type):
                if type_.kind == "pointer" and type_.inner and type_.inner.storage != "local":
                    names.append(f"{parameter.name}.{field}" if field else parameter.name)
        return names

    @cached_property
    def trial(self) -> HazardRun:
        return suited(self.trace, self.launch)

    @property
    def facts(self) -> LaunchFacts:
        return self.trial.facts

    @property
    def execution(self) -> GroupExecution:
        return self.trial.execution

    @cached_property
    def tiles(self) -> dict[Region, Sharing]:
        """The local arrays whose every use is in sight."""
        hidden = {lost.region for lost in self.trace.unanalysable}
        local = (region for region in self.trace.regions if region.storage == "local" and region not in hidden)
        return {region: sharing_of(region, self.execution) for region in local}

    @cached_property
    def trials(self) -> list[HazardRun]:
        """Groups at the edges are always tried if a work-item's own id or data can steer it past a barrier."""
        contexts = [event.context for event in self.trace.events if isinstance(event, Barrier | LoopExit)]
        tests = [test for context in contexts for test in context.guard]
        tests += [part for context in contexts for loop in context.loops for part in (loop.start, loop.test)]
        is_steered = not self.trace.unknowns.sources(tests).isdisjoint(ITEM_SOURCES)
        has_barriers = any(isinstance(event, Barrier) for event in self.trace.events)
        return list(trials(self.trace, self.trial, is_steered and has_barriers))

    def fits(self, sharing: Sharing) -> bool:
        """Whether the interpreted group is evidence about a tile: the launch is known, or the tile suits it."""
        offsets = (step.source_access.offset for step in sharing.steps)
        is_known = self.facts.is_group_known and all(offset.names.isdisjoint(self.facts.guessed) for offset in offsets)
        return is_known or sharing.is_consistent

    def guesses_for(self, sharing: Sharing, facts: LaunchFacts) -> list[str]:
        """The assumed values that decide which elements of a tile are accessed."""
        sizes = self.guessed_sizes((step.source_access.offset for step in sharing.steps), facts)
        return sizes if facts.is_group_known else [self.words.groups_of(shape_text(facts.group)), *sizes]

    def guessed_sizes(self, exprs: Iterable[Expr], facts: LaunchFacts) -> list[str]:
        sizes = self.trace.unknowns.sources(set(exprs))
        return [f"{option_name(self.trace, size)}={facts.values[size]}" for size in facts.guessed if size in sizes]

    def sees_all(self, sharing: Sharing) -> bool:
        """Whether every access to a tile ran in the interpreted group."""
        accesses = (access for access in self.trace.accesses if access.region is sharing.region)
        return all(id(access) in self.execution.reached for access in accesses)

    @cached_property
    def local_bytes(self) -> dict[Region, int]:
        """An array that the host sizes counts as far as a known group reaches into it."""
        used = {access.region for access in self.trace.accesses} | {lost.region for lost in self.trace.unanalysable}
        sizes = {region: region.bytes for region in self.trace.regions if region.storage == "local" and region in used}
        for region, sharing in self.tiles.items():
            is_host_sized = region.bytes is None
            if is_host_sized and sharing.used and self.facts.is_group_known and sharing.is_whole and self.fits(sharing):
                sizes[region] = sharing.size * sharing.cell_bytes
        return {region: size for region, size in sizes.items() if size}

    @cached_property
    def unstaged(self) -> Unstaged:
        return unstage(self.trace, self.facts, self.execution) if self.tiles else Unstaged(self.trace, {})

    @cached_property
    def reading(self) -> SourceDescription:
        return describe_trace(self.unstaged.trace, self.facts)

    @property
    def is_unfolded(self) -> bool:
        """Whether a flat launch is modelled as one with more dimensions."""
        grid = (self.reading.kernel or self.facts).grid
        return any(modelled > 1 and given == 1 for modelled, given in zip(grid, self.facts.grid, strict=True))

    @property
    def already_staged(self) -> frozenset[str]:
        """The description's names for the arrays that the source copies into tiles."""
        sources = self.unstaged.sources.values()
        return frozenset(name for name, region in self.reading.regions.items() if region in sources)

    @property
    def assumed(self) -> tuple[str, ...]:
        if staged := as_code(dict.fromkeys(region.name for region in self.unstaged.sources.values())):
            baseline = f"the baseline is the kernel without its own staging of {staged}"
            return (*self.facts.assumed, baseline, *self.reading.assumed)
        return (*self.facts.assumed, *self.reading.assumed)

    def locate(self, error: UnreadableError) -> str:
        return f"{error.span.where}: {self.explain(error)}" if error.span else self.explain(error)

    def explain(self, error: UnreadableError) -> str:
        """With the likely fix, where a compiler's error is the cause."""
        if not error.is_parse_error:
            return str(error)
        if missing := next((problem.message for problem in self.unit.problems if "not found" in problem.message), None):
            return f"{error}; {missing}, so give its folder with -I"
        if any(word in str(error) for word in ("undeclared", "unknown type")):
            return f"{error}; if the build defines it, pass it with -D"
        if any(fact.endswith(BY_DEFAULT) for fact in self.entry.assumed):
            return f"{error}; the template's arguments are a guess, so give them with --kernel 'NAME<...>'"
        return str(error)


@lru_cache(maxsize=2)
def _parsed(given: Input) -> TranslationUnit:
    """Once for all the kernels of an included file."""
    return parse(given)


def analyses(source: Source, unit: TranslationUnit | None = None) -> list[Analysis]:
    """Of every kernel in a file, or of the one that its settings name."""
    unit = unit or parse(source.input)
    found, previous_end = [], 0
    data = source.input.text.encode()
    for entry in unit.kernels:
        span, lines = entry.function.span, (0, 0, 0)
        if not span.path:
            last = span.line + len(data[span.start : span.end].splitlines()) - 1
            lines, previous_end = (span.line, previous_end, last), last
        if _is_named(entry, source.settings.kernel):
            found.append(Analysis(source, unit, entry, source.launch_for(entry.function.name, *lines)))
    return found


def _is_named(entry: KernelEntry, wanted: str | None) -> bool:
    if wanted is None:
        return True
    name, wanted = (text.partition("<")[0].replace(" ", "") for text in (entry.function.name, wanted))
    return name == wanted or name.endswith(f"::{wanted}")


def chosen_kernels(source: Source) -> list[Analysis]:
    """At least one, or else an error that says why there is none."""
    unit = parse(source.input)
    found = analyses(source, unit)
    if found:
        return found
    if unit.kernels:
        names = [entry.function.name for entry in unit.kernels]
        wanted = source.settings.kernel or ""
        field = "--kernel" if source.input.path else "kernel"
        raise InputError(field, f"{source.name} has no kernel {quoted(wanted)}; {suggestion(wanted, names)}")
    cause = "if it is in another language, give --language"
    if unit.problems:
        cause = f"{unit.problems[0].span.where}: {unit.problems[0].message}"
    raise InputError(source.name, f"has no kernel when read as {vocabulary(unit.language).language}; {cause}")
