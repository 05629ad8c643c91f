"""Gives kopf the credentials that the rest of Ballast uses, so that they rotate in one place."""

from http import HTTPStatus
from typing import Any, cast

import aiohttp
import kopf

from scheduler.kube.access import tls_context
from scheduler.kube.credentials import Credentials


def register_login(registry: kopf.OperatorRegistry, credentials: Credentials) -> None:
    @kopf.on.login(registry=registry)
    async def log_in(**_: Any) -> kopf.AiohttpSession:
        session = cast(aiohttp.ClientSession, _Session(credentials))
        return kopf.AiohttpSession(server=credentials.access.server, aiohttp_session=session)


class _Session:
    """An aiohttp session that sends whatever credentials are current."""

    def __init__(self, credentials: Credentials) -> None:
        self._credentials = credentials
        self._session = aiohttp.ClientSession(headers={"User-Agent": "ballast"})

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    async def request(self, *, headers: dict[str, str] | None, **options: Any) -> aiohttp.ClientResponse:
        access = self._credentials.current()
        response = await self._session.request(
            headers=[*access.headers, *(headers or {}).items()],
            ssl=tls_context(access.tls),
            server_hostname=access.server_name,
            proxy=access.proxy,
            **options,
        )
        if response.status == HTTPStatus.UNAUTHORIZED:
            response.close()
            await self._credentials.replace(access)
            # kopf retries this with back-off. After a 401 it would log in again at once, without end.
            raise aiohttp.ClientConnectionError("the API server does not accept these credentials")
        return response
