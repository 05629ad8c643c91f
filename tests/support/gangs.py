"""The chart's PodGroup definition, on a real API server."""

from scheduler.sandbox.waiting import wait_for
from tests.deploy.helm import one


def install_pod_groups(cluster):
    cluster.create(one("CustomResourceDefinition", "podgroups.scheduling.x-k8s.io", gangs={"installCRD": True}))
    wait_for(lambda: any(resource.kind == "PodGroup" for resource in cluster.discover()), "PodGroups to be served")
