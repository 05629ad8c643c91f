"""What a step yields when it must wait. It resumes with the result, or with `CallError` raised at the `yield`."""

from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from scheduler.objects.kinds import Kind
from scheduler.objects.pod import Pod

T = TypeVar("T")


class CallError(Exception):
    """A request got no usable answer. The message is shown to users, so it must hold no credentials."""


class Request:
    """I/O for the service to do. Another package can subclass it, and register a handler in `ballast.handlers`."""


@dataclass(frozen=True, slots=True)
class CreateBinding(Request):
    """Bind a pod by its UID, trying until the answer is definite. Gives a `BindResult`."""

    pod: Pod
    node: str


@dataclass(frozen=True, slots=True)
class ConfirmBinding(Request):
    """Somebody was asked to bind this pod, and the answer was unclear. Gives a `BindResult` once it is certain."""

    pod: Pod


class BindResult(NamedTuple):
    bound: bool
    """False only if the pod is not bound, and no request that was sent can still bind it."""
    message: str = ""


@dataclass(frozen=True, slots=True)
class Evict(Request):
    """Mark a victim as preempted and delete it, by its UID. One that is already gone is a success. Gives None."""

    victim: Pod
    message: str
    budgets: int | None = None
    """How many disruption budgets are known to cover it, or None if they may be broken."""


@dataclass(frozen=True, slots=True)
class ApiCall(Request):
    """One request to the API server, with Ballast's rights. Gives a `Response`, whatever its status."""

    method: str
    path: str
    """With its query, if it has one."""
    body: Any = None
    """Sent as JSON. For PATCH, a JSON merge patch."""


@dataclass(frozen=True, slots=True)
class Tls:
    """Files are paths, and data is PEM."""

    ca_file: str = ""
    ca_data: bytes = b""
    cert_file: str = ""
    cert_data: bytes = b""
    key_file: str = ""
    key_data: bytes = field(default=b"", repr=False)
    server_name: str = ""
    insecure: bool = False


@dataclass(frozen=True, slots=True)
class HttpCall(Request):
    """One request to any other server, without Ballast's credentials. Gives a `Response`, whatever its status."""

    method: str
    url: str = field(repr=False)
    body: Any = None
    """Sent as JSON."""
    timeout: float = 5.0
    tls: Tls = Tls()
    bearer_token_file: str = ""
    """Read afresh for each call."""


class Response(NamedTuple):
    status: int
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Ref(NamedTuple):
    kind: Kind[Any]
    name: str
    namespace: str = ""


@dataclass(frozen=True, slots=True)
class Until:
    """Wait for the cluster to change. Gives True once `ready()` is, or False when the time is up."""

    ready: Callable[[], bool]
    on: tuple[Hashable, ...]
    """The objects (as `Ref`s), or whole kinds, whose changes make it worth asking again."""
    seconds: float


@dataclass(frozen=True, slots=True)
class Pause:
    """Let other work run, for at least this long. The cluster may have changed afterwards."""

    seconds: float = 0.0


Wait = Request | Until | Pause
Steps = Generator[Wait, Any, T]
"""A function that waits is a generator. Call one from another with `yield from`."""


def settled(result: T | Steps[T]) -> Steps[T]:
    """Lets an extension point be written as a plain function where it has nothing to wait for."""
    if isinstance(result, Generator):
        return (yield from result)
    return result
