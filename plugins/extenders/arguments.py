"""The configuration's `extenders` list."""

from dataclasses import replace
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, field, structs

from scheduler.framework import Arguments, Tls
from scheduler.objects.duration import Duration
from scheduler.objects.pod import Pod
from scheduler.objects.resources import is_extended
from scheduler.objects.selectors import is_label_key


class ManagedResource(Arguments, frozen=True):
    name: str
    ignored_by_scheduler: bool = False

    def __post_init__(self) -> None:
        if not (is_label_key(self.name) and is_extended(self.name)):
            raise ValueError("name must be that of an extended resource, such as example.com/fpga")


class TlsSettings(Arguments, frozen=True):
    insecure: bool = False
    server_name: str = ""
    cert_file: str = ""
    key_file: str = ""
    ca_file: str = ""
    cert_data: bytes = b""
    key_data: bytes = b""
    ca_data: bytes = b""

    def __post_init__(self) -> None:
        if self.insecure and self.has_authority:
            raise ValueError("insecure cannot be combined with caFile or caData")

    @property
    def has_authority(self) -> bool:
        return bool(self.ca_file or self.ca_data)


class Extender(Arguments, frozen=True):
    url_prefix: str = ""
    filter_verb: str = ""
    prioritize_verb: str = ""
    preempt_verb: str = ""
    bind_verb: str = ""
    weight: Annotated[int, Meta(gt=-(2**31), lt=2**31)] = 0
    enable_https: bool = field(name="enableHTTPS", default=False)
    tls_config: TlsSettings = TlsSettings()
    http_timeout: Duration = Duration(0)
    node_cache_capable: bool = False
    managed_resources: tuple[ManagedResource, ...] = ()
    ignorable: bool = False

    def __post_init__(self) -> None:
        try:
            url = urlsplit(self.url_prefix)
            host, _ = url.hostname, url.port
        except ValueError:  # Its text may quote part of a password.
            raise ValueError("urlPrefix is not a valid URL") from None
        # One with no verbs is never called. Files use it only to have resources ignored.
        is_called = self.filter_verb or self.prioritize_verb or self.preempt_verb or self.bind_verb
        if is_called and not (url.scheme in ("http", "https") and host):
            raise ValueError("urlPrefix must start with http:// or https:// and a host")
        if self.prioritize_verb and self.weight <= 0:
            raise ValueError("weight must be above 0 where there is a prioritizeVerb")

    @property
    def name(self) -> str:
        """Safe to show: the rest of a URL may hold credentials."""
        return urlsplit(self.url_prefix).netloc.rpartition("@")[2]

    @property
    def tls(self) -> Tls:
        if urlsplit(self.url_prefix).scheme != "https":
            return Tls()
        tls = Tls(**structs.asdict(self.tls_config))
        # kube-scheduler reads `enableHTTPS` with no CA as "trust any certificate", and files rely on that.
        return replace(tls, insecure=True) if self.enable_https and not self.tls_config.has_authority else tls

    def manages(self, pod: Pod) -> bool:
        return not self.managed_resources or any(each.name in pod.requests.amounts for each in self.managed_resources)


class ExtendersArgs(Arguments, frozen=True):
    extenders: tuple[Extender, ...] = ()

    def __post_init__(self) -> None:
        if sum(bool(extender.bind_verb) for extender in self.extenders) > 1:
            raise ValueError("only one of the extenders may have a bindVerb")
        names = [resource.name for extender in self.extenders for resource in extender.managed_resources]
        if len(set(names)) < len(names):
            raise ValueError(f"the extenders list {max(names, key=names.count)} twice under managedResources")

    @property
    def ignored_resources(self) -> frozenset[str]:
        managed = (resource for extender in self.extenders for resource in extender.managed_resources)
        return frozenset(resource.name for resource in managed if resource.ignored_by_scheduler)
