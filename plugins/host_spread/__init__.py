"""Spreading the replicas of a service across physical hosts."""

from plugins.host_spread.plugin import PhysicalHostSpread

__all__ = ["PhysicalHostSpread"]
