"""What an unbound claim can draw on: free volumes, and the capacity that drivers report."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from plugins.volumes.stock import NOTHING, Slots, Stock
from scheduler.framework import Having, Mask, Rows, Tracker, View
from scheduler.objects.kinds import Kind
from scheduler.objects.pod import Pod
from scheduler.objects.storage import STORAGE_CAPACITY, StorageCapacity
from scheduler.objects.volumes import PERSISTENT_VOLUME, Claim, ClaimRef, PersistentVolume


class Promise(NamedTuple):
    """A claim's share of a pod's hold. It stands in for the write to the API server until the watch shows it."""

    claim: ClaimRef
    volume: str
    """Empty if a volume is to be provisioned for the pod's node."""


def promises(pod: Pod) -> list[Promise]:
    return [token for token in pod.reserved if isinstance(token, Promise)]


def ref_to(claim: Claim) -> ClaimRef:
    return ClaimRef(claim.namespace, claim.name, claim.uid)


def promised(claim: Claim, view: View) -> tuple[str, str] | None:
    """The node and the volume, if another pod's hold has settled them for this claim."""
    ref = ref_to(claim)
    for pod in view.members(Having(_promised_claims, ref)):
        return pod.node_name, next(promise.volume for promise in promises(pod) if promise.claim == ref)
    return None


class Supply(Tracker):
    """A stock for each kind and storage class, made when a claim first asks."""

    watches = (PERSISTENT_VOLUME, STORAGE_CAPACITY)

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._stocks: dict[tuple[Kind[Any], str], Stock] = {}

    def free_volumes(self, claim: Claim, rows: Rows, taken: Sequence[Slots]) -> Slots:
        """For each row, the smallest volume that suits the claim, leaving out those that its class has `taken`."""
        stock = self._stock(PERSISTENT_VOLUME, claim.storage_class)
        wanted = stock.at_least(claim.size)
        for tag in _features(claim):
            wanted &= stock.tagged(tag)
        for each in claim.volume_selector.requirements if claim.volume_selector else ():
            labelled = stock.tagged(*[("label", each.key, value) for value in each.values or [None]])
            wanted &= labelled if each.operator in ("In", "Exists") else ~labelled
        return stock.smallest(wanted, rows, taken)

    def volume_name(self, claim: Claim, slot: int) -> str:
        return self._stocks[PERSISTENT_VOLUME, claim.storage_class].keys[slot][0]

    def has_capacity(self, claim: Claim, rows: Rows) -> Mask:
        stock = self._stock(STORAGE_CAPACITY, claim.storage_class)
        return stock.smallest(stock.at_least(claim.size), rows) > NOTHING

    def update(self, pod: Pod, row: int, delta: int) -> None:
        for promise in promises(pod) if pod.reserved else ():
            volume = self.view.objects(PERSISTENT_VOLUME).get(promise.volume)
            if volume is not None and (stock := self._stocks.get((PERSISTENT_VOLUME, volume.storage_class))):
                self._withhold_if_promised(stock, volume)

    def object_changed(self, kind: Kind[Any], old: Any, new: Any) -> None:
        if old is not None and (stock := self._stocks.get((kind, old.storage_class))):
            stock.discard((old.name, old.namespace))
            if stock.worn:
                del self._stocks[kind, old.storage_class]
        if new is not None and (stock := self._stocks.get((kind, new.storage_class))):
            self._add(stock, new)

    def _stock(self, kind: Kind[Any], storage_class: str) -> Stock:
        stock = self._stocks.get((kind, storage_class))
        if stock is None or stock.worn:
            stock = Stock(self.view)
            for item in self.view.objects(kind).having(_class_name, storage_class):
                self._add(stock, item)
            self._stocks[kind, storage_class] = stock
        return stock

    def _add(self, stock: Stock, item: PersistentVolume | StorageCapacity) -> None:
        key = (item.name, item.namespace)
        if isinstance(item, StorageCapacity):
            stock.add(key, item.size, item.topology)
        elif item.free:
            labels = [("label", name, each) for name, value in item.metadata.labels.items() for each in (value, None)]
            stock.add(key, item.size, item.topology, [*_features(item), *labels])
            self._withhold_if_promised(stock, item)

    def _withhold_if_promised(self, stock: Stock, volume: PersistentVolume) -> None:
        stock.offer((volume.name, ""), not any(self.view.members(Having(_promised_volumes, volume.name))))


def _features(item: Claim | PersistentVolume) -> Iterator[Hashable]:
    """A volume must have all of a claim's."""
    yield "modes", item.volume_mode, item.attributes_class
    yield from item.access_modes


def _class_name(item: PersistentVolume | StorageCapacity) -> list[str]:
    return [item.storage_class]


def _promised_claims(pod: Pod) -> list[ClaimRef]:
    return [promise.claim for promise in promises(pod)] if pod.reserved else []


def _promised_volumes(pod: Pod) -> list[str]:
    return [promise.volume for promise in promises(pod)] if pod.reserved else []
