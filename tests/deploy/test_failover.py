import signal

import pytest

from benchmarks.failover import fail_over
from scheduler.sandbox.outcome import overfull_nodes
from tests.support.chart import NAMESPACE
from tests.support.pods import wait_until_all_bound


@pytest.mark.parametrize(
    ("stop", "lease"),
    [
        # An hour's lease can only pass to the standby if the leader hands it over.
        pytest.param(signal.SIGTERM, {"leaseDuration": "1h"}, id="SIGTERM"),
        pytest.param(signal.SIGKILL, {}, id="SIGKILL"),
    ],
)
def test_a_leader_stopped_in_mid_burst_leaves_no_pod_unbound_and_no_node_overfull(cluster, start_ballast, stop, lease):
    election = {"leaderElection": {"leaderElect": True, "resourceNamespace": NAMESPACE, **lease}}

    fail_over(cluster, [start_ballast(election) for _ in range(2)], stop)

    wait_until_all_bound(cluster)
    assert overfull_nodes(cluster.list("Node"), cluster.list("Pod")) == []
