"""`rebalance --apply` with the real controllers, and with the arguments and rights of the chart's CronJob."""

from collections import Counter

import pytest

from scheduler.sandbox.client import Client
from scheduler.sandbox.manifests import deployment, nodes_on_hosts, pod, workload
from scheduler.sandbox.waiting import wait_for
from tests.analysis.asking import service, vms
from tests.deploy.access import may
from tests.deploy.helm import render
from tests.faults.checks import wait_for_metric
from tests.support.chart import NAMESPACE
from tests.support.pods import placements, victims
from tests.support.random_cluster import install
from tests.support.rules import budget

ELECTED = {"leaderElection": {"leaderElect": True, "resourceNamespace": NAMESPACE}}


@pytest.fixture
def cron_job(cluster, ballast_token, command, tmp_path):
    objects = render(rebalance={"enabled": True})
    for each in objects:
        if each["metadata"]["labels"]["app.kubernetes.io/component"] == "rebalance":
            cluster.create(each)
    (job,) = cluster.list("CronJob")
    cluster.delete("CronJob", job["metadata"]["name"], NAMESPACE)  # Or its hour could come during the test.
    spec = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    token = cluster.service_account_token(spec["serviceAccountName"], NAMESPACE)
    client = Client(cluster.url, cluster.ca_file, token)
    wait_for(lambda: may(client, "create", "pods", subresource="eviction"))
    assert not any(may(client, verb, "pods") for verb in ("delete", "create", "patch"))

    mounted = next(each["data"]["config.yaml"] for each in objects if each["kind"] == "ConfigMap")
    (tmp_path / "config.yaml").write_text(mounted)
    arguments = [each.replace("/etc/ballast", str(tmp_path)) for each in spec["containers"][0]["args"]]
    kubeconfig = cluster.kubeconfig_with({"token": token})
    kubeconfig.write_text(
        kubeconfig.read_text().replace('"user": "sandbox"', f'"user": "sandbox", "namespace": "{NAMESPACE}"')
    )
    return lambda *more: command(*arguments, "--kubeconfig", kubeconfig, *more)


def start_leader(start_ballast):
    ballast = start_ballast(ELECTED)
    wait_for_metric(ballast, "ballast_leader")
    return ballast


def per_host(cluster, app):
    return sorted(
        Counter(node.partition("-vm")[0] for node in placements(cluster, labels=f"app={app}").values()).values()
    )


def test_it_repairs_one_replica_at_a_time_and_stops_at_its_cap(cluster, kubelets, start_ballast, cron_job, command):
    cluster.start_controller_manager()
    cluster.start_kube_scheduler()
    start_leader(start_ballast)
    nodes = nodes_on_hosts([2, 1, 1])
    cluster.create_many(nodes[:2])
    theirs = deployment("theirs", 2, pod("theirs", scheduler="default-scheduler"))
    cluster.create_many(
        [deployment("web", 3), workload("StatefulSet", "db", 2), theirs, budget("web", {"app": "web"}, 1)]
    )
    wait_for(lambda: len(cluster.list("Pod", fields="status.phase=Running")) == 7, "the pods")
    wait_for(lambda: cluster.get("PodDisruptionBudget", "web")["status"]["disruptionsAllowed"], "the budget")
    cluster.create_many(nodes[2:])
    start, untouched = cluster.request("GET", "/api/v1/pods"), placements(cluster, labels="app=theirs")

    capped = cron_job("--max-evictions=1")
    assert (capped.status, capped.err.count("Evicted")) == (1, 1), capped
    assert "Stopped: --max-evictions is 1, and 2 more would help" in capped.words
    rest = cron_job("-o", "json")
    assert (rest.status, len(rest.json["moves"]), rest.json["notes"]) == (0, 2, []), rest
    assert (per_host(cluster, "web"), per_host(cluster, "db")) == ([1, 1, 1], [1, 1])
    assert placements(cluster, labels="app=theirs") == untouched
    left = command("audit", "--kubeconfig", cluster.kubeconfig, "-o", "json").json["findings"]
    assert [each["service"] for each in left] == ["Deployment theirs"]

    up, fewest = {each["metadata"]["uid"] for each in start["items"]}, 7
    for _, each in cluster.watch("Pod", resourceVersion=start["metadata"]["resourceVersion"], timeoutSeconds=1):
        is_up = each["status"]["phase"] == "Running" and "deletionTimestamp" not in each["metadata"]
        (up.add if is_up else up.discard)(each["metadata"]["uid"])
        fewest = min(fewest, len(up))
    assert (fewest, len(up)) == (6, 7)


def test_it_stops_for_want_of_a_leader_a_budgets_leave_or_a_replacement(cluster, start_ballast, cron_job):
    install(cluster, [*nodes_on_hosts([2, 1, 1]), *service("web", vms(11, 12, 11)), *service("db", vms(11, 12))])
    never_started = cron_job("--ready-timeout=1")
    start_leader(start_ballast).stop()
    for idle in (never_started, cron_job("--ready-timeout=1")):
        assert (idle.status, victims(cluster)) == (1, [])
        assert "nobody holds the Lease ballast-system/ballast" in idle.words

    start_leader(start_ballast)
    # No controller has looked at this budget, so the API server does not believe its status.
    install(cluster, [budget("db", {"app": "db"}, 1), budget("web", {"app": "web"}, 1)])
    refused = cron_job("--ready-timeout=1")
    assert (refused.status, victims(cluster)) == (1, [])
    assert "Stopped:" in refused.out
    assert "disruption budget" in refused.words
    for name in ("db", "web"):
        cluster.delete("PodDisruptionBudget", name)

    late = cron_job("--ready-timeout=1")
    assert (late.status, len(victims(cluster))) == (1, 1)
    assert "was not Ready in 1 s" in late.words
