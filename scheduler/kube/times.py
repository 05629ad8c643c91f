"""The two forms in which the API takes a time."""

import time
from datetime import UTC, datetime


def micro_time(seconds: float | None = None) -> str:
    """A MicroTime, from seconds since the epoch. By default, now."""
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def whole_time() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
