import json
from collections import Counter

import pytest

from scheduler.sandbox.manifests import (
    deployment,
    manifest,
    merged,
    node,
    nodes_on_hosts,
    pod,
    priority_class,
    scheduler_config,
    workload,
)
from tests.analysis.asking import ROOT, as_list, running, service, vms
from tests.deploy import helm
from tests.support.rules import anti_affinity, pod_group, taint
from tests.support.storage import bound_pair, claim, pod_using, storage_class, volume

BARE = {"cpu": None, "memory": None}


def nodes_of(reply, part="workloads"):
    return [pod["node"] for workload in reply.json[part] for pod in workload["pods"]]


def more(reply):
    return reply.json["workloads"][0]["more"]


def job(name, template, **spec):
    return manifest(
        "batch/v1", "Job", name, spec={"template": {"metadata": template["metadata"], "spec": template["spec"]}, **spec}
    )


def test_replicas_are_spread_over_hosts_and_the_room_for_more_is_counted(ask):
    reply = ask(nodes_on_hosts([3, 2, 1], cpu=2), "plan", new=[deployment("web", 6, pod("web", 1))])
    hosts = Counter(pod["host"] for pod in reply.json["workloads"][0]["pods"])
    assert (reply.status, sorted(hosts.values()), more(reply)) == (0, [2, 2, 2], 6)


def test_the_count_of_more_stops_at_its_cap(ask):
    reply = ask([node("n")], "plan", "--more=5", new=[deployment("web")], output="table")
    assert "Deployment default/web 1/1 5+ n" in reply.words


def test_what_does_not_fit_is_a_finding_with_its_reason(ask):
    reply = ask([node("n", 2)], "plan", new=[deployment("web", 3, pod("web", 1))], output="table")
    assert reply.status == 1
    assert reply.out.startswith("1 of 3 pods would not fit.")
    assert "1 Insufficient cpu" in reply.words


def test_victims_are_named_and_a_priority_class_may_come_with_the_manifests(ask):
    new = [priority_class("high", 10), pod("urgent", 2, spec={"priorityClassName": "high"})]
    reply = ask([node("n", 3), running("low", "n", 2), running("small", "n", 1)], "plan", new=new)
    assert (reply.status, reply.json["fits"]) == (1, True)
    assert reply.json["preempted"] == [
        {"pod": "default/low", "node": "n", "priority": 0, "preemptor": "default/urgent"}
    ]


@pytest.mark.parametrize(
    ("cluster", "fields"),
    [
        ([], {"container": {"resources": {"limits": {"cpu": 2}}}}),
        ([], {"spec": {"resources": {"limits": {"cpu": 2}}}}),
        (
            [manifest("v1", "LimitRange", "l", "default", spec={"limits": [{"type": "Container", "max": {"cpu": 2}}]})],
            {},
        ),
        (
            [manifest("node.k8s.io/v1", "RuntimeClass", "vm", overhead={"podFixed": {"cpu": 2}})],
            {"spec": {"runtimeClassName": "vm"}},
        ),
    ],
    ids=["a limit", "a pod-level limit", "a LimitRange", "a RuntimeClass"],
)
def test_the_api_servers_defaults_apply(ask, cluster, fields):
    assert more(ask([node("n", 8), *cluster], "plan", new=[pod("p", **BARE, **fields)])) == 3


def test_a_port_on_the_hosts_network_is_a_host_port(ask):
    template = pod("p", container={"ports": [{"containerPort": 53}]}, spec={"hostNetwork": True})
    assert more(ask([node("a"), node("b")], "plan", new=[template])) == 1


def test_an_unknown_priority_class_is_refused_as_the_api_server_would(ask):
    new = [pod("p", spec={"priorityClassName": "hihg"})]
    assert "no PriorityClass hihg" in ask([node("n"), priority_class("high", 1)], "plan", new=new).refusal
    assert "has no priorityclasses" in ask([node("n")], "plan", new=new).refusal


