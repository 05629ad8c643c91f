"""Processes that die or freeze in mid-burst, and credentials that change under a running scheduler."""

import json
import signal

import pytest

from scheduler.sandbox.client import ApiError, Client
from scheduler.sandbox.manifests import manifest, node, pod
from scheduler.sandbox.waiting import wait_for
from tests.faults.checks import assert_no_node_is_overfull, election, let_ballast_look, wait_for_metric
from tests.faults.proxy import BINDING, LEASE, list_of, watch_of
from tests.support.chart import NAMESPACE, SERVICE_ACCOUNT
from tests.support.pods import placements, pod_events, wait_until_all_bound, wait_until_bound, wait_until_unschedulable

NODES, PODS_PER_NODE = 50, 8
SHORT_LEASE = election(leaseDuration="6s", renewDeadline="4s", retryPeriod="500ms")
LONG_LEASE = election(leaseDuration="1h", renewDeadline="30m", retryPeriod="500ms")


def exactly_enough_room(cluster):
    cluster.create_many(node(f"n{n}", cpu=PODS_PER_NODE) for n in range(NODES))
    cluster.create_many(pod(f"p{n}", cpu=1) for n in range(NODES * PODS_PER_NODE))


def wait_for_more_bindings(proxy, count=80):
    wanted = len(proxy.seen(BINDING)) + count
    wait_for(lambda: len(proxy.seen(BINDING)) >= wanted, "the burst to be under way", interval=0.001)


def leader_and_standby(start_ballast, config, leader_at=None, standby_at=None):
    leader = start_ballast(config, server=leader_at)
    wait_for_metric(leader, "ballast_leader")
    return leader, start_ballast(config, server=standby_at)


@pytest.mark.parametrize("victim", ["apiserver", "etcd"])
def test_killing_the_control_plane_in_mid_burst_loses_no_pod_and_overfills_no_node(
    cluster, proxy, start_ballast, victim
):
    exactly_enough_room(cluster)
    ballast = start_ballast(server=proxy.url, wait=False)
    wait_for_more_bindings(proxy)
    getattr(cluster, victim).restart()
    cluster.apiserver.wait_until_ready()
    wait_until_all_bound(cluster)
    assert_no_node_is_overfull(cluster)
    cluster.create(pod("late", cpu=1))
    wait_until_unschedulable(cluster, "late")
    cluster.delete("Pod", "p0")
    wait_until_bound(cluster, "late")
    assert ballast.running


def test_killing_ballast_again_and_again_in_mid_burst_does_no_harm(cluster, proxy, start_ballast):
    exactly_enough_room(cluster)
    ballast = start_ballast(server=proxy.url, wait=False)
    for _ in range(2):
        wait_for_more_bindings(proxy, 50)
        ballast.restart(wait=False)
    wait_until_all_bound(cluster)
    assert_no_node_is_overfull(cluster)


def test_a_leader_frozen_past_its_lease_sends_nothing_when_it_resumes(cluster, proxy, start_ballast):
    leader, standby = leader_and_standby(start_ballast, SHORT_LEASE, leader_at=proxy.url)
    failing = proxy.answer(BINDING, 503)  # leaves it with a Binding to send for every pod
    exactly_enough_room(cluster)
    failing.wait_until_hit(NODES * PODS_PER_NODE)
    leader.freeze()
    wait_until_all_bound(cluster)
    failing.end()
    sent = len(proxy.seen(BINDING))
    leader.resume()
    assert leader.wait() == 1
    assert len(proxy.seen(BINDING)) == sent
    assert "lost the lease" in leader.log()
    assert "Traceback" not in leader.log()
    assert standby.metric("ballast_leader") == 1
    assert_no_node_is_overfull(cluster)


