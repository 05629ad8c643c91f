"""How a request to the API server fails. Each is a UserError, so a command that lets one through prints one line."""

from http import HTTPStatus

from scheduler.objects.errors import UserError


class RequestError(UserError):
    """A request did not succeed."""

    unclear = False
    """Whether a write may have been applied all the same."""

    transient = True
    """Whether the same request is worth sending again."""

    retry_after = 0.0
    """The seconds that the server asked us to wait."""

    status = 0
    """The HTTP status, or 0 when there was no reply."""


class NoReplyError(RequestError):
    """The server could not be reached, or the connection broke or fell silent."""

    def __init__(self, message: str, *, sent: bool) -> None:
        super().__init__(message)
        self.unclear = sent


class StatusError(RequestError):
    """The server answered, with something other than success."""

    def __init__(self, status: int, message: str, retry_after: float = 0.0, body: bytes = b"") -> None:
        super().__init__(message)
        self.body = body
        self.status = status
        self.retry_after = retry_after
        self.unclear = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.REQUEST_TIMEOUT
        self.transient = self.unclear or status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS)


class NotLeaderError(Exception):
    """A write was held back, because the lease may be somebody else's by now."""
