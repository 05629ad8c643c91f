"""The chart's objects for the binding guard, as the leader writes them. No pod is bound, so nothing is dialled."""

import subprocess

import pytest

from scheduler.kube.certificate import self_signed
from scheduler.kube.client import connect
from scheduler.kube.guard_webhook import Door, InstalledWebhook, own_bindings
from scheduler.kube.rights import require
from scheduler.sandbox.client import ApiError, Client
from scheduler.sandbox.manifests import merged
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for
from tests.deploy.access import MERGE_PATCH, may
from tests.deploy.helm import ROOT, one, render, run_helm
from tests.support.chart import CHART, NAMESPACE, RIGHTS

NAME = "ballast-guard"
CONFIGURATION = "ValidatingWebhookConfiguration"
JSON_PATCH = {"Content-Type": "application/json-patch+json"}
APPLY_PATCH = {"Content-Type": "application/apply-patch+yaml"}
LIMITED = "may change only the guard's address"
CERTIFICATE = self_signed([NAME]).certificate
FIRST, SECOND = Door("192.0.2.1", 10360, "/first", CERTIFICATE), Door("2001:db8::2", 10360, "/second", CERTIFICATE)


def is_the_guards(manifest):
    return manifest["metadata"]["labels"]["app.kubernetes.io/component"] == "guard"


def addresses(cluster, namespace=NAMESPACE):
    slices = cluster.list("EndpointSlice", namespace)
    return [address for each in slices for endpoint in each["endpoints"] or () for address in endpoint["addresses"]]


def made(cluster, namespace=NAMESPACE):
    return [*cluster.list("EndpointSlice", namespace), *cluster.list("Endpoints", namespace)]


async def publish(kubeconfig, door=FIRST, name=NAME, namespace=NAMESPACE):
    async with connect(kubeconfig) as client:
        await InstalledWebhook(name, namespace).publish(client, door, await own_bindings(client, 1))


@pytest.fixture
def kubeconfig(cluster, ballast_token):
    return cluster.kubeconfig_with({"token": ballast_token})


@pytest.fixture
def account(cluster, ballast_token):
    """The scheduler's, with the objects that the chart makes for the oldest Kubernetes, once its limits apply."""
    objects = render(kube_version="1.30.0")
    cluster.create_many(each for each in objects if is_the_guards(each) and each["kind"] not in RIGHTS)
    client = Client(cluster.url, cluster.ca_file, ballast_token)
    relabel = {"metadata": {"labels": {"other": "x"}}}
    wait_for(lambda: "may change only" in changing(cluster, client, CONFIGURATION, NAME, relabel))
    for bare in (
        {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4"}
        | {"metadata": {"name": f"{NAME}-ipv4"}},
        {"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": NAME}},
    ):
        wait_for(lambda bare=bare: LIMITED in applying(cluster, client, bare), "the limits to apply")
    return client


def refusal(account, *request, **query):
    try:
        account.request(*request, dryRun="All", **query)
    except ApiError as error:
        return str(error)
    return ""


def applying(cluster, account, wanted):
    path = cluster.resource(wanted["kind"]).path(NAMESPACE, wanted["metadata"]["name"])
    return refusal(account, "PATCH", path, wanted, APPLY_PATCH, fieldManager="ballast", force="true")


def changing(cluster, account, kind, name, patch, headers=MERGE_PATCH):
    """Why the account may not make that change. It has no right to patch, so the administrator works it out."""
    path = cluster.resource(kind).path(NAMESPACE, name)
    return refusal(account, "PUT", path, cluster.request("PATCH", path, patch, headers, dryRun="All"))


async def test_each_leader_enters_its_address_and_withdraws_only_its_own(cluster, account, kubeconfig):
    first, second = InstalledWebhook(NAME, NAMESPACE), InstalledWebhook(NAME, NAMESPACE)
    async with connect(kubeconfig) as client:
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


async def test_the_leader_repairs_its_objects_and_writes_nothing_when_they_are_right(cluster, account, kubeconfig):
    await publish(kubeconfig)
    cluster.delete("EndpointSlice", f"{NAME}-ipv4", NAMESPACE)
    theirs = {"metadata": {"labels": {"team": "a"}, "annotations": {"note": "b"}}, "subsets": []}
    cluster.request("PATCH", cluster.resource("Endpoints").path(NAMESPACE, NAME), theirs, MERGE_PATCH)
    cluster.delete("Service", NAME, NAMESPACE)
    service = cluster.create(one("Service", NAME, kube_version="1.30.0"))

    await publish(kubeconfig)

    assert addresses(cluster) == [FIRST.host]
    assert cluster.get("Endpoints", NAME, NAMESPACE)["subsets"][0]["addresses"] == [{"ip": FIRST.host}]
    owners = [owner["uid"] for each in made(cluster) for owner in each["metadata"]["ownerReferences"]]
    assert owners == [service["metadata"]["uid"]] * 3
    async with connect(kubeconfig) as client:
        bypass = await own_bindings(client, 1)
        client.fence = lambda: pytest.fail("it wrote again")
        await InstalledWebhook(NAME, NAMESPACE).publish(client, FIRST, bypass)


