"""The log: one line of ASCII for each event, written so that a reader who stalls cannot stall the server."""

import logging
import os
import threading
from collections import deque
from contextlib import suppress
from time import gmtime, strftime

from aiohttp.abc import AbstractAccessLogger
from aiohttp.web import BaseRequest, StreamResponse

_MOST_WAITING_LINES = 10_000
_LONGEST_TARGET = 200
_LONGEST_LINE = 8000
_PAUSE_SECONDS = 0.1


class Log(logging.Handler):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._lines: deque[str] = deque()
        self._lost = 0
        self._is_closing = threading.Event()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._lines) >= _MOST_WAITING_LINES:
            self._lost += 1
            return
        if self._lost:
            self._lines.append(_line(record.created, f"{self._lost} lines were dropped, as nothing read the log."))
            self._lost = 0
        self._lines.append(_line(record.created, self.format(record)))

    def _write(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._is_closing.wait(_PAUSE_SECONDS)
            rest = "".join(self._lines.popleft() for _ in range(len(self._lines))).encode()
            # Not through sys.stderr, whose lock would hold up the exit.
            with suppress(OSError):
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]

    def close(self) -> None:
        if not self._is_closing.is_set():
            self._is_closing.set()
            self._writer.join(1)
        super().close()


def _line(time: float, text: str) -> str:
    """Line ends and terminal escapes in a user's text come out as backslash escapes."""
    return f"{strftime('%Y-%m-%dT%H:%M:%SZ', gmtime(time))} {text[:_LONGEST_LINE].encode('unicode_escape').decode()}\n"


def log_request(request: BaseRequest, outcome: str) -> None:
    target = request.raw_path[:_LONGEST_TARGET]
    logging.getLogger("aristotle").info("%s %s %s %s", request.remote, request.method, target, outcome)


class RequestLog(AbstractAccessLogger):
    def log(self, request: BaseRequest, response: StreamResponse, time: float) -> None:
        log_request(request, f"{response.status} {response.content_length or 0} B {1000 * time:.0f} ms")
