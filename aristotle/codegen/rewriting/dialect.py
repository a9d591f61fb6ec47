"""How OpenCL, and CUDA with HIP, spell what a rewrite adds."""

from aristotle.ir.element import Element
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS
from aristotle.ir.kernel import GRID_SIZES, Shape
from aristotle.ir.tree import Language, Type
from aristotle.transform.plan.view import UnstageableError


class OpenCLDialect:
    unsigned, wide = "uint", "long"
    barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
    full_barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
    memory = "local"
    # Without it, PoCL can let work-items with no work run what follows a loop that has barriers.
    after_loop: tuple[str, ...] = (barrier,)
    item = "get_local_id(0) + get_local_size(0)*(get_local_id(1) + get_local_size(1)*get_local_id(2))"
    items = "get_local_size(0)*get_local_size(1)*get_local_size(2)"
    jumps_need_block = False  # C lets a goto pass declarations, and `__local` ones cannot move into a block
    _CALLS = (
        (GLOBAL_IDS, "get_global_id({0})"),
        (LOCAL_IDS, "get_local_id({0})"),
        (GROUP_IDS, "get_group_id({0})"),
        (GRID_SIZES, "get_global_size({0})"),
    )

    def launch_values(self) -> dict[str, str]:
        return {own: call.format(axis, "xyz"[axis]) for names, call in self._CALLS for axis, own in enumerate(names)}

    def type_name(self, element: Element) -> str:
        return element.name

    def integer(self, size_bytes: int, is_signed: bool) -> str:
        return "u" * (not is_signed) + ("long" if size_bytes == 8 else "int")

    def atomic_add(self, size_bytes: int) -> str:
        return "atom_add" if size_bytes == 8 else "atomic_add"

    def tile(self, type_name: str, name: str, cells: int) -> str:
        return f"__local {type_name} {name}[{cells}] __attribute__((aligned(16)));"

    def pointer(self, type_name: str, storage: str) -> str:
        return f"__{storage} {type_name} *"

    def zero(self, type_: Type) -> str:
        return {"vector": f"({type_.name})(0)", "record": f"({type_.name}){{0}}"}.get(type_.kind, "0")

    def composed(self, type_: Type, parts: list[str]) -> str:
        listed = ", ".join(parts)
        return f"(({type_.name})({listed}))" if type_.kind == "vector" else f"(({type_.name}){{{listed}}})"

    def reinterpreted(self, text: str, element: Element, type_: Type) -> str:
        return f"as_{type_.name.replace('unsigned ', 'u').replace('signed ', '')}({text})"

    def attribute(self, group: Shape) -> str:
        return "__attribute__((reqd_work_group_size({}, {}, {})))".format(*group)

    def group_check(self, group: Shape) -> str:
        return ""

    def size_check(self, pointer: str, size_bytes: int) -> str:
        # OpenCL C has no static assertion.
        return (
            f"typedef char {pointer}_was_rewritten_for_{size_bytes}_bytes[sizeof(*{pointer}) == {size_bytes} ? 1 : -1];"
        )


class CudaDialect(OpenCLDialect):
    unsigned, wide = "unsigned", "long long"
    barrier = full_barrier = "__syncthreads();"
    memory = "shared"
    after_loop = ()
    stop = "__trap();"
    item = "threadIdx.x + blockDim.x*(threadIdx.y + blockDim.y*threadIdx.z)"
    items = "blockDim.x*blockDim.y*blockDim.z"
    jumps_need_block = True
    _CALLS = (
        (GLOBAL_IDS, "blockIdx.{1}*blockDim.{1} + threadIdx.{1}"),
        (LOCAL_IDS, "threadIdx.{1}"),
        (GROUP_IDS, "blockIdx.{1}"),
        (GRID_SIZES, "gridDim.{1}*blockDim.{1}"),
    )

    def type_name(self, element: Element) -> str:
        if element.lanes > 4:
            raise UnstageableError(f"CUDA has no {element.name} to hold in a tile")
        scalar = element.scalar.replace("long", "longlong")
        if element.lanes > 1:
            return f"{scalar}{element.lanes}"
        spelled = "signed char" if scalar == "char" else scalar.replace("longlong", "long long")
        return f"unsigned {spelled[1:]}" if spelled[0] == "u" else spelled

    def integer(self, size_bytes: int, is_signed: bool) -> str:
        return "unsigned " * (not is_signed) + ("long long" if size_bytes == 8 else "int")

    def atomic_add(self, size_bytes: int) -> str:
        return "atomicAdd"

    def tile(self, type_name: str, name: str, cells: int) -> str:
        return f"__shared__ __align__(16) {type_name} {name}[{cells}];"

    def pointer(self, type_name: str, storage: str) -> str:
        return f"{type_name} *"

    def zero(self, type_: Type) -> str:
        if type_.kind == "int" and type_.bytes < 4:
            return f"({type_.name})0"  # so that `auto` is not widened
        return f"{type_.name}()" if type_.kind in ("vector", "record") else "0"

    def composed(self, type_: Type, parts: list[str]) -> str:
        listed = ", ".join(parts)
        return f"make_{type_.name}({listed})" if type_.kind == "vector" else f"({type_.name}{{{listed}}})"

    def reinterpreted(self, text: str, element: Element, type_: Type) -> str:
        return f"(*({type_.name} *)&{text})"

    def attribute(self, group: Shape) -> str:
        return ""

    def group_check(self, group: Shape) -> str:
        wrong = " || ".join(f"blockDim.{axis} != {side}" for axis, side in zip("xyz", group, strict=True))
        return f"if ({wrong}) {self.stop}"

    def size_check(self, pointer: str, size_bytes: int) -> str:
        return f'static_assert(sizeof(*{pointer}) == {size_bytes}, "{pointer} was rewritten for {size_bytes} bytes");'


class Hip(CudaDialect):
    stop = "__builtin_trap();"


DIALECTS: dict[Language, OpenCLDialect] = {"opencl": OpenCLDialect(), "cuda": CudaDialect(), "hip": Hip()}
