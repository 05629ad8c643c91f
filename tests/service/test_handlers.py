"""The requests that plugins can yield."""

import dataclasses
import json
import ssl
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from scheduler.framework import requests
from scheduler.kube import binding
from scheduler.kube.binding import Binder
from scheduler.kube.client import connect
from scheduler.kube.errors import NotLeaderError
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.processes import free_port
from scheduler.service import handlers, http_calls
from scheduler.service.handlers import BUILT_IN, Outside, load_handlers
from scheduler.service.http_calls import HttpCalls
from tests.faults.conftest import proxy  # noqa: F401
from tests.faults.proxy import BINDING
from tests.support.rules import READY, budget


@pytest.fixture
async def outside(cluster, ballast_token, proxy):  # noqa: F811
    async with connect(cluster.kubeconfig_with({"token": ballast_token}, proxy.url)) as api, HttpCalls() as http:
        yield Outside(api, Binder(api, lambda: None), http, lambda kind: True)


@pytest.fixture
def ask(outside):
    return lambda request: BUILT_IN[type(request)](request, outside)


@pytest.fixture
async def server(control_plane):
    """Answers with what it was sent. It wants a client certificate."""

    async def echo(request):
        if request.path == "/moved":
            raise web.HTTPTemporaryRedirect("/")
        return web.json_response({"body": await request.text(), "token": request.headers.get("Authorization")})

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=control_plane.ca_file)
    tls.load_cert_chain(control_plane.certificate_file, control_plane.key_file)
    tls.verify_mode = ssl.CERT_REQUIRED
    application = web.Application()
    application.router.add_route("*", "/{path:.*}", echo)
    running = TestServer(application)
    await running.start_server(ssl=tls)
    yield f"https://127.0.0.1:{running.port}"
    await running.close()


@pytest.fixture
def tls(control_plane):
    certificate, key = control_plane.authority.issue("ballast")
    return requests.Tls(ca_file=str(control_plane.ca_file), cert_data=certificate, key_data=key)


async def test_a_victim_is_marked_and_then_deleted(cluster, ask):
    victim = POD.convert(cluster.create(pod("victim", node="n1")))
    await ask(requests.Evict(victim, "for another"))
    now = POD.convert(cluster.get("Pod", "victim"))
    assert (now.preempted, now.terminating) == (True, True)


async def test_a_victim_that_is_gone_is_a_success_and_its_namesake_is_spared(cluster, ask):
    victim = POD.convert(cluster.create(pod("victim", node="n1")))
    cluster.delete("Pod", "victim")
    await ask(requests.Evict(victim, "for another"))
    namesake = cluster.create(pod("victim", node="n1"))
    await ask(requests.Evict(victim, "for another"))
    assert cluster.get("Pod", "victim") == namesake


def protected(cluster, allowed):
    wanted = budget("db", {"app": "db"}, allowed, observedGeneration=1)
    cluster.create(wanted)
    cluster.patch_status("PodDisruptionBudget", "db", wanted["status"])
    cluster.create_many([pod(name, node="n1", labels={"app": "db"}) for name in ("a", "b")])
    return [POD.convert(cluster.patch_status("Pod", name, READY | {"phase": "Running"})) for name in ("a", "b")]


async def test_a_victim_with_a_budget_spends_it_on_the_api_server(cluster, ask, monkeypatch):
    monkeypatch.setattr(handlers, "EVICTION_TRIES", 1)
    first, second = protected(cluster, allowed=1)
    await ask(requests.Evict(first, "for another", budgets=1))
    assert POD.convert(cluster.get("Pod", "a")).preempted
    untouched = cluster.get("Pod", "b")
    with pytest.raises(UserError, match="disruption budget"):
        await ask(requests.Evict(second, "for another", budgets=1))
    assert cluster.get("Pod", "b") == untouched


async def test_a_budget_that_was_made_while_its_watch_is_down_is_kept(cluster, outside, monkeypatch):
    monkeypatch.setattr(handlers, "EVICTION_TRIES", 1)
    victim, _ = protected(cluster, allowed=0)
    blind = dataclasses.replace(outside, is_current=lambda kind: False)
    with pytest.raises(UserError, match="disruption budget"):
        await BUILT_IN[requests.Evict](requests.Evict(victim, "for another", budgets=0), blind)
    await BUILT_IN[requests.Evict](requests.Evict(victim, "for another", budgets=None), blind)
    assert POD.convert(cluster.get("Pod", "a")).preempted


async def test_an_eviction_spares_a_namesake(cluster, ask):
    victim = POD.convert(cluster.create(pod("victim", node="n1")))
    cluster.delete("Pod", "victim")
    await ask(requests.Evict(victim, "for another", budgets=1))
    namesake = cluster.create(pod("victim", node="n1"))
    with pytest.raises(UserError, match="409"):
        await ask(requests.Evict(victim, "for another", budgets=1))
    assert cluster.get("Pod", "victim") == namesake


async def test_a_pod_that_another_bound_elsewhere_is_not_our_success(cluster, ask):
    pending = POD.convert(cluster.create(pod("p")))
    cluster.bind("p", "elsewhere")
    assert not (await ask(requests.CreateBinding(pending, "n1"))).bound
    assert (await ask(requests.ConfirmBinding(pending))).bound


