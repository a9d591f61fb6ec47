"""The parser's process: inputs come in, and units or the reasons for refusing them leave."""

import gc
import io
import os
import pickle
import shutil
import sys
import threading
from contextlib import suppress
from functools import partial

from aristotle.frontend.syntax.limits import Refusal
from aristotle.ir.tree import Node, Span, TranslationUnit
from aristotle.supervised import ParentPipe, cap_memory

STACK_BYTES = 64 << 20
RECURSION_LIMIT = 20_000
STEP = 50  # levels of the tree that pickle descends at once


def main(data_folder: str, scratch_folder: str, most_bytes: int, pipe: ParentPipe) -> None:
    pipe.clean_up = partial(shutil.rmtree, scratch_folder, ignore_errors=True)
    os.mkdir(scratch_folder, 0o700)
    cap_memory(most_bytes)
    sys.setrecursionlimit(RECURSION_LIMIT)
    threading.stack_size(STACK_BYTES)
    thread = threading.Thread(target=pipe.run, args=(serve, data_folder, scratch_folder))
    thread.start()
    thread.join()


def serve(data_folder: str, scratch_folder: str, pipe: ParentPipe) -> None:
    try:
        from aristotle.frontend.syntax import internals, libclang
        from aristotle.frontend.syntax.compiling import Compiler
        from aristotle.frontend.syntax.units import read_unit

        if internals.VERSION not in libclang.version():
            raise ImportError(f"it is {libclang.version()}, not 18")
    except (ImportError, OSError, AttributeError) as error:
        pipe.send(f"libclang could not be loaded ({error}); run `pip install --force-reinstall 'libclang<19'`")
        return
    compiler = Compiler(data_folder, scratch_folder)
    pipe.send("")
    gc.freeze()
    gc.disable()  # a growing tree is all that it would look at
    while True:
        folder, given = pipe.receive()
        try:
            with suppress(OSError):
                os.chdir(folder)
            pipe.send_pickled(packed(read_unit(compiler, given)))
        except Refusal as refusal:
            pipe.send(str(refusal))
        except RecursionError:
            pipe.send("the code is nested too deeply; split its deepest expression")
        gc.collect()


def pickled(value: object) -> bytes:
    """A named tuple's own way through pickle runs Python code at both ends, and takes twice as long."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer, pickle.HIGHEST_PROTOCOL)
    make_node, make_span = partial(tuple.__new__, Node), partial(tuple.__new__, Span)
    pickler.dispatch_table = {Node: lambda node: (make_node, (node[:],)), Span: lambda span: (make_span, (span[:],))}
    pickler.dump(value)
    return buffer.getvalue()


def packed(unit: TranslationUnit) -> bytes:
    """The pickle of a list that ends with the unit."""
    try:
        return pickled([unit])
    except RecursionError:
        # Newer Pythons fix the depth that pickle can reach, but it does not descend into what it has seen.
        functions = (*(kernel.function for kernel in unit.kernels), *unit.functions.values())
        level: list[Node] = [*(function.body for function in functions), *unit.globals]
        levels = []
        while level:
            levels.append(level)
            level = [child for node in level for child in node.children]
        return pickled([*reversed(levels[::STEP]), unit])
