"""Gangs: pods that start together or not at all."""

from plugins.coscheduling.plugin import Coscheduling

__all__ = ["Coscheduling"]
