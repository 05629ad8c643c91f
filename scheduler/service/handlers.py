"""Who carries out each kind of request that a plugin can yield.

Another package adds kinds with an entry point in `ballast.handlers` that names a dict like `BUILT_IN`.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

from yarl import URL

from scheduler.engine.messages import ReadPod
from scheduler.framework import requests
from scheduler.framework.requests import ApiCall, BindResult, ConfirmBinding, CreateBinding, Evict, HttpCall, Response
from scheduler.kube.backoff import persistently
from scheduler.kube.binding import Binder
from scheduler.kube.client import JSON, MERGE_PATCH, ApiClient
from scheduler.kube.errors import StatusError
from scheduler.kube.pod_writes import delete_victim, evict_victim
from scheduler.kube.reading import read_object
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import DISRUPTION_BUDGET, POD, Kind
from scheduler.objects.pod import Pod
from scheduler.service.http_calls import HttpCalls

ENTRY_POINTS = "ballast.handlers"
EVICTION_TRIES = 5


@dataclass(frozen=True, slots=True)
class Outside:
    """What a handler may use. Writes through `api` are held back once the lease is in doubt."""

    api: ApiClient
    binder: Binder
    http: HttpCalls
    is_current: Callable[[Kind[Any]], bool]
    """Whether a kind is being watched, and its watch is up."""


Handler = Callable[[Any, Outside], Awaitable[Any]]
"""Gives the request's result. What it raises reaches the plugin as a `CallError`. It must not block."""


async def _create_binding(request: CreateBinding, outside: Outside) -> BindResult:
    refusal = await outside.binder.bind(request.pod, request.node)
    return BindResult(not refusal, refusal)


async def _confirm_binding(request: ConfirmBinding, outside: Outside) -> BindResult:
    node = await outside.binder.confirm(request.pod)
    return BindResult(bool(node), "" if node else "the pod was not bound")


async def _evict(request: Evict, outside: Outside) -> None:
    # A budget may have been made unseen. The Eviction API refuses any pod that has several, so those are deleted.
    checked = request.budgets == 1 or (request.budgets == 0 and not outside.is_current(DISRUPTION_BUDGET))
    remove = evict_victim if checked else delete_victim
    await persistently(lambda: remove(outside.api, request.victim, request.message), EVICTION_TRIES)


async def _read_pod(request: ReadPod, outside: Outside) -> Pod | None:
    try:
        async with asyncio.timeout(request.seconds):
            return await read_object(outside.api, POD, request.namespace, request.name)
    except TimeoutError:
        raise requests.CallError("the pod could not be read in time") from None


async def _call_api(request: ApiCall, outside: Outside) -> Response:
    url = URL(request.path)
    if url.absolute or not url.path.startswith("/"):
        raise requests.CallError("the path of an ApiCall must start with a single /")
    content_type = MERGE_PATCH if request.method == "PATCH" else JSON
    try:
        status, body = await outside.api.exchange(
            request.method, url.raw_path, request.body, query=url.query, content_type=content_type
        )
    except StatusError as error:
        return Response(error.status, error.body)
    return Response(status, body)


async def _call_http(request: HttpCall, outside: Outside) -> Response:
    # An extender may bind for us.
    return await outside.http.send(request, outside.api.fence)


BUILT_IN: Mapping[type[requests.Request], Handler] = {
    CreateBinding: _create_binding,
    ConfirmBinding: _confirm_binding,
    Evict: _evict,
    ReadPod: _read_pod,
    ApiCall: _call_api,
    HttpCall: _call_http,
}


def load_handlers() -> dict[type[requests.Request], Handler]:
    handlers = dict(BUILT_IN)
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            added = dict(entry.load())
        except Exception as error:
            raise UserError(f"the handlers {entry.name!r} ({entry.value}) cannot be loaded: {error!r}") from None
        if taken := added.keys() & handlers.keys():
            raise UserError(f"the handlers {entry.name!r} name {taken.pop().__name__}, which already has a handler")
        handlers |= added
    return handlers
