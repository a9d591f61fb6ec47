"""The arithmetic of a microbenchmark, as OpenCL text. `reference.py` does the same in NumPy."""

from aristotle.codegen.generate.writer import Writer
from aristotle.ir.element import Element
from aristotle.ir.kernel import Ops

# Near 1 and near 0, so that a long chain neither overflows nor forgets its input.
DECAY = 0.99951171875
DRIFT = 0.015625
_LONGEST_UNROLLED_CHAIN = 32


def loaded(text: str, element: Element, scalar: str, out: Writer, number: int) -> str:
    """An element as one value of the type that the kernel computes in."""
    cast = "" if element.scalar == scalar else f"({scalar})"
    if element.lanes == 1:
        return cast + text
    vector = out.identifier(f"#vector{number}")
    out.line(f"const {element.name} {vector} = {text};")
    return "(" + " + ".join(f"{cast}{vector}.s{lane:x}" for lane in range(element.lanes)) + ")"


def stored(value: str, element: Element, scalar: str) -> str:
    if element.scalar != scalar:
        # A float that a narrow integer cannot hold has no defined conversion; an int's is the low bits.
        through = "" if element.is_float or scalar == "uint" else "convert_int_sat"
        value = f"({element.scalar}){through}({value})"
    return f"({element.name})({value})" if element.lanes > 1 else value


def chain(value: str, ops: Ops, scalar: str, out: Writer) -> None:
    """`ops` dependent operations on the variable `value`, of a kind that no compiler can shorten."""
    suffix = "f" if scalar == "float" else ""
    plain = f"{value} = {value}*{DECAY}{suffix} + {DRIFT}{suffix};"
    if scalar == "uint" and ops.plain:
        start = out.identifier(f"{value}#start")
        out.line(f"const uint {start} = {value};")
        plain = f"{value} = {value}*{value} + {start};"
    counter = out.identifier("#op")
    for count, statement in zip(ops, (plain, f"{value} += rsqrt({value} + 1.0{suffix});"), strict=True):
        if count > 1:
            out.line("#pragma unroll" + ("" if count <= _LONGEST_UNROLLED_CHAIN else " 16"))
            out.line(f"for (int {counter} = 0; {counter} < {count}; {counter}++) {statement}")
        elif count:
            out.line(statement)
