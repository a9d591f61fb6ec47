"""The kernels of a source file, each with all that can be worked out about it, when first asked for."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from math import prod
from pathlib import Path

from aristotle.errors import AristotleError, InputError, quoted, suggestion
from aristotle.frontend.host.completing import completed, launch_of
from aristotle.frontend.project.files import read_text
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.project.sources import Source
from aristotle.frontend.source.builtins import SUB_GROUP_IDS
from aristotle.frontend.source.describing import SourceDescription, describe_trace
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.frontend.source.facts import LaunchFacts, option_name
from aristotle.frontend.source.grouping import fixed_axes
from aristotle.frontend.source.launch_limits import check_launch
from aristotle.frontend.source.reading import read_kernel
from aristotle.frontend.source.sharing import Sharing, sharing_of
from aristotle.frontend.source.suiting import GroupRun, suited
from aristotle.frontend.source.timeline import GroupExecution
from aristotle.frontend.source.unstaging import Unstaged, unstage
from aristotle.frontend.source.values import scalars
from aristotle.frontend.source.versions import interior_version
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.reaching import reached_from
from aristotle.ir.banks import WARP
from aristotle.ir.description import as_shape
from aristotle.ir.kernel import Kernel
from aristotle.ir.trace import Region, Trace
from aristotle.ir.tree import BY_DEFAULT, Input, KernelEntry, TranslationUnit, walk
from aristotle.ir.vocabulary import as_code, vocabulary

_UNDECLARED = ("undeclared", "unknown type", "no template named", "no type named", "incomplete type", "expected")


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

    def check_launch(self) -> None:
        """Raises InputError for one that no device makes, or that leaves out most of the work."""
        if self.is_readable:
            check_launch(self.trace, self.launch, self.facts, "--" if self.source.input.path else "")

    def takes(self, group: tuple[int, ...]) -> bool:
        """Whether the kernel does the same work in such groups as in its own."""
        axes = range(3) if self.entry.required_group else fixed_axes(self.trace)
        is_allowed = prod(group) <= (self.entry.most_group_items or prod(group))
        return is_allowed and all(as_shape(group)[axis] == self.facts.group[axis] for axis in axes)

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

    @cached_property
    def uses_sub_groups(self) -> bool:
        function = self.entry.function
        bodies = (each.body for each in (function, *reached_from(function, self.unit).functions))
        return self.unit.language == "opencl" and any(
            part.text in SUB_GROUP_IDS for body in bodies for part in walk(body)
        )

    @property
    def size_names(self) -> list[str]:
        return [option_name(self.trace, name) for name, size in self.trace.sizes.items() if size.constant is None]

    @property
    def array_names(self) -> list[str]:
        """Of those whose length the source does not state, and the user can."""
        function = self.entry.function
        declared = (node.variable for node in reached_from(function, self.unit).globals if node.variable)
        names = [variable.name for variable in declared if variable.type.kind == "array" and not variable.type.length]
        local = (part.variable for part in walk(function.body) if part.kind == "declare" and part.variable)
        names += [
            each.name
            for each in local
            if each.storage == "local" and each.type.kind == "array" and not each.type.length
        ]
        for parameter in function.parameters:
            for _, field, type_ in scalars(parameter.type):
                if type_.kind == "pointer":
                    names.append(f"{parameter.name}.{field}" if field else parameter.name)
        return names

    @cached_property
    def trial(self) -> GroupRun:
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

    def fits(self, sharing: Sharing) -> bool:
        """Whether the interpreted group is evidence about a tile: the launch is known, or the tile suits it."""
        offsets = (step.source_access.offset for step in sharing.steps)
        is_known = self.facts.is_group_known and all(offset.names.isdisjoint(self.facts.guessed) for offset in offsets)
        return is_known or sharing.is_consistent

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
            if is_host_sized and self.facts.dynamic_bytes:
                sizes[region] = self.facts.dynamic_bytes
            elif (
                is_host_sized and sharing.used and self.facts.is_group_known and sharing.is_whole and self.fits(sharing)
            ):
                sizes[region] = sharing.size * sharing.cell_bytes
        return {region: size for region, size in sizes.items() if size}

    @cached_property
    def unstaged(self) -> Unstaged:
        return unstage(self.trace, self.facts, self.execution) if self.tiles else Unstaged(self.trace, {})

    @cached_property
    def reading(self) -> SourceDescription:
        return describe_trace(self.unstaged.trace, self.facts)

    @cached_property
    def own_reading(self) -> SourceDescription:
        """With its tiles, as they are written."""
        return describe_trace(self.trace, self.facts) if self.unstaged.trace is not self.trace else self.reading

    @cached_property
    def interior(self) -> Trace | None:
        return interior_version(self.trace, self.facts)

    @cached_property
    def as_written(self) -> Kernel | None:
        """What most groups run, with its tiles."""
        if self.interior is None:
            return None
        return (self.own_reading if self.interior is self.trace else describe_trace(self.interior, self.facts)).kernel

    def on_regular_data(self) -> tuple[Kernel | None, Kernel | None]:
        """Without its tiles and with them, at the other end of what data allows."""
        plain, given = (
            None if trace is None else describe_trace(trace, self.facts, is_scattered=False).kernel
            for trace in (self.unstaged.trace, self.interior)
        )
        return plain, given

    @property
    def is_unfolded(self) -> bool:
        """Whether a flat launch is modelled as one with more dimensions."""
        grid = (self.reading.kernel or self.facts).grid
        return any(modelled > 1 and given == 1 for modelled, given in zip(grid, self.facts.grid, strict=True))

    @property
    def already_staged(self) -> frozenset[str]:
        """The description's names for the arrays that the source copies into tiles."""
        sources = self.unstaged.arrays
        return frozenset(name for name, region in self.reading.regions.items() if region in sources)

    @property
    def assumed(self) -> tuple[str, ...]:
        own = (*self.facts.assumed, *[f"sub-groups of {WARP}"] * self.uses_sub_groups)
        if staged := as_code(region.name for region in self.unstaged.arrays):
            baseline = f"the baseline is the kernel without its own staging of {staged}"
            return (*own, baseline, *self.reading.assumed)
        return (*own, *self.reading.assumed)

    def locate(self, error: UnreadableError) -> str:
        return f"{error.span.where}: {self.explain(error)}" if error.span else self.explain(error)

    def explain(self, error: UnreadableError) -> str:
        """With the likely fix, where a compiler's error is the cause."""
        if not error.is_parse_error:
            return str(error)
        is_undeclared = any(word in str(error) for word in _UNDECLARED)
        missing = next((problem.message for problem in self.unit.problems if problem.is_missing_include), None)
        if is_undeclared and missing:
            return f"{error}; {missing}, so give its folder with -I"
        if any(word in str(error) for word in _UNDECLARED[:2]):
            return f"{error}; if the build defines it, pass it with -D"
        if any(fact.endswith(BY_DEFAULT) for fact in self.entry.assumed):
            return f"{error}; the template's arguments are a guess, so give them with --kernel 'NAME<...>'"
        return str(error)


