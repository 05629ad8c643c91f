import yaml

from benchmarks.own_features import install_pod_groups
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.waiting import wait_for
from tests.deploy.helm import ROOT
from tests.support.pods import placements, victims, wait_until_all_bound, wait_until_bound, wait_until_unschedulable
from tests.support.priorities import create_priority_classes
from tests.support.rules import gang, member, pod_group


def slots(count):
    return [node(f"n{n}", 1) for n in range(count)]


def bound(cluster):
    return sorted(name for name, where in placements(cluster).items() if where)


def reason(cluster, name):
    return wait_until_unschedulable(cluster, name)["reason"]


def test_the_example_starts_whole_in_one_zone_once_the_definition_appears(cluster, ballast, kubelets):
    cluster.start_controller_manager()
    cluster.create_many([node(f"{zone}{n}", 1, zone=zone) for zone, size in (("a", 3), ("b", 4)) for n in range(size)])
    group, job = yaml.safe_load_all((ROOT / "examples/workloads/gang.yaml").read_text())
    group["metadata"]["namespace"] = job["metadata"]["namespace"] = "default"
    cluster.create(job)
    assert reason(cluster, next(iter(wait_for(lambda: placements(cluster), "the Job's pods")))) == "WaitingForGang"
    install_pod_groups(cluster)
    cluster.create(group)
    wait_for(lambda: cluster.get("PodGroup", "training").get("status", {}).get("phase") == "Running", "the status")
    assert sorted(placements(cluster).values()) == ["b0", "b1", "b2", "b3"]
    assert cluster.get("PodGroup", "training")["status"]["running"] == 4


def test_interleaved_gangs_take_turns_and_a_hopeless_one_blocks_nobody(cluster, start_ballast):
    install_pod_groups(cluster)
    cluster.create_many([*slots(4), pod_group("a", 3), pod_group("b", 3), *gang("huge", 5)])
    start_ballast()
    for n in range(3):
        cluster.create(member("a", n))
        cluster.create(member("b", n))
    # If Ballast sees both last members at once, either gang may be tried first.
    gangs = [[f"{name}-{n}" for n in range(3)] for name in "ab"]
    wait_for(lambda: bound(cluster) in gangs, "the first gang")
    first, second = gangs if bound(cluster) == gangs[0] else reversed(gangs)
    waiting = second + [f"huge-{n}" for n in range(5)]
    wait_for(lambda: all(reason(cluster, name) == "Unschedulable" for name in waiting), "members to be marked")
    assert bound(cluster) == first
    for name in first:
        cluster.delete("Pod", name)
    wait_for(lambda: bound(cluster) == second, "the second gang")


def test_nothing_binds_until_every_member_can(cluster, start_ballast):
    install_pod_groups(cluster)
    gated = member("g", 1, spec={"schedulingGates": [{"name": "example.com/hold"}]})
    cluster.create_many([*slots(2), pod("occupant", 1, node="n0"), pod_group("g", 2), member("g", 0), gated])
    start_ballast()
    assert reason(cluster, "g-0") == "WaitingForGang"
    cluster.delete("Pod", "g-1")
    cluster.create(member("g", 1))
    wait_for(lambda: reason(cluster, "g-0") == "Unschedulable", "the gang to be tried")
    assert bound(cluster) == ["occupant"]
    cluster.delete("Pod", "occupant")
    assert sorted(wait_until_all_bound(cluster).values()) == ["n0", "n1"]


def test_a_gang_takes_one_free_node_and_preempts_for_the_other(cluster, start_ballast):
    install_pod_groups(cluster)
    create_priority_classes(cluster, high=10)
    cluster.create_many([*slots(2), pod("low", 1, node="n1"), *gang("g", 2, spec={"priorityClassName": "high"})])
    start_ballast()
    assert wait_for(lambda: victims(cluster), "a victim") == ["low"]
    assert bound(cluster) == ["low"]
    cluster.delete("Pod", "low")
    assert {wait_until_bound(cluster, f"g-{n}") for n in range(2)} == {"n0", "n1"}
