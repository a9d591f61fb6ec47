"""When two kernels are the same, and when they are of one family."""

from hashlib import blake2b

from aristotle.ir.evaluate import evaluate
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, Expr
from aristotle.ir.kernel import Access, Kernel
from aristotle.ir.linear import terms

_ROLES = dict(zip(GLOBAL_IDS + LOCAL_IDS + GROUP_IDS, GLOBAL_IDS * 3, strict=True))


def _array_texts(kernel: Kernel) -> dict[str, str]:
    """Each array's accesses, spelled out without its name."""
    return {
        array.name: f"{array.element.name} {array.space} {'unsigned ' * (array.name in kernel.unsigned)}"
        + "; ".join(map(_access_text, accesses))
        for array, accesses in kernel.arrays.items()
    }


def _access_text(access: Access) -> str:
    loops = " ".join(f"{loop.name}={loop.start.text}:{loop.stop.text}:{loop.step.text}" for loop in access.loops)
    return f"{access.mode} {access.index.text} for {loops} if {access.guard}"


def kernel_key(kernel: Kernel) -> str:
    """Equal for kernels that differ only in the names and the order of their arrays."""
    facts = (kernel.grid, kernel.group, kernel.args, sorted(kernel.runtime_args), kernel.guard, *kernel.ops)
    own = kernel.own_local[:-1] if kernel.own_local.arrays else ()
    # Left out where they are empty, so that the keys which are stored stay the same.
    hints = sorted(kernel.unrolled), sorted(kernel.operands), kernel.scratch.bytes, sorted(kernel.scratch.requests)
    scattered = kernel.scratch[-2:] if any(kernel.scratch[-2:]) else ()
    text = repr(
        (
            *facts,
            *own,
            *scattered,
            *(hints if any(hints) else ()),
            kernel.may_alias,
            sorted(_array_texts(kernel).values()),
        )
    )
    return blake2b(text.encode(), digest_size=10).hexdigest()


def matching_arrays(kernel: Kernel, twin: Kernel) -> dict[str, str]:
    """What each array is called in another kernel of the same key."""
    ours, theirs = (sorted(texts, key=texts.__getitem__) for texts in map(_array_texts, (kernel, twin)))
    return dict(zip(ours, theirs, strict=True))


def structures(kernel: Kernel) -> dict[str, str]:
    """Each array's access structure, such as `read[y+k][x+k]`: which ids and loops move along each axis.

    Sizes, radii, strides, types, guards and border handling are left out.
    """
    found = {}
    for array, accesses in kernel.arrays.items():
        offsets: dict[Expr, set[int]] = {}
        forms = [terms(access.index, kernel.size_names) for access in accesses]
        for scale in {term.scale for form in forms for term in form}:
            offsets[scale] = {sum(t.factor for t in form if t.scale == scale and t.atom == ONE) for form in forms}
        spelled = set()
        for access, form in zip(accesses, forms, strict=True):
            axes: dict[Expr, set[str]] = {scale: {"c"} for scale, seen in offsets.items() if len(seen) > 1}
            for term in form:
                if term.atom != ONE:
                    axes.setdefault(term.scale, set()).update(_roles(term.atom, kernel))
            order = sorted(axes, key=lambda scale: (-abs(evaluate(scale, kernel.sizes)), -len(scale.text), scale.text))
            spelled.add(access.mode + "".join(f"[{'+'.join(sorted(axes[s], reverse=True))}]" for s in order))
        found[array.name] = "&".join(sorted(spelled))
    return found


def _roles(atom: Expr, kernel: Kernel) -> set[str]:
    if atom.op == "random":
        return {"?"}
    if atom.operands:
        return set().union(*(_roles(operand, kernel) for operand in atom.operands))
    return {_ROLES.get(variable, "k") for variable in atom.names - kernel.size_names}


def family(kernel: Kernel) -> str:
    return " ".join(sorted(set(structures(kernel).values())))
