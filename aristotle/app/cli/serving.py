"""`serve`."""

import asyncio
import logging
import signal
import socket
import sys
from argparse import Namespace
from contextlib import closing, suppress
from ipaddress import ip_address

from aristotle.app.server.gateway import Gateway
from aristotle.app.server.hosts import AllowedHosts, allowed_hosts
from aristotle.app.server.log import Log
from aristotle.children import usable_cores
from aristotle.errors import InputError

_USUAL_PROCESSES = 2
_STDERR = 2


def run_serve(options: Namespace) -> None:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except (OSError, TypeError, ValueError) as error:
        raise InputError("--host, --port", f"cannot listen on {options.host}:{options.port} ({error})") from None
    with listener, closing(Log(_STDERR)) as log:
        hosts = allowed_hosts(options.host, options.allow_host)
        logging.getLogger().addHandler(log)
        for name in ("aristotle", "aiohttp.access"):
            logging.getLogger(name).setLevel(logging.INFO)
        asyncio.run(_serve(listener, options.processes or min(_USUAL_PROCESSES, usable_cores()), hosts))


def greeting(host: str, port: int) -> str:
    """`host` is the address that was bound."""
    lines = [f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}"]
    if not ip_address(host).is_loopback:
        lines.append(
            f"Warning: {host} is not a loopback address. Whoever can reach it can use this server and read its"
            " measurements, with no password and no encryption: keep it on a trusted network, or behind a proxy."
        )
    return "\n".join(lines)


async def _serve(listener: socket.socket, processes: int, hosts: AllowedHosts) -> None:
    is_ending, task = asyncio.Event(), asyncio.current_task()

    def end() -> None:
        if is_ending.is_set() and task:
            task.cancel()
        is_ending.set()

    for ending in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # on Windows, where Ctrl-C ends it at once
            asyncio.get_running_loop().add_signal_handler(ending, end)
    with suppress(asyncio.CancelledError):
        async with Gateway(processes, hosts).serving(listener):
            print(greeting(*listener.getsockname()[:2]), file=sys.stderr, flush=True)
            await is_ending.wait()
            logging.getLogger("aristotle").info("Stopping after the requests in flight. Signal again to drop them.")
