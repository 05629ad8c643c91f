"""Seeded random clusters, as manifests. They serve as they are, or `install` puts them on a real API server."""

from itertools import groupby

from scheduler.sandbox import manifests
from scheduler.sandbox.client import concurrently
from scheduler.sandbox.manifests import HOSTNAME_LABEL, manifest, merged
from tests.support.priorities import wait_until_in_force
from tests.support.random_pods import HUGE_PAGES, IMAGES, OVERHEAD, PRIORITIES, random_pod, random_running_pod
from tests.support.random_rules import (
    NAMESPACE_LABELS,
    NAMESPACES,
    NODE_LABELS,
    POD_LABELS,
    chance,
    random_labels,
    random_namespace_name,
    random_selector,
    random_taints,
    some,
    sometimes,
)
from tests.support.random_volumes import ephemeral_claims, random_storage

_CONTROLLER_KINDS = ("ReplicaSet", "StatefulSet", "ReplicationController")


def node_names(count):
    return [f"node-{number}" for number in range(count)]


def random_cluster(random, nodes=12, running=36, pending=0, scheduler="ballast", volumes=True):
    """Manifests, each after those that it needs. The last running pod is on a node that does not exist."""
    names = node_names(nodes)
    objects = [random_namespace(random, name) for name in NAMESPACES]
    objects += [manifests.priority_class(name, value) for name, value in PRIORITIES.items()]
    objects += [manifest("node.k8s.io/v1", "RuntimeClass", "sandboxed", handler="vm", overhead={"podFixed": OVERHEAD})]
    objects += [random_node(random, name) for name in names]
    objects += [random_service(random, f"service-{number}") for number in range(3)]
    objects += [random_budget(random, f"budget-{number}") for number in range(2)]
    objects += [
        random_controller(random, kind, app, namespace)
        for kind in _CONTROLLER_KINDS
        for namespace in NAMESPACES[:2]
        for app in some(random, POD_LABELS["app"], 2, 4)
    ]
    objects += random_storage(random, names) if volumes else []
    pods = [
        random_running_pod(random, f"running-{number}", ["gone"] if number == running - 1 else names, volumes)
        for number in range(running)
    ]
    pods += [random_pod(random, f"pending-{number}", names, scheduler, volumes) for number in range(pending)]
    return objects + pods + [claim for pod in pods if chance(random, 0.9) for claim in ephemeral_claims(pod)]


def random_namespace(random, name):
    return manifests.namespace(
        name, {"kubernetes.io/metadata.name": name} | random_labels(random, NAMESPACE_LABELS, 0.6)
    )


def random_node(random, name):
    labels = random_labels(random, NODE_LABELS, 0.9)
    if chance(random, 0.1):
        labels[HOSTNAME_LABEL] = random.choice((None, "node-0"))
    images = [{"names": [image], "sizeBytes": size} for image, size in IMAGES.items() if chance(random, 0.4)]
    return manifests.node(
        name,
        cpu=random.choice((2, "3500m", 4, 8, 16)),
        memory=random.choice(("4Gi", "7.5Gi", "16G", "32Gi")),
        pods=random.choice((3, 6, 110, 110, 110)),
        gpus=random.choice((0, 0, 2, 4)),
        resources=sometimes(random, **{HUGE_PAGES: (0.5, lambda: "1Gi"), "ephemeral-storage": (0.8, lambda: "10Gi")}),
        labels=labels,
        taints=random_taints(random) if chance(random, 0.3) else None,
        spec={"unschedulable": chance(random, 0.06) or None},
        status={"images": images},
    )


def random_service(random, name):
    spec = {"clusterIP": "None", "selector": random_labels(random, POD_LABELS, 0.6)}
    return manifest("v1", "Service", name, random_namespace_name(random), spec=spec)


def random_budget(random, name):
    spec = {"selector": random_selector(random), "minAvailable": random.randint(0, 3)}
    status = {"disruptionsAllowed": random.randint(0, 2)}
    return manifest("policy/v1", "PodDisruptionBudget", name, random_namespace_name(random), spec=spec, status=status)


def random_controller(random, kind, app, namespace):
    template = manifests.pod(app, namespace=namespace, labels={"app": app})
    controller = manifests.workload(kind, app, random.randint(1, 6), template)
    if kind == "ReplicationController":
        return merged(controller, {"apiVersion": "v1", "spec": {"selector": {"matchLabels": None, "app": app}}})
    return controller


def install(cluster, objects):
    """Create the objects, with the statuses, owners and deletions that a plain create would drop."""
    uids = {}

    def create(wanted):
        metadata, kind = wanted["metadata"], wanted["kind"]
        owners = [
            owner | {"uid": uids.get(owner["uid"], owner["uid"])} for owner in metadata.get("ownerReferences", ())
        ]
        created = cluster.create(merged(wanted, {"metadata": {"ownerReferences": owners, "deletionTimestamp": None}}))
        uids[metadata["uid"]] = created["metadata"]["uid"]
        if kind == "PriorityClass":
            wait_until_in_force(cluster, metadata["name"])
        if "status" in wanted and kind != "Node":
            cluster.patch_status(kind, metadata["name"], wanted["status"], metadata.get("namespace"))
        if "deletionTimestamp" in metadata:
            cluster.delete(kind, metadata["name"], metadata.get("namespace"), grace=3600)

    for _, batch in groupby(objects, key=lambda each: each["kind"]):
        concurrently(create, batch)
