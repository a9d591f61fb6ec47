"""The process that talks to clients. It does no work of its own, so it can always answer or refuse at once."""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError

from aristotle.app.server.connections import IDLE_SECONDS, Connections, allow_connections
from aristotle.app.server.hosts import AllowedHosts
from aristotle.app.server.jobs import (
    LIMITS,
    MAX_BODY_BYTES,
    SAFETY_HEADERS,
    HttpJob,
    LaneName,
    Limits,
    Reply,
    refusal,
    too_large,
)
from aristotle.app.server.lanes import Lane
from aristotle.app.server.log import log_request
from aristotle.app.server.processes import LOST
from aristotle.errors import AristotleError

BODY_SECONDS = 20
_SENDING_SECONDS = 5
_ACCEPTED_AT_ONCE = 256
_MOST_LANES = 4  # quick, slow, training, and slow again
_BASE_HEADERS = dict(SAFETY_HEADERS, Server="aristotle")


class Gateway:
    def __init__(self, processes: int, hosts: AllowedHosts, limits: Mapping[LaneName, Limits] = LIMITS) -> None:
        self._lanes = {name: Lane(name, limits[name], 1 if name == "training" else processes) for name in limits}
        self._hosts = hosts
        self._connections = Connections(self._handle, allow_connections())
        self._is_stopping = False
        self._in_flight = 0
        self._is_quiet = asyncio.Event()

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        """On leaving, the requests in flight are finished and every worker is ended."""
        sweeper = asyncio.create_task(self._connections.close_idle(IDLE_SECONDS))
        try:
            try:
                await self._lanes["quick"].start()
            except LOST as error:
                raise AristotleError(f"the server's workers could not start ({error!r})") from None
            loop = asyncio.get_running_loop()
            server = await loop.create_server(self._connections, sock=listener, backlog=_ACCEPTED_AT_ONCE)
            try:
                yield
            finally:
                server.close()
            self._is_stopping = True
            # aiohttp's own shutdown would stop reading a body that is on its way.
            while self._in_flight:
                self._is_quiet.clear()
                await self._is_quiet.wait()
            self._connections.pre_shutdown()
            await self._connections.shutdown(_SENDING_SECONDS)
        finally:
            sweeper.cancel()
            await asyncio.gather(*(lane.stop() for lane in self._lanes.values()))

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        self._in_flight += 1
        try:
            status, headers, body = await self._reply(request)
        except asyncio.CancelledError:
            log_request(request, "- the client left")
            raise
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._is_quiet.set()
        response = web.Response(status=status, headers=_BASE_HEADERS | dict(headers), body=body)
        if self._is_stopping or not request.content.is_eof():
            response.force_close()
        return response

    async def _reply(self, request: web.BaseRequest) -> Reply:
        if foreign := self._hosts.refusal_for(request):
            return foreign
        if self._is_stopping:
            return refusal(503, "The server is stopping.", retry_seconds=5)
        body = await _body(request)
        if isinstance(body, Reply):
            return body
        job = HttpJob(request.method, request.path, request.rel_url.raw_query_string, body)
        lane: LaneName = "quick"
        with self._connections.served(request.protocol):
            for _ in range(_MOST_LANES):
                result = await self._lanes[lane].ask(job)
                if isinstance(result, Reply):
                    return result
                lane = result
        return refusal(409, "platform: its model cannot be trained; run `aristotle train` on the server", "platform")


async def _body(request: web.BaseRequest) -> bytes | Reply:
    if (request.content_length or 0) > MAX_BODY_BYTES:
        return too_large()
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()
    try:
        async with asyncio.timeout(None if request.content.is_eof() else BODY_SECONDS):
            while len(body) <= MAX_BODY_BYTES and (part := await request.content.readany()):
                body += part
    except TimeoutError:
        return refusal(408, f"body: did not arrive within {BODY_SECONDS} s", "body")
    except (HttpProcessingError, web.RequestPayloadError):
        return refusal(400, "body: does not match its Content-Length or Transfer-Encoding header", "body")
    return too_large() if len(body) > MAX_BODY_BYTES else bytes(body)
