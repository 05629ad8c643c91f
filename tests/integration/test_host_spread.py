"""Host spreading end to end: real Deployments, on hosts with unequal numbers of VMs."""

import random

import pytest

from scheduler.sandbox.manifests import HOST_LABEL, deployment, nodes_on_hosts
from scheduler.sandbox.outcome import is_even, replicas_per_domain
from scheduler.sandbox.waiting import wait_for

VMS_PER_HOST = [14, 10, 6]


@pytest.fixture
def nodes(cluster):
    return cluster.create_many(nodes_on_hosts(VMS_PER_HOST))


def uneven_services(cluster, nodes, replicas):
    placed = replicas_per_domain(nodes, cluster.list("Pod"), HOST_LABEL)
    assert {name: counts.total() for name, counts in placed.items()} == replicas
    return {name: counts for name, counts in placed.items() if not is_even(counts, len(VMS_PER_HOST))}


def rolled_out(cluster):
    def is_done(each):
        status, wanted = each["status"], each["spec"]["replicas"]
        counts = {status.get(count) for count in ("replicas", "updatedReplicas", "readyReplicas")}
        return status.get("observedGeneration") == each["metadata"]["generation"] and counts == {wanted}

    deployments = cluster.list("Deployment")
    return all(map(is_done, deployments)) and len(cluster.list("Pod")) == sum(
        d["spec"]["replicas"] for d in deployments
    )


def test_no_host_holds_more_than_its_even_share_of_any_of_100_services(cluster, nodes, ballast):
    draw = random.Random(1)
    replicas = {f"service-{number}": draw.randint(2, 10) for number in range(100)}
    cluster.start_controller_manager()
    cluster.create_many(deployment(name, count) for name, count in replicas.items())

    wait_for(lambda: len(cluster.list("Pod", fields="spec.nodeName!=")) == sum(replicas.values()), "every pod", 180)
    assert uneven_services(cluster, nodes, replicas) == {}


def test_a_rolling_update_ends_even(cluster, nodes, ballast, kubelets):
    replicas = {f"service-{count}": count for count in range(2, 11)}
    cluster.start_controller_manager()
    cluster.create_many(deployment(name, count) for name, count in replicas.items())
    wait_for(lambda: rolled_out(cluster), "the first revision", 180)

    for name in replicas:
        cluster.patch("Deployment", name, {"spec": {"template": {"metadata": {"labels": {"revision": "2"}}}}})
    wait_for(lambda: rolled_out(cluster), "the second revision", 180)

    assert cluster.list("Pod", labels="revision!=2") == []
    assert uneven_services(cluster, nodes, replicas) == {}
