"""A real Prometheus scrapes a busy Ballast and its labeller, and is asked what the dashboard and the alerts ask."""

import json
import re
import sys

import urllib3

from benchmarks.races import guarded
from scheduler.sandbox.manifests import nodes_on_hosts, pod, replica_set, replicas_of
from scheduler.sandbox.processes import LOOPBACK, Process, free_port
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for
from tests.deploy.helm import ROOT, alert_rules, by_name, one
from tests.support.pods import wait_until_all_bound, wait_until_unschedulable

VARIABLES = {"${job}": "ballast", "$job": "ballast", "$__rate_interval": "10m"}


def dashboard():
    config_map = one("ConfigMap", "ballast-dashboard", monitoring={"dashboard": {"enabled": True}})
    text = config_map["data"]["ballast.json"]
    for variable, value in VARIABLES.items():
        text = text.replace(variable, value)
    return json.loads(text)


def start_labeller(cluster):
    port = free_port()
    provider = ["--provider=static", f"--hosts-file={ROOT / 'examples/hosts/hosts.yaml'}"]
    options = [f"--kubeconfig={cluster.kubeconfig}", f"--metrics-port={port}"]
    Process(cluster.workspace, "labeller", [sys.executable, "-m", "scheduler", "labeller", *provider, *options]).start()
    return f"{LOOPBACK}:{port}"


def start_prometheus(cluster, jobs):
    """Returns a function that gives the numbers which a query finds."""
    scrapes = [{"job_name": job, "static_configs": [{"targets": targets}]} for job, targets in jobs.items()]
    config = {"global": {"scrape_interval": "1s"}, "scrape_configs": scrapes}
    address = f"{LOOPBACK}:{free_port()}"
    command = [
        program("prometheus"),
        f"--config.file={cluster.workspace.new_file('prometheus.json', json.dumps(config))}",
        f"--storage.tsdb.path={cluster.workspace.new_file('prometheus')}.data",
        f"--web.listen-address={address}",
    ]
    Process(cluster.workspace, "prometheus", command, lambda: cluster.answers(f"http://{address}/-/ready")).start()

    def ask(query):
        answer = urllib3.request("GET", f"http://{address}/api/v1/query", fields={"query": query}).json()
        assert answer["status"] == "success", (query, answer)
        return [float(series["value"][1]) for series in answer["data"]["result"] if series["value"][1] != "NaN"]

    return ask


def test_every_query_of_the_dashboard_and_every_series_of_the_alerts_has_data(cluster):
    cluster.create_many(nodes_on_hosts([2, 1]))
    election = {"leaderElection": {"leaderElect": True, "resourceNamespace": "default"}}
    replicas = [guarded(cluster, election).start().address for _ in range(2)]
    ask = start_prometheus(cluster, {"ballast": replicas, "ballast-labeller": [start_labeller(cluster)]})
    wait_for(lambda: ask("up") == [1, 1, 1], "a first scrape of all three")

    # Twice, since a rate needs its series to have been scraped before it rises.
    for name, total in (("first", 30), ("second", 60)):
        cluster.create_many(replicas_of(cluster.create(replica_set(name, 30))))
        wait_until_all_bound(cluster)
        wait_for(lambda total=total: ask('sum(ballast_bindings_total{result="bound"})') == [total], "a scrape")
    cluster.create(pod("foreign", scheduler="another"))
    cluster.bind("foreign", "host-1-vm-1")
    cluster.create(pod("too-large", cpu=1000))
    wait_until_unschedulable(cluster, "too-large")

    panels = {panel["title"]: [each["expr"] for each in panel.get("targets", ())] for panel in dashboard()["panels"]}
    wait_for(lambda: ask(panels["Pods waiting"][0]) == [1], "the waiting pod to be scraped")
    alerts = [rule["expr"] for rule in by_name(alert_rules()).values()]
    queries = [query for panel in panels.values() for query in panel] + re.findall(r"\w+\{.*?\}", " ".join(alerts))
    assert [query for query in queries if not ask(query)] == []
    assert ask(panels["Leaders"][0]) == [1]
    assert sum(ask(panels["Replicas per host"][0])) == 60
