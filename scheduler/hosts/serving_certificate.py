"""The webhook's certificate, as a folder holds it now."""

import logging
import ssl
from pathlib import Path

from scheduler.hosts.metrics import Metrics
from scheduler.objects.errors import UserError

log = logging.getLogger(__name__)


def load_certificate(directory: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(directory / "tls.crt", directory / "tls.key", password="")
    except OSError as error:
        raise UserError(f"{directory} holds no usable tls.crt and tls.key: {error}") from None
    return context


def renewing_context(directory: Path, metrics: Metrics) -> ssl.SSLContext:
    """Reads the files at each handshake, and serves the last usable pair."""
    listening = current = load_certificate(directory)

    def choose(connection: ssl.SSLSocket | ssl.SSLObject, *_: object) -> None:
        nonlocal current
        try:
            current = load_certificate(directory)
        except UserError as error:
            metrics.errors.labels("certificate").inc()
            log.warning("Keeping the webhook's previous certificate: %s", error)
        connection.context = current

    listening.sni_callback = choose
    return listening
