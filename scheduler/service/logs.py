"""Log lines, as text or JSON. Whatever a message holds, it stays one line."""

import logging
import time
from datetime import UTC, datetime

import msgspec

from scheduler.objects.text import printable

MOST_ALIKE = 10
ALIKE_WITHIN_SECONDS = 10.0


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{_time(record)} {record.levelname:<7} {printable(record.getMessage())}"
        trace = self.formatException(record.exc_info).split("\n") if record.exc_info else ()
        return "\n    ".join((line, *map(printable, trace)))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": printable(record.getMessage()),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info).encode(errors="replace").decode()
        return msgspec.json.encode(entry).decode()


class _FewAlike(logging.Filter):
    """An outage fails thousands of requests in the same way. A few warnings of one wording say as much."""

    def __init__(self) -> None:
        super().__init__()
        self._counts: dict[str, int] = {}
        self._since = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        if time.monotonic() - self._since > ALIKE_WITHIN_SECONDS:
            self._counts, self._since = {}, time.monotonic()
        origin = str(record.msg)
        count = self._counts[origin] = self._counts.get(origin, 0) + 1
        if count == MOST_ALIKE:
            record.msg = f"{record.msg} (more like this are left out for a few seconds)"
        return count <= MOST_ALIKE


def configure_logging(as_json: bool, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if as_json else _Text())
    handler.addFilter(_FewAlike())
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    # At its debug level this package logs what it reads from a kubeconfig.
    logging.getLogger("kubernetes").setLevel(logging.WARNING)


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
