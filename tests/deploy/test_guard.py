"""The chart's objects for the binding guard, as the leader writes them. No pod is bound, so nothing is dialled."""

import pytest

from scheduler.kube.certificate import self_signed
from scheduler.kube.client import connect
from scheduler.kube.guard_webhook import Door, InstalledWebhook, own_bindings
from scheduler.kube.rights import require
from scheduler.sandbox.client import ApiError, Client
from scheduler.sandbox.waiting import wait_for
from tests.deploy.access import MERGE_PATCH, may
from tests.deploy.helm import one, render, run_helm
from tests.support.chart import CHART, NAMESPACE, RIGHTS

NAME = "ballast-guard"
CONFIGURATION = "ValidatingWebhookConfiguration"
JSON_PATCH = {"Content-Type": "application/json-patch+json"}
CERTIFICATE = self_signed([NAME]).certificate
FIRST, SECOND = Door("192.0.2.1", 10360, "/first", CERTIFICATE), Door("2001:db8::2", 10360, "/second", CERTIFICATE)


def is_the_guards(manifest):
    return manifest["metadata"]["labels"]["app.kubernetes.io/component"] == "guard"


def addresses(cluster, namespace=NAMESPACE):
    slices = cluster.list("EndpointSlice", namespace)
    return [address for each in slices for endpoint in each["endpoints"] or () for address in endpoint["addresses"]]


@pytest.fixture
def account(cluster, ballast_token):
    """The scheduler's, with the objects that the chart makes for the oldest Kubernetes, once its limits apply."""
    objects = render(kube_version="1.30.0")
    cluster.create_many(each for each in objects if is_the_guards(each) and each["kind"] not in RIGHTS)
    client = Client(cluster.url, cluster.ca_file, ballast_token)
    relabel = {"metadata": {"labels": {"kubernetes.io/service-name": "another"}}}
    for kind, name in ((CONFIGURATION, NAME), ("EndpointSlice", f"{NAME}-ipv4"), ("Endpoints", NAME)):
        wait_for(lambda kind=kind, name=name: "may change only" in changing(cluster, client, kind, name, relabel))
    return client


def changing(cluster, account, kind, name, patch, headers=MERGE_PATCH):
    """Why the account may not make that change. It has no right to patch, so the administrator works it out."""
    path = cluster.resource(kind).path(NAMESPACE, name)
    changed = cluster.request("PATCH", path, patch, headers, dryRun="All")
    try:
        account.request("PUT", path, changed, dryRun="All")
    except ApiError as error:
        return str(error)
    return ""


async def test_each_leader_enters_its_address_and_withdraws_only_its_own(cluster, account, ballast_token):
    first, second = InstalledWebhook(NAME, NAMESPACE), InstalledWebhook(NAME, NAMESPACE)
    async with connect(cluster.kubeconfig_with({"token": ballast_token})) as client:
        await require(client, first.rights())
        await first.publish(client, FIRST, await own_bindings(client, 1))
        assert addresses(cluster) == [FIRST.host]

        await second.publish(client, SECOND, await own_bindings(client, 2))
        await first.withdraw(client)
        assert addresses(cluster) == [SECOND.host]
        assert cluster.get("Endpoints", NAME, NAMESPACE)["subsets"][0]["addresses"] == [{"ip": SECOND.host}]
        assert cluster.get(CONFIGURATION, NAME)["webhooks"][0]["clientConfig"]["service"]["path"] == SECOND.path

        await second.withdraw(client)
        assert (addresses(cluster), cluster.get("Endpoints", NAME, NAMESPACE).get("subsets")) == ([], None)


def test_the_scheduler_can_change_nothing_else_of_the_guard(cluster, account):
    [webhook] = cluster.get(CONFIGURATION, NAME)["webhooks"]
    for path, value in {
        "/webhooks/0/failurePolicy": "Fail",
        "/webhooks/0/timeoutSeconds": 30,
        "/webhooks/0/rules/0/resources": ["secrets"],
        "/webhooks/0/namespaceSelector": {},
        "/webhooks/0/clientConfig/service/name": "other",
        "/webhooks/0/clientConfig": {"url": "https://127.0.0.1/"},
        "/webhooks/1": webhook | {"name": "second.guard.ballast"},
        "/metadata/finalizers": ["example.com/stay"],
    }.items():
        patch = [{"op": "add", "path": path, "value": value}]
        assert "ValidatingAdmissionPolicy" in changing(cluster, account, CONFIGURATION, NAME, patch, JSON_PATCH), path
    assert "may change only" in changing(cluster, account, "EndpointSlice", f"{NAME}-ipv6", {"ports": [{"port": 1}]})

    for resource, group in (
        ("validatingwebhookconfigurations", "admissionregistration.k8s.io"),
        ("validatingadmissionpolicies", "admissionregistration.k8s.io"),
        ("endpointslices", "discovery.k8s.io"),
        ("endpoints", ""),
    ):
        for verb, name in (("create", ""), ("list", ""), ("update", "other"), ("delete", NAME)):
            assert not may(account, verb, resource, group=group, namespace=NAMESPACE, name=name)


async def test_an_upgrade_keeps_what_the_leader_wrote_and_uninstalling_removes_it(cluster):
    def helm(*arguments):
        run_helm("--kubeconfig", cluster.kubeconfig, "--namespace", "other", *arguments)

    helm("install", "other", CHART, "--create-namespace", "--set", "fullnameOverride=other")
    async with connect(cluster.kubeconfig) as client:
        await InstalledWebhook("other-guard", "other").publish(client, FIRST, await own_bindings(client, 1))
    published = cluster.get(CONFIGURATION, "other-guard")["webhooks"]

    helm("upgrade", "other", CHART, "--reuse-values", "--set", "guard.observeOnly=true,guard.port=9443")
    helm("rollback", "other")

    assert cluster.get(CONFIGURATION, "other-guard")["webhooks"] == published
    assert addresses(cluster, "other") == [FIRST.host]
    helm("uninstall", "other")
    for kind in (CONFIGURATION, "EndpointSlice", "ValidatingAdmissionPolicy", "ClusterRole"):
        assert cluster.list(kind, labels="app.kubernetes.io/instance=other") == []


def test_the_guard_can_be_turned_off_or_only_observe():
    def flags(**guard):
        [container] = one("Deployment", guard=guard)["spec"]["template"]["spec"]["containers"]
        return [flag.partition("=")[0] for flag in container["args"] if flag.startswith("--guard")]

    assert flags() == ["--guard-listen", "--guard-service"]
    assert flags(observeOnly=True) == [*flags(), "--guard-observe-only"]
    assert flags(enabled=False) == []
    assert not any(map(is_the_guards, render(guard={"enabled": False})))
