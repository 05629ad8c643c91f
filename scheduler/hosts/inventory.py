"""What a provider saw at one moment, and how a node is found in it without guessing."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID


@dataclass(frozen=True, slots=True)
class Node:
    """The parts of a Node that say which machine it is."""

    name: str
    provider_id: str = ""
    system_uuid: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    uid: str = ""

    @classmethod
    def from_body(cls, body: Mapping[str, Any]) -> "Node":
        metadata = body["metadata"]
        return cls(
            name=metadata.get("name", ""),
            provider_id=body.get("spec", {}).get("providerID", ""),
            system_uuid=body.get("status", {}).get("nodeInfo", {}).get("systemUUID", ""),
            labels=dict(metadata.get("labels") or {}),
            uid=metadata.get("uid") or "",
        )


@dataclass(frozen=True, slots=True)
class Match:
    """A node's host and how it was matched, or None and the reason."""

    host: str | None
    how: str
    ambiguous: bool = False
    """Whether machines on different hosts match."""


NOT_LISTED = Match(None, "not in the inventory")


class Inventory(ABC):
    problems: Sequence[str] = ()
    """What could not be read, when the rest could."""

    @abstractmethod
    def locate(self, node: Node) -> Match:
        """Answer from memory: the webhook calls this while a Node waits to be created."""


@dataclass(frozen=True, slots=True)
class Machine:
    """A running virtual machine. `host` is None where the platform does not reveal it."""

    host: str | None
    names: tuple[str, ...] = ()
    uuid: str = ""
    ids: tuple[str, ...] = ()
    """What a node's providerID may call it."""


class Machines(Inventory):
    """Finds a node by providerID, then by firmware UUID in either byte order, then by name.

    `provider_id` is a pattern for the platform's providerIDs, whose one group is among a machine's `ids`.
    With `ids_recur`, another machine may have the same id, now or later, so the UUIDs must agree too.
    """

    def __init__(
        self,
        machines: Iterable[Machine],
        *,
        provider_id: str | None = None,
        ids_recur: bool = False,
        problems: Sequence[str] = (),
    ) -> None:
        self._provider_id = re.compile(provider_id) if provider_id else None
        self._ids_recur = ids_recur
        self._by_id: dict[str, list[Machine]] = defaultdict(list)
        self._by_uuid: dict[UUID, list[Machine]] = defaultdict(list)
        self._by_name: dict[str, list[Machine]] = defaultdict(list)
        count = 0
        for machine in machines:
            count += 1
            for machine_id in filter(None, machine.ids):
                self._by_id[machine_id.lower()].append(machine)
            for name in filter(None, machine.names):
                self._by_name[name.lower()].append(machine)
            if uuid := _parse_uuid(machine.uuid):
                self._by_uuid[uuid].append(machine)
        # An account without rights is often shown an empty list, not an error.
        self.problems = (
            problems if problems or count else ["the inventory is empty: may this account see the machines?"]
        )

    def locate(self, node: Node) -> Match:
        uuid = _parse_uuid(node.system_uuid)
        # Some firmware gives the guest the first three groups with their bytes reversed.
        swapped = uuid and UUID(bytes=uuid.bytes_le)

        def may_be_the_node(machine: Machine) -> bool:
            return uuid is None or _parse_uuid(machine.uuid) in (None, uuid, swapped)

        own_id = self._provider_id and self._provider_id.fullmatch(node.provider_id)
        if own_id and (found := self._by_id.get(own_id[1].lower())):
            if self._ids_recur:
                found = list(filter(may_be_the_node, found))
            if found:
                return _match(found, "providerID")
        if uuid and (found := self._by_uuid.get(uuid)):
            return _match(found, "UUID")
        if swapped and (found := self._by_uuid.get(swapped)):
            return _match(found, "UUID, byte-swapped")
        # A namesake is no match for a node that says it is some other machine.
        if not own_id and (found := list(filter(may_be_the_node, self._by_name.get(node.name, ())))):
            return _match(found, "name")
        return NOT_LISTED


def _match(machines: list[Machine], how: str) -> Match:
    if len({machine.host or None for machine in machines}) > 1:
        return Match(None, f"{len(machines)} machines match by {how}", ambiguous=True)
    host = machines[0].host
    return Match(host, how) if host else Match(None, f"found by {how}, but its host is not revealed")


def _parse_uuid(text: str) -> UUID | None:
    try:
        uuid = UUID(text)
    except ValueError:
        return None
    # SMBIOS uses all zeroes and all ones for "no UUID".
    return None if uuid.int in (0, 2**128 - 1) else uuid
