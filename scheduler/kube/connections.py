"""A pool of HTTP connections. It is libcurl's, which takes under half of aiohttp's CPU time for a request."""

import asyncio
import contextlib
import time
from collections.abc import AsyncGenerator
from http import HTTPStatus

import pycurl

from scheduler.kube.errors import NoReplyError
from scheduler.kube.transfer import NO_ANSWER, Fence, Message, Reply, Route, Transfer

MOST_IDLE = 128
STREAM_BUFFER_BYTES = 2**18


class Connections:
    """Redirects are not followed. A request with no whole reply raises NoReplyError, which holds no credentials."""

    def __init__(self) -> None:
        # Apart, or a stream would take over a request's connection, and with it HTTP/1.1.
        self._for_requests, self._for_streams = _new_pool(), _new_pool()
        self._idle: list[Transfer] = []
        self._timed_out_at: float | None = None

    async def close(self) -> None:
        await self._for_requests.aclose()
        await self._for_streams.aclose()
        while self._idle:
            self._idle.pop().curl.close()

    async def send(self, route: Route, message: Message, deadline: float, fence: Fence | None = None) -> Reply:
        """The fence is asked just as the request leaves."""
        transfer, pool = self._transfer_for(route), self._for_requests
        try:
            transfer.prepare(message, deadline, fence)
            await self._start(transfer, pool)
        except pycurl.error as error:
            cause = transfer.cause_of(error)
            _discard(transfer, pool)
            raise transfer.held_back or self._failure(transfer, cause) from None
        except BaseException:
            _discard(transfer, pool)
            raise
        reply = transfer.take_reply()
        if len(self._idle) < MOST_IDLE:
            self._idle.append(transfer)
        else:
            transfer.curl.close()
        return reply

    async def stream(self, route: Route, message: Message, silence: float) -> AsyncGenerator[Reply, None]:
        """A success in pieces as they arrive, the first of which may be empty. Any other reply comes whole."""
        transfer, pool, news = Transfer(route), self._for_streams, asyncio.Event()

        def keep(chunk: bytes) -> None:
            transfer.chunks.append(chunk)
            news.set()

        transfer.curl.setopt(pycurl.WRITEFUNCTION, keep)
        transfer.curl.setopt(pycurl.HEADERFUNCTION, lambda line: news.set())
        # Over HTTP/1.1, libcurl reads only some twenty events in a turn of the loop.
        transfer.curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_2TLS)
        transfer.curl.setopt(pycurl.BUFFERSIZE, STREAM_BUFFER_BYTES)
        transfer.prepare(message)
        end, ended = self._start(transfer, pool), False
        end.add_done_callback(lambda _: news.set())
        try:
            while not ended:
                async with asyncio.timeout(silence):
                    await news.wait()
                news.clear()
                ended = end.done()
                if transfer.status == HTTPStatus.OK:
                    yield transfer.take_reply()
            end.result()
            if transfer.status != HTTPStatus.OK:
                yield transfer.take_reply()
        except TimeoutError:
            raise self._failure(transfer, NO_ANSWER) from None
        except pycurl.error as error:
            raise self._failure(transfer, transfer.cause_of(error)) from None
        finally:
            end.cancel()
            _discard(transfer, pool)

    def _transfer_for(self, route: Route) -> Transfer:
        if self._idle:
            if (transfer := self._idle.pop()).route == route:
                return transfer
            transfer.curl.close()
        return Transfer(route)

    def _start(self, transfer: Transfer, pool: pycurl.AsyncCurlMulti) -> asyncio.Future[pycurl.Curl]:
        """When one connection has gone silent all the older ones may have, and each would cost a whole deadline."""
        if self._timed_out_at is not None:
            whole_seconds = int(time.monotonic() - self._timed_out_at)
            transfer.curl.setopt(pycurl.FRESH_CONNECT, not whole_seconds)
            transfer.curl.setopt(pycurl.MAXLIFETIME_CONN, whole_seconds)
        return pool.add_handle(transfer.curl)

    def _failure(self, transfer: Transfer, cause: str) -> NoReplyError:
        if cause == NO_ANSWER:
            self._timed_out_at = time.monotonic()
        return NoReplyError(cause, sent=transfer.sent)


def _new_pool() -> pycurl.AsyncCurlMulti:
    pool = pycurl.AsyncCurlMulti()
    pool.setopt(pycurl.M_MAXCONNECTS, MOST_IDLE)
    # A connection that is shared is never idle, so it would not be given up for its age.
    pool.setopt(pycurl.M_PIPELINING, pycurl.PIPE_NOTHING)
    return pool


def _discard(transfer: Transfer, pool: pycurl.AsyncCurlMulti) -> None:
    """At once, so that no request leaves after its sender has ended."""
    with contextlib.suppress(RuntimeError):  # It has ended already.
        pool.remove_handle(transfer.curl)
    transfer.curl.close()
