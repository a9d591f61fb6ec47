"""How OpenCL, CUDA and HIP spell what steps add."""

import re

from aristotle.ir.tree import Language, Type, Variable


class OpenCLDialect:
    _LAUNCH = {  # noqa: RUF012 (never changed)
        "local_id": "get_local_id({axis})",
        "group_id": "get_group_id({axis})",
        "global_id": "get_global_id({axis})",
        "group_size": "get_local_size({axis})",
        "group_count": "get_num_groups({axis})",
        "grid_size": "get_global_size({axis})",
        "offset": "get_global_offset({axis})",
    }
    _INTEGERS = {(4, True): "int", (4, False): "uint", (8, True): "long", (8, False): "ulong"}  # noqa: RUF012

    def launch(self, value: str, axis: int) -> str:
        """A sum or a product is in parentheses."""
        return self._LAUNCH[value].format(axis=axis, letter="xyz"[axis])

    def barrier(self, orders_global: bool) -> str:
        return f"barrier(CLK_LOCAL_MEM_FENCE{' | CLK_GLOBAL_MEM_FENCE' if orders_global else ''});"

    def type_name(self, type_: Type) -> str:
        """Without its own qualifiers."""
        if type_.kind == "pointer" and type_.inner and not type_.name:
            return f"{self.qualified(type_.inner)} *"
        return type_.name or self._INTEGERS[type_.bytes, type_.is_signed]

    def qualified(self, type_: Type) -> str:
        space = f"__{type_.storage} " if type_.storage not in (None, "private") else ""
        return space + self._const(type_) + self.type_name(type_)

    def _const(self, type_: Type) -> str:
        return "const " if type_.is_const and type_.storage != "constant" else ""

    def declaration(self, variable: Variable) -> str:
        type_ = variable.type
        if type_.kind == "array" and type_.inner:
            inner = type_.inner._replace(is_const=False)
            text = self.declaration(
                variable._replace(name=f"{variable.name}[{type_.length}]", type=inner, storage="private")
            )
            return self._in_local_memory(text) if variable.storage == "local" else text
        if type_.kind == "pointer":
            qualifier = "const " if type_.is_const else "restrict " if type_.is_restrict else ""
            return f"{self.type_name(type_)}{qualifier}{variable.name}"
        return f"{self._const(type_)}{self.type_name(type_)} {variable.name}"

    def _in_local_memory(self, declaration: str) -> str:
        return f"__local {declaration} __attribute__((aligned(16)))"

    def composed(self, type_: Type, parts: str) -> str:
        """Zero, if there are no parts."""
        if type_.kind == "record":
            return f"({type_.name}){{{parts or 0}}}"
        return f"({self.type_name(type_)})({parts or 0})" if parts or type_.kind == "vector" else "0"

    def assertion(self, test: str, message: str) -> str:
        # OpenCL C has no static assertion.
        return f"typedef char {re.sub(r'[^A-Za-z0-9_]+', '_', message).strip('_')}[{test} ? 1 : -1];"


class CudaDialect(OpenCLDialect):
    _LAUNCH = {  # noqa: RUF012
        "local_id": "threadIdx.{letter}",
        "group_id": "blockIdx.{letter}",
        "global_id": "(blockIdx.{letter}*blockDim.{letter} + threadIdx.{letter})",
        "group_size": "blockDim.{letter}",
        "group_count": "gridDim.{letter}",
        "grid_size": "(gridDim.{letter}*blockDim.{letter})",
    }
    _INTEGERS = {  # noqa: RUF012
        (4, True): "int",
        (4, False): "unsigned",
        (8, True): "long long",
        (8, False): "unsigned long long",
    }

    def barrier(self, orders_global: bool) -> str:
        return "__syncthreads();"

    def qualified(self, type_: Type) -> str:
        return ("const " if type_.is_const else "") + self.type_name(type_)

    def _in_local_memory(self, declaration: str) -> str:
        return f"__shared__ __align__(16) {declaration}"

    def composed(self, type_: Type, parts: str) -> str:
        if parts:
            return f"make_{type_.name}({parts})" if type_.kind == "vector" else f"{type_.name}{{{parts}}}"
        name = self.type_name(type_)
        if name in ("int", "float", "double") or type_.kind == "pointer":
            return "0"
        # The type is kept, for `auto` and for templates.
        return f"({name})0" if type_.kind in ("int", "bool") and " " in name else f"{name}()"

    def assertion(self, test: str, message: str) -> str:
        escaped = message.replace("\\", "\\\\").replace('"', '\\"')
        return f'static_assert({test}, "{escaped}");'


DIALECTS: dict[Language, OpenCLDialect] = {"opencl": OpenCLDialect(), "cuda": CudaDialect(), "hip": CudaDialect()}
