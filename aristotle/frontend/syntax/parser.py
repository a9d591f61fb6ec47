"""`parse`. clang runs in a child process, so that no text can crash or hang its caller."""

from __future__ import annotations

import atexit
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from aristotle.errors import InputError
from aristotle.frontend.syntax import limits
from aristotle.frontend.syntax.limits import Refusal
from aristotle.frontend.syntax.wire import receive, send
from aristotle.ir.tree import Input, TranslationUnit
from aristotle.watchdog import Watchdog

START_SECONDS = 60.0
OUT_OF_MEMORY = ("out of memory", "bad_alloc", "MemoryError", "Allocation failed")
ENVIRONMENT = {
    # Parse on the worker's own large stack, and die of a crash rather than carry on damaged.
    "LIBCLANG_NOTHREADS": "1",
    "LIBCLANG_DISABLE_CRASH_RECOVERY": "1",
}
# These would add folders of headers that are not for devices.
UNWANTED_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


class ParserProcess:
    def __init__(self) -> None:
        self.complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self.scratch_folder = tempfile.mkdtemp(prefix="aristotle-")
        script = Path(__file__).with_name("worker.py")
        arguments = (str(files("aristotle.kernels")), self.scratch_folder, str(limits.MOST_MEMORY_BYTES))
        # It must encode file names as this process does.
        flags = ("-P", "-S", "-X", f"utf8={sys.flags.utf8_mode}")
        self.process = subprocess.Popen(
            [sys.executable, *flags, script, *arguments, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.complaints,
            bufsize=0,
            env={name: value for name, value in os.environ.items() if name not in UNWANTED_VARIABLES} | ENVIRONMENT,
        )
        self.is_ready = False

    def parse(self, given: Input) -> TranslationUnit:
        if not self.is_ready:
            if failure := pickle.loads(self.exchange(b"", START_SECONDS)):
                self.stop()
                raise Refusal(failure)
            self.is_ready = True
        folder = ""
        with suppress(OSError):
            folder = os.getcwd()
        seconds = limits.FILE_SECONDS if given.path else limits.NAMELESS_SECONDS
        reply = pickle.loads(self.exchange(pickle.dumps((folder, given)), seconds))
        if isinstance(reply, str):
            raise Refusal(reply)
        unit: TranslationUnit = reply[-1]
        return unit

    def exchange(self, request: bytes, seconds: float) -> bytes:
        assert self.process.stdin and self.process.stdout
        reply = b""
        try:
            with Watchdog(self.process, seconds) as watchdog, suppress(OSError):
                if request:
                    send(self.process.stdin, request)
                reply = receive(self.process.stdout)
            if watchdog.cause:
                reply = b""
                raise Refusal(f"parsing {watchdog.cause}")
            if not reply:
                raise Refusal(self.cause_of_death())
        finally:
            if not reply:  # after Ctrl-C too, as the late reply would answer the next request
                self.stop()
        return reply

    def cause_of_death(self) -> str:
        self.process.kill()
        self.process.wait()
        self.complaints.seek(max(0, self.complaints.seek(0, os.SEEK_END) - 4096))
        said = self.complaints.read().decode(errors="replace").strip()
        if any(words in said for words in OUT_OF_MEMORY):
            return f"parsing took more than {limits.MOST_MEMORY_BYTES >> 20} MiB of memory"
        if self.process.returncode == 1 and said:
            return f"the parser crashed ({said.splitlines()[-1][:200]})"
        return "the parser crashed, which code that is nested very deeply can make it do"

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.close()
        shutil.rmtree(self.scratch_folder, ignore_errors=True)

    def close(self) -> None:
        for file in (self.process.stdin, self.process.stdout, self.complaints):
            if file:
                file.close()


class Parser:
    """Keeps one child alive, and lets one thread at a time use it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.child: ParserProcess | None = None

    def parse(self, given: Input) -> TranslationUnit:
        with self.lock:
            if self.child is None or self.child.process.poll() is not None:
                self.stop()
                self.child = ParserProcess()
            return self.child.parse(given)

    def stop(self) -> None:
        if self.child:
            self.child.stop()
        self.child = None

    def disown(self) -> None:
        """A forked process must neither talk to its parent's child nor keep it alive."""
        if self.child:
            self.child.close()
            self.child.process.returncode = 0
        self.lock, self.child = threading.Lock(), None


PARSER = Parser()
atexit.register(PARSER.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=PARSER.disown)


def parse(given: Input) -> TranslationUnit:
    """Errors in the code are part of the result. InputError means that there can be no result, and says why."""
    field = given.path or "source"
    try:
        size = len(given.text.encode(errors="surrogateescape"))
    except UnicodeEncodeError:
        raise InputError(field, "the text is not valid Unicode") from None
    if size > limits.MOST_TEXT_BYTES:
        raise InputError(field, f"the text is too large: the limit is {limits.MOST_TEXT_BYTES >> 20} MiB")
    try:
        return PARSER.parse(given)
    except Refusal as refusal:
        raise InputError(field, str(refusal)) from None
