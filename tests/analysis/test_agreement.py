"""The live scheduler judges `plan` and `explain`. BALLAST_AGREEMENT_CLUSTERS=20 tries more, and `-s` shows counts."""

import json
import os
import subprocess
from collections import Counter
from contextlib import nullcontext
from itertools import product
from random import Random

import pytest

from benchmarks.own_features import install_pod_groups
from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import deployment, manifest, merged, nodes_on_hosts, pod, workload
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for
from tests.support.pods import placements, victims, wait_until_bound
from tests.support.random_cluster import install, node_names, random_cluster
from tests.support.random_pods import random_pod
from tests.support.rules import gang
from tests.support.storage import NO_PROVISIONER, claim, storage_class, volume

SEEDS = range(int(os.environ.get("BALLAST_AGREEMENT_CLUSTERS", 2)))
NODES = 6
NO_PREEMPTION = {"profiles": [{"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}]}


@pytest.fixture(scope="module")
def totals():
    counts = Counter()
    yield counts
    print("", *(f"{count:6} {what}" for what, count in sorted(counts.items())), sep="\n")


def verdict(found):
    """Whether the scheduler has placed a pod or refused it. None while it is at work."""
    if found["spec"].get("nodeName"):
        return "placed"
    marked = any(each.get("reason") == "Unschedulable" for each in found["status"].get("conditions", ()))
    return "refused" if marked and not found["status"].get("nominatedNodeName") else None


def is_quiet(cluster):
    bound = cluster.list("Pod", fields="spec.nodeName!=")
    return not any("deletionTimestamp" in each["metadata"] or each["status"]["phase"] == "Pending" for each in bound)


@pytest.mark.parametrize("seed", SEEDS)
def test_plan_and_the_scheduler_agree_on_what_fits(cluster, kubelets, ballast, command, file_of, totals, seed):
    random = Random(seed)
    objects = random_cluster(random, NODES, running=30, volumes=False)
    # The Eviction API believes a budget's status only once it is marked as current.
    marks = {
        "PodDisruptionBudget": {"status": {"observedGeneration": 1}},
        "Pod": {"metadata": {"deletionTimestamp": None}},
    }
    install(cluster, [merged(each, marks.get(each["kind"], {})) for each in objects])
    for number in range(15):
        wait_for(lambda: is_quiet(cluster), "the kubelets")
        # As a person writes it: what admission adds is left out.
        unset = {"metadata": {"ownerReferences": None}, "spec": {"priority": None, "overhead": None}}
        new = merged(random_pod(random, f"new-{number}", node_names(NODES), volumes=False, density=0.6), unset)
        name, namespace = new["metadata"]["name"], new["metadata"]["namespace"]
        plan = command("plan", "-f", file_of([new]), "--more=0", "--kubeconfig", cluster.kubeconfig, "-o", "json").json
        before = set(placements(cluster))

        cluster.create(new)
        outcome = wait_for(lambda: verdict(cluster.get("Pod", name, namespace)), name)  # noqa: B023
        assert plan["fits"] == (outcome == "placed"), (plan, cluster.get("Pod", name, namespace))
        evicted = (before - set(placements(cluster))) | set(victims(cluster))
        assert bool(evicted) == bool(plan["preempted"])
        totals[f"planned pods {outcome}{' by preemption' * bool(evicted)}"] += 1
        if outcome == "refused":
            cluster.delete("Pod", name, namespace)


def test_plan_agrees_with_the_real_controllers(cluster, kubelets, ballast, command, file_of):
    cluster.start_controller_manager()
    defaults = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "500m"}}]}
    disks = [volume(f"disk-{n}", of_class="local", node=f"host-{n}-vm-1") for n in (1, 2)]
    install(cluster, [*nodes_on_hosts([2, 1, 1], cpu=4), storage_class("local", NO_PROVISIONER), *disks])
    cluster.create(manifest("v1", "LimitRange", "defaults", "default", spec=defaults))
    claims = {"podManagementPolicy": "Parallel", "volumeClaimTemplates": [claim("data", of_class="local")]}
    new = {
        "agent": workload("DaemonSet", "agent", template=pod("agent", None), spec={"replicas": None}),
        "db": workload("StatefulSet", "db", 3, pod("db", 1), spec=claims),
        "web": deployment("web", 15, pod("web", None, container={"resources": {"limits": {"cpu": "1"}}})),
    }
    plan = command("plan", "-f", file_of(new.values()), "--kubeconfig", cluster.kubeconfig, "-o", "json").json
    planned = {
        each["name"]: Counter("placed" if p["node"] else "refused" for p in each["pods"]) for each in plan["workloads"]
    }
    assert planned == {"agent": {"placed": 4}, "db": {"placed": 2, "refused": 1}, "web": {"placed": 10, "refused": 5}}
    for name, each in new.items():
        cluster.create(each)
        wait_for(lambda: Counter(map(verdict, cluster.list("Pod", labels=f"app={name}"))) == planned[name], name)  # noqa: B023


