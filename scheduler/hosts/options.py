"""How the labeller was asked to run."""

from dataclasses import dataclass
from pathlib import Path

from scheduler.hosts.labels import check_key, kubelets_may_set
from scheduler.hosts.serving_certificate import load_certificate
from scheduler.objects.errors import UserError


@dataclass(frozen=True, kw_only=True)
class Options:
    kubeconfig: Path | None
    context: str | None
    label: str
    interval: float
    listen_address: str
    metrics_port: int
    webhook_port: int
    webhook_cert_dir: Path | None
    webhook_configuration: str | None

    def __post_init__(self) -> None:
        check_key(self.label)
        if not 0 < self.interval <= 24 * 3600:
            raise UserError("--interval must be above 0 seconds, and at most a day")
        if bool(self.webhook_cert_dir) + bool(self.webhook_configuration) != bool(self.webhook_port):
            raise UserError("--webhook-port goes with one of --webhook-cert-dir and --webhook-configuration")
        if self.webhook_port and not kubelets_may_set(self.label):
            raise UserError(
                f"with {self.label} added by the webhook, NodeRestriction would refuse every kubelet's Node: "
                "choose a key outside kubernetes.io and k8s.io, or turn the webhook off"
            )
        if self.webhook_cert_dir:
            load_certificate(self.webhook_cert_dir)
