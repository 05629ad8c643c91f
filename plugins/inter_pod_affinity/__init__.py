"""Affinity and anti-affinity between pods."""

from plugins.inter_pod_affinity.plugin import InterPodAffinity

__all__ = ["InterPodAffinity"]
