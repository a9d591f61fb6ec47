"""Putting a probe where a kernel starts, and one wherever it ends. A clock's file says what the probes do."""

from collections.abc import Iterator
from itertools import islice
from math import prod

from aristotle.codegen.text import Edit, Text
from aristotle.device.verify.job import Argument, Program
from aristotle.errors import AristotleError
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.raw_strings import unwrapped
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.ir.tree import Function, TranslationUnit, walk

RECORDS = "aristotle_records"
RECORD_WORDS = 3
# The preprocessor also finds the returns in macros, and those under an #if that only the device's compiler takes.
_PROBED_RETURN = "\n#define return do { ARISTOTLE_END; return; } while (0)\n"
_PLAIN_RETURN = "\n#undef return\n"
_EMPTY_PROBES = "#define ARISTOTLE_START\n#define ARISTOTLE_END\n"
_MOST_PARENTHESES = 16


def instrumented(program: Program) -> Program:
    """It takes the array RECORDS too, and lacks only the probes' definitions."""
    program = program.with_text(unwrapped(program.source.text.encode()).decode())
    function, _ = _kernel(program)
    body, text = function.body.span, Text(program.source.text)
    if body.path:
        raise AristotleError(f"{program.kernel} is in {body.path}, which is only included here; profile that file")
    if (text.data[body.start : body.start + 1], text.data[body.end - 1 : body.end]) != (b"{", b"}"):
        raise AristotleError(f"a macro generates the body of {program.kernel}; profile the preprocessor's output")
    is_opencl = program.source.language == "opencl"
    program = _with_parameter(program, function) if is_opencl else program
    program = program.with_text(Text(program.source.text).edited(_probes(program)))
    _kernel(with_definitions(program, _EMPTY_PROBES))
    return program if is_opencl else _with_variable(program)


def with_definitions(program: Program, definitions: str) -> Program:
    return program.with_text(f"{definitions}\n#line 1\n{program.source.text}")


def _kernel(program: Program) -> tuple[Function, TranslationUnit]:
    unit = parse(program.source)
    entry = next((entry for entry in unit.kernels if entry.function.name == program.kernel), None)
    problem = entry and first_problem(entry, unit)
    if problem or not entry:
        raise AristotleError(f"cannot instrument the kernel: {problem.message if problem else 'it is not found'}")
    return entry.function, unit


def _probes(program: Program) -> Iterator[Edit]:
    function, unit = _kernel(program)
    body, text = function.body.span, Text(program.source.text)

    def directives(offset: int, lines: str) -> Edit:
        """What follows keeps its line number."""
        return Edit(offset, offset, f"{lines}#line {len((text.data[:offset] + b'.').splitlines())}\n")

    yield directives(body.start + 1, f" ARISTOTLE_START;{_PROBED_RETURN}")
    for node in walk(function.body):
        start = node.span.start
        if node.kind == "return" and node.children and not node.span.path and text.data.startswith(b"return", start):
            # `return last_step();` ends after that call.
            end = text.end_of(node)
            yield from (Edit(start, start + len("return"), "{"), Edit(end, end, " return; }", is_closing=True))
    for inner in {defined.body.span for defined in unit.functions.values()}:
        if not inner.path and body.start < inner.start < body.end:  # a method of a class that the kernel declares
            yield from (directives(inner.start, _PLAIN_RETURN), directives(inner.end, _PROBED_RETURN))
    yield directives(body.end - 1, f"{_PLAIN_RETURN}ARISTOTLE_END;\n")


def _with_variable(program: Program) -> Program:
    """With its signature as it was, a CUDA kernel still fits its declarations and instantiations."""
    declaration = f"__device__ unsigned long long {RECORDS}[{RECORD_WORDS * prod(program.groups)}];"
    return with_definitions(program, declaration)._replace(symbols=(*program.symbols, RECORDS))


def _with_parameter(program: Program, function: Function) -> Program:
    """OpenCL 1.2 has no global variables. The parser tells which of the parentheses before the body ends the list."""
    text, name, renaming = Text(program.source.text), function.name_span, []
    program = program._replace(arguments=(*program.arguments, Argument(RECORDS, pointers=((0, RECORDS),))))
    if text(name.start, name.end) == function.name:
        # A declaration would conflict with the new signature, and other kernels may call this one.
        program = program._replace(kernel=f"aristotle_{function.name}")
        passed = ", ".join(f"aristotle_{number}" for number in range(len(function.parameters)))
        call = f"\n#define {function.name}({passed}) {program.kernel}({passed}, 0)\n"
        end = function.body.span.end
        renaming = [Edit(name.start, name.end, program.kernel), Edit(end, end, call, is_closing=True)]
    closings = (at for at in reversed(range(name.end, function.body.span.start)) if text.data[at] == ord(")"))
    for at in islice(closings, _MOST_PARENTHESES):
        tried = program.with_text(text.edited([*renaming, Edit(at, at, f", __global ulong *restrict {RECORDS}")]))
        try:
            parameters = _kernel(tried)[0].parameters
        except AristotleError:
            continue
        expected = [*(parameter.name for parameter in function.parameters), RECORDS]
        if [parameter.name for parameter in parameters] == expected:
            return tried
    raise AristotleError(f"cannot instrument {function.name}: it has no parameters, or a macro generates its signature")
