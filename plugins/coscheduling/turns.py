"""Whose turn it is to keep room. One gang has it at a time, so no two can each sit on half of what they need."""

from dataclasses import dataclass

from plugins.coscheduling.gang import Gang
from scheduler.framework import View

_ASK_AGAIN_SECONDS = 10.0
_MESSAGE_SECONDS = 60.0


@dataclass
class _Waiter:
    members: list[str]
    due_at: float
    """From when it may keep room."""
    keeps_until: float = 0.0
    message: tuple[str, float] = ("", 0.0)


class Turns:
    def __init__(self, wait_seconds: float, keep_seconds: float) -> None:
        self._wait_seconds = wait_seconds
        self._keep_seconds = keep_seconds
        self._waiters: dict[Gang, _Waiter] = {}
        self._tidied_at = 0.0

    def is_waiting(self, gang: Gang, members: list[str], view: View) -> None:
        if view.now() - self._tidied_at >= _ASK_AGAIN_SECONDS:
            self._tidied_at = view.now()
            self._waiters = {key: waiter for key, waiter in self._waiters.items() if _present(waiter, view)}
        if gang not in self._waiters or not _present(self._waiters[gang], view):
            self._waiters[gang] = _Waiter(members, view.now() + self._wait_seconds)
        self._waiters[gang].members = members

    def is_not_waiting(self, gang: Gang) -> None:
        self._waiters.pop(gang, None)

    def may_keep_room(self, gang: Gang, view: View) -> bool:
        """While its turn lasts, or if it is due, nobody else has a turn, and nobody has been due for longer."""
        now, own = view.now(), self._waiters[gang]
        if own.keeps_until and now >= own.keeps_until:
            # It rests for as long as it kept room, so that a hopeless gang cannot take the nodes out of use.
            own.keeps_until, own.due_at = 0.0, now + max(self._keep_seconds, self._wait_seconds)
        if own.keeps_until or now < own.due_at or not self._keep_seconds:
            return bool(own.keeps_until)
        ahead = (other for other in self._waiters.values() if other.keeps_until or other.due_at < own.due_at)
        return not any(_present(other, view) for other in ahead)

    def keeps_room(self, gang: Gang, view: View) -> None:
        waiter = self._waiters[gang]
        waiter.keeps_until = waiter.keeps_until or view.now() + self._keep_seconds

    def passes(self, gang: Gang, view: View) -> None:
        """It has no use for its turn just now."""
        waiter = self._waiters[gang]
        waiter.keeps_until, waiter.due_at = 0.0, view.now() + max(self._wait_seconds, _ASK_AGAIN_SECONDS)

    def next_look(self, gang: Gang, view: View) -> float:
        """Seconds until its turn may begin or must end."""
        waiter = self._waiters[gang]
        seconds = (waiter.keeps_until or waiter.due_at) - view.now()
        return seconds if seconds > 0 else _ASK_AGAIN_SECONDS

    def steady(self, gang: Gang, message: str, view: View) -> str:
        """The message given lately, if any. Each new one costs a write for every member."""
        waiter = self._waiters[gang]
        if not waiter.message[0] or view.now() - waiter.message[1] >= _MESSAGE_SECONDS:
            waiter.message = (message, view.now())
        return waiter.message[0]


def _present(waiter: _Waiter, view: View) -> bool:
    return any(uid in view.pending for uid in waiter.members)
