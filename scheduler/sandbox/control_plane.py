"""etcd and kube-apiserver, with the other Kubernetes programs on request."""

import base64
import json
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from scheduler.sandbox.certificates import Authority
from scheduler.sandbox.client import Client
from scheduler.sandbox.etcd import CLIENT_SOCKET, Etcd
from scheduler.sandbox.manifests import Manifest, merged, scheduler_config
from scheduler.sandbox.processes import LOOPBACK, Process, Workspace, free_port
from scheduler.sandbox.programs import program

# The node lifecycle controller is left out: it would taint nodes that send no heartbeat, and evict their pods.
CONTROLLERS = (
    "deployment",
    "replicaset",
    "replicationcontroller",
    "statefulset",
    "daemonset",
    "job",
    "cronjob",
    "disruption",
    "garbagecollector",
    "podgc",
    "namespace",
    "persistentvolume-binder",
    "pv-protection",
    "pvc-protection",
    "ephemeral-volume",
)
UNLIMITED_QPS = 5000


class Sandbox(Client):
    """A control plane, and its administrator's client. Use it as a context manager.

    `apiserver_flags` come last, and so replace the sandbox's own. `address` is for a private network namespace, where
    pods must reach the server at the first service address.
    """

    def __init__(
        self,
        admission_plugins: Sequence[str] = (),
        apiserver_flags: Sequence[str] = (),
        address: str = LOOPBACK,
        port: int | None = None,
    ) -> None:
        apiserver = program("kube-apiserver")
        self.workspace = Workspace()
        self.authority = Authority()
        self.port = port or free_port()
        self.admin_token = secrets.token_hex()
        self.ca_file = self.workspace.new_file("ca.crt", self.authority.certificate)
        serving = self.authority.issue("sandbox", addresses=[LOOPBACK, address])
        self.certificate_file = self.workspace.new_file("serving.crt", serving.certificate)
        self.key_file = self.workspace.new_file("serving.key", serving.key)
        super().__init__(f"https://{address}:{self.port}", self.ca_file, self.admin_token)
        self.kubeconfig = self.kubeconfig_with({"token": self.admin_token})
        self.etcd = Etcd(self.workspace)
        self.apiserver = Process(
            self.workspace,
            "kube-apiserver",
            [apiserver, *self._apiserver_flags(address, admission_plugins), *apiserver_flags],
            lambda: self.answers(f"{self.url}/readyz"),
        )

    def __enter__(self) -> Self:
        try:
            self.etcd.start()
            self.apiserver.start()
        except BaseException:
            self.workspace.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.workspace.close()

    def save(self, name: str) -> None:
        """Keep a copy of everything stored. The control plane is down until the next `restore`."""
        self._halt()
        copy = self.workspace.directory / f"saved-{name}"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(self.etcd.data_directory, copy)

    def restore(self, name: str) -> None:
        """Start a fresh etcd and API server on a saved copy. Nothing else should be running."""
        self._halt()
        shutil.rmtree(self.etcd.data_directory)
        shutil.copytree(self.workspace.directory / f"saved-{name}", self.etcd.data_directory)
        self.etcd.start()
        self.apiserver.start()

    def start_controller_manager(self, controllers: Sequence[str] = CONTROLLERS, flags: Sequence[str] = ()) -> Process:
        own = [
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(controllers)}",
            f"--root-ca-file={self.ca_file}",
            f"--kube-api-qps={UNLIMITED_QPS}",
            f"--kube-api-burst={UNLIMITED_QPS}",
            f"--flex-volume-plugin-dir={self.workspace.directory / 'volume-plugins'}",
            "--leader-elect=false",
        ]
        return self._component("kube-controller-manager", [*own, *flags], "healthz").start()

    def kube_scheduler(self, config: Manifest | None = None, flags: Sequence[str] = ()) -> Process:
        """kube-scheduler with its rate limit lifted, not yet started. `config` is merged into its configuration."""
        connection = {"kubeconfig": str(self.kubeconfig), "qps": UNLIMITED_QPS, "burst": UNLIMITED_QPS}
        whole = merged(scheduler_config(clientConnection=connection), config or {})
        file = self.workspace.new_file("kube-scheduler.json", json.dumps(whole))
        return self._component("kube-scheduler", [f"--config={file}", *flags], "readyz")

    def start_kube_scheduler(self, config: Manifest | None = None, flags: Sequence[str] = ()) -> Process:
        return self.kube_scheduler(config, flags).start()

    def kubeconfig_with(self, credentials: Manifest, server: str | None = None) -> Path:
        """A kubeconfig with this `user` entry. `server` points it elsewhere, such as at a proxy."""
        cluster = {"server": server or self.url, "certificate-authority-data": _base64(self.authority.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": credentials}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        }
        return self.workspace.new_file("kubeconfig", json.dumps(config, indent=2))

    def user_kubeconfig(self, name: str, groups: Sequence[str] = ()) -> Path:
        certificate, key = self.authority.issue(name, groups)
        return self.kubeconfig_with({"client-certificate-data": _base64(certificate), "client-key-data": _base64(key)})

    def as_user(self, name: str, groups: Sequence[str] = ()) -> Client:
        identity = self.workspace.new_file("user.pem", b"".join(self.authority.issue(name, groups)))
        return Client(self.url, self.ca_file, identity_file=identity)

    def service_account_token(self, name: str, namespace: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        return str(self.request("POST", path, {"spec": {"expirationSeconds": 24 * 3600}})["status"]["token"])

    def service_account_kubeconfig(self, name: str, namespace: str, server: str | None = None) -> Path:
        return self.kubeconfig_with({"token": self.service_account_token(name, namespace)}, server)

    def _component(self, name: str, flags: Sequence[str], probe: str) -> Process:
        port = free_port()
        command = [str(program(name)), *self._serving_flags(LOOPBACK, port), *flags]
        return Process(self.workspace, name, command, lambda: self.answers(f"https://{LOOPBACK}:{port}/{probe}"))

    def _serving_flags(self, address: str, port: int) -> list[str]:
        return [
            f"--bind-address={address}",
            f"--secure-port={port}",
            f"--tls-cert-file={self.certificate_file}",
            f"--tls-private-key-file={self.key_file}",
        ]

    def _apiserver_flags(self, address: str, admission_plugins: Sequence[str]) -> list[str]:
        tokens = self.workspace.new_file("tokens.csv", f"{self.admin_token},admin,admin,system:masters\n")
        signing_key = self.workspace.new_file("service-accounts.key", self.authority.issue("service-accounts").key)
        # These two wait for controllers that would create service accounts and lift the not-ready taint.
        disabled = {"ServiceAccount", "TaintNodesByCondition"}.difference(admission_plugins)
        return [
            *self._serving_flags(address, self.port),
            f"--advertise-address={address}",
            "--endpoint-reconciler-type=none",
            f"--etcd-servers=unix://{CLIENT_SOCKET}",
            f"--token-auth-file={tokens}",
            f"--client-ca-file={self.ca_file}",
            "--authorization-mode=Node,RBAC",
            f"--service-account-key-file={signing_key}",
            f"--service-account-signing-key-file={signing_key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--enable-admission-plugins={','.join(admission_plugins)}",
            f"--disable-admission-plugins={','.join(sorted(disabled))}",
        ]

    def _halt(self) -> None:
        self.apiserver.kill()
        self.etcd.kill()


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
