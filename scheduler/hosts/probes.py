"""The labeller's metrics and probes over HTTP. A provider that is down fails neither probe: a restart is no cure."""

import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from scheduler.hosts.metrics import NODE_STATES, Metrics
from scheduler.hosts.reconciler import Reconciler


@contextlib.asynccontextmanager
async def serving_probes(
    address: str, port: int, reconciler: Reconciler, metrics: Metrics, is_ready: Callable[[], bool]
) -> AsyncIterator[None]:
    async def show_metrics(_: web.Request) -> web.Response:
        counts = Counter(reconciler.states())
        for state in NODE_STATES:
            metrics.nodes.labels(state).set(counts[state])
        return web.Response(body=generate_latest(metrics.registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(_: web.Request) -> web.Response:
        return web.Response(text="ok") if is_ready() else web.Response(status=503, text="starting")

    app = web.Application()
    app.add_routes([web.get("/metrics", show_metrics), web.get("/healthz", alive), web.get("/readyz", ready)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, address or None, port).start()
        yield
    finally:
        await runner.cleanup()
