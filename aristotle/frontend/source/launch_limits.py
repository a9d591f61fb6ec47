"""Launches that cannot be what their user meant."""

from math import prod

from aristotle.errors import InputError
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.source.facts import LaunchFacts, given_values, option_name
from aristotle.frontend.source.grids import MOST_BLOCKS, bounds_checks
from aristotle.ir.description import as_shape, shape_text
from aristotle.ir.trace import Trace

MOST_BLOCK_THREADS = 1024
_DEEPEST_BLOCK = 64
_LEAST_COVERED = 1 / 4


def check_launch(trace: Trace, launch: Launch, facts: LaunchFacts, prefix: str) -> None:
    """Only what the user gave is refused. `prefix` starts the name of the field."""
    words, entry, shape = trace.words, trace.entry, shape_text(facts.group)
    if launch.group and trace.language == "cuda" and facts.group[2] > _DEEPEST_BLOCK:
        raise InputError(f"{prefix}group", f"{shape} cannot be launched: a block is at most {_DEEPEST_BLOCK} deep in z")
    if launch.group and entry.most_group_items and prod(facts.group) > entry.most_group_items:
        problem = f"{shape} cannot be launched: the __launch_bounds__ of {trace.name} allow {entry.most_group_items}"
        raise InputError(f"{prefix}group", problem)
    is_sized = (launch.grid or launch.blocks) and facts.is_group_known
    if is_sized and trace.language == "cuda" and max(facts.groups[1:]) > MOST_BLOCKS:
        problem = f"{shape_text(facts.groups)} blocks cannot be launched: y and z take at most {MOST_BLOCKS:,}"
        raise InputError(f"{prefix}{'grid' if launch.grid else 'blocks'}", problem)
    if not launch.grid:
        return
    given = given_values(trace, launch.args)
    limits = bounds_checks(trace, facts, facts.values.keys() - facts.guessed.keys())
    grid, tested = (
        as_shape(launch.grid),
        {name for access in trace.accesses for test in access.context.guard for name in test.names},
    )
    needed = [max(grid[axis], min((each.get(axis, 0) for each in limits), default=0)) for axis in range(3)]
    if prod(grid) <= _LEAST_COVERED * prod(needed) and (sizes := [size for size in given if size in tested]):
        listed = ", ".join(f"{option_name(trace, size)}={given[size]}" for size in sizes)
        raise InputError(
            f"{prefix}grid",
            f"counts {words.item}s, and {shape_text(grid)} covers only {prod(grid) / prod(needed):.2g} of the"
            f" {shape_text(tuple(needed))} that {trace.name} takes at {listed}. To count {words.group}s, give"
            f" {prefix}blocks {shape_text(grid)}; for so few {words.item}s, {prefix}blocks {shape_text(facts.groups)}",
        )
