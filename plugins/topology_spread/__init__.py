"""Topology spread constraints."""

from plugins.topology_spread.plugin import PodTopologySpread

__all__ = ["PodTopologySpread"]
