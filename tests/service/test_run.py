"""`ballast run`, as an operator meets it."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.processes import free_port
from scheduler.sandbox.waiting import wait_for
from tests.faults.checks import wait_for_metric
from tests.support.pods import (
    pod_events,
    wait_for_event,
    wait_until_all_bound,
    wait_until_bound,
    wait_until_unschedulable,
)

METRICS_PAGE = Path(__file__).parents[2] / "docs/metrics.md"


def failure_of(*arguments):
    command = [sys.executable, "-m", "scheduler", "run", "--listen", f"127.0.0.1:{free_port()}", *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 2
    [line] = ended.stderr.splitlines()
    return line


def test_a_missing_kubeconfig_gives_one_line(tmp_path):
    assert "No such file" in failure_of("--kubeconfig", tmp_path / "nowhere")


def test_an_unreachable_server_gives_one_line(control_plane):
    kubeconfig = control_plane.kubeconfig_with({}, f"https://127.0.0.1:{free_port()}")
    assert "cannot reach the API server at https://127.0.0.1" in failure_of("--kubeconfig", kubeconfig)


def test_missing_rights_give_one_line(control_plane):
    failure = failure_of("--kubeconfig", control_plane.user_kubeconfig("nobody"))
    for right in ("create pods/binding", "delete pods;", "create pods/eviction", "patch persistentvolumes"):
        assert right in failure


def test_a_busy_port_gives_one_line(control_plane):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        address = f"127.0.0.1:{busy.getsockname()[1]}"
        line = failure_of("--kubeconfig", control_plane.kubeconfig, "--listen", address)
    assert line == f"ballast: cannot listen on {address}: Address already in use"


@pytest.mark.parametrize("address", ["10359", "127.0.0.1:70000"])
def test_a_malformed_address_gives_one_line(control_plane, address):
    assert "give HOST:PORT" in failure_of("--kubeconfig", control_plane.kubeconfig, "--listen", address)


def test_with_no_configuration_it_takes_the_lease_in_the_contexts_namespace(cluster, start_ballast):
    ballast = start_ballast(kubeconfig=cluster.kubeconfig, wait=False)
    ballast.kill()
    at = ballast.command.index("--config")
    del ballast.command[at : at + 2]
    ballast.start()
    cluster.create_many([node("n1"), pod("p")])
    wait_until_bound(cluster, "p")
    assert cluster.get("Lease", "ballast", "default")["spec"]["leaseDurationSeconds"] == 15
    assert ballast.stop() == 0
    assert not cluster.get("Lease", "ballast", "default")["spec"].get("holderIdentity")


def test_json_logs_are_one_object_a_line_and_hold_no_token(cluster, start_ballast, ballast_token):
    ballast = start_ballast(flags=["--log-format", "json", "--log-level", "debug"])
    cluster.create_many([node("n1"), pod("p")])
    wait_for_event(cluster, "p", "Scheduled")
    assert ballast.stop() == 0
    assert "Bound default/p to n1" in [json.loads(line)["message"] for line in ballast.log().splitlines()]
    assert ballast_token not in ballast.log()


def test_a_waiting_pod_keeps_its_transition_time_when_its_message_changes(cluster, ballast):
    cluster.create(pod("p", cpu=2))
    first = wait_until_unschedulable(cluster, "p")
    long_ago = first | {"lastTransitionTime": "2020-01-01T00:00:00Z"}
    cluster.patch_status("Pod", "p", {"conditions": [long_ago]})
    cluster.create(pod("seen-after-that", cpu=3))
    wait_until_unschedulable(cluster, "seen-after-that")
    cluster.create(node("n1", cpu=1))
    wait_for(lambda: "cpu" in wait_until_unschedulable(cluster, "p")["message"], "a new message")
    assert first["lastTransitionTime"]
    assert wait_until_unschedulable(cluster, "p")["lastTransitionTime"] == "2020-01-01T00:00:00Z"


def test_every_pod_of_a_burst_gets_its_event(cluster, start_ballast):
    cluster.create_many(node(f"n{n}", cpu=64) for n in range(20))
    cluster.create_many(pod(f"p{n}") for n in range(2000))
    ballast = start_ballast()
    wait_until_all_bound(cluster)
    wait_for_metric(ballast, "ballast_api_requests_total", 2000, resource="events", code="201")
    assert len({event["involvedObject"]["name"] for event in pod_events(cluster)}) == 2000
    assert ballast.metric("ballast_api_requests_total", resource="pods/binding") == 2000


def test_every_documented_metric_exists_from_the_start_and_no_other(cluster, start_ballast):
    cluster.create(node("n1", host="h1"))
    text = start_ballast().metrics()
    served = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    documented = set(re.findall(r"^\| `(\w+)`", METRICS_PAGE.read_text(), re.MULTILINE))
    assert {name for name in served if not name.startswith("process_")} == documented
    assert "process_resident_memory_bytes" in served
    assert [family.name for family in text_string_to_metric_families(text) if not family.samples] == []


def test_metrics_follow_what_happens_and_name_no_pod(cluster, start_ballast):
    cluster.create_many([node("n1", host="h1"), node("n2", host="h2", cpu=1)])
    gated = {"schedulingGates": [{"name": "later"}]}
    cluster.create_many([pod("my-fit", cpu=2), pod("my-huge", cpu=99), pod("my-gated", spec=gated)])
    ballast = start_ballast()
    wait_until_unschedulable(cluster, "my-huge")
    wait_for_event(cluster, "my-fit", "Scheduled")
    wait_for_metric(ballast, "ballast_host_replicas", host="h1")
    wait_for_metric(ballast, "scheduler_pending_pods", queue="gated")
    assert ballast.metric("ballast_leader") == 1
    assert ballast.metric("ballast_host_replicas") == 1
    assert ballast.metric("ballast_pending_pods", cause="NodeResourcesFit") == 1
    assert ballast.metric("ballast_oldest_pending_pod_seconds") > 0
    assert ballast.metric("ballast_cache_lag_seconds") == 0
    assert ballast.metric("scheduler_schedule_attempts_total", result="scheduled", profile="ballast") == 1
    assert ballast.metric("scheduler_pod_scheduling_sli_duration_seconds_count", attempts="1") == 1
    point = "scheduler_framework_extension_point_duration_seconds_count"
    assert ballast.metric(point, extension_point="Filter", status="Unschedulable") >= 1
    assert "my-" not in ballast.metrics()
