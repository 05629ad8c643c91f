"""Consistent reads of one object or of a whole kind, decoded straight from bytes."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from http import HTTPStatus
from typing import Generic, NamedTuple, TypeVar

import msgspec

from scheduler.kube.client import ApiClient
from scheduler.kube.errors import NoReplyError, StatusError
from scheduler.objects.kinds import Kind
from scheduler.objects.metadata import Identified

T = TypeVar("T", bound=Identified)

PAGE_SIZE = 1000
PAGE_DEADLINE_SECONDS = 60.0
FRESH_STARTS = 3
TURNS_TO_SEND = 2

log = logging.getLogger(__name__)


class Metadata(msgspec.Struct, rename="camel", gc=False):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    next_page: str = msgspec.field(name="continue", default="")


class _Anything(msgspec.Struct, gc=False):
    metadata: Metadata


class Page(msgspec.Struct, gc=False):
    metadata: Metadata
    items: list[msgspec.Raw] | None = None


class Listing(NamedTuple, Generic[T]):
    objects: list[T]
    version: str
    """Where a watch goes on from. Empty when the cluster lacks an optional kind."""


_decode_page = msgspec.json.Decoder(Page).decode
_decode_anything = msgspec.json.Decoder(_Anything).decode


def read_metadata(text: bytes | msgspec.Raw) -> Metadata:
    return _decode_anything(text).metadata


def decode_or_skip(kind: Kind[T], text: msgspec.Raw) -> T | None:
    try:
        return kind.decode(text)
    except Exception as error:  # whatever one odd object does to a decoder, the others must still be read
        metadata = read_metadata(text)
        log.error("Passing over %s %s/%s, which cannot be read: %s", kind, metadata.namespace, metadata.name, error)
        return None


async def read_object(client: ApiClient, kind: Kind[T], namespace: str, name: str) -> T | None:
    """The object as it is now, or None if there is none."""
    try:
        return kind.decode(await client.request("GET", kind.path(namespace, name)))
    except StatusError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            return None
        raise


async def list_objects(client: ApiClient, kind: Kind[T], page_size: int = PAGE_SIZE) -> Listing[T]:
    """Every object of a kind, at one version that is no older than this call."""
    starts_left = FRESH_STARTS
    while True:
        objects: list[T] = []
        try:
            async with aclosing(pages(client, kind.path(), {"limit": str(page_size)})) as stream:
                async for page in stream:
                    objects += [each for raw in page.items or () if (each := decode_or_skip(kind, raw)) is not None]
            return Listing(objects, page.metadata.resource_version)
        except StatusError as error:
            if kind.optional and await _is_absent(client, kind, error):
                return Listing([], "")
            # The continue token has expired. The one offered in its place would mix two versions, so start again.
            if error.status != HTTPStatus.GONE or not starts_left:
                raise
            starts_left -= 1


async def pages(client: ApiClient, path: str, query: Mapping[str, str]) -> AsyncGenerator[Page, None]:
    """A list's pages, undecoded. The server prepares the next while the caller works on this one."""

    async def fetch(token: str) -> Page:
        body = await client.request("GET", path, query={**query, "continue": token}, deadline=PAGE_DEADLINE_SECONDS)
        try:
            return _decode_page(body)
        except ValueError as error:
            raise NoReplyError(f"the answer to {path} is not a Kubernetes list: {error}", sent=True) from None

    page = await fetch("")
    while page.metadata.next_page:
        following = asyncio.create_task(fetch(page.metadata.next_page))
        try:
            for _ in range(TURNS_TO_SEND):  # lets the request leave before the caller takes the processor
                await asyncio.sleep(0)
            yield page
            page = await following
        finally:
            following.cancel()
    yield page


async def _is_absent(client: ApiClient, kind: Kind[T], refusal: StatusError) -> bool:
    if refusal.status != HTTPStatus.FORBIDDEN:
        return refusal.status == HTTPStatus.NOT_FOUND
    # Rights are checked before existence, and nobody should need a right to what is not there.
    return not await is_served(client, kind)


class _Resources(msgspec.Struct):
    resources: list[Metadata] = []


async def is_served(client: ApiClient, kind: Kind[T]) -> bool:
    try:
        body = await client.request("GET", kind.path().rpartition("/")[0])
    except StatusError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            return False
        raise
    return any(each.name == kind.plural for each in msgspec.json.decode(body, type=_Resources).resources)
