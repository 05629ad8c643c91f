"""HTTP to the API server: bytes in, bytes out, a deadline on everything, and little work per request."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Self, TypedDict, Unpack
from urllib.parse import urlencode

import aiohttp
import msgspec
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from scheduler.kube.access import Access, TlsPem
from scheduler.kube.credentials import Credentials
from scheduler.kube.errors import NoReplyError, StatusError
from scheduler.kube.verbs import describe
from scheduler.objects.text import clipped

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
TRUSTED_BODY = {"fieldValidation": "Ignore"}
"""A query that spares the server the search for misspelled fields."""

DEADLINE_SECONDS = 15.0
CONNECT_SECONDS = 5.0
LONGEST_DEADLINE_SECONDS = 120.0
LONGEST_RETRY_AFTER_SECONDS = 60.0
TRIES_WHEN_THROTTLED = 5
NOT_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)

Observer = Callable[[str, str, str], None]
"""Told the verb, resource and status code of each request. The code is "error" when there was no reply."""

Fence = Callable[[], float]
"""Gives the seconds for which a write may still land, or raises NotLeaderError."""

tls_context = functools.lru_cache(maxsize=4)(TlsPem.context)


class Options(TypedDict, total=False):
    query: Mapping[str, str] | None
    content_type: str
    deadline: float
    tries: int


class Status(msgspec.Struct):
    """The body of a refusal, and of a watch's ERROR event."""

    code: int = 0
    message: str = ""


class _FencedBody(aiohttp.BytesPayload):
    """Asks the fence again as the bytes leave: the process may have been frozen while it was connecting."""

    def __init__(self, value: bytes, fence: Fence) -> None:
        super().__init__(value)
        self._fence = fence

    async def write_with_length(self, writer: AbstractStreamWriter, content_length: int | None) -> None:
        self._fence()
        await super().write_with_length(writer, content_length)


