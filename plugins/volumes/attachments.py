"""The disks on each node, kept as pods, claims, volumes and attachments come and go in any order."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from plugins.volumes.claims import all_claims
from plugins.volumes.disks import Disk, disks_of, sources_of
from scheduler.framework import Amounts, Having, Rows, Tracker, View
from scheduler.objects.kinds import NODE, Kind
from scheduler.objects.pod import Pod
from scheduler.objects.storage import CSI_NODE, STORAGE_CLASS, VOLUME_ATTACHMENT, VolumeAttachment
from scheduler.objects.volumes import CLAIM, PERSISTENT_VOLUME, Claim

_UNLIMITED = 2**40


class _Charge(NamedTuple):
    """What one pod or VolumeAttachment was counted as."""

    node: str = ""
    disks: tuple[Disk, ...] = ()
    by_pod: bool = False


_NO_CHARGE = _Charge()


class Attachments(Tracker):
    watches = (CLAIM, PERSISTENT_VOLUME, STORAGE_CLASS, CSI_NODE, VOLUME_ATTACHMENT, NODE)

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._charges: dict[Hashable, _Charge] = {}
        self._charged: Counter[tuple[str, Disk]] = Counter()
        self._users: dict[Disk, Counter[str]] = {}
        """Pods, by node."""
        self._totals: Counter[tuple[str, str]] = Counter()
        """Distinct disks, by node and driver."""
        self._room: dict[str, Amounts] = {}
        """By driver, then by row."""
        self._stale = {node.name for node in view.objects(NODE)}
        self.freed_room = True
        """Whether the latest change to an object left some node with fewer disks."""
        self.put_to_use: set[Disk] = set()
        """The disks that it showed pods to be using."""
        for attachment in view.objects(VOLUME_ATTACHMENT):
            self._count_attachment(attachment)

    def room(self, driver: str, rows: Rows) -> Amounts:
        """How many more of a driver's disks each node can take. It is negative on a node that is over its limit."""
        if self._stale:
            self._refresh()
        room = self._room.get(driver)
        return np.full(len(rows), _UNLIMITED) if room is None else room[rows]

    def nodes_using(self, disk: Disk) -> Collection[str]:
        return self._users.get(disk, ())

    def update(self, pod: Pod, row: int, delta: int) -> None:
        if pod.volumes:
            self._recharge(pod.uid, self._charge_of(pod) if delta > 0 else _NO_CHARGE)

    def object_changed(self, kind: Kind[Any], old: Any, new: Any) -> None:
        self.freed_room, self.put_to_use = False, set()
        changed = new or old
        if kind is CSI_NODE or (kind is NODE and not (old and new)):
            self._stale.add(changed.name)
        for pod in self._pods_affected(kind, old, new):
            charge = self._charge_of(pod)
            self.put_to_use |= set(charge.disks) - set(self._charges.get(pod.uid, _NO_CHARGE).disks)
            self.freed_room |= self._recharge(pod.uid, charge)
        if kind is PERSISTENT_VOLUME:
            for attachment in self.view.objects(VOLUME_ATTACHMENT).having(_attached_volume, changed.name):
                self._count_attachment(attachment)
        elif kind is VOLUME_ATTACHMENT and new is not None:
            self._count_attachment(new)
        elif kind is VOLUME_ATTACHMENT:
            self.freed_room |= self._recharge((kind, old.name), _NO_CHARGE)

    def _pods_affected(self, kind: Kind[Any], old: Any, new: Any) -> Iterable[Pod]:
        view, changed = self.view, new or old
        claims: Iterable[Claim] = ()
        if kind is CLAIM:
            claims = [changed]
        elif kind is PERSISTENT_VOLUME:
            claims = view.objects(CLAIM).having(_volume_name, changed.name)
        elif kind is STORAGE_CLASS and (old and old.provisioner) != (new and new.provisioner):
            claims = view.objects(CLAIM).having(_class_name, changed.name)
        elif kind is CSI_NODE or (kind is NODE and old is None):
            return [pod for row in view.nodes.rows_named(changed.name).tolist() for pod in view.pods_on(row)]
        return [pod for claim in claims for pod in view.members(Having(_claim_keys, (claim.name, claim.namespace)))]

    def _charge_of(self, pod: Pod) -> _Charge:
        csi_node = self.view.objects(CSI_NODE).get(pod.node_name)
        migrated = () if csi_node is None else csi_node.migrated
        disks = disks_of(sources_of(pod), self.view).items()
        return _Charge(pod.node_name, tuple([d for d, needs in disks if not needs or needs.plugin in migrated]), True)

    def _count_attachment(self, attachment: VolumeAttachment) -> None:
        spec = attachment.spec
        volume = self.view.objects(PERSISTENT_VOLUME).get(spec.source.persistent_volume_name)
        disks = (Disk(spec.attacher, volume.csi.volume_handle),) if volume and volume.csi else ()
        self.freed_room |= self._recharge((VOLUME_ATTACHMENT, attachment.name), _Charge(spec.node_name, disks))

    def _recharge(self, payer: Hashable, charge: _Charge) -> bool:
        """Replace what a pod or an attachment is counted as. Says whether that lowered a total."""
        old = self._charges.pop(payer, _NO_CHARGE)
        if charge.disks:
            self._charges[payer] = charge
        if charge == old:
            return False
        before = {(old.node, disk.driver): self._totals[old.node, disk.driver] for disk in old.disks}
        self._account(old, -1)
        self._account(charge, 1)
        return any(self._totals[key] < total for key, total in before.items())

    def _account(self, charge: _Charge, delta: int) -> None:
        node = charge.node
        for disk in charge.disks:
            if _crosses_zero(self._charged, (node, disk), delta):
                _crosses_zero(self._totals, (node, disk.driver), delta)
                self._stale.add(node)
            if charge.by_pod:
                users = self._users.get(disk) or self._users.setdefault(disk, Counter())
                _crosses_zero(users, node, delta)
                if not users:
                    del self._users[disk]

    def _refresh(self) -> None:
        """Counts go by a node's name, since its row can change hands. This copies the changed ones to their rows."""
        nodes, csi_nodes = self.view.nodes, self.view.objects(CSI_NODE)
        for driver, room in self._room.items():
            if len(room) < len(nodes):
                self._room[driver] = np.pad(room, (0, len(nodes) - len(room)), constant_values=_UNLIMITED)
        for row in nodes.rows_named(*self._stale).tolist():
            csi_node = csi_nodes.get(nodes.names[row])
            for room in self._room.values():
                room[row] = _UNLIMITED
            for driver, limit in csi_node.limits.items() if csi_node else ():
                if driver not in self._room:
                    self._room[driver] = np.full(len(nodes), _UNLIMITED)
                self._room[driver][row] = limit - self._totals[nodes.names[row], driver]
        self._stale.clear()


def _crosses_zero(counter: Counter[Any], key: Hashable, delta: int) -> bool:
    """Add to a count, keeping no zeros."""
    before = counter.pop(key, 0)
    if before + delta:
        counter[key] = before + delta
    return not before or not before + delta


def _claim_keys(pod: Pod) -> list[tuple[str, str]]:
    return [(use.name, use.namespace) for use in all_claims(pod)]


def _volume_name(claim: Claim) -> list[str]:
    return [claim.volume_name]


def _class_name(claim: Claim) -> list[str]:
    return [claim.storage_class]


def _attached_volume(attachment: VolumeAttachment) -> list[str]:
    return [attachment.spec.source.persistent_volume_name]
