"""A kernel's OpenCL source under a plan. The naive kernel is the one whose plan has no tiles."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.resources import files
from itertools import groupby

from aristotle.codegen.generate.buffers import buffers, fits_int, uses_random
from aristotle.codegen.generate.copies import Copier
from aristotle.codegen.generate.sums import chain, loaded, stored
from aristotle.codegen.generate.writer import Writer
from aristotle.errors import InputError
from aristotle.ir.arithmetic import place_arithmetic, unrolls
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, ONE, ZERO, Expr, apply, const, name, substitute
from aristotle.ir.kernel import Access, Block, Kernel, Loop
from aristotle.ir.linear import simplify
from aristotle.transform.plan.box import cell
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.tiles import Tile
from aristotle.transform.plan.view import first_name, step_name

_LOCAL_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def preamble(kernels: Iterable[Kernel]) -> str:
    """What a program needs once, before these kernels."""
    kernels = list(kernels)
    doubles = any(array.element.scalar == "double" for kernel in kernels for array in kernel.arrays)
    text = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\n" if doubles else ""
    if any(map(uses_random, kernels)):
        text += files("aristotle.kernels").joinpath("prelude.cl").read_text(encoding="utf-8") + "\n"
    return text


def kernel_source(kernel: Kernel, plan: Plan, function: str) -> str:
    """Its arguments are the arrays in order, then `runtime_args` in alphabetical order."""
    if not fits_int(kernel):
        raise InputError("grid", "microbenchmarks index with int, and this one would pass 2^31; use smaller sizes")
    return _Emitter(kernel, plan).function(function)


class _Emitter:
    def __init__(self, kernel: Kernel, plan: Plan) -> None:
        self.kernel = kernel
        self.plan = plan
        self.out = Writer()
        self.copier = Copier(kernel, plan, self.out)
        self.arithmetic = place_arithmetic(kernel)
        self.slots = {view.access: (tile, n) for tile in plan.tiles for n, view in enumerate(tile.box.views)}
        self.in_remainder: set[str] = set()
        self.is_guarded = False
        for user_name in (*GLOBAL_IDS, *LOCAL_IDS, *GROUP_IDS, *kernel.sizes, *kernel.loops):
            self.out.identifier(user_name)

    def function(self, function: str) -> str:
        kernel, out = self.kernel, self.out
        parameters = []
        for buffer in buffers(kernel):
            array = buffer.array
            qualifiers = f"__{array.space} " + ("" if buffer.is_written or array.space == "constant" else "const ")
            pointer = "*" if kernel.may_alias else "*restrict "
            parameters.append(f"{qualifiers}{array.element.name} {pointer}{self.copier.array_name(array)}")
        parameters += [f"const int {out.identifier(arg)}" for arg in sorted(kernel.runtime_args)]
        out.line("__kernel __attribute__((reqd_work_group_size({}, {}, {})))".format(*kernel.group))
        with out.block(f"void {function}({', '.join(parameters)})"):
            self.declarations()
            total = out.identifier("#sum")
            out.line(f"{self.arithmetic.scalar} {total} = 0;")
            self.staged_stretch(None, partial(self.block, kernel.body, total))
        return out.text()

    def declarations(self) -> None:
        kernel, out = self.kernel, self.out
        for tile in self.plan.tiles:
            local = self.copier.tile_name(tile)
            out.line(f"__local {tile.array.element.name} {local}[{tile.layout.cells}] __attribute__((aligned(16)));")
        used = frozenset().union(*(expr.names for expr in kernel.expressions))
        for size, value in kernel.sizes.items():
            if size in used - kernel.runtime_args:
                out.line(f"const int {out.identifier(size)} = {value};")
        for ids, call in ((GLOBAL_IDS, "get_global_id"), (LOCAL_IDS, "get_local_id"), (GROUP_IDS, "get_group_id")):
            for axis, id_ in enumerate(ids):
                for_tiles = self.plan.tiles and (kernel.grid[axis] > 1 or GLOBAL_IDS[axis] in used)
                if id_ in used or (for_tiles and ids != GLOBAL_IDS):
                    out.line(f"const int {id_} = {call}({axis});")
        if self.plan.tiles:
            self.copier.declare_item()
            self.copier.declare_places()
        if uses_random(kernel):
            out.line(f"const uint {out.identifier('#seed')} = scramble(x + y*40503u + z*7919u + 1u);")
        for buffer in buffers(kernel):
            if buffer.margin:
                out.line(f"{self.copier.array_name(buffer.array)} += {buffer.margin};")
        out.line("")

    def staged_stretch(self, cut: str | None, body: Callable[[], None], is_loaded: bool = False) -> None:
        """Fill the tiles of this stretch, run it, and write back."""
        tiles = [tile for tile in self.plan.tiles if tile.cut == cut]
        if self.plan.filled(cut):
            self.copier.fill(cut, is_loaded)
            self.out.line(_LOCAL_BARRIER)
        body()
        written = [tile for tile in tiles if tile.is_written_back]
        if cut or written:
            self.out.line(_LOCAL_BARRIER)
        for tile in written:
            self.copier.write_back(tile)
        if cut and written:
            self.out.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);")

    def guarded(self, *statements: Callable[[], None]) -> None:
        """Statements with no barrier in them, for the work-items that have work."""
        active, was_guarded = self.kernel.active, self.is_guarded
        with self.out.block_if(None if was_guarded else active):
            self.is_guarded = True
            for statement in statements:
                statement()
        self.is_guarded = was_guarded

    def has_barriers(self, block: Block) -> bool:
        return any(part.loops and part.loops[-1].name in self.plan.chunks for part in block.walk())

    def block(self, block: Block, total: str) -> None:
        if block.loops and block.writes:
            # An iteration that stores has a sum of its own, which starts from the sum so far.
            outer, total = total, self.out.identifier(f"{block.loops[-1].name}#sum")
            self.out.line(f"{self.arithmetic.scalar} {total} = {outer};")
        statements = [(False, partial(self.reads, block, total))] if block.reads else []
        statements += [(self.has_barriers(inner), partial(self.loop, inner, total)) for inner in block.inner]
        if not block.loops and any(self.arithmetic.once) and block.writes:
            statements.append((False, partial(chain, total, self.arithmetic.once, self.arithmetic.scalar, self.out)))
        statements += [(False, partial(self.write, access, total)) for access in block.writes]
        for has_barriers, run in groupby(statements, key=lambda statement: statement[0]):
            if has_barriers:
                for _, statement in run:
                    statement()
            else:
                self.guarded(*(statement for _, statement in run))

    def loop(self, block: Block, total: str) -> None:
        loop = block.loops[-1]
        if loop.name in self.plan.chunks:
            self.cut_loop(block, total)
            return
        if not self.has_barriers(block) and unrolls(self.kernel, self.arithmetic, block):
            self.out.line("#pragma unroll" + " 2" * self.plan.is_paced(self.kernel, block))
        self.plain_loop(block, total, loop.start)

    def plain_loop(self, block: Block, total: str, first: Expr) -> None:
        out, loop = self.out, block.loops[-1]
        variable = out.identifier(loop.name)
        advance = "++" if loop.step == ONE else f" += {out.expression(loop.step)}"
        test = out.expression(apply("<", name(loop.name), loop.stop))
        with out.block(f"for (int {variable} = {out.expression(first)}; {test}; {variable}{advance})"):
            self.block(block, total)

    def cut_loop(self, block: Block, total: str) -> None:
        out, loop = self.out, block.loops[-1]
        chunk, trips = self.plan.chunks[loop.name], self.trips(loop)
        first, step = name(first_name(loop.name)), name(step_name(loop.name))

        def steps() -> None:
            if not any(map(self.has_barriers, block.inner)) and unrolls(self.kernel, self.arithmetic, block, chunk):
                out.line("#pragma unroll")
            counter = out.expression(step)
            with out.block(f"for (int {counter} = 0; {counter} < {chunk}; {counter}++)"):
                value = out.expression(loop.start + (first + step) * loop.step)
                out.line(f"const int {out.identifier(loop.name)} = {value};")
                self.block(block, total)

        def remainder() -> None:
            self.plain_loop(block, total, loop.start + apply("/", trips, chunk) * chunk * loop.step)

        def run(statement: Callable[[], None]) -> Callable[[], None]:
            return statement if any(map(self.has_barriers, block.inner)) else partial(self.guarded, statement)

        looks_ahead = self.plan.looks_ahead(self.kernel, loop.name)

        def load_chunk(start: Expr) -> None:
            with out.block_if(apply("<=", start + chunk, trips)):
                self.copier.load_held(loop.name, {first.text: start})

        def chunk_body() -> None:
            if looks_ahead:
                load_chunk(first + chunk)
            run(steps)()

        if looks_ahead:
            self.copier.declare_held(loop.name)
            load_chunk(ZERO)
        counter, test = out.expression(first), out.expression(apply("<=", first + chunk, trips))
        with out.block(f"for (int {counter} = 0; {test}; {counter} += {chunk})"):
            self.staged_stretch(loop.name, chunk_body, looks_ahead)
        if not trips.is_const or trips.value % chunk:
            out.line("// What is left after the last whole chunk.")
            self.in_remainder.add(loop.name)
            run(remainder)()
            self.in_remainder.remove(loop.name)

    def trips(self, loop: Loop) -> Expr:
        length = simplify(loop.stop - loop.start)
        fewest, most = self.kernel.trips[loop.name]
        per_item = not length.names.isdisjoint(GLOBAL_IDS + LOCAL_IDS)
        if fewest == most and (per_item or self.kernel.runtime_args.isdisjoint(length.names | loop.step.names)):
            return const(most)
        return apply("/", apply("max", length, 0) + (loop.step - 1), loop.step)

    def place(self, access: Access) -> str:
        """The element that an access means, in its tile if it has one here."""
        if access in self.slots and self.slots[access][0].cut not in self.in_remainder:
            return self.tile_place(access, *self.slots[access])
        return self.copier.in_array(access.array, access.index)

    def tile_place(self, access: Access, tile: Tile, number: int) -> str:
        coordinates = [axis.coordinate(number) for axis in tile.box.axes]
        index = cell(coordinates, tile.layout.pitches)
        # Unsigned ids are safe in sums and products only.
        if self.plan.recipe.reads == "wide" and not any(part.value.operands for part in tile.box.views[number].parts):
            index = substitute(index, {id_: Expr("get_local_id", (const(n),)) for n, id_ in enumerate(LOCAL_IDS)})
        steps = {
            step_name(loop.name): apply("/", name(loop.name) - loop.start, loop.step)
            for loop in access.loops
            if loop.name != tile.cut
        }
        return f"{self.copier.tile_name(tile)}[{self.out.expression(substitute(index, steps))}]"

    def reads(self, block: Block, total: str) -> None:
        out, scalar = self.out, self.arithmetic.scalar
        by_array: dict[str, list[str]] = {}
        for number, access in enumerate(block.reads):
            text, element = self.place(access), access.array.element
            if access.guard:
                text = f"({out.expression(access.guard)} ? {text} : ({element.name})(0))"
            by_array.setdefault(access.array.name, []).append(loaded(text, element, scalar, out, number))
        sums = [" + ".join(values) for values in by_array.values()]
        product = " * ".join(
            f"({text})" if len(by_array) > 1 and len(values) > 1 else text
            for text, values in zip(sums, by_array.values(), strict=True)
        )
        if block.loops == self.arithmetic.busiest and any(self.arithmetic.each):
            term = out.identifier("#term")
            out.line(f"{scalar} {term} = {product};")
            chain(term, self.arithmetic.each, scalar, out)
            product = term
        out.line(f"{total} += {product};")

    def write(self, access: Access, total: str) -> None:
        value = stored(total, access.array.element, self.arithmetic.scalar)
        with self.out.block_if(access.guard):
            self.out.line(f"{self.place(access)} {'+=' if access.mode == 'update' else '='} {value};")
