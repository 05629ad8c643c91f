"""A loopback proxy in front of the real API server, which delays, cuts and stalls what passes through it.

It runs in a thread of its own, so both plain and async tests can steer it.
"""

import asyncio
import contextlib
import re
import ssl
import threading
import time
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web
from yarl import URL

from scheduler.sandbox.processes import LOOPBACK, free_port
from scheduler.sandbox.waiting import wait_for

BINDING = r"POST \S+/binding"
STATUS = r"PATCH \S+/status"
EVENT = r"(POST|PATCH) \S+/events"
LEASE = r"\w+ \S+/leases"
ANYTHING = ""


def watch_of(plural):
    return rf"GET \S+/{plural}\?watch=true"


def list_of(plural):
    return rf"GET \S+/{plural}\?(?!watch)"


@dataclass
class Exchange:
    line: str
    """Such as "GET /api/v1/pods?watch=true"."""
    body: bytes
    transport: asyncio.Transport
    at: float = field(default_factory=time.monotonic)
    status: int | None = None
    """What the real server answered."""
    open: bool = True


@dataclass
class Fault:
    """Applies to the next `times` requests whose line starts with `pattern`, until it is ended."""

    pattern: str
    times: float
    action: str
    response: dict | None = None
    hits: int = 0
    ended: bool = False

    def end(self):
        """Stop applying, and let go of all that is held."""
        self.ended = True

    def wait_until_hit(self, times=1):
        wait_for(lambda: self.hits >= times, f"{times} of {self.pattern}")

    async def until_ended(self):
        while not self.ended:  # noqa: ASYNC110 (set from another thread)
            await asyncio.sleep(0.01)


class Proxy:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._port = free_port()
        self.url = f"https://{LOOPBACK}:{self._port}"
        self.exchanges = []
        self._faults = []
        self._silenced = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def hold(self, pattern, times=float("inf")):
        """Keep requests back. They reach the server when the fault ends, even if their sender has given up."""
        return self._add(Fault(pattern, times, "hold"))

    def stall(self, pattern):
        """Keep back the bodies of replies, those of open watches included, until the fault ends."""
        return self._add(Fault(pattern, float("inf"), "stall"))

    def lose_reply(self, pattern, times=1):
        """Let the server act, then cut the connection."""
        return self._add(Fault(pattern, times, "lose reply"))

    def answer(self, pattern, status, times=float("inf"), headers=None, applied=False):
        """Answer in the server's place: after it has acted, if `applied`."""
        response = {"status": status, "headers": headers, "data": {"code": status, "message": "injected"}}
        return self._add(Fault(pattern, times, "replace reply" if applied else "answer", response))

    def cut(self, pattern=ANYTHING):
        """Reset the connections of requests that are under way."""
        for exchange in self.seen(pattern):
            if exchange.open:
                self._loop.call_soon_threadsafe(exchange.transport.abort)

    def silence(self):
        """Forward nothing more on any connection made so far, and close none. New connections work."""
        self._silenced.update(exchange.transport for exchange in self.exchanges)

    @contextlib.contextmanager
    def outage_ending_in_410(self, plural):
        """The kind's watch is down during the block, and then cannot be resumed."""
        wait_for(lambda: any(exchange.open for exchange in self.seen(watch_of(plural))), f"a watch of {plural}")
        down = self.answer(watch_of(plural), 503)
        self.cut(watch_of(plural))
        down.wait_until_hit()
        yield
        gone = self.answer(watch_of(plural), 410, times=1)
        down.end()
        gone.wait_until_hit()

    def seen(self, pattern):
        return [exchange for exchange in self.exchanges if re.match(pattern, exchange.line)]

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _add(self, fault):
        self._faults.append(fault)
        return fault

    async def _start(self):
        serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        serving.load_cert_chain(self._sandbox.certificate_file, self._sandbox.key_file)
        connector = aiohttp.TCPConnector(limit=0, ssl=ssl.create_default_context(cafile=self._sandbox.ca_file))
        self._upstream = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        handler = web.Server(self._handle, access_log=None)
        self._server = await self._loop.create_server(handler, LOOPBACK, self._port, ssl=serving, backlog=1024)

    async def _stop(self):
        self._server.close()
        for exchange in self.exchanges:
            exchange.transport.abort()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._upstream.close()

    async def _handle(self, request):
        transport = request.transport
        response = web.Response()
        try:
            exchange = Exchange(f"{request.method} {request.raw_path}", await request.read(), transport)
        except ConnectionError:
            return response
        self.exchanges.append(exchange)
        try:
            return await self._relay(request, exchange)
        except (aiohttp.ClientError, ConnectionError):
            transport.abort()
            return response
        finally:
            exchange.open = False

    async def _relay(self, request, exchange):
        await self._unless_silenced(exchange)
        fault = next((each for each in self._matching(exchange) if each.action != "stall"), None)
        action = fault and fault.action
        if fault:
            fault.hits += 1
        if action == "hold":
            await fault.until_ended()
        if action == "answer":
            return web.json_response(**fault.response)
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers}
        url = URL(self._sandbox.url + request.raw_path, encoded=True)
        async with self._upstream.request(request.method, url, data=exchange.body or None, headers=headers) as reply:
            exchange.status = reply.status
            if action == "lose reply":
                raise ConnectionResetError
            if action == "replace reply":
                return web.json_response(**fault.response)
            return await self._stream(request, exchange, reply)

    async def _stream(self, request, exchange, reply):
        kept = {name: reply.headers[name] for name in ("Content-Type", "Retry-After") if name in reply.headers}
        response = web.StreamResponse(status=reply.status, headers=kept)
        await response.prepare(request)
        async for chunk in reply.content.iter_any():
            for fault in self._matching(exchange):
                if fault.action == "stall":
                    fault.hits += 1
                    await fault.until_ended()
            await self._unless_silenced(exchange)
            await response.write(chunk)
        await self._unless_silenced(exchange)
        return response

    def _matching(self, exchange):
        live = [fault for fault in self._faults if not fault.ended and fault.hits < fault.times]
        return [fault for fault in live if re.match(fault.pattern, exchange.line)]

    async def _unless_silenced(self, exchange):
        if exchange.transport in self._silenced:
            await asyncio.Event().wait()
