"""Runs a kubeconfig's credential plugin, and keeps its answer until that expires.

The `kubernetes` package can run one too, but with no deadline, and it carries on as nobody when the plugin fails.
"""

import asyncio
import base64
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from scheduler.objects.errors import UserError
from scheduler.objects.text import clipped

DEADLINE_SECONDS = 30
DEADLINE_WITH_A_PERSON_SECONDS = 300
RENEW_AHEAD = timedelta(seconds=90)  # longer than the time between two readings of the credentials
CLUSTER_FIELDS = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")


class _Variable(msgspec.Struct):
    name: str
    value: str = ""


class _Command(msgspec.Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] | None = None
    env: list[_Variable] | None = None
    install_hint: str = ""
    interactive_mode: str = "IfAvailable"
    provide_cluster_info: bool = False


class _Credential(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None

    def is_expiring(self) -> bool:
        expiry = self.expiration_timestamp
        return expiry is not None and expiry.astimezone(UTC) - RENEW_AHEAD <= datetime.now(UTC)


class _Answer(msgspec.Struct):
    status: _Credential


class ExecPlugin:
    def __init__(self) -> None:
        self._credential: _Credential | None = None

    def forget(self) -> None:
        self._credential = None

    async def user_fields(self, stanza: object, cluster: dict[str, Any], directory: Path) -> dict[str, str]:
        """The plugin's answer, as the fields that a kubeconfig's user would have in its place."""
        if self._credential is None or self._credential.is_expiring():
            self._credential = await _run(msgspec.convert(stanza, _Command), cluster, directory)
        credential = self._credential
        fields = {
            "token": credential.token,
            "client-certificate-data": base64.b64encode(credential.client_certificate_data.encode()).decode(),
            "client-key-data": base64.b64encode(credential.client_key_data.encode()).decode(),
        }
        return {name: value for name, value in fields.items() if value}


def _cluster_info(cluster: dict[str, Any]) -> dict[str, Any]:
    info = {name: cluster[name] for name in CLUSTER_FIELDS if name in cluster}
    if "certificate-authority" in cluster:
        info["certificate-authority-data"] = Path(cluster["certificate-authority"]).read_bytes()  # encoded as base64
    for extension in cluster.get("extensions", ()):
        if extension.get("name") == "client.authentication.k8s.io/exec":
            info["config"] = extension.get("extension")
    return info


async def _run(plugin: _Command, cluster: dict[str, Any], directory: Path) -> _Credential:
    interactive = plugin.interactive_mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    spec: dict[str, object] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster)
    question = msgspec.json.encode({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    variables = {variable.name: variable.value for variable in plugin.env or ()}
    name = f"the credential plugin {plugin.command}"
    try:
        process = await asyncio.to_thread(
            subprocess.run,
            [str(directory / plugin.command) if "/" in plugin.command else plugin.command, *(plugin.args or ())],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": question.decode()},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if interactive else subprocess.PIPE,
            timeout=DEADLINE_WITH_A_PERSON_SECONDS if interactive else DEADLINE_SECONDS,
        )
    except OSError as error:
        raise UserError(f"{name} cannot be run: {error.strerror}. {plugin.install_hint}".strip()) from None
    except subprocess.TimeoutExpired:
        raise UserError(f"{name} did not answer in time") from None
    if process.returncode:
        said = " ".join((process.stderr or b"").decode(errors="replace").split())
        raise UserError(f"{name} exited with status {process.returncode}: {clipped(said, 500)}")
    try:
        credential = msgspec.json.decode(process.stdout, type=_Answer).status
    except ValueError as error:
        raise UserError(f"{name} did not print an ExecCredential: {error}") from None
    if not credential.token and not credential.client_certificate_data:
        raise UserError(f"{name} gave neither a token nor a certificate")
    return credential
