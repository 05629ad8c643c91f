"""The four volume plugins. They are one package because they read claims alike."""

from plugins.volumes.binding import VolumeBinding
from plugins.volumes.limits import NodeVolumeLimits
from plugins.volumes.restrictions import VolumeRestrictions
from plugins.volumes.zone import VolumeZone

__all__ = ["NodeVolumeLimits", "VolumeBinding", "VolumeRestrictions", "VolumeZone"]
