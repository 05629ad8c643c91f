"""The extension points, in the order that a pod meets them. A plugin subclasses each one that it takes part in.

Plugins do no I/O and read no clock but `view.now()`. A method that may wait is a generator of `requests.Wait`.
A method that raises fails that attempt, and the pod is tried again after a backoff.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import msgspec

from scheduler.cluster.answers import Scope
from scheduler.cluster.arrays import Rows, Scores
from scheduler.cluster.view import View
from scheduler.framework.requests import BindResult, Steps
from scheduler.framework.results import ANY_CHANGE, Change, Notice, Objections, Opinion, Remedy, Tier, Trigger, Wake
from scheduler.objects.kinds import Kind
from scheduler.objects.pod import Pod, Waiting

if TYPE_CHECKING:
    from scheduler.framework.cycle import Cycle
    from scheduler.framework.diagnosis import Diagnosis
    from scheduler.framework.group_plan import GroupPlan

GroupKey = TypeVar("GroupKey", bound=Hashable)
FilterShape = TypeVar("FilterShape", bound=Hashable)
ScoreShape = TypeVar("ScoreShape", bound=Hashable)


class Arguments(msgspec.Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True):
    """Base of a plugin's `pluginConfig` arguments. Raise ValueError in `__post_init__` to refuse a value."""


class Plugin:
    name: ClassVar[str]
    """As the configuration spells it. It is the class's name unless set."""
    Args: ClassVar[type[Arguments]] = Arguments
    watches: tuple[Kind[Any], ...] = ()
    """Kinds that it reads through `view.objects`. Any change to one wakes the pods that it rejected."""
    wakes: frozenset[Wake] = ANY_CHANGE
    """The other changes that wake those pods. So does a new node, and any change to the pod itself."""

    scheduler_name = ""
    """That of its profile."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.name = cls.__dict__.get("name", cls.__name__)

    def __init__(self, args: Any = None) -> None:
        self.args: Any = self.Args() if args is None else args

    @property
    def triggers(self) -> frozenset[Trigger]:
        return self.wakes.union(self.watches)


class QueueSort(Plugin, ABC):
    @abstractmethod
    def sort_key(self, pod: Pod) -> tuple[Any, ...]:
        """The lowest goes first. Ties go by time in the queue."""


class PreEnqueue(Plugin, ABC):
    @abstractmethod
    def pre_enqueue(self, pod: Pod, view: View) -> Waiting | None:
        """Keep a pod from being tried at all, with the condition to show on it."""


class Group(Plugin, ABC, Generic[GroupKey]):
    """Places several pods as one, so that none is bound unless enough of them can be."""

    @abstractmethod
    def group_of(self, pod: Pod) -> GroupKey | None:
        """The group that a pod is a member of."""

    @abstractmethod
    def missing(self, group: GroupKey, member: Pod, view: View) -> int:
        """How many must be placed at once, for this waiting member to be. While it is 0, it goes as any pod does."""

    @abstractmethod
    def place_group(self, group: GroupKey, members: Sequence["Cycle"]) -> Steps["GroupPlan"]:
        """Find nodes for the waiting members, on trial. The engine checks the plan again before it acts on it."""

    @abstractmethod
    def can_lose(self, group: GroupKey, view: View) -> int:
        """How many members preemption can take without breaking the group."""


class Filter(Plugin, ABC, Generic[FilterShape]):
    """Rules out nodes. It sees only the pod's shape, so pods of one shape can safely share its answers."""

    filter_scope = Scope.CLUSTER

    def filter_shape(self, pod: Pod) -> FilterShape | None:
        """The parts of the pod that the filter reads, or None if it has nothing to say. By default, the whole pod."""
        return pod  # type: ignore[return-value]

    def pre_filter(self, shape: FilterShape, view: View) -> str | None:
        """Rule out every node at once, with a message. Eviction is not tried."""
        return None

    @abstractmethod
    def filter(self, shape: FilterShape, view: View, rows: Rows) -> Objections:
        """Object to any of the rows. A row's answer must not depend on which others are asked about."""

    def wakes_on(self, shape: FilterShape) -> frozenset[Wake]:
        return self.wakes

    def sleeps_until(self, shape: FilterShape, view: View) -> frozenset[Trigger]:
        """All that wakes the shape. Name single objects by `Ref` here, where a whole kind would wake too many pods."""
        return self.wakes_on(shape).union(self.watches)

    def leans_on_pods(self, shape: FilterShape) -> bool:
        """Whether other pods can make a node pass. If so, it must also pass with the soft holds left out."""
        return Wake.POD_ARRIVED in self.wakes_on(shape)

    def could_help(self, shape: FilterShape, change: Change, view: View) -> bool:
        """A closer look at a change that would wake the shape. When in doubt, say yes.

        Preemption also asks it of a pod's leaving, before that happens, to pass over nodes where no eviction can help.
        """
        return True


