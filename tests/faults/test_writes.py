"""Bindings, conditions and Events that are late, refused, throttled or never answered."""

import pytest

from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.waiting import wait_for
from tests.faults.checks import assert_no_node_is_overfull, let_ballast_look, wait_for_metric
from tests.faults.proxy import BINDING, EVENT, STATUS, watch_of
from tests.support.pods import (
    placements,
    pod_events,
    wait_for_event,
    wait_until_all_bound,
    wait_until_bound,
    wait_until_unschedulable,
)


def test_a_plain_binding_is_one_request(cluster, proxy, proxied):
    created = cluster.create_many([node("n1"), pod("p")])
    wait_for_event(cluster, "p", "Scheduled")
    [binding] = proxy.seen(BINDING)
    assert created[1]["metadata"]["uid"].encode() in binding.body
    assert not proxy.seen(r"GET \S+/pods/p\?")


def test_a_late_binding_does_not_land_on_the_pod_that_took_the_name(cluster, proxy, start_ballast):
    cluster.create_many([node("n1", cpu=2), node("n2", cpu=2)])
    ballast = start_ballast(server=proxy.url)
    binding = proxy.hold(BINDING, times=1)
    cluster.create(pod("web-0", cpu=2, spec={"nodeSelector": {"kubernetes.io/hostname": "n1"}}))
    binding.wait_until_hit()
    replacement = proxy.hold(BINDING, times=1)
    cluster.delete("Pod", "web-0")
    cluster.create(pod("web-0", cpu=2, spec={"nodeSelector": {"kubernetes.io/hostname": "n2"}}))
    binding.end()
    wait_for_metric(ballast, "ballast_bindings_total", result="refused")
    assert proxy.seen(BINDING)[0].status == 409
    replacement.wait_until_hit()
    cluster.create(pod("needs-n1", cpu=2))
    assert wait_until_bound(cluster, "needs-n1") == "n1"
    assert "conditions" not in cluster.get("Pod", "web-0")["status"]
    replacement.end()
    assert wait_until_bound(cluster, "web-0") == "n2"


@pytest.mark.parametrize("fault", ["lost reply", "504 after the write", "500 before the write"])
def test_an_unclear_binding_keeps_its_room_and_is_sent_again(cluster, proxy, proxied, fault):
    cluster.create_many([pod("p", cpu=2), pod("q", cpu=2)])
    for name in "pq":
        wait_until_unschedulable(cluster, name)
    late_pods = proxy.stall(watch_of("pods"))
    if fault == "lost reply":
        proxy.lose_reply(BINDING)
    else:
        proxy.answer(BINDING, int(fault[:3]), times=1, applied="after" in fault)
    cluster.create(node("n1", cpu=2))
    wait_for_metric(proxied, "ballast_bindings_total", result="bound")
    late_pods.end()
    let_ballast_look(cluster)
    first, again = proxy.seen(BINDING)
    assert first.body == again.body
    assert sorted(placements(cluster).values(), key=str) == [None, "n1"]
    assert proxied.metric("ballast_bindings_total", result="unclear") == 1
    assert proxied.metric("ballast_bindings_total", result="refused") == 0


def test_a_refusal_after_an_unclear_try_does_not_free_the_room(cluster, proxy, proxied):
    cluster.create(node("n1", cpu=2))
    on_its_way = proxy.hold(BINDING, times=1)
    proxy.answer(BINDING, 403, times=1)
    cluster.create(pod("p", cpu=2))
    on_its_way.wait_until_hit()
    proxy.cut(BINDING)
    wait_for(lambda: len(proxy.seen(r"GET \S+/pods/p\?")) > 1, "p to be read, and found unbound")
    cluster.create(pod("q", cpu=2))
    wait_until_unschedulable(cluster, "q")
    on_its_way.end()
    wait_for_event(cluster, "p", "Scheduled")
    assert placements(cluster) == {"p": "n1", "q": None}


def test_a_refused_binding_frees_the_room_and_the_pod_says_why(cluster, proxy, proxied):
    refusal = proxy.answer(r"POST \S+/p/binding", 403)
    cluster.create_many([node("n1", cpu=2), pod("p", cpu=2)])
    wait_for(lambda: "injected" in wait_until_unschedulable(cluster, "p")["message"], "the refusal to be shown")
    cluster.create(pod("q", cpu=2))
    assert wait_until_bound(cluster, "q") == "n1"
    refusal.end()
    cluster.delete("Pod", "q")
    assert wait_until_bound(cluster, "p") == "n1"


