"""`ballast labeller` as a child of the sandbox, with the rights that the chart gives it."""

import subprocess
import sys

import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from scheduler.sandbox.manifests import HOST_LABEL, node
from scheduler.sandbox.processes import Process, free_port
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for
from tests.support.chart import CHART

COMMAND = [sys.executable, "-m", "scheduler", "labeller"]
NAME = "ballast-labeller"
NAMESPACE = "default"


class Labeller(Process):
    def __init__(self, cluster, flags, environment=None):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.token_file = cluster.workspace.new_file("token", cluster.service_account_token(NAME, NAMESPACE))
        kubeconfig = cluster.kubeconfig_with({"tokenFile": str(self.token_file)})
        command = [*COMMAND, f"--kubeconfig={kubeconfig}", f"--metrics-port={port}", *flags]
        super().__init__(
            cluster.workspace, "labeller", command, lambda: cluster.answers(f"{self.url}/readyz"), environment
        )

    def metric(self, name, **labels):
        text = urllib3.request("GET", f"{self.url}/metrics", timeout=60).data.decode()
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return next(each.value for each in samples if (each.name, each.labels) == (f"ballast_labeller_{name}", labels))

    def wait_for_rounds(self, count):
        target = self.metric("inventory_duration_seconds_count") + count
        wait_for(lambda: self.metric("inventory_duration_seconds_count") >= target, f"{count} rounds", interval=0.2)


def chart_objects():
    values = "labeller.provider=label,labeller.sourceLabel=rack,labeller.webhook.enabled=true"
    command = [program("helm"), "template", "ballast", CHART, "--namespace", NAMESPACE, "--set", values]
    rendered = yaml.safe_load_all(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return [each for each in rendered if each and each["metadata"]["name"].startswith(NAME)]


def may_patch_nodes(cluster):
    """The API server learns of a change to a role a moment after it is stored."""
    question = {"user": f"system:serviceaccount:{NAMESPACE}:{NAME}"}
    question["resourceAttributes"] = {"verb": "patch", "resource": "nodes"}
    reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    return cluster.request("POST", reviews, {"spec": question})["status"]["allowed"]


def replace_text(path, text):
    """In one step, as the kubelet does in a volume."""
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)


def virtual_node(name, uuid="", provider_id=None, **fields):
    return node(name, spec={"providerID": provider_id}, status={"nodeInfo": {"systemUUID": uuid}}, **fields)


def hosts(cluster):
    return {each["metadata"]["name"]: each["metadata"]["labels"].get(HOST_LABEL) for each in cluster.list("Node")}


def wait_for_hosts(cluster, expected):
    wait_for(lambda: hosts(cluster) == expected, f"the labels to be {expected}")


def run_command(*flags):
    return subprocess.run([*COMMAND, *map(str, flags)], capture_output=True, text=True, check=False)
