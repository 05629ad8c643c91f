"""One libcurl handle. It is set up once for its route, and then serves one request after another."""

import os
import ssl
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import pycurl
from yarl import URL

from scheduler.kube.access import TlsPem, tls_context
from scheduler.kube.errors import NotLeaderError
from scheduler.objects.errors import UserError

CONNECT_SECONDS = 5
IDLE_SECONDS = 15
"""A load balancer may drop an idle connection without a word."""

NO_ANSWER = "no answer in time"
INVALID_URL = "the URL is not valid"
# libcurl's own words for some of these would quote a URL, which may hold a password.
_CAUSES = {
    pycurl.E_OPERATION_TIMEDOUT: NO_ANSWER,
    pycurl.E_URL_MALFORMAT: INVALID_URL,
    pycurl.E_UNSUPPORTED_PROTOCOL: INVALID_URL,
    pycurl.E_COULDNT_RESOLVE_PROXY: "the proxy cannot be found",
    pycurl.E_PARTIAL_FILE: "the reply broke off",
    pycurl.E_FILESIZE_EXCEEDED: "the reply is larger than the limit",
    pycurl.E_ABORTED_BY_CALLBACK: "the connection broke",
}

Fence = Callable[[], float]
"""Gives the seconds for which a write may still land, or raises NotLeaderError."""


class Route(NamedTuple):
    """How a server is reached and trusted."""

    tls: TlsPem
    server_name: str | None = None
    """What its certificate must name, if not the URL's host."""
    proxy: str | None = None
    max_reply_bytes: int = 0
    """0 is no limit."""


class Message(NamedTuple):
    method: str
    url: str
    """Already quoted."""
    headers: Sequence[tuple[str, str]]
    body: bytes | None = None


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: int


class Transfer:
    def __init__(self, route: Route) -> None:
        self.route = route
        self.chunks: list[bytes] = []
        self.sent = False
        """Whether any of the request may have left."""
        self.held_back: NotLeaderError | None = None
        self._is_read = False
        self._fence: Fence | None = None
        self.curl = pycurl.Curl()
        callbacks = {pycurl.WRITEFUNCTION: self.chunks.append, pycurl.PREREQFUNCTION: self._before_sending}
        for option, value in (_options(route) | callbacks).items():
            self.curl.setopt(option, value)

    def prepare(self, message: Message, deadline: float | None = None, fence: Fence | None = None) -> None:
        method, url, headers, body = message
        self.sent, self._is_read, self._fence = False, method == "GET", fence
        setopt = self.curl.setopt
        if self.route.server_name:
            # libcurl holds the certificate to the URL's host, and can be told to connect to another.
            real = URL(url, encoded=True)
            setopt(pycurl.CONNECT_TO, [f"::{real.host_subcomponent}:"])
            url = _with_host(real, self.route.server_name)
            headers = [*headers, ("Host", real.host_port_subcomponent or "")]
        setopt(pycurl.URL, url.encode())
        # Without the last, a large body would wait for the server's leave, for up to a second.
        setopt(pycurl.HTTPHEADER, [*(f"{name}: {value}".encode() for name, value in headers), b"Expect:"])
        if body is None:
            setopt(pycurl.HTTPGET, True)
        else:
            setopt(pycurl.POSTFIELDS, body)
        setopt(pycurl.CUSTOMREQUEST, method)
        setopt(pycurl.TIMEOUT_MS, 0 if deadline is None else max(1, int(deadline * 1000)))

    @property
    def status(self) -> int:
        """0 until the server has given one."""
        return int(self.curl.getinfo(pycurl.RESPONSE_CODE))

    def take_reply(self) -> Reply:
        """With as much of the body as has come since the last call."""
        body = b"".join(self.chunks)
        self.chunks.clear()
        return Reply(self.status, body, self.curl.getinfo(pycurl.RETRY_AFTER))

    def cause_of(self, error: pycurl.error) -> str:
        code, text = cast(tuple[int, str], error.args)
        if code == pycurl.E_COULDNT_CONNECT and (number := self.curl.getinfo(pycurl.OS_ERRNO)):
            return os.strerror(number).lower()
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            return f"certificate verify failed: {text}"
        return _CAUSES.get(code) or text

    def _before_sending(self, *_addresses: object) -> int:
        """libcurl would repeat a write whose connection broke. And the process may have frozen while it connected."""
        if self.sent and not self._is_read:
            return pycurl.PREREQFUNC_ABORT
        try:
            if self._fence:
                self._fence()
        except NotLeaderError as error:
            self.held_back = error
            return pycurl.PREREQFUNC_ABORT
        self.sent = True
        return pycurl.PREREQFUNC_OK


def _with_host(url: URL, name: str) -> str:
    try:
        return str(url.with_host(name))
    except ValueError:
        raise UserError(f"the TLS server name {name!r} is not a host name") from None


def _options(route: Route) -> dict[int, Any]:
    proxy = URL(route.proxy or "")
    # As for kubectl, an HTTPS proxy is held to the same settings as the server.
    tls = {
        getattr(pycurl, prefix + name): value
        for name, value in _tls_options(route.tls).items()
        for prefix in ("", "PROXY_")
    }
    return tls | {
        pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
        pycurl.PATH_AS_IS: True,
        # The API server takes the field manager's name from the agent.
        pycurl.USERAGENT: "ballast",
        # Empty ones keep libcurl from reading the environment.
        pycurl.PROXY: str(proxy),
        pycurl.NOPROXY: "",
        pycurl.PROXYPORT: proxy.port or 0,
        # A resumed session would keep the identity that it began with.
        pycurl.SSL_SESSIONID_CACHE: False,
        pycurl.CONNECTTIMEOUT: CONNECT_SECONDS,
        pycurl.MAXAGE_CONN: IDLE_SECONDS,
        pycurl.MAXFILESIZE_LARGE: route.max_reply_bytes,
        pycurl.NOSIGNAL: True,
        # On a shared HTTP/2 connection, one refusal or restart would leave every write on it in doubt.
        pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
    }


def _tls_options(tls: TlsPem) -> dict[str, Any]:
    tls_context(tls)  # It says what is wrong with them, where libcurl would only fail to connect.
    system = ssl.get_default_verify_paths()
    options: dict[str, Any] = {
        "SSL_VERIFYPEER": tls.verify,
        "SSL_VERIFYHOST": 2 if tls.verify else 0,
        # A given authority is the only one.
        "CAINFO": None if tls.authority else system.cafile,
        "CAPATH": None if tls.authority else system.capath,
    }
    if tls.authority:
        options["CAINFO_BLOB"] = tls.authority.encode()
    if tls.certificate_and_key:
        options["SSLCERT_BLOB"] = options["SSLKEY_BLOB"] = tls.certificate_and_key.encode()
    return options
