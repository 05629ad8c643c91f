from collections import Counter
from random import Random

import pytest

from plugins.host_spread.plugin import HostSpreadArgs, PhysicalHostSpread
from scheduler.sandbox.manifests import (
    HOST_LABEL,
    manifest,
    merged,
    node,
    nodes_on_hosts,
    pod,
    replica_set,
    replicas_of,
)
from scheduler.sandbox.world import World, profile_with
from tests.support.rules import PREFERRED, TERMINATING, taint, term

REQUIRE = {"ballast/host-spread": "required"}


def service_of(replicas, name="web", **fields):
    owner = replica_set(name, replicas, pod(name, **fields))
    return [owner, *replicas_of(owner)]


def preference(app):
    return {"weight": 100, "podAffinityTerm": term({"app": app})}


def per_host(world):
    return sorted(Counter(name.rsplit("-vm-", 1)[0] for name in world.bound.values()).values())


@pytest.mark.parametrize(("replicas", "expected"), [(2, [1, 1]), (3, [1, 1, 1]), (7, [2, 2, 3])])
def test_replicas_are_dealt_evenly_to_hosts_of_any_size(replicas, expected):
    assert per_host(World(*nodes_on_hosts([14, 10, 1]), *service_of(replicas)).run()) == expected


def test_among_empty_hosts_the_emptier_zone_wins_and_within_a_host_the_emptier_node():
    nodes = [node(f"h{h}-vm-{v}", host=f"h{h}", zone="big" if h else "small") for h in range(5) for v in range(2)]
    assert any(name.startswith("h0") for name in World(*nodes, *service_of(2)).run().bound.values())
    assert len(set(World(*nodes, *service_of(10)).run().bound.values())) == 10


def test_an_unlabelled_node_is_its_own_host_and_loses_ties():
    world = World(node("unknown", 64), node("a", host="h"), node("b", host="h"), *service_of(2)).run()
    assert world.bound["web-0"] != "unknown"
    assert world.bound["web-1"] == "unknown"


@pytest.mark.parametrize("grouping", ["label", "service"])
def test_pods_with_no_common_controller_are_spread_by_group_or_service(grouping):
    labels = {"ballast/spread-group": "db"} if grouping == "label" else {"app": "db"}
    service = manifest("v1", "Service", "db", "default", spec={"selector": {"app": "db"}})
    pods = [pod(f"db-{n}", labels=labels) for n in range(3)]
    assert per_host(World(*nodes_on_hosts([20, 1, 1]), service, *pods).run()) == [1, 1, 1]


def test_a_jobs_pods_and_pods_that_opt_out_are_not_spread():
    service = manifest("v1", "Service", "s", "default", spec={"selector": {"app": "x"}})
    world = World(*nodes_on_hosts([2, 2]), service)
    job = manifest("batch/v1", "Job", "job", "default")
    for each in (
        pod("a", labels={"app": "x"}, owner=job),
        service_of(1, annotations={"ballast/host-spread": "off"})[1],
    ):
        assert world.scores(each, "PhysicalHostSpread") is None


def test_required_waits_for_a_host_of_its_own():
    world = World(*nodes_on_hosts([2]), node("unknown"), *service_of(2, annotations=REQUIRE)).run()
    assert list(world.bound) == ["web-0"]
    assert "1 node(s) had no known physical host, 2 node(s) were on a physical host" in world.message("web-1")
    assert world.change("Node", "unknown", metadata={"labels": {HOST_LABEL: "h2"}}).run().bound["web-1"] == "unknown"


def test_a_terminating_replica_does_not_count():
    world = World(*nodes_on_hosts([2]), *service_of(2, annotations=REQUIRE)).run()
    assert "web-1" in world.change("Pod", "web-0", metadata=TERMINATING).run().bound


def test_a_misspelt_mode_keeps_the_pod_pending():
    world = World(node("n"), pod("p", annotations={"ballast/host-spread": "Required"})).run()
    assert world.bound == {}
    assert "must be one of preferred, required, off" in world.message("p")


def test_the_label_is_configurable():
    nodes = [node(f"h{h}-vm-{v}", labels={"esxi": f"h{h}"}) for h, vms in enumerate([20, 1]) for v in range(vms)]
    profile = profile_with(PhysicalHostSpread(HostSpreadArgs(host_label="esxi")))
    assert per_host(World(*nodes, *service_of(2), profile=profile).run()) == [1, 1]


def test_other_revisions_only_break_ties():
    def revision(name, replicas):
        return service_of(replicas, name, labels={"app": "web", "pod-template-hash": name})

    old, *old_pods = revision("old", 3)
    world = World(*nodes_on_hosts([3, 3]), old, *(merged(p, {"spec": {"nodeName": "host-1-vm-1"}}) for p in old_pods))
    assert world.put(*revision("new", 2)).run().bound["new-0"].startswith("host-2")
    assert world.bound["new-1"].startswith("host-1")


def test_gpu_replicas_pack_until_a_host_has_half():
    assert per_host(World(*nodes_on_hosts([1] * 6, gpus=8), *service_of(6, gpus=1)).run()) == [3, 3]


def test_sharing_a_host_while_another_has_none_is_explained():
    world = World(node("a", host="h1"), node("b", host="h2", taints=[taint()]), *service_of(2)).run()
    assert world.notices("web-0", "SharedHost") == []
    (note,) = world.notices("web-1", "SharedHost")
    assert "host h1" in note
    assert "1 node(s) had untolerated taint(s)" in note


def test_the_pods_own_preference_comes_first():
    wish = {
        "weight": 1,
        "preference": {"matchExpressions": [{"key": HOST_LABEL, "operator": "In", "values": ["host-1"]}]},
    }
    world = World(
        *nodes_on_hosts([2, 2]), *service_of(2, spec={"affinity": {"nodeAffinity": {PREFERRED: [wish]}}})
    ).run()
    assert per_host(world) == [2]
    assert "preferences" in world.notices("web-1", "SharedHost")[0]


def test_nothing_is_said_when_every_host_has_a_replica():
    assert World(*nodes_on_hosts([2, 2]), *service_of(3)).run().notices("web-2", "SharedHost") == []


@pytest.mark.parametrize("own_terms", [{}, {"podAntiAffinity": {PREFERRED: [preference("other")]}}])
def test_a_clients_affinity_draws_one_replica_and_no_more(own_terms):
    client = pod("client", node="host-1-vm-2", spec={"affinity": {"podAffinity": {PREFERRED: [preference("db")]}}})
    replicas = service_of(3, "db", labels={"app": "db"}, spec={"affinity": own_terms})
    world = World(*nodes_on_hosts([3, 3, 3]), client, *replicas).run()
    assert per_host(world) == [1, 1, 1]
    assert world.bound["db-0"] == "host-1-vm-2"


@pytest.mark.parametrize("annotations", [{}, REQUIRE])
@pytest.mark.parametrize("seed", range(8))
def test_a_deployment_in_a_spread_group_ends_a_rolling_update_even(seed, annotations):
    def revision(name):
        labels = {"app": "web", "pod-template-hash": name, "ballast/spread-group": "web"}
        return service_of(3, name, labels=labels, annotations=annotations)

    old, new = revision("old"), revision("new")
    world = World(*nodes_on_hosts([4, 4, 4]), *old, new[0], seed=seed).run()
    for arriving, leaving in zip(new[1:], Random(seed).sample(range(3), 3), strict=True):
        world.put(arriving).run().delete("Pod", f"old-{leaving}")
    assert len({world.bound[f"new-{n}"].rsplit("-vm-", 1)[0] for n in range(3)}) == 3
