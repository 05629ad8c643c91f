import asyncio
import dataclasses

import pytest

from scheduler.kube import informer as informer_module
from scheduler.kube.client import connect
from scheduler.kube.informer import Informer
from scheduler.kube.reading import list_objects
from scheduler.kube.view import View
from scheduler.objects.kinds import NODE, POD, Kind
from scheduler.objects.metadata import Object
from scheduler.sandbox.manifests import manifest, node, pod
from tests.faults.proxy import list_of, watch_of
from tests.kube.waiting import until

WIDGET = Kind("Widget", "example.com/v1", "widgets", Object, optional=True)


class Store:
    def __init__(self):
        self.names = {}
        self.lists = 0
        self.changes = []
        self.when_current = []

    def listed(self, kind, objects):
        self.names = {each.uid: each.name for each in objects}
        self.lists += 1

    def changed(self, kind, item):
        self.names[item.uid] = item.name
        self.changes.append(item.name)

    def deleted(self, kind, item):
        del self.names[item.uid]

    def following(self, kind):
        self.when_current.append(sorted(self.names.values()))

    async def holds(self, *names):
        await until(lambda: sorted(self.names.values()) == sorted(names), f"the store to hold {names}")


@pytest.fixture
async def follow(client):
    tasks = []

    async def start(kind):
        store = Store()
        informer = Informer(client, kind, store)
        await informer.list()
        tasks.append(asyncio.create_task(informer.follow()))
        return store, informer

    yield start
    for task in tasks:
        assert task.cancel(), task.exception()
    await asyncio.gather(*tasks, return_exceptions=True)


async def test_a_cut_watch_resumes_from_the_lists_version_and_replays_nothing(cluster, proxy, follow):
    cluster.create(node("z"))
    cluster.create(node("a"))
    store, informer = await follow(NODE)
    listed_at = informer.version
    await until(lambda: proxy.seen(watch_of("nodes")))
    proxy.cut()
    await until(lambda: len(proxy.seen(watch_of("nodes"))) > 1)
    cluster.create(node("m"))
    await store.holds("a", "m", "z")
    assert f"resourceVersion={listed_at}&" in proxy.seen(watch_of("nodes"))[1].line
    assert (store.lists, store.changes) == (1, ["m"])


async def test_a_bookmark_moves_the_resume_point(cluster, follow, monkeypatch):
    monkeypatch.setattr(informer_module, "WATCH_SECONDS", (3, 3))
    store, informer = await follow(POD)
    cluster.create(pod("p"))
    await store.holds("p")
    later = int(cluster.create(node("moves-the-store-on"))["metadata"]["resourceVersion"])
    await until(lambda: int(informer.version) >= later, "a bookmark")
    assert int(informer.last_change) < later
    assert (store.lists, informer.lag) == (1, 0)


async def test_410_as_a_status_leads_to_a_new_list(cluster, proxy, follow):
    cluster.create(node("old"))
    store, informer = await follow(NODE)

    def outage():
        with proxy.outage_ending_in_410("nodes"):
            cluster.delete("Node", "old")
            cluster.create(node("new"))
            assert informer.lag > 0

    await asyncio.to_thread(outage)
    await store.holds("new")
    assert (store.lists, informer.lag) == (2, 0)


async def test_410_as_an_error_event_leads_to_a_new_list(cluster, proxy, follow, monkeypatch):
    # A server that has only just started may be slow to send the error.
    monkeypatch.setattr(informer_module, "REPLAY_SECONDS", 40 * informer_module.REPLAY_SECONDS)
    cluster.create(node("old"))
    proxy.answer(watch_of("nodes"), 503, times=1)
    held = proxy.hold(watch_of("nodes"))
    store, _ = await follow(NODE)
    await until(lambda: held.hits)
    cluster.delete("Node", "old")
    cluster.create(node("new"))
    await asyncio.to_thread(cluster.apiserver.restart)
    held.end()
    await store.holds("new")
    assert store.lists == 2
    assert store.when_current == [["old"], ["new"]]
    assert 410 not in [exchange.status for exchange in proxy.exchanges]


async def test_a_silent_watch_is_given_up_and_resumed(cluster, proxy, follow, monkeypatch):
    monkeypatch.setattr(informer_module, "WATCH_SECONDS", (1, 1))
    monkeypatch.setattr(informer_module, "SILENCE_MARGIN_SECONDS", 0.5)
    store, _ = await follow(NODE)
    await until(lambda: proxy.seen(watch_of("nodes")))
    proxy.silence()
    cluster.create(node("n1"))
    await store.holds("n1")
    assert store.lists == 1


async def test_a_line_of_several_megabytes_is_read(cluster, follow):
    store, _ = await follow(POD)
    cluster.create(pod("large", container={"args": ["<" * 450_000]}))  # each is six bytes in the server's JSON
    await store.holds("large")
    assert store.lists == 1


async def test_an_object_that_cannot_be_decoded_stops_nothing(cluster, follow):
    def build(wire):
        built = NODE.build(wire)
        if "odd" in built.labels:
            raise OverflowError
        return built

    cluster.create_many([node("listed", labels={"odd": ""}), node("turns-odd")])
    store, _ = await follow(dataclasses.replace(NODE, build=build))
    cluster.patch("Node", "turns-odd", {"metadata": {"labels": {"odd": ""}}})
    cluster.create(node("plain"))
    await store.holds("turns-odd", "plain")
    cluster.delete("Node", "turns-odd")
    await store.holds("plain")


async def test_an_optional_kind_is_noticed_when_it_appears_and_when_it_goes(cluster, follow, monkeypatch):
    monkeypatch.setattr(informer_module, "LOOK_FOR_ABSENT_KIND_SECONDS", 0.1)
    store, informer = await follow(WIDGET)
    assert (store.lists, informer.lag) == (1, 0)
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"plural": "widgets", "kind": "Widget"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]}
    cluster.create(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec=spec))
    cluster.create(manifest("example.com/v1", "Widget", "w", "default"))
    await store.holds("w")
    cluster.delete("CustomResourceDefinition", "widgets.example.com")
    await store.holds()
    await until(lambda: informer.current and not informer.version, "the kind to be absent")


async def test_no_right_is_needed_to_an_optional_kind_that_is_absent(cluster):
    async with connect(cluster.user_kubeconfig("nobody")) as nobody:
        assert (await list_objects(nobody, WIDGET)).objects == []


async def test_nodes_are_listed_only_after_pods(cluster, proxy, client):
    held = proxy.stall(list_of("pods"))
    async with asyncio.TaskGroup() as tasks:
        view = View(client, [], Store(), tasks)
        listing = tasks.create_task(view.list_afresh())
        await until(lambda: held.hits)
        assert not proxy.seen(list_of("nodes"))
        assert not view.current
        held.end()
        await listing
        assert view.current
        await view.stop()
