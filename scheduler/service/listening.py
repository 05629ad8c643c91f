"""Serving HTTP on an address that the user gave."""

import contextlib
import os
import ssl
from collections.abc import AsyncIterator

from aiohttp import web

from scheduler.objects.errors import UserError


def parse_address(text: str) -> tuple[str, int]:
    """HOST:PORT, [IPV6]:PORT, or :PORT for every address."""
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or len(port) > 5 or not 0 < int(port) < 2**16:
        raise UserError(f"{text!r} is not an address to listen on: give HOST:PORT, such as 127.0.0.1:10359")
    return host.strip("[]"), int(port)


@contextlib.asynccontextmanager
async def listening(
    address: str, application: web.Application, tls: ssl.SSLContext | None = None
) -> AsyncIterator[None]:
    host, port = parse_address(address)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            # The API server opens a connection for each Binding that it has in flight.
            await web.TCPSite(runner, host or None, port, ssl_context=tls, backlog=1024).start()
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            raise UserError(f"cannot listen on {address}: {os.strerror(number) if number > 0 else error}") from None
        yield
    finally:
        await runner.cleanup()
