"""The parser's process, which `parser.py` runs as a script: inputs come in on one pipe and units leave on another."""

from __future__ import annotations

import gc
import os
import pickle
import queue
import shutil
import signal
import sys
import threading
from contextlib import suppress
from types import ModuleType
from typing import Any, BinaryIO

STACK_BYTES = 64 << 20
RECURSION_LIMIT = 20_000


def serve(requests: queue.SimpleQueue[Any], replies: BinaryIO, data_folder: str, scratch_folder: str) -> None:
    from aristotle.frontend.syntax.limits import Refusal
    from aristotle.frontend.syntax.wire import packed, send

    try:
        from aristotle.frontend.syntax import internals, libclang
        from aristotle.frontend.syntax.compiling import Compiler
        from aristotle.frontend.syntax.units import read_unit

        if internals.VERSION not in libclang.version():
            raise ImportError(f"it is {libclang.version()}, not 18")
    except (ImportError, OSError, AttributeError) as error:
        send(replies, pickle.dumps(f"libclang could not be loaded: {error}"))
        return
    compiler = Compiler(data_folder, scratch_folder)
    send(replies, pickle.dumps(None))
    gc.freeze()
    gc.disable()  # a growing tree is all that it would look at
    while True:
        folder, given = requests.get()
        try:
            with suppress(OSError):
                os.chdir(folder)
            reply = packed(read_unit(compiler, given))
        except Refusal as refusal:
            reply = pickle.dumps(str(refusal))
        except RecursionError:
            reply = pickle.dumps("the code is nested too deeply")
        send(replies, reply)
        gc.collect()


def cap_memory(most_bytes: int) -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))


def main(data_folder: str, scratch_folder: str, most_bytes: str, *module_folders: str) -> None:
    sys.path[:] = module_folders
    # The real package would import NumPy.
    package = sys.modules["aristotle"] = ModuleType("aristotle")
    package.__path__ = [os.path.abspath(os.path.join(__file__, "..", "..", ".."))]
    from aristotle.frontend.syntax.wire import receive

    # Source can name /dev/stdin, and clang can print: neither may touch the pipes.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cap_memory(int(most_bytes))
    sys.setrecursionlimit(RECURSION_LIMIT)
    threading.stack_size(STACK_BYTES)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def work() -> None:
        try:
            serve(requests, outgoing, data_folder, scratch_folder)
        except BrokenPipeError:
            return  # the parent has gone, which the main thread is about to see
        except BaseException:
            sys.excepthook(*sys.exc_info())
        os._exit(1)

    threading.Thread(target=work, daemon=True).start()
    # The pipe closes when the parent ends, however it ends and whatever clang is stuck in.
    while message := receive(incoming):
        requests.put(pickle.loads(message))
    shutil.rmtree(scratch_folder, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
