"""Asks the real kube-scheduler for each pending pod's feasible nodes and scores, leaving the cluster unchanged."""

import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from scheduler.sandbox.waiting import wait_for

_SCORE = re.compile(r'"Plugin scored node for pod" pod="[^/]+/(.+?)" plugin="(\w+)" node="(.+?)" score=(\d+)')
# DynamicResources fails at Reserve when its PreFilter has not run. So each pod is filtered and scored, and then
# forgotten before the next one's turn.
_NEVER_BIND = {
    "multiPoint": {"disabled": [{"name": "DynamicResources"}, {"name": "DefaultPreemption"}]},
    "reserve": {"disabled": [{"name": "*"}], "enabled": [{"name": "DynamicResources"}]},
}


class Answer(NamedTuple):
    feasible: set[str]
    scores: dict[str, dict[str, int]]
    """Weighted, by plugin and node. Empty unless there was a choice of nodes."""
    message: str


def ask_kube_scheduler(cluster, plugin_config):
    """An answer for each pending pod, by name. A new process lists everything first, so its view is complete."""
    with _recording_extender() as (url, offered):
        config = {
            "percentageOfNodesToScore": 100,
            "podInitialBackoffSeconds": 3600,
            "podMaxBackoffSeconds": 3600,
            "profiles": [{"schedulerName": "default-scheduler", "plugins": _NEVER_BIND, "pluginConfig": plugin_config}],
            "extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True, "httpTimeout": "60s"}],
        }
        with cluster.start_kube_scheduler(config, ["--vmodule=schedule_one=10"]) as process:
            messages = wait_for(lambda: _verdicts(cluster), "kube-scheduler to try every pod", 240, interval=0.5)
    scores = defaultdict(lambda: defaultdict(dict))
    for pod, plugin, node, score in _SCORE.findall(process.log()):
        scores[pod][plugin][node] = int(score)
    return {name: Answer(offered.get(name, set()), dict(scores[name]), text) for name, text in messages.items()}


def _verdicts(cluster):
    conditions = {
        pod["metadata"]["name"]: pod["status"].get("conditions") for pod in cluster.list("Pod", fields="spec.nodeName=")
    }
    return all(conditions.values()) and {name: first["message"] for name, (first, *_) in conditions.items()}


@contextmanager
def _recording_extender():
    """It is offered the nodes that passed every filter, and passes them all."""
    offered = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            offered[asked["Pod"]["metadata"]["name"]] = set(asked["NodeNames"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"NodeNames": asked["NodeNames"]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", offered
        finally:
            server.shutdown()
