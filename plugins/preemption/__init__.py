"""Making room for a pod by evicting pods of a lower priority."""

from plugins.preemption.plugin import DefaultPreemption

__all__ = ["DefaultPreemption"]
