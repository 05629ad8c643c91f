"""/metrics, /healthz and /readyz. They are served by the event loop itself, so one that hangs fails its probes."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from prometheus_client import CollectorRegistry, generate_latest

from scheduler.objects.errors import UserError

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def parse_address(text: str) -> tuple[str, int]:
    """HOST:PORT, [IPV6]:PORT, or :PORT for every address."""
    host, colon, port = text.rpartition(":")
    if not colon or not port.isdecimal() or len(port) > 5 or not 0 < int(port) < 2**16:
        raise UserError(f"{text!r} is not an address to listen on: give HOST:PORT, such as 127.0.0.1:10359")
    return host.strip("[]"), int(port)


@contextlib.asynccontextmanager
async def serve_probes(address: str, registry: CollectorRegistry, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": METRICS_TYPE})

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if is_ready() else web.Response(status=503, text="not ready\n")

    host, port = parse_address(address)
    application = web.Application()
    application.add_routes([web.get("/metrics", metrics), web.get("/healthz", health), web.get("/readyz", readiness)])
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host or None, port).start()
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            raise UserError(f"cannot listen on {address}: {os.strerror(number) if number > 0 else error}") from None
        yield
    finally:
        await runner.cleanup()
