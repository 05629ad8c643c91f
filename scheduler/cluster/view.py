"""The cluster as plugins read it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

from numpy.typing import NDArray

from scheduler.cluster.answers import Answers, Scope
from scheduler.cluster.arrays import Counts, Rows
from scheduler.cluster.counts import KeptCounts, PodSet
from scheduler.cluster.nodes import NodeTable
from scheduler.cluster.queries import Identity, matches
from scheduler.cluster.store import Store
from scheduler.objects.decoding import Labels
from scheduler.objects.kinds import NAMESPACE, Kind
from scheduler.objects.metadata import Identified
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import PodQuery
from scheduler.objects.workloads import DisruptionBudget

if TYPE_CHECKING:
    from scheduler.cluster.cluster import Trial

T = TypeVar("T", bound=Identified)
R = TypeVar("R", bound="Tracker")


class Tracker(ABC):
    """State that a plugin derives from the ledger. It follows holds and trials as well as bound pods."""

    watches: ClassVar[tuple[Kind[Any], ...]] = ()

    def __init__(self, view: "View") -> None:
        self.view = view

    def object_changed(self, kind: Kind[Any], old: Any, new: Any) -> None:  # noqa: B027
        """An object of a kind in `watches` has changed in the view. Those that were there first are not announced."""

    @abstractmethod
    def update(self, pod: Pod, row: int, delta: int) -> None:
        """A pod joins (+1) or leaves (-1) a row. A pod that changes leaves, and joins again."""


class Victim(NamedTuple):
    pod: Pod
    budgets: tuple[DisruptionBudget, ...]
    """Its disruption budgets, as they stood when it was chosen."""


class View(ABC):
    """Everything that the scheduler knows, with any open trials applied. Read it; change it only through `trial`.

    The ledger is every pod that takes up room: those bound by any scheduler, and those that hold room. Arrays are the
    view's own, so do not write to them, and do not keep them across a wait or a change.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self.now = clock
        """Seconds, from a clock that never goes back."""
        self.nodes = NodeTable()
        self.pods: dict[str, Pod] = {}
        """The ledger, by UID."""
        self.soft_holds: dict[str, Pod] = {}
        """The part of the ledger that a higher priority may take: nominated pods, and those waiting for a permit."""
        self.soft_priorities: Counter[int] = Counter()
        """How many soft holds there are of each priority."""
        self.pending: dict[str, Pod] = {}
        """Every scheduler's pods that are not yet seen bound, whether or not they hold room."""
        self.finished: Store[Pod] = Store(self.namespace_labels)
        """Pods that have Succeeded or Failed. They use no room."""
        self.victims: dict[str, Victim] = {}
        """Pods that Ballast is preempting, or preempted in the last few minutes."""
        self.immovable: set[str] = set()
        """UIDs that preemption must not count on: pods stuck Terminating, and those whose eviction just failed."""
        self._by_row: dict[int, dict[str, Pod]] = {}
        self._stores: dict[Kind[Any], Store[Any]] = {}
        self._trackers: dict[type[Tracker], Any] = {}
        self._answers = Answers(self.nodes)
        self._counts = KeptCounts(self.nodes, self.pods, self.namespace_labels)

    @abstractmethod
    def trial(self) -> "Trial":
        """Ask "what if": `with view.trial() as trial:`. Trials nest, and must end before any wait."""

    def objects(self, kind: Kind[T]) -> Store[T]:
        """The objects of a kind that the plugin lists in `watches`. Nodes and namespaces are always watched."""
        store = self._stores.get(kind)
        if store is None:
            store = self._stores[kind] = Store(self.namespace_labels)
        return store

    def namespace_labels(self, name: str) -> Labels:
        namespace = self.objects(NAMESPACE).get(name)
        return Labels({"kubernetes.io/metadata.name": name}) if namespace is None else namespace.metadata.labels

    def pods_on(self, row: int) -> Collection[Pod]:
        return self._by_row.get(row, {}).values()

    def members(self, pods: PodSet) -> Iterable[Pod]:
        """The ledger's pods in a set, found through an index. Prefer `count` in a filter or a score."""
        return self._counts.members(pods)

    def count(self, pods: PodSet) -> Counts:
        """How many pods of a set are on each row. Rows with no Node have counts too, but no domain."""
        return self._counts.per_row(pods)

    def matches(self, query: PodQuery, pod: Pod | Identity) -> bool:
        return matches(query, pod, self.namespace_labels)

    def cached(self, key: Hashable, scope: Scope, compute: Callable[[Rows], NDArray[Any]]) -> NDArray[Any]:
        """`compute` for every row, redone only where the scope changed. The key must name all else that it reads."""
        return self._answers.get(key, scope, compute)

    def tracker(self, kind: type[R]) -> R:
        """The one tracker of this class. The first call makes it, and shows it every pod in the ledger."""
        tracker: R | None = self._trackers.get(kind)
        if tracker is None:
            tracker = kind(self)
            for pod in self.pods.values():
                tracker.update(pod, self.nodes.row_of(pod.node_name), 1)
            self._trackers[kind] = tracker
        return tracker
