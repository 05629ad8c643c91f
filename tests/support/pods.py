"""Questions that integration tests ask about pods."""

from scheduler.sandbox.waiting import wait_for


def placements(cluster, namespace=None, labels=None):
    """Each pod's name and its node, or None while it is pending."""
    return {pod["metadata"]["name"]: pod["spec"].get("nodeName") for pod in cluster.list("Pod", namespace, labels)}


def wait_until_bound(cluster, name, namespace="default"):
    """The pod's node."""
    return wait_for(lambda: cluster.get("Pod", name, namespace)["spec"].get("nodeName"), f"{name} to be bound")


def wait_until_all_bound(cluster, namespace=None, labels=None, timeout=120):
    """The placements, once no pod is pending."""
    wait_for(lambda: not cluster.list("Pod", namespace, labels, "spec.nodeName="), "all pods to be bound", timeout)
    return placements(cluster, namespace, labels)


def wait_until_unschedulable(cluster, name, namespace="default"):
    """The pod's PodScheduled=False condition."""

    def refusal():
        pod = cluster.get("Pod", name, namespace)
        assert not pod["spec"].get("nodeName"), f"{name} was bound to {pod['spec']['nodeName']}"
        conditions = pod["status"].get("conditions", ())
        return next((each for each in conditions if (each["type"], each["status"]) == ("PodScheduled", "False")), None)

    return wait_for(refusal, f"{name} to be marked unschedulable")


def wait_for_event(cluster, name, reason, namespace="default"):
    """The first Event about the named object that has this reason."""
    fields = f"involvedObject.name={name},reason={reason}"
    return wait_for(lambda: cluster.list("Event", namespace, fields=fields), f"a {reason} Event about {name}")[0]


def wait_until_nominated(cluster, name):
    """The pod's nominated node."""
    return wait_for(lambda: cluster.get("Pod", name)["status"].get("nominatedNodeName"), f"{name} to be nominated")


def victims(cluster):
    """The names of the pods that are terminating."""
    return sorted(pod["metadata"]["name"] for pod in cluster.list("Pod") if "deletionTimestamp" in pod["metadata"])


def pod_events(cluster):
    """As it starts, the API server sometimes writes an Event about its own Service."""
    return cluster.list("Event", "default", fields="involvedObject.kind=Pod")
