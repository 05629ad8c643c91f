import yaml

from scheduler.sandbox.manifests import node, pod
from tests.deploy.helm import ROOT
from tests.support.pods import wait_until_bound, wait_until_unschedulable


def test_the_example_keeps_away_from_low_tiers_and_keeps_them_away(cluster, start_ballast):
    example = yaml.safe_load((ROOT / "examples/workloads/range-affinity.yaml").read_text())
    example["metadata"]["namespace"] = "default"
    neighbours = [pod("low", node="n1", labels={"tier": "2"}), pod("high", node="n2", labels={"tier": "10"})]
    cluster.create_many([node("n1", 64), node("n2"), *neighbours, example])
    start_ballast()
    assert wait_until_bound(cluster, "reports") == "n2"
    cluster.create(pod("newcomer", labels={"tier": "1"}, spec={"nodeSelector": {"kubernetes.io/hostname": "n2"}}))
    assert "existing pods anti-affinity" in wait_until_unschedulable(cluster, "newcomer")["message"]
