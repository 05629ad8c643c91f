"""Changes to the cluster at a fixed rate, made while a scheduler works."""

import itertools
import threading
import time

from benchmarks.workloads import Size, node_name, numbered_node
from scheduler.sandbox.client import Client
from scheduler.sandbox.manifests import merged, pod

ROUNDS_PER_SECOND = 10


def churn(cluster: Client, size: Size, stop: threading.Event) -> None:
    """Each round replaces a running pod and relabels a node. Once a second, a spare node joins or leaves."""
    spare = merged(numbered_node(size.nodes), {"spec": {"unschedulable": True}})
    started = time.monotonic()
    for number in itertools.count():
        if stop.wait(started + number / ROUNDS_PER_SECOND - time.monotonic()):
            return
        node = node_name(number % size.nodes)
        cluster.delete("Pod", f"running-{number}")
        cluster.create(pod(f"running-{number + size.nodes}", node=node))
        cluster.patch("Node", node, {"metadata": {"labels": {"example.com/round": str(number)}}})
        if number % (2 * ROUNDS_PER_SECOND) == 0:
            cluster.create(spare)
        elif number % ROUNDS_PER_SECOND == 0:
            cluster.delete("Node", spare["metadata"]["name"])