def test_a_daemon_set_goes_on_each_node_that_it_tolerates(ask):
    nodes = [
        node("a"),
        node("cordoned", spec={"unschedulable": True}),
        node("tainted", taints=[taint()]),
        node("z", "50m"),
    ]
    assert nodes_of(ask(nodes, "plan", new=[workload("DaemonSet", "agent")])) == ["a", "cordoned", None]


@pytest.mark.parametrize(
    ("spec", "pods"),
    [({}, 1), ({"parallelism": 5}, 5), ({"parallelism": 5, "completions": 2}, 2), ({"suspend": True}, 0)],
)
def test_a_job_has_as_many_pods_as_run_at_once(ask, spec, pods):
    assert nodes_of(ask([node("n")], "plan", new=[job("j", pod("j"), **spec)])) == ["n"] * pods


def test_a_stateful_sets_claims_take_the_volumes_that_exist(ask):
    local = storage_class("local", "kubernetes.io/no-provisioner")
    cluster = [*map(node, "abc"), local, *(volume(name, of_class="local", node=name) for name in "ab")]
    database = workload("StatefulSet", "db", 3, spec={"volumeClaimTemplates": [claim("data", of_class="local")]})
    assert Counter(nodes_of(ask(cluster, "plan", new=[database]))) == {"a": 1, "b": 1, None: 1}


def test_a_workload_that_is_running_is_replaced_and_not_doubled(ask):
    cluster = [node("n", 2), *service("web-5d9c", ["n", "n"], cpu=1, labels={"pod-template-hash": "5d9c"})]
    same_size = merged(deployment("web", template=pod("web", 1)), {"spec": {"replicas": None}})
    reply = ask(cluster, "plan", new=[same_size])
    assert (nodes_of(reply), reply.json["workloads"][0]["replaces"]) == (["n", "n"], 2)


def test_pods_that_are_already_waiting_go_first(ask):
    reply = ask([node("n", 1), pod("earlier", 1)], "plan", new=[pod("later", 1)])
    assert nodes_of(reply) == [None]
    assert "1 pod(s) that were already waiting" in reply.notes


def test_the_namespace_option_is_for_manifests_that_name_none(ask):
    new = [merged(pod("a"), {"metadata": {"namespace": None}}), pod("b", namespace="own")]
    reply = ask([node("n")], "plan", "-n", "shop", new=new)
    assert [each["namespace"] for each in reply.json["workloads"]] == ["shop", "own"]


def test_helms_output_is_read_from_standard_input_and_other_kinds_are_passed_over(command, file_of):
    cluster = file_of(nodes_on_hosts([1, 1], labels={"kubernetes.io/os": "linux"}))
    reply = command("plan", "-f", "-", "--cluster", cluster, "-o", "json", stdin=helm.template().encode())
    assert [(each["kind"], each["name"]) for each in reply.json["workloads"]] == [("Deployment", "ballast")]
    assert sorted(nodes_of(reply)) == vms(11, 21)
    assert "These kinds are passed over: ClusterRole, ClusterRoleBinding, ConfigMap" in reply.notes


def test_a_folder_and_several_files_are_read(command, file_of):
    folder, cluster = ROOT / "examples/workloads", file_of(nodes_on_hosts([1, 1]))
    whole = command("plan", "-f", folder, "--cluster", cluster, "-o", "json")
    assert whole.json == command("plan", "-f", *sorted(folder.iterdir()), "--cluster", cluster, "-o", "json").json
    assert {"web", "training"} <= {each["name"] for each in whole.json["workloads"]}


def test_the_configuration_that_is_given_is_used(ask, tmp_path):
    off = {"schedulerName": "ballast", "plugins": {"filter": {"disabled": [{"name": "TaintToleration"}]}}}
    (config := tmp_path / "config.json").write_text(json.dumps(scheduler_config(profiles=[off])))
    cluster = [node("n", taints=[taint()])]
    assert nodes_of(ask(cluster, "plan", new=[pod("p")])) == [None]
    reply = ask(cluster, "plan", "--config", config, new=[pod("p")])
    assert (nodes_of(reply), reply.json["configuration"]) == (["n"], str(config))


