"""Requests that plugins make of servers other than the API server. Ballast's own credentials never go with them."""

import asyncio
from pathlib import Path
from typing import Self

import aiohttp
import msgspec

from scheduler.framework import requests
from scheduler.kube.access import TlsPem
from scheduler.kube.client import JSON, Fence, cause_of, tls_context
from scheduler.objects.errors import UserError

IN_FLIGHT = 64
MAX_REPLY_BYTES = 64 * 2**20


class HttpCalls:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            cookie_jar=aiohttp.DummyCookieJar(), headers={"User-Agent": "ballast"}, timeout=aiohttp.ClientTimeout()
        )
        self._turns = asyncio.Semaphore(IN_FLIGHT)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def send(self, call: requests.HttpCall, fence: Fence | None) -> requests.Response:
        try:
            async with self._turns, asyncio.timeout(call.timeout):
                if fence:
                    fence()
                return await self._send(call)
        except (aiohttp.ClientError, OSError, ValueError, UserError) as error:
            raise requests.CallError(cause_of(error)) from None

    async def _send(self, call: requests.HttpCall) -> requests.Response:
        headers = {"Accept": JSON} if call.body is None else {"Accept": JSON, "Content-Type": JSON}
        if call.bearer_token_file:
            headers["Authorization"] = f"Bearer {_text(b'', call.bearer_token_file).strip()}"
        async with self._session.request(
            call.method,
            call.url,
            data=None if call.body is None else msgspec.json.encode(call.body),
            headers=headers,
            ssl=tls_context(_tls(call.tls)),
            server_hostname=call.tls.server_name or None,
            allow_redirects=False,
        ) as response:
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise ValueError(f"the reply is larger than the limit of {MAX_REPLY_BYTES >> 20} MiB")
            return requests.Response(response.status, bytes(body))


def _tls(tls: requests.Tls) -> TlsPem:
    identity = f"{_text(tls.cert_data, tls.cert_file)}\n{_text(tls.key_data, tls.key_file)}".strip()
    return TlsPem(_text(tls.ca_data, tls.ca_file) or None, identity or None, not tls.insecure)


def _text(data: bytes, file: str) -> str:
    return (data or (Path(file).read_bytes() if file else b"")).decode("utf-8-sig")
