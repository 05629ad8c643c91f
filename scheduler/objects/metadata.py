"""What all objects have in common."""

from typing import Protocol

from scheduler.objects.decoding import NO_LABELS, Labels, Value, decoder, shared

BALLAST_PREFIX = "ballast/"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Identified(Protocol):
    """Anything that a `Kind` decodes to."""

    @property
    def uid(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def namespace(self) -> str: ...
    @property
    def resource_version(self) -> str: ...


class Owner(Value, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Value, frozen=True):
    """A kind that reads annotations subclasses this, and names the ones it reads."""

    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: Labels = NO_LABELS
    owner_references: tuple[Owner, ...] = ()
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None


class Object(Value, frozen=True):
    """Base of the kinds that are kept just as they are decoded."""

    metadata: Metadata

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def resource_version(self) -> str:
        return self.metadata.resource_version

    @property
    def controller(self) -> Owner | None:
        return controller_among(self.metadata.owner_references)


def controller_among(owners: tuple[Owner, ...]) -> Owner | None:
    return next((owner for owner in owners if owner.controller), None)


_decode_owners = decoder(tuple[Owner, ...])
_decode_texts = decoder(dict[str, str])


def _annotations(text: bytes, prefix: str) -> Labels:
    kept = {key: value for key, value in _decode_texts(text).items() if key.startswith(prefix) and key != _LAST_APPLIED}
    return Labels(kept) if kept else NO_LABELS


read_controller = shared(lambda text: controller_among(_decode_owners(text)), None)
read_annotations = shared(lambda text: _annotations(text, ""), NO_LABELS)
read_ballast_annotations = shared(lambda text: _annotations(text, BALLAST_PREFIX), NO_LABELS)