@pytest.mark.parametrize(("cpu", "nodes"), [(3, ["n"] * 3), (2, [None] * 3)])
def test_a_gang_is_planned_whole_or_not_at_all(ask, cpu, nodes):
    workers = job("j", pod("j", 1, labels={"scheduling.x-k8s.io/pod-group": "g"}), parallelism=3)
    assert nodes_of(ask([node("n", cpu)], "plan", new=[pod_group("g", 3), workers])) == nodes


def test_the_example_gang_is_planned_within_one_zone(command, file_of):
    cluster = file_of([node(f"{zone}{n}", 1, zone=zone) for zone, size in (("a", 3), ("b", 4)) for n in range(size)])
    reply = command("plan", "-f", ROOT / "examples/workloads/gang.yaml", "--cluster", cluster, "-o", "json")
    assert (sorted(nodes_of(reply)), more(reply)) == (["b0", "b1", "b2", "b3"], 0)


@pytest.mark.parametrize(
    ("option", "lost"),
    [
        ("--without-host=host-1", vms(11, 12)),
        ("--without-zone=zone-1", vms(11, 12, 31)),
        ("--without-node=host-1-vm-1", vms(11)),
    ],
)
def test_an_outage_moves_what_ran_on_the_lost_nodes(ask, option, lost):
    agent = running("agent", "host-1-vm-1", owner=workload("DaemonSet", "agent"))
    reply = ask([*nodes_on_hosts([2, 1, 1], zones=2), *service("web", vms(11, 21)), agent], "plan", option)
    assert (reply.status, reply.json["lostNodes"]) == (0, lost)
    (moved,) = [pod for each in reply.json["displaced"] for pod in each["pods"]]
    assert (moved["name"], moved["wasOn"]) == ("web-0", "host-1-vm-1")
    assert moved["node"] not in (None, *lost)


def test_rules_and_volumes_can_leave_displaced_pods_with_nowhere_to_go(ask):
    apart = service("web", ["a", "b"], spec={"affinity": anti_affinity({"app": "web"})})
    stored = [*bound_pair("data", node="a"), pod_using("db", "data", node="a")]
    reply = ask([node("a"), node("b"), *apart, *stored], "plan", "--without-node=a")
    assert (reply.status, nodes_of(reply, "displaced")) == (1, [None, None])
    assert "No controller would recreate 1 of the displaced pods" in reply.notes


def test_nodes_with_no_known_host_are_not_silently_taken_to_survive(ask):
    reply = ask([node("a", host="h"), node("b"), running("p", "a")], "plan", "--without-host=h")
    assert "The host of 1 node(s) is unknown" in reply.notes


def test_an_outage_needs_to_know_the_pods(ask):
    assert "has no pods, which the answer needs" in ask([node("a")], "plan", "--without-node=a").refusal


@pytest.mark.parametrize(
    ("arguments", "new", "message"),
    [
        ([], [], "give manifests with -f"),
        (["--without-host=h9"], [], "there is no host h9"),
        (["--without-node=n9"], [], "there is no node n9"),
        ([], [manifest("v1", "ConfigMap", "c")], "new.json: has no Deployment"),
        ([], [deployment("web", -1)], "Deployment web cannot be read"),
        ([], [deployment("web", 10**9)], "150000"),
        ([], [deployment("web", 1, pod("web", "lots"))], "lots"),
        ([], [deployment("web", spec={"template": None})], "template"),
        ([], [pod("p", spec={"containers": []})], "no containers"),
    ],
)
def test_bad_input_gets_one_line(ask, arguments, new, message):
    assert message in ask([node("n"), running("old", "n")], "plan", *arguments, new=new).refusal


def test_standard_input_cannot_be_both_the_manifests_and_the_cluster(command):
    reply = command("plan", "-f", "-", "--cluster", "-", stdin=json.dumps(as_list([node("n"), pod("p")])).encode())
    assert "standard input" in reply.refusal
