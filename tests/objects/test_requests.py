import pytest

from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import pod


def container(name, cpu, **fields):
    return {"name": name, "resources": {"requests": {"cpu": cpu}}, **fields}


def sidecar(cpu):
    return container("sidecar", cpu, restartPolicy="Always")


def cpu_of(**fields):
    return POD.convert(pod("p", "1", **fields)).requests.amounts["cpu"]


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"initContainers": [container("init", "6")]}, 6000),
        ({"initContainers": [container("init", "500m")]}, 1000),
        ({"initContainers": [sidecar("2"), container("init", "3")]}, 5000),
        ({"initContainers": [container("init", "3"), sidecar("1")]}, 3000),
        ({"overhead": {"cpu": "250m"}}, 1250),
        ({"resources": {"requests": {"cpu": "4"}}, "overhead": {"cpu": "1"}}, 5000),
        ({"containers": [container("a", "0.0004"), container("b", "0.0004")]}, 1),
    ],
)
def test_a_pods_parts_add_up_as_the_kubelet_adds_them(spec, millicores):
    assert cpu_of(spec=spec) == millicores


def resizing(running, allocated, **status):
    report = {"name": "main", "resources": {"requests": {"cpu": running}}, "allocatedResources": {"cpu": allocated}}
    return {"containerStatuses": [report], **status}


def test_a_pod_being_resized_costs_the_most_of_its_three_sizes():
    assert cpu_of(node="n", status=resizing("3", "2")) == 3000
    assert cpu_of(node="n", status=resizing("200m", "2")) == 2000
    assert cpu_of(node="n", status=resizing("200m", "200m")) == 1000


def test_an_infeasible_resize_is_left_out():
    infeasible = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]
    assert cpu_of(node="n", status=resizing("200m", "200m", conditions=infeasible)) == 200


def test_placeholders_stand_in_for_missing_requests_in_scores_alone():
    missing, zero = (POD.convert(pod("p", value, value)).requests for value in (None, "0"))
    assert missing.amounts == zero.amounts == {}
    assert missing.scored == {"cpu": 100, "memory": 200 * 2**20}
    assert zero.scored == {"cpu": 0, "memory": 0}


def test_replicas_share_what_they_have_in_common():
    first, second = (POD.convert(pod(name, labels={"app": "web"})) for name in "ab")
    assert first.labels is second.labels
    assert first.requests is second.requests
