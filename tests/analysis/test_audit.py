import json

import pytest

from scheduler.sandbox.manifests import manifest, merged, node, nodes_on_hosts, scheduler_config, workload
from tests.analysis.asking import running, service, vms
from tests.support.rules import TERMINATING, budget

NODES = nodes_on_hosts([3, 2, 1])


def findings(reply):
    return [(each["host"], each["service"], each["risk"], each["avoidable"]) for each in reply.json["findings"]]


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        ((11, 21, 31), []),
        ((11, 21), []),
        ((11, 12), [("host-1", "down", True)]),
        ((11, 12, 21), [("host-1", "majority", True)]),
        ((11, 12, 21, 31), [("host-1", "majority", False)]),
        ((11, 12, 21, 22, 31), []),
        ((21,), [("host-2", "down", False)]),
    ],
)
def test_each_host_is_judged_by_what_its_loss_leaves(ask, places, expected):
    reply = ask([*NODES, *service("web", vms(*places))], "audit")
    assert findings(reply) == [(host, "ReplicaSet web", *rest) for host, *rest in expected]
    assert (reply.status, reply.json["safe"]) == (bool(expected), not expected)


@pytest.mark.parametrize(
    ("places", "risk", "avoidable"), [((11, 12, 21), "majority", False), ((11, 12, 13), "down", True)]
)
def test_accelerator_pods_are_held_only_to_their_looser_spreading(ask, places, risk, avoidable):
    objects = [*nodes_on_hosts([3, 2, 1], gpus=8), *service("model", vms(*places), gpus=1)]
    assert findings(ask(objects, "audit")) == [("host-1", "ReplicaSet model", risk, avoidable)]
    assert len(ask(objects, "rebalance").json["moves"]) == avoidable


def test_a_budget_that_one_host_would_break_is_a_finding(ask):
    objects = [*NODES, *service("web", vms(11, 12, 21, 22, 31))]
    assert not findings(ask([*objects, budget("web", {"app": "web"}, 2)], "audit"))
    assert findings(ask([*objects, budget("web", {"app": "web"}, 1)], "audit")) == [
        (host, "PodDisruptionBudget web", "budget", False) for host in ("host-1", "host-2")
    ]


@pytest.mark.parametrize(
    "change", [{"status": {"conditions": []}}, {"metadata": TERMINATING}], ids=["unready", "leaving"]
)
def test_only_replicas_that_are_up_count(ask, change):
    *objects, last = service("web", vms(11, 21))
    assert findings(ask([*NODES, *objects, merged(last, change)], "audit")) == [
        ("host-1", "ReplicaSet web", "down", False)
    ]


def test_a_deployments_revisions_are_one_service(ask):
    def revision(mark, *places):
        return service(f"web-{mark}", vms(*places), labels={"app": "web", "pod-template-hash": mark})

    assert ask([*NODES, *revision("old", 11), *revision("new", 21)], "audit").json["safe"]
    reply = ask([*NODES, *revision("old", 11), *revision("new", 12)], "audit")
    assert findings(reply) == [("host-1", "Deployment web", "down", True)]


def test_bare_pods_count_by_their_service_and_daemons_not_at_all(ask):
    front = manifest("v1", "Service", "front", "default", spec={"selector": {"app": "front"}})
    bare = [running(f"front-{name}", name, labels={"app": "front"}) for name in vms(11, 12)]
    agent = running("agent", "host-1-vm-1", owner=workload("DaemonSet", "agent"))
    assert findings(ask([*NODES, front, *bare, agent], "audit")) == [("host-1", "Service front", "down", True)]


def test_nodes_with_an_unknown_host_are_never_called_safe(ask):
    objects = [*NODES, node("stray"), *service("web", ["stray", *vms(11)])]
    reply = ask(objects, "audit")
    assert (reply.status, reply.json["safe"], reply.json["unknownNodes"]) == (1, False, ["stray"])
    assert [(each["service"], each["risk"]) for each in reply.json["unverified"]] == [("ReplicaSet web", "down")]
    assert ask(objects, "audit", output="table").out.startswith("Unknown:")


def test_the_configured_host_label_is_used(ask, tmp_path):
    profile = {"pluginConfig": [{"name": "PhysicalHostSpread", "args": {"hostLabel": "rack"}}]}
    (config := tmp_path / "config.json").write_text(json.dumps(scheduler_config(profiles=[profile])))
    objects = [*(node(name, host=name, labels={"rack": "r1"}) for name in "ab"), *service("web", "ab")]
    assert findings(ask(objects, "audit", "--config", config)) == [("r1", "ReplicaSet web", "down", False)]


def test_one_namespace_can_be_audited(ask):
    objects = [*NODES, *service("web", vms(11, 21)), *service("db", vms(11, 12), namespace="shop")]
    assert [ask(objects, "audit", *only).status for only in ([], ["-n", "shop"], ["-n", "default"])] == [1, 1, 0]
    assert "no namespace shpo" in ask(objects, "audit", "-n", "shpo").refusal


def test_a_dump_says_which_kinds_it_lacks(ask):
    _, *pods = service("web", vms(11, 21))
    assert all(kind in ask([*NODES, *pods], "audit").notes for kind in ("replicasets", "poddisruptionbudgets"))
    assert "has no pods, which the answer needs. It has only Node" in ask(NODES, "audit").refusal
    assert "has no nodes" in ask(pods, "audit").refusal


def test_a_long_table_is_cut_unless_it_is_wide(ask):
    objects = [*NODES, *(each for number in range(35) for each in service(f"web-{number}", vms(11)))]
    assert "and 5 more" in ask(objects, "audit", output="table").out
    assert ask(objects, "audit", output="wide").out.count("ReplicaSet default/web") == 35
