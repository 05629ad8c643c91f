"""The guard as a real API server calls it."""

import ssl
import sys
from base64 import b64decode

import pytest
import urllib3

from benchmarks.races import SHORT_LEASE, guarded, in_waves, wait_until_guarding
from scheduler.kube.guard_webhook import STANDALONE_NAME
from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.processes import LOOPBACK, free_port
from scheduler.sandbox.waiting import wait_for
from tests.faults.proxy import Proxy
from tests.guard.decisions import foreign
from tests.support.pods import placements, wait_for_event, wait_until_all_bound, wait_until_bound
from tests.support.priorities import create_priority_classes

CONFIGURATION = "ValidatingWebhookConfiguration"
NO_PLACE = "Ballast has placed a pod that leaves it no place on node n"


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster) as running:
        yield running


def through(proxy, cluster):
    return cluster.kubeconfig_with({"token": cluster.admin_token}, proxy.url)


def guarding(ballast):
    wait_until_guarding(ballast.start())
    return ballast


def fill_a_node(cluster):
    cluster.create_many([node("n", 1), pod("ours", 1), foreign("theirs")])
    wait_until_bound(cluster, "ours")


def reviews(ballast, **labels):
    return ballast.metric("ballast_guard_bindings_total", **labels)


def client_config(cluster):
    return cluster.get(CONFIGURATION, STANDALONE_NAME)["webhooks"][0]["clientConfig"]


def test_kube_scheduler_is_refused_room_that_it_cannot_yet_see_is_taken_and_then_goes_elsewhere(cluster, proxy):
    ballast = guarding(guarded(cluster, kubeconfig=through(proxy, cluster)))
    cluster.create(node("n", 1))
    cluster.start_kube_scheduler()
    on_its_way = proxy.hold(r"POST \S+/ours/binding")
    cluster.create(pod("ours", 1))
    on_its_way.wait_until_hit()

    cluster.create(foreign("theirs"))

    assert NO_PLACE in wait_for_event(cluster, "theirs", "FailedScheduling")["message"]
    on_its_way.end()
    cluster.create(node("other", 1))
    assert wait_until_all_bound(cluster) == {"ours": "n", "theirs": "other"}
    assert reviews(ballast, result="refused", cause="resources") >= 1
    assert reviews(ballast, result="admitted") == 1, "Ballast's own Binding bypasses the guard"


def test_a_race_with_kube_scheduler_fills_the_cluster_exactly(cluster):
    ending = in_waves(cluster, nodes=20)
    assert (ending.overfull_nodes, ending.unbound_pods) == (0, 0)


def test_bindings_that_hang_while_ballast_makes_way_hold_up_no_others(cluster, proxy):
    guarding(guarded(cluster, kubeconfig=through(proxy, cluster)))
    hanging = proxy.hold(r"POST \S+/hangs-\d+/binding")
    cluster.create_many([node("n", 16), foreign("theirs")])
    cluster.bind("theirs", "n")
    cluster.create_many(pod(f"hangs-{n}") for n in range(10))
    hanging.wait_until_hit(10)
    cluster.create(pod("last"))
    assert wait_until_bound(cluster, "last") == "n"
    hanging.end()


def test_both_ways_to_bind_are_guarded_and_kube_system_is_exempt(cluster):
    ballast = guarding(guarded(cluster))
    fill_a_node(cluster)
    cluster.create(foreign("system", namespace="kube-system"))
    binding = {"metadata": {"name": "theirs"}, "target": {"name": "n"}}

    for path in ("pods/theirs/binding", "bindings"):
        with pytest.raises(ApiError, match=NO_PLACE):
            cluster.request("POST", f"/api/v1/namespaces/default/{path}", binding)
    cluster.bind("system", "n", "kube-system")

    assert placements(cluster) == {"ours": "n", "theirs": None, "system": "n"}
    assert reviews(ballast) == reviews(ballast, result="refused") == 2


def test_a_dry_run_is_admitted_uncounted_and_holds_nothing(cluster):
    ballast = guarding(guarded(cluster))
    cluster.create_many([node("n", 1), foreign("theirs")])
    binding = {"metadata": {"name": "theirs"}, "target": {"name": "n"}}

    cluster.request("POST", "/api/v1/namespaces/default/pods/theirs/binding", binding, dryRun="All")
    cluster.create(pod("ours", 1))
    wait_for(lambda: placements(cluster)["ours"], "the room to be used before a hold would end", timeout=45)
    cluster.request("POST", "/api/v1/namespaces/default/pods/theirs/binding", binding, dryRun="All")

    assert reviews(ballast) == 0


