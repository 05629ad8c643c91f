"""Load-aware scoring on figures that the test chooses: from a real Prometheus, and through the real API server."""

import contextlib
import itertools
import json
import re
import ssl
import threading
from collections import Counter
from datetime import UTC, datetime
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import pytest
import urllib3
import yaml

from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import manifest, node, pod
from scheduler.sandbox.processes import Process, free_port
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for
from tests.config.builders import EXAMPLES, listing, with_plugins
from tests.deploy.helm import ROOT, one
from tests.support.pods import wait_until_all_bound, wait_until_bound

QUICK = {"pollInterval": "300ms", "window": "5s", "staleAfter": "8s"}
METRICS_API = "v1beta1.metrics.k8s.io"


class ThreadingServer(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def cpu_load():
    """Each node's share of CPU in use, as the values that its scrapes give in turn."""
    return {}


@pytest.fixture
def prometheus(cluster, cpu_load, tmp_path):
    turns = itertools.count()

    def export(environ, start_response):
        start_response("200 OK", [("Content-Type", "text/plain; version=0.0.4")])
        turn = next(turns)
        for name, values in list(cpu_load.items()):
            yield f'instance:node_cpu:ratio{{instance="{name}"}} {values[turn % len(values)]}\n'.encode()
            yield f'instance:node_memory_utilisation:ratio{{instance="{name}"}} 0.05\n'.encode()

    with make_server("127.0.0.1", 0, export, handler_class=Quiet) as exporter:
        threading.Thread(target=exporter.serve_forever, args=(0.05,), daemon=True).start()
        targets = [{"targets": [f"127.0.0.1:{exporter.server_port}"]}]
        job = {"job_name": "nodes", "honor_labels": True, "scrape_interval": "100ms", "static_configs": targets}
        config = cluster.workspace.new_file("prometheus.json", json.dumps({"scrape_configs": [job]}))
        address = f"127.0.0.1:{free_port()}"
        flags = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}", f"--web.listen-address={address}"]
        command = [program("prometheus"), *flags]
        server = Process(cluster.workspace, "prometheus", command, lambda: cluster.answers(f"http://{address}/-/ready"))
        server.args = QUICK | {"metricProvider": {"type": "Prometheus", "address": f"http://{address}"}}
        yield server.start()
        exporter.shutdown()


@pytest.fixture
def metrics_server(cluster, cpu_load):
    """Stands in for metrics-server on nodes of 100 cores. Gives the APIService that would register it."""
    turns = itertools.count()

    def serve(environ, start_response):
        start_response("200 OK", [("Content-Type", "application/json")])
        when = {"timestamp": datetime.fromtimestamp(next(turns), UTC).isoformat(), "window": "20.04s"}
        items = [
            {"metadata": {"name": name}, **when, "usage": {"cpu": f"{round(share * 1e11)}n", "memory": "1048576Ki"}}
            for name, [share] in list(cpu_load.items())
        ]
        yield json.dumps({"kind": "NodeMetricsList", "apiVersion": "metrics.k8s.io/v1beta1", "items": items}).encode()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.certificate_file, cluster.key_file)
    with make_server("127.0.0.1", 0, serve, ThreadingServer, Quiet) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        loopback = {"type": "ExternalName", "externalName": "127.0.0.1"}
        cluster.create(manifest("v1", "Service", "metrics-server", "default", spec=loopback))
        spec = {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100}
        spec["service"] = {"namespace": "default", "name": "metrics-server", "port": server.server_port}
        spec["insecureSkipTLSVerify"] = True
        yield manifest("apiregistration.k8s.io/v1", "APIService", METRICS_API, spec=spec)
        with contextlib.suppress(ApiError):  # The wipe between tests leaves this kind alone.
            cluster.delete("APIService", METRICS_API)
        server.shutdown()


def grant_the_manuals_extra_rules(cluster):
    """Beside the chart's role, which other tests share."""
    [values] = re.findall(r"```yaml\n(extraRules:.*?)```", (ROOT / "docs/load-aware.md").read_text(), re.DOTALL)
    role, binding = (one(kind, **yaml.safe_load(values)) for kind in ("ClusterRole", "ClusterRoleBinding"))
    role["metadata"]["name"] = binding["metadata"]["name"] = binding["roleRef"]["name"] = "ballast-with-extra-rules"
    cluster.create_many([role, binding])


