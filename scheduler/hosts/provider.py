"""The interface between the labeller and a platform, and how an implementation is found."""

import os
import re
import ssl
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

from scheduler.hosts.inventory import Inventory
from scheduler.objects.errors import UserError

ENTRY_POINT_GROUP = "ballast.host_providers"
REQUEST_TIMEOUT_SECONDS = 30
_HOST_AND_PORT = re.compile(r"(\[[^]]+\]|[^:]+)(:\d+)?")


@dataclass(frozen=True)
class Settings:
    """The flags that concern providers. Addresses and credentials come from the environment."""

    ca_bundle: Path | None = None
    hosts_file: Path | None = None
    source_label: str | None = None

    def require(self, variable: str) -> str:
        if value := os.environ.get(variable):
            return value
        raise UserError(f"this provider needs the environment variable {variable}")

    def require_list(self, variable: str) -> list[str]:
        if items := self.require(variable).replace(",", " ").split():
            return items
        raise UserError(f"{variable} lists nothing")

    def servers(self, variable: str) -> list[str]:
        """The `host[:port]` entries of a variable, which may be written as HTTPS addresses."""
        items = [item.removeprefix("https://") for item in self.require_list(variable)]
        servers = [item.partition("/")[0] for item in items]
        if any("://" in item or "@" in item for item in items) or not all(map(_HOST_AND_PORT.fullmatch, servers)):
            raise UserError(f"{variable} takes host[:port], with no user name, and always uses HTTPS")
        return servers

    def tls_context(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.ca_bundle)
        except OSError as error:
            raise UserError(f"{self.ca_bundle} is not a readable file of PEM certificates: {error}") from error

    @property
    def verify(self) -> str | bool:
        """The same trust, in the form that `requests` and the SDKs built on it take."""
        return str(self.ca_bundle) if self.ca_bundle else True


class Provider(ABC):
    """A source of truth about hosts. The constructor checks its settings, and makes no connection."""

    interval: float = 30
    """Seconds between rounds, unless the user says otherwise."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def inventory(self) -> Inventory:
        """List every machine in bulk, or raise. It runs in a thread, one call at a time, so it may block."""

    def close(self) -> None:  # noqa: B027 (most providers hold nothing)
        """Log out."""


def load_provider(name: str, settings: Settings) -> Provider:
    known = entry_points(group=ENTRY_POINT_GROUP)
    if name not in known.names:
        raise UserError(f"there is no provider {name!r}; choose from {', '.join(sorted(known.names))}")
    if settings.ca_bundle:
        settings.tls_context()
    # A Secret made from a file usually ends in a newline, and some SDKs read the environment themselves.
    os.environ.update({key: value.rstrip("\r\n") for key, value in os.environ.items() if value.endswith("\n")})
    try:
        provider_class: type[Provider] = known[name].load()
    except ImportError as error:
        raise UserError(f'the {name} provider needs its SDK ({error}): pip install ".[{name}]"') from error
    return provider_class(settings)