def test_a_leader_that_cannot_renew_has_exited_before_another_leads(cluster, proxy, start_ballast):
    leader, standby = leader_and_standby(start_ballast, SHORT_LEASE, leader_at=proxy.url)
    proxy.hold(LEASE)
    wait_for_metric(standby, "ballast_leader")
    assert not leader.running
    assert leader.wait() == 1


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL], ids=["SIGTERM", "SIGKILL"])
def test_a_standby_whose_watch_is_behind_catches_up_before_it_decides(cluster, proxy, start_ballast, stop):
    config = LONG_LEASE if stop == signal.SIGTERM else SHORT_LEASE
    leader, _ = leader_and_standby(start_ballast, config, standby_at=proxy.url)
    cluster.create(pod("waits", cpu=2))
    wait_until_unschedulable(cluster, "waits")
    proxy.stall(watch_of("pods"))
    cluster.create(pod("unseen", cpu=2, node="n1"))
    let_ballast_look(cluster)
    cluster.create(node("n1", cpu=2))
    leader.send(stop)
    cluster.create(pod("proof", cpu=0, memory=0))
    wait_for(lambda: len(proxy.seen(list_of("pods"))) == 2, "the standby to list pods again")
    wait_until_bound(cluster, "proof")
    assert placements(cluster)["waits"] is None


def test_sigterm_finishes_the_bindings_in_flight_and_only_then_hands_over(cluster, proxy, start_ballast):
    leader, standby = leader_and_standby(start_ballast, LONG_LEASE, leader_at=proxy.url)
    binding = proxy.hold(BINDING)
    cluster.create_many([node("n1"), pod("p")])
    binding.wait_until_hit()
    leader.send(signal.SIGTERM)
    renewals = len(proxy.seen(LEASE))
    wait_for(lambda: len(proxy.seen(LEASE)) > renewals + 1, "the leader to go on renewing")
    assert (leader.get("/readyz").status, standby.metric("ballast_leader")) == (503, 0)
    binding.end()
    assert leader.wait() == 0
    assert placements(cluster) == {"p": "n1"}
    assert [event["reason"] for event in pod_events(cluster)][-1] == "Scheduled"
    wait_for_metric(standby, "ballast_leader")
    assert standby.metric("ballast_api_requests_total", verb="list", resource="pods") == 1
    assert json.loads(proxy.seen(BINDING)[0].body)["metadata"]["annotations"] == {"ballast/leader-epoch": "1"}


def test_sigterm_gives_up_a_lease_that_was_taken_but_not_yet_confirmed(cluster, proxy, start_ballast):
    def holders():
        return [lease["spec"].get("holderIdentity") for lease in cluster.list("Lease", NAMESPACE)]

    reply = proxy.stall(r"POST \S+/leases")
    ballast = start_ballast(LONG_LEASE, server=proxy.url)
    wait_for(lambda: any(holders()), "the lease to be taken")
    ballast.send(signal.SIGTERM)
    wait_for(lambda: "Stopping" in ballast.log(), "Ballast to stop")
    reply.end()
    assert ballast.wait() == 0
    assert holders() == [None]


def test_watches_writes_and_the_lease_all_outlive_a_rotated_token(cluster, proxy, start_ballast, tmp_path):
    def rotate(name):
        """As the kubelet does: a new file, and a link that is swapped."""
        cluster.create(manifest("v1", "Secret", name, NAMESPACE))
        request = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}}
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{SERVICE_ACCOUNT}/token"
        token = cluster.request("POST", path, request)["status"]["token"]
        (tmp_path / name).write_text(token)
        (tmp_path / "link").symlink_to(tmp_path / name)
        (tmp_path / "link").replace(tmp_path / "token")
        return Client(cluster.url, cluster.ca_file, token)

    def is_refused(client):
        try:
            client.request("GET", "/api")
        except ApiError as error:
            return error.status == 401

    old = rotate("old")
    kubeconfig = cluster.kubeconfig_with({"tokenFile": str(tmp_path / "token")}, proxy.url)
    ballast = start_ballast(LONG_LEASE, kubeconfig=kubeconfig)
    rotate("new")
    cluster.delete("Secret", "old", NAMESPACE)
    wait_for(lambda: is_refused(old), "the old token to be refused", interval=0.5)
    proxy.cut(watch_of(r"\w+"))
    cluster.create_many([node("n1"), pod("p")])
    wait_until_bound(cluster, "p")
    before = len(proxy.seen(LEASE))
    wait_for(lambda: any(each.status == 200 for each in proxy.seen(LEASE)[before:]), "another renewal")
    assert ballast.metric("ballast_api_requests_total", code="401") > 0
