"""The generator's fills and write-backs, on the user's arrays and within the limits that keep them safe."""

from aristotle.codegen.generate.copies import Copier
from aristotle.codegen.rewriting.naming import Names
from aristotle.frontend.source.values import lane_type
from aristotle.ir.expr import Expr, apply, name
from aristotle.ir.kernel import Array
from aristotle.ir.tree import Type
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile, write_guard
from aristotle.transform.plan.view import UnstageableError
from aristotle.transform.proofs.exact import ExactKernel
from aristotle.transform.proofs.safety import Safety


def is_element(type_: Type, array: Array) -> bool:
    """Whether a value of this type is one element of the tile as it stands."""
    lane, element = lane_type(type_), array.element
    is_same_kind = (
        lane.kind == "float"
        if element.is_float
        else lane.kind == "int" and lane.is_signed == (element.scalar[0] != "u")
    )
    return is_same_kind and type_.bytes == element.bytes and max(1, type_.length) == element.lanes


class Filler(Copier):
    def __init__(self, exact: ExactKernel, plan: Plan, safety: Safety, out: Names) -> None:
        super().__init__(exact.kernel, plan, out)
        self.names, self.regions, self.safety = out, exact.regions, safety
        self.unsigned = out.dialect.unsigned

    def type_name(self, array: Array) -> str:
        return self.names.dialect.type_name(array.element)

    def zero(self, array: Array) -> str:
        return self.names.dialect.zero(Type("vector" if array.element.lanes > 1 else "int", name=self.type_name(array)))

    def array_name(self, array: Array) -> str:
        region, names = self.regions[array], self.names
        if region.type.kind == "pointer" and not region.is_argument:
            raise UnstageableError(f"`{region.name}` is a pointer that is loaded from memory")
        is_flat = region.type.inner is not None and is_element(region.type.inner, array)
        if is_flat and names.is_lasting(region.name):
            return region.name
        own = names.identifier(f"{array.name}#flat")
        is_read = self.kernel.arrays[array][0].mode == "read" and region.storage != "constant"
        pointer = names.dialect.pointer("const " * is_read + self.type_name(array), region.storage)
        start = region.name if region.type.kind in ("pointer", "array") else f"&{region.name}"
        names.captures[f"{pointer}{own} = {f'({pointer})' * (not is_flat)}{start};"] = None
        return own

    def in_array(self, array: Array, index: Expr) -> str:
        return f"{self.array_name(array)}[{self.names.address(index)}]"

    def fill_guard(self, tile: Tile) -> Expr | None:
        # Another group may be writing the cells that this one does not own.
        return write_guard(self.kernel, tile.box) if tile.is_written_back else None

    def limits(self, tile: Tile) -> list[tuple[str, Expr, Expr]]:
        """For each side that needs one: the operation, the limit's name or number, and its value."""
        sides = zip(("max", "min"), ("first", "last"), self.safety.limits.get(tile, (None, None)), strict=True)
        return [
            (op, limit if limit.is_const else name(self._key(tile, role)), limit) for op, role, limit in sides if limit
        ]

    def safe_index(self, tile: Tile) -> Expr:
        index = tile.box.source
        for op, limit, _ in self.limits(tile):
            index = apply(op, index, limit)
        return index
