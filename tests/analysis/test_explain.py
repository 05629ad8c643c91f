import json

import pytest

from scheduler.objects.affinity import PREFERRED
from scheduler.sandbox.manifests import GPU, HOSTNAME_LABEL, ZONE_LABEL, manifest, merged, node, nodes_on_hosts, pod
from scheduler.sandbox.world import World
from tests.analysis.asking import running, service, vms
from tests.support.rules import TERMINATING, affinity, anti_affinity, gang, member, pod_group, spread, taint, term
from tests.support.storage import pod_using

PORT = {"ports": [{"containerPort": 80, "hostPort": 80}]}
WEB = {"app": "web"}


def changes(reply):
    return [fix["changes"] for fix in reply.json["fixes"]]


def blockers(reply):
    return {miss["node"]: {each["rule"]: each["pods"] for each in miss["blockers"]} for miss in reply.json["nearest"]}


def test_nodes_are_grouped_by_every_cause_and_the_nearest_have_numbers(ask):
    nodes = [node("a", 4), node("b", 2), node("c", 2, "1Gi", taints=[taint()]), node("d", spec={"unschedulable": True})]
    reply = ask([*nodes, running("old", "a", "500m"), pod("p", 4, "2Gi")], "explain", "p")
    assert (reply.status, reply.json["state"]) == (1, "unschedulable")
    assert {frozenset(group["causes"]): group["nodes"] for group in reply.json["groups"]} == {
        frozenset({"insufficient cpu"}): ["a", "b"],
        frozenset({"insufficient cpu", "insufficient memory", "untolerated taint(s)"}): ["c"],
        frozenset({"cordoned"}): ["d"],
    }
    misses = {miss["node"]: miss["shortages"] for miss in reply.json["nearest"]}
    assert list(misses) == ["d", "a", "c"]
    assert misses["a"] == [{"resource": "cpu", "needed": 4000, "free": 3500}]
    assert changes(reply) == [["lower cpu to 3.5"], ["uncordon d"]]


@pytest.mark.parametrize(
    ("objects", "fix"),
    [
        ([node("n", memory="3Gi"), pod("p", memory="4Gi")], "lower memory to 3Gi"),
        ([node("n", gpus=2), pod("p", gpus=4)], f"lower {GPU} to 2"),
        ([node("n", taints=[taint()]), pod("p")], "tolerate taint dedicated:NoSchedule"),
        ([node("n"), pod("p", spec={"nodeSelector": {"disk": "ssd"}})], "drop disk=ssd from the node selector"),
        ([node("n"), running("old", "n", container=PORT), pod("p", container=PORT)], "give up host port 80"),
        (
            [node("n"), pod("p", spec={"affinity": affinity(WEB)})],
            f"drop the required pod affinity on {HOSTNAME_LABEL}",
        ),
        (
            [node("n"), running("old", "n", labels=WEB), pod("p", spec={"affinity": anti_affinity(WEB)})],
            f"drop the required pod anti-affinity on {HOSTNAME_LABEL}",
        ),
        ([node("n"), pod("p", spec=spread(WEB, "rack"))], "make the spread over rack ScheduleAnyway"),
        (
            [node("n"), pod("p", annotations={"ballast/host-spread": "required"})],
            "set ballast/host-spread to preferred",
        ),
        ([node("n"), pod("p", spec={"schedulingGates": [{"name": "quota"}]})], "remove the scheduling gates (quota)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_kind_of_obstacle_has_its_fix(ask, objects, fix):
    assert changes(ask(objects, "explain", "p")) == [[fix]]


def test_anti_affinity_names_the_pods_in_the_nodes_domain_and_no_others(ask):
    against_p = {"affinity": anti_affinity({"app": "p"}, namespaces=["default"])}
    wish = {"affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": term({"app": "p"})}]}}}
    objects = [
        *(node("a", zone="east"), node("b", zone="east"), node("zoneless")),
        running("web", "a", labels=WEB),
        running("web", "a", labels=WEB, namespace="shop"),
        running("web-in-no-zone", "zoneless", labels=WEB),
        running("loner", "b", namespace="shop", spec=against_p),
        running("hermit", "zoneless", spec=against_p),
        running("only-wishes", "a", spec=wish),
        pod("p", labels={"app": "p"}, spec={"affinity": anti_affinity(WEB, ZONE_LABEL)}),
    ]
    assert blockers(ask(objects, "explain", "p")) == {
        "a": {"own anti-affinity": ["default/web"]},
        "b": {"own anti-affinity": ["default/web"], "their anti-affinity": ["shop/loner"]},
        "zoneless": {"their anti-affinity": ["default/hermit"]},
    }