class ApiClient:
    """One pool of connections. Use it with `async with`; `connect` is the short way to get one."""

    def __init__(self, credentials: Credentials, observer: Observer | None = None) -> None:
        self.credentials = credentials
        self.fence: Fence | None = None
        """When set, asked before every write."""
        self._observe: Observer = observer or (lambda verb, resource, code: None)
        self._session = _new_session()
        self._retiring: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._retiring:
            task.cancel()
        await asyncio.gather(self._session.close(), *self._retiring, return_exceptions=True)

    async def request(self, method: str, path: str, body: object = None, **options: Unpack[Options]) -> bytes:
        """The reply's body, or a RequestError. `body` is anything that msgspec can encode."""
        return (await self.exchange(method, path, body, **options))[1]

    async def exchange(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, str] | None = None,
        content_type: str = JSON,
        deadline: float = DEADLINE_SECONDS,
        tries: int = TRIES_WHEN_THROTTLED,
    ) -> tuple[int, bytes]:
        """Like `request`, with the status of the success.

        Only a request that surely had no effect is sent again: after a 429, or a 401 that new credentials may cure.
        """
        data = None if body is None else msgspec.json.encode(body)
        fence = None if method == "GET" else self.fence
        verb, resource = describe(method, path)
        parameters = _parameters(*query.items()) if query else ""
        while True:
            tries -= 1
            seconds = min(deadline, fence()) if fence else deadline
            # The server is given the same deadline, so that a write cannot land long after we gave up on it.
            target = f"{path}?timeout={seconds:.1f}s{parameters}"
            payload = _FencedBody(data, fence) if data and fence else data
            try:
                async with self._open(method, target, payload, content_type, verb, resource, seconds) as response:
                    return response.status, await response.read()
            except StatusError as error:
                if tries <= 0 or not error.retry_after or error.unclear:
                    raise
                await asyncio.sleep(error.retry_after)

    async def watch(self, path: str, query: Mapping[str, str], silence: float) -> AsyncGenerator[list[bytes], None]:
        """Whole lines of any length as they arrive, after one empty batch that says the watch is open."""
        target = f"{path}?watch=true&{urlencode(query)}"
        async with self._open("GET", target, None, JSON, "watch", describe("GET", path)[1], None, silence) as response:
            yield []
            unfinished: list[bytes] = []
            async for chunk in response.content.iter_any():
                *lines, rest = chunk.split(b"\n")
                if lines:
                    lines[0] = b"".join((*unfinished, lines[0]))
                    unfinished.clear()
                    yield lines
                unfinished.append(rest)

    @contextlib.asynccontextmanager
    async def _open(
        self,
        method: str,
        target: str,
        payload: aiohttp.Payload | bytes | None,
        content_type: str,
        verb: str,
        resource: str,
        deadline: float | None,
        silence: float | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        access, session = self.credentials.current(), self._session
        try:
            # aiohttp's own deadline would swallow a cancellation that comes at the same moment.
            async with (
                asyncio.timeout(deadline),
                session.request(
                    method,
                    URL(access.server + target, encoded=True),
                    data=payload,
                    headers=(*access.headers, ("Content-Type", content_type)),
                    timeout=_timeouts(silence),
                    ssl=tls_context(access.tls),
                    server_hostname=access.server_name,
                    proxy=access.proxy,
                    allow_redirects=False,
                ) as response,
            ):
                self._observe(verb, resource, str(response.status))
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    raise await self._refusal(response, access, f"{verb} {resource}")
                yield response
        except (aiohttp.ClientError, OSError) as error:
            self._observe(verb, resource, "error")
            if isinstance(error, TimeoutError) and session is self._session:
                self._retire_connections()
            message = f"cannot reach the API server at {access.server} to {verb} {resource}: {cause_of(error)}"
            raise NoReplyError(message, sent=not isinstance(error, NOT_SENT)) from None

    async def _refusal(self, response: aiohttp.ClientResponse, access: Access, action: str) -> StatusError:
        body = await response.read()
        try:
            detail = msgspec.json.decode(body, type=Status).message
        except ValueError:
            detail = ""
        asked = response.headers.get("Retry-After", "")
        wait = min(float(asked), LONGEST_RETRY_AFTER_SECONDS) if asked.isdecimal() else 0.0
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            wait = wait or 1.0
        elif response.status == HTTPStatus.UNAUTHORIZED:
            detail = "it does not accept these credentials"
            wait = 0.01 if await self.credentials.replace(access) else 0.0
        message = f"the API server at {access.server} refused to {action} ({response.status} {response.reason})"
        return StatusError(response.status, f"{message}: {clipped(detail, 1000)}" if detail else message, wait, body)

    def _retire_connections(self) -> None:
        """When one connection has gone silent the idle ones may have too, and each would cost a whole deadline."""
        task = asyncio.create_task(_close_later(self._session))
        self._retiring.add(task)
        task.add_done_callback(self._retiring.discard)
        self._session = _new_session()


@contextlib.asynccontextmanager
async def connect(kubeconfig: Path | None = None, context: str | None = None) -> AsyncIterator[ApiClient]:
    """A client for the cluster that kubectl would use."""
    async with ApiClient(await Credentials.find(kubeconfig, context)) as client:
        yield client


@functools.lru_cache(maxsize=16)
def _parameters(*query: tuple[str, str]) -> str:
    return f"&{urlencode(query)}"


@functools.lru_cache(maxsize=16)
def _timeouts(silence: float | None) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=silence)


def _new_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        # The server takes the field manager's name from the agent.
        headers={"User-Agent": "ballast", "Accept": JSON, "Accept-Encoding": "identity"},
        read_bufsize=2**20,
    )


async def _close_later(session: aiohttp.ClientSession) -> None:
    try:
        await asyncio.sleep(LONGEST_DEADLINE_SECONDS)
    finally:
        await session.close()


def cause_of(error: Exception) -> str:
    """Why an HTTP request got no reply, in words that hold no credentials."""
    if isinstance(error, aiohttp.InvalidURL | aiohttp.NonHttpUrlClientError):
        return "the URL is not valid"
    if isinstance(error, aiohttp.ClientPayloadError):
        return "the reply broke off"
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return str(error.certificate_error)
    if isinstance(error, aiohttp.ClientConnectorError):
        refused = isinstance(error.os_error, ConnectionRefusedError)
        return "connection refused" if refused else str(error.os_error) or type(error.os_error).__name__
    if isinstance(error, aiohttp.ClientResponseError):
        return f"{error.status} {error.message}"  # its own text has the proxy's URL, which may hold a password
    return str(error) or type(error).__name__
