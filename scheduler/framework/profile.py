"""A scheduler name, and the plugins that serve it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from scheduler.framework.plugin import (
    Background,
    Bind,
    Filter,
    Group,
    Permit,
    Plugin,
    PostFilter,
    PreBind,
    PreEnqueue,
    QueueSort,
    Remark,
    Reserve,
    Review,
    Score,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Profile:
    name: str
    plugins: tuple[Plugin, ...]
    """Each plugin that is enabled at any point, once."""
    queue_sort: QueueSort
    pre_enqueues: tuple[PreEnqueue, ...]
    groups: tuple[Group[Any], ...]
    filters: tuple[Filter[Any], ...]
    reviews: tuple[Review, ...]
    post_filters: tuple[PostFilter, ...]
    weights: Mapping[Score[Any], int]
    tiered: bool
    """False puts every scorer in one tier, as kube-scheduler does."""
    remarks: tuple[Remark, ...]
    reserves: tuple[Reserve, ...]
    permits: tuple[Permit, ...]
    pre_binds: tuple[PreBind, ...]
    binds: tuple[Bind, ...]
    backgrounds: tuple[Background, ...]

    def __post_init__(self) -> None:
        for plugin in self.plugins:
            plugin.scheduler_name = self.name

    @classmethod
    def of(cls, name: str, plugins: Iterable[Plugin]) -> Self:
        """With each plugin at every point that it implements, in the order given, at its own tier and weight."""
        everyone = tuple(plugins)

        def at(point: Any) -> tuple[Any, ...]:
            return tuple(plugin for plugin in everyone if isinstance(plugin, point))

        return cls(
            name=name,
            plugins=everyone,
            queue_sort=at(QueueSort)[0],
            pre_enqueues=at(PreEnqueue),
            groups=at(Group),
            filters=at(Filter),
            reviews=at(Review),
            post_filters=at(PostFilter),
            weights={scorer: scorer.default_weight for scorer in at(Score)},
            tiered=True,
            remarks=at(Remark),
            reserves=at(Reserve),
            permits=at(Permit),
            pre_binds=at(PreBind),
            binds=at(Bind),
            backgrounds=at(Background),
        )
