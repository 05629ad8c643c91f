from collections import Counter

from tests.in_cluster.workloads import WEB
from tests.support.chart import NAMESPACE
from tests.support.pods import wait_for_event


def test_the_ballast_pod_places_a_deployment_whose_pods_run(cluster, release):
    release.install()
    release.kubectl("apply", "--filename", WEB)

    pods = release.running("web", 6)

    assert Counter(pod["spec"]["nodeName"] for pod in pods) == {"node-1": 3, "node-2": 3}
    assert wait_for_event(cluster, pods[0]["metadata"]["name"], "Scheduled")["reportingComponent"] == "ballast"


def test_the_replicas_run_on_different_nodes_as_a_plain_user_on_a_read_only_root(release):
    release.install()
    pods = release.pods()

    assert sorted(pod["spec"]["nodeName"] for pod in pods) == ["node-1", "node-2"]
    assert release.run_in(pods[0], "id", "-u") == "65532\n"
    assert release.run_in(pods[0], "findmnt", "--noheadings", "--output", "OPTIONS", "/").startswith("ro,")


def test_the_standby_places_pods_once_the_leader_is_deleted(cluster, release):
    release.install()
    leader = release.leader()["metadata"]["name"]
    [standby] = {pod["metadata"]["name"] for pod in release.pods()} - {leader}

    cluster.delete("Pod", leader, NAMESPACE, grace=None)

    assert release.leader()["metadata"]["name"] == standby
    release.kubectl("apply", "--filename", WEB)
    release.running("web", 6)
