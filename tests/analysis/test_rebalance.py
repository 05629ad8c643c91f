from collections import Counter
from random import Random

import pytest

from scheduler.sandbox.manifests import merged, node, nodes_on_hosts
from tests.analysis.asking import running, service, vms
from tests.support.rules import budget

NODES = nodes_on_hosts([3, 2, 1])


def moves(reply):
    return [(move["fromHost"], move["toHost"]) for move in reply.json["moves"]]


def test_nothing_is_evicted_from_a_safe_service_though_it_is_uneven(ask):
    reply = ask([*nodes_on_hosts([1] * 5), *service("web", vms(11, 11, 21, 21, 31))], "rebalance", output="table")
    assert (reply.status, reply.out.splitlines()[0]) == (0, "Nothing to repair.")


@pytest.mark.parametrize(("places", "evictions"), [((11, 12), 1), ((11, 12, 13), 2), ((11, 11, 12, 13, 21), 2)])
def test_it_makes_only_the_evictions_that_are_needed(ask, places, evictions):
    reply = ask([*NODES, *service("web", vms(*places))], "rebalance")
    assert (reply.status, len(moves(reply)), reply.json["unrepaired"]) == (1, evictions, [])
    assert all(source == "host-1" != target for source, target in moves(reply))


def test_two_services_are_not_both_promised_the_last_room(ask):
    nodes = [node("a", 4, host="a"), node("b", 1, host="b")]
    reply = ask([*nodes, *service("web", "aa", cpu=1), *service("db", "aa", cpu=1)], "rebalance")
    assert (moves(reply), len(reply.json["unrepaired"])) == ([("a", "b")], 1)


@pytest.mark.parametrize(
    ("fields", "others", "reason"),
    [
        ({"scheduler": "default-scheduler"}, [], "is not placed by Ballast"),
        ({"annotations": {"ballast/host-spread": "off"}}, [], "has host spreading turned off"),
        ({"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}, [], "safe-to-evict"),
        ({"labels": {"scheduling.x-k8s.io/pod-group": "g"}}, [], "belongs to a gang"),
        ({"spec": {"volumes": [{"name": "scratch", "emptyDir": {}}]}}, [], "would lose an emptyDir"),
        ({"wanted": 3}, [], "must wait until all the replicas are Ready"),
        ({}, [budget("web", {"app": "web"}, 0)], "is held by PodDisruptionBudget web"),
        ({}, [budget(name, {"app": "web"}, 2) for name in "ab"], "more than one PodDisruptionBudget"),
        ({"spec": {"nodeSelector": {"ballast/physical-host": "host-1"}}}, [], "could land somewhere no better"),
        ({}, [running(f"full-{name}", name, 8) for name in vms(21, 22, 31)], "could land somewhere no better"),
        ({}, [*(running(f"full-{name}", name, 8) for name in vms(21, 22, 31)), node("stray")], "host is unknown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_pod_stays_unless_its_move_is_safe_and_sure_to_help(ask, fields, others, reason):
    reply = ask([*NODES, *others, *service("web", vms(11, 12), **fields)], "rebalance")
    assert (reply.status, moves(reply)) == (0, [])
    assert reason in reply.json["unrepaired"][0]["reason"]


def test_pods_that_nothing_would_recreate_stay(ask):
    _, *orphans = service("web", vms(11, 12))
    assert "to recreate it" in ask([*NODES, *orphans], "rebalance").json["unrepaired"][0]["reason"]


def test_local_data_is_given_up_only_when_asked(ask):
    web = service("web", vms(11, 12), spec={"volumes": [{"name": "scratch", "emptyDir": {}}]})
    assert len(moves(ask([*NODES, *web], "rebalance", "--delete-emptydir-data"))) == 1


def test_a_file_cannot_be_applied(ask):
    assert "--cluster cannot go with it" in ask(NODES, "rebalance", "--apply").refusal


@pytest.mark.parametrize("seed", range(12))
def test_its_moves_leave_no_avoidable_finding_and_are_the_fewest_that_do(ask, seed):
    random = Random(seed)
    nodes = nodes_on_hosts([random.randint(1, 3) for _ in range(random.randint(3, 5))])
    host_of = {each["metadata"]["name"]: each["metadata"]["labels"]["ballast/physical-host"] for each in nodes}
    places = {f"s{n}": random.choices(list(host_of)[:4], k=random.choice((3, 5, 7))) for n in range(5)}
    objects = [each for name, where in places.items() for each in service(name, where)]
    planned = {move["pod"]: move["toNode"] for move in ask([*nodes, *objects], "rebalance").json["moves"]}

    after = [
        merged(each, {"spec": {"nodeName": planned[name]}}) if (name := each["metadata"]["name"]) in planned else each
        for each in objects
    ]
    assert not ask([*nodes, *after], "audit").json["findings"]
    # A majority survives if no host has more than half of the replicas, rounded down.
    excess = [n - len(where) // 2 for where in places.values() for n in Counter(map(host_of.get, where)).values()]
    assert len(planned) == sum(max(0, each) for each in excess) > 0
