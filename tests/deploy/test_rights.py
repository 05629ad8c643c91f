"""What the chart's service accounts may do, as the real API server sees it."""

import pytest

from scheduler.sandbox.client import ApiError, Client
from scheduler.sandbox.manifests import HOST_LABEL, manifest, node
from scheduler.sandbox.waiting import wait_for
from tests.deploy.access import MERGE_PATCH, may
from tests.deploy.helm import one, render
from tests.support.chart import NAMESPACE


@pytest.fixture
def scheduler(cluster, ballast_token):
    return Client(cluster.url, cluster.ca_file, ballast_token)


def test_the_scheduler_binds_pods_and_holds_its_lease_but_has_no_wider_right(scheduler):
    leases = {"resource": "leases", "group": "coordination.k8s.io"}
    wait_for(lambda: may(scheduler, "create", "pods", subresource="binding"))
    wait_for(lambda: may(scheduler, "update", **leases, namespace=NAMESPACE, name="ballast"))

    for namespace in (NAMESPACE, "kube-system", "default"):
        assert not any(may(scheduler, verb, "secrets", namespace=namespace) for verb in ("get", "list", "watch"))
        assert not any(may(scheduler, verb, "pods", namespace=namespace) for verb in ("create", "update", "patch"))
        assert not may(scheduler, "update", **leases, namespace=namespace, name="kube-scheduler")
    assert not may(scheduler, "create", **leases, namespace="kube-system")
    for verb in ("create", "update", "patch", "delete"):
        assert not any(may(scheduler, verb, "nodes", subresource=part) for part in ("", "status"))


def test_lease_renewals_have_a_queue_apart_from_other_requests(cluster, scheduler):
    schema = cluster.create(one("FlowSchema", "ballast-lease"))
    lease = cluster.create(manifest("coordination.k8s.io/v1", "Lease", "ballast", NAMESPACE))
    path = cluster.resource("Lease").path(NAMESPACE, "ballast")

    def level(*request):
        return scheduler.send(*request, dryRun="All").headers["X-Kubernetes-PF-PriorityLevel-UID"]

    reserved = cluster.get("PriorityLevelConfiguration", schema["spec"]["priorityLevelConfiguration"]["name"])
    wait_for(lambda: level("PUT", path, lease) == reserved["metadata"]["uid"], "the FlowSchema to apply")
    assert level("GET", "/api/v1/nodes") != reserved["metadata"]["uid"]


@pytest.fixture
def labeller(cluster, ballast_token):
    values = {"provider": "aws", "webhook": {"enabled": True}}
    for each in render(labeller=values):
        if each["metadata"]["labels"]["app.kubernetes.io/component"] == "labeller":
            cluster.create(each)
    client = Client(cluster.url, cluster.ca_file, cluster.service_account_token("ballast-labeller", NAMESPACE))
    wait_for(lambda: may(client, "patch", "nodes"))
    return client


def refusal(client, path, patch, headers=MERGE_PATCH):
    try:
        client.request("PATCH", path, patch, headers, dryRun="All")
    except ApiError as error:
        return str(error)
    return ""


def test_the_labeller_can_change_its_label_and_nothing_else_on_a_node(cluster, labeller):
    cluster.create(node("a", zone="z"))
    path = "/api/v1/nodes/a"
    wait_for(lambda: "may change only the label" in refusal(labeller, path, {"spec": {"unschedulable": True}}))

    for metadata in (
        {"labels": {"other": "x"}},
        {"labels": {"topology.kubernetes.io/zone": None}},
        {"annotations": {"a": "b"}},
        {"finalizers": ["example.com/hold"]},
    ):
        assert "may change only the label" in refusal(labeller, path, {"metadata": metadata})
    for host in ("esx-1", "esx-2", None):
        labeller.request("PATCH", path, {"metadata": {"labels": {HOST_LABEL: host}}}, MERGE_PATCH)
        assert cluster.get("Node", "a")["metadata"]["labels"].get(HOST_LABEL) == host
    assert not refusal(cluster, path, {"spec": {"unschedulable": True}})


def test_the_labeller_can_change_only_the_ca_bundle_of_its_webhook(cluster, labeller):
    path = cluster.resource("MutatingWebhookConfiguration").path(name="ballast-labeller")

    def setting(field, value):
        patch = [{"op": "add", "path": f"/webhooks/0/{field}", "value": value}]
        return refusal(labeller, path, patch, {"Content-Type": "application/json-patch+json"})

    wait_for(lambda: "only its webhook's caBundle" in setting("failurePolicy", "Fail"))
    assert "only its webhook's caBundle" in setting("rules/0/resources", ["secrets"])
    assert "only its webhook's caBundle" in setting("clientConfig/service/name", "other")
    assert "only its webhook's caBundle" in setting("matchConditions", [{"name": "a", "expression": "true"}])
    assert not setting("clientConfig/caBundle", "UEVN")