def test_a_throttled_binding_waits_as_long_as_it_is_told(cluster, proxy, proxied):
    proxy.answer(BINDING, 429, times=1, headers={"Retry-After": "2"})
    cluster.create_many([node("n1"), pod("p")])
    wait_until_bound(cluster, "p")
    throttled, accepted = proxy.seen(BINDING)
    assert accepted.at - throttled.at >= 1.99
    assert proxied.metric("ballast_api_requests_total", resource="pods/binding", code="429") == 1


def test_pods_whose_bindings_always_fail_hold_up_no_other(cluster, proxy, proxied):
    cluster.create(node("n1", cpu=100, pods=1000))
    failing = proxy.answer(r"POST \S+/cursed-\d+/binding", 500)
    cluster.create_many(pod(f"cursed-{n}") for n in range(150))
    cluster.create(pod("p"))
    wait_until_bound(cluster, "p")
    failing.end()
    wait_until_all_bound(cluster)


def test_conditions_and_events_that_hang_delay_no_binding_and_are_not_lost(cluster, proxy, proxied):
    hanging = proxy.hold(f"{STATUS}|{EVENT}")
    cluster.create(node("n1", cpu=100, pods=1000))
    cluster.create_many(pod(f"huge-{n}", cpu=1000) for n in range(40))
    cluster.create_many(pod(f"small-{n}", labels={"size": "small"}) for n in range(100))
    wait_until_all_bound(cluster, labels="size=small")
    hanging.end()
    for n in range(40):
        wait_until_unschedulable(cluster, f"huge-{n}")
    wait_for(lambda: len(cluster.list("Event", "default", fields="reason=Scheduled")) == 100, "an Event for each")


def test_a_condition_and_an_event_survive_errors_and_are_written_once(cluster, proxy, proxied):
    proxy.answer(STATUS, 500, times=1)
    proxy.lose_reply(EVENT)
    cluster.create(pod("p"))
    assert wait_until_unschedulable(cluster, "p")["reason"] == "Unschedulable"
    wait_for(lambda: [each.status for each in proxy.seen(EVENT)] == [201, 409], "the Event to be sent again")
    assert len(pod_events(cluster)) == 1
    assert proxied.metric("ballast_events_dropped_total") == 0


def test_a_condition_that_loses_a_race_with_another_change_is_written_again(cluster, proxy, proxied):
    patch = proxy.hold(STATUS, times=1)
    cluster.create(pod("p"))
    patch.wait_until_hit()
    cluster.patch_status("Pod", "p", {"message": "changed meanwhile"})
    patch.end()
    assert wait_until_unschedulable(cluster, "p")["reason"] == "Unschedulable"


def test_a_node_overfilled_by_a_race_gets_nothing_more_until_a_pod_fails(cluster, proxy, proxied):
    ours = proxy.hold(BINDING, times=1)
    cluster.create_many([node("n1", cpu=3), pod("ours", cpu=2)])
    ours.wait_until_hit()
    cluster.create(pod("foreign", cpu=2, node="n1", scheduler="another"))
    ours.end()
    wait_until_bound(cluster, "ours")
    cluster.create(pod("next", cpu=1))
    wait_until_unschedulable(cluster, "next")
    cluster.patch_status("Pod", "ours", {"phase": "Failed"})
    wait_until_bound(cluster, "next")
    assert_no_node_is_overfull(cluster)


def test_two_pods_that_repel_each_other_are_not_bound_together_while_replies_are_slow(cluster, proxy, proxied):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
    repelling = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}
    cluster.create_many(pod(name, labels={"app": "db"}, spec=repelling) for name in "pq")
    for name in "pq":
        wait_until_unschedulable(cluster, name)
    slow = proxy.hold(BINDING)
    cluster.create(node("n1"))
    slow.wait_until_hit()
    wait_for(lambda: any("anti-affinity" in wait_until_unschedulable(cluster, name)["message"] for name in "pq"))
    slow.end()
    wait_for_metric(proxied, "ballast_bindings_total", result="bound")
    assert len(proxy.seen(BINDING)) == 1
