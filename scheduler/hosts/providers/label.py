"""Copies a label that another tool keeps."""

from scheduler.hosts import Inventory, Match, Node, Provider, Settings
from scheduler.hosts.labels import check_key
from scheduler.objects.errors import UserError


class CopiedLabel(Provider, Inventory):
    """Its own inventory: each node carries its answer."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not settings.source_label:
            raise UserError("the label provider needs --source-label KEY")
        check_key(settings.source_label)
        self._key = settings.source_label

    def inventory(self) -> Inventory:
        return self

    def locate(self, node: Node) -> Match:
        host = node.labels.get(self._key)
        return Match(host, f"label {self._key}") if host else Match(None, f"no label {self._key}")
