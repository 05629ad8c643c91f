"""Where an API server is and who we are to it, as plain values."""

import functools
import ssl
import tempfile
from dataclasses import dataclass, field

from scheduler.objects.errors import UserError


def load_identity(context: ssl.SSLContext, certificate_and_key: str) -> None:
    # The ssl module reads keys only from files.
    with tempfile.NamedTemporaryFile("w") as pem:
        pem.write(certificate_and_key)
        pem.flush()
        context.load_cert_chain(pem.name, password="")


@dataclass(frozen=True, slots=True)
class TlsPem:
    """PEM contents, not paths: two of these are equal until a certificate is rotated."""

    authority: str | None = field(default=None, repr=False)
    certificate_and_key: str | None = field(default=None, repr=False)
    verify: bool = True

    def context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cadata=self.authority)
            if self.certificate_and_key:
                load_identity(context, self.certificate_and_key)
        except (OSError, TypeError) as error:
            raise UserError(f"the TLS certificates cannot be used: {error}") from None
        # Python 3.13 turns this on, and it rejects the authorities of older clusters, which kubectl accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not self.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context


tls_context = functools.lru_cache(maxsize=4)(TlsPem.context)


@dataclass(frozen=True, slots=True)
class Access:
    server: str
    namespace: str
    tls: TlsPem
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
