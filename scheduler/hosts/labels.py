"""Label keys and values that the API server accepts."""

import hashlib
import re

from scheduler.objects.errors import UserError
from scheduler.objects.selectors import is_label_key, is_label_value

_DIGEST_LENGTH = 16
_ENCODED = re.compile(rf".*--[0-9a-f]{{{_DIGEST_LENGTH}}}")


def label_value(host: str) -> str:
    """The host's name where it is a valid value, or else a readable stem and a digest of the whole name."""
    # A name that only looks encoded is encoded too, or it could equal another host's value.
    if is_label_value(host) and not _ENCODED.fullmatch(host):
        return host
    digest = hashlib.sha256(host.encode(errors="surrogatepass")).hexdigest()[:_DIGEST_LENGTH]
    stem = re.sub(r"[^-_.A-Za-z0-9]+", "-", host).strip("-_.") or "host"
    return f"{stem[: 61 - _DIGEST_LENGTH]}--{digest}"


def check_key(key: str) -> None:
    if not is_label_key(key):
        raise UserError(f"{key!r} is not a valid label key")


def kubelets_may_set(key: str) -> bool:
    """Whether NodeRestriction lets a kubelet create a Node with this label, its few well-known keys aside."""
    domain = "." + key.rpartition("/")[0]
    reserved = domain.endswith((".kubernetes.io", ".k8s.io"))
    return not reserved or domain.endswith((".kubelet.kubernetes.io", ".node.kubernetes.io"))
