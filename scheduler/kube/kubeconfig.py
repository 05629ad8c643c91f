"""Turns kubeconfig files into an Access. The `kubernetes` package costs 30 MB, so import this only to read one."""

import base64
import math
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

import msgspec
from kubernetes.aio.config.config_exception import ConfigException
from kubernetes.aio.config.kube_config import KubeConfigLoader, _cleanup_temp_files

from scheduler.kube.access import Access, TlsPem
from scheduler.kube.exec_plugin import ExecPlugin
from scheduler.objects.documents import read_documents
from scheduler.objects.errors import UserError

PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class _Entry(msgspec.Struct):
    name: str
    cluster: dict[str, Any] | None = None
    user: dict[str, Any] | None = None
    context: dict[str, Any] | None = None


class _File(msgspec.Struct, rename="kebab"):
    current_context: str | None = None
    clusters: list[_Entry] | None = None
    users: list[_Entry] | None = None
    contexts: list[_Entry] | None = None


class _Context(msgspec.Struct):
    cluster: str
    user: str = ""
    namespace: str = "default"


class _Cluster(msgspec.Struct, rename="kebab"):
    """Only checked. To the package, the text "false" would be a reason to skip verification."""

    server: str
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""


class _Identity(
    msgspec.Struct, rename={"name": "as", "uid": "as-uid", "groups": "as-groups", "extra": "as-user-extra"}
):
    name: str = ""
    uid: str = ""
    groups: list[str] = []
    extra: dict[str, list[str]] = {}

    def headers(self) -> list[tuple[str, str]]:
        values = {"User": [self.name], "Uid": [self.uid], "Group": self.groups}
        values |= {f"Extra-{quote(key, safe='')}": extra for key, extra in self.extra.items()}
        return [(f"Impersonate-{name}", value) for name in values for value in values[name] if value]


class _Provider(msgspec.Struct):
    name: str
    config: dict[str, str] = {}


class _Claims(msgspec.Struct):
    exp: float


async def read_kubeconfig(paths: list[Path], context: str | None, plugin: ExecPlugin) -> tuple[Access, str]:
    """The access that a context gives, and the context's name."""
    try:
        return await _read(paths, context, plugin)
    except (ConfigException, OSError, ValueError, TypeError, AttributeError) as error:
        raise UserError(f"the kubeconfig {':'.join(map(str, paths))} cannot be used: {error}") from None


async def _read(paths: list[Path], context_name: str | None, plugin: ExecPlugin) -> tuple[Access, str]:
    # Merged here, since the package lets the last file choose the context and puts secrets in its error messages.
    files = [(path, file) for path in paths for file in _parse(path)]
    context_name = context_name or next((file.current_context for _, file in files if file.current_context), None)
    if not context_name:
        raise ValueError("it sets no current-context")
    context = msgspec.convert(_find(files, "context", context_name)[0], _Context)
    cluster, _ = _find(files, "cluster", context.cluster)
    user, directory = _find(files, "user", context.user) if context.user else ({}, Path())
    msgspec.convert(cluster, _Cluster)
    if provider := user.pop("auth-provider", None):
        user["token"] = _saved_token(msgspec.convert(provider, _Provider))
    if "tokenFile" in user:
        user["token"] = _token_in(Path(user.pop("tokenFile")))  # for kubectl the file wins: it may have been rotated
    if (stanza := user.pop("exec", None)) and "token" not in user:
        user |= await plugin.user_fields(stanza, cluster, directory)
    return await _load(cluster, user, context.namespace), context_name


def _parse(path: Path) -> list[_File]:
    with path.open("rb") as stream:
        return [msgspec.convert(document, _File) for document in read_documents(stream, str(path))]


def _find(files: list[tuple[Path, _File]], section: str, name: str) -> tuple[dict[str, Any], Path]:
    """The first entry of that name, with its paths made absolute, and the directory of its file."""
    for path, file in files:
        for entry in getattr(file, f"{section}s") or ():
            if entry.name == name:
                directory = path.absolute().parent
                fields = {key: value for key, value in (getattr(entry, section) or {}).items() if value}
                return fields | {key: str(directory / fields[key]) for key in PATH_FIELDS if key in fields}, directory
    raise ValueError(f"it has no {section} named {name!r}")


def _token_in(path: Path) -> str:
    """A file that is caught while it is rewritten must not turn a good token into no credentials at all."""
    if token := path.read_text(encoding="utf-8-sig").strip():
        return token
    raise ValueError(f"its token file {path} is empty")


def _saved_token(provider: _Provider) -> str:
    """Never refreshed here: that can use up the refresh token in the file, and so log kubectl out."""
    if provider.name != "oidc" or "id-token" not in provider.config:
        raise ValueError(f"the auth-provider {provider.name!r} has no saved id-token: use an exec plugin")
    token = provider.config["id-token"]
    if _expiry(token) <= time.time():
        raise ValueError(
            "its oidc id-token has expired. Run `kubectl auth whoami` in the same context to refresh it, "
            "or use an exec plugin"
        )
    return token


def _expiry(token: str) -> float:
    """A token that does not say is left for the API server to judge."""
    try:
        _, claims, _ = token.split(".")
        return msgspec.json.decode(base64.urlsafe_b64decode(claims + "=="), type=_Claims).exp
    except ValueError:
        return math.inf


async def _load(cluster: dict[str, Any], user: dict[str, Any], namespace: str) -> Access:
    if "://" not in cluster["server"]:
        cluster["server"] = f"https://{cluster['server']}"
    chosen = {
        "clusters": [{"name": "cluster", "cluster": cluster}],
        "users": [{"name": "user", "user": user}],
        "contexts": [{"name": "context", "context": {"cluster": "cluster", "user": "user"}}],
    }
    found = SimpleNamespace(
        api_key={}, ssl_ca_cert=None, cert_file=None, key_file=None, verify_ssl=True, tls_server_name=None, proxy=None
    )
    try:
        await KubeConfigLoader(chosen, "context").load_and_set(found)  # type: ignore[no-untyped-call]
        tls = TlsPem(_joined(found.ssl_ca_cert), _joined(found.cert_file, found.key_file), found.verify_ssl)
    finally:
        # The package copies keys to files, which would outlive a process that is killed.
        _cleanup_temp_files()  # type: ignore[no-untyped-call]

    headers = msgspec.convert(user, _Identity).headers()
    # Like kubectl, never send a credential in the clear.
    if found.api_key and found.host.startswith("https:"):
        headers.append(("Authorization", found.api_key["BearerToken"].strip()))
    return Access(found.host, namespace, tls, tuple(headers), found.tls_server_name, found.proxy)


def _joined(*paths: str | None) -> str | None:
    return "\n".join(Path(path).read_text(encoding="utf-8-sig") for path in paths if path) or None
