"""Binds the kernel of `--against` to the original's buffers and scalar arguments."""

from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from aristotle.device.verify.job import Argument, BufferArgument, Program, VerifyJob
from aristotle.device.verify.preparing import Preparer
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.values import scalars
from aristotle.ir.tree import Type, Variable


def against(
    job: VerifyJob, original: Analysis, other: Analysis, inputs: dict[str, NDArray[Any]], values: dict[str, float]
) -> tuple[VerifyJob, Program]:
    """The job, with room for what either kernel reaches, and the other kernel as its variant.

    That has the original's launch unless its settings or its source give one.
    """
    if other.unit.language != original.unit.language:
        first, second = original.words.language, other.words.language
        raise AristotleError(f"the original is {first} and the --against kernel is {second}; give both in one language")
    partners = _partners(original, other)
    numbers = Preparer(original, inputs, values, invents=True)
    numbers.program()
    shared = {
        name + label.removeprefix(partner): value
        for name, partner in partners.items()
        for label, value in numbers.values.chosen.items()
        if label == partner or label.startswith((f"{partner}.", f"{partner}["))
    }
    group = other.launch.group or other.entry.required_group or job.original.group
    sizes = {label: value for label, value in shared.items() if isinstance(value, int)}
    other = other.at(Launch(other.launch.grid or job.original.grid, group, sizes))
    preparer = Preparer(other, {}, {**values, **shared}, invents=True)
    program = preparer.program()
    passed = {argument.name: argument for argument in job.original.arguments}
    arguments = tuple(_shared(argument, passed.get(partners.get(argument.name, ""))) for argument in program.arguments)
    buffers = {buffer.name: buffer for buffer in job.buffers}
    for name in (name for name in program.symbols if name not in buffers):
        raise AristotleError(f"the --against kernel uses the variable {name}, and the original does not; initialise it")
    for region in preparer.arrays:
        name = partners.get(region.name, region.name)
        if name in buffers:
            buffers[name] = buffers[name]._replace(is_const=buffers[name].is_const and preparer.is_const(region))
            # Where its reach cannot be told, the guard zones are all the room that it gets.
            with suppress(AristotleError):
                buffers[name] = _with_room(buffers[name], preparer.buffer(region))
    extra = ", ".join(f"{name}={value:g}" for name, value in preparer.values.chosen.items() if name not in shared)
    assumed = (*job.assumed, f"{extra} in the other kernel") if extra else job.assumed
    return job._replace(buffers=tuple(buffers.values()), assumed=assumed), program._replace(arguments=arguments)


def _partners(original: Analysis, other: Analysis) -> dict[str, str]:
    """The original's parameter for each of the other's: by name, or by position where the arrays' names differ."""
    ours, theirs = ([p for p in kernel.entry.function.parameters if not _is_local(p)] for kernel in (original, other))
    named = {parameter.name: parameter for parameter in ours}
    pairs: list[tuple[Variable, Variable]]
    if all(parameter.name in named for parameter in theirs if parameter.type.kind == "pointer"):
        pairs = [(parameter, named[parameter.name]) for parameter in theirs if parameter.name in named]
    elif len(ours) == len(theirs):
        pairs = list(zip(theirs, ours, strict=True))
    else:
        raise AristotleError("the two kernels must take the same arguments in order, or arrays of the same names")
    if len(ours) == len(theirs) and {parameter.name for parameter in theirs} != named.keys() and len(pairs) < len(ours):
        taken = {partner.name for _, partner in pairs}
        pairs += [(a, b) for a, b in zip(theirs, ours, strict=True) if a.name not in named and b.name not in taken]
    for parameter, partner in pairs:
        if _kinds(parameter.type) != _kinds(partner.type):
            raise AristotleError(
                f"the --against kernel's parameter {parameter.name} is {parameter.type.name}, but the original's"
                f" {partner.name} is {partner.type.name}; give them the same type"
            )
    return {parameter.name: partner.name for parameter, partner in pairs}


def _kinds(type_: Type) -> list[tuple[int, bool, bool]]:
    """Pointers all match, since a tuned kernel often reads the same array as vectors."""
    return [(at, part.kind == "pointer", part.kind == "float") for at, _, part in scalars(type_)]


def _is_local(parameter: Variable) -> bool:
    return parameter.type.kind == "pointer" and bool(parameter.type.inner and parameter.type.inner.storage == "local")


def _shared(argument: Argument, partner: Argument | None) -> Argument:
    return argument._replace(pointers=partner.pointers) if partner and argument.pointers else argument


def _with_room(buffer: BufferArgument, other: BufferArgument) -> BufferArgument:
    if buffer.given is not None or buffer.is_symbol:
        return buffer
    return buffer._replace(room=(other.bytes_before, other.bytes))
