import pytest

from benchmarks.own_features import install_pod_groups
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.waiting import wait_for
from tests.faults.proxy import watch_of
from tests.support.pods import wait_for_event, wait_until_all_bound, wait_until_bound
from tests.support.priorities import create_priority_classes
from tests.support.rules import gang

PODS = "/api/v1/namespaces/default/pods"


@pytest.fixture
def preempt(cluster, proxy, start_ballast):
    create_priority_classes(cluster, high=10)
    running = [pod("victim", 1, node="n1"), pod("bystander", 1, node="n2", spec={"priorityClassName": "high"})]
    cluster.create_many([node("n1", 1), node("n2", 1), *running, pod("h", 1, spec={"priorityClassName": "high"})])
    return lambda: start_ballast(server=proxy.url)


def test_a_slow_deletion_is_sent_once_while_other_pods_come_and_go(cluster, proxy, preempt):
    slow = proxy.hold(f"DELETE {PODS}/victim")
    preempt()
    slow.wait_until_hit()
    for n in range(5):
        cluster.create(pod(f"noise-{n}", None, None))
        wait_until_bound(cluster, f"noise-{n}")
        cluster.delete("Pod", f"noise-{n}")
    assert len(proxy.seen(f"DELETE {PODS}/")) == 1
    slow.end()
    cluster.delete("Pod", "victim")
    assert wait_until_bound(cluster, "h") == "n1"


def test_a_victim_that_goes_just_before_its_deletion_arrives_is_a_success(cluster, proxy, preempt):
    late = proxy.hold(f"DELETE {PODS}/victim")
    ballast = preempt()
    late.wait_until_hit()
    behind = proxy.stall(watch_of("pods"))
    cluster.delete("Pod", "victim")
    late.end()
    wait_for_event(cluster, "victim", "Preempted")
    assert [exchange.status for exchange in proxy.seen("DELETE")] == [404]
    behind.end()
    assert wait_until_bound(cluster, "h") == "n1"
    assert ballast.metric("scheduler_schedule_attempts_total", result="error") == 0


def test_a_late_deletion_spares_the_pod_that_took_the_victims_name(cluster, proxy, preempt):
    late = proxy.hold(f"DELETE {PODS}/victim")
    preempt()
    late.wait_until_hit()
    cluster.delete("Pod", "victim")
    cluster.create(pod("victim", None, None, node="n2"))
    late.end()
    assert wait_until_bound(cluster, "h") == "n1"
    wait_for(lambda: not any(exchange.open for exchange in proxy.seen("DELETE")), "the deletion to end")
    assert "deletionTimestamp" not in cluster.get("Pod", "victim")["metadata"]


@pytest.mark.parametrize("restart", [False, True])
def test_a_gang_completes_after_its_second_binding_fails(cluster, proxy, start_ballast, restart):
    install_pod_groups(cluster)
    cluster.create_many([node("n1", 1), node("n2", 1), *gang("g", 2)])
    refusal = proxy.answer(f"POST {PODS}/g-1/binding", 403)
    ballast = start_ballast(server=proxy.url)
    refusal.wait_until_hit()
    wait_until_bound(cluster, "g-0")
    if restart:
        ballast.restart()
    refusal.end()
    assert sorted(wait_until_all_bound(cluster).values()) == ["n1", "n2"]