def test_only_the_pods_whose_host_ports_clash_are_named(ask):
    def listening(name, **port):
        return running(name, "n", container={"ports": [PORT["ports"][0] | port]})

    clashing = [listening("first", hostIP="127.0.0.1"), listening("second", hostIP="127.0.0.2")]
    objects = [node("n"), *clashing, listening("udp", protocol="UDP"), listening("other", hostPort=81)]
    reply = ask([*objects, pod("p", container=PORT)], "explain", "p")
    assert blockers(reply) == {"n": {"host port": ["default/first", "default/second"]}}


def test_a_few_blockers_are_named_whole_within_the_width_and_the_rest_are_counted(ask):
    names = [f"checkout-frontend-5d9c7b6f48-{number}" for number in range(5)]
    crowd = [running(name, "n", labels=WEB) for name in names]
    objects = [node("n"), *crowd, pod("p", spec={"affinity": anti_affinity(WEB)})]
    named = [f"default/{name}" for name in names[:3]]
    [miss] = ask(objects, "explain", "p").json["nearest"]
    assert miss["blockers"] == [{"rule": "own anti-affinity", "pods": named, "count": 5}]
    reply = ask(objects, "explain", "p", output="table")
    assert f"the pod's anti-affinity avoids {', '.join(named)} and 2 more" in reply.words
    assert max(map(len, reply.out.splitlines())) <= 80


@pytest.mark.parametrize("rule", [{"container": PORT}, {"spec": {"affinity": anti_affinity(WEB)}}])
def test_the_schedulers_own_messages_name_no_blocker(rule):
    world = World(node("n"), running("private", "n", labels=WEB, **rule), pod("p", labels=WEB, **rule)).run()
    [event] = world.notices("p", "FailedScheduling")
    assert "private" not in event + world.message("p")


def test_a_pod_is_not_its_own_blocker(ask):
    replicas = [running(name, "n", labels=WEB, spec={"affinity": anti_affinity(WEB)}) for name in ("p", "twin")]
    assert ask([node("n"), *replicas], "explain", "p").json["message"] == (
        "the pod's anti-affinity avoids default/twin; barred by the anti-affinity of default/twin"
    )


def test_a_fix_has_every_change_that_is_needed_and_no_other(ask):
    stuck = pod("p", 4, spec={"affinity": anti_affinity(WEB)})
    reply = ask([node("n", 3, taints=[taint()]), stuck], "explain", "p")
    assert changes(reply) == [["lower cpu to 3", "tolerate taint dedicated:NoSchedule"]]


def test_a_sick_nodes_taint_is_never_offered_for_toleration(ask):
    reply = ask([node("n", taints=[taint("node.kubernetes.io/not-ready")]), pod("p")], "explain", "p", output="table")
    assert "No small change to the pod would place it." in reply.out


@pytest.mark.parametrize(
    ("limit", "offered"),
    [
        ({"type": "Container", "min": {"cpu": "3"}}, True),
        ({"type": "Container", "min": {"cpu": "3500m"}}, False),
        ({"type": "Pod", "min": {"cpu": "3500m"}}, False),
        ({"type": "Container", "maxLimitRequestRatio": {"cpu": "2"}}, True),
        ({"type": "Container", "maxLimitRequestRatio": {"cpu": "1100m"}}, False),
    ],
)
def test_a_request_is_not_lowered_past_what_a_limit_range_allows(ask, limit, offered):
    limits = manifest("v1", "LimitRange", "floor", "default", spec={"limits": [limit]})
    stuck = pod("p", 4, container={"resources": {"limits": {"cpu": "4"}}})
    assert changes(ask([node("n", 3), limits, stuck], "explain", "p")) == [["lower cpu to 3"]] * offered


def test_a_pod_that_can_preempt_names_its_victims(ask):
    reply = ask([node("n", 2), running("low", "n", 2), pod("p", 2, spec={"priority": 5})], "explain", "p")
    assert (reply.status, reply.json["preemption"]) == (1, {"node": "n", "victims": ["default/low"]})


def test_another_schedulers_pod_that_fits_points_at_that_scheduler(ask):
    reply = ask([node("n"), pod("p", scheduler="balast")], "explain", "pod/p", output="table")
    assert reply.status == 0
    assert "fits on 1 of 1 node, such as n. If it stays pending, check that the scheduler balast" in reply.words