@lru_cache(maxsize=2)
def _parsed(given: Input) -> TranslationUnit:
    """Once for all the kernels of an included file."""
    return parse(given)


def parsed(source: Source) -> tuple[Source, TranslationUnit]:
    """With all that its project and its host code add."""
    source = completed(source)
    unit = parse(source.input._replace(guesses_macros=True))
    kernels = (entry._replace(assumed=(*entry.assumed, *source.assumed)) for entry in unit.kernels)
    return source, unit._replace(kernels=tuple(kernels))


def analyses(source: Source, unit: TranslationUnit) -> list[Analysis]:
    """Of every kernel in a file, or of the one that its settings name."""
    found, previous_end = [], 0
    data = source.input.text.encode()
    for entry in unit.kernels:
        span, lines, name = entry.function.span, (0, 0, 0), entry.function.name
        if not span.path:
            last = span.line + len(data[span.start : span.end].splitlines()) - 1
            lines, previous_end = (span.line, previous_end, last), last
        if _is_named(entry, source.settings.kernel):
            host = launch_of(name, source.host_launches.get(name.partition("<")[0].rpartition("::")[2], ()))
            found.append(Analysis(source, unit, entry, replace(source.launch_for(name, *lines), host=host)))
    return found


def _is_named(entry: KernelEntry, wanted: str | None) -> bool:
    if wanted is None:
        return True
    name, wanted = (text.partition("<")[0].replace(" ", "") for text in (entry.function.name, wanted))
    return name == wanted or name.endswith(f"::{wanted}")


def chosen_kernels(source: Source) -> list[Analysis]:
    """At least one, or else an error that says why there is none."""
    programs = list(map(parsed, source.programs()))
    if found := [analysis for program in programs for analysis in analyses(*program)]:
        return found
    source, unit = programs[0]
    if unit.kernels:
        names = [entry.function.name for entry in unit.kernels]
        wanted = source.settings.kernel or ""
        field = "--kernel" if source.input.path else "kernel"
        raise InputError(field, f"{source.name} has no kernel {quoted(wanted)}; {suggestion(wanted, names)}")
    cause = "if it is in another language, give --language"
    if unit.problems:
        cause = f"{unit.problems[0].span.where}: {unit.problems[0].message}"
    raise InputError(source.name, f"has no kernel when read as {vocabulary(unit.language).language}; {cause}")
