"""Asks the API server what we may do, so that a missing right is found at start-up and not by the first pod."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from scheduler.kube.client import ApiClient
from scheduler.objects.errors import UserError

REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class Right(NamedTuple):
    verb: str
    resource: str
    group: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""

    @property
    def target(self) -> str:
        text = "/".join(filter(None, (".".join(filter(None, (self.resource, self.group))), self.subresource)))
        return f"{text} in namespace {self.namespace}" if self.namespace else text


async def require(client: ApiClient, rights: Sequence[Right]) -> None:
    """Raises a UserError that names every right that is missing."""
    # One first, so that a server that is away or refuses our credentials is asked only once.
    answers = [await _is_allowed(client, rights[0])]
    answers += await asyncio.gather(*(_is_allowed(client, right) for right in rights[1:]))
    missing: dict[str, list[str]] = {}
    for right, allowed in zip(rights, answers, strict=True):
        if not allowed:
            missing.setdefault(right.target, []).append(right.verb)
    if missing:
        listed = "; ".join(f"{', '.join(verbs)} {target}" for target, verbs in missing.items())
        raise UserError(f"these credentials are forbidden what Ballast needs, so grant the right to: {listed}")


async def _is_allowed(client: ApiClient, right: Right) -> bool:
    body = await client.request("POST", REVIEWS, {"spec": {"resourceAttributes": right._asdict()}})
    try:
        return bool(msgspec.json.decode(body)["status"]["allowed"])
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{client.credentials.access.server} does not answer like a Kubernetes API server") from None
