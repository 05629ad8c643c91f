"""The `policies` value, on the real API server. One server holds all the policies, each for a namespace of its own."""

import pytest

from scheduler.sandbox.client import ApiError
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.manifests import (
    GPU,
    ZONE_LABEL,
    manifest,
    merged,
    namespace,
    node,
    pod,
    workload,
)
from scheduler.sandbox.waiting import wait_for
from tests.deploy.helm import POLICIES, render
from tests.support.priorities import create_priority_classes

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NAMESPACES = {"tenant": {"example.com/tier": "tenant"}, "trial": {"trial": "yes"}, "keys": {"keys": "yes"}}
OTHER_POLICIES = {
    "trial": {"mode": "warn", "namespaceSelector": {"matchLabels": {"trial": "yes"}}, "schedulerNames": ["ballast"]},
    "keys": {"mode": "deny", "namespaceSelector": {"matchLabels": {"keys": "yes"}}, "nodeLabels": []},
    "everywhere": {"mode": "deny", "namespaceSelector": {}, "priorityClasses": ["standard", "high"]},
}


@pytest.fixture(scope="module")
def server():
    with Sandbox(admission_plugins=["ExtendedResourceToleration", "PodTolerationRestriction"]) as sandbox:
        sandbox.create_many(namespace(name, labels) for name, labels in NAMESPACES.items())
        # Admission finds namespaces in a cache, so those of single tests are made well ahead too.
        sandbox.create_many(map(namespace, ("ballast-system", "older")))
        create_priority_classes(sandbox, standard=1, high=1, system=1)
        kinds = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
        sandbox.create_many(render(*kinds, policies=POLICIES | OTHER_POLICIES))
        for where in (*NAMESPACES, "default"):
            broken = pod("a", namespace=where, scheduler="other", spec={"nodeSelector": {"a": "b"}})
            broken["spec"]["priorityClassName"] = "system" if where == "default" else "standard"
            wait_for(lambda broken=broken: objection(sandbox, broken), f"the policy of {where} to apply")
        yield sandbox


def objection(client, new):
    """The refusal or the warning that creating this would get."""
    path = client.resource(new["kind"]).path(new["metadata"]["namespace"])
    try:
        return client.send("POST", path, new, dryRun="All").headers.get("Warning", "")
    except ApiError as error:
        return f"refused: {error}"


def tenant_pod(name="a", **fields):
    return pod(name, namespace="tenant", **fields)


def spec(**fields):
    return {"spec": fields}


def tolerating(key, **fields):
    return spec(tolerations=[{"key": key, "operator": "Exists", **fields}])


def has(*keys):
    return {"matchExpressions": [{"key": key, "operator": "Exists"} for key in keys]}


def requiring(*terms):
    return spec(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}})


def preferring(term):
    return spec(affinity={"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": term}]}})


def apart(key):
    return spec(affinity={"podAntiAffinity": {REQUIRED: [{"topologyKey": key, "labelSelector": {}}]}})


