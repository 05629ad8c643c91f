"""`ballast run` as a child of a sandbox."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import urllib3
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.manifests import Manifest, scheduler_config
from scheduler.sandbox.processes import LOOPBACK, Process, free_port


class Ballast(Process):
    """Not yet started. A `config` dict is merged into one with leader election off; a path is passed as it is."""

    def __init__(
        self,
        sandbox: Sandbox,
        config: Manifest | Path | None = None,
        flags: Sequence[str] = (),
        kubeconfig: Path | None = None,
        environment: Mapping[str, str] | None = None,
        executable: Sequence[str | Path] = (sys.executable, "-m", "scheduler"),
    ) -> None:
        if not isinstance(config, Path):
            config = sandbox.workspace.new_file("ballast.json", json.dumps(scheduler_config(**(config or {}))))
        self.address = f"{LOOPBACK}:{free_port()}"
        self.url = f"http://{self.address}"
        options = ["--kubeconfig", str(kubeconfig or sandbox.kubeconfig), "--config", str(config)]
        command = [*executable, "run", *options, "--listen", self.address, *flags]
        super().__init__(
            sandbox.workspace, "ballast", command, lambda: sandbox.answers(f"{self.url}/readyz"), environment
        )

    def get(self, path: str) -> urllib3.BaseHTTPResponse:
        return urllib3.request("GET", self.url + path, retries=False, timeout=30)

    def metrics(self) -> str:
        return self.get("/metrics").data.decode()

    def samples(self, name: str) -> list[Sample]:
        families = text_string_to_metric_families(self.metrics())
        return [sample for family in families for sample in family.samples if sample.name == name]

    def metric(self, name: str, /, **labels: str) -> float:
        """The sum of the samples that have this name and at least these labels."""
        return sum(sample.value for sample in self.samples(name) if labels.items() <= sample.labels.items())