def test_plan_refuses_the_pods_that_a_limit_range_makes_the_api_server_refuse(cluster, command, file_of):
    rules = [
        {"type": "Container", "default": {"cpu": "1"}, "min": {"cpu": "200m"}, "max": {"cpu": "3"}},
        {"type": "Pod", "maxLimitRequestRatio": {"cpu": "2500m"}},
    ]
    install(cluster, [*nodes_on_hosts([1]), manifest("v1", "LimitRange", "limits", "default", spec={"limits": rules})])
    command("snapshot", "--kubeconfig", cluster.kubeconfig, "-o", saved := file_of([], "saved.json"))
    statuses = Counter()
    for number, (request, limit) in enumerate(product((None, "100m", "400m", "2"), (None, "200m", "3", "4"))):
        new = pod(f"p{number}", request, container={"resources": {"limits": {"cpu": limit}}})
        reply = command("plan", "-f", file_of([new]), "--more=0", "--cluster", saved)
        statuses[reply.status] += 1
        with pytest.raises(ApiError) if reply.status else nullcontext():
            cluster.create(new)
    assert statuses == {0: 5, 2: 11}


def fixed(found, patch):
    """A new pod for Ballast, patched by kubectl."""
    command = [program("kubectl"), "patch", "--local", "-f-", "--type=json", "-o=json", f"--patch={json.dumps(patch)}"]
    text = subprocess.run(command, input=json.dumps(found), stdout=subprocess.PIPE, text=True, check=True).stdout
    # The API server has merged these keys into the selectors already, and refuses to do so twice.
    new = json.loads(text, object_hook=lambda part: {k: v for k, v in part.items() if not k.endswith("atchLabelKeys")})
    fresh = {"name": f"{found['metadata']['name']}-fixed", "uid": None, "resourceVersion": None, "managedFields": None}
    return merged(new, {"metadata": fresh, "spec": {"schedulerName": "ballast"}, "status": None})


@pytest.mark.parametrize("seed", SEEDS)
def test_every_fix_that_explain_suggests_works(cluster, start_ballast, command, tmp_path, totals, seed):
    install(cluster, random_cluster(Random(seed), NODES, running=30, pending=14, scheduler="nobody", volumes=False))
    command("snapshot", "--kubeconfig", cluster.kubeconfig, "-o", saved := tmp_path / "saved.json")
    start_ballast(NO_PREEMPTION)
    tried = 0
    for found in cluster.list("Pod", fields="spec.nodeName="):
        name, namespace = found["metadata"]["name"], found["metadata"]["namespace"]
        for fix in command("explain", name, "-n", namespace, "--cluster", saved, "-o", "json").json["fixes"]:
            if fix["uncordon"]:
                cluster.patch("Node", fix["uncordon"], {"spec": {"unschedulable": False}})
            cluster.create(fixed(found, fix["patch"]))
            assert wait_until_bound(cluster, f"{name}-fixed", namespace)
            cluster.delete("Pod", f"{name}-fixed", namespace)
            if fix["uncordon"]:
                cluster.patch("Node", fix["uncordon"], {"spec": {"unschedulable": True}})
            tried += 1
            totals.update(["fixes", *(f"changes that {change.split()[0]}" for change in fix["changes"])])
    assert tried


def test_the_fix_for_a_gang_starts_it(cluster, ballast, command):
    install_pod_groups(cluster)
    install(cluster, [*nodes_on_hosts([1, 1], cpu=3), *nodes_on_hosts([0, 0, 1], cpu=4), *gang("g", 3, cpu=4)])
    for fix in command("explain", "g-0", "--kubeconfig", cluster.kubeconfig, "-o", "json").json["fixes"][:1]:
        members = cluster.list("Pod")
        for each in members:
            cluster.delete("Pod", each["metadata"]["name"])
        cluster.create_many([fixed(each, fix["patch"]) for each in members])
    assert len({wait_until_bound(cluster, f"g-{number}-fixed") for number in range(3)}) == 3
