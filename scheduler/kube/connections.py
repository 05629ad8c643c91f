"""A pool of HTTP connections. It is libcurl's, which takes under half of aiohttp's CPU time for a request."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from http import HTTPStatus

import pycurl

from scheduler.kube.errors import NoReplyError
from scheduler.kube.transfer import NO_ANSWER, Fence, Message, Reply, Route, Transfer

LONGEST_DEADLINE_SECONDS = 120.0
MOST_IDLE = 128
STREAM_BUFFER_BYTES = 2**18


class Connections:
    """Redirects are not followed. A request with no whole reply raises NoReplyError, which holds no credentials."""

    def __init__(self) -> None:
        self._pool = _new_pool()
        self._idle: list[Transfer] = []
        self._retiring: dict[pycurl.AsyncCurlMulti, asyncio.Task[None]] = {}

    async def close(self) -> None:
        for task in self._retiring.values():
            task.cancel()
        for pool in (self._pool, *self._retiring):
            await pool.aclose()
        while self._idle:
            self._idle.pop().curl.close()

    async def send(self, route: Route, message: Message, deadline: float, fence: Fence | None = None) -> Reply:
        """The fence is asked just as the request leaves."""
        transfer, pool = self._transfer_for(route), self._pool
        try:
            transfer.prepare(message, deadline, fence)
            await pool.add_handle(transfer.curl)
        except pycurl.error as error:
            failure = self._failure(transfer, pool, transfer.cause_of(error))
            _discard(transfer, pool)
            raise failure from None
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
        transfer, pool, news = Transfer(route), self._pool, asyncio.Event()

        def keep(chunk: bytes) -> None:
            transfer.chunks.append(chunk)
            news.set()

        transfer.curl.setopt(pycurl.WRITEFUNCTION, keep)
        transfer.curl.setopt(pycurl.HEADERFUNCTION, lambda line: news.set())
        # Over HTTP/1.1, libcurl reads only some twenty events in a turn of the loop.
        transfer.curl.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_2TLS)
        transfer.curl.setopt(pycurl.BUFFERSIZE, STREAM_BUFFER_BYTES)
        transfer.prepare(message)
        end, ended = pool.add_handle(transfer.curl), False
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
            raise self._failure(transfer, pool, NO_ANSWER) from None
        except pycurl.error as error:
            raise self._failure(transfer, pool, transfer.cause_of(error)) from None
        finally:
            end.cancel()
            _discard(transfer, pool)

    def _transfer_for(self, route: Route) -> Transfer:
        if self._idle:
            if (transfer := self._idle.pop()).route == route:
                return transfer
            transfer.curl.close()
        return Transfer(route)

    def _failure(self, transfer: Transfer, pool: pycurl.AsyncCurlMulti, cause: str) -> NoReplyError:
        """When one connection has gone silent the others may have too, and each would cost a whole deadline."""
        if cause == NO_ANSWER and pool is self._pool:
            self._retiring[pool] = asyncio.create_task(self._close_later(pool))
            self._pool = _new_pool()
        return NoReplyError(cause, sent=transfer.sent)

    async def _close_later(self, pool: pycurl.AsyncCurlMulti) -> None:
        await asyncio.sleep(LONGEST_DEADLINE_SECONDS)
        del self._retiring[pool]
        await pool.aclose()


def _new_pool() -> pycurl.AsyncCurlMulti:
    pool = pycurl.AsyncCurlMulti()
    pool.setopt(pycurl.M_MAXCONNECTS, MOST_IDLE)
    return pool


def _discard(transfer: Transfer, pool: pycurl.AsyncCurlMulti) -> None:
    """At once, so that no request leaves after its sender has ended."""
    with contextlib.suppress(RuntimeError):  # It has ended already.
        pool.remove_handle(transfer.curl)
    transfer.curl.close()