class Review(Plugin, ABC):
    """A second opinion that has to be waited for, such as an extender's. One pod is under review at a time."""

    def reviews(self, pod: Pod) -> bool:
        return True

    @abstractmethod
    def review(self, pod: Pod, nodes: Sequence[str], view: View) -> Steps[Opinion]:
        """Reject or score the nodes that passed the filters."""

    def review_victims(
        self, pod: Pod, victims: Mapping[str, tuple[Pod, ...]], view: View
    ) -> Mapping[str, tuple[Pod, ...]] | Steps[Mapping[str, tuple[Pod, ...]]]:
        """Given the victims for each node that preemption might use, drop nodes or change their victims."""
        return victims


class PostFilter(Plugin, ABC):
    keeps_budgets = False
    """Whether the API server is to refuse the eviction of a victim that its disruption budget cannot spare."""

    def post_filter_shape(self, pod: Pod) -> Hashable:
        """What it reads of the pod, beside what the filters read. By default, the whole pod."""
        return pod

    @abstractmethod
    def post_filter(self, cycle: "Cycle", diagnosis: "Diagnosis") -> Remedy | Steps[Remedy]:
        """Look for a way to place a pod that fits nowhere. The first remedy that names a node is taken."""


class Score(Plugin, ABC, Generic[ScoreShape]):
    score_scope = Scope.CLUSTER
    tier = Tier.RESOURCES
    default_weight = 1

    def pre_score(self, pod: Pod, view: View) -> ScoreShape | None:
        """All that the score reads of the pod, or None if every node is the same to it. By default, the whole pod."""
        return pod  # type: ignore[return-value]

    @abstractmethod
    def score(self, shape: ScoreShape, view: View, rows: Rows) -> Scores:
        """A raw score for each row. With CLUSTER scope, the rows are exactly the nodes still in the running."""

    def normalize(self, raw: Scores) -> Scores:
        """From the raw scores of the nodes in the running to 0..100, where higher is better. Leave `raw` unchanged."""
        return raw

    def parts(self, shape: ScoreShape) -> Iterable[ScoreShape]:
        """Where tiers are on, a shape may be scored in parts, each in a tier of its own."""
        return (shape,)

    def tier_of(self, shape: ScoreShape) -> Tier:
        return self.tier


class Remark(Plugin, ABC):
    @abstractmethod
    def remark(self, cycle: "Cycle", row: int) -> Notice | None:
        """Say something of the chosen node, before the pod is on it. The Event is written once the pod is bound."""


class Reserve(Plugin, ABC):
    @abstractmethod
    def reserve(self, pod: Pod, row: int, view: View) -> Iterable[Hashable] | str:
        """Name what is set aside for the pod, or refuse with a message.

        The values become `pod.reserved` in the ledger. They end with the hold or the trial, so need no `unreserve`.
        """

    def unreserve(self, pod: Pod) -> None:
        """The pod will not be bound after all. Only a plugin that keeps its own state needs this."""


class Permit(Plugin, ABC):
    @abstractmethod
    def permit(self, pod: Pod, view: View) -> str | Steps[str | None] | None:
        """Delay the Binding of a pod that holds room, or refuse it with a message. Filters run again after a wait."""


class PreBind(Plugin, ABC):
    @abstractmethod
    def pre_bind(self, pod: Pod, view: View) -> str | Steps[str | None] | None:
        """Do what must come before the Binding, or refuse with a message. Filters run again after a wait."""


class Bind(Plugin, ABC):
    @abstractmethod
    def bind(self, pod: Pod, view: View) -> Steps[BindResult | None]:
        """Bind the pod to its `node_name`, or give None to leave it to the next plugin. Raise if it is unclear."""


class Background(Plugin, ABC):
    @abstractmethod
    def background(self, view: View) -> Steps[None]:
        """Runs beside the cycles while Ballast leads, to poll a source or keep a status. It restarts if it raises."""
