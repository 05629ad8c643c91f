"""Finds credentials where kubectl does, and keeps them fresh."""

import asyncio
import dataclasses
import logging
import os
import time
from pathlib import Path

from yarl import URL

from scheduler.kube.access import Access, TlsPem
from scheduler.kube.exec_plugin import ExecPlugin
from scheduler.objects.errors import UserError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
REREAD_SECONDS = 60.0
LEAST_SECONDS_BETWEEN_REFUSALS = 1.0

log = logging.getLogger(__name__)


class Credentials:
    """`access` is always the latest that could be read. Make one with `await Credentials.find()`."""

    access: Access

    def __init__(self, paths: list[Path], context: str | None) -> None:
        self._paths = paths
        self._context = context
        self._plugin = ExecPlugin()
        self._read_at = time.monotonic()
        self._refused_at = -LEAST_SECONDS_BETWEEN_REFUSALS
        self._reading: asyncio.Task[None] | None = None

    @classmethod
    async def find(cls, kubeconfig: Path | None = None, context: str | None = None) -> "Credentials":
        """Use the given file, else $KUBECONFIG, else ~/.kube/config, else the pod's service account."""
        credentials = cls([kubeconfig] if kubeconfig else _default_paths(), context)
        credentials.access = await credentials._read()
        return credentials

    def current(self) -> Access:
        """Never waits: a slow plugin must not hold up the lease while the old token is still good."""
        if time.monotonic() - self._read_at > REREAD_SECONDS:
            self._start_reading()
        return self.access

    async def replace(self, refused: Access) -> bool:
        """After a 401: read again, once for all the requests that got one. Says whether there is anything new."""
        if self.access == refused and time.monotonic() - self._refused_at >= LEAST_SECONDS_BETWEEN_REFUSALS:
            self._refused_at = time.monotonic()
            self._plugin.forget()
            self._start_reading()
        if self._reading:
            await asyncio.shield(self._reading)
        return self.access != refused

    def _start_reading(self) -> None:
        self._read_at = time.monotonic()
        self._reading = self._reading or asyncio.create_task(self._reread())

    async def _reread(self) -> None:
        try:
            access = await self._read()
            if access.server != self.access.server:
                raise UserError(f"they are now for {access.server}")
            if access.tls != self.access.tls:
                access.tls.context()  # a certificate and its key may be caught halfway through their rotation
            self.access = access
        except UserError as error:
            log.warning("Keeping the old credentials: %s", error)
        finally:
            self._reading = None

    async def _read(self) -> Access:
        if self._paths:
            from scheduler.kube.kubeconfig import read_kubeconfig

            # Pinned, so that `kubectl config use-context` does not change who a running process is.
            access, self._context = await read_kubeconfig(self._paths, self._context, self._plugin)
        elif self._context:
            raise UserError(f"there is no kubeconfig in which to find the context {self._context!r}")
        else:
            access = _read_service_account()
        return _checked(access)


def _search_path() -> str:
    return os.environ.get("KUBECONFIG") or "~/.kube/config"


def _default_paths() -> list[Path]:
    names = filter(None, _search_path().split(os.pathsep))
    paths = (Path(os.path.expanduser(name)) for name in names)  # noqa: PTH111 (never raises)
    return [path for path in paths if os.access(path, os.F_OK)]


def _read_service_account() -> Access:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not host or not port:
        raise UserError(f"found no kubeconfig at {_search_path()}, and this is not a pod: pass --kubeconfig FILE")
    try:
        token, namespace, authority = (
            (SERVICE_ACCOUNT / name).read_text() for name in ("token", "namespace", "ca.crt")
        )
    except OSError as error:
        raise UserError(f"the pod's service account cannot be read: {error}") from None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Access(server, namespace.strip(), TlsPem(authority), (("Authorization", f"Bearer {token.strip()}"),))


def _checked(access: Access) -> Access:
    if not all(value.isprintable() for _, value in access.headers):
        raise UserError("the token or user name for the API server has a line break or control character in it")
    server = _http_url(access.server, "the API server's address").with_user(None)
    proxy = access.proxy or _proxy_from_environment(server)
    if proxy:
        _http_url(proxy, "the proxy's address")
    return dataclasses.replace(access, server=str(server).rstrip("/"), proxy=proxy)


def _http_url(text: str, what: str) -> URL:
    try:
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    except (ValueError, TypeError):
        pass
    raise UserError(f"{what} is not an http:// or https:// URL")


def _proxy_from_environment(server: URL) -> str | None:
    variable = f"{server.scheme}_proxy"
    proxy = os.environ.get(variable.upper()) or os.environ.get(variable)
    if not proxy or server.host in ("localhost", "127.0.0.1", "::1"):
        return None
    # Unlike the standard library, this knows the address ranges that clusters put in NO_PROXY.
    from requests.utils import should_bypass_proxies

    if should_bypass_proxies(str(server), no_proxy=None):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
