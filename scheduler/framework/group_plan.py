"""What a `Group` plugin answers with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from scheduler.framework.results import Trigger
from scheduler.objects.pod import Pod, Waiting


@dataclass(frozen=True, slots=True)
class GroupPlan:
    nodes: Mapping[str, str] = field(default_factory=dict)
    """By pod UID, in the order of placing. A member that is left out loses any hold that it had."""
    waiting: Waiting | None = None
    """None binds the members. Otherwise they only hold room softly, and all show this."""
    victims: tuple[Pod, ...] = ()
    """To preempt. With any, the members show their nodes as nominated, which tells autoscalers to add none."""
    wakes: frozenset[Trigger] = frozenset()
    """What makes the group worth another try, beside a new member."""
    retry_in: float | None = None
    """Seconds after which to try again even so."""
