"""Requests that plugins make of servers other than the API server. Ballast's own credentials never go with them."""

import asyncio
from pathlib import Path
from typing import Self

import msgspec
from yarl import URL

from scheduler.framework import requests
from scheduler.kube.access import TlsPem
from scheduler.kube.client import JSON
from scheduler.kube.connections import Connections
from scheduler.kube.transfer import INVALID_URL, NO_ANSWER, Fence, Message, Route
from scheduler.objects.errors import UserError

IN_FLIGHT = 64
MAX_REPLY_BYTES = 64 * 2**20


class HttpCalls:
    def __init__(self) -> None:
        self._connections = Connections()
        self._turns = asyncio.Semaphore(IN_FLIGHT)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connections.close()

    async def send(self, call: requests.HttpCall, fence: Fence | None) -> requests.Response:
        try:
            async with asyncio.timeout(call.timeout), self._turns:
                route = Route(_tls(call.tls), call.tls.server_name, max_reply_bytes=MAX_REPLY_BYTES)
                reply = await self._connections.send(route, _message(call), call.timeout, fence)
        except TimeoutError:
            raise requests.CallError(NO_ANSWER) from None
        except (OSError, ValueError, UserError) as error:
            raise requests.CallError(str(error)) from None
        return requests.Response(reply.status, reply.body)


def _message(call: requests.HttpCall) -> Message:
    try:
        url = URL(call.url)
    except ValueError:
        raise UserError(INVALID_URL) from None  # Its own text may quote a password.
    if url.scheme not in ("http", "https") or not url.host:
        raise UserError(INVALID_URL)
    headers = [("Accept", JSON)] if call.body is None else [("Accept", JSON), ("Content-Type", JSON)]
    if call.bearer_token_file:
        if not (token := _text(b"", call.bearer_token_file).strip()).isprintable():
            raise UserError(f"the token in {call.bearer_token_file} has a line break or control character in it")
        headers.append(("Authorization", f"Bearer {token}"))
    return Message(call.method, str(url), headers, None if call.body is None else msgspec.json.encode(call.body))


def _tls(tls: requests.Tls) -> TlsPem:
    identity = f"{_text(tls.cert_data, tls.cert_file)}\n{_text(tls.key_data, tls.key_file)}".strip()
    return TlsPem(_text(tls.ca_data, tls.ca_file) or None, identity or None, not tls.insecure)


def _text(data: bytes, file: str) -> str:
    return (data or (Path(file).read_bytes() if file else b"")).decode("utf-8-sig")