def test_a_missing_claim_is_named_with_the_kinds_that_the_dump_lacks(ask):
    reply = ask([node("n"), pod_using("p", "data")], "explain", "p")
    assert "data" in reply.json["message"]
    assert "no persistentvolumeclaims" in reply.notes


def test_a_bound_pod_gets_each_plugins_score_beside_the_runners_up(ask):
    objects = [*nodes_on_hosts([2, 1]), *service("web", vms(11, 12))]
    reply = ask(objects, "explain", "web-1")
    scores = reply.json["scores"]
    assert (reply.status, scores["nodes"], scores["beatenBy"]) == (0, vms(12, 21, 11), 1)
    spreading = next(each["scores"] for each in scores["plugins"] if each["plugin"] == "PhysicalHostSpread")
    assert spreading[1] == 100 > spreading[0] > spreading[2]
    assert "Now host-2-vm-1 would rank higher." in ask(objects, "explain", "web-1", output="table").out


def test_a_bound_pod_whose_node_would_now_refuse_it_says_why(ask):
    reply = ask([node("n", taints=[taint()]), running("p", "n")], "explain", "p")
    assert (reply.json["state"], reply.json["message"]) == ("bound", "has the taint dedicated:NoSchedule")


def test_the_namespace_comes_from_the_option_or_the_name(ask):
    objects = [node("n"), pod("p", namespace="shop")]
    assert "add -n shop" in ask(objects, "explain", "p").refusal
    assert ask(objects, "explain", "p", "-n", "shop").json == ask(objects, "explain", "shop/p").json


def test_a_pod_that_is_being_deleted_is_not_explained_as_pending(ask):
    assert "will never be placed" in ask([node("n"), pod("p", metadata=TERMINATING)], "explain", "p").refusal


def test_a_member_that_fits_alone_is_explained_by_its_gang(ask):
    reply = ask([node("a", 4), node("b", 3), *gang("g", 2, cpu=4)], "explain", "g-0")
    assert (reply.status, reply.json["feasible"], reply.json["gang"]["starts"]) == (1, 1, False)
    assert "needs 2 more member(s) at once, and 1 fit" in reply.json["gang"]["message"]
    assert changes(reply) == [["lower cpu to 3"]]


def test_a_gangs_request_is_lowered_just_so_far_that_all_of_it_starts(ask):
    assert changes(ask([node("a", 4), node("b", 3), *gang("g", 3, cpu=4)], "explain", "g-0")) == [["lower cpu to 2"]]


def test_a_fix_that_would_not_start_the_whole_gang_is_not_offered(ask):
    nodes = [node("a", pods=1), node("b", pods=1, taints=[taint()])]
    assert not changes(ask([*nodes, *gang("g", 3)], "explain", "g-0"))


def test_a_gang_that_fits_or_can_preempt_says_so(ask):
    members = gang("g", 2, spec={"priority": 5})
    assert ask([node("n", 2), *members], "explain", "g-1").json["state"] == "fits"
    reply = ask([node("n", 2), running("low", "n", 1), *members], "explain", "g-1")
    assert reply.json["preemption"] == {"node": "n", "victims": ["default/low"]}


def test_an_incomplete_gang_says_what_it_lacks(ask):
    reply = ask([node("n"), pod_group("g", 3), member("g", 0)], "explain", "g-0", output="table")
    assert "Gang default/g has fewer than the 3 schedulable members" in reply.words
    assert "no podgroups" in ask([node("n"), member("g", 0)], "explain", "g-0").notes


def test_a_replacement_member_of_a_running_gang_is_explained_alone(ask):
    group, first, second = gang("g", 2)
    started = [merged(each, {"spec": {"nodeName": "n"}}) for each in (first, second)]
    reply = ask([node("n"), group, *started, member("g", 2)], "explain", "g-2")
    assert (reply.json["state"], reply.json["gang"]) == ("fits", None)


def test_a_cluster_with_no_nodes_gets_an_answer(command):
    empty = {"apiVersion": "v1", "kind": "NodeList", "items": []}
    reply = command("explain", "p", "--cluster=-", stdin=(json.dumps(empty) + json.dumps(pod("p"))).encode())
    assert (reply.status, reply.out.splitlines()[0]) == (1, "default/p is pending: it fits on none of 0 nodes.")


def test_a_rule_that_ballast_cannot_honour_is_named(ask):
    reply = ask([node("n"), pod("p", spec={"resourceClaims": [{"name": "gpu"}]})], "explain", "p")
    assert (reply.status, reply.json["fixes"]) == (1, [])
    assert "dynamic resource allocation" in reply.json["message"]
