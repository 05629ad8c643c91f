"""HTTP to the API server: bytes in, bytes out, a deadline on everything, and little work per request."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from http import HTTPStatus
from http.client import responses
from pathlib import Path
from typing import Self, TypedDict, Unpack
from urllib.parse import urlencode

import msgspec

from scheduler.kube.access import Access
from scheduler.kube.connections import Connections
from scheduler.kube.credentials import Credentials
from scheduler.kube.errors import NoReplyError, StatusError
from scheduler.kube.transfer import Fence, Message, Reply, Route
from scheduler.kube.verbs import describe
from scheduler.objects.text import clipped

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
TRUSTED_BODY = {"fieldValidation": "Ignore"}
"""A query that spares the server the search for misspelled fields."""

DEADLINE_SECONDS = 15.0
LONGEST_RETRY_AFTER_SECONDS = 60.0
TRIES_WHEN_THROTTLED = 5

Observer = Callable[[str, str, str], None]
"""Told the verb, resource and status code of each request. The code is "error" when there was no reply."""


class Options(TypedDict, total=False):
    query: Mapping[str, str] | None
    content_type: str
    deadline: float
    tries: int


class Status(msgspec.Struct):
    """The body of a refusal, and of a watch's ERROR event."""

    code: int = 0
    message: str = ""


class ApiClient:
    """One pool of connections. Use it with `async with`; `connect` is the short way to get one."""

    def __init__(self, credentials: Credentials, observer: Observer | None = None) -> None:
        self.credentials = credentials
        self.fence: Fence | None = None
        """When set, asked before every write."""
        self._observe: Observer = observer or (lambda verb, resource, code: None)
        self._connections = Connections()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connections.close()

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
        parameters = _parameters(*query.items()) if query else ""
        while True:
            tries -= 1
            seconds = min(deadline, fence()) if fence else deadline
            access = self.credentials.current()
            # The server is given the same deadline, so that a write cannot land long after we gave up on it.
            message = _message(access, method, f"{path}?timeout={seconds:.1f}s{parameters}", content_type, data)
            try:
                return await self._send(access, message, seconds, fence, *describe(method, path))
            except StatusError as error:
                if tries <= 0 or not error.retry_after or error.unclear:
                    raise
                await asyncio.sleep(error.retry_after)

    async def watch(self, path: str, query: Mapping[str, str], silence: float) -> AsyncGenerator[list[bytes], None]:
        """Whole lines of any length as they arrive, after one empty batch that says the watch is open."""
        access, resource = self.credentials.current(), describe("GET", path)[1]
        message = _message(access, "GET", f"{path}?watch=true&{urlencode(query)}", JSON, None)
        try:
            async with contextlib.aclosing(self._connections.stream(_route(access), message, silence)) as pieces:
                piece: Reply | None = (first := await anext(pieces))
                self._observe("watch", resource, str(first.status))
                if first.status != HTTPStatus.OK:
                    raise await self._refusal(first, access, f"watch {resource}")
                yield []
                unfinished: list[bytes] = []
                while piece is not None:
                    *lines, rest = piece.body.split(b"\n")
                    if lines:
                        lines[0] = b"".join((*unfinished, lines[0]))
                        unfinished.clear()
                        yield lines
                    unfinished.append(rest)
                    piece = await anext(pieces, None)
        except NoReplyError as error:
            raise self._unanswered(error, access, "watch", resource) from None

    async def _send(
        self, access: Access, message: Message, deadline: float, fence: Fence | None, verb: str, resource: str
    ) -> tuple[int, bytes]:
        try:
            reply = await self._connections.send(_route(access), message, deadline, fence)
        except NoReplyError as error:
            raise self._unanswered(error, access, verb, resource) from None
        self._observe(verb, resource, str(reply.status))
        if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise await self._refusal(reply, access, f"{verb} {resource}")
        return reply.status, reply.body

    def _unanswered(self, error: NoReplyError, access: Access, verb: str, resource: str) -> NoReplyError:
        self._observe(verb, resource, "error")
        message = f"cannot reach the API server at {access.server} to {verb} {resource}: {error}"
        return NoReplyError(message, sent=error.unclear)

    async def _refusal(self, reply: Reply, access: Access, action: str) -> StatusError:
        status, body, asked = reply
        try:
            detail = msgspec.json.decode(body, type=Status).message
        except ValueError:
            detail = ""
        wait = min(float(asked), LONGEST_RETRY_AFTER_SECONDS)
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            wait = wait or 1.0
        elif status == HTTPStatus.UNAUTHORIZED:
            detail = "it does not accept these credentials"
            wait = 0.01 if await self.credentials.replace(access) else 0.0
        message = f"the API server at {access.server} refused to {action} ({status} {responses.get(status, 'Unknown')})"
        return StatusError(status, f"{message}: {clipped(detail, 1000)}" if detail else message, wait, body)


@contextlib.asynccontextmanager
async def connect(kubeconfig: Path | None = None, context: str | None = None) -> AsyncIterator[ApiClient]:
    """A client for the cluster that kubectl would use."""
    async with ApiClient(await Credentials.find(kubeconfig, context)) as client:
        yield client


@functools.lru_cache(maxsize=16)
def _parameters(*query: tuple[str, str]) -> str:
    return f"&{urlencode(query)}"


def _route(access: Access) -> Route:
    return Route(access.tls, access.server_name, access.proxy)


def _message(access: Access, method: str, target: str, content_type: str, body: bytes | None) -> Message:
    return Message(
        method, access.server + target, (*access.headers, ("Accept", JSON), ("Content-Type", content_type)), body
    )
