"""Small workloads whose figures can be worked out on paper, and the generators."""

from random import Random

import pytest
from msgspec.structs import replace

from scheduler.analysis.evaluate.comparison import compare
from scheduler.analysis.evaluate.configurations import BUILT_IN, DEFAULT
from scheduler.analysis.evaluate.generators import GENERATORS, gpu_jobs, gpu_random
from scheduler.analysis.evaluate.replay import Replay
from scheduler.analysis.evaluate.shapes import GPU, Machine, Task
from scheduler.analysis.evaluate.trace import node_manifests
from scheduler.analysis.evaluate.workload import Arrival, Use, Workload
from scheduler.analysis.snapshot import Snapshot


def replay(machines, arrivals, **fields):
    run = Replay(Workload(Snapshot.of(node_manifests(machines)), arrivals, **fields), DEFAULT.configuration(), 1).run()
    return {figure.key: value for figure, value in run.readings.items()}


def means(generator, nodes, key, *names):
    comparison = compare(GENERATORS[generator].scenario(generator, nodes, None), [BUILT_IN[n] for n in names], [1, 2])
    return [each[key]["mean"] for each in comparison.as_json()["configurations"].values()]


def test_idle_gpus_are_stranded_for_the_share_of_the_demand_that_cannot_use_them():
    tasks = [Task(7000, 1, 1), Task(500, 1, 1), Task(2000, 1, 2)]
    found = replay([Machine(8000, 1024, 6)], [Arrival(task.pod(f"p{n}")) for n, task in enumerate(tasks)])
    assert (found["placed"], found["waiting"], found["nodesUsed"]) == (2, 1, 1)
    assert (found[f"idle:{GPU}"], found[f"stranded:{GPU}"]) == (4, 3)


def test_a_pod_waits_until_another_leaves_and_one_that_still_waits_counts():
    whole = Task(1000, 1, 1)
    arrivals = [Arrival(whole.pod("a"), 0, 100), Arrival(whole.pod("b"), 40), Arrival(whole.pod("c"), 70)]
    found = replay([Machine(8000, 1024, 1)], [*arrivals, Arrival(Task(1, 1).pod("d"), 190)], warm_up=0)
    assert found["placed"] == 3
    assert found["meanWaitSeconds"] == pytest.approx((0 + 60 + 120 + 0) / 4, abs=1)


def test_a_preempted_pod_comes_back_and_waits():
    task = Task(1000, 1)
    found = replay([Machine(1000, 1024)], [Arrival(task.pod("low")), Arrival(replace(task.pod("high"), priority=9))])
    assert (found["placed"], found["waiting"], found["preempted"]) == (1, 1, 1)


def test_load_is_what_the_pods_use_and_not_what_they_request():
    found = replay([Machine(4000, 1024)], [Arrival(Task(1000, 1).pod("p"), use=Use(cpu=5, memory=1))])
    assert (found["busiestNodeCpuPercent"], found["unmetCpuPercent"]) == (125, 20)
    assert found["podsOnOverloadedNodesPercent"] == 100


@pytest.mark.parametrize("generator", ["gpu-jobs", "gpu-tainted", "gpu-inference"])
def test_the_defaults_leave_fewer_gpus_idle(generator):
    default, kube = means(generator, 20, f"idle:{GPU}", "default", "kube")
    assert default < kube / 2


def idle_gpus(workload):
    run = Replay(workload, DEFAULT.configuration(), 1).run()
    return next(value for figure, value in run.readings.items() if figure.key == f"idle:{GPU}")


def test_a_long_run_of_small_jobs_leaves_the_large_nodes_for_jobs_not_yet_seen():
    workload = gpu_jobs(60, 1, Random(1))
    small_first = sorted(workload.arrivals, key=lambda each: each.pod.requests.amounts.get(GPU, 1))
    assert idle_gpus(Workload(workload.cluster, small_first)) < 16


def test_lean_and_hungry_jobs_share_nodes_where_cpu_is_tight():
    assert idle_gpus(gpu_random(60, 1, Random(107))) < 40


def test_the_defaults_expose_fewer_services_to_a_host():
    default, kube = means("services", None, "exposedServices", "default", "kube")
    assert default < kube


def test_going_by_load_leaves_fewer_pods_on_overloaded_nodes():
    default, by_load = means("load", 6, "podsOnOverloadedNodesPercent", "default", "target-load")
    assert by_load < default