async def test_a_doubt_ends_once_the_servers_timeout_has_passed(cluster, ask, proxy, monkeypatch):  # noqa: F811
    monkeypatch.setattr(binding, "SETTLE_SECONDS", 0.3)
    monkeypatch.setattr(binding, "SERVERS_DEFAULT_TIMEOUT_SECONDS", 0.3)
    pending = POD.convert(cluster.create(pod("p")))
    proxy.answer(BINDING, 504, times=1)
    proxy.answer(BINDING, 403)
    result = await ask(requests.CreateBinding(pending, "n1"))
    assert not result.bound
    assert "403" in result.message
    assert proxy.exchanges[-1].at - proxy.exchanges[0].at >= 0.3
    assert not (await ask(requests.ConfirmBinding(pending))).bound


async def test_an_api_call_gives_any_status_and_keeps_its_query(cluster, ask):
    cluster.create_many([node("n1", zone="a"), node("n2", zone="b")])
    found = await ask(requests.ApiCall("GET", "/api/v1/nodes?labelSelector=topology.kubernetes.io/zone in (a)"))
    assert [item["metadata"]["name"] for item in json.loads(found.body)["items"]] == ["n1"]
    refused = await ask(requests.ApiCall("PATCH", "/api/v1/nodes/n1", {"spec": {"unschedulable": True}}))
    assert (refused.status, json.loads(refused.body)["reason"]) == (403, "Forbidden")


@pytest.mark.parametrize("path", ["@127.0.0.1:1/api", "//127.0.0.1:1/api", "https://127.0.0.1:1/api"])
async def test_an_api_call_cannot_take_our_credentials_to_another_server(ask, path):
    with pytest.raises(requests.CallError, match="must start with"):
        await ask(requests.ApiCall("GET", path))


async def test_an_http_call_carries_its_own_credentials_and_never_ours(ask, server, tls, tmp_path):
    plain = await ask(requests.HttpCall("POST", server, {"a": 1}, tls=tls))
    assert json.loads(plain.body) == {"body": '{"a":1}', "token": None}
    (tmp_path / "token").write_text("its-own\n")
    with_token = await ask(requests.HttpCall("GET", server, tls=tls, bearer_token_file=str(tmp_path / "token")))
    assert json.loads(with_token.body)["token"] == "Bearer its-own"
    assert (await ask(requests.HttpCall("GET", f"{server}/moved", tls=tls))).status == 307


async def test_a_failed_http_call_says_why_and_hides_the_urls_password(ask, server, tls, monkeypatch, tmp_path):
    (tmp_path / "token").write_text("s3cret\nHost: other")
    monkeypatch.setattr(http_calls, "MAX_REPLY_BYTES", 5)
    for call, why in [
        (requests.HttpCall("GET", server), "certificate"),
        (requests.HttpCall("GET", server, tls=tls), "larger than the limit"),
        (requests.HttpCall("GET", f"http://me:s3cret@127.0.0.1:{free_port()}"), "refused"),
        (requests.HttpCall("GET", "http://me:s3cret@127.0.0.1:port"), "not valid"),
        (requests.HttpCall("GET", "ftp://me:s3cret@127.0.0.1:1"), "not valid"),
        (requests.HttpCall("GET", f"file://localhost{tmp_path}/token"), "not valid"),
        (requests.HttpCall("GET", server, tls=tls, bearer_token_file=str(tmp_path / "token")), "line break"),
    ]:
        with pytest.raises(requests.CallError, match=why) as failure:
            await ask(call)
        assert "s3cret" not in str(failure.value)


async def test_an_http_call_is_held_back_without_the_lease(ask, outside, server, tls):
    def lost():
        raise NotLeaderError

    outside.api.fence = lost
    with pytest.raises(NotLeaderError):
        await ask(requests.HttpCall("POST", server, {}, tls=tls))


def install(directory, monkeypatch, source):
    (directory / "their_handlers.py").write_text(source)
    (directory / "theirs-1.dist-info").mkdir()
    (directory / "theirs-1.dist-info/METADATA").write_text("Name: theirs\nVersion: 1\n")
    (directory / "theirs-1.dist-info/entry_points.txt").write_text("[ballast.handlers]\ntheirs = their_handlers:ALL\n")
    monkeypatch.syspath_prepend(directory)
    monkeypatch.delitem(sys.modules, "their_handlers", raising=False)


def test_another_package_adds_a_handler(tmp_path, monkeypatch):
    source = "from scheduler.framework import Request\nclass Ask(Request): ...\nALL = {Ask: print}"
    install(tmp_path, monkeypatch, source)
    assert {kind.__name__: handler for kind, handler in load_handlers().items()}["Ask"] is print


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import what_is_missing", "cannot be loaded"),
        ("from scheduler.framework.requests import Evict\nALL = {Evict: print}", "already has a handler"),
    ],
)
def test_a_broken_package_of_handlers_is_named(tmp_path, monkeypatch, source, message):
    install(tmp_path, monkeypatch, source)
    with pytest.raises(UserError, match=f"'theirs'.*{message}"):
        load_handlers()
