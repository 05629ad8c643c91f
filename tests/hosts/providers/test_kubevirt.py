"""Against the real API server, with a definition that accepts any VirtualMachineInstance."""

from scheduler.hosts import Match, Node, lists
from scheduler.sandbox.manifests import manifest, namespace

UUID = "5d307ca9-b3ef-428c-8861-06e72d69f223"
KIND = "VirtualMachineInstance"
ANYTHING = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
DEFINITION = manifest(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "virtualmachineinstances.kubevirt.io",
    spec={
        "group": "kubevirt.io",
        "scope": "Namespaced",
        "names": {"kind": KIND, "plural": "virtualmachineinstances"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": ANYTHING}],
    },
)


def instance(name, host, namespace="default", phase="Running", **fields):
    return manifest("kubevirt.io/v1", KIND, name, namespace, status={"nodeName": host, "phase": phase}, **fields)


def test_instances_of_one_namespace_are_found_and_followed(cluster, connect, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_SIZE", 2)
    cluster.create_many([DEFINITION, namespace("other")])
    cluster.resource(KIND)
    environment = {"KUBEVIRT_KUBECONFIG": cluster.kubeconfig, "KUBEVIRT_NAMESPACE": "default"}
    provider = connect("kubevirt", environment, trusting=False)
    assert provider.inventory().problems

    owner = {"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", "name": "b", "uid": "vm-uid"}
    cluster.create_many(
        [
            instance("a", "metal-1"),
            instance("a", "metal-9", namespace="other"),
            instance("b", "metal-2", metadata={"ownerReferences": [owner]}),
            instance("c", "metal-3", spec={"hostname": "worker", "domain": {"firmware": {"uuid": UUID}}}),
            instance("ended", "metal-1", phase="Failed"),
            instance("waiting", None, phase="Scheduling"),
        ]
    )
    inventory = provider.inventory()
    assert inventory.locate(Node("x", "kubevirt://a")) == Match("metal-1", "providerID")
    assert inventory.locate(Node("x", "harvester://vm-uid")) == Match("metal-2", "providerID")
    assert inventory.locate(Node("x", "", UUID)) == Match("metal-3", "UUID")
    assert inventory.locate(Node("worker")) == Match("metal-3", "name")
    assert [inventory.locate(Node(name)).host for name in ("ended", "waiting")] == [None, None]

    cluster.patch(KIND, "a", {"status": {"nodeName": "metal-2"}})
    assert provider.inventory().locate(Node("a")).host == "metal-2"
