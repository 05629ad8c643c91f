"""Keeping accelerators usable."""

from plugins.fragmentation.plugin import Fragmentation

__all__ = ["Fragmentation"]
