import pytest

from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import merged
from scheduler.sandbox.waiting import wait_for
from tests.in_cluster.workloads import sleeper
from tests.support.chart import NAMESPACE
from tests.support.pods import wait_until_bound
from tests.support.rules import anti_affinity


def guard_slices(cluster):
    return cluster.list("EndpointSlice", NAMESPACE, "kubernetes.io/service-name=ballast-guard")


def wait_until_guarding(release):
    """The leader, once the API server calls it."""

    def guarding():
        leader = release.leader()
        slices = guard_slices(release.cluster)
        addresses = [endpoint["addresses"] for each in slices for endpoint in each["endpoints"] or ()]
        path = f"/api/v1/namespaces/{NAMESPACE}/pods/{leader['metadata']['name']}:10359/proxy/metrics"
        reached = b"\nballast_guard_reachable 1" in release.cluster.send("GET", path).data
        return addresses == [[leader["status"]["podIP"]]] and reached and leader

    return wait_for(guarding, "the API server to call the leader's guard")


def test_the_guard_still_refuses_a_clash_after_the_standby_takes_over_and_after_an_upgrade(cluster, release):
    release.install()
    alone = merged(sleeper("ours", "ballast"), {"spec": {"affinity": anti_affinity({"app": "theirs"})}})
    cluster.create_many([alone, sleeper("theirs", "nobody")])
    node = wait_until_bound(cluster, "ours")

    def refusing():
        leader = wait_until_guarding(release)["metadata"]["name"]
        with pytest.raises(ApiError, match="Ballast has placed a pod"):
            cluster.bind("theirs", node)
        return leader

    first = refusing()
    cluster.delete("Pod", first, NAMESPACE, grace=None)
    second = refusing()
    release.install(podLabels={"upgraded": "true"})
    assert len({first, second, refusing()}) == 3

    release.uninstall()
    assert cluster.list("ValidatingWebhookConfiguration") == []
    wait_for(lambda: guard_slices(cluster) == [], "the guard's slices to go with its Service")
    cluster.bind("theirs", node)
