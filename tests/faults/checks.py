"""Observations that the fault tests share."""

import itertools

from scheduler.sandbox.manifests import pod
from scheduler.sandbox.outcome import overfull_nodes
from scheduler.sandbox.waiting import wait_for
from tests.support.chart import NAMESPACE
from tests.support.pods import wait_until_unschedulable

_serial = itertools.count()


def election(**settings):
    return {"leaderElection": {"leaderElect": True, "resourceNamespace": NAMESPACE, **settings}}


def let_ballast_look(cluster):
    """Returns once Ballast has seen all that happened to pods so far, and has dealt with a later pod."""
    name = f"marker-{next(_serial)}"
    cluster.create(pod(name, cpu=100_000))
    wait_until_unschedulable(cluster, name)
    cluster.delete("Pod", name)


def wait_for_metric(ballast, name, at_least=1, **labels):
    wait_for(lambda: ballast.metric(name, **labels) >= at_least, f"{name}{labels} to reach {at_least}")


def assert_no_node_is_overfull(cluster):
    assert overfull_nodes(cluster.list("Node"), cluster.list("Pod")) == []
