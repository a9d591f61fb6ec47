"""The child's side of `children.py`, which starts it ahead of the package. So it needs only the standard library."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import IO, Any, NoReturn

SIZE_BYTES = 8


def framed(pickled: bytes) -> bytes:
    return len(pickled).to_bytes(SIZE_BYTES) + pickled


def write_message(pipe: IO[bytes], pickled: bytes) -> None:
    rest = memoryview(framed(pickled))
    with suppress(OSError):  # that the other process has gone shows at the next read
        while rest:
            rest = rest[pipe.write(rest) :]


def read_message(pipe: IO[bytes]) -> bytes:
    """Raises EOFError if the other process has gone."""

    def read(size: int) -> bytes:
        parts = []
        while size:
            if not (part := pipe.read(size)):
                raise EOFError
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    return read(int.from_bytes(read(SIZE_BYTES)))


def end_at_close(read: Callable[[], object], clean_up: Callable[[], object] = lambda: None) -> None:
    """Keeps reading a pipe from the parent. It closes however the parent ends, and this process then ends too."""

    def listen() -> None:
        with suppress(EOFError, OSError):
            while True:
                read()
        with suppress(Exception):
            clean_up()
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()


class ParentPipe:
    """When the parent closes it or ends, this process runs `clean_up` and ends too, whatever it is stuck in."""

    def __init__(self) -> None:
        from queue import SimpleQueue  # which a parent need not import

        self.clean_up: Callable[[], object] = lambda: None
        # Source can include /dev/stdin, and kernels, drivers and clang can print: none may touch the pipes.
        self._incoming, self._outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._messages: SimpleQueue[bytes] = SimpleQueue()
        end_at_close(lambda: self._messages.put(read_message(self._incoming)), lambda: self.clean_up())

    def send(self, message: object) -> None:
        self.send_pickled(pickle.dumps(message))

    def send_pickled(self, pickled: bytes) -> None:
        write_message(self._outgoing, pickled)

    def receive(self, seconds: float | None = None) -> Any:
        """Raises queue.Empty after `seconds`."""
        return pickle.loads(self._messages.get(timeout=seconds))

    def run(self, task: Callable[..., None], *arguments: object) -> NoReturn:
        """Ends the process after the task, without Python's finalisation: releasing a wrecked GPU context can hang."""
        from aristotle.errors import AristotleError

        try:
            task(*arguments, self)
        except AristotleError as error:
            self.send(error)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)


def cap_memory(most_bytes: int) -> None:
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (most_bytes, most_bytes))


def main(module: str, function: str, *module_folders: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    pipe = ParentPipe()
    sys.path[:] = module_folders
    sys.modules["aristotle.supervised"] = sys.modules[__name__]
    if sys.flags.no_site:  # a bare child: the real package would import NumPy
        package = sys.modules["aristotle"] = ModuleType("aristotle")
        package.__path__ = [os.path.dirname(__file__)]
    pipe.run(getattr(import_module(module), function), *pipe.receive())