PINNED = requiring({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-1"]}]})
SOFTLY_APART = {PREFERRED: [{"weight": 1, "podAffinityTerm": {"topologyKey": ZONE_LABEL, "labelSelector": {}}}]}
ALLOWED = {
    "nothing special": {},
    "a listed priority class": spec(priorityClassName="standard"),
    "a listed toleration": tolerating("example.com/spot"),
    "a shorter wait on a lost node": tolerating(
        "node.kubernetes.io/unreachable", effect="NoExecute", tolerationSeconds=9
    ),
    "the toleration added for a GPU": {"gpus": 1},
    "a listed node selector": spec(nodeSelector={ZONE_LABEL: "a"}),
    "listed required node affinity": requiring(has(ZONE_LABEL), has("kubernetes.io/os")),
    "listed preferred node affinity": preferring(has(ZONE_LABEL)),
    "anti-affinity by node": apart("kubernetes.io/hostname"),
    "anti-affinity by a listed key": apart("ballast/physical-host"),
    "preferred anti-affinity by any key": spec(affinity={"podAntiAffinity": SOFTLY_APART}),
    "a listed annotation": {"annotations": {"ballast/host-spread": "required", "example.com/note": "x"}},
}
REFUSED = [
    (spec(priorityClassName="high"), "spec.priorityClassName", "high (allowed: standard)"),
    (tolerating("dedicated"), "spec.tolerations", "dedicated"),
    (spec(tolerations=[{"operator": "Exists"}]), "spec.tolerations", "(every taint)"),
    (tolerating(GPU, effect="NoSchedule"), "spec.tolerations", GPU),
    (tolerating("node.kubernetes.io/unschedulable", effect="NoSchedule"), "spec.tolerations", "node.kubernetes.io/uns"),
    (spec(nodeSelector={ZONE_LABEL: "a", "disk": "ssd"}), "spec.nodeSelector", "disk"),
    (requiring(has(ZONE_LABEL), has(ZONE_LABEL, "disk")), "spec.affinity.nodeAffinity", "disk"),
    (preferring(has("disk")), "spec.affinity.nodeAffinity", "disk"),
    (PINNED, "spec.affinity.nodeAffinity", "metadata.name"),
    (apart(ZONE_LABEL), f"spec.affinity.podAntiAffinity.{REQUIRED}", ZONE_LABEL),
    ({"scheduler": "default-scheduler"}, "spec.schedulerName", "default-scheduler"),
    ({"node": "node-1"}, "spec.nodeName", "node-1"),
    ({"annotations": {"ballast/affinity": "{}"}}, "metadata.annotations", "ballast/affinity"),
]


@pytest.mark.parametrize("feature", ALLOWED)
def test_a_tenant_may_use(server, feature):
    assert objection(server, tenant_pod(**ALLOWED[feature])) == ""


@pytest.mark.parametrize(("fields", "field", "value"), REFUSED)
def test_a_refusal_names_the_policy_the_field_and_the_value_in_chosen_namespaces_only(server, fields, field, value):
    answer = objection(server, tenant_pod(**fields))
    assert answer.startswith("refused")
    assert f"{field}: scheduling policy tenants does not allow {value}" in answer
    assert objection(server, pod("a", **fields)) == ""


def holding(kind, template):
    deployment = workload("Deployment", "a", template=template)
    job = {"template": merged(deployment["spec"]["template"], spec(restartPolicy="Never"))}
    return {
        "Job": manifest("batch/v1", kind, "a", "tenant", spec=job),
        "CronJob": manifest("batch/v1", kind, "a", "tenant", spec={"schedule": "@daily", "jobTemplate": {"spec": job}}),
        "DaemonSet": merged(deployment, {"kind": kind, "spec": {"replicas": None}}),
        "ReplicationController": merged(deployment, {"kind": kind, "apiVersion": "v1", "spec": {"selector": None}}),
    }.get(kind, merged(deployment, {"kind": kind}))


@pytest.mark.parametrize(
    "kind", ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController", "Job", "CronJob"]
)
def test_a_workload_is_refused_when_it_is_applied(server, kind):
    assert objection(server, holding(kind, tenant_pod())) == ""
    refused = holding(kind, tenant_pod(**tolerating("dedicated")))
    assert "spec.template.spec.tolerations: scheduling policy tenants" in objection(server, refused)


def test_warn_mode_admits_the_pod_and_says_what_deny_would(server):
    answer = objection(server, pod("a", namespace="trial", scheduler="other"))
    assert not answer.startswith("refused")
    assert "spec.schedulerName: scheduling policy trial does not allow other" in answer


def test_the_affinity_annotation_is_no_way_round_a_limit_on_node_labels(server):
    assert "does not allow ballast/affinity" in objection(
        server, pod("a", namespace="keys", annotations={"ballast/affinity": "{}"})
    )
    assert objection(server, pod("a", namespace="keys", annotations={"ballast/host-spread": "off"})) == ""


def test_an_empty_selector_spares_kube_system_and_ballast(server):
    refused = [
        where
        for where in ("default", "kube-system", "ballast-system")
        if objection(server, pod("a", namespace=where, **spec(priorityClassName="system")))
    ]
    assert refused == ["default"]


def test_an_older_pod_can_still_be_changed_but_cannot_add_what_is_refused(server):
    old = server.create(pod("old", namespace="older", node="node-1", scheduler="other", **tolerating("dedicated")))
    server.patch("Namespace", "older", {"metadata": {"labels": NAMESPACES["tenant"]}})
    wait_for(lambda: objection(server, pod("a", namespace="older", node="node-1")))

    assert server.patch("Pod", "old", {"metadata": {"labels": {"a": "b"}}}, "older")["metadata"]["labels"] == {"a": "b"}
    more = [*old["spec"]["tolerations"], {"key": "another", "operator": "Exists"}]
    with pytest.raises(ApiError, match=r"does not allow another \("):
        server.patch("Pod", "old", spec(tolerations=more), "older")


def test_the_real_daemon_set_controller_still_creates_its_pods(server):
    server.create(node("node-1"))
    server.create(holding("DaemonSet", tenant_pod(scheduler="default-scheduler", **spec(hostNetwork=True))))

    with server.start_controller_manager(["daemonset"]):
        [made] = wait_for(lambda: server.list("Pod", "tenant"), "the DaemonSet's pod")

    assert made["spec"]["affinity"] == PINNED["spec"]["affinity"]
    assert "node.kubernetes.io/network-unavailable" in {each["key"] for each in made["spec"]["tolerations"]}


def test_the_daemon_set_allowance_goes_by_the_caller_not_the_owner_reference(server):
    rbac = "rbac.authorization.k8s.io"
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]}]
    server.create(manifest(f"{rbac}/v1", "ClusterRole", "pods", rules=rules))
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": "pods"}
    subjects = [{"apiGroup": rbac, "kind": "User", "name": "tenant"}]
    server.create(manifest(f"{rbac}/v1", "ClusterRoleBinding", "pods", roleRef=role, subjects=subjects))
    tenant = server.as_user("tenant")
    wait_for(lambda: objection(tenant, tenant_pod()) == "")
    owned = tenant_pod(owner=holding("DaemonSet", tenant_pod()), **PINNED)

    assert "spec.affinity.nodeAffinity is limited by scheduling policy tenants" in objection(tenant, owned)
    controller = server.as_user("system:serviceaccount:kube-system:daemon-set-controller")
    assert objection(controller, owned) == ""


def test_a_kubelet_can_still_mirror_its_static_pods(server):
    kubelet = server.as_user("system:node:node-1", ["system:nodes"])
    mirror = tenant_pod(node="node-1", annotations={"kubernetes.io/config.mirror": "1"})
    assert objection(kubelet, mirror) == ""