def test_observe_only_counts_and_logs_what_it_would_refuse(cluster):
    ballast = guarding(guarded(cluster, flags=["--guard-observe-only"]))
    fill_a_node(cluster)

    cluster.bind("theirs", "n")

    assert reviews(ballast) == reviews(ballast, result="observed", cause="resources") == 1
    assert "Would have refused the Binding of default/theirs" in ballast.log()


def test_a_guard_that_is_frozen_or_dead_stops_no_binding(cluster):
    ballast = guarding(guarded(cluster))
    fill_a_node(cluster)
    cluster.create(foreign("later"))

    ballast.freeze()
    cluster.bind("theirs", "n")
    ballast.kill()
    cluster.bind("later", "n")

    assert client_config(cluster)
    assert placements(cluster) == {"ours": "n", "theirs": "n", "later": "n"}


def test_a_guard_that_has_lost_sight_of_the_pods_stops_refusing(cluster, proxy):
    ballast = guarded(cluster, kubeconfig=through(proxy, cluster))
    impatient = "from scheduler.service import guard; guard.BLIND_AFTER_SECONDS = 1; import scheduler.__main__"
    ballast.command[:3] = [sys.executable, "-c", impatient]
    guarding(ballast)
    fill_a_node(cluster)

    with proxy.outage_ending_in_410("pods"):
        cluster.delete("Pod", "ours")
        wait_for(lambda: ballast.metric("ballast_cache_lag_seconds", kind="Pod") > 1, "the view to age")
        cluster.bind("theirs", "n")

    assert reviews(ballast, result="observed") == 1


def test_the_late_binding_of_a_leader_that_froze_is_refused(cluster, proxy):
    create_priority_classes(cluster, urgent=10)
    old = guarding(guarded(cluster, SHORT_LEASE, kubeconfig=through(proxy, cluster)))
    late = proxy.hold(r"POST \S+/first/binding")
    cluster.create_many([node("n", 1), pod("first", 1)])
    late.wait_until_hit()
    old.freeze()
    cluster.create(pod("second", 1, spec={"priorityClassName": "urgent"}))
    new = guarding(guarded(cluster, SHORT_LEASE))
    wait_until_bound(cluster, "second")

    late.end()
    wait_for(lambda: reviews(new, result="refused", cause="epoch"), "the late Binding to be refused")
    old.resume()

    assert old.wait() == 1
    assert placements(cluster) == {"first": None, "second": "n"}


def test_only_the_leader_is_asked_and_the_last_to_stop_removes_the_configuration(cluster):
    leader = guarding(guarded(cluster, SHORT_LEASE))
    standby = guarded(cluster, SHORT_LEASE).start()
    fill_a_node(cluster)
    with pytest.raises(ApiError, match=NO_PLACE):
        cluster.bind("theirs", "n")
    assert (reviews(leader), reviews(standby), standby.metric("ballast_guard_reachable")) == (1, 0, 0)

    assert leader.stop() == 0
    wait_until_guarding(standby)
    with pytest.raises(ApiError, match=NO_PLACE):
        cluster.bind("theirs", "n")

    assert reviews(standby) == 1
    assert standby.stop() == 0
    assert cluster.list(CONFIGURATION) == []


def test_a_deleted_configuration_is_put_back(cluster):
    guarding(guarded(cluster))
    before = client_config(cluster)

    cluster.delete(CONFIGURATION, STANDALONE_NAME)

    wait_for(lambda: cluster.list(CONFIGURATION), "the configuration")
    assert client_config(cluster) == before


def test_only_a_review_at_the_published_path_is_answered(cluster):
    ballast = guarding(guarded(cluster))
    target = client_config(cluster)
    tls = ssl.create_default_context(cadata=b64decode(target["caBundle"]).decode())
    http = urllib3.PoolManager(ssl_context=tls, retries=False)

    assert http.request("POST", target["url"].rpartition("/")[0] + "/", body=b"{}").status == 404
    for body in (b"", b"{}", b"\xff", b'{"request": {"object": 1}}', b'{"other":' + b"[" * 100_000):
        assert http.request("POST", target["url"], body=body).status == 400
    assert "Traceback" not in ballast.log()
    assert target["url"].rpartition("/")[2] not in ballast.log() + ballast.metrics()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--guard-listen=:8443"], "give a name or address of this machine"),
        (["--guard-observe-only"], "need --guard-listen"),
        ([f"--guard-listen={LOOPBACK}:{free_port()}"], "create, get, update, delete validatingwebhookconfigurations"),
    ],
    ids=["no host", "no address", "no rights"],
)
def test_a_guard_that_cannot_work_is_refused_at_start(start_ballast, flags, message):
    ballast = start_ballast(flags=flags, wait=False)
    assert ballast.wait() == 2
    assert message in ballast.log()
