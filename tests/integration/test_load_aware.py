"""Load-aware scoring against a real Prometheus, which scrapes figures that the test chooses."""

import itertools
import json
import threading
from collections import Counter
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest
import urllib3
import yaml

from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.processes import Process, free_port
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for
from tests.config.builders import EXAMPLES, listing, with_plugins
from tests.support.pods import wait_until_all_bound, wait_until_bound

QUICK = {"pollInterval": "300ms", "window": "5s", "staleAfter": "8s"}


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
