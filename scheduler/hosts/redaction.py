"""Keeps credentials out of messages: an SDK's error may quote a header, or a server that echoes one."""

import logging
import os
import re

from scheduler.objects.errors import UserError
from scheduler.objects.text import clipped, printable

SECRET_NAME = re.compile(r"(PASSWORD|PASSCODE|SECRET|SECRET_ACCESS_KEY|TOKEN)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]*@")
_from_files: set[str] = set()


def remember_secret(secret: str) -> None:
    """Redact a credential that did not come from the environment."""
    _from_files.add(secret)


def redacted(text: str) -> str:
    secrets = _from_files | {value for name, value in os.environ.items() if SECRET_NAME.search(name)}
    # Line by line, and escaped too, since an error may show the value's repr.
    lines = {line.strip() for secret in secrets for line in secret.splitlines()} - {""}
    for spelling in sorted(lines | {repr(line)[1:-1] for line in lines}, key=len, reverse=True):
        text = text.replace(spelling, "***")
    return _URL_PASSWORD.sub(r"\1***@", text)


def describe(error: BaseException) -> str:
    """An error as one safe line."""
    text = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    return printable(clipped(" ".join(redacted(text).split()), 1000))


def start_redacted_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    # On the handler, since some SDKs set their own logger's level. Below WARNING they log their requests.
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.startswith("scheduler."))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("scheduler").setLevel(logging.INFO)


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(redacted(super().format(record)))
