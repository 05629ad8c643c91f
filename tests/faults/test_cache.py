"""Start-up, and a view of the cluster that is late, cut or stale."""

import pytest

from scheduler.kube.reading import PAGE_SIZE
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.waiting import wait_for
from tests.faults.checks import assert_no_node_is_overfull, let_ballast_look, wait_for_metric
from tests.faults.proxy import BINDING, STATUS, list_of, watch_of
from tests.support.pods import placements, wait_until_bound, wait_until_unschedulable


def test_nothing_is_decided_until_the_last_page_of_pods_is_applied(cluster, proxy, start_ballast):
    cluster.create(node("n1", cpu=2))
    cluster.create_many([pod("a-pending", cpu=1), pod("z-running", cpu=2, node="n1")])
    cluster.create_many(pod(f"filler-{n}", scheduler="another") for n in range(PAGE_SIZE))
    last_page = proxy.hold(list_of("pods") + r".*continue=\w")
    ballast = start_ballast(server=proxy.url, wait=False)
    last_page.wait_until_hit()
    assert (ballast.get("/healthz").status, ballast.get("/readyz").status) == (200, 503)
    last_page.end()
    wait_until_unschedulable(cluster, "a-pending")
    assert not proxy.seen(BINDING)


def test_a_list_that_keeps_failing_never_falls_through_to_scheduling(cluster, proxy, start_ballast):
    cluster.create_many([node("n1"), pod("p")])
    failing = proxy.answer(list_of("namespaces"), 500)
    ballast = start_ballast(server=proxy.url, wait=False)
    failing.wait_until_hit(4)
    assert ballast.get("/readyz").status == 503
    assert not proxy.seen(BINDING)
    failing.end()
    assert wait_until_bound(cluster, "p") == "n1"


def test_a_pod_seen_before_its_node_counts_once_the_node_arrives(cluster, proxy, proxied):
    late_nodes = proxy.stall(watch_of("nodes"))
    cluster.create(node("n1", cpu=2))
    cluster.create(pod("a", cpu=2, node="n1"))
    cluster.create(pod("p", cpu=1))
    wait_until_unschedulable(cluster, "p")
    late_nodes.end()
    wait_for(lambda: "cpu" in wait_until_unschedulable(cluster, "p")["message"], "p to be tried on n1")


def test_another_schedulers_pod_counts_exactly_once_across_a_restart(cluster, ballast):
    cluster.create_many([node("n1", cpu=4), pod("foreign", cpu=2, node="n1", scheduler="another")])
    ballast.restart()
    cluster.patch_status("Pod", "foreign", {"phase": "Running"})
    cluster.create(pod("first", cpu=2))
    cluster.create(pod("second", cpu=2))
    wait_until_bound(cluster, "first")
    wait_until_unschedulable(cluster, "second")


def test_a_node_deleted_during_an_outage_is_no_candidate(cluster, proxy, proxied):
    cluster.create_many([node("roomy", cpu=64), node("small", cpu=2)])
    cluster.create(pod("a", cpu=4))
    assert wait_until_bound(cluster, "a") == "roomy"
    with proxy.outage_ending_in_410("nodes"):
        cluster.delete("Node", "roomy")
        cluster.create(pod("p", cpu=1))
        wait_for_metric(proxied, "scheduler_pending_pods", queue="active")
        assert proxied.metric("ballast_cache_lag_seconds", kind="Node") > 0
    assert wait_until_bound(cluster, "p") == "small"
    assert proxied.metric("ballast_cache_lag_seconds", kind="Node") == 0


@pytest.mark.parametrize(("replacement_on", "free"), [(None, "n2"), ("n1", "n2"), ("n2", "n1")])
def test_a_pod_replaced_under_its_name_during_an_outage_counts_once(cluster, proxy, proxied, replacement_on, free):
    on_n1 = {"nodeSelector": {"kubernetes.io/hostname": "n1"}}
    cluster.create_many([node("n1", cpu=2), node("n2", cpu=2), pod("web-0", cpu=2, node="n1")])
    let_ballast_look(cluster)
    with proxy.outage_ending_in_410("pods"):
        cluster.delete("Pod", "web-0")
        cluster.create(pod("web-0", cpu=2, node=replacement_on, spec={} if replacement_on else on_n1))
    assert wait_until_bound(cluster, "web-0") == (replacement_on or "n1")
    cluster.create(pod("needs-the-room", cpu=2))
    assert wait_until_bound(cluster, "needs-the-room") == free
    cluster.create(pod("one-too-many", cpu=2))
    wait_until_unschedulable(cluster, "one-too-many")


def test_a_deletion_missed_during_an_outage_frees_the_room(cluster, proxy, proxied):
    cluster.create_many([node("n1", cpu=2), pod("a", cpu=2, node="n1")])
    cluster.create(pod("p", cpu=2))
    wait_until_unschedulable(cluster, "p")
    with proxy.outage_ending_in_410("pods"):
        cluster.delete("Pod", "a")
    assert wait_until_bound(cluster, "p") == "n1"


def test_a_pod_that_we_bound_and_never_saw_bound_is_released_by_a_new_list(cluster, proxy, proxied):
    binding = proxy.hold(BINDING, times=1)
    cluster.create_many([node("n1", cpu=2), pod("a", cpu=2)])
    binding.wait_until_hit()
    cluster.create(pod("p", cpu=2))
    wait_until_unschedulable(cluster, "p")
    with proxy.outage_ending_in_410("pods"):
        binding.end()
        wait_until_bound(cluster, "a")
        cluster.delete("Pod", "a")
    assert wait_until_bound(cluster, "p") == "n1"


def test_a_hold_outlasts_a_watch_that_never_confirms_it(cluster, proxy, proxied):
    cluster.create_many([pod("p", cpu=2), pod("q", cpu=2)])
    for name in "pq":
        wait_until_unschedulable(cluster, name)
    let_ballast_look(cluster)
    late_pods = proxy.stall(watch_of("pods"))
    cluster.create(node("n1", cpu=2))
    wait_for_metric(proxied, "ballast_bindings_total", result="bound")
    tries = proxied.metric("scheduler_schedule_attempts_total")
    cluster.create(node("too-small", cpu=1))
    wait_for_metric(proxied, "scheduler_schedule_attempts_total", tries + 1)
    late_pods.end()
    let_ballast_look(cluster)
    assert len(proxy.seen(BINDING)) == 1
    assert_no_node_is_overfull(cluster)


def test_connections_that_go_silent_are_replaced(cluster, proxy, proxied):
    cluster.create_many([node("n1"), *(pod(f"warm-{n}") for n in range(20))])
    # A pod that is seen before the node has a second Event.
    wait_for(lambda: len(cluster.list("Event", fields="reason=Scheduled")) == 20, "the pools to hold connections")
    proxy.silence()
    cluster.create(pod("p"))
    assert wait_until_bound(cluster, "p") == "n1"
    assert len(proxy.seen(list_of("pods"))) == 1


def test_a_late_condition_does_not_land_on_the_pod_that_took_the_name(cluster, proxy, proxied):
    patch = proxy.hold(STATUS, times=1)
    cluster.create(pod("web-0"))
    patch.wait_until_hit()
    cluster.delete("Pod", "web-0")
    cluster.create(pod("web-0", scheduler="another"))
    patch.end()
    assert wait_for(lambda: proxy.seen(STATUS)[0].status) == 409
    assert "conditions" not in cluster.get("Pod", "web-0")["status"]
    assert placements(cluster) == {"web-0": None}
