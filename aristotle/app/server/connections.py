"""Tracks open connections, and closes idle ones."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from aiohttp import web

from aristotle.app.server.log import RequestLog

MOST_CONNECTIONS = 1000
IDLE_SECONDS = 75  # longer than proxies usually keep a connection, so that they are the ones to close it
_SPARE_FILES = 512


def allow_connections() -> int:
    """Raises the limit on open files as far as is needed, and gives the connections that it has room for."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_CONNECTIONS + _SPARE_FILES
        if 0 <= soft < wanted:
            allowed = wanted if hard < 0 else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
            return max(allowed - _SPARE_FILES, allowed // 4)
    return MOST_CONNECTIONS


class Connections(web.Server):
    """A connection is idle whenever the next step is the client's: sending a request, or reading a reply."""

    def __init__(self, handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]], most: int) -> None:
        super().__init__(handler, handler_cancellation=True, access_log_class=RequestLog, auto_decompress=False)
        self._most = most
        self._open: dict[web.RequestHandler, asyncio.Transport] = {}
        self._idle_since: dict[web.RequestHandler, float] = {}  # the longest idle comes first

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        self._open[handler], self._idle_since[handler] = transport, monotonic()
        if len(self._open) > self._most:
            self._drop(next(iter(self._idle_since)))

    def connection_lost(self, handler: web.RequestHandler, exc: BaseException | None = None) -> None:
        super().connection_lost(handler, exc)
        self._open.pop(handler, None)
        self._idle_since.pop(handler, None)

    @contextmanager
    def served(self, handler: web.RequestHandler) -> Iterator[None]:
        self._idle_since.pop(handler, None)
        try:
            yield
        finally:
            if handler in self._open:
                self._idle_since[handler] = monotonic()

    async def close_idle(self, idle_seconds: float) -> None:
        while True:
            await asyncio.sleep(idle_seconds / 10)
            for handler in [idle for idle, since in self._idle_since.items() if monotonic() - since > idle_seconds]:
                self._drop(handler)

    def _drop(self, handler: web.RequestHandler) -> None:
        del self._idle_since[handler]
        # Closing would wait for the client to read.
        self._open.pop(handler).abort()
