import asyncio
import json
import time

import pytest

from scheduler.kube.client import MERGE_PATCH, connect
from scheduler.kube.errors import NoReplyError, NotLeaderError, StatusError
from scheduler.kube.reading import list_objects
from scheduler.kube.rights import Right, require
from scheduler.kube.verbs import describe
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import NAMESPACE, NODE
from scheduler.sandbox.manifests import node
from scheduler.sandbox.processes import free_port
from tests.faults.proxy import ANYTHING, list_of

DEFAULT = NAMESPACE.path(name="default")


@pytest.mark.parametrize(
    ("method", "path", "described"),
    [
        ("GET", "/api/v1/pods", ("list", "pods")),
        ("GET", "/api/v1/namespaces/shop", ("get", "namespaces")),
        ("POST", "/api/v1/namespaces/shop/pods/web-0/binding", ("create", "pods/binding")),
        ("PUT", "/apis/coordination.k8s.io/v1/namespaces/shop/leases/ballast", ("update", "leases")),
        ("GET", "/apis/apps/v1", ("get", "other")),
    ],
)
def test_a_request_is_described_without_any_objects_name(method, path, described):
    assert describe(method, path) == described


async def test_retry_after_is_obeyed(client, proxy):
    proxy.answer(ANYTHING, 429, times=1, headers={"Retry-After": "2"})
    assert json.loads(await client.request("GET", DEFAULT))["kind"] == "Namespace"
    first, second = proxy.exchanges
    assert second.at - first.at >= 1.99


async def test_a_redirect_is_not_followed(client, proxy):
    proxy.answer(ANYTHING, 307, times=1, headers={"Location": f"{proxy.url}/elsewhere"})
    with pytest.raises(StatusError, match="307"):
        await client.request("GET", DEFAULT)
    assert len(proxy.exchanges) == 1


async def test_a_write_that_may_have_been_applied_is_unclear_and_is_not_sent_again(client, proxy):
    proxy.lose_reply("POST")
    proxy.answer("POST", 500, times=1, headers={"Retry-After": "1"})
    for failure in (NoReplyError, StatusError):
        with pytest.raises(failure) as raised:
            await client.request("POST", NODE.path(), node("n1"))
        assert raised.value.unclear
    assert len(proxy.exchanges) == 2


async def test_a_write_is_not_sent_again_when_a_connection_that_was_in_use_before_breaks(client, proxy):
    await client.request("GET", DEFAULT)
    proxy.lose_reply("POST")
    with pytest.raises(NoReplyError) as raised:
        await client.request("POST", NODE.path(), node("n1"))
    assert raised.value.unclear
    assert len(proxy.seen("POST")) == 1


async def test_one_request_leaves_nothing_to_the_next(client, cluster):
    path = NODE.path(name="n1")
    await client.request("POST", NODE.path(), node("n1"))
    await client.request("PATCH", path, {"metadata": {"labels": {"a": "b"}}}, content_type=MERGE_PATCH)
    assert json.loads(await client.request("GET", path))["metadata"]["labels"]["a"] == "b"
    await client.request("DELETE", path)
    assert cluster.list("Node") == []


async def test_a_refused_connection_is_a_clear_failure(cluster):
    async with connect(cluster.kubeconfig_with({}, f"https://127.0.0.1:{free_port()}")) as client:
        with pytest.raises(NoReplyError, match="cannot reach the API server") as raised:
            await client.request("POST", NODE.path(), node("n1"))
    assert not raised.value.unclear


@pytest.mark.parametrize("pause", [0, 1.1])
async def test_one_timeout_discards_all_the_connections_that_went_silent(client, proxy, pause):
    await asyncio.gather(*(client.request("GET", DEFAULT) for _ in range(5)))
    proxy.silence()
    with pytest.raises(NoReplyError, match="no answer in time"):
        await client.request("GET", DEFAULT, deadline=0.2)
    await asyncio.sleep(pause)
    assert all(await asyncio.gather(*(client.request("GET", DEFAULT) for _ in range(5))))


async def test_the_fence_is_asked_again_once_connected_and_does_not_stop_reads(client, cluster):
    answers = [10.0]

    def fence():
        if not answers:
            raise NotLeaderError
        return answers.pop()

    client.fence = fence
    for _ in range(2):
        with pytest.raises(NotLeaderError):
            await client.request("POST", NODE.path(), node("n1"))
    assert (await list_objects(client, NODE)).objects == []


async def test_a_list_is_read_in_pages_and_starts_again_when_its_token_expires(client, proxy, cluster):
    cluster.create_many(node(f"n{number}") for number in range(7))
    proxy.answer(list_of("nodes") + r".*continue=\w", 410, times=1)
    listing = await list_objects(client, NODE, page_size=3)
    assert [each.name for each in listing.objects] == [f"n{number}" for number in range(7)]
    assert len(proxy.exchanges) == 2 + 3


async def test_every_missing_right_is_named(cluster, client):
    rights = [Right("list", "nodes"), Right("watch", "nodes"), Right("create", "pods", subresource="binding")]
    await require(client, rights)
    async with connect(cluster.user_kubeconfig("nobody")) as nobody:
        with pytest.raises(UserError, match="list, watch nodes; create pods/binding"):
            await require(nobody, rights)


async def test_a_request_that_is_cancelled_just_as_its_deadline_passes_stays_cancelled(client, proxy):
    """As in a process that was frozen, where both are due at once. A task that lived on would keep it from exiting."""
    held = proxy.hold(ANYTHING)
    request = asyncio.create_task(client.request("GET", DEFAULT, deadline=1))
    await asyncio.to_thread(held.wait_until_hit)
    loop = asyncio.get_running_loop()
    loop.call_later(1, request.cancel)
    loop.call_soon(time.sleep, 1.1)
    await asyncio.wait([request])
    assert request.cancelled()