def wait_until_measured(ballast, count):
    def measured():
        return ballast.metric("ballast_load_aware_nodes", basis="load") == count

    wait_for(measured, f"figures for {count} nodes")


def test_the_example_packs_to_its_target_and_a_burst_does_not_herd(cluster, cpu_load, prometheus, start_ballast):
    start = {"idle": 0.05, "warm": 0.3, "near": 0.5, "hot": 0.85}
    cpu_load |= {name: [share] for name, share in start.items()}
    cluster.create_many([node(name, 100, "400Gi", pods=500) for name in start])
    config = yaml.safe_load((EXAMPLES / "config/load-aware.yaml").read_text())
    config["profiles"][0]["pluginConfig"][0]["args"] |= prometheus.args | {"reportingDelay": "10m"}
    wait_until_measured(start_ballast(config), 4)

    cluster.create(pod("first"))
    assert wait_until_bound(cluster, "first") == "near"
    cluster.create_many([pod(f"p{n}") for n in range(499)])
    placed = Counter(wait_until_all_bound(cluster).values())
    # Each pod is estimated at 0.15% of a node.
    assert placed == {"near": 66, "warm": 200, "idle": 234}


def test_risk_follows_load_and_then_requests_as_figures_vanish(cluster, cpu_load, prometheus, start_ballast):
    name = "LoadVariationRiskBalancing"
    cpu_load |= {"steady": [0.45], "spiky": [0, 0.7], "busy": [0.8]}
    cluster.create_many([node(each, 100) for each in cpu_load])
    cluster.create_many([pod(f"on-{each}", cpu, node=each) for each, cpu in (("steady", 20), ("spiky", 10))])
    config = with_plugins({name: prometheus.args}, score=listing([name], ["*"]))
    enough = f"{prometheus.args['metricProvider']['address']}/api/v1/query?query=count_over_time(up[1m])>50"
    wait_for(lambda: urllib3.request("GET", enough).json()["data"]["result"], "a window of samples")
    ballast = start_ballast(config)
    wait_until_measured(ballast, 3)
    cluster.create(pod("by-load"))
    assert wait_until_bound(cluster, "by-load") == "steady"

    del cpu_load["spiky"]
    wait_until_measured(ballast, 2)
    cluster.create(pod("one-missing"))
    assert wait_until_bound(cluster, "one-missing") == "spiky"

    prometheus.freeze()
    cluster.create(pod("not-delayed"))
    wait_until_bound(cluster, "not-delayed")
    wait_until_measured(ballast, 0)
    assert ballast.metric("ballast_load_aware_nodes", basis="requests") == 3
    cluster.create(pod("by-requests"))
    assert wait_until_bound(cluster, "by-requests") == "busy"


def test_the_metrics_api_is_used_once_allowed_and_served_and_the_log_says_what_is_lacking(
    cluster, cpu_load, metrics_server, start_ballast
):
    name = "TargetLoadPacking"
    cpu_load |= {"idle": [0.05], "warm": [0.3], "near": [0.5], "hot": [0.85]}
    cluster.create_many([node(each, 100) for each in cpu_load])
    args = {"targetUtilization": 60, "pollInterval": "200ms", "window": "20s", "reportingDelay": "10m"}
    ballast = start_ballast(with_plugins({name: args}, score=listing([name], ["*"])))
    wait_for(lambda: "extraRules" in ballast.log(), "the missing right to be logged")
    grant_the_manuals_extra_rules(cluster)
    wait_for(lambda: "metrics-server" in ballast.log(), "the missing server to be logged")
    cluster.create(metrics_server)
    wait_until_measured(ballast, 4)

    cluster.create_many([pod(f"p{n}", 2) for n in range(15)])
    # Each pod is estimated at 3% of a node.
    assert Counter(wait_until_all_bound(cluster).values()) == {"near": 3, "warm": 10, "idle": 2}