@pytest.mark.parametrize("exists", [False, True], ids=["new", "existing"])
async def test_the_leaders_objects_can_serve_only_the_guard(cluster, account, kubeconfig, exists):
    await publish(kubeconfig)
    for kind, name in (("EndpointSlice", f"{NAME}-ipv6"), ("Endpoints", NAME)):
        ours = cluster.get(kind, name, NAMESPACE)
        ours["metadata"] = {key: ours["metadata"][key] for key in ("name", "labels", "ownerReferences")}
        [owner] = ours["metadata"]["ownerReferences"]
        if not exists:
            cluster.delete(kind, name, NAMESPACE)
        assert applying(cluster, account, ours) == ""

        for metadata in (
            {"labels": ours["metadata"]["labels"] | {"kubernetes.io/service-name": "another"}},
            {"labels": ours["metadata"]["labels"] | {"other": "x"}},
            *({"labels": ours["metadata"]["labels"] | {key: "other"}} for key in ours["metadata"]["labels"]),
            {"labels": {}},
            {"annotations": {"a": "b"}},
            {"finalizers": ["example.com/stay"]},
            {"ownerReferences": []},
            {"ownerReferences": [owner | {"name": "another"}]},
            {"ownerReferences": [owner | {"blockOwnerDeletion": True}]},
            {"ownerReferences": [owner, owner | {"uid": "another"}]},
        ):
            assert LIMITED in applying(cluster, account, ours | {"metadata": ours["metadata"] | metadata}), metadata
        if kind == "EndpointSlice":
            assert LIMITED in applying(cluster, account, ours | {"ports": [{"port": 1}]})
            assert ("immutable" if exists else LIMITED) in applying(cluster, account, ours | {"addressType": "FQDN"})
        renamed = merged(ours, {"metadata": {"name": "another"}})
        assert "cannot patch" in applying(cluster, account, renamed)
        assert "cannot create" in refusal(account, "POST", cluster.resource(kind).path(NAMESPACE), ours)


async def test_the_plain_manifest_leaves_the_slices_to_the_leader_and_asks_for_no_endpoints(cluster, kubeconfig):
    def apply():
        command = [program("kubectl"), "--kubeconfig", cluster.kubeconfig, "apply", "-f", ROOT / "deploy/ballast.yaml"]
        subprocess.run([*command, "--selector", "app.kubernetes.io/component=guard"], check=True)

    apply()
    assert made(cluster) == []
    await publish(kubeconfig)
    published = made(cluster)
    apply()

    assert [each["kind"] for each in published] == ["EndpointSlice"] * 2
    assert made(cluster) == published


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

    for resource, group in (
        ("validatingwebhookconfigurations", "admissionregistration.k8s.io"),
        ("validatingadmissionpolicies", "admissionregistration.k8s.io"),
        ("endpointslices", "discovery.k8s.io"),
        ("endpoints", ""),
    ):
        for verb, name in (
            ("create", ""),
            ("create", "other"),
            ("list", ""),
            ("update", "other"),
            ("patch", "other"),
            ("delete", NAME),
        ):
            assert not may(account, verb, resource, group=group, namespace=NAMESPACE, name=name)


async def test_an_upgrade_keeps_what_the_leader_wrote_and_uninstalling_removes_it(cluster):
    def helm(*arguments):
        run_helm("--kubeconfig", cluster.kubeconfig, "--namespace", "other", *arguments)

    helm("install", "other", CHART, "--create-namespace", "--set", "fullnameOverride=other")
    kubeconfig = cluster.kubeconfig_with({"token": cluster.service_account_token("other", "other")})
    await publish(kubeconfig, FIRST, "other-guard", "other")
    published = cluster.get(CONFIGURATION, "other-guard")["webhooks"]

    helm("upgrade", "other", CHART, "--reuse-values", "--set", "guard.observeOnly=true,guard.port=9443")
    # The last leader still listens on the old port.
    await publish(kubeconfig, FIRST._replace(host="192.0.2.2"), "other-guard", "other")
    await publish(kubeconfig, FIRST, "other-guard", "other")
    helm("rollback", "other")

    assert cluster.get(CONFIGURATION, "other-guard")["webhooks"] == published
    assert addresses(cluster, "other") == [FIRST.host]
    helm("uninstall", "other")
    cluster.start_controller_manager(["garbagecollector"])
    wait_for(lambda: made(cluster, "other") == [], "the garbage collector to remove the slices")
    for kind in (CONFIGURATION, "ValidatingAdmissionPolicy", "ClusterRole"):
        assert cluster.list(kind, labels="app.kubernetes.io/instance=other") == []


def test_the_guard_can_be_turned_off_or_only_observe():
    def flags(**guard):
        [container] = one("Deployment", guard=guard)["spec"]["template"]["spec"]["containers"]
        return [flag.partition("=")[0] for flag in container["args"] if flag.startswith("--guard")]

    assert flags() == ["--guard-listen", "--guard-service"]
    assert flags(observeOnly=True) == [*flags(), "--guard-observe-only"]
    assert flags(enabled=False) == []
    assert not any(map(is_the_guards, render(guard={"enabled": False})))
