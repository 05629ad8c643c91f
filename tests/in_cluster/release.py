"""The chart as a user handles it: with helm and kubectl."""

import json
import os
import subprocess

from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for
from tests.in_cluster.nodes import is_ready
from tests.support.chart import CHART, NAMESPACE


class Release:
    def __init__(self, cluster):
        self.cluster = cluster
        self._values = None

    def kubectl(self, *arguments):
        return self._run("kubectl", *arguments)

    def helm(self, *arguments):
        return self._run("helm", "--namespace", NAMESPACE, *arguments)

    def shell(self, script):
        return self._run("bash", "-euo", "pipefail", "-c", script)

    def run_in(self, pod, *command):
        return self.kubectl(
            "exec", "--namespace", pod["metadata"]["namespace"], pod["metadata"]["name"], "--", *command
        )

    def install(self, **values):
        """Install or upgrade, so that these values and no others are set, and wait for the pods."""
        if values != self._values:
            self._values = None
            file = self.cluster.workspace.new_file("values.json", json.dumps(values))
            self.helm("upgrade", "--install", "ballast", CHART, "--values", file, "--wait", "--timeout", "4m")
            self._values = values

    def uninstall(self):
        self._values = None
        # Helm 4.2's default way to wait sometimes fails at once, or misses a deletion. This one polls.
        self.helm("uninstall", "ballast", "--wait=legacy", "--ignore-not-found", "--cascade=foreground")

    def pods(self, component="scheduler"):
        return self._staying(NAMESPACE, f"app.kubernetes.io/component={component}")

    def leader(self):
        """The pod that holds the lease, once a Ready one does."""

        def holder():
            leases = self.cluster.list("Lease", NAMESPACE, fields="metadata.name=ballast")
            identity = leases[0]["spec"].get("holderIdentity", "") if leases else ""
            return next((p for p in self.pods() if is_ready(p) and identity.startswith(p["metadata"]["name"])), None)

        return wait_for(holder, "a leader")

    def running(self, app, count):
        """The pods of this `app` label in the default namespace, once that many are Ready."""

        def ready():
            pods = [pod for pod in self._staying("default", f"app={app}") if is_ready(pod)]
            return len(pods) == count and pods

        return wait_for(ready, f"{count} pods of {app} to run", timeout=180)

    def describe(self):
        """What someone would look at first after a failure."""
        ours = ("--namespace", NAMESPACE, "--selector", "app.kubernetes.io/name=ballast")
        questions = [
            ("get", "pods", "--all-namespaces", "--output", "wide"),
            ("events", "--all-namespaces", "--types", "Warning"),
            ("logs", *ours, "--all-containers", "--prefix", "--tail", "40", "--ignore-errors"),
        ]
        return "\n".join(self._run("kubectl", *question, check=False) for question in questions)

    def _staying(self, namespace, labels):
        return [
            pod for pod in self.cluster.list("Pod", namespace, labels) if "deletionTimestamp" not in pod["metadata"]
        ]

    def _run(self, *command, check=True):
        environment = {
            "PATH": f"{program('helm').parent}:{program('kubectl').parent}:{os.environ['PATH']}",
            "KUBECONFIG": self.cluster.kubeconfig,
            "HOME": self.cluster.workspace.directory,
        }
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout
