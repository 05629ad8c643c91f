"""The volumes of a pod that bear on where it can run."""

from collections.abc import Callable

from msgspec import Raw, field

from scheduler.objects.decoding import Value, decoder, shared


class ClaimSource(Value, frozen=True):
    claim_name: str


class EphemeralSource(Value, frozen=True):
    """Its claim is named after the pod and the volume."""


class CloudDisk(Value, frozen=True):
    volume_id: str = field(name="volumeID", default="")
    pd_name: str = ""
    read_only: bool = False


class AzureDisk(Value, frozen=True):
    disk_uri: str = field(name="diskURI", default="")
    kind: str = "Shared"


class NetworkDisk(Value, frozen=True):
    iqn: str = ""
    monitors: tuple[str, ...] = ()
    pool: str = "rbd"
    image: str = ""
    read_only: bool = False


class InTreeSources(Value, frozen=True):
    """The old built-in drivers whose disks count against a CSI driver's limit. Pods and PVs spell them alike."""

    aws_elastic_block_store: CloudDisk | None = None
    gce_persistent_disk: CloudDisk | None = None
    azure_disk: AzureDisk | None = None
    cinder: CloudDisk | None = None
    portworx_volume: CloudDisk | None = None


class Volume(InTreeSources, frozen=True):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: EphemeralSource | None = None
    iscsi: NetworkDisk | None = None
    rbd: NetworkDisk | None = None


_decode_volumes = decoder(tuple[Volume, ...])


def _with_storage(text: bytes) -> tuple[Volume, ...]:
    return tuple(volume for volume in _decode_volumes(text) if volume != Volume(name=volume.name))


read_volumes: Callable[[Raw], tuple[Volume, ...]] = shared(_with_storage, ())
